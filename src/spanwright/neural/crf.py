"""A linear-chain CRF as a PyTorch layer. The engine's kernels do the work, on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spanwright.arrays import Floats, Ints, bounds_of
from spanwright.decode.chain import Chain
from spanwright.neural.hardware import array


def _rows(chain: Chain, scores: Floats) -> Floats:
    rows = np.full((len(scores), chain.width), -np.inf, np.float32)
    rows[:, : chain.size] = scores
    return rows


class _LogPartitions(torch.autograd.Function):
    """Its gradient is the expected count of each label and transition."""

    @staticmethod
    def forward(context: Any, scores: Tensor, transitions: Tensor, bounds: Ints) -> Tensor:
        chain = Chain(array(transitions))
        posterior = chain.infer(_rows(chain, array(scores)), bounds)
        context.save_for_backward(scores, transitions)
        context.found = chain, bounds, posterior
        return torch.from_numpy(posterior.log_partitions).float().to(scores.device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        (scores, transitions), (chain, bounds, posterior) = context.saved_tensors, context.found
        weights, lengths = array(upstream).copy(), np.diff(bounds)
        counts = np.zeros(transitions.shape, np.float32)
        if (weights == weights[:1]).all():
            counts[:-1, :-1] = posterior.pairs * weights[:1].sum()
        else:  # Pairs are summed over the sentences, so each must be weighed first.
            again = chain.infer(_rows(chain, array(scores)), bounds, weights=weights)
            counts[:-1, :-1] = again.pairs
        labels = posterior.marginals * weights.repeat(lengths)[:, None]
        counts[-1, :-1] = labels[bounds[:-1][lengths > 0]].sum(axis=0)
        counts[:-1, -1] = labels[bounds[1:][lengths > 0] - 1].sum(axis=0)
        return torch.from_numpy(labels).to(scores), torch.from_numpy(counts).to(transitions), None


class CRF(nn.Module):
    """Scores whole sequences of `size` labels. See docs/neural.md.

    transitions[i, j] scores label i followed by j; index `size` is the sequence's edge.
    `allowed`, of the same shape, may forbid some. Scores are (batch, length, size), and a `mask`
    of (batch, length) is true at the tokens that count.
    """

    allowed: Tensor

    def __init__(self, size: int, allowed: Any = None) -> None:
        super().__init__()
        if size < 1:
            raise ValueError(f"a CRF needs 1 label or more, not {size}")
        self.size, shape = size, (size + 1, size + 1)
        self.transitions = nn.Parameter(torch.zeros(shape))
        allowed = torch.ones(shape) if allowed is None else torch.as_tensor(allowed)
        if allowed.shape != shape:
            raise ValueError(f"allowed has the shape {tuple(allowed.shape)}, not {shape}")
        self.register_buffer("allowed", allowed.bool(), persistent=False)

    def table(self) -> Tensor:
        """The transitions, with -inf for the forbidden ones."""
        return self.transitions.float().masked_fill(~self.allowed, -torch.inf)

    def forward(self, scores: Tensor, labels: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each sequence's negative log likelihood. A negative label is one that is not known."""
        flat, mask, bounds = self._flat(scores, mask)
        if labels.shape != mask.shape:
            raise ValueError(
                f"labels have the shape {tuple(labels.shape)}, not {tuple(mask.shape)}"
            )
        return self.losses(flat, labels[mask].long(), bounds)

    def losses(self, scores: Tensor, labels: Tensor, bounds: Ints) -> Tensor:
        """As `forward`, for sequences that lie end to end."""
        if (labels >= self.size).any():
            raise ValueError(f"labels count from 0 to {self.size - 1}, but one is {labels.max()}")
        table, scores = self.table(), scores.float()
        everything = _partitions(scores, table, bounds)
        if not (labels < 0).any():
            return everything - self._totals(scores, table, labels, bounds)
        given = labels[:, None]
        is_wrong = (given >= 0) & (given != torch.arange(self.size, device=scores.device))
        return everything - _partitions(scores.masked_fill(is_wrong, -torch.inf), table, bounds)

    def _totals(self, scores: Tensor, table: Tensor, labels: Tensor, bounds: Ints) -> Tensor:
        """The score of each sequence's labels."""
        lengths = np.diff(bounds)
        owners = torch.from_numpy(np.arange(len(lengths)).repeat(lengths)).to(scores.device)
        edge, is_last = (
            labels.new_full((1,), self.size),
            owners.diff(append=owners.new_full((1,), -1)) != 0,
        )
        before = torch.cat([edge, torch.where(is_last, edge, labels)])[:-1]
        steps = table.flatten().index_select(0, before * (self.size + 1) + labels)
        endings = torch.where(is_last, table[:, -1].index_select(0, labels), 0)
        terms = scores.gather(1, labels[:, None])[:, 0] + steps + endings
        return scores.new_zeros(len(lengths)).index_add(0, owners, terms)

    def log_partition(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        flat, _, bounds = self._flat(scores, mask)
        return _partitions(flat.float(), self.table(), bounds)

    def decode(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        """The best labels, (batch, length), with -1 where the mask is false."""
        (flat, mask, bounds), chain = self._flat(scores.detach(), mask), Chain(array(self.table()))
        path = torch.from_numpy(chain.best_path(_rows(chain, array(flat)), bounds))
        paths = torch.full(mask.shape, -1, device=scores.device)
        return paths.masked_scatter(mask, path.to(paths))

    def marginals(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each label's probability at each token, and 0 where the mask is false. No gradient."""
        (flat, mask, bounds), chain = self._flat(scores.detach(), mask), Chain(array(self.table()))
        found = torch.zeros(scores.shape, device=scores.device)
        found[mask] = torch.from_numpy(chain.infer(_rows(chain, array(flat)), bounds).marginals).to(
            found
        )
        return found

    def _flat(self, scores: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Ints]:
        if scores.ndim != 3 or scores.shape[2] != self.size:
            raise ValueError(
                f"scores have the shape {tuple(scores.shape)}, not (batch, length, {self.size})"
            )
        shape = scores.shape[:2]
        mask = scores.new_ones(shape, dtype=torch.bool) if mask is None else mask.bool()
        if mask.shape != shape:
            raise ValueError(f"the mask has the shape {tuple(mask.shape)}, not {tuple(shape)}")
        flat = scores.flatten(0, 1).index_select(0, mask.flatten().nonzero()[:, 0])
        return flat, mask, bounds_of(mask.sum(dim=1).cpu().numpy())

    def extra_repr(self) -> str:
        return f"size={self.size}"


def _partitions(scores: Tensor, table: Tensor, bounds: Ints) -> Tensor:
    found: Tensor = _LogPartitions.apply(scores, table, bounds)  # type: ignore[no-untyped-call]
    return found

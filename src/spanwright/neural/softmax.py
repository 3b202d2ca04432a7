"""A distribution over a large vocabulary, at the cost of a small one."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from spanwright.arrays import Ints, bounds_of
from spanwright.neural.hardware import tensor
from spanwright.ngrams.vocabulary import START, UNKNOWN

_HEAD, _TAIL = 1000, 2400  # The most words in the first group, and in each other
_ROWS = 32  # Rows are padded to a multiple, as each new shape makes the CPU compile a kernel.


def group_sizes(words: int) -> list[int]:
    rest = max(words - _HEAD, 0)
    tails = -(-rest // _TAIL)
    return [words - rest, *((rest + n) // tails for n in range(tails))]


class AdaptiveSoftmax(nn.Module):
    """The first softmax chooses a common word or a group of rarer ones; a second, one of those.

    Ids run from common words to rare. A text seldom holds UNKNOWN, so as in Kneser-Ney it is
    also given the share of one rare word: of one more token in the last group.
    """

    def __init__(self, counts: Ints, sizes: list[int], width: int) -> None:
        super().__init__()
        self.sizes, self.bounds = sizes, bounds_of(sizes)
        totals = np.add.reduceat(counts, self.bounds[:-1])
        self.spare = -math.log1p(totals[-1])
        self.kept = math.log(totals[-1]) + self.spare
        self.vectors = nn.Parameter(torch.empty(len(counts), width).normal_(std=0.05))
        self.gates = nn.Parameter(torch.zeros(len(sizes) - 1, width))
        # It starts as the unigram model.
        shares = np.append(counts, totals[1:]).clip(0.01) / counts.sum()
        self.biases = nn.Parameter(torch.tensor(np.log(shares), dtype=torch.float32))

    def _layers(self) -> list[tuple[Tensor, Tensor]]:
        """The weights and biases of each softmax."""
        head, *tails = torch.split(self.vectors, self.sizes)
        first, *others, gates = torch.split(self.biases, [*self.sizes, len(tails)])
        first = torch.cat([first, gates])
        first[START] = -torch.inf
        return [(torch.cat([head, self.gates]), first), *zip(tails, others, strict=True)]

    def _with_spare(self, scores: Tensor, words: Tensor, head: Tensor) -> Tensor:
        """Move the spare share of the last group to UNKNOWN."""
        last = head[:, -1] if self.sizes[1:] else 0
        scores = scores + self.kept * (words >= int(self.bounds[-2]))
        return torch.where(
            words == UNKNOWN, scores.logaddexp(scores.new_tensor(self.spare) + last), scores
        )

    def forward(self, states: Tensor, words: Ints) -> Tensor:
        """The log probability of each state's word."""
        groups = self.bounds.searchsorted(words, "right") - 1
        first, *tails = self._layers()
        head = _log_softmax(states, *first)
        scores = _pick(head, np.where(groups, self.sizes[0] + groups - 1, words))
        for group, layer in enumerate(tails, 1):
            if len(rows := np.flatnonzero(groups == group)):
                tail = _log_softmax(states.index_select(0, tensor(rows)), *layer)
                found = _pick(tail, words[rows] - self.bounds[group])
                scores = scores.index_add(0, tensor(rows), found)
        return scores if self.training else self._with_spare(scores, tensor(words), head)

    def every(self, state: Tensor) -> Tensor:
        """The log probability of every word after one state, of shape (1, width)."""
        head, *tails = (_log_softmax(state, *layer) for layer in self._layers())
        parts = (tail[0] + gate for tail, gate in zip(tails, head[0, self.sizes[0] :], strict=True))
        scores = torch.cat([head[0, : self.sizes[0]], *parts])
        return self._with_spare(scores, tensor(np.arange(len(scores))), head)


def _log_softmax(states: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    count = len(states)
    if torch.is_autocast_enabled("cpu"):
        states = nn.functional.pad(states, (0, 0, 0, -count % _ROWS))
    return (nn.functional.linear(states, weights)[:count] + biases).log_softmax(1)


def _pick(scores: Tensor, columns: Ints) -> Tensor:
    return scores.gather(1, tensor(columns)[:, None])[:, 0]

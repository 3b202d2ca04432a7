"""Layers that let each word see its neighbours. They take and give (batch, length, width).

Padding lies on the right, and never changes the result for a word.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

DROPOUT = 0.35
_WIDTH, _RECURRENT_WIDTH = 256, 200
_STEPS = 1 << 15  # Words that are read at once. cuDNN refuses more than 65,535.


def _around(x: Tensor, mask: Tensor, reach: int, step: int = 1) -> Tensor:
    """Each word's vector beside those of `reach` neighbours on each side, `step` apart."""
    padded = nn.functional.pad(x * mask[..., None], (0, 0, reach * step, reach * step))
    return torch.cat([padded[:, n * step :][:, : x.shape[1]] for n in range(2 * reach + 1)], 2)


class Alone(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x


class Window(nn.Module):
    """One hidden layer over five words, as in Collobert and others (2011)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.hidden = _WIDTH, nn.Linear(5 * width, _WIDTH)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return nn.functional.gelu(self.hidden(_around(x, mask, 2)))


class Convolutions(nn.Module):
    """Residual layers over three words, ever further apart: together they see nine each way."""

    STEPS = 1, 2, 4, 1

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.first = _WIDTH, nn.Linear(3 * width, _WIDTH)
        self.layers = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in self.STEPS)
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH) for _ in self.STEPS)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = nn.functional.gelu(self.first(_around(x, mask, 1)))
        for layer, norm, step in zip(self.layers, self.norms, self.STEPS, strict=True):
            x = x + self.dropout(nn.functional.gelu(layer(_around(norm(x), mask, 1, step))))
        return x


def _states(reader: nn.Module, x: Tensor) -> Tensor:
    found, memory = [], None
    for part in torch.split(x, _STEPS, dim=1):
        states, memory = reader(part, memory)
        found.append(states)
    return torch.cat(found, 1)


class Recurrent(nn.Module):
    """Each direction reads padded rows, which is much faster on a CPU than packed ones."""

    def __init__(self, width: int, cell: Callable[..., nn.Module], directions: int) -> None:
        super().__init__()
        self.width = directions * _RECURRENT_WIDTH
        self.readers = nn.ModuleList(
            cell(width, _RECURRENT_WIDTH, batch_first=True) for _ in range(directions)
        )

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        places = torch.arange(x.shape[1], device=x.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)
        mirror += x.shape[1] * torch.arange(len(x), device=x.device)[:, None]

        def mirrored(y: Tensor) -> Tensor:
            return y.flatten(0, 1).index_select(0, mirror.flatten()).view(y.shape)

        forward, *backward = self.readers
        return torch.cat(
            [_states(forward, x), *(mirrored(_states(b, mirrored(x))) for b in backward)], 2
        )


CONTEXTS: dict[str, Callable[[int], Alone | Window | Convolutions | Recurrent]] = {
    "average": Alone,
    "window": Window,
    "cnn": Convolutions,
    "lstm": lambda width: Recurrent(width, nn.LSTM, 1),
    "gru": lambda width: Recurrent(width, nn.GRU, 1),
    "bilstm": lambda width: Recurrent(width, nn.LSTM, 2),
    "bigru": lambda width: Recurrent(width, nn.GRU, 2),
}

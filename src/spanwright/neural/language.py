"""A recurrent net that predicts each word of a sentence from those before it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spanwright.arrays import Floats, Ids, Ints, ranges
from spanwright.learn.problem import Settings
from spanwright.modelfile import Folder, field, require
from spanwright.neural import fitting, hardware, storage
from spanwright.neural.design import Design
from spanwright.neural.encoder import Plan, mask_of
from spanwright.neural.hardware import tensor
from spanwright.neural.sequences import by_length
from spanwright.neural.softmax import AdaptiveSoftmax, group_sizes
from spanwright.ngrams.sampling import Continuation
from spanwright.ngrams.vocabulary import END, START, UNKNOWN

_CELLS = {"lstm": nn.LSTM, "gru": nn.GRU}
_PLAN = Plan(rate=6e-3, head_rate=6e-3, batch=1024, passes=8, fewest_steps=100)
_WIDTH, _DROPOUT = 256, 0.4
_RARITY = 0.6  # In training, a word seen n times is read as UNKNOWN this often in n + this.
_PIECE = 128  # In training, a longer sentence is cut.
_ROOM = 2048  # Tokens that are scored at once


class LanguageNet(nn.Module):
    """One recurrent layer. A word has one vector, for reading it and for predicting it.

    Tokens are framed sentences, and `counts` says how often each id was to be predicted.
    """

    def __init__(self, counts: Ints, cell: str, width: int, groups: list[int]) -> None:
        super().__init__()
        self.counts, self.design = counts, {"cell": cell, "width": width, "groups": groups}
        self.words = AdaptiveSoftmax(counts, groups, width)
        self.reader = _CELLS[cell](width, width)

    def forward(self, tokens: np.ndarray, memory: Any = None) -> tuple[Tensor, Any]:
        """The state after each of (length, sentences) tokens, and the memory to go on from."""
        x = nn.functional.embedding(tensor(tokens), self.words.vectors, sparse=True)
        states, memory = self.reader(self._dropped(x * 4), memory)
        return self._dropped(states), memory

    def _dropped(self, x: Tensor) -> Tensor:
        """Dropout, of the same units all along a sentence."""
        return x * nn.functional.dropout(torch.ones_like(x[0]), _DROPOUT) if self.training else x

    def _read(
        self, given: Ids, tokens: Ids, starts: Ints, lengths: Ints
    ) -> Iterator[tuple[Ints, Tensor]]:
        """Places that follow runs of `given` tokens, and the log probabilities of `tokens` there.

        A long run comes in parts, with its memory carried over.
        """
        mask, memory = mask_of(lengths).T, None
        for first in range(0, len(mask), _ROOM):
            part = mask[first : first + _ROOM]
            places = (starts + first + np.arange(len(part))[:, None]) * part
            states, memory = self(given[places], memory)
            states = states.flatten(0, 1).index_select(0, tensor(np.flatnonzero(part)))
            following = places[part] + 1
            yield following, self.words(states, tokens[following].astype(np.int64))

    @classmethod
    def learn(
        cls, design: Design, settings: Settings, tokens: Ids, size: int,
        verdict: Callable[["LanguageNet"], float] | None,
    ) -> tuple["LanguageNet", int]:  # fmt: skip
        """The net for a vocabulary of this size, and the number of passes."""
        counts = np.bincount(tokens[tokens != START], minlength=size)
        starts, lengths = _pieces(*_sentences(tokens))
        hiding = np.where(np.arange(size) == START, 0, _RARITY / (_RARITY + counts))
        given = tokens.copy()
        # Not on a GPU, where autocast may give a recurrent layer float16, and lose small gradients
        is_mixed = hardware.device().type == "cpu" and hardware.precision() == torch.bfloat16
        with hardware.seeded(settings):
            net = cls(counts, design.learner, _WIDTH, group_sizes(size)).to(hardware.device())

            def loss(chosen: Ints) -> Tensor:
                places = ranges(starts[chosen], lengths[chosen])
                is_hidden = torch.rand(len(places)).numpy() < hiding[tokens[places]]
                given[places] = np.where(is_hidden, UNKNOWN, tokens[places])
                with torch.autocast("cpu", torch.bfloat16, is_mixed):
                    ((_, scores),) = net._read(given, tokens, starts[chosen], lengths[chosen])
                return -scores.mean()

            rate = design.rate or _PLAN.rate
            passes = fitting.fit(
                net, net, _PLAN._replace(rate=rate), loss, lengths, settings.seed,
                design.iterations, verdict and (lambda: verdict(net)),
            )  # fmt: skip
        return storage.settle(net), passes

    def scores(self, tokens: Ids) -> Floats:
        """The log10 probability of each token, and 0 for START."""
        (starts, lengths), found = _sentences(tokens), np.zeros(len(tokens), np.float32)
        with torch.no_grad(), hardware.with_memory():
            for chosen in by_length(lengths, _ROOM):
                for places, scores in self._read(tokens, tokens, starts[chosen], lengths[chosen]):
                    found[places] = hardware.array(scores / math.log(10))
        return found

    def continuation(self) -> Continuation:
        """It reads each token once."""
        memory, done = None, 0

        @torch.no_grad()
        def next_scores(history: list[int]) -> Floats:
            nonlocal memory, done
            for first in range(done, len(history), _ROOM):
                states, memory = self(np.array(history[first : first + _ROOM])[:, None], memory)
            done = len(history)
            return hardware.array(self.words.every(states[-1]) / math.log(10))

        return next_scores

    def save(self, folder: Folder) -> None:
        folder.put_json("net.json", self.design, indent=None)
        folder.put("counts.u32", self.counts)
        storage.save(self, folder)

    @classmethod
    def load(cls, folder: Folder, size: int) -> "LanguageNet":
        record, counts = folder.get_json("net.json"), folder.get("counts.u32", size)
        cell, width = field(record, "cell", str), field(record, "width", int)
        groups = field(record, "groups", list)
        require(all(type(x) is int and x > 0 for x in groups), "a group is empty")
        require(sum(groups) == size and groups[0] > END, "the groups are not the words")
        require(counts[END:].all(), "a word was never seen")
        return storage.load(lambda: cls(counts.astype(np.int64), cell, width, groups), folder)


def _sentences(tokens: Ids) -> tuple[Ints, Ints]:
    """Where each starts, and how many of its tokens are predicted."""
    starts = np.flatnonzero(tokens == START)
    return starts, np.flatnonzero(tokens == END) - starts


def _pieces(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The same tokens, in runs of at most _PIECE."""
    counts = -(-lengths // _PIECE)
    skipped = _PIECE * ranges(np.zeros_like(counts), counts)
    return starts.repeat(counts) + skipped, np.minimum(lengths.repeat(counts) - skipped, _PIECE)

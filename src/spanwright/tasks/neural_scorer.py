"""The head of a neural net, in the place of features and their weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from spanwright import neural
from spanwright.arrays import Floats, Ints
from spanwright.modelfile import Folder, require
from spanwright.neural.sequences import REST, Sequences, shares
from spanwright.simd import padded
from spanwright.strings import Strings

if TYPE_CHECKING:
    from spanwright.neural.net import Net

_WAITING, _WAITING_BYTES = 64, 1 << 28  # Scores that the other heads have yet to fetch


@dataclass(eq=False)
class SharedNet:
    """Annotators run one after another, but the encoder that they share reads each text once."""

    net: "Net"
    _waiting: dict[tuple[int, int], Floats] = field(default_factory=dict)

    def scores(self, place: int, sequences: Sequences) -> Floats:
        """One head's rows."""
        if not self.net.heads[1:]:
            return self.net.scores(sequences)[0]
        key = hash((*sequences.types, sequences.tokens.tobytes(), sequences.bounds.tobytes()))
        if (found := self._waiting.pop((key, place), None)) is not None:
            return found
        every = self.net.scores(sequences)
        waiting = list(self._waiting.values())
        if len(waiting) > _WAITING or sum(x.nbytes for x in waiting) > _WAITING_BYTES:
            self._waiting = {}
        self._waiting |= {(key, n): rows for n, rows in enumerate(every) if n != place}
        return every[place]

    def save(self, folder: Folder) -> int:
        return folder.put_shared(self, lambda shared, own: shared.net.save(own))

    @classmethod
    def load(cls, number: int, folder: Folder, where: str) -> "SharedNet":
        neural.require(f"{where}: this neural model")
        return folder.get_shared(number, _load)

    def check(self, place: object, kind: str, size: int) -> None:
        """That a stored annotator fits its head."""
        require(type(place) is int and 0 <= place < len(self.net.heads), "there is no such head")
        head = self.net.heads[int(str(place))]
        require(head.kind == kind and head.size == size, "the head is wrong")


def _load(folder: Folder) -> SharedNet:
    from spanwright.neural.net import Net

    return SharedNet(Net.load(folder))


@dataclass(eq=False)
class NeuralScorer:
    """Scores each word's labels, as a Scorer does."""

    shared: SharedNet
    place: int

    def score(self, tokens: Strings, bounds: Ints) -> Floats:
        size = self.shared.net.heads[self.place].size
        emit = np.full((bounds[-1], padded(size)), -np.inf, np.float32)
        if len(emit):
            emit[:, :size] = self.shared.scores(self.place, Sequences.of(tokens, bounds))
        return emit


class NeuralTerms:
    """What each word of a sentence adds to the scores at a token: what goes if it is hidden."""

    def __init__(self, scorer: NeuralScorer, tokens: Strings, bounds: Ints) -> None:
        self._scorer, self._sequences = scorer, Sequences.of(tokens, bounds)
        self._found: dict[int, tuple[list[str], Floats]] = {}

    def at(self, token: int) -> Iterator[tuple[str, Floats]]:
        bounds = self._sequences.bounds
        number = int(bounds.searchsorted(token, "right")) - 1
        if number not in self._found:
            names, copies = self._sequences.hiding(number)
            scores = self._scorer.shared.net.scores(copies)[self._scorer.place]
            terms = shares(scores.reshape(1 + len(names), -1, scores.shape[1]))
            self._found = {number: ([REST, *names], terms)}
        names, terms = self._found[number]
        return zip(names, terms[:, token - bounds[number]], strict=True)

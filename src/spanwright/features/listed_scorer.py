"""Score listed features with a CRFsuite model's weights."""

import numpy as np

from spanwright.arrays import Doubles, Floats, Ids, Ints
from spanwright.features.listed import Listing
from spanwright.features.listed_lines import read_lines
from spanwright.formats import crfsuite_model
from spanwright.formats.crfsuite_model import Tables
from spanwright.index import Index
from spanwright.kernel import kernel
from spanwright.modelfile import Folder, require
from spanwright.simd import padded, prefetch
from spanwright.strings import Strings

_MEMBER = "weights.crfsuite"


@kernel
def _score(
    found: Ids, values: Doubles, listed: Ints, starts: Ints, targets: Ids, weights: Doubles,
    sums: Doubles, emit: Floats,
) -> None:  # fmt: skip
    """Sum in float64 and subtract the best, so that large scores keep their small differences."""
    for t in range(len(emit)):
        for j in range(len(sums)):
            sums[j] = 0
        for k in range(listed[t], listed[t + 1]):
            prefetch(starts, 0, found[np.uint64(min(k + 32, len(found) - 1))])
            ahead = starts[np.uint32(found[np.uint64(min(k + 16, len(found) - 1))])]
            prefetch(targets, 0, ahead - 1)
            prefetch(weights, 0, ahead - 1)
            number, value = found[np.uint64(k)], values[np.uint64(k)] if len(values) else 1.0
            for w in range(starts[np.uint32(max(number - 1, 0))], starts[np.uint32(number)]):
                sums[np.uint32(targets[np.uint64(w)])] += weights[np.uint64(w)] * value
        top = sums[0]
        for total in sums:
            top = max(top, total)
        for j in range(emit.shape[1]):
            emit[t, j] = max(sums[j] - top, -1e30) if j < len(sums) else -np.inf


def score_found(tables: Tables, found: Ids, values: Doubles, starts: Ints) -> Floats:
    """Scores of tokens, from their attributes' numbers, which count from 1; 0 is unknown."""
    emit = np.empty((len(starts) - 1, padded(len(tables.labels))), np.float32)
    sums = np.empty(len(tables.labels))
    _score(found, values, starts, tables.starts, tables.targets, tables.weights, sums, emit)
    return emit


class ListedScorer:
    def __init__(self, tables: Tables) -> None:
        self.tables, self._index = tables, Index(len(tables.starts))
        self._index.add(tables.attributes.hashes())

    def find(self, listing: Listing) -> Ids:
        return self._index.find(listing.names.hashes())

    def of_listing(self, listing: Listing) -> Floats:
        return score_found(self.tables, self.find(listing), listing.values, listing.starts)

    @staticmethod
    def read(tokens: Strings) -> Listing:
        """The features in rows of tokens: a word, then the attributes from a data file."""
        return read_lines(tokens.column(1), np.array([0, len(tokens.offsets)]))

    def score(self, tokens: Strings, bounds: Ints) -> Floats:
        return self.of_listing(self.read(tokens))

    def row(self, number: int) -> Doubles:
        """An attribute's weight for each label."""
        tables, row = self.tables, np.zeros(len(self.tables.labels))
        mine = slice(tables.starts[max(number - 1, 0)], tables.starts[number])
        row[tables.targets[mine]] = tables.weights[mine]
        return row

    def name(self, row: int) -> str:
        return self.tables.attributes.take(np.array([row])).strings()[0]

    def to_array(self) -> Floats:
        array = np.zeros((len(self.tables.starts) - 1, len(self.tables.labels)), np.float32)
        array[self.tables.owners(), self.tables.targets] = self.tables.weights
        return array

    def save(self, folder: Folder) -> None:
        folder.put_bytes(_MEMBER, crfsuite_model.encode(self.tables))

    @classmethod
    def load(cls, folder: Folder, labels: int, where: str) -> "ListedScorer":
        tables = crfsuite_model.decode(folder.get_bytes(_MEMBER), where)
        require(len(tables.labels) == labels, "the weights have the wrong labels")
        return cls(tables)

"""Word vectors as a model carries them: a table of words or word pieces, in one byte a number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spanwright import unicode
from spanwright.arrays import Chars, Floats, Ids, Ints
from spanwright.index import Index, id_of
from spanwright.kernel import helper, kernel
from spanwright.modelfile import Folder, require
from spanwright.simd import mix
from spanwright.strings import Strings
from spanwright.unicode import ALNUM, CLASS, FOLDED, MARK, RAISED

DIMENSIONS = 128
BEGINS = " "  # In front of a piece that begins a word
_LONGEST = 64  # Characters of a word that count
_SAMPLE = 50_000


@kernel
def _hash_pieces(chars: Chars, offsets: Ints, keys: Ints) -> None:
    for i in range(len(offsets)):
        keys[i] = 0
        for position in range(offsets[i, 0], offsets[i, 1]):
            keys[i] = mix(keys[i], chars[position])


@helper
def _split(
    word: Ints, table: Ids, index: Ints, whole: bool, keys: Ints, pieces: Ints
) -> tuple[int, int]:
    """Write the longest pieces from the left, and return their count, alone and with the gaps."""
    count, steps, start = 0, 0, 0
    while start < len(word):
        inside = start > 0 and table[word[start - 1], CLASS] & (ALNUM | MARK) != 0
        inside = inside and table[word[start], CLASS] & (ALNUM | MARK) != 0
        found, end = 0, start + 1
        for attempt in range(2):  # First the kind of piece that suits this place
            state = 0 if inside != (attempt == 1) else mix(0, 32)
            for i in range(start, len(word)):
                keys[i] = state = mix(state, word[i])
            for i in range(len(word) - 1, len(word) - 2 if whole else start - 1, -1):
                found = id_of(index, keys[i])
                if found:
                    end = i + 1
                    break
            if found:
                break
        pieces[count] = found - 1
        count, start = count + (found != 0), len(word) if whole else end
        steps += 1
    return count, steps


@kernel
def _embed(
    chars: Chars, offsets: Ints, table: Ids, index: Ints, rows: Ints, whole: bool,
    matrix: NDArray[np.int8], scale: float, work: Ints, out: Floats,
) -> None:  # fmt: skip
    """Average the pieces of each word: as written, lower-cased or capitalised, if that is fewer."""
    for i in range(len(offsets)):
        word = work[0, : min(offsets[i, 1] - offsets[i, 0], _LONGEST)]
        used, fewest = 0, _LONGEST + 1
        for casing in range(3):
            for k in range(len(word)):
                char = chars[offsets[i, 0] + k]
                word[k] = (
                    table[char, RAISED if casing == 2 and k == 0 else FOLDED] if casing else char
                )
            count, steps = _split(word, table, index, whole, work[1], work[2])
            if count and steps < fewest:
                used, fewest = count, steps
                for k in range(count):
                    work[3, k] = rows[work[2, k]]
            if fewest == 1:
                break
        for k in range(used):
            for d in range(out.shape[1]):
                out[i, d] += matrix[np.uint64(work[3, k]), d] * np.float32(scale / used)


def normalised(vectors: Floats) -> Floats:
    """Rows of length 1. Zeros stay zeros."""
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return units


@dataclass(eq=False)
class WordVectors:
    """If no piece continues a word, words are looked up whole, and unknown ones are all zeros."""

    pieces: Strings
    matrix: NDArray[np.int8]
    scale: float

    @classmethod
    def reduced(cls, pieces: list[str], vectors: Floats) -> "WordVectors":
        """Normalise, keep the main principal components, and round."""
        vectors = normalised(vectors)
        vectors -= vectors.mean(axis=0)
        sample = vectors[:_SAMPLE].astype(float)
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :DIMENSIONS]
        vectors = np.pad(vectors @ axes.astype(np.float32), ((0, 0), (0, -axes.shape[1] % 4)))
        vectors /= max(float(np.sqrt(np.square(vectors).sum(axis=1).mean())), 1e-9)
        scale = max(float(np.abs(vectors).max()), 1e-9) / 127
        return cls(Strings.of(pieces), np.rint(vectors / scale).astype(np.int8), scale)

    @property
    def size(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def _lookup(self) -> tuple[Ints, Ints, bool]:
        keys, index = np.empty(len(self.matrix), np.int64), Index(len(self.matrix))
        _hash_pieces(*self.pieces, keys)
        rows = index.add(keys)[1]
        return index.slots, rows, bool((self.pieces.chars[self.pieces.offsets[:, 0]] == 32).all())

    def embed(self, words: Strings, out: Floats) -> None:
        """Add each word's vector to its row of `out`."""
        unicode.prepare(*words)
        work = np.empty((4, _LONGEST + 1), np.int64)
        index, rows, whole = self._lookup
        _embed(*words, unicode.TABLE, index, rows, whole, self.matrix, self.scale, work, out)

    def save(self, folder: Folder) -> None:
        folder.put_strings("pieces", self.pieces)
        folder.put("vectors.i8", self.matrix)
        folder.put("scale.f64", np.array([self.scale]))

    @classmethod
    def load(cls, folder: Folder) -> "WordVectors":
        pieces, scale = folder.get_strings("pieces"), float(folder.get("scale.f64", 1)[0])
        matrix = folder.get("vectors.i8").reshape(len(pieces.offsets), -1)
        require(matrix.size and matrix.shape[1] % 4 == 0 and 0 < scale < 1e6, "bad vectors")
        require(np.diff(pieces.offsets).all(), "a piece is empty")
        return cls(pieces, matrix, scale)

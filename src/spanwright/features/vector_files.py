"""Word vectors as files hold them: text, Brown clusters, or a Hugging Face model's embeddings."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spanwright import files, unicode
from spanwright.arrays import Floats
from spanwright.errors import CorpusError, SpanwrightError, counted, quoted, whole_number
from spanwright.features.matching import WordList
from spanwright.features.vectors import BEGINS, WordVectors, normalised

MAX_WORDS = 200_000  # Such files list the most frequent words first.
_EMBEDDINGS = re.compile(r"(^|\.)(word_embeddings|tok_embeddings|embed_tokens|wte|shared)\.weight$")
_NUMBER_LAST = re.compile(r"\S -?\d+(\.\d+)?(e-?\d+)?$")
_CLUSTER = re.compile(r"([01]+)\t([^\t]+)(\t\d+)?\s*")
_DECIMALS = 4
_INNER_SPACE = "\xa0"  # Stands for a space inside a word, where other readers would split it.

_Pieces = tuple[list[str], Floats]


class Neighbour(NamedTuple):
    word: str
    similarity: float  # The cosine, from -1 to 1


@dataclass(eq=False, repr=False)
class Embeddings:
    """Words and their vectors in full: row i of `matrix` belongs to words[i]."""

    words: list[str]
    matrix: Floats

    @classmethod
    def rounded(cls, words: list[str], vectors: Floats) -> "Embeddings":
        """Vectors of length 1, with just the digits that `save` writes."""
        return cls(words, normalised(vectors).round(_DECIMALS) + np.float32(0))  # Not -0

    @classmethod
    def read(cls, name: files.PathLike) -> "Embeddings":
        """From what `read_vectors` takes. A model's words are the pieces that begin one."""
        found = _read(name)
        if isinstance(found, WordList):
            raise CorpusError(
                f"{name}: these are Brown clusters, which have no similarities. Give word vectors."
            )
        pieces, matrix = found
        rows: dict[str, int] = {}
        for row, piece in enumerate(pieces):
            if piece.startswith(BEGINS) and piece.strip():
                rows.setdefault(piece[1:], row)
        return cls(list(rows), matrix[list(rows.values())])

    def save(self, path: files.PathLike) -> None:
        """Write word2vec's text format, all or nothing. '-' is standard output."""
        count, size = self.matrix.shape
        line = "%s" + f" %.{_DECIMALS}f" * size + "\n"
        lines = (
            line % (re.sub(r"\s", _INNER_SPACE, word), *vector.tolist())
            for word, vector in zip(self.words, self.matrix, strict=True)
        )
        files.write_text(chain([f"{count} {size}\n"], lines), path)

    def reduced(self) -> WordVectors:
        """As a model carries them."""
        return WordVectors.reduced([BEGINS + word for word in self.words], self.matrix)

    def nearest(self, word: str, n: int = 10) -> list[Neighbour]:
        """The `n` other words whose vectors have the highest cosine with this word's."""
        n, row = whole_number("n", n, 1), self._row(word)
        cosines = (self._units @ self._units[row]).clip(-1, 1)
        order = np.argsort(-cosines, kind="stable")
        best = order[order != row][:n].tolist()
        return [Neighbour(self.words[i], round(float(cosines[i]), 6)) for i in best]

    @cached_property
    def _units(self) -> Floats:
        return normalised(self.matrix)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def _row(self, word: str) -> int:
        """Like a model, try the word as written, in lower case and capitalised."""
        if not isinstance(word, str):
            raise SpanwrightError(f"expected one word, but was given {quoted(word)}.")
        written = unicodedata.normalize("NFC", word)
        lower = unicode.fold(written)
        for spelling in written, lower, lower.capitalize():
            if spelling in self._rows:
                return self._rows[spelling]
        close = " or ".join(map(quoted, get_close_matches(lower, self.words)))
        raise SpanwrightError(
            f"{quoted(word)} has no vector. "
            + (f"Did you mean {close}? " if close else "")
            + f"These vectors cover {counted(len(self.words), 'word')}; for rarer ones, make "
            "vectors from more text or with a lower --min-count."
        )

    def __repr__(self) -> str:
        count, size = self.matrix.shape
        return f"Embeddings({counted(count, 'word')}, {counted(size, 'dimension')})"


def read_vectors(name: files.PathLike) -> WordVectors | WordList:
    """Vectors or clusters for `train`, from a text file, a model's folder or a model's name."""
    found = _read(name)
    return found if isinstance(found, WordList) else WordVectors.reduced(*found)


def _read(name: files.PathLike) -> _Pieces | WordList:
    path = Path(name)
    if path.is_dir() or (not path.exists() and re.fullmatch(r"[\w.-]+/[\w.-]+", os.fspath(name))):
        return _from_model(os.fspath(name))
    lines = ((n, line) for n, line in enumerate(files.read_lines(name), 1) if line.strip())
    head = list(islice(lines, 20))
    if head and all(_CLUSTER.fullmatch(line) for _, line in head):
        return _clusters(chain(head, lines), str(name))
    if head and re.fullmatch(r"\d+ \d+\s*", head[0][1]):  # word2vec's count and size
        del head[0]
    if not head:
        raise CorpusError(f"{name}: there are no vectors. Put a word and its numbers on each line.")
    size = len(re.findall(r"[^ \t]+", head[0][1])) - 1
    return _vectors(islice(chain(head, lines), MAX_WORDS), size, str(name))


def _clusters(lines: Iterable[tuple[int, str]], name: str) -> WordList:
    paths: dict[str, str] = {}
    for number, line in lines:
        if not (match := _CLUSTER.fullmatch(line)):
            raise CorpusError(
                f"{name}:{number}: cannot read {quoted(line)}. A line of Brown clusters has a "
                "path of 0s and 1s, a tab, and a word."
            )
        paths.setdefault(match[2].strip(), match[1])
    return WordList.of(list(paths), list(paths.values()))


def _vectors(lines: Iterator[tuple[int, str]], size: int, name: str) -> _Pieces:
    words, vectors = [], []
    for number, line in lines:
        word, *numbers = line.replace("\t", " ").rstrip(" ").rsplit(" ", size)
        vector = np.zeros(0, np.float32)
        if not _NUMBER_LAST.search(word):  # A word may hold spaces, but this has a number too many.
            with suppress(ValueError):
                vector = np.array(numbers, np.float32)
        if not size or len(vector) != size or not np.isfinite(vector).all():
            raise CorpusError(
                f"{name}:{number}: expected a word and {size or 'some'} numbers, but found "
                f"{quoted(line)}. Give vectors as text, as word2vec, GloVe and fastText write them."
            )
        words.append(BEGINS + unicodedata.normalize("NFC", word).replace(_INNER_SPACE, " "))
        vectors.append(vector)
    return words, np.array(vectors)


def _from_model(name: str) -> _Pieces:
    try:
        from huggingface_hub import hf_hub_download
        from safetensors import safe_open
    except ImportError:
        raise SpanwrightError(
            f"{name}: there is no such file. To read a Hugging Face model of that name, install "
            "Spanwright with its extra: pip install '.[vectors]'"
        ) from None

    def fetch(file: str) -> Path:
        return Path(name, file) if Path(name).is_dir() else Path(hf_hub_download(name, file))

    try:
        tokenizer = json.loads(fetch("tokenizer.json").read_text("utf-8"))
        with safe_open(fetch("model.safetensors"), "np") as tensors:
            keys = list(filter(_EMBEDDINGS.search, tensors.keys()))
            matrix: Floats = tensors.get_tensor(keys[0]).astype(np.float32)
        pieces = _pieces(tokenizer)
        return list(pieces), np.asarray_chkfinite(matrix[list(pieces.values())])
    except Exception as error:  # The hub's client and the tensor reader raise many kinds.
        raise SpanwrightError(
            f"{name}: this is neither a file nor a model that we can read ({quoted(error, 200)}). "
            "A model needs tokenizer.json, and model.safetensors in float16 or float32."
        ) from error


def _pieces(tokenizer: dict) -> dict[str, int]:  # type: ignore[type-arg]
    """Each piece of a WordPiece, SentencePiece or byte-level vocabulary, and its row."""
    model = tokenizer["model"]
    vocabulary = model["vocab"]
    rows = (
        vocabulary
        if isinstance(vocabulary, dict)
        else {p: i for i, (p, _) in enumerate(vocabulary)}
    )
    if model.get("continuing_subword_prefix") == "##":
        return {p[2:] if p[:2] == "##" and p[2:] else BEGINS + p: i for p, i in rows.items()}
    if "ByteLevel" not in json.dumps(tokenizer["pre_tokenizer"]):
        return {p.replace("▁", BEGINS): i for p, i in rows.items() if p.strip("▁")}
    # Printable bytes stand for themselves, and the others for the code points from 256 on.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in printable]
    to_byte = {256 + i: byte for i, byte in enumerate(hidden)}
    pieces = {}
    for piece, row in rows.items():
        with suppress(UnicodeError):  # Some pieces are parts of a character.
            pieces[piece.translate(to_byte).encode("latin-1").decode()] = row
    return pieces

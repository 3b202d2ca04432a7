"""Read and write ARPA files. See docs/language-models.md."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from spanwright import files, progress
from spanwright.arrays import Ids, Ints
from spanwright.errors import CorpusError, ModelError, counted, quoted
from spanwright.index import Index
from spanwright.ngrams import arpa_rows
from spanwright.ngrams.arpa_rows import RESERVED, Rows
from spanwright.ngrams.table import MAX_ORDER, Level, Table, keys_of
from spanwright.ngrams.vocabulary import END, MARKERS, START, UNKNOWN, Vocabulary
from spanwright.strings import Strings, encode

_UNLISTED = -100.0  # KenLM's score for the unknown word, in a file that has none
_BLOCK = 1 << 13  # Lines
_COUNT = re.compile(r"ngram\s+([0-9]{1,9})\s*=\s*([0-9]{1,18})")
_CREDIT = "# credit: "
_AGAIN = "Copy or export the file again."


def write(table: Table, credits: Iterable[str], path: files.PathLike) -> None:
    files.write_text(_text(table, credits), path)


def _text(table: Table, credits: Iterable[str]) -> Iterator[str]:
    words = table.vocabulary.words.column()
    names = Strings.of([*MARKERS, *map(arpa_rows.escaped, words)])
    sizes = table.sizes + [0] * (len(table.levels) == 1)  # KenLM needs a section of bigrams.
    yield "".join(f"{_CREDIT}{' '.join(credit.split())}\n" for credit in credits)
    yield "\\data\\\n" + "".join(f"ngram {n}={size}\n" for n, size in enumerate(sizes, 1))
    for order, size in enumerate(sizes, 1):
        yield f"\n\\{order}-grams:\n"
        for start in range(0, size, _BLOCK):
            progress.report("Writing n-grams", sum(sizes[: order - 1]) + start, sum(sizes))
            rows = np.arange(start, min(start + _BLOCK, size), dtype=np.int32)
            level, spelled = table.levels[order - 1], table.spelled(order, rows)
            yield arpa_rows.render(names, spelled, level.scores[rows], level.backoffs[rows])
    yield "\n\\end\\\n"


def read(path: files.PathLike, encoding: str | None = None) -> tuple[Table, list[str]]:
    """The model in a file, and any credits that we wrote there."""
    try:
        reader = _Reader(files.display_name(path), files.read_lines(path, encoding))
        return reader.table(), reader.credits
    except CorpusError as error:
        raise ModelError(str(error)) from error


class _Reader:
    """Holds a block of lines at a time. `line` is the number of the last that was taken."""

    def __init__(self, name: str, lines: Iterator[str]) -> None:
        self.name, self.line = name, 0
        self.credits: list[str] = []
        self._lines = lines
        self._text, self._chars, self._position, self._size = "", encode(""), 0, 0

    def error(self, problem: str, line: int | None = None) -> ModelError:
        return ModelError(f"{self.name}:{line or max(self.line, 1)}: {problem}")

    def _has_more(self) -> bool:
        if self._position == len(self._text):
            block = list(islice(self._lines, _BLOCK))
            self._text, self._position, self._size = "\n".join([*block, ""]), 0, len(block)
            self._chars = encode(self._text)
        return bool(self._text)

    def _take(self) -> str:
        """The next line that is not blank; at the end of the file, an empty one."""
        while self._has_more():
            start, self._position = self._position, self._text.index("\n", self._position) + 1
            self.line += 1
            if line := self._text[start : self._position].strip(" \t\n"):
                return line
        return ""

    def _rows(self, order: int) -> Iterator[Rows]:
        """The rows that come next, with their lines' numbers; perhaps an empty block of them."""
        while True:
            has_more = self._has_more()
            rows = arpa_rows.parse(self._chars, self._position, order, self._size)
            rows.lines[:] += self.line + 1
            self.line, self._position = self.line + rows.line_count, rows.end
            yield rows
            if not has_more or self._position < len(self._text):
                return

    def _header(self) -> list[int]:
        """How many n-grams of each order there should be."""
        while (line := self._take()) != "\\data\\":
            if not line:
                raise self.error(
                    "the file has no line \\data\\, so it is not in the ARPA format. "
                    "Give the text form of the model, not a binary one.",
                    1,
                )
            if line.startswith(_CREDIT):
                self.credits.append(line.removeprefix(_CREDIT))
        sizes: list[int] = []
        while (found := _COUNT.fullmatch(line := self._take())) and int(found[1]) == len(sizes) + 1:
            sizes.append(int(found[2]))
            if len(sizes) > MAX_ORDER:
                raise self.error(f"the highest order that can be read is {MAX_ORDER}. Lower it.")
        if line != "\\1-grams:" or not sizes:
            wanted = f"'ngram {len(sizes) + 1}=COUNT'" + " or \\1-grams:" * bool(sizes)
            raise self._unexpected(line, wanted)
        return sizes

    def _unexpected(self, line: str, wanted: str) -> ModelError:
        found = quoted(line).replace("\\\\", "\\") if line else "the end of the file"
        return self.error(f"expected {wanted}, but found {found}. {_AGAIN}")

    def _close_section(self, order: int, count: int, sizes: list[int]) -> None:
        line = self._take()
        wanted = "\\end\\" if order == len(sizes) else f"\\{order + 1}-grams:"
        if line and not line.startswith("\\"):
            raise self.error(
                f"{quoted(line)} is not a {order}-gram. Write a log10 probability of at most 0, "
                f"{counted(order, 'word')}, and perhaps a backoff, with a point for decimals."
            )
        if line != wanted:
            raise self._unexpected(line, wanted)
        if count != sizes[order - 1]:
            raise self.error(
                f"the section that ends here has {counted(count, f'{order}-gram')}, but the header "
                f"says {sizes[order - 1]:,}. Correct the header, or restore the lines."
            )

    def _refuse_repeats(self, ids: Ids, lines: Ints) -> None:
        """`ids` are what an empty Index gave, so they count up until one is repeated."""
        if len(repeats := np.flatnonzero(ids != np.arange(1, len(ids) + 1))):
            earlier = lines[ids[repeats[0]] - 1]
            raise self.error(
                f"this n-gram is also on line {earlier}. Remove one.", lines[repeats[0]]
            )

    def _unigrams(self, sizes: list[int]) -> tuple[Table, "_Spelling"]:
        """A table of unigrams, and the words as the file spells them."""
        blocks = list(self._rows(1))
        names = [name for rows in blocks for name in rows.words.column()]
        self._close_section(1, len(names), sizes)
        names = [MARKERS[RESERVED[name]] if name in RESERVED else name for name in names]
        ids, _ = Index(len(names)).add(Strings.of(names).hashes())
        self._refuse_repeats(ids, np.concatenate([rows.lines for rows in blocks]))
        for marker in MARKERS[START], MARKERS[END]:
            if marker not in names:
                raise self.error(
                    f"the 1-grams that end here lack {marker}, so the model cannot score "
                    "sentences. Train it with sentence markers."
                )
        words = [name for name in names if name not in RESERVED]
        spelling = _Spelling(words)
        vocabulary = Vocabulary(Strings.of(list(map(arpa_rows.restored, words))))
        if not vocabulary.is_distinct:
            raise self.error("two of the 1-grams that end here escape one word. Remove one.")
        numbers = np.zeros((2, len(vocabulary)), np.float32)
        numbers[0, UNKNOWN] = _UNLISTED
        numbers.T[spelling.ids(Strings.of(names))] = np.concatenate([b.numbers for b in blocks])
        return Table(vocabulary, [Level.unigrams(*numbers)]), spelling

    def table(self) -> Table:
        sizes = self._header()
        table, spelling = self._unigrams(sizes)
        for order in range(2, len(sizes) + 1):
            blocks = []
            for rows in self._rows(order):
                words = spelling.ids(rows.words)
                if len(absent := np.flatnonzero(words < 0)):
                    raise self.error(
                        f"{quoted(rows.words.take(absent[:1]).column()[0])} is not among the "
                        f"1-grams. Add it there, or give this line {order} words that are.",
                        rows.lines[absent[0] // order],
                    )
                blocks.append((words.reshape(-1, order), rows.numbers, rows.lines))
            grams, numbers, lines = map(np.concatenate, zip(*blocks, strict=True))
            self._close_section(order, len(lines), sizes)
            contexts, words = _listed(table, grams[:, :-1]), grams[:, -1].copy()
            index = Index(len(lines))
            self._refuse_repeats(index.add(keys_of(contexts, words))[0], lines)
            scores, backoffs = numbers.T.copy()
            table.levels.append(Level(contexts, words, scores, backoffs, index))
        while not table.sizes[-1] and not table.levels[-2].backoffs.any():
            table.levels.pop()
        table.levels[-1].backoffs[:] = 0  # Nothing backs off from the highest order.
        return table


class _Spelling:
    """Finds the id of a word as the file spells it, or -1."""

    def __init__(self, words: list[str]) -> None:
        self._index = Index(len(words) + len(RESERVED))
        self._index.add(Strings.of([*RESERVED, *words]).hashes())
        ordinary = range(len(MARKERS), len(MARKERS) + len(words))
        self._ids = np.array([-1, *RESERVED.values(), *ordinary], np.int32)

    def ids(self, words: Strings) -> Ids:
        return self._ids[self._index.find(words.hashes())]


def _listed(table: Table, grams: Ids) -> Ids:
    """The rows of these n-grams. Any that pruning removed are added, which changes no score."""
    rows = grams[:, 0].copy()
    for n in range(1, grams.shape[1]):
        level, contexts, words = table.levels[n], rows, grams[:, n].copy()
        ids, new = level.rows.add(keys_of(contexts, words))
        rows = ids - np.int32(1)
        if len(new):
            shorter = Table(table.vocabulary, table.levels[:n])
            tokens = np.column_stack([grams[new, 1 : n + 1], np.full(len(new), END, np.int32)])
            scores = shorter.scores(tokens.ravel())[n - 1 :: n + 1]
            scores = np.minimum(scores + table.levels[n - 1].backoffs[contexts[new]], 0)
            table.levels[n] = level._replace(
                contexts=np.append(level.contexts, contexts[new]),
                words=np.append(level.words, words[new]),
                scores=np.append(level.scores, scores),
                backoffs=np.append(level.backoffs, np.zeros_like(scores)),
            )
    return rows

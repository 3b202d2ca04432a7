"""Match the words of two segmentations of one text, as the CoNLL 2018 shared task did."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from spanwright import spans
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats.surface import BLANKS, token_bounds, token_forms

Place = tuple[int, int]


class Side:
    """Docs laid end to end. A place counts the characters of all tokens, without white space."""

    def __init__(self, docs: Sequence[Doc]) -> None:
        self.docs, self.forms = docs, [word for doc in docs for word in doc.words]
        self.bounds, self.doc_bounds = spans.sentence_bounds(docs)
        written: list[str] = []
        sizes: list[int] = []
        for doc in docs:
            bounds = token_bounds(doc)
            written += token_forms(doc, bounds)
            sizes += np.diff(bounds).tolist()
        written = [form if form.isalnum() else BLANKS.sub("", form) for form in written]
        self.characters = "".join(written)
        self.tokens: list[Place] = list(pairwise(accumulate(map(len, written), initial=0)))
        owners = np.arange(len(sizes)).repeat(sizes).tolist()
        self.places = [self.tokens[token] for token in owners]  # Of each word's token
        self.in_multiword = [sizes[token] > 1 for token in owners]
        self.sentences: list[Place] = [
            (self.places[first][0], self.places[last - 1][1])
            for first, last in pairwise(self.bounds.tolist())
        ]

    def layer(self, name: str) -> list[str]:
        """Each word's value, which is "_" where a Doc lacks the layer."""
        values: list[str] = []
        for doc in self.docs:
            values += doc.token_layers.get(name) or ["_"] * len(doc.token_offsets)
        return values

    def where(self, word: int) -> str:
        if not self.forms:
            return self.docs[0].where()
        doc, index = spans.locate(self.docs, self.doc_bounds, min(word, len(self.forms) - 1))
        return doc.where(index)

    def starts_before(self, word: int, end: int) -> bool:
        """Whether a word belongs to a stretch of multiword tokens that reaches to `end`."""
        if word == len(self.places):
            return False
        start, stop = self.places[word]
        return start < end if self.in_multiword[word] else stop <= end


def _require_same_text(gold: Side, predicted: Side) -> None:
    if gold.characters == predicted.characters:
        return
    both = list(zip(gold.characters, predicted.characters, strict=False))
    same = next((i for i, (a, b) in enumerate(both) if a != b), len(both))
    (here, ours), (there, theirs) = (
        (
            side.where(bisect_right(side.places, same, key=lambda place: place[1])),
            quoted(side.characters[same : same + 20]) if side.characters[same:] else "nothing more",
        )
        for side in (gold, predicted)
    )
    raise CorpusError(
        f"{there}: the predicted tokens spell {theirs}, but the gold ones at {here} spell {ours}. "
        "Both sides must hold the same text in the same order, apart from white space."
    )


def _stretch(gold: Side, predicted: Side, g: int, p: int) -> tuple[range, range]:
    """The words of each side in the shortest stretch that holds the multiword token at g or p."""
    if gold.in_multiword[g]:
        start, end = gold.places[g]
        p += not predicted.in_multiword[p] and predicted.places[p][0] < start
    else:
        start, end = predicted.places[p]
        g += gold.places[g][0] < start
    first_gold, first_predicted = g, p
    while gold.starts_before(g, end) or predicted.starts_before(p, end):
        if p == len(predicted.places) or (
            g < len(gold.places) and gold.places[g][0] <= predicted.places[p][0]
        ):
            side, word, g = gold, g, g + 1
        else:
            side, word, p = predicted, p, p + 1
        if side.in_multiword[word]:
            end = max(end, side.places[word][1])
    return range(first_gold, g), range(first_predicted, p)


def _common_subsequence(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int]]:
    """The positions of a longest one. Among equals, ours are passed over first."""
    longest = [[0] * (len(theirs) + 1) for _ in range(len(ours) + 1)]  # Of ours[i:], theirs[j:]
    for i in reversed(range(len(ours))):
        for j in reversed(range(len(theirs))):
            matched = longest[i + 1][j + 1] + (ours[i] == theirs[j])
            longest[i][j] = max(matched, longest[i + 1][j], longest[i][j + 1])
    i = j = 0
    while i < len(ours) and j < len(theirs):
        if ours[i] == theirs[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1


def align_words(gold: Side, predicted: Side) -> list[tuple[int, int]]:
    """Pairs of a gold and a predicted word: by place or, around multiword tokens, by form."""
    _require_same_text(gold, predicted)
    matched: list[tuple[int, int]] = []
    g = p = 0
    while g < len(gold.places) and p < len(predicted.places):
        if gold.in_multiword[g] or predicted.in_multiword[p]:
            ours, theirs = _stretch(gold, predicted, g, p)
            common = _common_subsequence(
                [gold.forms[word].lower() for word in ours],
                [predicted.forms[word].lower() for word in theirs],
            )
            matched += [(ours[i], theirs[j]) for i, j in common]
            g, p = max(ours.stop, g + (not ours and not theirs)), theirs.stop
        elif gold.places[g] == predicted.places[p]:
            matched.append((g, p))
            g, p = g + 1, p + 1
        elif gold.places[g][0] <= predicted.places[p][0]:
            g += 1
        else:
            p += 1
    return matched

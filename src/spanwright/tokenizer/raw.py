"""The running text that a treebank's sentences were cut from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np

from spanwright import spans, unicode
from spanwright.arrays import bounds_of
from spanwright.doc import Doc, pairs
from spanwright.errors import CorpusError
from spanwright.formats.blocks import MAX_DOCUMENT, starts_document
from spanwright.formats.surface import token_bounds, token_places
from spanwright.strings import encode
from spanwright.unicode import CLASS, LETTER, MARK, UNSPACED

_NEWPAR = re.compile(r"#\s*newpar\b")
_SPACES_AFTER = re.compile(r"SpacesAfter=([^|]*)")
_WIDE = "\u3000"  # From here on, punctuation needs no space after it.


def raw_docs(gold: Iterable[Doc]) -> list[Doc]:
    """The text of tokenised Docs and nothing else, for a model to start from."""
    return [Doc(doc.text, source=doc.source, line=doc.line) for doc in running_docs(gold)]


def running_docs(gold: Iterable[Doc]) -> list[Doc]:
    """The same texts, with their words, sentences and multiword tokens."""
    docs = [doc for doc in gold if doc.forms or doc.text.strip()]
    require_tokens(docs)
    docs = [doc for doc in docs if len(doc.token_offsets)]
    bare = _lacks_spacing(docs)
    return [_joined(group, bare) for group in _documents(docs)]


def require_tokens(docs: Iterable[Doc]) -> None:
    for doc in docs:
        if doc.offsets is None:
            raise CorpusError(
                f'{doc.where()}: this text has no tokens. Give CoNLL-U, or JSONL with "tokens".'
            )


def _lacks_spacing(docs: Sequence[Doc]) -> bool:
    """Whether a space parts every two words, in a script that is written without any."""
    if any(doc.text != " ".join(doc.words) for doc in docs):
        return False
    chars = encode("".join(doc.text for doc in docs))
    unicode.prepare(chars)
    classes = unicode.TABLE[chars, CLASS]
    return bool(2 * np.count_nonzero(classes & UNSPACED) > np.count_nonzero(classes & LETTER))


def _documents(docs: Sequence[Doc]) -> Iterator[list[Doc]]:
    """Sentences that stand alone run on, since their ends would otherwise be given away."""
    group: list[Doc] = []
    size = 0
    for doc in docs:
        lines = doc.layout.other_lines[0] if doc.layout else []
        begins = any(starts_document(line) for _, line in lines) or size >= MAX_DOCUMENT
        if group and (begins or len(doc.sentence_bounds) > 2 or len(group[0].sentence_bounds) > 2):
            yield group
            group, size = [], 0
        group.append(doc)
        size += len(doc.token_offsets)
    if group:
        yield group


def _gaps(doc: Doc, places: list[list[int]], bounds: list[int], bare: bool) -> list[str]:
    """What follows each token. The last is followed as if a sentence came next."""
    between = (doc.text[end:start] for (_, end), (start, _) in pairwise(places))
    gaps = [""] * len(places) if bare else [*between, " "]
    misc = doc.token_layers.get("misc")
    ends = np.searchsorted(bounds, doc.sentence_bounds[1:]) - 1
    for token in ends.tolist():
        last = doc.text[places[token][1] - 1 : places[token][1]] or " "
        if bare:  # Thai, which has no full stop, puts a space between sentences.
            gaps[token] = " " * bool(unicode.TABLE[ord(last), CLASS] & (LETTER | MARK))
        elif misc and last >= _WIDE and "SpaceAfter=No" in misc[bounds[token + 1] - 1]:
            gaps[token] = ""
    if misc and "SpacesAfter=" in "".join(misc):
        for token, end in enumerate(bounds[1:]):
            if match := _SPACES_AFTER.search(misc[end - 1]):
                gaps[token] = "\n" * match[1].count(r"\n") or gaps[token]
    return gaps


def _joined(docs: Sequence[Doc], bare: bool) -> Doc:
    pieces = [""]  # Each token, and then what follows it
    sizes, within = [], []  # Each token's count of words, and each word's place in its token
    for doc in docs:
        bounds = token_bounds(doc)
        places = token_places(doc, bounds)
        listed, first = places.tolist(), len(pieces)
        tokens = (doc.text[start:end] for start, end in listed)
        gaps = _gaps(doc, listed, bounds.tolist(), bare)
        pieces += chain.from_iterable(zip(tokens, gaps, strict=True))
        starts = bounds.searchsorted(doc.sentence_bounds).tolist()
        for token, lines in zip(starts, doc.layout.other_lines if doc.layout else (), strict=False):
            if any(_NEWPAR.match(line) for _, line in lines):
                pieces[first + 2 * token - 1] = "\n\n"
        sizes.append(np.diff(bounds))
        within.append(doc.token_offsets - places[:, :1].repeat(sizes[-1], axis=0))
    pieces, counts = pieces[1:-1], np.concatenate(sizes)
    token_starts = pairs([0, *accumulate(map(len, pieces))])[:, :1]
    word_bounds = bounds_of(counts)
    return Doc(
        "".join(pieces),
        np.concatenate(within) + token_starts.repeat(counts, axis=0),
        spans.sentence_bounds(docs)[0],
        [word for doc in docs for word in doc.words],
        source=docs[0].source,
        line=docs[0].line,
        multiwords=np.stack([word_bounds[:-1], word_bounds[1:]], 1)[counts > 1],
    )

"""Spans that are not well formed: tags that break their scheme, offsets that miss the tokens."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spanwright import schemes, spans
from spanwright.doc import Doc
from spanwright.errors import quoted
from spanwright.formats.columns import spells_spans

_MISFITS = {
    "cut": "starts or ends inside a token",
    "overlap": "overlaps a span that is kept in its place",
    "blank": "holds no token",
    "split": "crosses the end of a sentence",
}


@dataclass(frozen=True)
class BrokenSpan:
    """`kind` is "scheme" or "plain" for a tag; "cut", "overlap", "blank" or "split" for offsets."""

    where: str
    kind: str
    text: str
    problem: str


class SpanFitter(spans.Flattener):
    """Fits spans to tokens as training does, and lists every one that had to give."""

    def __init__(self) -> None:
        super().__init__()
        self.broken: list[BrokenSpan] = []

    def note(self, problem: str, doc: Doc, start: int, end: int) -> None:
        super().note(problem, doc, start, end)
        message = f"{start} to {end} {_MISFITS[problem]}"
        self.broken.append(BrokenSpan(doc.where(), problem, doc.text[start:end], message))


def misspelled(
    docs: Sequence[Doc], columns: Sequence[list[str]]
) -> tuple[str, list[BrokenSpan], Iterator[list[str]]]:
    """The scheme of the Docs' tags, the tags that break it, and each Doc's tags as sound IOB2."""
    tags = [tag for column in columns for tag in column]
    bounds, doc_bounds = spans.sentence_bounds(docs)
    scheme, found = schemes.recognise(tags, bounds), schemes.decode(tags, bounds).listed()
    are_spans, broken = spells_spans(Counter(tags)), []
    for i, proper in enumerate(schemes.encode(found, bounds.tolist(), scheme)):
        given = schemes.split_tag(tags[i])
        if given and (given[0].replace("M", "I"), given[1]) == schemes.split_tag(proper):  # BMES
            continue
        doc, token = spans.locate(docs, doc_bounds, i)
        if not given and not are_spans:
            raise spans.not_a_span_tag(doc.where(token), tags[i])
        kind, problem = "plain", f"{quoted(tags[i])} is not a span tag"
        if given:
            kind, problem = "scheme", f"{tags[i]} stands where {scheme.upper()} needs {proper}"
        broken.append(BrokenSpan(doc.where(token), kind, doc.words[token], problem))
    repaired = schemes.encode(found, bounds.tolist())
    return scheme, broken, (repaired[a:b] for a, b in pairwise(doc_bounds.tolist()))

"""Score `roles`: a model, or a file of predictions."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from spanwright import spans
from spanwright.arrays import Ints, bounds_of, unflatten
from spanwright.doc import WORD, Doc, FrameLayer, SpanLayer
from spanwright.errors import CorpusError
from spanwright.formats.propositions import FORMAT
from spanwright.metrics.report import Outcomes
from spanwright.metrics.roles import Proposition, RoleReport, role_report
from spanwright.pipeline import Model
from spanwright.tasks.base import Annotator
from spanwright.tasks.batch import batches
from spanwright.tasks.roles import RoleLabeller

GIVEN = ("predicates", "trees", "words")  # "trees" gives the predicates too.


def suits(doc: Doc) -> bool:
    return doc.frame_layer is not None


def with_frames(docs: list[Doc]) -> list[Doc]:
    for doc in (doc for doc in docs if doc.frame_layer is None):
        raise CorpusError(
            f"{doc.where()}: there are no predicates with arguments here. Give the columns of "
            'CoNLL-2005 or CoNLL-2012, or JSONL with "frames" (an empty list if a text has none).'
        )
    return docs


def with_words(docs: list[Doc]) -> list[Doc]:
    """For a model to read. The file of CoNLL-2005's scorer has only targets and arguments."""
    for doc in with_frames(docs):
        if doc.layout and doc.layout.format == FORMAT and WORD not in doc.layout.columns:
            raise CorpusError(
                f"{doc.where()}: there are no words here, so only `score roles` can use this "
                "file. Put a column of words before the targets."
            )
    return docs


def _in_characters(doc: Doc, layer: SpanLayer) -> tuple[Ints, int]:
    """A layer's places, and the size of the text. Spaces do not count."""
    before = bounds_of(not character.isspace() for character in doc.text)
    return before[layer.offsets], int(before[-1])


def _in_words(doc: Doc, layer: SpanLayer) -> tuple[Ints, int]:
    return spans.covering_tokens(doc, layer), len(doc.token_offsets)


def propositions(docs: Sequence[Doc], by_words: bool) -> dict[Hashable, Proposition]:
    """By where each predicate starts, counting words through all the Docs, or else characters."""
    found: dict[Hashable, Proposition] = {}
    shift, seen = 0, Counter[int]()
    measure = _in_words if by_words else _in_characters
    for doc in docs:
        assert doc.frame_layer is not None
        predicates, arguments, bounds = doc.frame_layer
        (starts, size), (places, _) = measure(doc, predicates), measure(doc, arguments)
        listed = list(zip(*(places + shift).T.tolist(), arguments.labels, strict=True))
        for start, name, some in zip(
            (starts[:, 0] + shift).tolist(), predicates.labels, unflatten(listed, bounds),
            strict=True,
        ):  # fmt: skip
            found[start, seen[start]] = Proposition(name, some)
            seen[start] += 1
        shift += size
    return found


def _bare(doc: Doc, given: str) -> Doc:
    """With no more than the model may see."""
    bare = Doc(doc.text, doc.offsets, doc.bounds, doc.forms, source=doc.source, line=doc.line)
    if given != "words" and doc.frame_layer:
        places = doc.frame_layer.predicates.offsets
        nothing, bounds = SpanLayer(places[:0], []), np.zeros(len(places) + 1, np.int64)
        bare.frame_layer = FrameLayer(SpanLayer(places, [""] * len(places)), nothing, bounds)
    bare.trees = doc.trees if given == "trees" else None
    return bare


def predictions(model: Model, annotator: Annotator, docs: list[Doc], given: str) -> list[Doc]:
    assert isinstance(annotator, RoleLabeller)
    predicted = []
    for batch in batches((_bare(doc, given) for doc in with_words(docs)), model.tokenizer):
        annotator.annotate(batch, annotator.layer, by_own_trees=given == "trees")
        predicted += batch.docs
    return predicted


def evaluate(model: Model, annotator: Annotator, docs: list[Doc], given: str) -> RoleReport:
    report = score(docs, predicted := predictions(model, annotator, docs, given))
    report.given, report.outcomes = given, Outcomes(annotator, docs, predicted)
    return report


def score(gold: list[Doc], predicted: list[Doc]) -> RoleReport:
    sides = with_frames(gold), with_frames(predicted)
    by_words = len({"".join(x for doc in side for x in doc.text.split()) for side in sides}) > 1
    if by_words:
        right, given = ([word for doc in side for word in doc.words] for side in sides)
        differ = sum(a != b and "_" not in (a, b) for a, b in zip(right, given, strict=False))
        if not right or len(right) != len(given) or differ > len(right) // 10:
            how = f": there are {len(right):,} and {len(given):,} words, and {differ:,} differ"
            how *= bool(right and given)  # Raw text has no words to count.
            raise CorpusError(
                f"{gold[0].source or 'the gold data'} and "
                f"{predicted[0].source or 'the predictions'} do not have the same text{how}. "
                "Give predictions for exactly the gold data."
            )
    return role_report(*(propositions(side, by_words) for side in sides))

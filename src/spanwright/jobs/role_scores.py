"""Score `roles`: a model, or a file of predictions."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from spanwright import spans
from spanwright.arrays import unflatten
from spanwright.doc import Doc, FrameLayer, SpanLayer
from spanwright.errors import CorpusError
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


def propositions(docs: Sequence[Doc], by_words: bool) -> dict[Hashable, Proposition]:
    """By where each predicate starts, counting words through all the Docs, or else characters."""
    found: dict[Hashable, Proposition] = {}
    shift, seen = 0, Counter[int]()
    for doc in docs:
        if doc.frame_layer is not None:
            predicates, arguments, bounds = doc.frame_layer
            starts, places = (
                ((spans.covering_tokens(doc, x) if by_words else x.offsets) + shift).tolist()
                for x in (predicates, arguments)
            )
            listed = [(a, b, role) for (a, b), role in zip(places, arguments.labels, strict=True)]
            for (start, _), name, some in zip(
                starts, predicates.labels, unflatten(listed, bounds), strict=True
            ):
                found[start, seen[start]] = Proposition(name, some)
                seen[start] += 1
        shift += len(doc.token_offsets) if by_words else len(doc.text)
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
    for batch in batches((_bare(doc, given) for doc in with_frames(docs)), model.tokenizer):
        annotator.annotate(batch, annotator.layer, by_own_trees=given == "trees")
        predicted += batch.docs
    return predicted


def evaluate(model: Model, annotator: Annotator, docs: list[Doc], given: str) -> RoleReport:
    report = score(docs, predicted := predictions(model, annotator, docs, given))
    report.given, report.outcomes = given, Outcomes(annotator, docs, predicted)
    return report


def score(gold: list[Doc], predicted: list[Doc]) -> RoleReport:
    sides = with_frames(gold), with_frames(predicted)
    by_words = [doc.text for doc in gold] != [doc.text for doc in predicted]
    if by_words:
        right, given = ([word for doc in side for word in doc.words] for side in sides)
        differ = sum(a != b and "_" not in (a, b) for a, b in zip(right, given, strict=False))
        if not right or len(right) != len(given) or differ > len(right) // 10:
            raise CorpusError(
                f"{gold[0].source or 'the gold data'} and "
                f"{predicted[0].source or 'the predictions'} "
                f"do not have the same text: there are {len(right):,} and {len(given):,} words, "
                "and "
                f"{differ:,} differ. Give predictions for exactly the gold data."
            )
    return role_report(*(propositions(side, by_words) for side in sides))

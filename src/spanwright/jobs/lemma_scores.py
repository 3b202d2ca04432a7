"""Score lemmas, and the other layers that a Ranker fills."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from spanwright.arrays import Flags, Ints
from spanwright.doc import Doc
from spanwright.errors import CorpusError
from spanwright.metrics import Report, tag_report
from spanwright.metrics.report import Outcomes
from spanwright.spans import sentence_bounds
from spanwright.tasks import gold as find
from spanwright.tasks.batch import batches
from spanwright.tasks.pairing import match_layers, same_words
from spanwright.tasks.ranker import Ranker
from spanwright.tokenizer import Tokenizer

BLANK = "_"


def column_of(doc: Doc, label: object, usual: Iterable[str | None] = ("lemma", "lemmas")) -> str:
    """The layer that a user names, or one with a `usual` name, or else the file's own labels."""
    found = (doc.find_layer(name) for name in usual if name)
    return find.layer_name(
        doc, next(filter(None, found), None) if label is None else str(label), False
    )


def values_of(docs: Sequence[Doc], column: str) -> list[str]:
    return list(chain.from_iterable(find.tags(doc, column)[1] for doc in docs))


def require_values(values: Iterable[str], what: str, where: str) -> None:
    if all(value == BLANK for value in values):
        raise CorpusError(
            f"{where}: every value is {BLANK!r}, so there are no {what}. Use data that has them, "
            "or choose another column with --label."
        )


def report(
    task: str, gold: Sequence[str], given: Sequence[str], bounds: Ints, known: Flags | None = None
) -> Report:
    """As in the CoNLL 2018 shared task, any lemma is right where the gold one is blank."""
    if task == "lemma":
        given = [BLANK if right == BLANK else x for right, x in zip(gold, given, strict=True)]
    return replace(tag_report(gold, given), task=task).add_tokens(gold, given, bounds, known)


def _gold(task: str, docs: Sequence[Doc], column: str) -> list[str]:
    values = values_of(docs, column)
    if task == "lemma":
        require_values(values, "lemmas", f"{docs[0].source or 'the gold data'}, column {column}")
    return values


def evaluate(ranker: Ranker, docs: list[Doc], tokenizer: Tokenizer, label: object) -> Report:
    column = column_of(docs[0], label, (ranker.info.get("column"), ranker.default_layer))
    gold, given, usual, known = _gold(ranker.task, docs, column), [], [], []
    predicted: list[Doc] = []
    for batch in batches((doc.copy() for doc in docs), tokenizer):
        ranker.annotate(batch, "predicted")
        given += values_of(batch.docs, "predicted")
        predicted += batch.docs
        seen, values = ranker.baseline(batch)
        known.append(seen)
        usual += values
    bounds = sentence_bounds(docs)[0]
    found = report(ranker.task, gold, given, bounds, np.concatenate(known))
    found.baseline = report(ranker.task, gold, usual, bounds).score
    found.gold_layer, found.predicted_layer = column, ranker.layer
    found.outcomes = Outcomes(ranker, docs, predicted, column=column, known=np.concatenate(known))
    return found


def score(gold: list[Doc], predicted: list[Doc], label: object, predicted_label: object) -> Report:
    bounds, ours = same_words(gold, predicted), column_of(gold[0], label)
    if predicted_label is None:
        layout = predicted[0].layout
        if ours not in predicted[0].token_layers or (layout and layout.format == "conll"):
            predicted_label = match_layers(gold, predicted, ours, True, False)[1]
    theirs = column_of(predicted[0], predicted_label, (ours, "lemma"))
    found = report("lemma", _gold("lemma", gold, ours), values_of(predicted, theirs), bounds)
    found.gold_layer, found.predicted_layer = ours, theirs
    return found

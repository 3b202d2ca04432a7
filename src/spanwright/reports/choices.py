"""The errors of classes and senses."""

from functools import partial
from typing import Any

import numpy as np

from spanwright.doc import Doc
from spanwright.metrics.report import Outcomes
from spanwright.reports.analysis import (
    LABEL,
    MISSED,
    SPURIOUS,
    UNKNOWN,
    Analysis,
    Mistake,
    Shown,
    place_of,
)
from spanwright.tasks import marked
from spanwright.tasks.base import Lists
from spanwright.tasks.batch import Batch, own_docs
from spanwright.tasks.classify import ScoringClassifier
from spanwright.tasks.marks import Mark, from_item
from spanwright.tasks.sense import Senses
from spanwright.tasks.texts import texts_of
from spanwright.tokenizer import Tokenizer

_CHUNK = 10_000  # Texts whose probabilities are held at once


def add_texts(found: Analysis, outcomes: Outcomes) -> None:
    annotator, (gold,), (given,), items = outcomes[:4]
    right, chosen = gold.names(), given.names()
    number = {str(label): k for k, label in enumerate(annotator.labels)}
    judged = np.flatnonzero(gold.labelled).tolist()
    for first in range(0, len(judged), _CHUNK):
        some, table = judged[first : first + _CHUNK], None
        if isinstance(annotator, ScoringClassifier):
            table = annotator.marginals(Lists([items[n] for n in some]))
        for row, n in enumerate(some):
            ours, theirs = dict.fromkeys(right[n]), dict.fromkeys(chosen[n])
            chances = {
                x: float(table[row, number[x]]) for x in theirs if table is not None and x in number
            }
            for label, chance in chances.items():
                found.judge(chance, label in ours)
            missing, extra = (
                [x for x in ours if x not in theirs],
                [x for x in theirs if x not in ours],
            )
            wrong: list[tuple[str, str | None, str | None]] = [(MISSED, x, None) for x in missing]
            wrong += [(SPURIOUS, None, x) for x in extra]
            if missing and extra and not gold.multiple:
                wrong = [(LABEL, missing[0], extra[0])]
            for kind, a, b in wrong:
                show = partial(_text, annotator, items[n], a or b or "", right[n], chosen[n])
                found.mistakes.append(Mistake(kind, a, b, found.size, chances.get(b or ""), show))
            found.add(list(ours), list(theirs), (x for x in ours if x in theirs))


def _text(
    annotator: Any, item: Any, rival: str, right: tuple[str, ...], given: tuple[str, ...]
) -> Shown:
    text = " ‖ ".join(texts_of([item], annotator.fields))
    shown = Shown(text, place_of(item) if isinstance(item, Doc) else "")
    if annotator.multiple:
        shown = shown._replace(answers=(", ".join(right) or "none", ", ".join(given) or "none"))
    batch = Batch(list(own_docs([item], annotator.fields)), None)
    if not isinstance(annotator, ScoringClassifier):
        return shown._replace(decision=next(iter(annotator.explain(batch, "")), None))
    if rival not in map(str, annotator.labels):
        return shown._replace(note="Training had no example of the gold label.")
    decision = annotator.explain(batch, "", rival)[0]
    if annotator.multiple and (decision.margin or 0) < 0:
        shown = shown._replace(note="No label passed its threshold, so the model took the nearest.")
    return shown._replace(decision=decision)


def add_senses(found: Analysis, outcomes: Outcomes, tokenizer: Tokenizer) -> None:
    items, marks = outcomes.items[:2]
    if marks is not None:
        items = [(doc, mark) for doc, some in zip(items, marks, strict=True) for mark in some]
    rows = zip(items, outcomes.gold, outcomes.predicted, outcomes.chances.tolist(), strict=True)
    for item, sense, chosen, chance in rows:
        right, given = str(sense), None if chosen is None else str(chosen)
        chance = None if given is None else chance
        found.judge(chance, right == given)
        if right != given:
            doc, mark = from_item(item, 0) if marks is None else item
            show = partial(_sense, outcomes.annotator, tokenizer, doc, mark, right)
            kind = UNKNOWN if given is None else "Wrong sense"
            found.mistakes.append(Mistake(kind, right, given, found.size, chance, show))
        found.add([right], [] if given is None else [given], [right] * (right == given))


def _sense(annotator: Senses, tokenizer: Tokenizer, doc: Doc, mark: Mark, right: str) -> Shown:
    shown = Shown(doc.text, place_of(doc), mark[:2], mark[:2])
    (one,) = marked.from_docs([doc.copy()], [[mark]], tokenizer, annotator.columns)
    if decisions := annotator.explain_marked(one, right):
        return shown._replace(decision=decisions[0])
    return shown._replace(note="Training had no example of this word.")

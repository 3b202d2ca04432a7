"""The errors of tags, lemmas and spans."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from spanwright import spans
from spanwright.doc import Doc, SpanLayer
from spanwright.jobs.lemma_scores import BLANK
from spanwright.metrics.report import Outcomes
from spanwright.reports.analysis import (
    UNKNOWN,
    Analysis,
    Mistake,
    Piece,
    Shown,
    decision_at,
    explained,
    mismatches,
    place_of,
    range_of,
    sentence_of,
)
from spanwright.schemes import join_tag
from spanwright.tasks import explain
from spanwright.tasks import gold as find
from spanwright.tasks.batch import Batch
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tokenizer import Tokenizer

_CONTEXT = 3000  # Tokens. Features may read the whole of a document up to this long.


def add_tags(found: Analysis, outcomes: Outcomes, is_lemma: bool) -> None:
    shift, known, gold_tags = 0, outcomes.known, find.Tags(outcomes.column)
    for gold, doc in zip(outcomes.gold, outcomes.predicted, strict=True):
        right, given = gold_tags(gold)[1], doc.token_layers["predicted"]
        if is_lemma:
            given = [BLANK if a == BLANK else b for a, b in zip(right, given, strict=True)]
        chances = doc.token_scores.get("predicted", np.empty(0)).tolist()
        same = list(map(str.__eq__, right, given))
        found.chances += chances
        found.right += same[: len(chances)]
        for first, last in pairwise(doc.sentence_bounds.tolist()):
            for t in (t for t in range(first, last) if not same[t]):
                kind = "Known words" if known is None or known[shift + t] else UNKNOWN
                show = partial(_tag, outcomes.annotator, doc, t, right[t], given[t])
                chance = chances[t] if chances else None
                found.mistakes.append(Mistake(kind, right[t], given[t], found.size, chance, show))
            correct = [right[t] for t in range(first, last) if same[t]]
            found.add(right[first:last], given[first:last], correct)
        shift += len(right)


def _tag(annotator: Any, doc: Doc, token: int, right: str, given: str) -> Shown:
    place = range_of(doc, token, token + 1)
    shown = Shown(doc.text, place_of(doc, token), place, place)
    if isinstance(annotator, SequenceAnnotator):
        return _against(shown, annotator, doc, token, [right])
    return shown._replace(
        decision=decision_at(explained(annotator, doc, token, place), place, given)
    )


def _against(
    shown: Shown, annotator: SequenceAnnotator, doc: Doc, token: int, states: list[str]
) -> Shown:
    if not set(states) <= set(annotator.states):
        length = " on a span of this length" * (annotator.task == "spans")
        return shown._replace(note=f"Training had no example of the gold label{length}.")
    sentence, first = sentence_of(doc, token)
    if len(sentence.token_offsets) > explain.MAX_SENTENCE:
        return shown._replace(note="The sentence is too long to explain.")
    sizes, network = np.diff(doc.sentence_bounds), annotator.network
    reads_on = network.ties or network.recipe.derives
    if reads_on and sizes.sum() <= _CONTEXT and sizes.max() <= explain.MAX_SENTENCE:
        sentence, first = doc, 0
    batch = Batch([sentence], Tokenizer())
    return shown._replace(decision=explain.against(annotator, batch, token - first, states))


def _pieces(doc: Doc, layer: SpanLayer, by_tokens: bool) -> dict[tuple[int, int, str], Piece]:
    if not layer.labels:
        return {}
    places = layer.offsets
    if by_tokens:
        places = spans.covering_tokens(doc, layer) if layer.tokens is None else layer.tokens
    chances = [None] * len(places) if layer.scores is None else layer.scores.tolist()
    rows = zip(places.tolist(), layer.labels, chances, strict=True)
    return {(a, b, label): Piece(a, b, label, chance) for (a, b), label, chance in rows}


def add_spans(found: Analysis, outcomes: Outcomes, by_tokens: bool) -> None:
    """As in the scores, spans are compared by their tokens or else by their characters."""
    shift = 0
    for gold, doc in zip(outcomes.gold, outcomes.predicted, strict=True):
        right = _pieces(gold, find.span_layer(gold, outcomes.column), by_tokens)
        given = _pieces(doc, find.span_layer(doc, "predicted"), by_tokens)
        edges = doc.sentence_bounds[1:-1]
        edges = edges if by_tokens else doc.token_offsets[edges, 0]
        sides: list[list[list[Piece]]] = [[[], []] for _ in range(len(edges) + 1)]
        for side, some in enumerate((right.values(), given.values())):
            for piece in some:
                sides[edges.searchsorted(piece.start, "right")][side].append(piece)
        for ours, theirs in sides:
            for piece in theirs:
                found.judge(piece.chance, piece[:3] in right)
            missing = [piece for piece in ours if piece[:3] not in given]
            extra = [piece for piece in theirs if piece[:3] not in right]
            for kind, a, b in mismatches(missing, extra) if missing or extra else ():
                first, last = _tokens(doc, a or b, by_tokens)
                known = outcomes.known is None or outcomes.known[shift + first : shift + last].all()
                show = partial(_span, outcomes.annotator, doc, a, b, by_tokens, ours)
                labels = a.label if a else None, b.label if b else None
                chance = b.chance if b else None
                found.mistakes.append(Mistake(kind, *labels, found.size, chance, show, not known))
            correct = (piece.label for piece in theirs if piece[:3] in right)
            found.add([x.label for x in ours], [x.label for x in theirs], correct)
        shift += len(doc.token_offsets)


def _tokens(doc: Doc, piece: Any, by_tokens: bool) -> tuple[int, int]:
    if by_tokens:
        return piece.start, piece.end
    first, last = spans.covering_tokens(doc, SpanLayer(np.array([piece[:2]]), [""]))[0].tolist()
    return first, last


def _span(
    annotator: Any, doc: Doc, gold: Piece | None, given: Piece | None, by_tokens: bool,
    others: list[Piece],
) -> Shown:  # fmt: skip
    ours, theirs = (
        None if x is None else range_of(doc, *x[:2]) if by_tokens and x.start < x.end else x[:2]
        for x in (gold, given)
    )
    first, last = _tokens(doc, gold or given, by_tokens)
    shown = Shown(doc.text, place_of(doc, first if first < last else None), ours, theirs)
    if first == last or (gold and range_of(doc, first, last) != ours):
        return shown._replace(note="The gold span cuts a token, and the model marks whole tokens.")
    if not isinstance(annotator, SequenceAnnotator):
        decisions = explained(annotator, doc, first, theirs)
        return shown._replace(decision=decision_at(decisions, theirs, given.label if given else ""))
    if gold is None and given:  # It may be the second piece of a gold span.
        gold = next((x for x in others if x.start < given.end and given.start < x.end), None)
        first, last = _tokens(doc, gold or given, by_tokens)
    if gold is None:
        return _against(shown, annotator, doc, first, ["O"] * (last - first))
    letters = "U" if last - first == 1 else "B" + "I" * (last - first - 2) + "L"
    return _against(shown, annotator, doc, first, [join_tag(x, gold.label) for x in letters])

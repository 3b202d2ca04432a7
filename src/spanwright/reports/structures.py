"""The errors of dependencies, constituents and roles."""

from collections import Counter
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from spanwright import spans
from spanwright.doc import Doc, Frame, Span
from spanwright.metrics import ud
from spanwright.metrics.alignment import Side, align_words
from spanwright.metrics.brackets import PUNCTUATION, brackets
from spanwright.metrics.report import Outcomes
from spanwright.metrics.roles import whole
from spanwright.reports.analysis import (
    CORRECT,
    GOLD,
    PREDICTED,
    Analysis,
    Mistake,
    Piece,
    Shown,
    decision_at,
    explained,
    mismatches,
    place_of,
    range_of,
)
from spanwright.tasks.parser import MAX_EXPLAINED

_LONGEST = 150  # Words in a sentence whose roles are explained
_SPLIT, _HEAD, _RELATION = "Split differently", "Wrong head", "Wrong relation"


def add_words(found: Analysis, outcomes: Outcomes, metric: str) -> None:
    """Of the words that `metric` judges: LAS, UAS, UPOS or Words. Labels are relations."""
    ours, theirs = Side(outcomes.gold), Side(outcomes.predicted)
    to_gold = {p: g for g, p in align_words(ours, theirs)}
    aligned, right, given = {g: p for p, g in to_gold.items()}, ud.Words(ours), ud.Words(theirs)
    starts, found.size = [start for start, _ in ours.sentences], len(ours.sentences)
    owners = np.searchsorted(starts, [start for start, _ in theirs.places], "right") - 1
    for unit, relation in zip(owners.tolist(), given.relations, strict=True):
        found.count(PREDICTED, unit, [relation])
    for g, unit in enumerate(np.arange(found.size).repeat(np.diff(ours.bounds)).tolist()):
        p, kind, relation = aligned.get(g), "", right.relations[g]
        labels: tuple[str | None, str | None] = None, None
        if p is None:
            kind = _SPLIT
        elif metric == "UPOS" and right.upos[g] != given.upos[p]:
            kind, labels = "Wrong tag", (right.upos[g], given.upos[p])
        elif metric in ("LAS", "UAS"):
            labels = relation, given.relations[p]
            mislabelled = metric == "LAS" and relation != given.relations[p]
            if right.heads[g] != ud.head_in_gold(given.heads[p], to_gold):
                kind = _HEAD + " and relation" * mislabelled
            elif mislabelled:
                kind = _RELATION
        found.count(GOLD, unit, [relation])
        if not kind:
            found.count(CORRECT, unit, [relation])
            continue
        sides = (ours, right, g), (theirs, given, p)
        show = partial(_word, outcomes.annotator, kind, *sides)
        found.mistakes.append(Mistake(kind, *labels, unit, None, show))


def _word(parser: Any, kind: str, gold: Any, predicted: Any) -> Shown:
    (ours, _, g), (theirs, _, p) = gold, predicted
    doc, token = spans.locate(ours.docs, ours.doc_bounds, g)
    place = range_of(doc, token, token + 1)
    shown = Shown(doc.text, place_of(doc, token), place, place)
    if p is None:
        start, end = ours.places[g]
        first = max(0, int(np.searchsorted([b for _, b in theirs.places], start, "right")))
        near = zip(theirs.forms[first : first + 20], theirs.places[first:], strict=False)
        pieces = " | ".join(form for form, (a, _) in near if a < end)
        return shown._replace(answers=(ours.forms[g], pieces))
    if not kind.startswith((_HEAD, _RELATION)):
        return shown
    right, given = (
        f"{words.relations[n]} of {side.forms[words.heads[n]]}" if words.heads[n] >= 0 else "root"
        for side, words, n in (gold, predicted)
    )
    doc, token = spans.locate(theirs.docs, theirs.doc_bounds, p)
    place = range_of(doc, token, token + 1)
    found = explained(parser, doc, token, place, MAX_EXPLAINED)
    both = [d for d in found if (d.start, d.end) == place]  # Its head, and then its relation
    decision = both[kind == _RELATION] if len(both) == 2 else None
    return shown._replace(answers=(right, given), decision=decision)


def add_brackets(found: Analysis, outcomes: Outcomes) -> None:
    for right, given, where in zip(outcomes.gold, outcomes.predicted, outcomes.items, strict=True):
        kept = [tag not in PUNCTUATION for tag in right.tags]
        if not given.children or not any(kept):
            continue
        positions = list(accumulate(kept, initial=0))
        ours, theirs = (Counter(brackets(tree.bare(), positions)) for tree in (right, given))
        missing, extra = (
            [Piece(start, end, label) for label, start, end in some.elements()]
            for some in (ours - theirs, theirs - ours)
        )
        for kind, a, b in mismatches(missing, extra, nested=True):
            show = partial(_bracket, right, kept, where, a, b)
            labels = a.label if a else None, b.label if b else None
            found.mistakes.append(Mistake(kind, *labels, found.size, None, show))
        found.add(*([x[0] for x in some.elements()] for some in (ours, theirs, ours & theirs)))


def _bracket(tree: Any, kept: list[bool], where: str, *pieces: Piece | None) -> Shown:
    doc, words = Doc.from_words(tree.words), np.flatnonzero(kept)
    gold, given = (x and range_of(doc, words[x.start], words[x.end - 1] + 1) for x in pieces)
    return Shown(doc.text, where, gold, given)


def add_roles(found: Analysis, outcomes: Outcomes) -> None:
    for gold, doc in zip(outcomes.gold, outcomes.predicted, strict=True):
        right, given = _by_start(gold), _by_start(doc)
        for key in right | given:
            ours, theirs = (_arguments(side.get(key)) for side in (right, given))
            for argument, piece in theirs.items():
                found.judge(piece.chance, argument in ours)
            missing = [piece for argument, piece in ours.items() if argument not in theirs]
            extra = [piece for argument, piece in theirs.items() if argument not in ours]
            predicate = (right.get(key) or given[key]).predicate
            for kind, a, b in mismatches(missing, extra) if missing or extra else ():
                if key not in right or key not in given:
                    kind = "Of a missed predicate" if key in right else "Of a spurious predicate"
                show = partial(_role, outcomes.annotator, gold, doc, predicate, a, b)
                labels, chance = (a.label if a else None, b.label if b else None), b and b.chance
                found.mistakes.append(Mistake(kind, *labels, found.size, chance, show))
            correct = (role for place, role in ours if (place, role) in theirs)
            found.add([role for _, role in ours], [role for _, role in theirs], correct)


def _by_start(doc: Doc) -> dict[tuple[int, int], Frame]:
    frames, seen = {}, Counter[int]()
    for frame in doc.frames:
        frames[frame.predicate.start, seen[frame.predicate.start]] = frame
        seen[frame.predicate.start] += 1
    return frames


def _arguments(frame: Frame | None) -> dict[tuple[Any, str], Piece]:
    """An argument in several pieces is shown from the first to the last."""
    parts = frame.arguments if frame else []
    chances = {(span.start, span.end): span.score for span in parts}
    found: list[Any] = sorted(whole((span.start, span.end, span.label) for span in parts), key=repr)
    return {(x, role): Piece(x[0][0], x[-1][1], role, chances[x[0]]) for x, role in found}


def _role(
    labeller: Any, gold: Doc, doc: Doc, predicate: Span, right: Piece | None, given: Piece | None
) -> Shown:
    token = int(doc.token_offsets[:, 1].searchsorted(predicate.start, "right"))
    ours, theirs = (None if x is None else (x.start, x.end) for x in (right, given))
    where = place_of(gold, None if gold.offsets is None else token)
    shown = Shown(doc.text, where, ours, theirs, (predicate.start, predicate.end))
    if given is None:
        return shown
    decisions = explained(labeller, doc, token, theirs, _LONGEST)
    return shown._replace(
        decision=decision_at(decisions, theirs, f"{given.label} of {predicate.text}")
    )

"""Scores of semantic roles, as CoNLL-2005's `srl-eval.pl` counts them."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from spanwright.metrics.report import Counts, Report, span_report


class Proposition(NamedTuple):
    name: str
    arguments: list[tuple[int, int, str]]


@dataclass(repr=False)
class RoleReport(Report):
    """`examples` counts the gold predicates, and `exact_match` those with every argument right."""

    predicate_f1: float = 0.0
    name_accuracy: float = 0.0  # Of the rolesets or frames of the gold predicates that were found
    strict_f1: float = 0.0  # An argument counts only if its predicate's name is right too.
    given: str | None = None


def whole(arguments: Iterable[tuple[int, int, str]]) -> set[tuple[Hashable, str]]:
    """Each argument's pieces and role. C-X continues the last X, and is itself an X without one."""
    pieces: list[tuple[list[tuple[int, int]], str]] = []
    for start, end, role in sorted(arguments):
        base = role.removeprefix("C-")
        earlier = [some for some, other in pieces if other == base] if base != role else []
        if earlier:
            earlier[-1].append((start, end))
        else:
            pieces.append(([(start, end)], base))
    return {(tuple(some), role) for some, role in pieces if role != "V"}


def role_report(
    gold: Mapping[Hashable, Proposition], predicted: Mapping[Hashable, Proposition]
) -> RoleReport:
    """Predicates are paired by their keys. One that is only on one side has all its roles wrong."""
    right, given = (
        {key: whole(x.arguments) for key, x in side.items()} for side in (gold, predicted)
    )
    located = (
        (
            ((key, place), role)
            for key, some in side.items()
            for place, role in sorted(some, key=repr)
        )
        for side in (right, given)
    )
    shared = gold.keys() & predicted.keys()
    named = [key for key in shared if gold[key].name == predicted[key].name]
    report = RoleReport("roles", "f1", span_report(*located).pairs, examples=len(gold))
    report.exact_match = Counts(
        sum(right[key] == given[key] for key in shared), 0, len(gold)
    ).recall
    report.predicate_f1 = Counts(len(shared), len(predicted), len(gold)).f1
    report.name_accuracy = Counts(len(named), 0, len(shared)).recall
    report.strict_f1 = report.total._replace(
        correct=sum(len(right[key] & given[key]) for key in named)
    ).f1
    return report

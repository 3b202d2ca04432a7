"""Likely labelling mistakes: where a model that never saw a sentence is sure of another label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from spanwright import api, progress
from spanwright.pipeline import Model
from spanwright.review.examples import Example
from spanwright.review.folds import Fold

_CONTEXT = 5  # Words on each side


@dataclass(frozen=True)
class Suspect:
    """A token, or for spans a run of tokens; then spaces part its words and its labels."""

    where: str
    position: int  # Of its first word in the sentence, from 0
    word: str
    context: str
    given: str
    suggested: str
    confidence: float  # The suggested label's probability; in a run, the least of them


class _Dispute(NamedTuple):
    example: Example
    start: int
    suggested: list[str]
    confidence: float
    support: float  # The given label's probability

    def described(self) -> Suspect:
        words, start, end = self.example.words, self.start, self.start + len(self.suggested)
        word = " ".join(words[start:end])
        around = [*words[max(0, start - _CONTEXT) : start], f"[{word}]", *words[end:][:_CONTEXT]]
        return Suspect(
            self.example.where(start), start, word, " ".join(around),
            " ".join(self.example.tags[start:end]), " ".join(self.suggested), self.confidence,
        )  # fmt: skip


def find_suspects(task: str, folds: Sequence[Fold[Example]], seed: int) -> list[Suspect]:
    """Every disagreement with a model of the other folds, the most confident first."""
    disputes: list[_Dispute] = []
    for number, (train, test) in enumerate(folds):
        progress.report("Cross-validating", number, len(folds))
        words, tags = [e.words for e in train], [e.tags for e in train]
        if task == "tag" or any(tag != "O" for sentence in tags for tag in sentence):
            disputes += _disputes(api.train(task, words, tags, seed=seed), test)
    disputes.sort(key=lambda dispute: (-dispute.confidence, dispute.support))
    return [dispute.described() for dispute in disputes]


def _disputes(model: Model, test: Sequence[Example]) -> Iterator[_Dispute]:
    paths = model.predict([example.words for example in test])
    wrong = [(e, path) for e, path in zip(test, paths, strict=True) if path != e.tags]
    column = {label: i for i, label in enumerate(model.labels)}
    tables = model.marginals([example.words for example, _ in wrong]) if wrong else []
    for (example, path), table in zip(wrong, tables, strict=True):
        places = [t for t, tag in enumerate(example.tags) if tag != path[t]]
        runs = [[t] for t in places]
        if model.task == "spans":  # One wrong span is one mistake, however many tokens it has.
            adjacent = groupby(enumerate(places), lambda pair: pair[1] - pair[0])
            runs = [[t for _, t in run] for _, run in adjacent]
        for run in runs:
            given = [(t, column.get(example.tags[t])) for t in run]
            yield _Dispute(
                example, run[0], [path[t] for t in run],
                min(float(table[t, column[path[t]]]) for t in run),
                min(0.0 if j is None else float(table[t, j]) for t, j in given),
            )  # fmt: skip

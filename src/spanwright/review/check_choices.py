"""`check` for labelled texts and marked words."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from spanwright import api, progress
from spanwright.arrays import Floats
from spanwright.errors import CorpusError, DataWarning
from spanwright.review.bootstrap import as_list
from spanwright.review.choices import Choices, Example
from spanwright.review.folds import deal
from spanwright.review.labels import Repeat, similar
from spanwright.review.suspects import Suspect

_SHOWN = 120  # Characters of a text


@dataclass(frozen=True)
class ChoiceOverlap:
    """How a test set stands to the training data."""

    examples: int
    unseen_labels: dict[str, int]
    repeats: list[Repeat]


@dataclass(frozen=True)
class ChoiceFindings:
    """What `check` found. See docs/review.md."""

    task: str
    column: str | None
    multilabel: bool
    examples: int
    unlabelled: int
    empty: int
    labels: dict[str, int] = field(repr=False)
    similar_labels: list[list[str]] = field(repr=False)
    repeats: list[Repeat] = field(repr=False)
    overlap: ChoiceOverlap | None = field(repr=False)
    suspects: list[Suspect] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _counts(examples: Sequence[Example]) -> dict[str, int]:
    return dict(Counter(label for example in examples for label in example.labels).most_common())


def _repeats(examples: Sequence[Example], originals: Sequence[Example]) -> list[Repeat]:
    first = {example.text: example for example in reversed(originals)}
    return [
        Repeat(example.where, original.where, set(example.labels) == set(original.labels))
        for example in examples
        if (original := first.get(example.text, example)) is not example
    ]


def _suspects(data: Choices, folds: int, seed: int) -> Iterator[Suspect]:
    """Where a model of the other folds disagrees, and how sure it is of the change."""
    keys = [example.text for example in data.examples]
    options: dict[str, Any] = {"multilabel": data.multiple} if data.task == "classify" else {}
    for number, (train, test) in enumerate(deal(data.examples, keys, folds, seed)):
        progress.report("Cross-validating", number, folds)
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                model = api.train(data.task, *data.lists(train), seed=seed, **options)
        except CorpusError:
            if len(_counts(train)) > 2 * folds:
                raise
            continue  # This fold has too few labels to learn from.
        items, names = data.lists(test)[0], model.labels
        results = zip(test, model.predict(items), model.marginals(items), strict=True)
        for example, given, row in results:
            found = [label for label in as_list(given) if label is not None]
            if found != list(example.labels) and (
                sure := _doubts(example, found, names, row, data.multiple)
            ):
                labels, suggested = ", ".join(example.labels), ", ".join(found)
                yield Suspect(
                    example.where, 0, "", example.text[:_SHOWN], labels, suggested, max(sure)
                )


def _doubts(
    example: Example, found: list[str], names: list[str], row: Floats, multiple: bool
) -> list[float]:
    """The probability of each change: of a label to add, or of the absence of one to remove."""
    added = [float(row[names.index(x)]) for x in found if x not in example.labels]
    removed = (x for x in example.labels if multiple and x not in found and x in names)
    return added + [1 - float(row[names.index(x)]) for x in removed]


def check_choices(data: Choices, against: Choices | None, folds: int, seed: int) -> ChoiceFindings:
    examples, labels, overlap = data.examples, _counts(data.examples), None
    if against:
        unseen = {name: n for name, n in _counts(against.examples).items() if name not in labels}
        overlap = ChoiceOverlap(len(against.examples), unseen, _repeats(against.examples, examples))
    is_varied = len({example.text for example in examples}) > 1
    suspects = _suspects(data, folds, seed) if is_varied else iter(())
    return ChoiceFindings(
        data.task, data.column, data.multiple, len(examples), data.unlabelled,
        sum(not example.text.strip() for example in examples), labels, similar(labels),
        _repeats(examples, examples), overlap, sorted(suspects, key=lambda s: -s.confidence),
    )  # fmt: skip

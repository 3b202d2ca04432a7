"""Labelled brackets, as evalb (Sekine and Collins) scores them with COLLINS.prm."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest

from spanwright.errors import CorpusError, counted, quoted
from spanwright.metrics.report import Report, _percent
from spanwright.trees import Tree

PUNCTUATION = frozenset((",", ":", "``", "''", "."))
ROOTS = ("", "TOP", "ROOT", "VROOT", "S1")
_IGNORED = PUNCTUATION | {"TOP"}
_SAME = {"PRT": "ADVP"}

Bracket = tuple[str, int, int]


@dataclass(repr=False)
class BracketReport(Report):
    """`score` is labelled F1, and `token_accuracy` that of the tags, without punctuation."""

    task: str = "constituents"
    metric: str = "f1"
    pairs: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    complete_match: float = 0.0  # Of sentences, with just the right brackets
    average_crossing: float = 0.0  # Predicted brackets in a sentence that cross a gold one
    no_crossing: float = 0.0  # Of sentences
    two_or_less_crossing: float = 0.0
    failed_sentences: int = 0  # Left out, because the predicted tree is empty


def bracket_report(
    gold: Sequence[Tree], predicted: Sequence[Tree], places: Sequence[str] = ()
) -> BracketReport:
    """Score trees over the same words. `places` say where each predicted one is, for errors."""
    if len(gold) != len(predicted):
        raise CorpusError(
            f"there are {counted(len(gold), 'gold tree')} and {len(predicted):,} predicted. "
            "Give one for each, with (()) for a sentence that has no parse."
        )
    report = BracketReport()
    crossings: list[int] = []  # For each sentence that counts
    tokens = right_tags = complete = 0
    for number, (right, given) in enumerate(zip(gold, predicted, strict=True)):
        right, given = right.bare(), given.bare()
        if right.children and not given.children:
            report.failed_sentences += 1
            continue
        _check_words(right.words, given.words, places[number] if places else f"tree {number + 1}")
        tags = list(zip(right.tags, given.tags, strict=True))
        kept = [tag not in PUNCTUATION for tag, _ in tags]
        if not any(kept):
            continue
        positions = list(accumulate(kept, initial=0))
        wanted, found = brackets(right, positions), brackets(given, positions)
        report.pairs.update(_paired(wanted, found))
        complete += Counter(wanted) == Counter(found)
        crossings.append(_count_crossing(wanted, found, positions[-1]))
        tokens += positions[-1]
        right_tags += sum(a == b and a not in PUNCTUATION for a, b in tags)
    report.tokens, report.sentences = tokens, len(crossings)
    report.token_accuracy = _percent(right_tags, tokens)
    report.complete_match = _percent(complete, len(crossings))
    report.average_crossing = sum(crossings) / max(1, len(crossings))
    report.no_crossing = _percent(crossings.count(0), len(crossings))
    report.two_or_less_crossing = _percent(sum(n <= 2 for n in crossings), len(crossings))
    return report


def _check_words(gold: list[str], predicted: list[str], where: str) -> None:
    for number, (right, given) in enumerate(zip_longest(gold, predicted, fillvalue=""), 1):
        if right != given and right.split() != given.split():
            raise CorpusError(
                f"{where}: word {number} is {quoted(given) if given else 'missing'}, but the gold "
                f"tree has {quoted(right) if right else 'no more words'}. Parse the gold trees' "
                "own words, in the same order."
            )


def brackets(tree: Tree, positions: list[int]) -> list[Bracket]:
    """The phrases that count, parents first. `positions` skip punctuation."""
    spans = tree.spans()[1:] if tree.label in ROOTS else tree.spans()
    return [
        (_SAME.get(label, label), positions[start], positions[end])
        for label, start, end in spans
        if positions[start] < positions[end] and label not in _IGNORED
    ]


def _paired(
    gold: list[Bracket], predicted: list[Bracket]
) -> Iterable[tuple[str | None, str | None]]:
    """(gold label, predicted label) for each bracket. Each copy of one needs its own match."""
    right, given = Counter(gold), Counter(predicted)
    spare: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for label, start, end in (given - right).elements():
        spare[start, end].append(label)
    pairs: list[tuple[str | None, str | None]] = [(x, x) for x, _, _ in (right & given).elements()]
    for label, start, end in (right - given).elements():
        pairs.append((label, spare[start, end].pop() if spare[start, end] else None))
    return pairs + [(None, label) for labels in spare.values() for label in labels]


def _count_crossing(gold: list[Bracket], predicted: list[Bracket], length: int) -> int:
    """In linear time: if a bracket crosses any, it crosses the smallest around one of its ends."""
    starting: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for _, start, end in gold:
        starting[start].append((start, end))
    around, still_open = [], [(-1, length + 1)]
    for position in range(length + 1):
        while still_open[-1][1] == position:
            still_open.pop()
        around.append(still_open[-1])
        still_open += starting[position]
    return sum(around[start][1] < end or around[end][0] > start for _, start, end in predicted)

"""What `classify` and `sense` share: from an item's bag to its labels, and the reasons."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ints
from spanwright.bags import Bags
from spanwright.explanation import Decision, Evidence, Strongest
from spanwright.learn.choice.heads import HEADS, DecisionList, Head
from spanwright.learn.choice.odds import Odds
from spanwright.modelfile import Folder, field
from spanwright.simd import padded
from spanwright.weights import MAX_WEIGHT_BYTES

Namer = Callable[[int], str]  # Of rows


def max_rows(label_counts: Iterable[int]) -> int:
    """Past this many features, training leaves out the rarest."""
    return MAX_WEIGHT_BYTES // (4 * sum(map(padded, label_counts)))


class Chooser(NamedTuple):
    head: Head
    odds: Odds
    allowed: Flags | None = None  # (groups, K), unless every item may have every label

    @property
    def multiple(self) -> bool:
        return self.odds.thresholds is not None

    def logits(self, bags: Bags) -> Floats:
        allowed = None if self.allowed is None else self.allowed[bags.groups]
        return self.odds.logits(self.head.scores(bags), allowed)

    def decisions(
        self,
        bags: Bags,
        item: int,
        labels: Sequence[object],
        name: Namer,
        place: Decision,
        leaning: Floats | None = None,
    ) -> Iterator[Decision]:
        """See `decided`."""
        logits = self.logits(bags.part(item, item + 1))
        logits += 0 if leaning is None else leaning
        terms = self.odds.terms(self.head.evidence(bags, item))
        names = list(map(name, bags.item(item)[0].tolist()))
        if leaning is not None:
            terms, names = np.vstack([terms, leaning]), [*names, "as written"]
        return decided(self.odds, logits, terms, names, labels, place)

    def strongest(
        self, rows: Ints, labels: dict[int, str], name: Namer, layer: str, title: str, top: int,
        table: Floats,
    ) -> Iterator[Strongest]:  # fmt: skip
        """Among some rows of `head.table()`: the best for each label, or else the decision list."""
        weights, names = table[rows][:, list(labels)], list(labels.values())
        if isinstance(self.head, DecisionList):
            best, winners = weights.max(axis=1), weights.argmax(axis=1)
            ranked = [
                (f"{name(rows[r])} → {names[winners[r]]}", float(best[r])) for r in _top(best, top)
            ]
            yield Strongest(layer, f"{title or 'all labels'}, by log-likelihood ratio", ranked)
            return
        if not self.multiple:
            weights = weights - weights.mean(axis=1, keepdims=True)
        for label, column in zip(names, (weights * self.odds.slopes[list(labels)]).T, strict=True):
            features = [(name(rows[r]), float(column[r])) for r in _top(column, top)]
            yield Strongest(layer, f"{title} as {label}" if title else label, features)

    def save(self, folder: Folder) -> dict[str, Any]:
        self.head.save(folder)
        self.odds.save(folder)
        return {
            "head": self.head.kind,
            "multiple": self.multiple,
            "at_least_one": self.odds.at_least_one,
        }

    @classmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, row_count: int, labels: int,
        allowed: Flags | None = None,
    ) -> "Chooser":  # fmt: skip
        flags = (field(record, name, bool) for name in ("multiple", "at_least_one"))
        head = HEADS[record["head"]].load(folder, row_count, labels)
        return cls(head, Odds.load(folder, labels, *flags), allowed)


def decided(
    odds: Odds, logits: Floats, terms: Floats, names: Sequence[str], labels: Sequence[object],
    place: Decision,
) -> Iterator[Decision]:  # fmt: skip
    """For each label that one item gets, `place` with the rest filled in from named terms.

    If `place` names a runner-up, that is the rival; of multiple labels, the one to explain.
    """
    (chances,), (given,) = odds.probabilities(logits), odds.decide(logits)
    order = np.argsort(-logits[0], kind="stable").tolist()
    asked = [k for k in order if str(labels[k]) == place.runner_up and logits[0, k] > -np.inf]
    explained, place = (
        [k for k in order if given[k]] or order[:1],
        place._replace(runner_up=None),
    )
    if odds.thresholds is not None:
        explained = asked or explained
    elif asked != order[:1]:
        order[1:1] = asked
    for label in explained:
        mine = [(n, w, 0.0) for n, w in zip(names, terms[:, label].tolist(), strict=True)]
        chosen, rival = str(labels[label]), None
        if odds.thresholds is not None:  # Against the same label's absence
            bar = float(odds.thresholds[label])
            mine.append((f"threshold {bar:.2f}", 0.0, float(np.log(bar / (1 - bar)))))
            rival = f"not {chosen}"
        elif order[1:] and logits[0, order[1]] > -np.inf:
            others = terms[:, order[1]].tolist()
            mine = [(n, w, other) for (n, w, _), other in zip(mine, others, strict=True)]
            rival = str(labels[order[1]])
        decision = place._replace(label=chosen, probability=float(chances[label]))
        if rival is not None:
            evidence = merged(mine)
            margin = sum(e.difference for e in evidence)
            decision = decision._replace(runner_up=rival, margin=margin, evidence=evidence)
        yield decision if given[label] else _reversed(decision)


def _top(values: Floats, count: int) -> list[int]:
    return [row for row in np.argsort(-values, kind="stable")[:count].tolist() if values[row] > 0]


def merged(terms: list[tuple[str, float, float]]) -> list[Evidence]:
    """Terms of one name, such as a vector's dimensions, count as one. The weightiest come first."""
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for name, *weights in terms:
        sums[name] += weights
    evidence = [Evidence("", name, *pair.tolist()) for name, pair in sums.items() if pair.any()]
    return sorted(evidence, key=lambda e: -abs(e.difference))


def _reversed(decision: Decision) -> Decision:
    """An item with no label is explained by the one that it came nearest to."""
    return decision._replace(
        label=str(decision.runner_up), runner_up=decision.label,
        probability=1 - (decision.probability or 0), margin=-(decision.margin or 0),
        evidence=[e._replace(chosen=e.rival, rival=e.chosen) for e in decision.evidence],
    )  # fmt: skip

"""MUC, B-cubed and CEAF-e, summed over documents as the CoNLL-2012 scorer sums them.

See Vilain and others (1995), Bagga and Baldwin (1998), Luo (2005), and Pradhan and others (2014).
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Doubles, Ints, numbered
from spanwright.metrics.report import Counts, Report

Clustering = Mapping[Any, Hashable]  # The cluster of each mention, in any terms
METRICS = ("MUC", "B-cubed", "CEAF-e")


class Shares(NamedTuple):
    """Precision is found / predicted, and recall is recalled / gold."""

    found: float
    predicted: float
    recalled: float
    gold: float

    @property
    def precision(self) -> float:
        return 100 * self.found / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return 100 * self.recalled / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)


@dataclass(repr=False)
class CorefReport(Report):
    """`score` is CoNLL F1, the mean of the three. `report["MUC"]` is one, or "Mentions"."""

    metrics: dict[str, Shares] = field(default_factory=dict)
    documents: int = 0
    singletons: bool = False  # Whether clusters of one mention count
    without_singletons: float | None = None  # If they do, the score when they do not

    def __getitem__(self, metric: str) -> Shares:
        return self.metrics[metric]

    @property
    def score(self) -> float:
        return sum(self[name].f1 for name in METRICS) / len(METRICS)

    @property
    def total(self) -> Counts:
        return Counts(*(int(self["Mentions"][n]) for n in (0, 1, 3)))

    def to_dict(self) -> dict[str, Any]:
        figures = {k: v for k, v in vars(self).items() if k != "pairs" and v is not None}
        figures["metrics"] = {
            name: {"precision": x.precision, "recall": x.recall, "f1": x.f1}
            for name, x in self.metrics.items()
        }
        return {"score": self.score, **figures}


def _best_matching(rows: Ints, columns: Ints, weights: Doubles) -> float:
    """The most weight that edges with no end in common can have. Weights are from 0 to 1."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(rows):
        return 0.0
    own = np.arange(rows.max() + 1)  # Each row may also take a column of its own, for nothing.
    places = np.append(rows, own), np.append(columns, columns.max() + 1 + own)
    costs = csr_array((np.append(2 - weights, np.full(len(own), 2.0)), np.array(places, np.int32)))
    return float((2 - costs[min_weight_full_bipartite_matching(costs)]).sum())


def _shares(gold: Clustering, predicted: Clustering) -> list[Shares]:
    ours, theirs = (numbered(list(side.values()))[0] for side in (gold, predicted))
    cluster_of = dict(zip(predicted, theirs.tolist(), strict=True))
    both = zip(ours.tolist(), map(cluster_of.get, gold), strict=True)
    cells = Counter(pair for pair in both if pair[1] is not None)
    rows, columns = np.array(list(cells), np.int64).reshape(-1, 2).T
    shared, right, given = np.array(list(cells.values())), np.bincount(ours), np.bincount(theirs)
    links, found = float((shared - 1).sum()), float(shared.sum())
    precision, recall = (float((shared**2 / size).sum()) for size in (given[columns], right[rows]))
    aligned = _best_matching(rows, columns, 2 * shared / (right[rows] + given[columns]))
    return [
        Shares(links, len(theirs) - len(given), links, len(ours) - len(right)),
        Shares(precision, len(theirs), recall, len(ours)),
        Shares(aligned, len(given), aligned, len(right)),
        Shares(found, len(theirs), found, len(ours)),
    ]


def without_singletons(clustering: Clustering) -> Clustering:
    sizes = Counter(clustering.values())
    return {mention: name for mention, name in clustering.items() if sizes[name] > 1}


def has_singletons(documents: Iterable[Clustering]) -> bool:
    """Whether their scheme marks entities that are mentioned once. A few strays do not count."""
    sizes = [size for some in documents for size in Counter(some.values()).values()]
    return 10 * sizes.count(1) > len(sizes)


def coref_report(
    gold: list[Clustering], predicted: list[Clustering], singletons: bool | None = None
) -> CorefReport:
    """Unless the gold has singletons, those on both sides are left out."""
    singletons = has_singletons(gold) if singletons is None else singletons
    totals = np.zeros((len(METRICS) + 1, len(Shares._fields)))
    for sides in zip(gold, predicted, strict=True):
        totals += _shares(*(sides if singletons else map(without_singletons, sides)))
    metrics = dict(zip((*METRICS, "Mentions"), map(Shares._make, totals.tolist()), strict=True))
    return CorefReport(
        "coref", "conll_f1", Counter(), metrics=metrics, documents=len(gold), singletons=singletons,
        without_singletons=coref_report(gold, predicted, False).score if singletons else None,
    )  # fmt: skip

"""A trained scorer of candidates: rolesets of a word, antecedents of a mention, and the like."""

from dataclasses import dataclass

import numpy as np

from spanwright.arrays import Floats, Ids, Ints
from spanwright.explanation import Evidence
from spanwright.features.known_tuples import KnownTuples, Spelling
from spanwright.features.tuples import Tuples
from spanwright.learn.candidates import Schedule, add_up, fit
from spanwright.modelfile import Folder

_STEP = 1 / 128  # Weights are stored as multiples of this.


@dataclass(eq=False)
class CandidateScorer:
    """A candidate is a row of atoms, as `known.tuples` reads them."""

    known: KnownTuples
    weights: Floats  # For each row

    @classmethod
    def learn(
        cls, tuples: Tuples, atoms: Ids, bounds: Ints, costs: Floats, schedule: Schedule, seed: int
    ) -> "CandidateScorer":
        """See learn/candidates.py."""
        known = KnownTuples.of(tuples, atoms, schedule.least)
        weights = fit(known.rows(atoms), known.row_count, bounds, costs, schedule, seed)
        kept = np.abs(weights) >= schedule.smallest
        kept[0] = True
        steps = np.rint(weights[kept] / _STEP).clip(-32767, 32767)
        return cls(known.keeping(kept), (steps * _STEP).astype(np.float32))

    def scores(self, atoms: Ids) -> Floats:
        scores = np.empty(len(atoms), np.float32)
        add_up(self.known.rows(atoms), self.weights, scores)
        return scores

    def evidence(
        self, chosen: Ids, rival: Ids | None, value: Spelling, token: str = ""
    ) -> list[Evidence]:
        """The features in which two candidates differ, the weightiest first. None has none."""
        rows = self.known.rows(np.stack([chosen, chosen if rival is None else rival]))
        rows[1] *= rival is not None
        found = []
        for ours, theirs in rows.T.tolist():
            for row, sign in ((ours, 1), (theirs, 0)) if ours != theirs else ():
                if weight := float(self.weights[row]):
                    name = self.known.name(row, value)
                    found.append(Evidence(token, name, weight * sign, weight * (1 - sign)))
        return sorted(found, key=lambda item: -abs(item.difference))

    def strongest(self, value: Spelling, top: int) -> list[tuple[str, float]]:
        rows = np.argsort(-self.weights, kind="stable")[:top].tolist()
        return [(self.known.name(row, value), float(self.weights[row])) for row in rows if row]

    def save(self, folder: Folder) -> None:
        self.known.save(folder)
        folder.put("weights.i16", np.rint(self.weights / _STEP))

    @classmethod
    def load(cls, folder: Folder, sizes: dict[str, int]) -> "CandidateScorer":
        known = KnownTuples.load(folder, sizes)
        return cls(known, (folder.get("weights.i16", known.row_count) * _STEP).astype(np.float32))


def best_of(scores: Floats, bounds: Ints) -> tuple[Ints, Floats]:
    """The best candidate of each group, and the probability of every one. No group is empty."""
    if not len(scores):
        return np.zeros(0, np.int64), scores
    sizes, starts = np.diff(bounds), bounds[:-1]
    behind = scores - np.maximum.reduceat(scores, starts).repeat(sizes)
    leaders, chances = np.flatnonzero(behind == 0), np.exp(behind)
    chances /= np.add.reduceat(chances, starts).repeat(sizes)
    return leaders[leaders.searchsorted(starts)], chances

"""Which words are predicates, and with which roleset or frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ints
from spanwright.explanation import Decision, Evidence
from spanwright.features.known_tuples import Spelling
from spanwright.learn.candidate_scorer import CandidateScorer, best_of
from spanwright.modelfile import Folder
from spanwright.roles import finder
from spanwright.roles.finder import Proposed, Proposer, Sites
from spanwright.roles.scene import Text
from spanwright.roles.targets import Targets
from spanwright.tasks.role_text import Reader


class Predicates(NamedTuple):
    places: Ints  # (P, 2) words
    names: list[str]
    chances: Floats
    wanted: Ints  # The number of each among those that were given, or -1
    chosen: Ints  # Among the proposals
    proposed: Proposed
    scores: Floats


def sizes_of(reader: Reader) -> dict[str, int]:
    return reader.sizes(finder.ATOMS, finder.NUMBERS)


def proposer(reader: Reader, targets: Targets) -> Proposer:
    return Proposer(targets, reader.vectors, reader.words.ids["name"], reader.words.ids["ending"])


@dataclass(eq=False)
class Finder:
    proposer: Proposer
    scorer: CandidateScorer

    def find(self, text: Text, words: Sequence[str], bounds: Ints, sites: Sites) -> Predicates:
        """A site is a predicate if that is given, or likelier than not. They come in order."""
        proposed = self.proposer.propose(text, words, bounds, sites)
        scores = self.scorer.scores(proposed.atoms)
        best, shares = best_of(scores, proposed.bounds)
        at = proposed.sites[best]
        odds = np.exp(scores[best].clip(-50, 50)) / shares[best]  # Of any name, against none
        chances = shares[best] * np.where(sites.wanted[at], 1, odds / (1 + odds))
        kept, reached = [], 0
        for n in np.flatnonzero(sites.wanted[at] | (odds > 1)).tolist():
            if sites.wanted[at[n]] or sites.places[at[n], 0] >= reached:  # Not inside a phrase
                kept.append(n)
                reached = sites.places[at[n], 1]
        order = np.array(kept, np.int64)
        order = order[sites.places[at[order], 0].argsort(kind="stable")]
        wanted = np.where(sites.wanted, sites.wanted.cumsum() - 1, -1)[at[order]]
        return Predicates(
            sites.places[at[order]], proposed.names[best[order]].tolist(),
            chances[order].astype(np.float32), wanted, best[order], proposed, scores,
        )  # fmt: skip

    def explain(
        self, found: Predicates, blanks: Sequence[Decision], value: Spelling
    ) -> Iterator[Decision]:
        """Each name against the next best or, where that is likelier, against none."""
        proposed, scores = found.proposed, found.scores
        for chosen, wanted, blank in zip(found.chosen.tolist(), found.wanted, blanks, strict=True):
            group = proposed.bounds.searchsorted(chosen, "right")
            others = [n for n in range(*proposed.bounds[group - 1 : group + 1]) if n != chosen]
            rival = max(others, key=scores.__getitem__, default=None)
            evidence: list[Evidence] = []
            if wanted < 0 and (rival is None or scores[rival] < 0):
                name, evidence = (
                    "no predicate",
                    self.scorer.evidence(proposed.atoms[chosen], None, value),
                )
            elif rival is not None:
                name = proposed.names[rival]
                evidence = self.scorer.evidence(
                    proposed.atoms[chosen], proposed.atoms[rival], value
                )
            else:
                yield blank
                continue
            margin = sum(item.difference for item in evidence)
            yield blank._replace(runner_up=name, margin=float(margin), evidence=evidence)

    def save(self, folder: Folder) -> None:
        folder.put_json("targets.json", self.proposer.targets.to_record(), indent=None)
        self.scorer.save(folder)

    @classmethod
    def load(cls, folder: Folder, reader: Reader) -> "Finder":
        targets = Targets.from_record(folder.get_json("targets.json"))
        return cls(proposer(reader, targets), CandidateScorer.load(folder, sizes_of(reader)))

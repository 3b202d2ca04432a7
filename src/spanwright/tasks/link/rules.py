"""The weights that a linker has before any training."""

import numpy as np

from spanwright.arrays import Ids
from spanwright.features.known_tuples import KnownTuples
from spanwright.features.tuples import Tuples
from spanwright.learn.candidate_scorer import CandidateScorer
from spanwright.tasks.link.atoms import VALUES

_HALF = 300  # Training candidates with a feature that halve its rule's weight
_TRUSTED = 300  # With this many candidates in all, what was learned counts by half.
# Added to a trained model's found and given mentions: F1 is best if links under even odds count.
_LEANING = (0.75, 0.25)

# A weight for each of an atom's VALUES. None scores 0.
_RULES: dict[str, tuple[float, ...]] = {
    "mention": (2.25, 3.5),
    "alias": (0, -0.5, -0.5, -2.5, 0.5),
    "length": (0, 1.5, 2, 2),
    "case": (0, -0.25, -3.25, -5),
    "also_small": (0, -1.75),
    "shape": (0, 0, 0, 0, -0.75, 0),
    "in_longer": (0, -12),
    "in_smaller": (0, -12),
    "prior": (0, -0.25, -0.5, -0.75, -1, -1.25, -1.5, -1.75, -2, 0),
    "linked": (0.5, 0, -0.5, -1, -1.5, -2, -3, -4, -1, 0),
    "description": (0, 0.25, 0.75, 1.25, 1.75, 2.25, 2.75, 3.25, 3.75),
    "description_behind": (0, -0.125, -0.25, -0.5, -1, -1.5),
    "context": (0, 0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.5),
    "context_behind": (0, -0.125, -0.25, -0.5, -1, -1.5),
    "named_longer": (0, 1.5),
    "words_before": (0, -1.5, -5, -8, -10, -10),
    "words_after": (0, -2, -4, -6, -8, -10),
    "other_capitals": (0, -2, -3, -4, -4, -4),
    "shape_before": (0, -1.5, -1, 0, 0, 0),
    "shape_after": (0, -3, -1, 0, 0, 0),
}


def with_rules(tuples: Tuples, atoms: Ids, learned: CandidateScorer | None) -> CandidateScorer:
    """What was learned from these candidates, and each rule as far as they left it untested."""
    features, weights, trust = [], [], len(atoms) / (len(atoms) + _TRUSTED)
    for atom, rule in _RULES.items():
        template, values = tuples.templates.index(atom), np.arange(len(rule), dtype=np.int32)
        features.append(tuples.features(values[:, None].repeat(atoms.shape[1], 1), template)[:, 0])
        counts = np.bincount(atoms[:, list(VALUES).index(atom)], minlength=len(rule))
        leaning = trust * np.array(_LEANING if atom == "mention" else 0)
        weights.append(np.array(rule) * _HALF / (_HALF + counts) + leaning)
    if learned:
        features.append(learned.known.features)
        weights.append(learned.weights[1:] * trust)
    distinct, places = np.unique(np.concatenate(features), return_inverse=True)
    sums = np.rint(np.bincount(places + 1, np.concatenate(weights)) * 128) / 128  # As it is saved
    return CandidateScorer(KnownTuples(tuples, distinct), sums.astype(np.float32))

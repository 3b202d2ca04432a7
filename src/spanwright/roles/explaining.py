"""Take the choice of a role apart into named features and the sequence of roles."""

from itertools import pairwise

import numpy as np

from spanwright.arrays import Floats
from spanwright.explanation import Evidence, Strongest
from spanwright.features.known_tuples import Spelling
from spanwright.roles.labeller import Labelled, Labeller
from spanwright.roles.labelling import NO_ROLE
from spanwright.roles.lattice import EDGE, PREDICATE

_SHOWN_ROLES = 40


def _of_role(labeller: Labeller, columns: Floats, role: int) -> float:
    parts = labeller.inventory.roles.parts[role]
    return 0.0 if role == NO_ROLE else float(columns[parts[parts >= 0]].sum(dtype=float))


def against_rival(
    labeller: Labeller, labelled: Labelled, candidate: int, value: Spelling
) -> tuple[str, list[Evidence]]:
    """The best other role, or none, that an argument could have beside its predicate's others."""
    choices, owner, own = (
        labelled.choices,
        labelled.found.owners[candidate],
        int(labelled.roles[candidate]),
    )
    mine, links = range(*choices.bounds[owner : owner + 2]), labeller.links[choices.contexts[owner]]

    def sequence(role: int) -> float:
        chosen = [
            (choices.places[c, 0], 1, role if c == candidate else labelled.roles[c]) for c in mine
        ]
        classes = [(*place, min(role, PREDICATE - 1)) for *place, role in chosen if role != NO_ROLE]
        ordered = [x[-1] for x in sorted([*classes, (choices.starts[owner], 0, PREDICATE)])]
        return sum(float(links[pair]) for pair in pairwise([EDGE, *ordered, EDGE]))

    taken = {role for role in labelled.roles[mine].tolist() if labeller.inventory.roles.once[role]}
    others = [
        x for x in choices.offered[slice(*choices.menus[owner])].tolist() if x not in {own, *taken}
    ]
    sums = labelled.sums[candidate].astype(float)
    rival = max(
        [NO_ROLE, *others], key=lambda role: _of_role(labeller, sums, role) + sequence(role)
    )
    evidence = [Evidence("", "the sequence of roles", sequence(own), sequence(rival))]
    for row in labelled.rows[candidate].tolist():
        weights = labeller.weights.row(labeller.starts[row], row)
        name, sums = labeller.known.name(row, value), sums - weights
        evidence.append(Evidence("", name, *(_of_role(labeller, weights, x) for x in (own, rival))))
    leaning = (_of_role(labeller, sums, x) for x in (own, rival))
    evidence.append(Evidence("", "the leaning towards any role, with recall", *leaning))
    evidence = sorted(
        (e for e in evidence if abs(e.difference) > 1e-4), key=lambda e: -abs(e.difference)
    )
    return "no role" if rival == NO_ROLE else labeller.inventory.names[rival], evidence


def strongest(labeller: Labeller, layer: str, top: int, value: Spelling) -> list[Strongest]:
    """For each of the commonest roles, the features that favour it most over other roles."""
    weights, found = labeller.weights, []
    owners = np.arange(len(weights.sizes)).repeat(weights.sizes)
    for name, parts in zip(
        labeller.inventory.names[:_SHOWN_ROLES], labeller.inventory.roles.parts, strict=False
    ):
        mine = np.isin(weights.labels, parts[1:])
        totals = np.bincount(owners[mine], weights.values[mine], len(weights.sizes))
        rows = np.argsort(-totals, kind="stable")[:top].tolist()
        features = [
            (labeller.known.name(row, value), float(totals[row])) for row in rows if totals[row] > 0
        ]
        found.append(Strongest(layer, name, features))
    return found

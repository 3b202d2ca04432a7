"""Choose a predicate's arguments together: the best set, and each one's probability.

An option gives a candidate a role. A set of options is a path through them from left to right,
with none overlapping. It scores their sum, and a link between each two roles in a row, where the
predicate and the edges count as roles. States remember which of the roles that may occur only
once have been used, a bit for each (Täckström, Ganchev and Das, 2015).
"""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Doubles, Flags, Floats, Ids, Ints
from spanwright.kernel import helper, inline

MAX_OPTIONS, MAX_BITS = 128, 8
CLASSES = 32  # Links know the commonest roles, and have one class for all the rest.
EDGE, PREDICATE = CLASSES - 1, CLASSES - 2
FLOOR = 6.0  # An option that trails its candidate's best, or none, by more is left out.
FROM, TO, CLASS, BIT, CANDIDATE, ROLE, BACK = range(7)


class Roles(NamedTuple):
    parts: Ids  # (R, P) the columns whose scores add up to each role's, and then -1
    once: Flags


class Lattice(NamedTuple):
    """Option 0 is the start, and the last the end. The others go by their first word."""

    options: Ids
    scores: Doubles
    chances: Doubles  # Each one's probability
    ahead: Doubles  # (options, masks)
    behind: Doubles
    backs: Ids
    bits: Ids  # Of each role

    @classmethod
    def empty(cls, roles: int) -> "Lattice":
        size, masks = MAX_OPTIONS + 2, 1 << MAX_BITS
        return cls(
            np.zeros((size, 7), np.int32), np.zeros(size), np.zeros(size), np.empty((size, masks)),
            np.empty((size, masks)), np.empty((size, masks, 2), np.int32),
            np.zeros(roles, np.int32),
        )  # fmt: skip


@inline
def role_score(sums: Floats, candidate: int, roles: Roles, role: int) -> float:
    score = 0.0
    for column in roles.parts[role]:
        score += sums[candidate, column] if column >= 0 else 0
    return score


@helper
def fill(
    lattice: Lattice, places: Ints, sums: Floats, roles: Roles, menu: Ints, gold: Ids, cost: float,
    most: int,
) -> int:  # fmt: skip
    """List the options of the candidates at `places`, and return their count with the two edges.

    Any `gold` role of a candidate is among them, less the `cost`; the others gain it.
    """
    options, floor = lattice.options, -FLOOR
    while True:
        count = 1
        for candidate in range(len(places)):
            best, right = 0.0, gold[candidate] if len(gold) else -1
            for role in menu:
                best = max(best, role_score(sums, candidate, roles, role))
            for role in menu:
                score = role_score(sums, candidate, roles, role)
                if count <= most and (role == right or score > max(floor, best - FLOOR)):
                    mine = options[count]
                    mine[FROM], mine[TO] = places[candidate, 0], places[candidate, 1]
                    mine[CLASS], mine[CANDIDATE], mine[ROLE] = (
                        min(role, PREDICATE - 1),
                        candidate,
                        role,
                    )
                    lattice.scores[count] = score + (-cost if role == right else cost)
                    count += 1
        if count <= most or floor > 1e4:
            break
        floor += max(1.0, floor / 2)
    for edge, place in (0, -1), (count, 1 << 30):
        options[edge, FROM] = options[edge, TO] = place
        options[edge, CLASS], options[edge, BIT], lattice.scores[edge] = EDGE, 0, 0.0
    return count + 1


@inline
def crosses(options: Ids, before: int, after: int, predicate: int) -> bool:
    return bool(options[before, FROM] < predicate <= options[after, FROM])


@inline
def _assign(lattice: Lattice, count: int) -> None:
    for o in range(1, count - 1):
        lattice.options[o, BIT] = lattice.bits[lattice.options[o, ROLE]]


@helper
def best_set(lattice: Lattice, count: int, roles: Roles, links: Floats, predicate: int) -> int:
    """Leave in BACK the option before each on the best path, and return the count of bits.

    Each bit doubles the states, so a role gets one only when the best path repeats it. Past
    MAX_BITS of them, the weaker of two options for a role is dropped.
    """
    options, best, bits = lattice.options, lattice.ahead, 0
    for o in range(1, count - 1):
        lattice.bits[options[o, ROLE]] = 0
    while True:
        _assign(lattice, count)
        for o in range(count):
            for mask in range(1 << bits):
                best[o, mask] = 0.0 if o == 0 and mask == 0 else -np.inf
            bit, b = options[o, BIT], options[o, CLASS]
            for p in range(o):
                if options[p, TO] > options[o, FROM]:
                    continue
                a, score = options[p, CLASS], lattice.scores[o]
                score += (
                    links[a, PREDICATE] + links[PREDICATE, b]
                    if crosses(options, p, o, predicate)
                    else links[a, b]
                )
                for mask in range(1 << bits):
                    if not mask & bit and best[p, mask] + score > best[o, mask | bit]:
                        best[o, mask | bit] = best[p, mask] + score
                        lattice.backs[o, mask | bit, 0], lattice.backs[o, mask | bit, 1] = p, mask
        o, mask, first, second = count - 1, 0, 0, 0
        for other in range(1 << bits):
            mask = other if best[o, other] > best[o, mask] else mask
        while o:
            options[o, BACK] = lattice.backs[o, mask, 0]
            o, mask = lattice.backs[o, mask, 0], lattice.backs[o, mask, 1]
        o = options[count - 1, BACK]
        while o:
            p = options[o, BACK] if roles.once[options[o, ROLE]] else 0
            while p:
                first, second = (p, o) if options[p, ROLE] == options[o, ROLE] else (first, second)
                p = options[p, BACK]
            o = options[o, BACK]
        if not first:
            return bits
        if bits < MAX_BITS:
            lattice.bits[options[first, ROLE]], bits = 1 << bits, bits + 1
        else:
            lattice.scores[
                first if lattice.scores[first] < lattice.scores[second] else second
            ] = -np.inf


@helper
def weigh(
    lattice: Lattice, count: int, bits: int, roles: Roles, ratios: Doubles, predicate: int,
    expected: Doubles,
) -> None:  # fmt: skip
    """After `best_set`, find the `chances`, and add the links' expected counts to `expected`.

    `ratios` are the links exponentiated. Roles with two likely options get bits too, up to 4.
    """
    options, ahead, behind, own = lattice.options, lattice.ahead, lattice.behind, lattice.chances
    for o in range(1, count - 1):
        role = options[o, ROLE]
        for p in range(1, o if roles.once[role] and lattice.scores[o] > -4 else 1):
            is_rival = options[p, ROLE] == role and options[p, TO] <= options[o, FROM]
            if is_rival and lattice.scores[p] > -4 and bits < 4 and not lattice.bits[role]:
                lattice.bits[role], bits = 1 << bits, bits + 1
    _assign(lattice, count)
    for o in range(count):
        own[o] = np.exp(min(lattice.scores[o], 600 / min(count, 24)))
        for mask in range(1 << bits):
            ahead[o, mask], behind[o, mask] = o == 0 and mask == 0, o == count - 1
    whole = 0.0
    for sweep in range(2):
        for n in range(1, count):
            o = count - n if sweep else n
            bit, b = options[o, BIT], options[o, CLASS]
            for p in range(o):
                if options[p, TO] > options[o, FROM]:
                    continue
                a, is_crossing, mass = options[p, CLASS], crosses(options, p, o, predicate), 0.0
                weight = own[o] * (
                    ratios[a, PREDICATE] * ratios[PREDICATE, b] if is_crossing else ratios[a, b]
                )
                for mask in range(1 << bits):
                    if mask & bit:
                        continue
                    if sweep:
                        behind[p, mask] += weight * behind[o, mask | bit]
                        mass += ahead[p, mask] * weight * behind[o, mask | bit]
                    else:
                        ahead[o, mask | bit] += ahead[p, mask] * weight
                if sweep:
                    count_link(expected, a, b, is_crossing, mass / whole)
        for mask in range(0 if sweep else 1 << bits):
            whole += ahead[count - 1, mask]
    for o in range(count):
        own[o] = 0.0
        for mask in range(1 << bits if whole < np.inf else 0):
            own[o] += ahead[o, mask] * behind[o, mask] / whole


@inline
def count_link(counts: Doubles, a: int, b: int, is_crossing: bool, amount: float) -> None:
    counts[a, PREDICATE if is_crossing else b] += amount
    counts[PREDICATE, b] += amount if is_crossing else 0.0

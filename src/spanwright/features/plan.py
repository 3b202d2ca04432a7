"""Templates laid out as arrays, and the kernels that turn attribute hashes into feature keys.

A feature's key is its template's number mixed with the hashes of its values. A local template
reads one token, so its features are found once for each word type. The others are joint, and
are looked up at every token.
"""

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.features.attributes import Attributes
from spanwright.features.templates import Functions, Template
from spanwright.kernel import inline, kernel
from spanwright.simd import mix

# The types, and the attribute values, of the places before and after a sentence.
BEFORE, AFTER = 1, 2
BOUNDARY_HASHES = np.array([0x6A09E667F3BCC908, 0x3C6EF372FE94F82B, 0x510E527FADE682D1])
RESERVED = len(BOUNDARY_HASHES)  # Id 0 stands for nothing.

# A slot is a template with one offset for each atom.
# Its row: the template, the number of atoms, then an attribute and an offset for each.
TEMPLATE, ARITY, ATOMS = range(3)


@inline
def type_at(types: Ids, position: int, start: int, end: int) -> int:
    """The type at a position in or around the sentence that spans [start, end)."""
    return BEFORE if position < start else AFTER if position >= end else types[np.uint64(position)]


@kernel
def local_keys(slots: Ints, hashes: Ints, keys: Ints) -> None:
    """keys[s, i] becomes the key of local slot s when it reads the type with hashes[i]."""
    for s in range(len(slots)):
        seed = mix(0, slots[s, TEMPLATE])
        for i in range(len(hashes)):
            keys[s, i] = seed
        for atom in range(ATOMS, ATOMS + 2 * slots[s, ARITY], 2):
            attribute = np.uint64(slots[s, atom])
            for i in range(len(hashes)):
                keys[s, i] = mix(keys[s, i], hashes[i, attribute])


@kernel
def joint_keys(slots: Ints, hashes: Ints, types: Ids, bounds: Ints, keys: Ints) -> None:
    """keys[s, t] becomes the key of slot s at token t, whose type has hashes[types[t]]."""
    for s in range(len(slots)):
        seed = mix(0, slots[s, TEMPLATE])
        for t in range(len(types)):
            keys[s, t] = seed
        for atom in range(ATOMS, ATOMS + 2 * slots[s, ARITY], 2):
            attribute, offset = np.uint64(slots[s, atom]), slots[s, atom + 1]
            sentence = 0
            for t in range(len(types)):
                while t >= bounds[sentence + 1]:
                    sentence += 1
                seen = type_at(types, t + offset, bounds[sentence], bounds[sentence + 1])
                keys[s, t] = mix(keys[s, t], hashes[np.uint64(seen), attribute])


class Plan:
    """What the kernels need to know about a list of templates."""

    def __init__(self, templates: list[Template], functions: Functions) -> None:
        self.templates = templates
        used = list(dict.fromkeys(a.attribute for t in templates for a in t.atoms))
        self.attributes = Attributes(used, functions)
        self.attribute_count = len(used)
        self.arity = max(1, *(len(template.atoms) for template in templates))
        local: list[list[int]] = []
        joint: list[list[int]] = []
        placed = []
        for number, template in enumerate(templates):
            placements = list(template.placements())
            is_local = all(len(set(offsets)) <= 1 for offsets in placements)
            if is_local:
                placed += [(offsets[0] if offsets else 0, len(local)) for offsets in placements]
            for offsets in placements[:1] if is_local else placements:
                row = [number, len(offsets)]
                for atom, offset in zip(template.atoms, offsets, strict=True):
                    row += used.index(atom.attribute), offset
                (local if is_local else joint).append(row + [0, 0] * (self.arity - len(offsets)))
        self.local: Ints = np.array(local, np.int64).reshape(-1, ATOMS + 2 * self.arity)
        self.joint: Ints = np.array(joint, np.int64).reshape(-1, ATOMS + 2 * self.arity)
        # Each offset at which a local slot applies, and that slot.
        self.placed: Ints = np.array(placed, np.int64).reshape(-1, 2)

    @property
    def columns(self) -> list[str]:
        """The extra input columns that the templates read."""
        return self.attributes.columns

    def type_hashes(self, capacity: int) -> Ints:
        """Room for the attribute hashes of `capacity` types, with the boundaries filled in."""
        hashes = np.empty((capacity, self.attribute_count), np.int64)
        hashes[:RESERVED] = BOUNDARY_HASHES[:, None]
        return hashes

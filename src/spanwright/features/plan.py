"""Templates laid out as arrays, and the kernels that turn attribute hashes into feature keys.

A feature's key is its template's number mixed with the hashes of its values. A local template
reads one token, so its features are found once for each word type. The others are joint, and
are looked up at every token.
"""

from collections.abc import Sequence

import numpy as np

from spanwright.arrays import Floats, Ids, Ints
from spanwright.features.attributes import Attributes
from spanwright.features.templates import ABSOLUTE, Functions, Template
from spanwright.features.vectors import WordVectors
from spanwright.kernel import inline, kernel
from spanwright.simd import combine, mix
from spanwright.strings import Strings

# The types, and the attribute values, of the places before and after a sentence.
BEFORE, AFTER = 1, 2
BOUNDARY_HASHES = np.array([0x6A09E667F3BCC908, 0x3C6EF372FE94F82B, 0x510E527FADE682D1])
RESERVED = len(BOUNDARY_HASHES)  # Id 0 stands for nothing.

# A slot is a template with one offset for each atom.
# Its row: the template, the number of atoms, then for each an attribute and a row of `near`.
TEMPLATE, ARITY, ATOMS = range(3)
_NARROW = 8  # Offsets in a bag that is cheaper as slots than as a window


@inline
def _type_at(types: Ids, start: int, end: int, token: int, offset: int) -> int:
    """The type at an offset from a token of the sentence [start, end), or at a position in it."""
    t = token + offset
    if abs(offset) >= ABSOLUTE:
        t = start + offset - ABSOLUTE - 1 if offset > 0 else end + offset + ABSOLUTE
    return BEFORE if t < start else AFTER if t >= end else int(types[t])


@kernel
def find_neighbours(types: Ids, bounds: Ints, offsets: Ints, near: Ids) -> None:
    """near[n, t] becomes the type that lies offsets[n] from token t, or BEFORE or AFTER."""
    for n in range(len(offsets)):
        offset, row = offsets[n], near[n]
        if abs(offset) >= ABSOLUTE:
            for sentence in range(len(bounds) - 1):
                start, end = bounds[sentence], bounds[sentence + 1]
                for t in range(start, end):
                    row[t] = _type_at(types, start, end, t, offset)
            continue
        for t in range(max(0, -offset), len(types) - max(0, offset)):
            row[np.uint64(t)] = types[np.uint64(t + offset)]
        for sentence in range(len(bounds) - 1):
            start, end = bounds[sentence], bounds[sentence + 1]
            for step in range(abs(offset)):
                if start < end:
                    t = min(start + step, end - 1) if offset < 0 else max(end - 1 - step, start)
                    row[np.uint64(t)] = BEFORE if offset < 0 else AFTER


@kernel
def _neighbours_at(types: Ids, bounds: Ints, focus: Ints, offsets: Ints, near: Ids) -> None:
    """The same for only the tokens in `focus`, which rises."""
    for n in range(len(offsets)):
        run = 0
        for i in range(len(focus)):
            while bounds[run + 1] <= focus[i]:
                run += 1
            near[n, i] = _type_at(types, bounds[run], bounds[run + 1], focus[i], offsets[n])


@kernel
def _windows(tokens: Ints, focus: Ints, reach: Ints, first: Ints, sizes: Ints, near: Ids) -> None:
    done = 0
    for i in range(len(focus)):
        for n in range(sizes[i]):
            near[0, done + n] = RESERVED + tokens[focus[i]]
            near[1, done + n] = RESERVED + tokens[focus[i] + reach[first[i] + n]]
        done += sizes[i]


@kernel
def make_keys(slots: Ints, hashes: Ints, near: Ids, keys: Ints) -> None:
    """keys[s, t] becomes the key of slot s at item t, whose types are near[:, t]."""
    for s in range(len(slots)):
        row, seed = keys[s], mix(0, slots[s, TEMPLATE])
        for t in range(len(row)):
            row[t] = seed
        for atom in range(ATOMS, ATOMS + 2 * slots[s, ARITY], 2):
            attribute, types = np.uint64(slots[s, atom]), near[slots[s, atom + 1]]
            for t in range(len(row)):
                row[t] = combine(row[t], hashes[np.uint32(types[t]), attribute])


class Plan:
    """What the kernels need to know about a list of templates."""

    def __init__(
        self,
        templates: list[Template],
        functions: Functions,
        columns: Sequence[str] = (),
        vectors: WordVectors | None = None,
    ) -> None:
        """Rows of tokens hold the word, these columns, and then any others that are read."""
        self.vectors = vectors
        reach = sorted({0, *(o for t in templates for atom in t.all_atoms for o in atom.offsets)})
        self.offsets: Ints = np.array(reach, np.int64)
        # The rows of `near` whose words' vectors are read
        self.vector_places = [reach.index(t.atoms[0].offsets[0]) for t in templates if t.is_vector]
        self.templates = templates = [t for t in templates if not t.is_vector] or [Template(())]
        used = list(dict.fromkeys(a.attribute for t in templates for a in t.all_atoms))
        self.attributes = Attributes(used, functions, columns)
        self.attribute_count = len(used)
        self.arity = max(1, *(len(template.atoms) for template in templates))
        local: list[list[int]] = []
        joint: list[list[int]] = []
        placed = []
        for number, template in enumerate(templates):
            placements = list(template.placements())
            is_local = not template.others and all(
                len({offset for _, offset in cells}) <= 1 for cells in placements
            )
            if is_local:
                placed += [
                    (reach.index(cells[0][1] if cells else 0), len(local)) for cells in placements
                ]
            for cells in placements[:1] if is_local else placements:
                row = [number, len(cells)]
                for attribute, offset in cells:
                    row += used.index(attribute), 0 if is_local else reach.index(offset)
                (local if is_local else joint).append(row + [0, 0] * (self.arity - len(cells)))
        self.local: Ints = np.array(local, np.int64).reshape(-1, ATOMS + 2 * self.arity)
        self.joint: Ints = np.array(joint, np.int64).reshape(-1, ATOMS + 2 * self.arity)
        # Each place where a local slot applies: its offset's row in `near`, and the slot.
        self.placed: Ints = np.array(placed, np.int64).reshape(-1, 2)

    @property
    def columns(self) -> list[str]:
        """The extra input columns that the templates read."""
        return self.attributes.columns

    def near(self, tokens: Ints, bounds: Ints, focus: Ints | None = None) -> Ids:
        """For each offset, the type there, as seen from each token or from those in `focus`."""
        types = np.add(tokens, RESERVED, dtype=np.int32)
        near = np.empty((len(self.offsets), len(tokens if focus is None else focus)), np.int32)
        if focus is None:
            find_neighbours(types, bounds, self.offsets, near)
        else:
            _neighbours_at(types, bounds, focus, self.offsets, near)
        return near

    def embed(self, types: Strings, skipped: int = 0) -> Floats:
        """The vector of each completed type, after some rows of zeros."""
        if self.vectors is None:
            return np.zeros((0, 0), np.float32)
        vectors = np.zeros((skipped + len(types.offsets), self.vectors.size), np.float32)
        self.vectors.embed(types, vectors[skipped:])
        return vectors

    def type_hashes(self, capacity: int) -> Ints:
        """Room for the attribute hashes of `capacity` types, with the boundaries filled in."""
        hashes = np.empty((capacity, self.attribute_count), np.int64)
        hashes[:RESERVED] = BOUNDARY_HASHES[:, None]
        return hashes


class WindowPlan(Plan):
    """One template with a wide bag of offsets, and other parts at 0, seen from a few tokens.

    Its places are pairs of such a token and one in its bag, so short texts cost little.
    """

    def __init__(self, template: Template, functions: Functions, columns: Sequence[str]) -> None:
        self._reach = np.array(max((atom.offsets for atom in template.atoms), key=len))
        atoms = (a._replace(offsets=(int(len(a.offsets) > 1),)) for a in template.atoms)
        super().__init__([Template(tuple(atoms))], functions, columns)
        self.templates = [template]

    @staticmethod
    def suits(template: Template) -> bool:
        *others, widest = sorted([(0,), *(atom.offsets for atom in template.atoms)], key=len)
        if template.others or max(map(abs, widest)) >= ABSOLUTE:
            return False
        return len(widest) > _NARROW and len(others) > 1 and set(others) == {(0,)}

    def spans(self, bounds: Ints, focus: Ints) -> tuple[Ints, Ints]:
        """For each token: the first of the offsets that stay in its run, and how many do."""
        runs = bounds.searchsorted(focus, "right")
        first, last = (self._reach.searchsorted(bounds[runs - n] - focus) for n in (1, 0))
        return first, last - first

    def near(self, tokens: Ints, bounds: Ints, focus: Ints | None = None) -> Ids:
        assert focus is not None
        first, sizes = self.spans(bounds, focus)
        near = np.empty((2, sizes.sum()), np.int32)
        _windows(tokens, focus, self._reach, first, sizes, near)
        return near

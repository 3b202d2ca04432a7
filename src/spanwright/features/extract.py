"""Find the features of a training corpus, number them, and name the ones that a model keeps."""

import numpy as np

from spanwright.arrays import Flags, Ids, Ints, bounds_of
from spanwright.features.plan import (
    AFTER,
    ARITY,
    ATOMS,
    BEFORE,
    BOUNDARY_HASHES,
    RESERVED,
    TEMPLATE,
    Plan,
    make_keys,
)
from spanwright.features.table import FeatureTable
from spanwright.index import Index
from spanwright.kernel import kernel
from spanwright.strings import Strings

MIN_JOINT_COUNT = 2  # Most conjunctions occur once; those add memory, and no accuracy.


@kernel
def _gather(local: Ids, placed: Ints, joint: Ids, near: Ids, out: Ids) -> None:
    for t in range(len(out)):
        mine = out[t]
        for s in range(len(placed)):
            seen = near[np.uint64(placed[s, 0]), t]
            mine[s] = local[np.uint32(seen), np.uint64(placed[s, 1])]
        for s in range(joint.shape[1]):
            mine[np.uint64(len(placed) + s)] = joint[t, s]


@kernel
def _renumber(features: Ids, rows: Ids, out: Ids) -> None:
    for t in range(len(out)):
        for s in range(len(features)):
            out[t, s] = rows[np.uint32(features[s, t])]


def gather(plan: Plan, local: Ids, joint: Ids, near: Ids) -> Ids:
    """Each token's rows, the local ones as placed and then the joint, from those of each type
    and of each token.
    """
    out = np.empty((len(joint), len(plan.placed) + len(plan.joint)), np.int32)
    _gather(local, plan.placed, joint, near, out)
    return out


class Extraction:
    """The features of tokens, as rows of a weight matrix laid out as FeatureTable describes.

    features   (T, F)  each token's rows
    fallbacks  (F,)    for each place in a token's list, the row of an unknown feature
    vector_ids (T, V)  the rows of `vectors` that each token reads
    counts     (rows,) how often each row occurs in training
    """

    def __init__(
        self,
        plan: Plan,
        types: Strings,
        tokens: Ints,
        bounds: Ints,
        trained: int,
        max_rows: int,
        min_joint: int = MIN_JOINT_COUNT,
        focus: Ints | None = None,
    ) -> None:
        """`tokens` are positions in the completed `types`. Features are found at every token, or
        at those in `focus`, and only those at the first `trained` of these places are counted.
        """
        self._plan, self._types, self._min_joint = plan, types, min_joint
        self._trained, self._place = trained, (tokens, bounds, focus)
        self._hashes = plan.type_hashes(RESERVED + len(types.offsets))
        plan.attributes.hash(types, self._hashes[RESERVED:])
        end = trained if focus is None else np.append(focus, len(tokens))[min(trained, len(focus))]
        self._frequency = np.bincount(tokens[:end] + RESERVED, minlength=len(self._hashes))
        self._frequency[[BEFORE, AFTER]] = bounds.searchsorted(end)

        # Number all features, template by template; then give rows to the frequent ones.
        local = np.empty((len(plan.local), len(self._hashes)), np.int32)
        near = plan.near(*self._place)
        joint = np.empty((len(plan.joint), near.shape[1]), np.int32)
        found = [self._number(number, near, local, joint) for number in range(len(plan.templates))]
        counts = np.concatenate([counts for _, counts in found])
        least = 1
        while np.count_nonzero(counts >= least) > max_rows:
            least += 1 + least // 4
        kept = counts >= least
        sizes = [len(origins) for origins, _ in found]
        rows = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        rows[kept] = len(sizes) + np.arange(np.count_nonzero(kept))
        starts = bounds_of(sizes).astype(np.int32)
        self._origins = [
            origins[kept[start : start + len(origins)]]
            for (origins, _), start in zip(found, starts, strict=False)
        ]
        local += starts[plan.local[:, TEMPLATE], None]
        joint += starts[plan.joint[:, TEMPLATE], None]

        templates = [*plan.local[plan.placed[:, 1], TEMPLATE], *plan.joint[:, TEMPLATE]]
        self.fallbacks: Ids = np.array(templates, np.int32)
        self.counts = np.concatenate([np.full(len(sizes), np.inf), counts[kept]])
        by_type, by_token = (np.empty(ids.shape[::-1], np.int32) for ids in (local, joint))
        _renumber(local, rows, by_type)
        _renumber(joint, rows, by_token)
        del joint
        self.features = gather(plan, by_type, by_token, near)
        self.vectors = plan.embed(self._types, RESERVED)
        self.vector_ids = np.ascontiguousarray(near[plan.vector_places].T)

    def _number(self, template: int, near: Ids, local: Ids, joint: Ids) -> tuple[Ints, Ints]:
        """Number a template's features from 0 in `local` or `joint`; return origins and counts.

        An origin is where a feature first occurs: a type, or a slot and a token. The first
        feature of a joint template stands for all that are too rare, and has the count 0.
        """
        plan = self._plan
        if (mine := plan.local[:, TEMPLATE] == template).any():
            keys = np.empty((1, len(self._hashes)), np.int64)
            make_keys(
                plan.local[mine], self._hashes, np.arange(keys.size, dtype=np.int32)[None], keys
            )
            ids, origins = Index(len(self._hashes) // 2).add(keys[0])
            local[mine] = ids = ids - 1
            return origins, np.bincount(ids, self._frequency).astype(np.int64)
        mine = plan.joint[:, TEMPLATE] == template
        keys = np.empty((np.count_nonzero(mine), near.shape[1]), np.int64)
        make_keys(plan.joint[mine], self._hashes, near, keys)
        ids, origins = Index(keys.size // 3).add(keys.ravel())
        ids = ids.reshape(keys.shape)
        counts = np.bincount(ids[:, : self._trained].ravel(), minlength=len(origins) + 1)
        frequent = counts >= self._min_joint
        joint[mine] = (np.cumsum(frequent, dtype=np.int32) * frequent)[ids]
        return np.append(0, origins[frequent[1:]]), np.append(0, counts[frequent])

    def table(self, keep: Flags) -> FeatureTable:
        """Name the features whose rows are flagged in `keep`."""
        plan, position, near = self._plan, len(self._origins), self._plan.near(*self._place)
        cells = []  # For each template, (features, atoms) positions in the matrix of hashes
        for template, origins in enumerate(self._origins):
            cells.append(
                self._cells(template, near, origins[keep[position : position + len(origins)]])
            )
            position += len(origins)
        flat = np.concatenate([part.ravel() for part in cells])
        index = Index(len(self._hashes))
        index.add(BOUNDARY_HASHES[BEFORE:])
        ids, first = index.add(self._hashes.ravel()[flat])
        types, attributes = np.divmod(flat[first], max(1, plan.attribute_count))
        values = plan.attributes.spell(self._types, types - RESERVED, attributes)
        parts = np.split(ids, bounds_of(part.size for part in cells)[1:-1])
        features = [part.reshape(cell.shape) for part, cell in zip(parts, cells, strict=True)]
        return FeatureTable(plan.templates, values, features)

    def _cells(self, template: int, near: Ids, origins: Ints) -> Ints:
        plan = self._plan
        slots = plan.local[plan.local[:, TEMPLATE] == template]
        if len(slots):
            types, atoms = origins[:, None], slots[:, ATOMS : ATOMS + 2 * slots[0, ARITY]]
        else:
            slots = plan.joint[plan.joint[:, TEMPLATE] == template]
            slot, token = np.divmod(origins, near.shape[1])
            atoms = slots[slot, ATOMS : ATOMS + 2 * slots[0, ARITY]]
            types = near[atoms[:, 1::2], token[:, None]].astype(np.int64)
        cells: Ints = types * plan.attribute_count + atoms[:, ::2]
        return cells

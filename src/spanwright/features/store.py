"""Features and their weights in a model file."""

import numpy as np

from spanwright.arrays import bounds_of
from spanwright.features.plan import RESERVED, Plan
from spanwright.features.scorer import Scorer
from spanwright.features.table import FeatureTable
from spanwright.modelfile import Folder, require


def save_table(table: FeatureTable, folder: Folder) -> None:
    folder.put_strings("values", table.values)
    folder.put("feature_counts.u32", np.array(list(map(len, table.features))))
    folder.put("features.i32", np.concatenate([ids.ravel() for ids in table.features]))


def load_table(plan: Plan, folder: Folder) -> FeatureTable:
    counts = folder.get("feature_counts.u32", len(plan.templates)).tolist()
    shapes = [(count, len(t.atoms)) for count, t in zip(counts, plan.templates, strict=True)]
    bounds = bounds_of(count * atoms for count, atoms in shapes)
    values, ids = folder.get_strings("values"), folder.get("features.i32", bounds[-1])
    require(((ids > 0) & (ids < RESERVED + len(values.offsets))).all(), "a value is missing")
    parts = zip(np.split(ids, bounds[1:-1]), shapes, strict=True)
    return FeatureTable(plan.templates, values, [part.reshape(shape) for part, shape in parts])


def save_scorer(scorer: Scorer, folder: Folder) -> None:
    save_table(scorer.table, folder)
    folder.put_weights(scorer.weights)
    if scorer.vector_weights is not None:
        folder.put("vector_weights.f32", scorer.vector_weights)


def load_scorer(plan: Plan, folder: Folder, labels: int) -> Scorer:
    table = load_table(plan, folder)
    weights = folder.get_weights(table.row_count, labels)
    if plan.vectors is None:
        return Scorer(plan, table, weights)
    shape = len(plan.vector_places), plan.vectors.size, labels
    return Scorer(plan, table, weights, folder.get_scores("vector_weights", *shape))

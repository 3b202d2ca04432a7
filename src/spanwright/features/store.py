"""Features and their weights in a model file."""

from typing import Any

import numpy as np

from spanwright.arrays import bounds_of
from spanwright.errors import ModelError, TemplateError, quoted
from spanwright.features.attributes import call
from spanwright.features.plan import RESERVED
from spanwright.features.table import FeatureTable
from spanwright.features.templates import Functions, parse_templates
from spanwright.modelfile import MAX_BYTES, Folder, field, require, strings
from spanwright.weights import Weights, dense_width

Probes = dict[str, dict[str, str]]  # For each of a user's functions, some words and their values


def save_linear(table: FeatureTable, weights: Weights, folder: Folder) -> dict[str, Any]:
    folder.put_strings("values", table.values)
    folder.put("features.i32", np.concatenate([ids.ravel() for ids in table.features]))
    folder.put("row_sizes.u16", weights.sizes)
    folder.put("weight_labels.u16", weights.labels)
    folder.put("weights.f32", weights.values)
    return {
        "templates": list(map(str, table.templates)),
        "feature_counts": list(map(len, table.features)),
    }


def load_linear(
    record: dict[str, Any], folder: Folder, labels: int
) -> tuple[FeatureTable, Weights]:
    lines, counts = strings(record, "templates"), field(record, "feature_counts", list)
    try:
        templates = parse_templates(lines, field(record, "functions", dict))
    except TemplateError as error:
        raise ValueError(error) from error
    require(len(templates) == len(lines) == len(counts), "the templates do not match")
    require(all(type(count) is int and count >= 0 for count in counts), "a count is wrong")
    shapes = [(count, len(t.atoms)) for count, t in zip(counts, templates, strict=True)]
    bounds = bounds_of(count * atoms for count, atoms in shapes)
    values, ids = folder.get_strings("values"), folder.get("features.i32", bounds[-1])
    require(((ids > 0) & (ids < RESERVED + len(values.offsets))).all(), "a value is missing")
    parts = zip(np.split(ids, bounds[1:-1]), shapes, strict=True)
    table = FeatureTable(templates, values, [part.reshape(shape) for part, shape in parts])

    require(4 * table.row_count * dense_width(labels) <= MAX_BYTES, "the weights are too large")
    sizes = folder.get("row_sizes.u16", table.row_count)
    columns = folder.get("weight_labels.u16", int(sizes.sum()))
    numbers = folder.get("weights.f32", len(columns))
    require((columns < labels).all() and (abs(numbers) < 1e20).all(), "a weight is out of range")
    return table, Weights(labels, sizes, columns, numbers)


def check_functions(probes: Probes, functions: Functions, where: str) -> None:
    """A model file holds no code: the user must bring the same functions again."""
    for name, samples in probes.items():
        if name not in functions:
            raise ModelError(
                f"{where}: this model was trained with your function {quoted(name)}, and a model "
                "file holds no code. Pass it again, with --functions FILE.py or functions={...}."
            )
        for word, value in samples.items():
            if (now := call(functions, name, word)) != value:
                raise ModelError(
                    f"{where}: your function {name} gave {quoted(value)} for {quoted(word)} in "
                    f"training, but now gives {quoted(now)}. Restore it, or train again."
                )

"""Load and run only the layers of a model that some facts need, and that a Doc lacks."""

import os
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import groupby
from typing import Any

from spanwright.doc import COREF, LINKS, Doc
from spanwright.errors import SpanwrightError, quoted
from spanwright.facts.syntax import is_parsed
from spanwright.files import PathLike
from spanwright.pipeline import Model, load

Models = Model | PathLike | Sequence[Model | PathLike] | None
TASKS = ("dependencies", "roles", "coref", "link")  # Known by their task, and others by their name
_SPAN_LAYERS = {"coref": COREF, "link": LINKS, "spans": "spans"}


def _name(layer: str, task: str) -> str:
    return task if task in TASKS else layer


def has_layer(doc: Doc, name: str) -> bool:
    if name == "words":
        return doc.offsets is not None
    if name == "dependencies":
        return is_parsed(doc)
    if name == "roles":
        return doc.frame_layer is not None
    if name in _SPAN_LAYERS:
        return _SPAN_LAYERS[name] in doc.span_layers
    labels = doc.token_layers.get(name, [])
    return labels.count("_") < len(labels)


class Layers:
    """The default model is opened when a Doc first lacks a layer."""

    def __init__(self, models: Models, wanted: Set[str]) -> None:
        given = "en" if models is None else models
        self._given: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
        if not self._given or not all(
            isinstance(x, Model | str | os.PathLike) for x in self._given
        ):
            raise SpanwrightError(
                f"the model is {quoted(models)}. Give a Model, a path, or a list of them."
            )
        self._wanted = frozenset(wanted)
        self._opened: dict[frozenset[str], Model] = {}
        self._parts: dict[frozenset[str], Model | None] = {}
        if models is not None:  # A wrong name is an error, whatever the Docs have.
            self._open(self._wanted)

    def _open(self, names: frozenset[str]) -> Model:
        """A model with at least these layers, of those that it has."""
        for known, model in self._opened.items():
            if names <= known:
                return model

        def is_named(layer: str, task: str) -> bool:
            return _name(layer, task) in names

        models = (x if isinstance(x, Model) else load(x, layers=is_named) for x in self._given)
        return self._opened.setdefault(names, Model.chain(*models))

    def _missing(self, doc: Doc) -> frozenset[str]:
        return frozenset([x for x in self._wanted if not has_layer(doc, x)])

    def _part(self, missing: frozenset[str]) -> Model | None:
        if missing not in self._parts:
            model = self._open(missing)
            chosen = [a for a in model.annotators.values() if _name(a.layer, a.task) in missing]
            is_needed = chosen or "words" in missing
            self._parts[missing] = Model(model.tokenizer, chosen) if is_needed else None
        return self._parts[missing]

    def annotate(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        for missing, alike in groupby(docs, self._missing):
            part = self._part(missing) if missing else None
            yield from (part.pipe if part else iter)(alike)

"""Load and run only the layers of a model that some facts need, and that a Doc lacks."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from spanwright.doc import COREF, LINKS, Doc
from spanwright.errors import SpanwrightError, quoted
from spanwright.facts.syntax import is_parsed
from spanwright.files import PathLike
from spanwright.pipeline import Model, load
from spanwright.tasks.base import Annotator

Models = Model | PathLike | Sequence[Model | PathLike] | None
TASKS = ("dependencies", "roles", "coref", "link")  # Known by their task, and others by their name


def _name(layer: str, task: str) -> str:
    return task if task in TASKS else layer


def has_layer(doc: Doc, name: str) -> bool:
    if name == "dependencies":
        return is_parsed(doc)
    if name == "roles":
        return doc.frame_layer is not None
    if name in ("coref", "link", "spans"):
        return {"coref": COREF, "link": LINKS}.get(name, name) in doc.span_layers
    return (
        (name == "words"
        and doc.offsets is not None)
        or any(x != "_" for x in doc.token_layers.get(name, ()))
    )


class Layers:
    """The models are opened when the first Doc needs them."""

    def __init__(self, models: Models, wanted: set[str]) -> None:
        given = "en" if models is None else models
        self._given = list(given) if isinstance(given, list | tuple) else [given]
        if not self._given or not all(
            isinstance(x, Model | str | os.PathLike) for x in self._given
        ):
            raise SpanwrightError(
                f"the model is {quoted(models)}. Give a Model, a path, or a list."
            )
        self._wanted, self._model = wanted, None
        self._parts: dict[frozenset[str], Model | None] = {}
        if models is not None:  # A wrong name is an error, whatever the Docs have.
            self.model()

    def model(self) -> Model:
        if self._model is None:
            self._model = Model.chain(*(
                x if isinstance(x, Model) else load(x, layers=self._is_wanted) for x in self._given
            ))  # fmt: skip
        return self._model

    def _is_wanted(self, layer: str, task: str) -> bool:
        return _name(layer, task) in self._wanted

    def _missing(self, doc: Doc) -> frozenset[str]:
        if doc.offsets is None and not doc.span_layers and doc.frame_layer is None:
            return frozenset(self._wanted)
        return frozenset(x for x in self._wanted if not has_layer(doc, x))

    def _part(self, missing: frozenset[str]) -> Model | None:
        if missing not in self._parts:
            model = self.model()
            chosen: list[Annotator] = [
                a for a in model.annotators.values() if _name(a.layer, a.task) in missing
            ]
            self._parts[missing] = (
                Model(model.tokenizer, chosen) if chosen or "words" in missing else None
            )
        return self._parts[missing]

    def annotate(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        for missing, alike in groupby(docs, self._missing):
            part = self._part(missing) if missing else None
            yield from part.pipe(alike) if part else alike

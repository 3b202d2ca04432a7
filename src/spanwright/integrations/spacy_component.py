"""A Spanwright model as a step of a spaCy pipeline.

spaCy imports this whenever it makes a pipeline, so the engine is imported only on first use.
"""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spanwright.integrations import needing

with needing("spacy"):
    from spacy.language import Language
    from spacy.util import minibatch

if TYPE_CHECKING:
    from spanwright.doc import Doc
    from spanwright.pipeline import Model

_FILE = "model.sw"


class Component:
    """Annotates spaCy's tokens, within its sentences if it has any."""

    def __init__(self, source: str = "en", layers: list[str] | None = None) -> None:
        self._source, self._layers = source, layers
        self._model: Model | None = None

    @property
    def loaded(self) -> "Model":
        """Read on first use: a saved pipeline brings its own copy, and the file may be gone.

        spaCy would take an attribute named `model` for one of its networks.
        """
        if self._model is None:
            from spanwright.pipeline import load

            self._model = load(self._source, layers=self._layers)
        return self._model

    def __call__(self, doc: Any) -> Any:
        self._annotate([doc])
        return doc

    def pipe(self, docs: Iterable[Any], batch_size: int = 256) -> Iterator[Any]:
        for batch in minibatch(docs, batch_size):
            self._annotate(batch)
            yield from batch

    def _annotate(self, batch: list[Any]) -> None:
        from spanwright.integrations.spacy import cats_of, fill, words_of
        from spanwright.tasks.classify import Classifier

        model, pairs = self.loaded, list(map(words_of, batch))
        docs = [doc for doc, _ in pairs]
        texts = [doc.text for doc in docs]
        has_tokens = any(annotator.needs_tokens for annotator in model.annotators.values())
        if has_tokens:
            rows = zip(docs, batch, strict=True)
            self._split([doc for doc, theirs in rows if not theirs.has_annotation("SENT_START")])
        annotated = model.pipe(docs if has_tokens else texts)
        for theirs, (_, places), doc in zip(batch, pairs, annotated, strict=True):
            if has_tokens:
                fill(theirs, doc, places)
            theirs.cats.update(cats_of(doc))
        classifiers = [name for name, a in model.annotators.items() if a.task == "classify"]
        for name in classifiers:
            if isinstance(annotator := model.annotators[name], Classifier):
                names = [f"{name}:" * (len(classifiers) > 1) + str(x) for x in annotator.labels]
                for theirs, row in zip(batch, model[name].marginals(texts), strict=True):
                    theirs.cats.update(zip(names, row.tolist(), strict=True))

    def _split(self, docs: "list[Doc]") -> None:
        """End sentences where the model's own tokenizer would."""
        from spanwright.doc import Doc
        from spanwright.tasks.batch import tokenised

        raw = tokenised([Doc(doc.text) for doc in docs], self.loaded.tokenizer)
        for doc, own in zip(docs, raw, strict=True):
            if len(own.sentence_bounds) > 2:
                starts = own.token_offsets[own.sentence_bounds[:-1], 0]
                firsts = doc.token_offsets[:, 0].searchsorted(starts)
                doc.bounds = np.union1d(doc.sentence_bounds, firsts)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        self.loaded.save(Path(path, _FILE))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        from spanwright.pipeline import load

        self._model = load(Path(path, _FILE))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        file = io.BytesIO()
        self.loaded._write(file)
        return file.getvalue()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        from spanwright.pipeline import read_model

        self._model = read_model(io.BytesIO(data), "the pipeline's model", {})
        return self


def make(nlp: Language, name: str, model: str, layers: list[str] | None) -> Component:
    return Component(model, layers)


Language.factory("spanwright", default_config={"model": "en", "layers": None}, func=make)

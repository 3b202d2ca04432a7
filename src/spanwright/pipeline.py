"""The Model: a tokenizer and the annotators that run after it."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import resources
from itertools import chain, count
from pathlib import Path
from typing import IO, Any

from spanwright import files, modelfile, tasks
from spanwright.arrays import Floats
from spanwright.doc import Doc
from spanwright.errors import CorpusError, ModelError, SpanwrightError, choices, named, quoted
from spanwright.explanation import Explanation
from spanwright.features.templates import Functions
from spanwright.formats import Reading, crfsuite_model, foreign
from spanwright.modelfile import field, strings
from spanwright.pretrained import sources
from spanwright.pretrained.classifier import PretrainedClassifier, zero_shot
from spanwright.tasks import listed, lm
from spanwright.tasks.base import Alternative, Annotator, Lists
from spanwright.tasks.batch import Batch, batches, own_docs
from spanwright.tasks.lists import Columns, as_items
from spanwright.tasks.segment import Segments
from spanwright.tokenizer import Tokenizer
from spanwright.tokenizer.segmenter import load_tokenizer

BUNDLED = ("en",)
_KINDS = tasks.KINDS | {PretrainedClassifier.kind: PretrainedClassifier}
Chosen = Iterable[str] | Callable[[str, str], bool] | None  # Names, or a test of a layer and task


def _unique(layers: Iterable[str]) -> list[str]:
    """A second layer of spans is "spans2"."""
    names: list[str] = []
    for layer in layers:
        numbered = (f"{layer}{number}" for number in count(2))
        names.append(next(name for name in chain([layer], numbered) if name not in names))
    return names


class Model:
    """Annotates raw text, Docs or lists of words. One model may serve many threads."""

    def __init__(
        self, tokenizer: Tokenizer, annotators: Sequence[Annotator], credits: Iterable[str] = ()
    ) -> None:
        self.tokenizer, self.credits = tokenizer, list(dict.fromkeys(credits))
        annotators = annotators or [Segments()]
        self.annotators = dict(zip(_unique([a.layer for a in annotators]), annotators, strict=True))
        self._last = annotators[-1]
        self._needs_tokens = any(annotator.needs_tokens for annotator in annotators)

    @property
    def _splitter(self) -> Tokenizer | None:
        return self.tokenizer if self._needs_tokens else None

    @classmethod
    def chain(cls, first: "Model", *others: "Model") -> "Model":
        """One model that runs several in turn, on the tokens of the first that has any."""
        models = first, *others
        annotators = [a for model in models for a in model.annotators.values()]
        tokenizer = next((model._splitter for model in models if model._splitter), first.tokenizer)
        return cls(tokenizer, annotators, (c for model in models for c in model.credits))

    @property
    def layers(self) -> list[str]:
        """The names of the layers that the model adds to a Doc."""
        return list(self.annotators)

    def __iter__(self) -> Iterator[str]:
        return iter(self.annotators)

    def __getitem__(self, layer: str) -> "Model":
        """The model of one layer alone: `sw.load("en")["xpos"]`."""
        if layer not in self.annotators:
            raise SpanwrightError(
                f"the model has no layer {quoted(layer)}. {choices(str(layer), self.layers)}"
            )
        return Model(self.tokenizer, [self.annotators[layer]], self.credits)

    @property
    def task(self) -> str:
        """The task of the last layer. `labels`, `info`, `predict` and `marginals` are its too."""
        return self._last.task

    @property
    def labels(self) -> list[Any]:
        """The labels that `predict` can give, in the order of the columns of `marginals`."""
        return list(self._last.labels)

    @property
    def info(self) -> dict[str, Any]:
        """How it was trained: settings, sizes and the dev score."""
        return self._last.info

    def __call__(self, text: str | tuple[str, str] | Doc) -> Doc:
        """Annotate a text, or a copy of a Doc. A Doc's tokens are kept."""
        return self._annotate(Batch(list(own_docs([text], self._last.fields)), self._splitter))[0]

    def pipe(self, texts: Iterable[str | tuple[str, str] | Doc]) -> Iterator[Doc]:
        """Annotate a stream of texts or Docs, in order, a batch at a time."""
        if isinstance(texts, str | Doc):
            raise CorpusError("pipe() takes many texts. For one, call the model: model(text).")
        is_pairs = self._last.fields[1:] and getattr(texts, "shape", ())[1:] == (2,)
        if foreign.recognises(texts) and not (is_pairs and hasattr(texts, "ndim")):
            texts = foreign.docs(texts, self.expecting(Reading()))
        elif hasattr(texts, "ndim") or hasattr(texts, "to_pylist"):
            texts = as_items(texts, "texts")
        return (
            doc
            for batch in batches(own_docs(texts, self._last.fields), self._splitter)
            for doc in self._annotate(batch)
        )

    def _annotate(self, batch: Batch) -> list[Doc]:
        for layer, annotator in self.annotators.items():
            annotator.annotate(batch, layer)
        return batch.docs

    def predict(
        self,
        sentences: Iterable[Any],
        *,
        columns: Columns | None = None,
        force: Any = None,
        forbid: Any = None,
    ) -> list[Any]:
        """A list of labels for each list of words. Spans come as IOB2.

        For `classify`, a label for each text, or a list of them; see docs/senses.md for `sense`.
        `force` and `forbid` have an item for each word: None, a label or type, or a list of them.
        """
        return self._last.predict(Lists(sentences, columns, force, forbid, self.tokenizer))

    def marginals(
        self,
        sentences: Iterable[Any],
        *,
        columns: Columns | None = None,
        force: Any = None,
        forbid: Any = None,
    ) -> list[Floats]:
        """For each list of words, a (words, labels) array of probabilities.

        For `classify` and `sense`, one (examples, labels) array.
        """
        return self._last.marginals(Lists(sentences, columns, force, forbid, self.tokenizer))

    def nbest(
        self,
        sentences: Iterable[Any],
        n: int = 5,
        *,
        columns: Columns | None = None,
        force: Any = None,
        forbid: Any = None,
    ) -> list[list[Alternative]]:
        """For each list of words, its n likeliest labellings and their probabilities."""
        return self._last.nbest(Lists(sentences, columns, force, forbid, self.tokenizer), n)

    def using(
        self,
        *,
        recall: float | None = None,
        once: str | Iterable[str] | None = None,
        beam: int | None = None,
        nbest: int | None = None,
        force: str | None = None,
        forbid: str | None = None,
    ) -> "Model":
        """The same model, with its last layer decoded differently. The first three are saved.

        recall         above 0 finds more spans, and below 0 surer ones; try -2 to 2
        once           types that occur at most once in a sentence
        beam           search only this many states at each token; 0 is exact. In a model
                       with parsers, it is their beam instead.
        nbest          add this many labellings of each sentence to a Doc's `meta`
        force, forbid  the token layers of a Doc that hold such labels; "_" is none
        """
        if not abs(recall or 0) < 1e6 or not 0 <= (beam or 0) < 1 << 31:
            raise SpanwrightError("recall must be a modest number, and beam a whole number from 0.")
        changes = {
            "recall": None if recall is None else float(recall),
            "once": (once,) if isinstance(once, str) else once and tuple(once),
            "beam": beam and int(beam), "nbest": nbest, "force": force, "forbid": forbid,
        }  # fmt: skip
        given = {key: value for key, value in changes.items() if value is not None}
        annotators = list(self.annotators.values())
        if "beam" in given and any(a.parses for a in annotators):
            width = given.pop("beam")
            annotators = [a.using(beam=width) if a.parses else a for a in annotators]
        return Model(
            self.tokenizer, [*annotators[:-1], annotators[-1].using(**given)], self.credits
        )

    def zero_shot(
        self, labels: Iterable[str], *, hypothesis: str | None = None, multilabel: bool = False
    ) -> "Model":
        """The same model, with its entailment layer choosing among labels of your own.

        hypothesis  what a text of each label entails, such as "This text is about {}."
        multilabel  judge each label alone, so that a text may have any number
        """
        annotators = zero_shot(list(self.annotators.values()), labels, hypothesis, multilabel)
        return Model(self.tokenizer, annotators, self.credits)

    def expecting(self, reading: Reading) -> Reading:
        """How to read a file for this model: as a table or texts, if it labels whole rows."""
        annotators = self.annotators.values()
        columns = [a.info.get("column") for a in annotators if a.task in ("classify", "sense")]
        by_row = not self._splitter or (self.task == "sense" and any(columns))
        names = [*filter(None, columns), *(name for a in annotators for name in a.fields)]
        return replace(
            reading,
            documents=by_row,
            usual_text=self._last.fields[:1],
            others=tuple(names),
            every_text=True,
        )

    def reading(self, *, text_column: Sequence[str] = (), offsets: str | None = None) -> "Model":
        """The same model, for Docs whose fields differ from those that it was trained on.

        text_column  the one or two fields that classifiers read
        offsets      what the start and end of a marked word count, as for `read`
        """
        annotators = [a.reading(tuple(text_column), offsets) for a in self.annotators.values()]
        return Model(self.tokenizer, annotators, self.credits)

    def explain(
        self,
        text: str | tuple[str, str] | Doc | None = None,
        *,
        top: int = 10,
        word: str | None = None,
        at: tuple[int, int] | None = None,
    ) -> Explanation:
        """The evidence for each decision in a text; without one, each label's `top` features.

        A model of senses shows those of its commonest words, or else of the one `word`.
        `at` keeps only the decisions that overlap a range of characters, and is quicker.
        """
        if word is not None:
            if text is not None:
                raise SpanwrightError("explain takes a text or a word. Leave one out.")
            return Explanation([], self._last.using(word=word).strongest(self.layers[-1], top))
        layers = self.annotators.items()
        if text is None:
            return Explanation([], [item for name, a in layers for item in a.strongest(name, top)])
        batch = Batch(list(own_docs([text], self._last.fields)), self._splitter)
        batch.focus = at
        found = (item for name, a in layers for item in a.explain(batch, name))
        return Explanation([x for x in found if not at or (x.start < at[1] and at[0] < x.end)], [])

    def save(self, path: files.PathLike) -> None:
        """Write the model. If that fails, whatever was at `path` stays as it was."""
        if lm.names_arpa(path):
            lm.write_arpa(self.annotators, self.credits, path)
            return
        if listed.names_file(path):
            listed.write(list(self.annotators.values()), path)
            return
        with files.replacing(path) as file:
            self._write(file)

    def _write(self, file: IO[bytes]) -> None:
        with modelfile.writing(file) as (manifest, folder):
            manifest["credits"] = self.credits
            manifest["tokenizer"] = self.tokenizer.save(folder.folder("tokenizer"))
            manifest["annotators"] = [
                {
                    "kind": annotator.kind,
                    "layer": annotator.layer,
                    **annotator.save(folder.folder(number)),
                }
                for number, annotator in enumerate(self.annotators.values())
            ]

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        self._write(file)
        functions = {k: f for a in self.annotators.values() for k, f in a.functions.items()}
        return read_model, (file, "the pickled model", functions)

    def __repr__(self) -> str:
        return f"Model(layers={self.layers}, tokenizer={str(self.tokenizer)!r})"


def _chosen(known: Sequence[str], layers: Iterable[str] | None) -> list[bool]:
    wanted = known if layers is None else [layers] if isinstance(layers, str) else list(layers)
    if not wanted:
        raise SpanwrightError(f"layers is empty. Name some of {', '.join(known)}.")
    for layer in wanted:
        named("layer", layer, dict.fromkeys(known))
    return [layer in wanted for layer in known]


def read_model(file: IO[bytes], name: str, functions: Functions, layers: Chosen = None) -> Model:
    with modelfile.reading(file, name) as (manifest, folder):
        tokenizer = load_tokenizer(field(manifest, "tokenizer", dict), folder.folder("tokenizer"))
        records = field(manifest, "annotators", list)
        names = [field(record, "layer", str) for record in records]
        if callable(layers):
            chosen = [layers(x["layer"], _KINDS[x["kind"]].task) for x in records]
        else:
            chosen = _chosen(_unique(names), layers)
        annotators = [
            _KINDS[record["kind"]].load(record, folder.folder(number), functions, name)
            for number, record in enumerate(records)
            if chosen[number]
        ]
        return Model(tokenizer, annotators, strings(manifest, "credits"))


def load(
    name: files.PathLike,
    *,
    layers: Chosen = None,
    functions: Functions | None = None,
    labels: Iterable[str] | None = None,
    hypothesis: str | None = None,
    multilabel: bool = False,
) -> Model:
    """Open a model file, the bundled "en", or a Hugging Face model by its name or folder.
    Nothing in a model is ever run as code.

    With `layers`, only those are read and run, and any taggers that they need. In place of
    their names, a function may choose them by each one's name and task.
    `labels`, `hypothesis` and `multilabel` are for an entailment model: see `Model.zero_shot`.
    """
    if labels is None and (hypothesis is not None or multilabel):
        raise SpanwrightError("hypothesis and multilabel are for zero-shot labels. Give labels.")
    is_pretrained = sources.is_pretrained(name)
    model = _pretrained(name, layers) if is_pretrained else _opened(name, layers, functions)
    if labels is None:
        return model
    return model.zero_shot(labels, hypothesis=hypothesis, multilabel=multilabel)


def _pretrained(name: files.PathLike, layers: Chosen) -> Model:
    sources.require(name)
    from spanwright.pretrained.annotators import annotator_of

    annotator = annotator_of(os.fspath(name))
    if callable(layers):
        is_wanted = layers(annotator.layer, annotator.task)
    else:
        (is_wanted,) = _chosen([annotator.layer], layers)
    return Model(Tokenizer(hyphens=True), [annotator] * is_wanted, [sources.credit(name)])


def _opened(name: files.PathLike, layers: Chosen, functions: Functions | None) -> Model:
    if lm.holds_arpa(name):
        return Model(*lm.read_arpa(name))
    path = resources.files("spanwright") / f"models/{name}.sw" if name in BUNDLED else Path(name)
    try:
        with path.open("rb") as file:
            if file.peek(4).startswith(crfsuite_model.MAGIC):  # type: ignore[attr-defined]
                return Model(Tokenizer(), [listed.read(file.read(), os.fspath(name))])
            return read_model(file, os.fspath(name), functions or {}, layers)
    except OSError as error:
        raise ModelError(
            f"{name}: cannot read the model: {files.reason(error)}. "
            f"Give a file that `train` wrote, a bundled model ({', '.join(BUNDLED)}), or a "
            "Hugging Face model's name or folder."
        ) from error

"""Ask any model for its labels, and keep its answers on disk."""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from spanwright import files, progress
from spanwright.arrays import batched
from spanwright.doc import Doc
from spanwright.errors import SpanwrightError, choices, quoted
from spanwright.features.templates import Functions
from spanwright.formats import jsonl
from spanwright.pipeline import Model, load
from spanwright.spans import Flattener
from spanwright.tasks.batch import BATCH_CHARACTERS
from spanwright.teaching.examples import Example, size_of

TASKS = ("tag", "spans", "classify")
_Question = tuple[str, tuple[str, ...]]  # An Example's text and words


def _layer_to_teach(model: Model, layer: str | None, label: object, name: str) -> str:
    able = [x for x in model if model[x].task in TASKS]
    if not able:
        raise SpanwrightError(
            f"{name}: a teacher needs a layer of {', '.join(TASKS)}, but this has only "
            f"{', '.join(model.layers)}."
        )
    if layer is None and able[1:] and str(label).lower() not in able:
        raise SpanwrightError(f"{name}: name the layer to teach with --layer: {', '.join(able)}.")
    if layer is not None and layer not in able:
        raise SpanwrightError(f"{name}: cannot teach {quoted(layer)}. {choices(str(layer), able)}")
    return layer or (str(label).lower() if able[1:] else able[0])


class Teacher:
    """One layer of a model."""

    def __init__(
        self, given: Model | files.PathLike, layer: str | None, label: object, functions: Functions
    ) -> None:
        whole = given if isinstance(given, Model) else load(given, functions=functions)
        self._path = None if isinstance(given, Model) else Path(given)
        self.name = "a model" if self._path is None else os.fspath(self._path)
        if self._path and self._path.exists():  # A student names no folder of this machine.
            self.name = self._path.resolve().name
        self.layer = _layer_to_teach(whole, layer, label, self.name)
        self.model = whole[self.layer]
        (annotator,) = self.model.annotators.values()
        if annotator.fields[1:]:
            raise SpanwrightError(f"{self.name}: teach reads one text, but this labels pairs.")
        if getattr(annotator, "columns", ()):  # Its features read the layers before it.
            before = whole.layers[: whole.layers.index(self.layer)]
            self.model = Model.chain(*(whole[x] for x in before), self.model)
        self.task, self.is_rules = self.model.task, self.model.info.get("learner") == "rules"
        self.multiple = bool(getattr(annotator, "multiple", False))
        self.flattener = Flattener()

    @property
    def description(self) -> str:
        info = self.model.info
        how = ", ".join(str(info[key]) for key in ("learner", "encoder") if info.get(key))
        return f"{self.name} ({how})" if how else self.name

    @cached_property
    def fingerprint(self) -> str:
        """It changes when the model does."""
        if self._path and self._path.is_file():
            with self._path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        else:
            content = io.BytesIO()
            with suppress(SpanwrightError):  # One that cannot be saved is known by the rest.
                self.model._write(content)
            digest = hashlib.sha256(content.getbuffer())
        about = self.layer, self.model.labels, self.model.info
        digest.update(json.dumps(about, default=str, sort_keys=True).encode())
        return digest.hexdigest()[:12]

    def answers(self, examples: Sequence[Example]) -> list[Example]:
        docs = self.model.pipe(example.doc() for example in examples)
        return [
            Example(example.text, example.words, *self._answer(doc))
            for example, doc in zip(examples, docs, strict=True)
        ]

    def _answer(self, doc: Doc) -> tuple[list[str], float]:
        scores: Any
        name = self.model.layers[-1]
        if self.task == "spans":
            layer = doc.span_layers[name]
            labels, scores = self.flattener.tags(doc, layer), layer.scores
        elif self.task == "tag":
            labels, scores = doc.token_layers[name], doc.token_scores.get(name)
        else:
            chosen, scores = doc.choices[name]
            some = chosen if isinstance(chosen, list) else [chosen]
            labels = [str(x) for x in some if x is not None]
        least = np.fmin.reduce(np.ravel(1 if scores is None else scores), initial=1)
        return labels, round(float(least), 4)


class Notebook:
    """A teacher's answers. With a path, each batch of them is on disk before the next is begun."""

    def __init__(self, teacher: Teacher, path: Path | None) -> None:
        self.teacher, self.path, self.reused = teacher, path, 0
        self._known: dict[_Question, Example] = {}
        if path:
            files.check_target(path, ())
            try:
                self._known = {answer[:2]: answer for answer in self._read(path)}
            except OSError as error:
                raise self._failure(error) from error

    def _read(self, path: Path) -> Iterator[Example]:
        if not path.exists():
            if not os.access(path.parent, os.W_OK):
                raise PermissionError("its folder is read-only")
            return
        with path.open("r+b") as file:
            *lines, unfinished = file.read().split(b"\n")
            texts = (line.decode(errors="replace") for line in lines)
            for number, record in jsonl.records(texts, str(path)):
                yield self._example(record, f"{path}:{number}")
            start = json.dumps({"teacher": self.teacher.fingerprint}).encode()[:-1]
            if unfinished[: len(start)] != start[: len(unfinished)]:
                raise self._foreign(f"{path}:{len(lines) + 1}")
            if unfinished:  # A run ended as it wrote this line.
                file.truncate(file.tell() - len(unfinished))

    def _example(self, record: Any, where: str) -> Example:
        if not isinstance(record, dict) or record.get("teacher") != self.teacher.fingerprint:
            raise self._foreign(where)
        with suppress(KeyError, TypeError, ValueError):
            words = tuple(record.get("tokens", ()))
            labels = record["tags" if words else "labels"]
            parts = record["text"], *words, *labels
            is_whole = isinstance(labels, list) and len(words) in (0, len(labels))
            if is_whole and set(map(type, parts)) == {str}:
                return Example(record["text"], words, labels, float(record["confidence"]))
        raise SpanwrightError(f"{where}: this answer is damaged. Remove the line.")

    def _foreign(self, where: str) -> SpanwrightError:
        return SpanwrightError(
            f"{where}: this is not an answer of {self.teacher.name} as it is now, so the file was "
            "left alone. Name another with --keep, or remove it."
        )

    def _failure(self, error: OSError) -> SpanwrightError:
        return SpanwrightError(
            f"{self.path}: cannot keep the teacher's labels: {files.reason(error)}. "
            "Mend that and run again, or name another file with --keep."
        )

    def _line(self, answer: Example) -> bytes:
        record: dict[str, Any] = {"teacher": self.teacher.fingerprint, "text": answer.text}
        if answer.words:
            record["tokens"] = answer.words
        record["tags" if answer.words else "labels"] = answer.labels
        line = json.dumps(record | {"confidence": answer.confidence}, ensure_ascii=False)
        return f"{line}\n".encode(errors="backslashreplace")

    def _write(self, answers: Iterable[Example]) -> None:
        if self.path:
            try:
                with self.path.open("ab") as file:
                    file.write(b"".join(map(self._line, answers)))
            except OSError as error:
                raise self._failure(error) from error

    def labelled(self, examples: Sequence[Example]) -> list[Example]:
        """The teacher is asked only what it has not been asked before."""
        self.reused += size_of(x for x in examples if x[:2] in self._known)
        new = list({x[:2]: x for x in examples if x[:2] not in self._known}.values())
        done, total = 0, size_of(new)
        for some in batched(new, lambda example: len(example.text) + 16, BATCH_CHARACTERS):
            progress.report("The teacher is labelling", done, total)
            answers = self.teacher.answers(some)
            self._write(answers)
            self._known |= {answer[:2]: answer for answer in answers}
            done += size_of(some)
        return [self._known[example[:2]] for example in examples]


def notebooks(teacher: Teacher, keep: files.PathLike | None) -> tuple[Notebook, Notebook]:
    """One for raw text, and one for dev and test data, which no one should train on."""
    path = None if keep is None else Path(keep)
    if path and path.is_dir():  # Rules answer sooner than a file does.
        path = None if teacher.is_rules else path / f"taught-{teacher.fingerprint}.jsonl"
    elif path and path.suffix.lower() != ".jsonl":
        raise SpanwrightError(f"{keep}: keep must be a folder, or a name that ends in .jsonl.")
    return Notebook(teacher, path), Notebook(teacher, path and path.with_suffix(".scored.jsonl"))

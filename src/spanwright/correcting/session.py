"""A sitting: offer a text, save its answer, retrain, and offer the next."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple, Self

import numpy as np

from spanwright.correcting import journal, scoring
from spanwright.correcting.choosing import Chooser, Pick
from spanwright.correcting.examples import NOTE, Example, Task
from spanwright.correcting.journal import Journal
from spanwright.correcting.student import Student
from spanwright.correcting.trainer import Trainer
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.formats import Reading, jsonl
from spanwright.pipeline import Model
from spanwright.schemes import TokenSpan

_PATIENCE = 0.15  # Seconds. If training is this quick, the new model chooses the next text.
_UNSURE = 0.5  # A token this uncertain or disputed is pointed out.


class StaleError(SpanwrightError):
    """The request was made before some other change."""


class Material(NamedTuple):
    """What a session works from. No text is in it twice."""

    task: Task
    pool: list[Example]
    seeds: Sequence[Example] = ()
    dev: Sequence[Example] = ()
    start: Model | None = None
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Offer:
    number: int
    reason: str  # That of its Pick, or "undone"
    marks: list[TokenSpan]  # To begin from: the file's, the model's, or an undone answer's
    suggested: list[str] | None  # The model's labels
    doubts: list[int]  # The tokens to look at
    chances: dict[str, float]  # Of each class
    is_draw: bool  # Whether it counts in the running score
    rivals: Sequence[list[str]] = ()  # The starting and the retrained model's labels


class Session:
    """Threads may share it. A change quotes the `version` that it saw, so none acts on old news.

    Skipped texts go in a second file, because `train` must find labels on every line of the first.
    """

    def __init__(self, material: Material, path: Path) -> None:
        self.material, self.path = material, path
        self.task, self.pool = material.task, material.pool
        self._numbers = {example.text: number for number, example in enumerate(self.pool)}
        self._digest = _digest([repr(self.task), *self._numbers])
        self._mutex, self._lock = RLock(), journal.lock(path)
        try:
            self._saved = Journal(path)
            self._skips = Journal(path.with_name(f".{path.name}.skipped"))
            self.answers = list(self._read_answers())
            self._check_skips()
            examples = *material.seeds, *self.pool, *material.dev
            found = {x for example in examples for x in example.labels or ()}
            found.update(map(str, material.start.labels if material.start else ()))
            self._labels = [*material.labels, *sorted(self.task.types(found))]
            self._chooser = Chooser(self.task, self.pool, material.start)
            self._incumbent = _incumbent(material)
            self.dev_score: scoring.Score | None = None
            self._learn()
            self._offer_next()
        except BaseException:
            self._lock.release()
            raise
        self.trainer = Trainer(self._learn)

    def _read_answers(self) -> Iterator[Example]:
        for number, record in enumerate(self._saved.records, 1):
            where = f"{self.path}:{number}"
            doc = jsonl.from_record(record, where, Reading())
            note, doc.source = doc.meta.pop(NOTE, None), where
            ours = isinstance(note, dict) and note.get("task") == self.task.name
            found = self.task.read([doc], split=False) if ours else []
            if not (found and found[0].labels):
                raise CorpusError(
                    f"{where}: this is not an answer for the task {self.task.name}. Name a new "
                    "file with -o; to learn from this one, give it with --seed-data."
                )
            yield found[0]

    def _check_skips(self) -> None:
        for skip in self._skips.records:
            if not isinstance(skip, dict) or list(map(type, skip.values())) != [str, int]:
                raise CorpusError(f"{self._skips.path}: this list of skips is damaged. Remove it.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *problem: object) -> None:
        self.trainer.close()
        self._lock.release()

    def _done(self) -> set[int]:
        texts = [x.text for x in self.answers] + [skip["text"] for skip in self._skips.records]
        return {self._numbers[text] for text in texts if text in self._numbers}

    def _learn(self) -> None:
        with self._mutex:
            known, done = [*self.material.seeds, *self.answers], self._done()
        self._chooser.learn(known, done)
        student, dev = self._kept() or self._chooser.ranking.student, self.material.dev
        if dev and student:
            gold = [example.labels or [] for example in dev]
            self.dev_score = scoring.score(self.task.name, gold, student.predict(dev))

    def _kept(self) -> Student | None:
        """The starting model, unless the retrained one beats it or was taught a new label."""
        if not (self._incumbent and (start := self.material.start)):
            return None
        with self._mutex:
            gains = [x[NOTE]["gain"] for x in self._saved.records if "gain" in x[NOTE]]
            used = self.task.types(x for answer in self.answers for x in answer.labels or ())
        is_enough = set(used) <= set(self.task.types(start.labels))
        return self._incumbent if is_enough and not scoring.is_ahead(gains) else None

    # What is on offer

    def _offer_next(self) -> None:
        pick = self._chooser.pick(self._done(), len(self.answers))
        self.offer = pick and self._offer_of(pick)

    def _offer_of(self, pick: Pick) -> Offer:
        example, latest = self.pool[pick.number], self._chooser.student_for(pick.number)
        self.task.inputs([example])
        if latest is None:
            return Offer(*pick, self.task.marks(example.labels or []), None, [], {}, False)
        student = self._kept() or latest
        rivals = (self._incumbent, latest) if self._incumbent else ()
        opinion, (suggested,) = student.opinion([example]), student.predict([example])
        doubt = opinion.dispute(example.labels) if example.labels else opinion.uncertainty()
        chances = zip(opinion.names, opinion.chances[0].tolist(), strict=True)
        return Offer(
            *pick, self.task.marks(example.labels or suggested), suggested,
            np.flatnonzero(doubt >= _UNSURE).tolist(), dict(chances) if self.task.whole else {},
            pick.reason == "random", [rival.predict([example])[0] for rival in rivals],
        )  # fmt: skip

    @property
    def version(self) -> str:
        """Equal for equal pools and answers, so a page outlives a restart."""
        journals = self._saved.records, self._skips.records
        return _digest([self._digest, *((len(some), some[-1:]) for some in journals)])

    def status(self) -> dict[str, Any]:
        """All that an editor shows, at one moment."""
        with self._mutex:
            notes = [record[NOTE] for record in self._saved.records]
            draws = [
                (answer.labels, note["suggested"])
                for answer, note in zip(self.answers, notes, strict=True)
                if answer.labels and len(answer.labels) == len(note.get("suggested", ()))
            ]
            gold, given = ([draw[side] for draw in draws[-scoring.RECENT :]] for side in (0, 1))
            used = self.task.types(x for answer in self.answers for x in answer.labels or ())
            return {
                "version": self.version, "offer": self.offer,
                "labels": list(dict.fromkeys([*self._labels, *used])),
                "answered": len(self.answers), "skipped": len(self._skips.records),
                "left": len(self.pool) - len(self._done()),
                "unchanged": [bool(note.get("unchanged")) for note in notes[-20:]],
                "draws": len(draws), "score": scoring.score(self.task.name, gold, given),
                "dev_score": self.dev_score, "kept": bool(self._kept()),
                "training": self.trainer.busy, "problem": self.trainer.problem,
            }  # fmt: skip

    def corpus(self) -> Iterator[dict[str, Any]]:
        """Every labelled text of the pool, with its answer in place of the file's labels."""
        with self._mutex:
            answers = {answer.text: answer for answer in self.answers}
        for example in self.pool:
            if (latest := answers.get(example.text, example)).labels:
                yield self.task.record(latest)

    # Changes

    def _check(self, version: str, number: int | None = None) -> None:
        is_open = number is None or (0 <= number < len(self.pool) and number not in self._done())
        if version != self.version or not is_open:
            raise StaleError("This page was out of date, so that changed nothing.")

    def answer(self, version: str, number: int, marks: Iterable[TokenSpan]) -> None:
        """Save a text's marks. When this returns, they are on disk."""
        with self._mutex:
            self._check(version, number)
            example, offer = self.pool[number], self.offer
            answer = Example(example.doc, self.task.labels(example, marks))
            note: dict[str, Any] = {"task": self.task.name, "source": example.doc.where()}
            if offer and offer.number == number:
                note["unchanged"] = answer.labels == (example.labels or offer.suggested)
                if offer.is_draw:
                    note["suggested"] = offer.suggested
                if offer.rivals:
                    note["gain"] = scoring.gain(self.task.name, answer.labels or [], *offer.rivals)
            self._saved.push(self.task.record(answer) | {NOTE: note})
            self.answers.append(answer)
            self._offer_next()
            version = self.version
        self.trainer.ask()
        if self.trainer.seconds < _PATIENCE and self.trainer.wait(_PATIENCE):
            with self._mutex:
                if version == self.version:
                    self._offer_next()

    def skip(self, version: str, number: int) -> None:
        with self._mutex:
            self._check(version, number)
            self._skips.push({"text": self.pool[number].text, "after": len(self.answers)})
            self._offer_next()

    def undo(self, version: str) -> None:
        """Take back the last answer or skip, and offer its text again."""
        with self._mutex:
            self._check(version)
            skips = self._skips.records
            if skips and skips[-1]["after"] >= len(self.answers):
                self._offer_again(self._skips.pop()["text"])
            elif self.answers:
                note, answer = self._saved.pop()[NOTE], self.answers.pop()
                self._offer_again(answer.text, answer.labels, note.get("suggested"))
                self.trainer.ask()
            else:
                raise SpanwrightError("There is nothing to undo.")

    def _offer_again(
        self, text: str, labels: list[str] | None = None, drawn: list[str] | None = None
    ) -> None:
        """The model may have learned the answer, so only its first suggestion can be scored."""
        number = self._numbers.get(text)
        if number is None or number in self._done():
            self._offer_next()
        elif labels and len(labels) == self.task.size(self.pool[number]):
            marks = self.task.marks(labels)
            self.offer = Offer(number, "undone", marks, drawn, [], {}, drawn is not None)
        else:
            self.offer = self._offer_of(Pick(number, "undone"))


def _incumbent(material: Material) -> Student | None:
    """A model of spans or tags that has only answers to learn from, a few of which can harm it."""
    task, start = material.task, material.start
    has_more = material.seeds or any(example.labels for example in material.pool)
    return Student(task, [(start, 1)]) if start and not (task.whole or has_more) else None


def _digest(values: Iterable[object]) -> str:
    return hashlib.sha256(json.dumps(list(values)).encode()).hexdigest()[:16]

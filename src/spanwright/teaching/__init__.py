"""Teach the fast linear model from a slow one, which labels raw text. See docs/teaching.md."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwright import files, options
from spanwright.corpora import Source, require_examples
from spanwright.errors import DataWarning, SpanwrightError, quoted, whole_number
from spanwright.features.recipe import Features
from spanwright.features.templates import Functions
from spanwright.formats import Reading
from spanwright.pipeline import Model
from spanwright.teaching import choosing, labels
from spanwright.teaching.examples import Example, GoldReader, read_pool, size_of
from spanwright.teaching.lesson import Lesson, Row, score, speed
from spanwright.teaching.student import Course
from spanwright.teaching.teacher import Notebook, Teacher, notebooks

_HELD_SHARE, _HELD_WORDS = 10, 10_000  # Without dev or test data: one word in so many, and at most
_MAX_WEIGHT = 100


def teach(
    teacher: Model | files.PathLike,
    texts: Source | Iterable[Any],
    *,
    gold: Source | tuple[Any, ...] | None = None,
    dev: Source | tuple[Any, ...] | None = None,
    test: Source | tuple[Any, ...] | None = None,
    layer: str | None = None,
    label: str | int | None = None,
    text_column: str | int | None = None,
    map: labels.Renaming | None = None,
    most: int | None = None,
    confidence: float = 0.0,
    gold_weight: int = 3,
    vectors: options.Vectors | None = None,
    features: Features | None = None,
    functions: Functions | None = None,
    keep: files.PathLike | None = None,
    credits: Iterable[str] = (),
    threads: int | None = None,
    seed: int = 0,
    format: str | None = None,
    encoding: str | None = None,
) -> Lesson:
    """Train a linear model on a teacher's labels for raw text, and on any gold data.

    texts            paths, Docs or texts; `format` is that of these files alone
    gold, dev, test  paths, Docs, or (examples, labels), whose labels are in the column `label`
    layer            the teacher's layer, if it has several
    map              a new name for each of the teacher's labels, or None to leave it out
    most             the most words of raw text for the teacher to label
    confidence       leave out the examples of which the teacher is less sure than this
    gold_weight      how many taught examples a gold one counts for
    keep             a .jsonl file, or a folder, in which the teacher's labels outlast this call

    The rest are as for `train`.
    """
    settings, functions = options.settings(seed, threads), functions or {}
    most = None if most is None else whole_number("most", most, 1)
    gold_weight = whole_number("gold_weight", gold_weight, 1, _MAX_WEIGHT)
    if not isinstance(confidence, int | float) or not 0 <= confidence <= 1:
        raise SpanwrightError(f"confidence is {quoted(confidence)}, but must be from 0 to 1.")
    master = Teacher(teacher, layer, label, functions)
    task, (notebook, marks) = master.task, notebooks(master, keep)

    reader = GoldReader(task, label, text_column, Reading(None, encoding, None, True))
    given = reader.read(gold)
    if not given and task != "classify":
        reader.tokenizer = master.model.tokenizer
    exams = {name: found for name, x in (("dev", dev), ("test", test)) if (found := reader.read(x))}
    names, unspoken = _names(master, given, exams, map or {})
    more = {"features": features, "functions": functions, "threads": threads, "seed": seed}
    course = Course.of(master, reader, exams.get("dev", []), vectors, more)
    alone = course.train(given) if given else None
    if alone is None:
        course.rehearse()

    reading = Reading(format, encoding, documents=task == "classify", usual_text=reader.fields)
    reading = replace(options.with_text(reading, text_column), every_text=True)
    barred = [*reader.documents, *(x.text for some in (given, *exams.values()) for x in some)]
    pool = read_pool(texts, reading, reader.tokenizer, barred)
    if not pool.examples and pool.labelled:
        raise SpanwrightError("all of the raw text is in the labelled data. Give other text.")
    require_examples(len(pool.examples), texts)
    order = np.random.default_rng(settings.seed).permutation(len(pool.examples))
    shuffled = [pool.examples[number] for number in order.tolist()]
    held, chosen = _chosen(shuffled, most, not exams, alone, given)

    def answers(examples: Sequence[Example], book: Notebook = notebook) -> list[Example]:
        return labels.renamed(task, book.labelled(examples), names)

    taught = course.usable(answers(chosen), alone, unspoken, confidence)
    master.flattener.warn()
    counts = {
        "raw_words": size_of(shuffled), "repeated": pool.repeated, "in_labelled": pool.labelled,
        "labelled_words": size_of(chosen), "reused_words": notebook.reused,
        "taught_words": size_of(taught), "gold_words": size_of(given), "held_words": size_of(held),
    }  # fmt: skip
    lines = [*([credits] if isinstance(credits, str) else credits), *master.model.credits]
    lines.append(f"Trained on text that was model-labelled by {master.description}.")
    student = course.train(given, taught, gold_weight, lines)
    student.info["taught"] = {
        "labels": "model-labelled", "teacher": master.description, "layer": master.layer,
        "words": counts["taught_words"], "gold_words": counts["gold_words"],
        "gold_weight": gold_weight, "map": {k: v for k, v in sorted(names.items()) if k != v},
    }  # fmt: skip

    own = {
        name: score(task, some, [x.labels for x in answers(some, marks)], course.multiple)
        for name, some in exams.items()
    }
    if held := [x for x in answers(held) if course.is_whole(x)]:
        exams = {"agreement": held}
    rows = {"teacher": Row(own, speed(master.model, shuffled))}
    for name, model in ("student", student), ("gold", alone):
        if model is not None:
            scores = {
                exam: score(task, some, labels.predictions(model, some), course.multiple)
                for exam, some in exams.items()
            }
            rows[name] = Row(scores, speed(copy.copy(model), shuffled))  # A copy has met no word.
    metric = "f1" if task == "spans" else "micro_f1" if course.multiple else "accuracy"
    return Lesson(student, metric, rows, counts, str(notebook.path) if notebook.path else None)


def _names(
    teacher: Teacher, gold: list[Example], exams: dict[str, list[Example]], given: labels.Renaming
) -> tuple[labels.Renaming, set[str]]:
    """The new name of each of the teacher's labels, and the gold labels that it cannot give."""
    own = labels.types_of(teacher.task, teacher.model.labels)
    wanted = labels.types_in(teacher.task, gold)
    judged = labels.types_in(teacher.task, (x for some in exams.values() for x in some))
    is_free = not gold and labels.REST not in given
    names = labels.full_map(
        own, () if is_free else wanted | judged,
        {str(old): None if new is None else str(new) for old, new in given.items()},
    )  # fmt: skip
    spoken = {name for name in names.values() if name is not None}
    if unspoken := wanted - spoken:
        _warn(
            f"the teacher never gives {', '.join(sorted(unspoken))}. In the raw text, the model "
            "of the gold data gives those labels instead."
        )
    if not gold and judged and (odd := spoken ^ judged):
        _warn(
            f"only one of the teacher and the dev or test data has {', '.join(sorted(odd))}, "
            "which will count as errors. To rename or leave out the teacher's labels, use --map."
        )
    return names, unspoken


def _warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=4)


def _chosen(
    shuffled: list[Example], most: int | None, must_hold: bool, model: Model | None,
    gold: list[Example],
) -> tuple[list[Example], list[Example]]:  # fmt: skip
    """The examples to hold out, and those to learn from."""
    total = size_of(shuffled)
    budget = min(total, most or total)
    held = choosing.within(shuffled, min(budget // _HELD_SHARE, _HELD_WORDS)) if must_hold else []
    rest = shuffled[len(held) :]
    if budget < total and model is not None:
        rest = choosing.by_worth(rest, model, gold)
    if not (chosen := choosing.within(rest, budget - size_of(held))):
        raise SpanwrightError(f"most is {most:,}, which is too few words to teach from. Raise it.")
    return held, chosen

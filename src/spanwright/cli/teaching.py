"""The command `teach`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import language, terminal
from spanwright.cli import options as opt
from spanwright.cli.views import show_table
from spanwright.errors import counted, quoted
from spanwright.files import check_target

if TYPE_CHECKING:
    from spanwright.teaching.lesson import Lesson

app = Typer()
_METRICS = {"f1": "F1", "micro_f1": "micro F1", "accuracy": "accuracy"}
_MODELS = {"teacher": "Teacher", "student": "Student", "gold": "Gold alone"}


@app.command()
def teach(
    teacher: Annotated[str, Argument(metavar="TEACHER", help="Any model, or rules.")],
    files: Annotated[list[str], Argument(metavar="TEXT_FILE...", help="Raw text.")],
    output: opt.Output,
    gold: Annotated[
        list[str] | None, Option(metavar="FILE", help="Labelled data to learn too. May repeat.")
    ] = None,
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Held-out data, for stopping and the report.")
    ] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Data for the report alone.")] = None,
    layer: Annotated[
        str | None, Option(metavar="NAME", help="The teacher's layer, if it has several.")
    ] = None,
    label: opt.Label = None,
    renaming: Annotated[
        list[str] | None,
        Option(
            "--map", metavar="OLD=NEW", help="Rename a teacher's label; OLD= drops it. May repeat."
        ),
    ] = None,
    most: Annotated[
        int | None, Option(metavar="WORDS", help="Label only so many words: the most useful.")
    ] = None,
    confidence: Annotated[
        float, Option(metavar="P", help="Leave out what the teacher is less sure of.")
    ] = 0.0,
    gold_weight: Annotated[
        int, Option(metavar="N", help="How many taught examples a gold one counts for.")
    ] = 3,
    keep: Annotated[
        str | None,
        Option(metavar="FILE.jsonl", help="For the teacher's labels. Default: beside the model."),
    ] = None,
    features: opt.Features = None,
    functions: opt.FunctionsFile = None,
    vectors: opt.Vectors = None,
    credit: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A credit for the data, kept in the model.")
    ] = None,
    threads: Annotated[
        int | None, Option(metavar="N", help="The most threads to train on.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    as_json: opt.Json = False,
    text_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of the text, in tables.")
    ] = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
) -> None:
    """Train a fast model on raw text that a slow model, or rules, label."""
    inputs = [teacher, *files, *(gold or []), dev, test, features, functions, vectors]
    opt.check_output(output, inputs, is_model=True)
    if keep is not None:
        check_target(keep, inputs)
        if Path(keep).resolve() == Path(output).resolve():
            raise sw.SpanwrightError(f"{keep}: this is also the output. Keep another file.")
    with terminal.progress_bars():
        lesson = sw.teach(
            teacher, language.as_paths(files), gold=gold, dev=dev, test=test, layer=layer,
            label=label, text_column=text_column, map=dict(map(_pair, renaming or [])), most=most,
            confidence=confidence, gold_weight=gold_weight, vectors=vectors,
            features=Path(features) if features else None, functions=opt.load_functions(functions),
            keep=keep or Path(output).parent, credits=credit or (), threads=threads, seed=seed,
            format=format, encoding=encoding,
        )  # fmt: skip
        lesson.student.save(output)
    if as_json:
        print(json.dumps(lesson.to_dict()))
    else:
        _show(lesson, output)


def _pair(text: str) -> tuple[str, str]:
    old, sign, new = text.partition("=")
    if not sign:
        raise sw.SpanwrightError(
            f"--map is {quoted(text)}. Write PERSON=PER to rename a label, or MISC= to drop it."
        )
    return old, new


def _show(lesson: "Lesson", path: str) -> None:
    counts, about = lesson.counts, lesson.student.info["taught"]
    words = {name: counted(count, "word") for name, count in counts.items()}
    left_out = f"{counts['repeated']:,} repeated, {counts['in_labelled']:,} in the labelled data"
    reused = f", of which {counts['reused_words']:,} were kept from before"
    gold = f", and {counts['gold_words']:,} gold ones {counted(about['gold_weight'], 'time')}"
    unit = "Texts" if lesson.student.task == "classify" else "Sentences"
    rows = [
        ("Teacher", f"{about['teacher']}, layer {about['layer']}"),
        ("Raw text", f"{words['raw_words']}. {unit} left out: {left_out}"),
        ("Labelled", words["labelled_words"] + reused * bool(counts["reused_words"])),
        ("Learned", words["taught_words"] + gold * bool(counts["gold_words"])),
        *[("Held out", f"{words['held_words']}, for agreement")] * bool(counts["held_words"]),
        *[("Kept in", lesson.kept or "")] * bool(lesson.kept),
        ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB"),
    ]
    show_table(rows)
    print()
    exams, slowest = lesson.rows["student"].scores, lesson.rows["teacher"].words_per_second
    table = (
        (
            _MODELS[name],
            *(f"{row.scores[exam]:.2f}" if exam in row.scores else "" for exam in exams),
            f"{row.words_per_second:,.0f}",
            f"{row.words_per_second / slowest:,.1f}x",
        )
        for name, row in lesson.rows.items()
    )
    titles = (f"{exam.capitalize()} {_METRICS[lesson.metric]}" for exam in exams)
    show_table(table, ("", *titles, "Words/s", "Speed"), numbers=1)

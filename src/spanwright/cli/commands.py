"""The commands: each reads its options, calls the Python API, and shows the result."""

import sys
import time
from itertools import chain
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt

app = Typer(
    help="Train taggers and entity recognisers in about a second, and run them on raw text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"spanwright {sw.__version__}")
        raise Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def train(
    task: opt.Task,
    files: Annotated[list[str], Argument(metavar="FILE...", help="Labelled data.")],
    output: opt.Output,
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Held-out data: it decides when to stop.")
    ] = None,
    label: opt.Label = None,
    learner: Annotated[str, Option(metavar="NAME", help="How to learn.")] = "crf",
    features: Annotated[str | None, Option(metavar="FILE", help="Feature templates.")] = None,
    functions: opt.FunctionsFile = None,
    credit: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A credit for the data, kept in the model.")
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="The most threads to use.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Train a model on labelled files."""
    from pathlib import Path

    from spanwright.cli import terminal, views

    opt.check_output(output, [*files, dev, features, functions], is_model=True)
    started = time.perf_counter()
    with terminal.progress_bars():
        model = sw.train(
            task, files, dev=dev, label=label, learner=learner,
            features=Path(features) if features else None, functions=opt.load_functions(functions),
            credits=credit or (), threads=threads, seed=seed,
            format=format, encoding=encoding, offsets=offsets,
        )  # fmt: skip
        model.save(output)
    views.show_training(model, output, time.perf_counter() - started)


@app.command()
def annotate(
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE...]", help="Text or corpora. - is standard input."),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option("-m", "--model", metavar="MODEL", help="Repeat to run several. Default: en."),
    ] = None,
    text: Annotated[str | None, Option(metavar="TEXT", help="Annotate this text.")] = None,
    to: opt.To = None,
    output: opt.Output = "-",
    scheme: opt.Scheme = None,
    functions: opt.FunctionsFile = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Run models on text, or on a corpus with its own tokens."""
    from spanwright.cli import terminal, views

    paths = files or (["-"] if text is None else [])
    if not files and text is None and sys.stdin.isatty():
        raise sw.SpanwrightError("there is nothing to annotate. Give a file, or --text '...'.")
    opt.check_output(output, [*paths, *(model or []), functions])
    own = opt.load_functions(functions)
    pipeline = sw.Model.chain(*(sw.load(name, functions=own) for name in model or ["en"]))
    streams = [sw.stream(path, format, encoding=encoding, offsets=offsets) for path in paths]
    docs = pipeline.pipe(chain([] if text is None else [text], *streams))
    if output == "-" and to is None and sys.stdout.isatty():
        views.show_docs(docs, pipeline.layers)
        return
    with terminal.progress_bars(output):
        sw.write(docs, output, to, scheme=scheme)


@app.command()
def evaluate(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file, or en.")],
    gold: opt.Gold,
    label: opt.Label = None,
    json: opt.Json = False,
    functions: opt.FunctionsFile = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Score a model on labelled data."""
    from spanwright.cli import terminal, views

    loaded = sw.load(model, functions=opt.load_functions(functions))
    with terminal.progress_bars():
        report = sw.evaluate(
            loaded, gold, label=label, format=format, encoding=encoding, offsets=offsets
        )
    views.show_report(report, json)


@app.command()
def score(
    task: opt.Task,
    gold: opt.Gold,
    predicted: Annotated[str, Argument(metavar="PREDICTED", help="The same text, as annotated.")],
    label: opt.Label = None,
    json: opt.Json = False,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Score a file of predictions from any tool."""
    from spanwright.cli import terminal, views

    with terminal.progress_bars():
        report = sw.score(
            task, gold, predicted, label=label, format=format, encoding=encoding, offsets=offsets
        )
    views.show_report(report, json)


@app.command()
def convert(
    file: Annotated[str, Argument(metavar="FILE", help="- is standard input.")],
    to: opt.To = None,
    output: opt.Output = "-",
    scheme: opt.Scheme = None,
    mapping: Annotated[
        str | None,
        Option("--map", metavar="FINE:COARSE", help="Map tags, as in penn:universal12."),
    ] = None,
    label: opt.Label = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Write a corpus in another format, span scheme or tag set."""
    from spanwright.cli import review, terminal

    opt.check_output(output, [file])
    with terminal.progress_bars(output):
        docs = sw.stream(file, format, encoding=encoding, offsets=offsets)
        sw.write(review.mapped(docs, mapping, label), output, to, scheme=scheme)

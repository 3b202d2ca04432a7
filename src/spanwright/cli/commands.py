"""The commands: each reads its options, calls the Python API, and shows the result."""

import sys
from itertools import chain
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt
from spanwright.files import check_page

app = Typer(
    help="Train classifiers, taggers and entity recognisers in a second; run them on raw text.",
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
def annotate(
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE...]", help="Text or corpora. - is standard input."),
    ] = None,
    model: opt.Models = None,
    layer: opt.Layers = None,
    text: Annotated[str | None, Option(metavar="TEXT", help="Annotate this text.")] = None,
    to: opt.To = None,
    text_column: opt.TextColumn = None,
    output: opt.Output = "-",
    scheme: opt.Scheme = None,
    recall: opt.Recall = None,
    once: opt.Once = None,
    beam: opt.Beam = None,
    nbest: opt.Nbest = None,
    force: opt.Force = None,
    forbid: opt.Forbid = None,
    labels: opt.Labels = None,
    hypothesis: opt.Hypothesis = None,
    multilabel: opt.Multilabel = False,
    functions: opt.FunctionsFile = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Run models on text, or on a corpus with its own tokens."""
    from spanwright import formats
    from spanwright.cli import terminal, ud, views
    from spanwright.formats import Reading

    paths = files or (["-"] if text is None else [])
    if not files and text is None and sys.stdin.isatty():
        raise sw.SpanwrightError("there is nothing to annotate. Give a file, or --text '...'.")
    opt.check_output(output, [*paths, *(model or []), functions])
    pipeline = opt.load_models(model, functions, layer, labels, hypothesis, multilabel).using(
        recall=recall, once=once, beam=beam, nbest=nbest, force=force, forbid=forbid
    )
    has_lm = any(annotator.task == "lm" for annotator in pipeline.annotators.values())
    if (nbest is not None or has_lm) and (
        to := to or formats.format_of_name(output) or "jsonl"
    ) != "jsonl":
        what = "a language model's scores" if has_lm else "the labellings of --nbest"
        raise sw.SpanwrightError(f"only JSONL can hold {what}. Use --to jsonl.")
    reading = Reading(format, encoding, offsets, text=text_column[0] if text_column else None)
    pipeline = pipeline.reading(text_column=text_column or (), offsets=offsets)
    streams = [formats.read(path, pipeline.expecting(reading)) for path in paths]
    docs = pipeline.pipe(chain([] if text is None else [text], *streams))
    if output == "-" and to is None and sys.stdout.isatty():
        only_words = pipeline.layers == ["words"]
        ud.show_words(docs) if only_words else views.show_docs(docs, pipeline.layers)
        return
    with terminal.progress_bars(output):
        sw.write(docs, output, to, scheme=scheme)


@app.command()
def explain(
    model: opt.Models = None,
    layer: opt.Layers = None,
    text: Annotated[str | None, Option(metavar="TEXT", help="Explain this text.")] = None,
    pair: Annotated[str | None, Option(metavar="TEXT", help="The second text of a pair.")] = None,
    word: Annotated[str | None, Option(metavar="WORD", help="sense: this word's features.")] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="Features to show for each.")] = 6,
    json: opt.Json = False,
    labels: opt.Labels = None,
    hypothesis: opt.Hypothesis = None,
    multilabel: opt.Multilabel = False,
    functions: opt.FunctionsFile = None,
) -> None:
    """Show the evidence for each decision or, without a text, each label's strongest features."""
    from spanwright.cli import views

    loaded = opt.load_models(model, functions, layer, labels, hypothesis, multilabel)
    given = text if pair is None else (text or "", pair)
    found = loaded.explain(given, top=top, word=word)
    views.show_explanation(found, top, json)


@app.command()
def evaluate(
    model: Annotated[str, Argument(metavar="MODEL", help="A file, en, or a Hugging Face model.")],
    gold: opt.Gold,
    label: opt.Label = None,
    text_column: opt.TextColumn = None,
    raw: Annotated[
        bool | None,
        Option("--raw/--gold-words", help="Where a parser starts. Default: raw, with a segmenter."),
    ] = None,
    given: Annotated[
        str | None,
        Option(metavar="WHAT", help="The gold annotation to start from, such as words or trees."),
    ] = None,
    json: opt.Json = False,
    report: opt.ReportFile = None,
    train: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="The training data, for the report's learning curve."),
    ] = None,
    recall: opt.Recall = None,
    once: opt.Once = None,
    beam: opt.Beam = None,
    labels: opt.Labels = None,
    hypothesis: opt.Hypothesis = None,
    multilabel: opt.Multilabel = False,
    functions: opt.FunctionsFile = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Score a model on labelled data."""
    from spanwright.cli import terminal, views

    if report is not None:
        check_page(report, model, functions)
    loaded = opt.load_models([model], functions, None, labels, hypothesis, multilabel)
    loaded = loaded.using(beam=beam)
    tuned = label if label in loaded.layers else loaded.layers[-1]
    loaded = sw.Model.chain(
        *(loaded[x].using(recall=recall, once=once) if x == tuned else loaded[x] for x in loaded)
    )
    with terminal.progress_bars():
        found = sw.evaluate(
            loaded,
            gold,
            label=label,
            text_column=text_column,
            raw=raw,
            given=given,
            format=format,
            encoding=encoding,
            offsets=offsets,
            report=report,
            train=train,
        )
    if (recall or once) and found.task in loaded.layers and found.task != loaded[tuned].task:
        raise sw.SpanwrightError(
            f"--recall and --once would change {tuned}, but the data is for {found.task}. "
            f"Add --label {found.task}."
        )
    views.of_task(found.task, "show_report")(found, json)


@app.command()
def score(
    task: opt.Task,
    gold: opt.Gold,
    predicted: Annotated[str, Argument(metavar="PREDICTED", help="The same text, as annotated.")],
    label: opt.Label = None,
    predicted_label: Annotated[
        str | None, Option(metavar="COLUMN", help="The predictions' column. Default: what is new.")
    ] = None,
    json: opt.Json = False,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Score a file of predictions from any tool."""
    from spanwright.cli import terminal, views

    with terminal.progress_bars():
        report = sw.score(
            task, gold, predicted, label=label, predicted_label=predicted_label,
            format=format, encoding=encoding, offsets=offsets,
        )  # fmt: skip
    views.of_task(task, "show_report")(report, json)


@app.command()
def convert(
    file: Annotated[str, Argument(metavar="FILE", help="- is standard input.")],
    to: opt.To = None,
    text_column: opt.TextColumn = None,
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
        text = text_column[0] if text_column else None
        docs = sw.stream(file, format, encoding=encoding, offsets=offsets, text_column=text)
        sw.write(
            review.mapped(docs, mapping, label),
            output,
            to,
            scheme=scheme,
            label=None if mapping else label,
        )

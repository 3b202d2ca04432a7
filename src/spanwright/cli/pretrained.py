"""The commands `answer`, `summarise`, `translate` and `complete`."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright import files
from spanwright.cli import options as opt
from spanwright.cli import terminal
from spanwright.pretrained import sources

if TYPE_CHECKING:
    from spanwright.doc import Doc

app = Typer()

Paths = Annotated[
    list[str] | None, Argument(metavar="[FILE...]", help="Text or tables. - is standard input.")
]
Text = Annotated[str | None, Option("--text", metavar="TEXT", help="Read this text.")]
Model = Annotated[
    str, Option("-m", "--model", metavar="MODEL", help="A Hugging Face model, or its folder.")
]
Json = Annotated[bool, Option("--json", help="Write a line of JSON for each result.")]
Column = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column of the text.", rich_help_panel="Reading files"),
]
_MOST = "Write at most so many pieces of words"


def _docs(
    paths: list[str] | None, text: str | None, output: str, format: str | None,
    encoding: str | None, column: str | None,
) -> Iterator["Doc"]:  # fmt: skip
    """A plain file is one text. The first is read at once, so that a wrong name fails quickly."""
    if not paths and text is None and sys.stdin.isatty():
        raise sw.SpanwrightError("there is no text. Give a file, or --text '...'.")
    paths = paths or ["-"] * (text is None)
    opt.check_output(output, [*paths])

    def read(path: str) -> Iterator["Doc"]:
        is_plain = not (format or column) and files.extension(path) in ("", ".txt", ".md")
        return sw.stream(
            path, "whole" if is_plain else format, encoding=encoding, text_column=column
        )

    docs = chain([] if text is None else [sw.Doc(text)], *map(read, paths))
    if (first := next(docs, None)) is None:
        raise sw.CorpusError(f"{files.display_name(paths[0])}: there is no text. Give some.")
    return chain([first], docs)


def _write(results: Iterable[str | dict[str, Any]], output: str) -> None:
    def lines() -> Iterator[str]:
        for result in results:
            text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
            if output == "-" and sys.stdout.isatty():
                text = "\n".join(map(terminal.plain, text.split("\n")))
            yield text.removesuffix("\n") + "\n"

    with terminal.progress_bars(output):
        files.write_text(lines(), output)


def _write_each(
    key: str, work: Callable[["Doc"], str], docs: Iterable["Doc"], as_json: bool, output: str
) -> None:
    def record(doc: "Doc") -> dict[str, Any]:
        return {**doc.fields, f"predicted_{key}" if key in doc.fields else key: work(doc)}

    _write((record(doc) if as_json else work(doc) for doc in docs), output)


@app.command()
def answer(
    question: Annotated[str, Argument(metavar="QUESTION", help="What to find in the passage.")],
    paths: Paths = None,
    text: Text = None,
    model: Model = sources.ANSWERING,
    output: opt.Output = "-",
    as_json: Json = False,
    text_column: Column = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
) -> None:
    """Find the answer to a question in a passage, with a pretrained model."""
    docs = _docs(paths, text, output, format, encoding, text_column)
    with terminal.progress_bars():
        found = sw.answer(question, docs, model)
    if as_json:
        _write([{"question": question, "answer": found and found._asdict()}], output)
    elif found is None:
        _write(["No answer."], output)
    else:
        rows = {
            "Answer": " ".join(found.text.split()),
            "Source": found.source,
            "Place": f"characters {found.start} to {found.end}",
            "Score": f"{found.score:.2f}",
        }
        _write((f"{name:8}{value}" for name, value in rows.items() if value), output)


@app.command("summarize", hidden=True)
@app.command()
def summarise(
    paths: Paths = None,
    text: Text = None,
    model: Model = sources.SUMMARISING,
    max_tokens: Annotated[
        int | None, Option(metavar="N", min=2, help=f"{_MOST} for each part of a text.")
    ] = None,
    output: opt.Output = "-",
    as_json: Json = False,
    text_column: Column = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
) -> None:
    """Summarise texts, with a pretrained model."""
    docs = _docs(paths, text, output, format, encoding, text_column)
    work = partial(sw.summarise, model=model, max_tokens=max_tokens)
    _write_each("summary", work, docs, as_json, output)


@app.command()
def translate(
    paths: Paths = None,
    text: Text = None,
    target: Annotated[
        str | None,
        Option(metavar="LANGUAGE", help="To write. The default model has de, fr and ro."),
    ] = None,
    source: Annotated[
        str | None, Option(metavar="LANGUAGE", help="To read. The default model has en.")
    ] = None,
    model: Model = sources.TRANSLATING,
    output: opt.Output = "-",
    as_json: Json = False,
    text_column: Column = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
) -> None:
    """Translate texts, with a pretrained model."""
    docs = _docs(paths, text, output, format, encoding, text_column)
    work = partial(sw.translate, model=model, source=source, target=target)
    _write_each("translation", work, docs, as_json, output)


@app.command()
def complete(
    paths: Paths = None,
    text: Text = None,
    model: Model = sources.GENERATING,
    max_tokens: Annotated[int, Option(metavar="N", min=1, help=f"{_MOST}.")] = 256,
    temperature: Annotated[
        float, Option(metavar="X", help="0 takes the likeliest piece; try 0.7 to sample.")
    ] = 0.0,
    seed: Annotated[int, Option(metavar="N", min=0, help="For sampling.")] = 0,
    output: opt.Output = "-",
    as_json: Json = False,
    text_column: Column = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
) -> None:
    """Reply to prompts, or continue them, with a pretrained model."""
    docs = _docs(paths, text, output, format, encoding, text_column)
    work = partial(
        sw.complete, model=model, max_tokens=max_tokens, temperature=temperature, seed=seed
    )
    _write_each("generated", work, docs, as_json, output)

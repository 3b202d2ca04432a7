"""The command `ask`."""

import json
import sys
from typing import Annotated

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt

app = Typer()


@app.command()
def ask(
    question: Annotated[
        str, Argument(metavar="QUESTION", help="Who, what, where, when, why or how.")
    ],
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="Text or a corpus. - is standard input.")
    ] = None,
    text: Annotated[str | None, Option(metavar="TEXT", help="Ask about this text.")] = None,
    model: Annotated[
        str, Option("-m", "--model", metavar="MODEL", help="A model of PropBank roles.")
    ] = "en",
    as_json: opt.Json = False,
    format: opt.From = None,
    encoding: opt.Encoding = None,
) -> None:
    """Answer a question with a span of a passage."""
    from spanwright import files
    from spanwright.cli.views import show_table

    if file is not None and text is not None:
        raise sw.SpanwrightError("there are two passages. Give a file or --text, not both.")
    if file is None and text is None and sys.stdin.isatty():
        raise sw.SpanwrightError("there is no passage. Give a file, or --text '...'.")
    path = file or "-"
    if format is None and files.extension(path) in ("", ".txt", ".md"):
        format = "paragraphs"
    passage = sw.stream(path, format, encoding=encoding) if text is None else text
    answer = sw.ask(question, passage, model)
    if as_json:
        print(json.dumps({"question": question, "answer": answer and answer.fields()}))
    elif answer is None:
        print("No answer.")
    else:
        caveats = ", ".join(map(repr, answer.caveats))
        rows = [
            ("Answer", answer.text + (f" ({answer.entity})" if answer.entity else "")),
            ("Caution", caveats and f"not stated as a fact: {caveats}"),
            ("Evidence", answer.sentence),
            ("Source", answer.source),
            ("Reason", answer.reason),
            ("Score", f"{answer.score:.2f}"),
        ]
        show_table(row for row in rows if row[1])

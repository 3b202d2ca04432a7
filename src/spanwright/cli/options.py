"""Options that mean the same in every command."""

import runpy
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spanwright.errors import SpanwrightError, TemplateError

_READING = "Reading files"

Task = Annotated[str, Argument(metavar="TASK", help="tag (a label for each word) or spans.")]
Gold = Annotated[str, Argument(metavar="GOLD", help="A file with the right labels.")]
Label = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help="The labels' column: a header, a CoNLL-U field or a number from 1."
    ),
]
FunctionsFile = Annotated[
    str | None,
    Option("--functions", metavar="FILE.py", help="Your own functions of a word. The file is run."),
]
From = Annotated[
    str | None,
    Option(
        "--from",
        metavar="FORMAT",
        help="conll, conllu, jsonl, text (a document a line) or paragraphs. Usually recognised.",
        rich_help_panel=_READING,
    ),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="If it is not UTF-8.", rich_help_panel=_READING)
]
Offsets = Annotated[
    str | None,
    Option(
        metavar="UNIT",
        help="What spans' offsets count: codepoints, utf16 or bytes.",
        rich_help_panel=_READING,
    ),
]
To = Annotated[str | None, Option(metavar="FORMAT", help="conll, conllu, jsonl or text.")]
Output = Annotated[
    str, Option("-o", "--output", metavar="FILE", help="Where to write.", show_default=False)
]
Scheme = Annotated[
    str | None,
    Option(metavar="NAME", help="Span tags to write: iob1, iob2, ioe1, ioe2, bioes or bilou."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def load_functions(path: str | None) -> dict[str, Callable[[str], object]]:
    """The functions that a Python file defines or imports."""
    if path is None:
        return {}
    try:
        names = runpy.run_path(path)
    except Exception as error:
        raise TemplateError(f"{path}: running this file failed: {error!r}.") from error
    return {name: value for name, value in names.items() if callable(value)}


def check_output(output: str, inputs: list[str | None], is_model: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy data."""
    target = Path(output)
    if output == "-" and not is_model:
        return
    if output == "-" or target.is_dir():
        raise SpanwrightError(f"{output}: this is not a file's name. Give one after -o.")
    if not target.parent.is_dir():
        raise SpanwrightError(f"{output}: there is no folder {target.parent}. Create it first.")
    if not target.is_file():
        return
    sources = [Path("/dev/stdin" if name == "-" else name) for name in inputs if name]
    if any(source.exists() and target.samefile(source) for source in sources):
        raise SpanwrightError(f"{output}: this is also an input. Write to another file.")
    if (
        is_model
        and target.stat().st_size
        and not (target.suffix == ".sw" or zipfile.is_zipfile(target))
    ):
        raise SpanwrightError(
            f"{output}: this file exists, and is not a model. Choose another name, or remove it."
        )

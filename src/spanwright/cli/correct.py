"""The options of `serve --correct`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from spanwright.cli import options as opt
from spanwright.cli import terminal
from spanwright.errors import SpanwrightError

if TYPE_CHECKING:
    from fastapi import FastAPI

    from spanwright.pipeline import Model


def _option(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Correcting")


Source = Annotated[
    str | None, _option(metavar="FILE", help="Texts to label or check. It is never changed.")
]
Task = Annotated[str | None, _option("--task", metavar="TASK", help="spans, tag or classify.")]
Labels = Annotated[
    str | None,
    _option(metavar="A,B", help="Labels to offer first. Without --correct, zero-shot labels."),
]
Answers = Annotated[
    str | None,
    _option("-o", "--output", metavar="FILE", help="The answers. Default: NAME.answers.jsonl."),
]
Seeds = Annotated[
    list[str] | None, _option(metavar="FILE", help="Labelled data to learn from too. May repeat.")
]
Dev = Annotated[str | None, _option(metavar="FILE", help="Labelled data to score each model on.")]


@contextmanager
def correcting(
    site: "FastAPI", model: "Model | None", source: str | None, **given: Any
) -> Iterator[str]:
    """Add the page for correcting, if there is a file to correct, and give its path."""
    if source is None:
        for name in (name for name, value in given.items() if value):
            flag = "from" if name == "format" else name.replace("_", "-")
            raise SpanwrightError(f"--{flag} is for correcting. Add --correct FILE, or omit it.")
        yield ""
        return
    if not given["task"]:
        raise SpanwrightError("say what to correct: --task spans, --task tag or --task classify.")
    texts, seeds = given["text_column"] or [None], given["seed_data"] or []
    if texts[1:]:
        raise SpanwrightError("pairs cannot be corrected. Give one --text-column.")

    from spanwright.correcting.opening import answers_beside, open_session
    from spanwright.formats import Reading
    from spanwright.web.correct import PATH, add_correcting

    output = given["output"] or str(answers_beside(source))
    opt.check_output(output, [source, given["dev"], *seeds])
    with terminal.progress_bars():
        session = open_session(
            source, given["task"], output, model=model, seeds=seeds, dev=given["dev"],
            labels=filter(str.strip, (given["labels"] or "").split(",")), label=given["label"],
            reading=Reading(given["format"], given["encoding"], given["offsets"], text=texts[0]),
        )  # fmt: skip
    with session:
        add_correcting(site, session)
        yield PATH

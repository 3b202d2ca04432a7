"""The `spanwright` command. Commands import the engine when they run, so --help is instant."""

import gc
import os
import signal
import sys
import warnings
from typing import Any

from spanwright.cli import (
    facts,
    grammars,
    language,
    making,
    pretrained,
    questions,
    review,
    serve,
    teaching,
    words,
)
from spanwright.cli.commands import app
from spanwright.errors import SpanwrightError

app.registered_commands[:0] = making.app.registered_commands  # They come first in --help.
app.add_typer(teaching.app)
app.add_typer(facts.app)
app.add_typer(review.app)
app.add_typer(words.app)
app.add_typer(language.app)
app.add_typer(grammars.app)
app.add_typer(questions.app)
app.add_typer(pretrained.app)
app.add_typer(serve.app)


def _say(kind: str, message: object) -> None:
    from spanwright.cli.terminal import say

    say(kind, str(message))


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    _say("warning", message)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # Unwind cleanly.
    warnings.showwarning = _show_warning
    gc.set_threshold(100_000)  # Docs hold no cycles, and Numba's modules are slow to scan.
    try:
        app(prog_name="spanwright")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (SpanwrightError, OSError) as error:
        _say("error", error)
        sys.exit(1)
    except MemoryError:
        _say("error", "out of memory. Use less data, fewer features or shorter lines.")
        sys.exit(1)
    finally:
        gc.freeze()  # Skips a last, slow collection.

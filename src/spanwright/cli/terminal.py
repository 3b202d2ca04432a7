"""Consoles that keep users' text as text, and progress bars."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from spanwright import progress

if TYPE_CHECKING:
    from rich.console import Console

_PATIENCE = 0.5  # Seconds of work before a bar appears
_CONTROLS = dict.fromkeys((*range(32), *range(127, 160), *range(55296, 57344)), "�")
_CONTROLS.update(dict.fromkeys(map(ord, "\t\n\r"), " "))


def plain(text: str) -> str:
    """Text without the characters that would steer a terminal."""
    return text.translate(_CONTROLS)


@cache
def console(stderr: bool = False) -> "Console":
    """Colour on a terminal; in a pipe, no colour and no wrapping."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    width = None if stream.isatty() else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(kind: str, message: str) -> None:
    from rich.text import Text

    style = "bold red" if kind == "error" else "bold yellow"
    console(True).print(Text.assemble((f"{kind}: ", style), plain(message)), soft_wrap=True)


@contextmanager
def progress_bars(output: str | None = None) -> Iterator[None]:
    """Show how far long work is, on a terminal that the output does not go to."""
    if not sys.stderr.isatty() or (output == "-" and sys.stdout.isatty()):
        yield
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(), TaskProgressColumn(), TimeElapsedColumn(),
        console=console(True), transient=True, redirect_stdout=False,
    )  # fmt: skip
    task, started = bars.add_task("", total=None), time.monotonic()

    def listen(stage: str, done: float, total: float | None) -> None:
        bars.update(task, description=plain(stage), completed=done, total=total)
        if time.monotonic() - started > _PATIENCE:
            bars.start()

    token = progress.listener.set(listen)
    try:
        yield
    finally:
        progress.listener.reset(token)
        if bars.live.is_started:
            bars.stop()

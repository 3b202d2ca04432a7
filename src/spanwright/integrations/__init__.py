"""Spanwright inside other libraries. Each module needs its library; the core needs none."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around an import: say what to install if it fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"this needs {error.name}. Install it with: pip install 'spanwright[{extra}]'"
        raise ModuleNotFoundError(advice, name=error.name) from None

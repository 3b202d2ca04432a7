"""Open Hugging Face models: quietly, with clear errors, and never running code that they bring."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from transformers.utils import logging

from spanwright.errors import ModelError, quoted


@contextmanager
def quiet() -> Iterator[None]:
    """Transformers reports each weight that a task leaves unused, and draws bars even in a log."""
    level, hides_bars = (
        logging.get_verbosity(),
        logging.is_progress_bar_enabled() and not sys.stderr.isatty(),
    )
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    if hides_bars:
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if hides_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]


def fetch(kind: Any, name: str | os.PathLike[str], **options: Any) -> Any:
    """`kind.from_pretrained`, for a model's name on the hub or its folder."""
    try:
        with quiet():
            return kind.from_pretrained(os.fspath(name), trust_remote_code=False, **options)
    except Exception as error:  # The hub's client and the readers of weights raise many kinds.
        raise ModelError(
            f"{name}: cannot open this Hugging Face model ({quoted(error, 300)}). Give a model's "
            "name, such as FacebookAI/roberta-base, or a folder that save_pretrained wrote."
        ) from error

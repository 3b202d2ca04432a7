"""The default models, and how a Hugging Face model's name is told from a file's."""

import os
import re
from pathlib import Path

from spanwright.errors import ModelError, SpanwrightError
from spanwright.files import PathLike

ENTAILMENT = "facebook/bart-large-mnli"
ANSWERING = "deepset/roberta-base-squad2"
SUMMARISING = "facebook/bart-large-cnn"
TRANSLATING = "google-t5/t5-base"
GENERATING = "HuggingFaceTB/SmolLM2-135M-Instruct"
HYPOTHESIS = "This example is {}."

_ON_HUB = re.compile(r"(\w[\w.-]*)/\w[\w.-]*", re.ASCII)
_EXTENSION = re.compile(r"\.[a-z][a-z\d]*$", re.IGNORECASE)  # Not the end of Qwen2.5-7B


def is_pretrained(name: PathLike) -> bool:
    """A folder that save_pretrained wrote, or owner/name where that cannot be meant as a path."""
    if os.path.isfile(Path(name, "config.json")):  # noqa: PTH113 (it never raises)
        return True
    match = _ON_HUB.fullmatch(name) if isinstance(name, str) else None
    return bool(match and not _EXTENSION.search(match[0]) and not os.path.isdir(match[1]))  # noqa: PTH112


def require(name: PathLike) -> None:
    """Refuse, before the slow imports, what could not be opened."""
    from spanwright import neural

    if not is_pretrained(name):
        raise ModelError(
            f"{name}: this is not a Hugging Face model. Give its name as owner/name, or a folder "
            "that save_pretrained wrote. A name is read as a path if its owner is a folder here."
        )
    try:
        neural.require(f"{name}: a Hugging Face model")
    except SpanwrightError as error:
        raise ModelError(str(error)) from None


def credit(name: PathLike) -> str:
    from spanwright.neural.design import short

    return f"The Hugging Face model {short(name)}, under its own licence"

"""Neural encoders. They replace features and linear scores; decoders, metrics and formats stay.

Only `design` and `sequences` work without PyTorch. Call `require` before importing the rest.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from spanwright.errors import SpanwrightError

if TYPE_CHECKING:
    from spanwright.neural.crf import CRF

__all__ = ["CRF"]


def require(what: str) -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise SpanwrightError(
            f"{what} needs PyTorch and Transformers. Install Spanwright with its extra: "
            "pip install '.[neural]'"
        )


def __getattr__(name: str) -> Any:
    if name != "CRF":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("the CRF layer")
    return import_module("spanwright.neural.crf").CRF

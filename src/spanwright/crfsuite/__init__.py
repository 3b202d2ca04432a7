"""python-crfsuite's and sklearn-crfsuite's interfaces, on Spanwright's engine.

    import spanwright.crfsuite as pycrfsuite
    from spanwright.crfsuite import CRF, metrics, scorers

See docs/crfsuite.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spanwright.crfsuite.items import ItemSequence
from spanwright.crfsuite.tagger import Tagger
from spanwright.errors import SpanwrightError as CRFSuiteError

if TYPE_CHECKING:
    from spanwright.crfsuite import metrics, scorers, utils
    from spanwright.crfsuite.estimator import CRF
    from spanwright.crfsuite.trainer import BaseTrainer, Trainer

__all__ = [
    "CRF", "CRFSUITE_VERSION", "BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer",
    "metrics", "scorers", "utils",
]  # fmt: skip

CRFSUITE_VERSION = "0.12.2"  # The one that it follows
_HOMES = {"CRF": "estimator", "BaseTrainer": "trainer", "Trainer": "trainer"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that tagging loads neither the learners nor scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module

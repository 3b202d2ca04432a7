"""Train text annotators in about a second, and run them at millions of words a second."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from spanwright.api import rules, train
    from spanwright.corpora import read, stream, write
    from spanwright.doc import Doc, Span, Token
    from spanwright.errors import (
        CorpusError,
        DataWarning,
        ModelError,
        SpanwrightError,
        TemplateError,
    )
    from spanwright.evaluation import evaluate, score
    from spanwright.facts import Fact, extract
    from spanwright.features.vector_files import Embeddings, read_vectors
    from spanwright.grammars.grammar import Grammar
    from spanwright.jobs.language import sample
    from spanwright.jobs.words import train_vectors
    from spanwright.metrics import Report
    from spanwright.pipeline import Model, load
    from spanwright.pretrained.functions import (
        Excerpt,
        answer,
        complete,
        summarise,
        summarize,
        translate,
    )
    from spanwright.questions import Answer, ask
    from spanwright.review import check, compare
    from spanwright.tagsets import tagset
    from spanwright.teaching import teach
    from spanwright.tokenizer import Tokenizer
    from spanwright.trees import Tree

__all__ = [
    "Answer",
    "CorpusError",
    "DataWarning",
    "Doc",
    "Embeddings",
    "Excerpt",
    "Fact",
    "Grammar",
    "Model",
    "ModelError",
    "Report",
    "Span",
    "SpanwrightError",
    "TemplateError",
    "Token",
    "Tokenizer",
    "Tree",
    "answer",
    "ask",
    "check",
    "compare",
    "complete",
    "evaluate",
    "extract",
    "load",
    "read",
    "read_vectors",
    "rules",
    "sample",
    "score",
    "stream",
    "summarise",
    "summarize",
    "tagset", "teach",
    "train",
    "train_vectors",
    "translate",
    "write",
]  # fmt: skip
_MODULES = (
    "errors", "doc", "corpora", "tagsets", "pipeline", "evaluation", "options", "api", "review",
    "grammars.grammar", "jobs.language", "jobs.words", "facts", "questions",
    "pretrained.functions", "teaching",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import on first use, lightest module first, so that `--help` and `read` skip Numba."""
    if name in __all__:
        for module in _MODULES:
            if (found := getattr(import_module(f"spanwright.{module}"), name, None)) is not None:
                globals()[name] = found
                return found
    raise AttributeError(f"module 'spanwright' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""Notice other libraries' objects by their types' names. Only meeting one loads its converter."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any

from spanwright.doc import Doc
from spanwright.formats.options import Reading

# Each of these modules in integrations/ has docs_of(data, reading).
_CONVERTERS = {
    "pandas.DataFrame": "tables",
    **dict.fromkeys(
        ("pyarrow.Table", "pyarrow.RecordBatch", "pyarrow.RecordBatchReader"), "tables"
    ),
    **{f"datasets.{a}Dataset{b}": "datasets" for a in ("", "Iterable") for b in ("", "Dict")},
    **dict.fromkeys(("spacy.Doc", "spacy.Span", "spacy.DocBin"), "spacy"),
    "nltk.Tree": "nltk",
}


@lru_cache(256)
def _converter(kind: type) -> str | None:
    names = (f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in kind.__mro__)
    return next(filter(None, map(_CONVERTERS.get, names)), None)


def recognises(data: object) -> bool:
    kind: type = type(data)
    return _converter(kind) is not None


def docs(data: object, reading: Reading | None = None) -> Iterator[Doc]:
    """The Docs of an object that `recognises` knows."""
    kind: type = type(data)
    module = import_module(f"spanwright.integrations.{_converter(kind)}")
    yield from module.docs_of(data, reading or Reading())


def opened(items: Iterable[Any]) -> Iterator[Any]:
    """The items, with Docs in place of other libraries' objects. The whole may be one too."""
    for item in [items] if recognises(items) else items:
        if recognises(item):
            yield from docs(item)
        else:
            yield item

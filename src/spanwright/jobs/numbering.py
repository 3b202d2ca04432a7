"""Number the columns of training data from 0, as CRF++ and Wapiti templates do."""

from collections.abc import Iterable, Sequence

from spanwright.doc import WORD, Doc
from spanwright.features.foreign import Table
from spanwright.tasks import gold


def of_doc(doc: Doc, labels: Sequence[str | None], of_spans: bool) -> Table:
    """A file's own columns; or else the words, and then the token layers.

    `labels` names the layers to learn. Only the last may be of spans.
    """
    layers = list(doc.layout.columns if doc.layout else [WORD, *doc.token_layers])
    learned = [gold.layer_name(doc, name, False) for name in labels[:-1]]
    learned.append(gold.layer_name(doc, labels[-1], of_spans))
    # Other files for the same model may have no header, so plain columns go by number.
    by_number = doc.layout and doc.layout.format == "conll"
    names = ["" if x == WORD else str(n) if by_number else x for n, x in enumerate(layers, 1)]
    return Table(names, [n for n, layer in enumerate(layers) if layer in learned])


def of_lists(columns: Iterable[str] | None) -> Table:
    """The words, the extra columns in their order, and the labels."""
    names = ["", *map(str, columns or ())]
    return Table([*names, "labels"], [len(names)])

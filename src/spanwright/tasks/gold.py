"""Find the labels or spans that a user means in a Doc, or say why there are none."""

from spanwright import spans
from spanwright.doc import MENTIONS, TAG_NAMES, Doc, SpanLayer
from spanwright.errors import CorpusError, quoted


def _layer(doc: Doc, label: str | None) -> str:
    name = doc.find_layer(label) if label else doc.tag_layer
    if name:
        return name
    if label and doc.token_layers:
        raise CorpusError(
            f"{doc.where()}: there is no column {quoted(label)} of labels. Choose one with "
            f"--label: {', '.join(doc.token_layers)}."
            + " To say which column has the words, add a first line such as 'tag word'."
            * bool(doc.layout and label.isdecimal())
        )
    for key in filter(doc.meta.__contains__, [label] if label else TAG_NAMES):
        raise CorpusError(
            f'{doc.where()}: "{key}" is {quoted(doc.meta[key])}, but must be a list with a string '
            'for each item of "tokens". Character offsets belong in "spans".'
        )
    advice = (
        "Put a word and its label on each line, parted by a tab or a space (not a comma)"
        if doc.layout
        else 'Give it "tokens" and "tags", or "spans" (an empty list if it has none)'
    )
    raise CorpusError(f"{doc.where()}: {quoted(doc.text)} has no labels. {advice}.")


class Tags:
    """Finds each Doc's labels. A file's first Doc settles which layer that is."""

    def __init__(self, label: str | None) -> None:
        self._label = label
        self._layers: dict[str, str] = {}

    def __call__(self, doc: Doc) -> tuple[str, list[str]]:
        name, values = tags(doc, self._label or self._layers.get(doc.source))
        self._layers[doc.source] = name
        return name, values


def tags(doc: Doc, label: str | None) -> tuple[str, list[str]]:
    """The name of the token layer, and a label for each token."""
    name = _layer(doc, label)
    values = doc.token_layers[name]
    if "" in values:
        token = values.index("")
        raise CorpusError(
            f"{doc.where(token)}: {quoted(doc.words[token])} has no label in {name}. Give it one."
        )
    return name, values


def layer_name(doc: Doc, label: str | None, of_spans: bool) -> str:
    """The name of the layer or column that holds the labels."""
    if of_spans:
        return span_layer(doc, label).column or label or doc.span_layer or ""
    return _layer(doc, label)


def span_layer(doc: Doc, label: str | None) -> SpanLayer:
    name = label or doc.span_layer
    if name in doc.span_layers:
        found = doc.span_layers[name]
        return found._replace(tokens=None) if name in MENTIONS else found  # Those may nest.
    column = _layer(doc, label or doc.span_column)
    for layer in doc.span_layers.values():
        if layer.column == column:
            return layer
    return spans.of_column(doc, column)

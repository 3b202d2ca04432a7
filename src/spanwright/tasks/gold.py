"""Find the labels or spans that a user means in a Doc, or say why there are none."""

from spanwright import schemes, spans
from spanwright.doc import TAG_NAMES, Doc, SpanLayer
from spanwright.errors import CorpusError, quoted


def _layer(doc: Doc, label: str | None) -> str:
    name = doc.find_layer(label) if label else doc.tag_layer
    if name:
        return name
    if label and doc.token_layers:
        raise CorpusError(
            f"{doc.where()}: there is no column {quoted(label)} of labels. Choose one with "
            f"--label: {', '.join(doc.token_layers)}."
        )
    for key in filter(doc.meta.__contains__, [label] if label else TAG_NAMES):
        raise CorpusError(
            f'{doc.where()}: "{key}" is {quoted(doc.meta[key])}, but must be a list with a string '
            'for each item of "tokens".'
        )
    raise CorpusError(
        f"{doc.where()}: {quoted(doc.text)} has no labels. Put a word and its label on each line, "
        'parted by a tab or a space (not a comma); '
        'or use JSONL with "spans", or with "tokens" and "tags".'
    )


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


def span_layer(doc: Doc, label: str | None) -> SpanLayer:
    name = label or doc.span_layer
    if name in doc.span_layers:
        return doc.span_layers[name]
    column = _layer(doc, label or doc.span_column)
    for layer in doc.span_layers.values():
        if layer.column == column:
            return layer
    if (found := spans.from_tags([doc], column)[0]) is not None:
        return found
    values = doc.token_layers[column]
    token = next(i for i, tag in enumerate(values) if not schemes.split_tag(tag))
    raise not_a_span_tag(doc.where(token), values[token])


def not_a_span_tag(where: str, tag: str) -> CorpusError:
    return CorpusError(
        f"{where}: {quoted(tag)} is not a span tag such as O, B-PER or I-PER. Correct it, choose "
        "another column with --label, or use the task 'tag' for plain labels."
    )

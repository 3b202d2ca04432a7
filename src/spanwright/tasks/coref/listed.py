"""Documents and their clusters as plain lists.

A document is a text, a list of words, or a list of sentences that are lists of words. A mention is
a (start, end) of characters in a text, and otherwise of all the document's words.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from spanwright import spans
from spanwright.doc import COREF, Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, quoted
from spanwright.tasks.lists import as_items

_STOPS = frozenset(".!?。！？")


def _sentences(words: Sequence[str]) -> list[list[str]]:
    sentences: list[list[str]] = [[]]
    for word in words:
        sentences[-1].append(word)
        sentences += [[]] if word in _STOPS else []
    return sentences


def _are_words(item: object) -> bool:
    return isinstance(item, list | tuple) and all(isinstance(word, str) for word in item)


def to_docs(items: Sequence[Any]) -> list[Doc]:
    docs = []
    for number, item in enumerate(items):
        if isinstance(item, str):
            docs.append(Doc(item))
        elif _are_words(item) or (isinstance(item, list | tuple) and all(map(_are_words, item))):
            sentences = _sentences(item) if _are_words(item) else item
            docs.append(Doc.from_sentences((words, None) for words in sentences if words))
        else:
            raise CorpusError(
                f"documents[{number}] is {quoted(item)}, but must be a text, a list of words, or "
                "a list of such lists."
            )
        docs[-1].source = f"documents[{number}]"
        docs[-1].meta["words"] = not isinstance(item, str)
    return docs


def clusters_of(doc: Doc) -> list[list[tuple[int, int]]]:
    layer, clusters = doc.span_layers[COREF], dict[str, list[tuple[int, int]]]()
    places = spans.tokens_of(doc, layer) if doc.meta["words"] else layer.offsets
    for start, end, label in spans.token_spans(places, layer.labels):
        clusters.setdefault(label, []).append((start, end))
    return list(clusters.values())


def _is_range(item: object, size: int) -> bool:
    if not (isinstance(item, list | tuple) and len(item) == 2):
        return False
    return all(isinstance(x, Integral) for x in item) and bool(0 <= item[0] < item[1] <= size)


def with_clusters(documents: Any, clusters: Any) -> list[Doc]:
    docs, clusters = to_docs(as_items(documents, "documents")), as_items(clusters, "labels")
    if len(docs) != len(clusters):
        raise CorpusError(
            f"there are {len(docs):,} documents, but clusters for {len(clusters):,}. Give a list "
            "of clusters for each."
        )
    for number, (doc, own) in enumerate(zip(docs, clusters, strict=True)):
        size = len(doc.words if doc.meta["words"] else doc.text)
        places, labels = list[Any](), list[str]()
        for n, cluster in enumerate(as_items(own, f"labels[{number}]")):
            if not (isinstance(cluster, list | tuple) and all(_is_range(x, size) for x in cluster)):
                raise CorpusError(
                    f"labels[{number}][{n}] is {quoted(cluster)}, but must be a list of "
                    f"(start, end) from 0 to {size}, with the end excluded."
                )
            places += cluster
            labels += [str(n)] * len(cluster)
        doc.span_layers[COREF] = (
            spans.of_tokens(doc, pairs(places), labels)
            if doc.meta["words"]
            else SpanLayer(pairs(places), labels)
        )
    return docs

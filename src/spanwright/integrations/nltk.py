"""To and from NLTK's trees. Nothing here recurses."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from spanwright import spans
from spanwright.doc import Doc, pairs
from spanwright.errors import CorpusError, quoted
from spanwright.formats import Reading, bracketed
from spanwright.integrations import needing
from spanwright.trees import Tree

with needing("nltk"):
    import nltk

_ESCAPED = re.compile(r"[^\s()]*-[LR][RSC]B-[^\s()]*")
_BRACKET = re.compile(r"[][(){}]")


def _word(leaf: object) -> str:
    word = str(leaf)
    return Tree.parse(f"(X {word})").words[0] if "B-" in word and _ESCAPED.fullmatch(word) else word


def from_nltk(tree: Any) -> Tree:
    """A leaf (word, tag) becomes a preterminal. -LRB- is read as a bracket, as in a file."""
    if not isinstance(tree, nltk.Tree):
        raise CorpusError(f"expected an nltk.Tree, but got {quoted(tree)}.")
    root = Tree(str(tree.label()))
    stack = [(tree, root)]
    while stack:
        theirs, ours = stack.pop()
        for child in theirs:
            if isinstance(child, nltk.Tree):
                ours.children.append(node := Tree(str(child.label())))
                stack.append((child, node))
            elif isinstance(child, tuple) and len(child) == 2:
                ours.children.append(Tree(str(child[1]), [_word(child[0])]))
            else:
                ours.children.append(_word(child))
    return root


def to_nltk(tree: Tree) -> Any:
    """A round bracket in a word is written -LRB- or -RRB-, so that NLTK can read what it prints."""
    if not isinstance(tree, Tree):
        raise CorpusError(f"expected a Tree, such as doc.trees[0], but got {quoted(tree)}.")
    stack = [nltk.Tree("", [])]
    for item in tree.walk():
        if isinstance(item, Tree):
            stack[-1].append(node := nltk.Tree(item.label, []))
            stack.append(node)
        elif item is None:
            stack.pop()
        else:
            stack[-1].append(str(Tree("", [item]))[2:-1] if _BRACKET.search(item) else item)
    return stack[0][0]


def to_chunks(doc: Doc) -> list[Any]:
    """For each sentence, a tree like those of `nltk.ne_chunk`: spans over (word, tag) leaves."""
    if doc.offsets is None:
        raise CorpusError(f"{doc.where()}: it has no tokens. Annotate it first.")
    given = doc.token_layers.get("xpos", []), doc.token_layers.get("upos", []), doc.tags
    tags = next((x for x in given if set(x) - {"_"}), ["_"] * len(doc.words))
    leaves, flattener = list(zip(doc.words, tags, strict=True)), spans.Flattener()
    found = flattener.flatten(doc, doc.span_layers[doc.span_layer]) if doc.span_layer else []
    flattener.warn()
    nodes: list[Any] = list(leaves)
    for first, last, label in found:
        nodes[first:last] = [nltk.Tree(label, leaves[first:last]), *[None] * (last - first - 1)]
    sentences = pairwise(doc.sentence_bounds.tolist())
    return [nltk.Tree("S", list(filter(None, nodes[first:last]))) for first, last in sentences]


def docs_of(tree: Any, reading: Reading) -> Iterator[Doc]:
    """A Doc of one sentence. In a tree of chunks, those are its spans."""
    doc = bracketed.to_doc([from_nltk(tree)])
    chunks = [child if isinstance(child, nltk.Tree) else [child] for child in tree]
    if chunks and all(isinstance(leaf, tuple) for chunk in chunks for leaf in chunk):
        ranges, labels, position = [], [], 0
        for chunk in chunks:
            if isinstance(chunk, nltk.Tree) and len(chunk):
                ranges.append((position, position + len(chunk)))
                labels.append(str(chunk.label()))
            position += len(chunk)
        doc.span_layers["spans"], doc.trees = spans.of_tokens(doc, pairs(ranges), labels), None
    yield doc

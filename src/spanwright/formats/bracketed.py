"""Bracketed trees: round as in the Penn Treebank, or square as in textbooks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice, pairwise

from spanwright.doc import Doc
from spanwright.errors import CorpusError
from spanwright.formats.frame_comments import with_comment
from spanwright.formats.options import Reading, Writing
from spanwright.trees import COMMENTS, ROUND, SQUARE, TRACE, Tree, read_trees

# A bracket inside a bracket, each with its label. Words may come between labels in capitals.
_PENN = re.compile(r"\((\w[^\s()]*+)?\s*\([^\s()]++\s*[^\s)]|\([A-Z]+ [^()\n]+\([A-Z]+ ")
_SQUARE = re.compile(r"\[[^\W\d][^\s\[\]]*+\s*\[[^\s\[\]]++\s*[^\s\]]|\[[A-Z]+ [^][\n]+\[[A-Z]+ ")
_COMMENT = "# constituency = "  # Before a sentence of CoNLL or CoNLL-U

OtherLines = Sequence[tuple[int, str]]  # A sentence's, as a Layout keeps them


def _beginning(head: list[str]) -> str:
    lines = dropwhile(lambda line: not line or line.startswith(COMMENTS), map(str.strip, head))
    return "\n".join(islice(lines, 10))


def format_of(head: list[str], by_name: str | None) -> str | None:
    """The notation of these lines, if they or their file's name show that they hold trees."""
    text = _beginning(head)
    if by_name == "ptb":
        return "brackets" if text.startswith("[") else "ptb"
    return "ptb" if _PENN.match(text) else "brackets" if _SQUARE.match(text) else None


def tagged_words(tree: Tree) -> tuple[list[str], list[str]]:
    """The words that are not traces, and their tags. A word without a preterminal has "_"."""
    leaves = [(word, node) for word, node in tree.leaves() if node.label != TRACE]
    return [word for word, _ in leaves], [node.label if node.is_tag else "_" for _, node in leaves]


def to_doc(trees: list[Tree]) -> Doc:
    """A Doc with a sentence for each tree."""
    sentences = [tagged_words(tree) for tree in trees]
    doc = Doc.from_sentences((words, None) for words, _ in sentences)
    doc.token_layers["xpos"] = [tag for _, tags in sentences for tag in tags]
    doc.trees = trees
    return doc


def same_words(these: list[str], those: list[str]) -> bool:
    """A tree is written with a no-break space for any space in a word, so those are alike."""
    return these == those or [x.split() for x in these] == [x.split() for x in those]


def _read(lines: Iterable[str], source: str, brackets: str) -> Iterator[Doc]:
    for tree, line in read_trees(lines, source, brackets):
        doc = to_doc([tree])
        doc.source, doc.line = source, line
        yield doc


def read_round(
    head: list[str], rest: Iterator[str], source: str, options: Reading
) -> Iterator[Doc]:
    return _read(chain(head, rest), source, ROUND)


def read_square(
    head: list[str], rest: Iterator[str], source: str, options: Reading
) -> Iterator[Doc]:
    return _read(chain(head, rest), source, SQUARE)


def trees_of(doc: Doc) -> list[Tree]:
    if doc.trees is None:
        raise CorpusError(
            f"{doc.where()}: there is no constituency tree here. Use a file of bracketed trees, "
            "or annotate the text with a model of the task constituents."
        )
    return doc.trees


def write_round(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    return (tree.bracketed(ROUND) + "\n" for doc in docs for tree in trees_of(doc))


def write_square(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    return (tree.bracketed(SQUARE) + "\n" for doc in docs for tree in trees_of(doc))


def _commented(lines: OtherLines) -> Tree | None:
    for _, line in lines:
        if line.startswith(_COMMENT):
            try:
                return Tree.parse(line.removeprefix(_COMMENT))
            except CorpusError:  # Then it is a comment like any other.
                break
    return None


def with_commented_trees(doc: Doc) -> Doc:
    """Give a Doc the trees in its comments, if each sentence has one over its words."""
    trees = []
    sentences = doc.layout.other_lines if doc.layout else []
    if not sentences or not any(line.startswith(_COMMENT) for _, line in sentences[0]):
        return doc
    for lines, (start, end) in zip(sentences, pairwise(doc.sentence_bounds.tolist()), strict=True):
        tree = _commented(lines)
        if tree is None or not same_words(tagged_words(tree)[0], doc.words[start:end]):
            return doc
        trees.append(tree)
    doc.trees = trees
    return doc


def with_tree_comments(doc: Doc, sentences: Sequence[OtherLines]) -> Sequence[OtherLines]:
    """Each sentence's other lines, with its tree as the last comment unless it is there."""
    if not doc.trees or not sentences:
        return sentences
    changed = []
    for tree, lines in zip(doc.trees, sentences, strict=True):
        if _commented(lines) != tree:
            lines = with_comment(lines, _COMMENT, tree)
        changed.append(lines)
    return changed

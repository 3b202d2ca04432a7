"""Read the trees that a parser learns from, and score it on them."""

from typing import Any

from spanwright.corpora import require_examples
from spanwright.errors import CorpusError
from spanwright.formats import Reading
from spanwright.grammars.heads import is_tag
from spanwright.jobs.tree_scores import placed_trees
from spanwright.metrics.brackets import BracketReport, bracket_report
from spanwright.metrics.report import Outcomes
from spanwright.tasks import lists
from spanwright.tasks.base import Annotator, Lists
from spanwright.trees import Tree


def bare_trees(data: Any, labels: Any, reading: Reading) -> list[tuple[Tree, str]]:
    """Each tree that has words, and its place. With `labels`, those are the trees of the data."""
    if labels is None and isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], list):
        data, labels = data
    source = data if labels is None else labels
    placed = [(tree.bare(), where) for tree, where in placed_trees(source, reading)]
    if labels is not None:
        sentences = lists.as_lists(data, "sentences")
        leaves = lists.matching([tree.words for tree, _ in placed], "trees", sentences)
        for (_, where), theirs, words in zip(placed, leaves, sentences, strict=True):
            if theirs != list(words):
                raise CorpusError(f"{where}: its words are not its sentence's. Give trees alone.")
    placed = [(tree, where) for tree, where in placed if tree.children]
    require_examples(len(placed), source)
    return placed


def tagged_trees(data: Any, labels: Any, reading: Reading) -> list[Tree]:
    placed = bare_trees(data, labels, reading)
    for tree, where in placed:
        try:
            for node in tree.walk():
                if isinstance(node, Tree):
                    is_tag(node)
        except CorpusError as error:
            raise CorpusError(f"{where}: {error}") from None
    return [tree for tree, _ in placed]


def evaluate(parser: Annotator, gold: Any, labels: Any, reading: Reading) -> BracketReport:
    """What `sw.evaluate` does with a parser: it sees the gold trees' words, and not their tags."""
    trees, places = zip(*bare_trees(gold, labels, reading), strict=True)
    predicted: list[Any] = parser.predict(Lists([tree.words for tree in trees]))
    report = bracket_report(trees, predicted)
    report.outcomes = Outcomes(parser, trees, predicted, places)
    return report

"""Reading, scoring and drawing constituency trees, beside NLTK and PYEVALB."""

import argparse
import gzip
from functools import partial
from pathlib import Path

from timing import alternate, heading, row, seconds

import spanwright as sw
from spanwright.trees import Tree

_DRAWN = 300  # Trees


def _flattened(tree: Tree) -> Tree:
    """A parse with mistakes in it: the children of each PP are handed to its parent."""
    copy = tree.bare()
    for node in [item for item in copy.walk() if isinstance(item, Tree)]:
        children: list[Tree | str] = []
        for child in node.children:
            children += child.children if getattr(child, "label", "") == "PP" else [child]
        node.children = children
    return copy


def tree_files(options: argparse.Namespace, scratch: Path) -> None:
    """Each side starts from the same lines of text, or for drawing from its own trees."""
    import nltk
    from nltk.tree import TreePrettyPrinter
    from PYEVALB import parser, scorer

    with gzip.open(options.data / "propbank-ewt/dev.ptb.gz", "rt", encoding="utf-8") as file:
        lines = [line.strip() for line in file if "\\)" not in line]  # NLTK rejects those.
    ours, theirs = list(map(Tree.parse, lines)), list(map(nltk.Tree.fromstring, lines))
    guesses = [str(_flattened(tree)) for tree in ours]

    def score_by_pyevalb() -> None:
        for pair in zip(lines, guesses, strict=True):
            scorer.Scorer().score_trees(*map(parser.create_from_bracket_string, pair))

    jobs = {
        ("Read", "NLTK", len(lines)): (
            lambda: list(map(Tree.parse, lines)),
            lambda: list(map(nltk.Tree.fromstring, lines)),
        ),
        ("Read and score", "PYEVALB", len(lines)): (
            lambda: sw.score("constituents", lines, guesses),
            score_by_pyevalb,
        ),
        ("Draw as text", "NLTK", _DRAWN): (
            lambda: [tree.draw(width=10_000) for tree in ours[:_DRAWN]],
            lambda: [TreePrettyPrinter(tree).text(unicodelines=True) for tree in theirs[:_DRAWN]],
        ),
    }
    heading("propbank-ewt dev", "Trees/s", "Peer", "Peer's trees/s")
    for (name, peer, count), sides in jobs.items():
        own, other = alternate(*(partial(seconds, side) for side in sides), rounds=3)
        row(name, f"{count / own:,.0f}", peer, f"{count / other:,.0f}")

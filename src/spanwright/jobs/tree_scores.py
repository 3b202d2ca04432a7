"""Score constituency trees from any parser."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from spanwright.corpora import labelled_docs, require_examples
from spanwright.errors import DataWarning, SpanwrightError, counted
from spanwright.formats import Reading, foreign
from spanwright.formats.bracketed import trees_of
from spanwright.metrics.brackets import BracketReport, bracket_report
from spanwright.trees import Tree


def _is_bracketed(item: object) -> bool:
    return isinstance(item, str) and item.strip()[:1] + item.strip()[-1:] in ("()", "[]")


def placed_trees(data: Any, reading: Reading) -> Iterator[tuple[Tree, str]]:
    """Each tree and where it is, from any mix of paths, Docs, Trees and bracketed strings."""
    single = isinstance(data, str | os.PathLike) or not isinstance(data, Iterable)
    single = single or foreign.recognises(data)
    keeping_empty = replace(reading, documents=True)
    for number, item in enumerate([data] if single else data, 1):
        if isinstance(item, Tree) or _is_bracketed(item):
            yield item if isinstance(item, Tree) else Tree.parse(item), f"tree {number}"
        else:
            for doc in labelled_docs([item], keeping_empty):
                yield from ((tree, doc.where()) for tree in trees_of(doc))


def score(
    gold: Any, predicted: Any, label: object, predicted_label: object, reading: Reading
) -> BracketReport:
    if label is not None or predicted_label is not None:
        raise SpanwrightError("trees have no column of labels to choose. Leave the label out.")
    right = [tree for tree, _ in placed_trees(gold, reading)]
    require_examples(len(right), gold)
    given = list(placed_trees(predicted, reading))
    require_examples(len(given), predicted)
    report = bracket_report(right, [tree for tree, _ in given], [place for _, place in given])
    if report.failed_sentences:
        warnings.warn(
            f"the predicted tree is empty for {counted(report.failed_sentences, 'sentence')} of "
            f"{len(right):,}. As in evalb, the scores leave those out.",
            DataWarning,
            stacklevel=3,
        )
    return report

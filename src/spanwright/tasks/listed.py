"""Taggers and finders of spans whose features are listed in the input, as in CRFsuite's files."""

import os
from typing import Any

import numpy as np

from spanwright import files
from spanwright.errors import SpanwrightError
from spanwright.features.listed_scorer import ListedScorer
from spanwright.features.recipe import Recipe
from spanwright.features.resources import Resources
from spanwright.features.templates import parse_templates
from spanwright.formats import crfsuite_model
from spanwright.formats.crfsuite_data import ATTRIBUTES
from spanwright.strings import Strings
from spanwright.tasks.base import Annotator
from spanwright.tasks.lexicon import Lexicon
from spanwright.tasks.network import Layer, Network
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tasks.tag import Tagger


def annotator(
    scorer: ListedScorer, kind: type[SequenceAnnotator] = Tagger, lexicon: Lexicon | None = None,
    info: dict[str, Any] | None = None,
) -> SequenceAnnotator:  # fmt: skip
    """Its recipe makes no features: it only asks for the column of attributes."""
    states, transitions = scorer.tables.labels, scorer.tables.chain_transitions()
    transitions[~kind.allowed(states)] = -np.inf
    recipe = Recipe(parse_templates([f"${ATTRIBUTES}[0]"]), {}, Resources())
    network = Network(recipe, [Layer(scorer, transitions)], [], Strings.of([]))
    lexicon = lexicon or Lexicon(Strings.of([]), np.zeros(1, np.int64))
    return kind(kind.default_layer, states, network, 0, lexicon, info or {})


def names_file(path: files.PathLike) -> bool:
    return os.fspath(path).lower().endswith(".crfsuite")


def write(annotators: list[Annotator], path: files.PathLike) -> None:
    """Write a model that CRFsuite can open."""
    scorer = annotators[0].model.scorer if isinstance(annotators[0], Tagger) else None
    if annotators[1:] or not isinstance(scorer, ListedScorer):
        raise SpanwrightError(
            f"{path}: a .crfsuite file holds only what the task tag learns from CRFsuite's data "
            "files. End the name in .sw."
        )
    with files.replacing(path) as file:
        file.write(crfsuite_model.encode(scorer.tables))


def read(data: bytes, where: str) -> SequenceAnnotator:
    return annotator(ListedScorer(crfsuite_model.decode_usable(data, where)))

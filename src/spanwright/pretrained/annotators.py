"""A Hugging Face classifier as an annotator. One of tokens becomes a neural tagger or finder."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch

from spanwright.errors import ModelError
from spanwright.features.recipe import Recipe
from spanwright.features.resources import Resources
from spanwright.neural import storage
from spanwright.neural.design import short
from spanwright.neural.heads import ChainHead
from spanwright.neural.net import Net
from spanwright.neural.transformer import BODIES
from spanwright.pretrained.classifier import PretrainedClassifier, own_labels
from spanwright.pretrained.reader import Reader, architecture, unsuited
from spanwright.schemes import join_tag, split_tag
from spanwright.strings import Strings
from spanwright.tasks.base import Annotator
from spanwright.tasks.lexicon import Lexicon
from spanwright.tasks.network import MAX_LABELS, Network
from spanwright.tasks.neural_scorer import SharedNet
from spanwright.tasks.neural_training import layer_of
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tasks.span import SpanFinder
from spanwright.tasks.tag import Tagger

_GIVES = {"ForTokenClassification": "tokens", "ForSequenceClassification": "text"}
_BILOU = {"E": "L", "S": "U", "M": "I"}
_NEVER = -50.0  # A transition's score. Which ones are forbidden outright is fixed by the states.


class State(NamedTuple):
    name: str
    columns: list[int]  # Of the tags that give it
    touches: bool | None = None  # Whether it must, or must not, follow a span of its own type


def marks_spans(labels: list[str]) -> bool:
    """Tags such as B-PER do, and so do PER and LOC beside O. Tags of one letter do not."""
    others = [label for label in labels if label != "O"]
    return 0 < len(others) < len(labels) and all(x[1:] or x in ("B", "I") for x in others)


def span_states(labels: list[str]) -> list[State]:
    """BILOU states for tags in any scheme, such that each set of spans is one path.

    Nothing says whether B and I are IOB1 or IOB2, so both may begin a span, as in conlleval.
    Only B can begin one that touches another of its type, and for that there are b and u.
    """
    types: dict[str, dict[str, int]] = defaultdict(dict)
    for column, label in enumerate(labels):
        prefix, name = split_tag(label) or ("I", label)
        if prefix != "O":
            types[name][_BILOU.get(prefix, prefix)] = column
    states = [State("O", [labels.index("O")])]
    for name, columns in types.items():
        touches: dict[str, bool] = {}
        if "L" in columns:  # Each state's tags
            tags = {"B": "B", "U": "U"} if "B" in columns else {"B": "I", "U": "L"}
            tags |= {"I": "I", "L": "L"}
        elif not name and "B" in columns:
            tags = {"B": "B", "U": "B", "I": "I", "L": "I"}
        else:
            tags = {"B": "BI", "U": "BIU", "I": "I", "L": "I", "b": "B", "u": "BU"}
            touches = {prefix: prefix.islower() for prefix in "BUbu"}
        for prefix, some in tags.items():
            if found := [columns[tag] for tag in some if tag in columns]:
                states.append(State(join_tag(prefix, name), found, touches.get(prefix)))
    return states


def _sequence_annotator(name: str, reader: Reader, info: dict[str, Any]) -> SequenceAnnotator:
    labels = own_labels(reader.body.config)
    kind = SpanFinder if marks_spans(labels) else Tagger
    tags = [State(label, [column]) for column, label in enumerate(labels)]
    states = span_states(labels) if kind is SpanFinder else tags
    if len(states) > MAX_LABELS:
        raise ModelError(f"{name}: it has too many labels. Choose a model with fewer.")
    names = [state.name for state in states]
    head = ChainHead(reader.width, len(states), False, kind.allowed(names), merges=True)
    with torch.no_grad():
        for number, state in enumerate(states):
            head.output.weight[number, state.columns] = 1
            if state.touches is not None:
                is_alike = [x != "O" and x[2:] == state.name[2:] for x in (*names, "O")]
                head.chain.transitions[torch.tensor(is_alike) != state.touches, number] = _NEVER
    net = storage.settle(Net(reader, [head]))
    recipe, layers = Recipe([], {}, Resources()), [layer_of(SharedNet(net), 0)]
    network = Network(recipe, layers, [], Strings.of([]))
    lexicon = Lexicon(Strings.of([]), np.zeros(1, np.int64))
    reader.finish()
    return kind(kind.default_layer, names, network, 0, lexicon, info)


def annotator_of(name: str) -> Annotator:
    kind = architecture(name)
    gives = next((x for ending, x in _GIVES.items() if kind.endswith(ending)), None)
    if gives is None:
        raise unsuited(name, "label words or texts")
    reader = Reader.open(BODIES[gives], name, gives)
    config, info = reader.body.config, {"learner": "pretrained", "encoder": short(name)}
    if len(set(own_labels(config))) < reader.width:
        raise ModelError(f"{name}: two labels have one name. Correct id2label in its config.json.")
    if gives == "tokens":
        return _sequence_annotator(name, reader, info)
    problem = config.problem_type or ("regression" if reader.width == 1 else "")
    if problem == "regression":
        raise ModelError(f"{name}: this model gives a number, not a label. Choose a classifier.")
    return PretrainedClassifier.of(reader.ready(), info)

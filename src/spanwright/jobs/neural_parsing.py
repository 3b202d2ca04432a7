"""Train one net for a treebank's tags, arcs and relations."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from spanwright.doc import Doc
from spanwright.features.recipe import Recipe
from spanwright.features.resources import Resources
from spanwright.jobs.jackknife import Sentences
from spanwright.jobs.parsers import check_labels, check_lengths
from spanwright.learn.problem import Settings
from spanwright.neural.design import Design
from spanwright.neural.sequences import Sequences
from spanwright.tasks import corpus, neural_training, training
from spanwright.tasks.batch import Batch
from spanwright.tasks.neural_parser import MAX_WORDS, NeuralParser
from spanwright.tasks.neural_scorer import SharedNet
from spanwright.tasks.tag import Tagger
from spanwright.tokenizer import Tokenizer

# A parser needs more steps than a tagger. The keys say whether the encoder is pretrained.
_PLANS: dict[bool, dict[str, Any]] = {
    True: {"rate": 1e-4, "head_rate": 2e-3, "batch": 448, "passes": 10, "fewest_steps": 1000},
    False: {"passes": 30, "fewest_steps": 1000},
}


class Sample(NamedTuple):
    """Some Docs, with each column that they fill in, sentence by sentence."""

    docs: list[Doc]
    words: Sentences
    columns: dict[str, Sentences]


def _goal(name: str, data: Sample, dev: Sample | None) -> training.Goal:
    def read(sample: Sample) -> corpus.Corpus:
        return corpus.from_lists(sample.words, sample.columns, None, corpus.Wanted(False, name))

    return training.Goal(Tagger, read(data), read(dev) if dev and name in dev.columns else None)


def learn(
    design: Design, settings: Settings, data: Sample, heads: list[list[int]], relations: Sentences,
    dev: Sample | None, judge: Callable[[NeuralParser], float],
) -> tuple[list[Tagger], NeuralParser]:  # fmt: skip
    """A tagger for each column of the data, and the parser. `judge` scores one on `dev`."""
    check_lengths(data.words, MAX_WORDS)
    check_labels(labels := sorted(set(chain(*relations))))
    from spanwright.neural.arcs import ArcHead
    from spanwright.neural.heads import Head
    from spanwright.neural.net import Net

    number = {label: n for n, label in enumerate(labels)}
    arcs = np.array([
        ((head or word) - 1, number[relation])
        for both in zip(heads, relations, strict=True)
        for word, (head, relation) in enumerate(zip(*both, strict=True), 1)
    ])  # fmt: skip
    allowed = np.zeros((2, len(labels)), np.bool_)
    allowed[[int(not head) for head in chain(*heads)], arcs[:, 1]] = True
    goals = [_goal(name, data, dev) for name in data.columns]
    encoded = [Tagger.encode(goal.corpus) for goal in goals]
    chains = [neural_training.Goal(Tagger.allowed(names), gold, None) for gold, names in encoded]

    def parser_of(net: Net) -> NeuralParser:
        info = {"learner": design.learner, "seed": settings.seed, "passes": net.passes}
        return NeuralParser(SharedNet(net), len(goals), labels, allowed, info | design.info())

    def layers_of(width: int) -> list[Head]:
        return [*neural_training.chain_heads(design, width, chains), ArcHead(width, len(labels))]

    net = Net.learn(
        design, settings, layers_of, Sequences.of_lists(data.words),
        [*(x.gold.astype(np.int64) for x in chains), arcs],
        verdict=(lambda net: judge(parser_of(net))) if dev else None,
        planned=_PLANS[design.is_pretrained],
    )  # fmt: skip
    parser, taggers = parser_of(net), []
    if goals:
        job = training.Job(
            goals, Recipe([], {}, Resources()), design.learner, settings, design=design
        )
        layers = [neural_training.layer_of(parser.shared, place) for place in range(len(goals))]
        golds, states = zip(*encoded, strict=True)
        taggers = training.assembled(job, golds, states, (layers, [], net.passes))
    if dev and "head" in dev.columns:
        right = {name: list(chain(*column)) for name, column in dev.columns.items()}
        parser = parser.calibrated(Batch(dev.docs, Tokenizer()), right["head"], right.get("deprel"))
    return cast(list[Tagger], taggers), parser

"""Train a neural net whose heads score the layers of a chain."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from spanwright.arrays import Flags, Ids
from spanwright.decode.automaton import NO_PAIRS
from spanwright.learn.problem import Settings
from spanwright.neural.design import Design
from spanwright.neural.sequences import Sequences
from spanwright.tasks.corpus import Corpus
from spanwright.tasks.network import Layer, Scores
from spanwright.tasks.neural_scorer import NeuralScorer, SharedNet

if TYPE_CHECKING:
    from spanwright.neural.heads import ChainHead


class Goal(NamedTuple):
    allowed: Flags
    gold: Ids
    judge: Callable[[Ids], float] | None  # Scores a path through the dev data


def chain_heads(design: Design, width: int, goals: Sequence[Goal]) -> list["ChainHead"]:
    from spanwright.neural.heads import ChainHead

    crf = not design.is_pretrained if design.crf is None else bool(design.crf)
    return [ChainHead(width, len(x.allowed) - 1, crf, x.allowed) for x in goals]


def layer_of(shared: SharedNet, place: int) -> Layer:
    """A chain head, ready to decode."""
    head = cast("ChainHead", shared.net.heads[place])
    return Layer(NeuralScorer(shared, place), head.chain.table().detach().cpu().numpy())


def learn(
    design: Design, settings: Settings, corpus: Corpus, dev: Corpus | None, goals: Sequence[Goal]
) -> tuple[list[Layer], int]:
    """A layer for each goal, and the number of passes."""
    from spanwright.neural.net import Net

    def verdict(net: Net) -> float:
        assert dev
        shared, words, total = SharedNet(net), dev.types.take(dev.tokens), 0.0
        for place, goal in enumerate(goals):
            layer = layer_of(shared, place)
            scores = Scores(0, layer.scorer.score(words, dev.bounds), dev.bounds, NO_PAIRS)
            total += goal.judge(layer.best_path(scores)) if goal.judge else 0
        return total

    weights = corpus.importance / corpus.importance[corpus.importance > 0].mean()
    net = Net.learn(
        design, settings, lambda width: chain_heads(design, width, goals),
        Sequences(corpus.types.column(), corpus.tokens, corpus.bounds),
        [goal.gold.astype(np.int64) for goal in goals], weights, verdict if dev else None,
    )  # fmt: skip
    shared = SharedNet(net)
    return [layer_of(shared, place) for place in range(len(goals))], net.passes

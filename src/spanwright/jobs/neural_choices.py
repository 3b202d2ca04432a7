"""Train the nets of `classify` and `sense`, and calibrate them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ids
from spanwright.bags import Bags
from spanwright.learn import choice
from spanwright.learn.choice.odds import Odds
from spanwright.learn.choice.problem import Problem
from spanwright.learn.problem import Settings
from spanwright.neural.design import Design
from spanwright.neural.sequences import Sequences
from spanwright.tasks.neural_scorer import SharedNet

_CALIBRATION = choice.Learner(None, (0,), 0.8)  # A net is usually a little too sure.
_POOLING = {"average": "mean", "transformer": "mean"}  # For the others, "max"


class Learned(NamedTuple):
    shared: SharedNet
    odds: list[Odds]
    infos: list[dict[str, Any]]


def no_features(groups: Ids) -> Bags:
    """The items of a Problem that a net reads."""
    return Bags.of_matrix(groups, np.zeros((len(groups), 0)), 0)


def for_texts(
    design: Design,
    settings: Settings,
    sequences: Sequences,
    count: int,
    problems: Sequence[Problem],
) -> Learned:
    """The first `count` sequences are for training, and any others are dev data."""
    from spanwright.neural.heads import TextHead

    pooling = design.pooling or _POOLING.get(design.learner, "max")

    def heads(width: int) -> list[TextHead]:
        return [TextHead(width, x.label_count, x.multiple, pooling) for x in problems]

    return _learn(design, settings, sequences, count, problems, heads)


def for_senses(
    design: Design, settings: Settings, sequences: Sequences, count: int, problem: Problem,
    columns: list[int],
) -> Learned:  # fmt: skip
    from spanwright.neural.heads import FocusHead

    return _learn(design, settings, sequences, count, [problem], lambda x: [FocusHead(x, columns)])


def _learn(
    design: Design, settings: Settings, sequences: Sequences, count: int,
    problems: Sequence[Problem], heads: Callable[[int], Any],
) -> Learned:  # fmt: skip
    from spanwright.neural.net import Net

    trained, held = np.split(np.arange(len(sequences.bounds) - 1), [count])
    golds = [
        np.where(
            x.allowed[x.bags.groups[trained]] & x.labelled[trained, None],
            x.gold(trained),
            np.int8(-1),
        )
        for x in problems
    ]

    def judged(net: Net) -> list[choice.Calibrated]:
        none: list[Floats] = [np.zeros((0, x.label_count), np.float32) for x in problems]
        found = net.scores(sequences.take(held)) if len(held) else none
        return [
            choice.calibrated(
                x,
                _CALIBRATION,
                trained[x.labelled[trained]],
                held[x.labelled[held]],
                scores[None, x.labelled[held]],
            )
            for x, scores in zip(problems, found, strict=True)
        ]

    verdict = (lambda net: sum(x.score or 0 for x in judged(net))) if len(held) else None
    net = Net.learn(design, settings, heads, sequences.take(trained), golds, None, verdict)
    info = {"learner": design.learner, "seed": settings.seed, "passes": net.passes, **design.info()}
    results = judged(net)
    return Learned(
        SharedNet(net), [x.odds for x in results], [info | {"dev_score": x.score} for x in results]
    )

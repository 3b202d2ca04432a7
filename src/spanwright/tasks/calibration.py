"""Choose the temperature at which a model's probabilities match how often it is right."""

from dataclasses import replace

import numpy as np

from spanwright.arrays import Ids
from spanwright.tasks.corpus import Corpus
from spanwright.tasks.network import Inputs, Scores
from spanwright.tasks.sequence import SequenceAnnotator

_PULL = 10.0  # Towards the usual temperature, so that a few examples cannot move it far
_STEPS = 2.0, 1.4, 1.18, 1.09, 1.04
_CHUNKS = 12  # Enough of the held-out data


def calibrated(annotator: SequenceAnnotator, dev: Corpus) -> SequenceAnnotator:
    """The annotator with its dev score, at the temperature that has the least log loss there."""
    inputs = Inputs(dev.types.take(dev.tokens), dev.bounds, dev.doc_bounds)
    paths: list[Ids] = []
    sample: list[Scores] = []
    for scores in annotator.scores(inputs):
        paths.append(annotator.best_path(scores))
        sample += [scores] * (len(sample) < _CHUNKS)
    right, judged, annotator.info["dev_score"] = annotator.check(
        dev, np.concatenate(paths), annotator.states
    )

    def loss(temperature: float) -> float:
        trial = replace(annotator, temperature=temperature)
        sure = np.concatenate(list(map(trial.probabilities, sample, paths))).clip(1e-4, 1 - 1e-4)
        surprise = -np.log(np.where(right[: len(sure)], sure, 1 - sure))[judged[: len(sure)]].sum(
            dtype=float
        )
        return float(surprise + _PULL * np.log(temperature / annotator.temperature) ** 2)

    best = loss(annotator.temperature), annotator.temperature
    for step in _STEPS:
        best = min(best, *((loss(t), t) for t in (best[1] * step, best[1] / step)))
    return replace(annotator, temperature=round(best[1], 3))

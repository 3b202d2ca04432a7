"""The record of a training run, as figures and as CRFsuite's text."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints
from spanwright.learn.problem import UNKNOWN

_CAPTIONS = {
    "loss": "Loss: {:f}",
    "feature_norm": "Feature norm: {:f}",
    "error_norm": "Error norm: {:f}",
    "active_features": "Active features: {}",
    "linesearch_trials": "Line search trials: {}",
    "linesearch_step": "Line search step: {:f}",
    "time": "Seconds required for this iteration: {:.3f}",
}


class LabelScore(NamedTuple):
    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(repr=False, eq=False)
class TrainLog:
    iterations: list[dict[str, Any]] = field(default_factory=list)
    last_iteration: dict[str, Any] | None = None
    log: list[str] = field(default_factory=list)  # Every message
    events: list[tuple[str, int, int]] = field(default_factory=list)  # With their parts of `log`
    featgen_percent: int = 0
    featgen_num_features: int | None = None
    featgen_seconds: float | None = None
    training_seconds: float | None = None
    storing_seconds: float | None = None

    @property
    def last_log(self) -> str:
        _, start, end = self.events[-1]
        return "".join(self.log[start:end])


def held_out_figures(labels: list[str], gold: Ids, path: Ids, bounds: Ints) -> dict[str, Any]:
    known, size = gold != UNKNOWN, len(labels)
    right = gold == path
    match, model, ref = (
        np.bincount(x, minlength=size) for x in (gold[right], path[known], gold[known])
    )
    ratios = np.array([match, match, 2 * match]) / np.maximum([model, ref, model + ref], 1)
    scores = {
        label: LabelScore(*counts, *(shares if counts[2] else [None] * 3))
        for label, counts, shares in zip(
            labels,
            np.array([match, model, ref]).T.tolist(),
            ratios.T.round(4).tolist(),
            strict=True,
        )
    }
    wrong = np.diff(np.append(0, np.cumsum(known & ~right))[bounds])
    figures: dict[str, Any] = {"scores": scores}
    for name, mean in zip(("precision", "recall", "f1"), ratios.mean(axis=1).tolist(), strict=True):
        figures[f"avg_{name}"] = round(mean, 6)
    for name, hits in ("item", right[known]), ("instance", wrong == 0):
        share = Fraction(int(hits.sum()), max(1, len(hits)))
        figures |= {f"{name}_accuracy": share, f"{name}_accuracy_float": float(share)}
    return figures


def iteration_lines(figures: dict[str, Any], sequences: int) -> list[str]:
    """`sequences` counts those held out."""
    lines = [f"***** Iteration #{figures['num']} *****"]
    lines += [caption.format(figures[key]) for key, caption in _CAPTIONS.items() if key in figures]
    if scores := figures["scores"]:
        lines.append("Performance by label (#match, #model, #ref) (precision, recall, F1):")
        for label, score in scores.items():
            shares = ", ".join("******" if x is None else f"{x:.4f}" for x in score[3:])
            lines.append(f"    {label}: {score[:3]} ({shares})")
        means = ", ".join(f"{figures[f'avg_{x}']:f}" for x in ("precision", "recall", "f1"))
        lines.append(f"Macro-average precision, recall, F1: ({means})")
        for name, total in ("item", sum(s.ref for s in scores.values())), ("instance", sequences):
            share = figures[f"{name}_accuracy"]
            lines.append(f"{name.title()} accuracy: {share * total} / {total} ({float(share):.4f})")
    return [*lines, ""]

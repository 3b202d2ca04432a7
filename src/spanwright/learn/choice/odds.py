"""From scores to calibrated probabilities and decisions, fitted on held-out items."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats
from spanwright.learn.lbfgs import Rule, minimise
from spanwright.modelfile import Folder, require

_SLOPE_PULL = 2.0  # Towards the learner's usual slope, which a few items cannot move far
_OWN_SLOPE_PULL = 20.0  # Of each label's slope, towards the shared one
_SHIFT_PULL = 3.0  # Of each label's shift, likewise
_MACRO = 0.25  # How much the thresholds care for rare labels, against micro F1
_FEW = 5.0  # Items' worth of doubt in a label's F1
_STEPS = 25


class HeldOut(NamedTuple):
    """Scores, (items, K), of items that training did not see."""

    scores: Floats
    gold: Flags
    allowed: Flags


@dataclass(frozen=True)
class Odds:
    """A label's logit is its score times its slope, plus its shift."""

    slopes: Floats
    shifts: Floats
    thresholds: Floats | None = None  # If an item has any number of labels
    at_least_one: bool = True

    def logits(self, scores: Floats, allowed: Flags | None = None) -> Floats:
        logits: Floats = scores * self.slopes + self.shifts
        return logits if allowed is None else np.where(allowed, logits, np.float32(-np.inf))

    def terms(self, scores: Floats) -> Floats:
        """Rows that sum to one item's scores, as rows that sum to its logits."""
        terms: Floats = scores * self.slopes
        terms[0] += self.shifts
        return terms

    def probabilities(self, logits: Floats) -> Floats:
        is_single = self.thresholds is None
        found: Floats = np.exp(
            logits - logits.max(axis=1, keepdims=True) if is_single else logits.clip(-60, 60)
        )
        found /= found.sum(axis=1, keepdims=True) if is_single else 1 + found
        return found

    def decide(self, logits: Floats) -> Flags:
        given = np.zeros(logits.shape, np.bool_)
        if self.thresholds is not None:
            given = logits >= np.log(self.thresholds / (1 - self.thresholds))
        given[np.arange(len(given)), logits.argmax(axis=1)] |= self.at_least_one
        return given

    def save(self, folder: Folder) -> None:
        folder.put("slopes.f32", self.slopes)
        folder.put("shifts.f32", self.shifts)
        if self.thresholds is not None:
            folder.put("thresholds.f32", self.thresholds)

    @classmethod
    def load(cls, folder: Folder, labels: int, multiple: bool, at_least_one: bool) -> "Odds":
        slopes, shifts = (folder.get_scores(name, labels) for name in ("slopes", "shifts"))
        require((slopes > 0).all() and (multiple or at_least_one), "the calibration is wrong")
        thresholds = folder.get_scores("thresholds", labels) if multiple else None
        require(thresholds is None or (abs(thresholds - 0.5) < 0.5).all(), "bad thresholds")
        return cls(slopes, shifts, thresholds, at_least_one)


def _surprise(held: HeldOut, odds: Odds) -> tuple[float, Floats]:
    """The log loss, and its gradient at each logit."""
    chances = odds.probabilities(odds.logits(held.scores, held.allowed))
    errors = chances - held.gold
    right = 1 - abs(errors) if odds.thresholds is not None else chances[held.gold]
    return -float(np.log(right + np.float32(1e-7)).sum(dtype=float)), errors


def calibrate(
    held: HeldOut, usual: float, multiple: bool, each_label: bool, start: Odds | None = None
) -> tuple[Odds, float]:
    """Platt's scaling, and its log loss. Labels share a slope, and with `multiple` a shift.

    With `each_label`, every label may also stray from those, as far as its items justify.
    """
    labels, unit = held.gold.shape[1], (1 + held.gold.sum() / 4) ** -0.5
    own = labels * each_label
    pulls = np.repeat([_SLOPE_PULL, 0.1, _OWN_SLOPE_PULL, _SHIFT_PULL], [1, 1, own, own])
    # Steps are in units that make the curvatures alike, so a few iterations are enough.
    owned = (pulls[2:] + np.tile(held.gold.sum(axis=0)[:own], 2) / 4) ** -0.5
    units = np.append([unit, unit * multiple], owned * np.repeat([multiple, 1], own))
    origin = np.zeros(len(units))
    if start:
        origin[:2] = np.log(start.slopes[0] / usual), start.shifts[0]

    def odds_at(x: np.ndarray) -> Odds:
        strays = x[2:].reshape(2, -1) if own else np.zeros((2, labels))
        slopes, shifts = usual * np.exp((x[0] + strays[0]).clip(-9, 9)), x[1] + strays[1]
        thresholds = np.full(labels, 0.5, np.float32) if multiple else None
        return Odds(slopes.astype(np.float32), shifts.astype(np.float32), thresholds)

    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        x = origin + steps * units
        odds = odds_at(x)
        loss, errors = _surprise(held, odds)
        slopes = np.einsum("ik,ik->k", errors, held.scores) * odds.slopes
        shifts = np.einsum("ik->k", errors)
        gradient = np.concatenate([[slopes.sum(), shifts.sum()], slopes[:own], shifts[:own]])
        return loss + pulls @ x**2 / 2, (gradient + pulls * x) * units

    steps, _ = minimise(objective, np.zeros(len(units)), Rule(_STEPS, epsilon=0.1))
    odds = odds_at(origin + steps * units)
    return odds, _surprise(held, odds)[0]


def with_thresholds(odds: Odds, held: HeldOut, at_least_one: bool) -> Odds:
    """With calibrated probabilities, F1 is highest at a threshold of half the best F1.

    That holds for all labels together and for each alone, so a label's threshold mixes the two,
    by how much one of its items weighs in the micro and in the macro average.
    """
    odds, logits = replace(odds, at_least_one=at_least_one), odds.logits(held.scores)
    for _ in range(4):
        given = odds.decide(logits)
        right, sizes = (
            2 * (given & held.gold).sum(axis=0),
            given.sum(axis=0) + held.gold.sum(axis=0),
        )
        micro = (right.sum() + 4 * _FEW) / (sizes.sum() + 4 * _FEW)
        own = (right + _FEW * micro * 0.7) / (sizes + _FEW)
        care = _MACRO * sizes.mean() / (sizes + _FEW)
        odds = replace(odds, thresholds=((micro + care * own) / (2 + 2 * care)).astype(np.float32))
    return odds

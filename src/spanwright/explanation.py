"""Why a model decided as it did."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Evidence(NamedTuple):
    """What one feature or transition adds to the chosen labels, and to the runner-up."""

    token: str
    name: str
    chosen: float
    rival: float

    @property
    def difference(self) -> float:
        return self.chosen - self.rival


class Decision(NamedTuple):
    """A tag or a span, against the best labelling of its sentence that does without it.

    The evidence covers every token on which the two differ, and its differences sum to `margin`.
    """

    layer: str
    text: str
    start: int
    end: int
    label: str
    probability: float | None  # None if the model has only scores
    runner_up: str | None  # None if no other labelling is allowed
    margin: float | None
    evidence: list[Evidence]  # The weightiest first


class Strongest(NamedTuple):
    """The features that favour a label most, over the average label."""

    layer: str
    label: str
    features: list[tuple[str, float]]


@dataclass
class Explanation:
    decisions: list[Decision]
    strongest: list[Strongest]

    def to_dict(self) -> dict[str, Any]:
        return {
            "decisions": [
                {**d._asdict(), "evidence": [e._asdict() for e in d.evidence]}
                for d in self.decisions
            ],
            "strongest": [item._asdict() for item in self.strongest],
        }

    def lines(self, top: int = 5) -> list[str]:
        """A heading for each decision or label, and its evidence indented below."""
        lines = []
        for d in self.decisions:
            text = d.text if len(d.text) <= 70 else d.text[:69] + "…"
            against = "" if d.margin is None else f", by {d.margin:.2f} over {d.runner_up}"
            sure = "" if d.probability is None else f" (probability {d.probability:.3f})"
            lines.append(f"{d.layer}: {text} is {d.label}{sure}{against}")
            several = len({e.token for e in d.evidence}) > 1
            lines += [
                f"  {e.difference:+6.2f}  {e.name}" + f"  at {e.token}" * several
                for e in d.evidence[:top]
            ]
            if rest := d.evidence[top:]:
                lines.append(f"  {sum(e.difference for e in rest):+6.2f}  {len(rest)} more")
        for layer, label, features in self.strongest:
            lines += [f"{layer}: {label}", *(f"  {w:+6.2f}  {name}" for name, w in features)]
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.lines())

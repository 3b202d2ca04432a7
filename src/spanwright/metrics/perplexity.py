"""Perplexity: how many words a language model is, in effect, choosing among. Lower is better."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from spanwright.metrics.report import Report


def _perplexity(log10_probability: float, count: int) -> float:
    return float(10 ** min(-log10_probability / count, 308))


@dataclass(repr=False)
class Perplexity(Report):
    """`score` is the perplexity, over the words (`tokens`) and the end of each sentence."""

    task: str = "lm"
    metric: str = "perplexity"
    pairs: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    tokens: int = 0
    sentences: int = 0
    unknown_tokens: int = 0
    log10_probability: float = 0.0
    known_log10_probability: float = 0.0  # Without the unknown words' own terms

    @property
    def score(self) -> float:
        return _perplexity(self.log10_probability, self.tokens + self.sentences)

    @property
    def known_perplexity(self) -> float:
        known = self.tokens + self.sentences - self.unknown_tokens
        return _perplexity(self.known_log10_probability, known)

    def to_dict(self) -> dict[str, Any]:
        names = (
            "score", "task", "metric", "known_perplexity", "tokens", "sentences", "unknown_tokens",
            "log10_probability",
        )  # fmt: skip
        return {name: getattr(self, name) for name in names}

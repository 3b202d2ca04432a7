"""A recurrent language model as an annotator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spanwright import neural
from spanwright.arrays import Floats, Ids, Ints
from spanwright.errors import SpanwrightError
from spanwright.features.templates import Functions
from spanwright.learn.problem import Settings
from spanwright.modelfile import Folder, field
from spanwright.neural.design import Design
from spanwright.ngrams.sampling import Continuation
from spanwright.ngrams.vocabulary import MARKERS, START, Vocabulary
from spanwright.strings import Strings
from spanwright.tasks.lm import LanguageModel, Reason

if TYPE_CHECKING:
    from spanwright.neural.language import LanguageNet

MAX_WORDS = 250_000  # Each has a vector, which every step of training updates.


@dataclass(eq=False)
class NeuralLanguageModel(LanguageModel):
    kind = "neural-lm"

    vocabulary: Vocabulary  # The commonest words first
    net: "LanguageNet"
    info: dict[str, Any]
    layer: str = "lm"

    def __post_init__(self) -> None:
        self.labels, self.functions = [], {}

    @classmethod
    def learn(
        cls, design: Design, settings: Settings, vocabulary: Vocabulary, tokens: Ids,
        dev: Sequence[tuple[Strings, Ints]], info: dict[str, Any],
    ) -> Self:  # fmt: skip
        """From framed sentences, and any batches of held-out words."""
        if (size := len(vocabulary) - len(MARKERS)) > MAX_WORDS:
            raise SpanwrightError(
                f"the text has {size:,} distinct words, but the learner {design.learner} takes "
                f"{MAX_WORDS:,}. Replace the rarest by <unk>, or train an n-gram model."
            )
        from spanwright.neural.language import LanguageNet

        ranked, tokens = _by_frequency(vocabulary, tokens)

        def verdict(net: LanguageNet) -> float:
            return cls(ranked, net, {}).perplexity(dev).log10_probability

        net, passes = LanguageNet.learn(
            design, settings, tokens, len(ranked), verdict if dev else None
        )
        own = {"words": size, "seed": settings.seed, "passes": passes}
        return cls(ranked, net, info | own | design.info())

    def token_scores(self, tokens: Ids) -> Floats:
        return self.net.scores(tokens)

    def continuation(self) -> Continuation:
        return self.net.continuation()

    def _reasons(self, tokens: Ids, scores: Floats) -> Iterator[Reason]:
        """The word's share of the training text, and what its context changes."""
        counts, is_scored = self.net.counts, tokens != START
        alone = np.log10(np.maximum(counts[tokens[is_scored]], 1) / (counts.sum() + 1))
        for share, score in zip(alone.tolist(), scores[is_scored].tolist(), strict=True):
            yield "known", [("its frequency", share), ("the words before it", score - share)]

    def save(self, folder: Folder) -> dict[str, Any]:
        self.vocabulary.save(folder)
        self.net.save(folder)
        return {"training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        neural.require(f"{where}: this neural model")
        from spanwright.neural.language import LanguageNet

        vocabulary = Vocabulary.load(folder)
        net = LanguageNet.load(folder, len(vocabulary))
        return cls(vocabulary, net, field(record, "training", dict), field(record, "layer", str))


def _by_frequency(vocabulary: Vocabulary, tokens: Ids) -> tuple[Vocabulary, Ids]:
    """Renumber the words. Hashes break ties, so that the last are a fair sample of the rarest."""
    counts = np.bincount(tokens, minlength=len(vocabulary))[len(MARKERS) :]
    ranked = Vocabulary(vocabulary.words.take(np.lexsort((vocabulary.words.hashes(), -counts))))
    ids = np.append(np.arange(len(MARKERS), dtype=np.int32), ranked.ids(vocabulary.words))
    return ranked, ids[tokens]

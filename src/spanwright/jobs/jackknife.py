"""Tags for training data that are as wrong as they will be on new text."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from spanwright.arrays import Ids
from spanwright.formats import Reading
from spanwright.jobs import tagging
from spanwright.learn.problem import Settings
from spanwright.tasks.base import Lists
from spanwright.tasks.tag import Tagger

FOLDS = 5
Sentences = Sequence[Sequence[str]]


def train_tagger(words: Sentences, tags: Sentences, settings: Settings, **options: Any) -> Tagger:
    model = tagging.train(
        list(words), list(tags), task="tag", reading=Reading(), settings=settings, credits=(),
        **options,
    )  # fmt: skip
    return cast(Tagger, model.annotators[model.layers[-1]])


def jackknifed(tagger: Tagger, words: Sentences, tags: Sentences, settings: Settings) -> Ids:
    """Each word's tag from a model that never saw its part of the corpus, among `tagger.states`.

    The parts are unbroken, so a document's new words are new to that model too.
    """
    number = {state: n for n, state in enumerate(tagger.states)}
    if len(words) < 4 * FOLDS:  # Too few to learn anything from a part
        return np.array([number[tag] for tag in chain(*tags)], np.int32)
    vectors = tagger.network.recipe.resources.vector

    def part(edges: tuple[int, int]) -> list[int]:
        rest = ([*some[: edges[0]], *some[edges[1] :]] for some in (words, tags))
        other = train_tagger(next(rest), next(rest), settings, vectors=vectors)
        return [number[tag] for tag in chain(*other.predict(Lists(words[slice(*edges)])))]

    edges = pairwise(len(words) * n // FOLDS for n in range(FOLDS + 1))
    with ThreadPoolExecutor(settings.threads) as pool:
        return np.array(list(chain(*pool.map(part, edges))), np.int32)


class Tagged(NamedTuple):
    """A tagger, and its tags for the training words as if it had never seen them."""

    tagger: Tagger
    ids: Ids

    @classmethod
    def learn(
        cls, words: Sentences, tags: Sentences, settings: Settings, **options: Any
    ) -> "Tagged":
        tagger = train_tagger(words, tags, settings, **options)
        return cls(tagger, jackknifed(tagger, words, tags, settings))

"""Train the parser that `dependencies` and `constituents` share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from spanwright.arrays import Ids, Ints, bounds_of, numbered, unflatten
from spanwright.errors import CorpusError, quoted
from spanwright.features.tuples import Tuples
from spanwright.jobs.jackknife import Sentences, Tagged
from spanwright.learn.problem import Settings
from spanwright.parsing import atoms, labeller, mirror, templates
from spanwright.parsing.perceptron import Trainer
from spanwright.parsing.states import NONE
from spanwright.parsing.words import Words
from spanwright.strings import Strings
from spanwright.tasks.chooser import Chooser
from spanwright.tasks.network import MAX_LABELS
from spanwright.tasks.parser import Lexicon, Parser

PASSES, MAX_WORDS = 10, 10_000  # The most words in a training sentence
_ROLES = 63  # The commonest labels, with their sides, that the tagger of roles tells apart


def check_lengths(words: Sentences, limit: int) -> None:
    if len(longest := max(words, key=len)) > limit:
        raise CorpusError(
            f"the sentence {quoted(longest)} has {len(longest):,} words, but the limit in "
            f"training is {limit:,}. Split it."
        )


def check_labels(labels: Sequence[str]) -> None:
    if len(labels) > MAX_LABELS:
        raise CorpusError(
            f"there are {len(labels):,} different labels, such as {quoted(labels[-1])}, but the "
            f"limit is {MAX_LABELS:,}. Simplify them."
        )


def _roles(heads: Ids, labels: Sequence[str]) -> list[str]:
    """A word's relation, and the side that its head is on: worth guessing before parsing."""
    sides = np.where(heads > np.arange(len(heads)), ">", "<").tolist()
    roles = [label.partition(":")[0] + side for label, side in zip(labels, sides, strict=True)]
    common = {role for role, _ in Counter(roles).most_common(_ROLES)}
    return [role if role in common else "other" for role in roles]


class Treebank:
    """A parser's training data as arrays, with the taggers that it reads.

    Heads count from 1, with 0 for each sentence's one root. The first layer labels the arcs.
    `tags` are none, one, or a coarse and a fine one.
    """

    def __init__(
        self, words: Sentences, heads: Sequence[Sequence[int]], layers: Sequence[Sentences],
        tags: Sequence[Tagged], settings: Settings,
    ) -> None:  # fmt: skip
        check_lengths(words, MAX_WORDS)
        bounds, local = bounds_of(map(len, words)), np.fromiter(chain(*heads), np.int64)
        gold = np.where(local, local - 1 + bounds[:-1].repeat(np.diff(bounds)), NONE).astype(
            np.int32
        )
        numbers, labels = zip(*(numbered(list(chain(*layer))) for layer in layers), strict=True)
        check_labels(max(labels, key=len))
        roles = unflatten(_roles(gold, list(chain(*layers[0]))), bounds)
        vectors = tags[0].tagger.network.recipe.resources.vector if tags else None
        guessed = Tagged.learn(words, roles, replace(settings, iterations=None), vectors=vectors)
        taggers, ids = zip(*[(tags or [guessed])[n] for n in (0, -1)], guessed, strict=True)

        tokens = Strings.of_groups(words, bounds[-1])
        self.lexicon = Lexicon(Words.of(tokens), taggers)
        known, self._unknown = self.lexicon.words.ids(tokens)
        self.table, self.bounds, self._settings = self.lexicon.table(known, ids), bounds, settings
        self._gold, self._numbers, self._labels = gold, numbers, list(labels)

    def _without(self, sentences: tuple[int, int]) -> tuple[Ids, Ids, Ints, Ids, list[Ints]]:
        """The table, unknown words' ids, bounds, heads and labels of all the other sentences."""
        start, end = self.bounds[list(sentences)].tolist()
        table, unknown, gold = (
            np.delete(x, slice(start, end), axis=0) for x in (self.table, self._unknown, self._gold)
        )
        gold[gold >= end] -= end - start
        bounds = bounds_of(np.delete(np.diff(self.bounds), slice(*sentences)))
        return (
            table,
            unknown,
            bounds,
            gold,
            [np.delete(x, slice(start, end)) for x in self._numbers],
        )

    def _actions(
        self, tuples: Tuples, table: Ids, unknown: Ids, bounds: Ints, gold: Ids
    ) -> tuple[Ints, np.ndarray, bool]:
        trainer = Trainer(tuples.layout, table, unknown, bounds, gold, self._settings.seed)
        for _ in islice(trainer.passes(), self._settings.iterations or PASSES):
            pass
        return *trainer.averaged(), trainer.crossing

    def backward(self, parser: Parser, without: tuple[int, int] = (0, 0)) -> Parser:
        """The same parser, with actions for words that are mirrored."""
        table, unknown, bounds, gold, _ = self._without(without)
        table, bounds = mirror.words(table, bounds)
        features, weights, _ = self._actions(
            parser.tuples, table, unknown[::-1], bounds, mirror.heads(gold)
        )
        return replace(parser, features=features, weights=weights)

    def parser(self, without: tuple[int, int] = (0, 0)) -> Parser:
        """Trained on all but this range of sentences."""
        (table, unknown, bounds, gold, numbers), settings = self._without(without), self._settings
        of_states, of_arcs = self.lexicon.tuples(templates.STATES, templates.ARCS)
        features, weights, crossing = self._actions(of_states, table, unknown, bounds, gold)
        arcs, learned = labeller.learn(
            of_arcs, gold, atoms.read_arcs(gold, bounds, table), numbers, settings
        )
        choosers = [Chooser(*layer) for layer in learned]
        labels = [
            names[: some.max() + 1] for names, some in zip(self._labels, numbers, strict=True)
        ]
        return Parser(self.lexicon, of_states, features, weights, crossing, arcs, choosers, labels)

    def part(self, sentences: tuple[int, int]) -> tuple[Ids, Ints]:
        """The table and bounds of a range of sentences, as a parser takes them."""
        bounds = self.bounds[sentences[0] : sentences[1] + 1]
        return self.table[np.r_[bounds[0] : bounds[-1], -1]], bounds - bounds[0]


def train_parser(
    words: Sentences, heads: Sequence[Sequence[int]], layers: Sequence[Sentences],
    tags: Sequence[Tagged], settings: Settings,
) -> Parser:  # fmt: skip
    return Treebank(words, heads, layers, tags, settings).parser()

"""Train the parser that `dependencies` and `constituents` share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from spanwright.arrays import Ids, bounds_of, numbered, unflatten
from spanwright.errors import CorpusError, quoted
from spanwright.jobs.jackknife import Sentences, Tagged
from spanwright.learn.problem import Settings
from spanwright.parsing import atoms, labeller, templates
from spanwright.parsing.perceptron import Trainer
from spanwright.parsing.states import NONE
from spanwright.parsing.words import Words
from spanwright.strings import Strings
from spanwright.tasks.chooser import Chooser
from spanwright.tasks.network import MAX_LABELS
from spanwright.tasks.parser import Lexicon, Parser

PASSES, MAX_WORDS = 10, 10_000  # The most words in a training sentence
_ROLES = 63  # The commonest labels, with their sides, that the tagger of roles tells apart


def _roles(heads: Ids, labels: Sequence[str]) -> list[str]:
    """A word's relation, and the side that its head is on: worth guessing before parsing."""
    sides = np.where(heads > np.arange(len(heads)), ">", "<").tolist()
    roles = [label.partition(":")[0] + side for label, side in zip(labels, sides, strict=True)]
    common = {role for role, _ in Counter(roles).most_common(_ROLES)}
    return [role if role in common else "other" for role in roles]


def train_parser(
    words: Sentences, heads: Sequence[Sequence[int]], layers: Sequence[Sentences],
    tags: Sequence[Tagged], settings: Settings,
) -> Parser:  # fmt: skip
    """Heads count from 1, with 0 for each sentence's one root. The first layer labels the arcs.

    `tags` are none, one, or a coarse and a fine one.
    """
    if len(longest := max(words, key=len)) > MAX_WORDS:
        raise CorpusError(
            f"the sentence {quoted(longest)} has {len(longest):,} words, but the limit in training "
            f"is {MAX_WORDS:,}. Split it."
        )
    bounds, local = bounds_of(map(len, words)), np.fromiter(chain(*heads), np.int64)
    gold = np.where(local, local - 1 + bounds[:-1].repeat(np.diff(bounds)), NONE).astype(np.int32)
    numbers, labels = zip(*(numbered(list(chain(*layer))) for layer in layers), strict=True)
    if len(most := max(labels, key=len)) > MAX_LABELS:
        raise CorpusError(
            f"there are {len(most):,} different labels, such as {quoted(most[-1])}, but the limit "
            f"is {MAX_LABELS:,}. Simplify them."
        )
    roles = unflatten(_roles(gold, list(chain(*layers[0]))), bounds)
    vectors = tags[0].tagger.network.recipe.resources.vector if tags else None
    guessed = Tagged.learn(words, roles, replace(settings, iterations=None), vectors=vectors)
    taggers, ids = zip(*[(tags or [guessed])[n] for n in (0, -1)], guessed, strict=True)

    tokens = Strings.of_groups(words, bounds[-1])
    lexicon = Lexicon(Words.of(tokens), taggers)
    known, unknown = lexicon.words.ids(tokens)
    table, (of_states, of_arcs) = (
        lexicon.table(known, ids),
        lexicon.tuples(templates.STATES, templates.ARCS),
    )
    trainer = Trainer(of_states.layout, table, unknown, bounds, gold, settings.seed)
    for _ in islice(trainer.passes(), settings.iterations or PASSES):
        pass
    (features, weights), crossing = trainer.averaged(), trainer.crossing
    del trainer
    arcs, learned = labeller.learn(
        of_arcs, gold, atoms.read_arcs(gold, bounds, table), numbers, settings
    )
    choosers = [Chooser(*layer) for layer in learned]
    return Parser(lexicon, of_states, features, weights, crossing, arcs, choosers, list(labels))

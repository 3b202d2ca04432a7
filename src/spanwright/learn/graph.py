"""The online trainer for what the plain CRF's kernel does not cover.

That is partly labelled data, transitions that depend on the input, skip edges, and several
layers at once. It takes the same AdaGrad steps, on a few sentences at a time.
"""

from typing import NamedTuple

import numpy as np

from spanwright import progress
from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of, runs
from spanwright.decode.automaton import Automaton
from spanwright.decode.chain import Chain
from spanwright.decode.graph import propagate, tie_layers
from spanwright.learn import linear
from spanwright.learn.likelihood import chain_gradient, gold_pairs
from spanwright.learn.linear import Dropout, Items, Linear, base_rows, one_hot
from spanwright.learn.problem import RATE, UNKNOWN, Features, Fit, Problem, Settings, run_rounds
from spanwright.learn.transitions import LIMIT
from spanwright.simd import padded

_BATCH = 200  # Tokens
_SKIP_DROPOUT = 0.5  # Or features would lean on the ties, which a name that occurs once lacks


class Skips(NamedTuple):
    units: Ints  # Bounds, among the training sentences, of the runs that no skip edge leaves
    earlier: Ints  # For each token, held-out ones too, the token that it is tied to; or -1


class _Matrix:
    """Scores with an AdaGrad rate for each."""

    def __init__(self, scores: Floats, learned: Flags | bool = True) -> None:
        self.scores, self._squares = scores, np.where(learned, np.ones_like(scores), np.inf)

    def descend(self, gradient: np.ndarray) -> None:
        self._squares += gradient * gradient
        self.scores[:] = (self.scores - RATE * gradient / np.sqrt(self._squares)).clip(
            -LIMIT, LIMIT
        )


class _Part(NamedTuple):
    """Weights, and the features that they are for."""

    model: Linear
    features: Features
    dropout: Dropout
    labels: int

    def score(self, tokens: Ints, seed: int | None) -> tuple[Items, Floats]:
        items = self.features.items.take(tokens)
        if seed is not None:
            linear.drop_all(items.features, self.dropout, seed, self.model.weights)
            items = self.dropout.hiding(items, seed)
        return items, linear.score(self.model, items, self.labels)


class GraphTrainer:
    """Neighbouring layers are tied at every token. Skip edges are on the last layer."""

    def __init__(
        self, problems: list[Problem], settings: Settings, skips: Skips | None = None
    ) -> None:
        self._problems, self._skips, self._random = (
            problems,
            skips,
            np.random.default_rng(settings.seed),
        )
        self._last = last = problems[-1]
        self.parts = [
            _Part(p.linear(settings.pairs), p.features, p.features.dropout(self._random), p.labels)
            for p in problems
        ]
        self.transitions = [
            _Matrix(np.nan_to_num(p.initial_transitions[:-1, :-1], neginf=0), p.learned)
            for p in problems
        ]
        shapes = [
            (a.labels, b.labels)
            for a, b in zip(problems, problems[1:] + [last] * bool(skips), strict=False)
        ]
        self.ties = [_Matrix(np.zeros(shape, np.float32)) for shape in shapes]
        self.pairs = None
        if found := last.pair_features:
            model = Linear.zeros(found.items, len(found.counts), padded(last.labels**2))
            self.pairs = _Part(model, found, found.dropout(self._random), last.labels**2)
        # An unknown label, -1, reads the last row: no margin.
        self._costs = [base_rows(np.pad(p.costs, ((0, 1), (0, 0)))) for p in problems]

    def _chains(self) -> list[Chain]:
        return [
            Chain(p.transitions(m.scores))
            for p, m in zip(self._problems, self.transitions, strict=True)
        ]

    def _earlier(self, tokens: Ints, seed: int | None = None) -> Ints | None:
        """Skip edges among these tokens, which are whole units."""
        if not self._skips:
            return None
        targets = self._skips.earlier[tokens]
        if seed is not None:
            targets[self._random.random(len(tokens)) < _SKIP_DROPOUT] = -1
        return np.where(targets < 0, -1, targets - tokens + np.arange(len(tokens)))

    def step(self, sentences: Ints, seed: int | None) -> float:
        """Train on these sentences; return the expected count of wrong labels in the last layer."""
        starts, ends = self._last.bounds[sentences], self._last.bounds[sentences + 1]
        bounds, importance = bounds_of(ends - starts), self._last.importance[sentences]
        tokens = np.repeat(starts - bounds[:-1], ends - starts) + np.arange(bounds[-1])
        golds, chains = [problem.gold[tokens] for problem in self._problems], self._chains()
        items, emits = zip(*(part.score(tokens, seed) for part in self.parts), strict=True)
        for emit, costs, gold in zip(emits, self._costs, golds, strict=True):
            emit += costs[gold]
        ties = tie_layers(
            [tie.scores for tie in self.ties], len(emits), len(tokens), self._earlier(tokens, seed)
        )
        beliefs = propagate(chains, emits, bounds, ties)
        for number, tie in enumerate(ties):
            weights = np.min(
                [np.repeat(importance, ends - starts)[side] for side in tie.tokens], axis=0
            )
            pairs = tuple(golds[c][t] for c, t in zip(tie.chains, tie.tokens, strict=True))
            gradient = beliefs.expected(number, tie, weights)
            np.subtract.at(gradient, pairs, weights)
            self.ties[number].descend(gradient)
        for layer, emit in enumerate(beliefs.emits):
            if self.pairs:
                by_token, by_pair = self._step_pairs(
                    self.pairs, chains[0], emit, bounds, tokens, golds[0], importance, seed
                )
            else:
                _, by_token, by_pair = chain_gradient(
                    chains[layer], emit, bounds, golds[layer], importance
                )
            linear.descend(self.parts[layer].model, items[layer], by_token, RATE)
            self.transitions[layer].descend(by_pair)
        return float(np.abs(by_token[golds[-1] != UNKNOWN]).sum() / 2)

    @staticmethod
    def _step_pairs(
        pairs: _Part, chain: Chain, emit: Floats, bounds: Ints, tokens: Ints, gold: Ids,
        importance: Floats, seed: int | None,
    ) -> tuple[Floats, np.ndarray]:  # fmt: skip
        items, scores = pairs.score(tokens, seed)
        posterior = Automaton.of_transitions(chain.transitions).infer(emit, bounds, pairs=scores)
        weights = np.repeat(importance, np.diff(bounds))[:, None]
        by_pair, by_token = posterior.pairs, -one_hot(gold, chain.width)
        by_pair[gold_pairs(gold, bounds, chain.size)] -= 1
        by_token[:, : chain.size] += posterior.marginals
        linear.descend(pairs.model, items, by_pair * weights, RATE)
        return by_token * weights, (by_pair * weights).sum(axis=0)[: chain.size**2].reshape(
            chain.size, -1
        )

    def one_pass(self, stage: str) -> float:
        bounds, loss = self._last.bounds, 0.0
        units = self._skips.units if self._skips else np.arange(len(bounds))
        order = self._random.permutation(len(units) - 1)
        for first, last in runs(bounds_of(np.diff(bounds[units])[order]), _BATCH):
            sentences = np.concatenate(
                [np.arange(units[u], units[u + 1]) for u in order[first:last]]
            )
            loss += self.step(sentences, int(self._random.integers(1 << 62)))
            progress.report(stage, last, len(order))
        return loss / max(1, int(np.count_nonzero(self._last.gold != UNKNOWN)))

    def current(self) -> list[Fit]:
        fits = [
            Fit(*part.model[:2], chain.transitions)
            for part, chain in zip(self.parts, self._chains(), strict=True)
        ]
        fits[-1].ties = [tie.scores for tie in self.ties]
        fits[-1].pair_weights = self.pairs.model.weights if self.pairs else None
        return fits

    def verdict(self, fits: list[Fit]) -> float:
        """The held-out score of the last layer, as it is now."""
        bounds, chains = self._last.held_out, self._chains()
        assert bounds is not None
        assert self._last.judge
        tokens = len(self._last.gold) + np.arange(bounds[-1])
        emits = [part.score(tokens, None)[1] for part in self.parts]
        if self.pairs:
            automaton = Automaton.of_transitions(chains[0].transitions)
            return self._last.judge(
                automaton.search(emits[0], bounds, self.pairs.score(tokens, None)[1])[0][0]
            )
        ties = tie_layers(fits[-1].ties, len(emits), len(tokens), self._earlier(tokens))
        return self._last.judge(
            chains[-1].best_path(propagate(chains, emits, bounds, ties).emits[-1], bounds)
        )


def graph_crf(problems: list[Problem], settings: Settings, skips: Skips | None) -> list[Fit]:
    trainer, last = GraphTrainer(problems, settings, skips), problems[-1]
    verdict = trainer.verdict if last.judge else None
    return run_rounds(
        trainer.one_pass, trainer.current, len(last.gold), verdict, settings.iterations
    )

"""Trained chains and the features that feed them: rows of tokens in, scores out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, runs
from spanwright.decode.automaton import NO_PAIRS, Automaton
from spanwright.decode.chain import NO_PATH, Chain, Posterior, normalise_locally
from spanwright.decode.graph import propagate, tie_layers
from spanwright.features import store
from spanwright.features.listed_scorer import ListedScorer
from spanwright.features.recipe import Recipe
from spanwright.features.scorer import Scorer
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field, require
from spanwright.strings import Strings
from spanwright.tasks.neural_scorer import NeuralScorer, SharedNet

MAX_LABELS = 2048
MAX_PAIRWISE_LABELS = 200  # With trigrams, or transitions that depend on the input
CHUNK = 1 << 12  # Tokens scored at once, so that their scores stay in the CPU's cache
_TRIGRAM_MARGIN = 9.0  # The search over pairs of labels drops what trails by more, as TnT does.


class Inputs(NamedTuple):
    tokens: Strings  # The word, then the recipe's columns
    bounds: Ints
    doc_bounds: Ints


class Scores(NamedTuple):
    """A run of sentences that begins at token `first`. See decode/automaton.py."""

    first: int
    emit: Floats
    bounds: Ints
    pairs: Floats

    def copy(self) -> "Scores":
        return self._replace(emit=self.emit.copy())

    def sentence(self, number: int) -> "Scores":
        start, end = self.bounds[number : number + 2].tolist()
        return Scores(
            self.first + start,
            self.emit[start:end],
            np.array([0, end - start]),
            self.pairs[start:end],
        )


@dataclass(eq=False)
class Layer:
    """One chain of labels."""

    scorer: Scorer | ListedScorer | NeuralScorer
    transitions: Floats
    local: bool = False  # A MEMM
    pair_scorer: Scorer | None = None
    trigrams: Floats | None = None

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.transitions)

    @cached_property
    def automaton(self) -> Automaton:
        return Automaton.of_transitions(
            self.transitions if self.trigrams is None else self.trigrams
        )

    @property
    def is_plain(self) -> bool:
        return self.pair_scorer is None and self.trigrams is None

    def best_path(self, scores: Scores, beam: int = 0) -> Ids:
        """May overwrite the scores."""
        if self.is_plain and not beam:
            return self.chain.best_path(scores.emit, scores.bounds)
        margin = np.inf if self.trigrams is None else _TRIGRAM_MARGIN
        paths, totals = self.automaton.search(*scores[1:], beam=beam, margin=margin)
        for lost in np.flatnonzero(
            np.isneginf(totals)
        ).tolist():  # All that it kept were dead ends.
            part = slice(*scores.bounds[lost : lost + 2])
            paths[0, part] = self.automaton.search(*scores.sentence(lost)[1:])[0][0]
        best: Ids = paths[0]
        return best

    def infer(self, scores: Scores, path: Ids = NO_PATH, wanted: Flags | None = None) -> Posterior:
        """May overwrite the scores, and pass over sentences that are not wanted."""
        if not self.is_plain:
            return self.automaton.infer(scores.emit, scores.bounds, path, scores.pairs)
        weights = None if wanted is None else wanted.astype(np.float32)
        return self.chain.infer(scores.emit, scores.bounds, path, weights)

    def cooled(self, temperature: float) -> "Layer":
        """The layer for scores that are divided by a temperature."""
        trigrams = None if self.trigrams is None else self.trigrams / np.float32(temperature)
        return Layer(
            self.scorer,
            self.transitions / np.float32(temperature),
            self.local,
            self.pair_scorer,
            trigrams,
        )


@dataclass(eq=False)
class Network:
    """Layers on the same features. `ties` are as `tie_layers` takes them, skip edges last."""

    recipe: Recipe
    layers: list[Layer]
    ties: list[Floats]
    probes: Strings  # Words to know the user's functions by

    def scores(self, place: int, inputs: Inputs) -> Iterator[Scores]:
        """The scores of one layer, for one run of sentences after another."""
        tokens, bounds = self.recipe.complete(*inputs), inputs.bounds
        has_skips = len(self.ties) == len(self.layers)
        earlier = skip_edges(tokens.only(0), inputs.doc_bounds) if has_skips else None
        if has_skips or len(tokens.offsets) <= CHUNK:
            yield self._score(place, 0, tokens, bounds, earlier)
            return
        for first, last in runs(bounds, CHUNK):
            part = slice(int(bounds[first]), int(bounds[last]))
            yield self._score(
                place, part.start, tokens.take(part), bounds[first : last + 1] - part.start, None
            )

    def _score(
        self, place: int, first: int, tokens: Strings, bounds: Ints, earlier: Ints | None
    ) -> Scores:
        layer = self.layers[place]
        if self.ties:
            emits = [each.scorer.score(tokens, bounds) for each in self.layers]
            ties = tie_layers(self.ties, len(emits), len(tokens.offsets), earlier)
            emit = propagate([each.chain for each in self.layers], emits, bounds, ties).emits[place]
        else:
            emit = layer.scorer.score(tokens, bounds)
        if layer.local:
            normalise_locally(emit, bounds, layer.transitions)
        return Scores(
            first,
            emit,
            bounds,
            layer.pair_scorer.score(tokens, bounds) if layer.pair_scorer else NO_PAIRS,
        )

    def save(self, folder: Folder) -> None:
        layers = []
        for number, layer in enumerate(self.layers):
            own, has_trigrams = folder.folder(number), layer.trigrams is not None
            about = {"labels": layer.chain.size, "local": layer.local, "trigrams": has_trigrams}
            layers.append(about | _save_scorer(layer.scorer, own))
            own.put("transitions.f32", layer.transitions)
            if layer.pair_scorer:
                store.save_scorer(layer.pair_scorer, own.folder("pairs"))
            if layer.trigrams is not None:
                own.put("trigrams.f32", layer.trigrams)
        for number, tie in enumerate(self.ties):
            folder.put(f"ties{number}.f32", tie)
        record = {**self.recipe.save(folder, self.probes), "layers": layers, "ties": len(self.ties)}
        folder.put_json("network.json", record)

    @classmethod
    def load(cls, folder: Folder, functions: Functions, where: str) -> "Network":
        record = folder.get_json("network.json")
        recipe, layers = Recipe.load(record, folder, functions, where), []
        for number, about in enumerate(field(record, "layers", list)):
            own, size = folder.folder(number), field(about, "labels", int)
            is_pairwise = field(about, "trigrams", bool) or recipe.pair_plan
            require(0 < size <= (MAX_PAIRWISE_LABELS if is_pairwise else MAX_LABELS), "bad size")
            layers.append(
                Layer(
                    _load_scorer(about, recipe, own, size, where),
                    own.get_scores("transitions", size + 1, size + 1, forbidding=True),
                    field(about, "local", bool),
                    store.load_scorer(recipe.pair_plan, own.folder("pairs"), size**2)
                    if recipe.pair_plan
                    else None,
                    own.get_scores("trigrams", *[size + 1] * 3, forbidding=True)
                    if about["trigrams"]
                    else None,
                )
            )
        sizes = [layer.chain.size for layer in (*layers, layers[-1])]
        tied = (
            (0,) if isinstance(layers[0].scorer, NeuralScorer) else (len(layers) - 1, len(layers))
        )
        require(field(record, "ties", int) in tied, "the ties are wrong")
        ties = [folder.get_scores(f"ties{n}", *sizes[n : n + 2]) for n in range(record["ties"])]
        probes = list(
            dict.fromkeys(word for words in record["functions"].values() for word in words)
        )
        return cls(recipe, layers, ties, Strings.of(probes))


def _save_scorer(scorer: Scorer | ListedScorer | NeuralScorer, folder: Folder) -> dict[str, int]:
    if isinstance(scorer, NeuralScorer):
        return {"net": scorer.shared.save(folder), "head": scorer.place}
    if isinstance(scorer, ListedScorer):
        scorer.save(folder)
        return {"listed": True}
    store.save_scorer(scorer, folder)
    return {}


def _load_scorer(
    about: dict[str, int], recipe: Recipe, folder: Folder, size: int, where: str
) -> Scorer | ListedScorer | NeuralScorer:
    if "net" in about:
        shared = SharedNet.load(field(about, "net", int), folder, where)
        shared.check(about["head"], "chain", size)
        return NeuralScorer(shared, about["head"])
    if about.get("listed"):
        return ListedScorer.load(folder, size, where)
    return store.load_scorer(recipe.plan, folder, size)


def skip_edges(words: Strings, doc_bounds: Ints) -> Ints:
    """For each word with a capital or without case, its last occurrence in the document; or -1."""
    positions, distinct = words.distinct()
    names = np.array([x[:1].isalpha() and not x[:1].islower() for x in distinct.column()], np.bool_)
    tokens = np.flatnonzero(names[positions])
    keys = doc_bounds.searchsorted(tokens, "right") * len(names) + positions[tokens]
    order = keys.argsort(kind="stable")
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    earlier = np.full(len(positions), -1)
    earlier[tokens[order[repeats + 1]]] = tokens[order[repeats]]
    return earlier

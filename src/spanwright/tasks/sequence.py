"""What the tasks that label a sequence of tokens share: decoding one layer of a Network."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, unflatten
from spanwright.decode.chain import NO_PATH, Posterior
from spanwright.doc import Doc
from spanwright.errors import SpanwrightError, choices, quoted
from spanwright.explanation import Decision, Strongest
from spanwright.features.templates import Functions
from spanwright.learn.problem import margins
from spanwright.metrics import Report
from spanwright.modelfile import Folder, field, require, strings
from spanwright.schemes import TokenSpan
from spanwright.tasks import constraints, explain, lists
from spanwright.tasks.base import Alternative, Annotator, Decoding, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.corpus import Corpus
from spanwright.tasks.lexicon import Lexicon
from spanwright.tasks.network import Inputs, Layer, Network, Scores

MAX_NBEST = 1000
_PLAIN = Decoding()
COMMON_TEMPLATES = """
bias
word[0]
lower[-2..2]
shape[-2..2]
prefix1[0]
prefix2[0]
prefix3[0]
prefix4[0]
suffix1[0]
suffix2[0]
suffix3[-1..1]
suffix4[0]
lower[-1] & lower[0]
lower[0] & lower[1]
lower[-1] & lower[1]
shape[-1] & shape[0] & shape[1]
"""


@dataclass(eq=False)
class SequenceAnnotator(Annotator):
    """A task says how labels become a chain's states, and how states become a layer."""

    default_layer: ClassVar[str]
    default_templates: ClassVar[str]

    layer: str
    states: list[str]
    network: Network
    place: int  # Of its layer in the network
    lexicon: Lexicon
    info: dict[str, Any]
    temperature: float = 1.0  # Scores are divided by it to give calibrated probabilities.
    decoding: Decoding = _PLAIN

    def __post_init__(self) -> None:
        self.functions, self.columns = self.network.recipe.functions, self.network.recipe.columns
        self.model: Layer = self.network.layers[self.place]
        self.shown = np.array(list(map(self.show, self.states)), object)
        self.key = id(self.network), self.place, self.decoding  # Equal keys give equal paths.
        self.labels = sorted(set(self.shown))

    # What each task defines

    @classmethod
    @abstractmethod
    def encode(cls, corpus: Corpus, known: Sequence[str] = ()) -> tuple[Ids, list[str]]:
        """Each token's gold state, and the states' names, which include the known ones."""

    @classmethod
    def show(cls, state: str) -> str:
        """The label that `predict` gives for a state."""
        return state

    @classmethod
    def allowed(cls, states: list[str]) -> Flags:
        """Whether each state may follow each other. The last row and column are the edges."""
        return np.ones((len(states) + 1,) * 2, np.bool_)

    @classmethod
    def costs(cls, states: list[str], gold: Ids) -> Floats:
        """costs[y, j] is the margin by which the gold state y should beat j."""
        return margins(len(states), gold)

    @classmethod
    @abstractmethod
    def check(cls, dev: Corpus, path: Ids, states: list[str]) -> tuple[Flags, Flags, float]:
        """For the tags or spans on a path: which are right, which can be judged; and the score."""

    @classmethod
    @abstractmethod
    def compare(
        cls,
        gold: Sequence[Doc],
        gold_label: str | None,
        predicted: Sequence[Doc],
        predicted_label: str | None,
        known: Flags | None = None,
    ) -> Report:
        """Score predicted Docs against gold ones."""

    @property
    @abstractmethod
    def types(self) -> list[str]:
        """For each state, the type of span or the tag that it is part of."""

    @abstractmethod
    def begins(self, label: str) -> Flags:
        """For each pair of states, shaped like `allowed`, whether it starts one of this type."""

    @abstractmethod
    def units(self, path: Ids) -> list[TokenSpan]:
        """The tags or spans on one sentence's path."""

    @abstractmethod
    def probabilities(self, scores: Scores, path: Ids) -> Floats:
        """The probability of each tag or span on the path."""

    @abstractmethod
    def fill(self, batch: Batch, layer: str, path: Ids | Ints, scores: Floats | None) -> None:
        """Write a path to the batch's Docs."""

    # Decoding

    def using(self, **changes: Any) -> Self:
        for label in changes.get("once", ()):
            if label not in self.types:
                known = dict.fromkeys(self.types)
                raise SpanwrightError(f"there is no type {quoted(label)}. {choices(label, known)}")
        if changes.get("recall") and self.task != "spans":
            raise SpanwrightError("recall applies only to spans, and this model tags.")
        return replace(self, decoding=replace(self.decoding, **changes))

    def scores(self, inputs: Inputs, bans: Flags | None = None) -> Iterator[Scores]:
        for scores in self.network.scores(self.place, inputs):
            if bans is not None:
                mine = bans[scores.first : scores.first + len(scores.emit)]
                scores.emit[:, : len(self.states)][mine] = -np.inf
            yield scores

    def leaning(self, scores: Scores) -> Scores:
        """A copy of the scores as the search sees them."""
        scores = scores.copy()
        if self.decoding.recall:
            scores.emit[:, 0] -= self.decoding.recall  # The state O
        return scores

    def best_path(self, scores: Scores, keep: bool = True) -> Ids:
        """Unless it must `keep` them, this may overwrite the scores."""
        once, beam = self.decoding.once, self.decoding.beam
        path = self.model.best_path(
            self.leaning(scores) if keep or once or self.decoding.recall else scores, beam
        )
        for number in constraints.repeating(self._begins, path, scores.bounds) if once else ():
            path[slice(*scores.bounds[number : number + 2])] = self.search(
                scores.sentence(number), 1
            )[0][0]
        return path

    @cached_property
    def _begins(self) -> list[Flags]:
        return list(map(self.begins, self.decoding.once))

    def search(self, sentence: Scores, n: int) -> tuple[Ids, np.ndarray]:
        """One sentence's n best paths and their scores; fewer, if there are no more."""
        return constraints.search(
            self.model.automaton, self._begins, self.leaning(sentence), n, self.decoding.beam
        )

    @cached_property
    def _cooled(self) -> Layer:
        return self.model.cooled(self.temperature)

    def posterior(
        self, scores: Scores, path: Ids = NO_PATH, wanted: Flags | None = None
    ) -> Posterior:
        cooling = np.float32(1 / self.temperature)
        cooled = scores._replace(emit=scores.emit * cooling, pairs=scores.pairs * cooling)
        return self._cooled.infer(cooled, path, wanted)

    def alternatives(self, chunks: Iterable[Scores], n: int) -> Iterator[list[Alternative]]:
        if not isinstance(n, int | np.integer) or not 1 <= n <= MAX_NBEST:
            raise SpanwrightError(f"ask for 1 to {MAX_NBEST:,} labellings, not {n}.")
        for scores in chunks:
            for number, log_partition in enumerate(self.posterior(scores).log_partitions):
                paths, totals = self.search(scores.sentence(number), n)
                totals += self.decoding.recall * (paths == 0).sum(axis=1)
                chances = np.exp(np.minimum(totals / self.temperature - log_partition, 0))
                yield list(map(Alternative, self.shown[paths].tolist(), chances.tolist()))

    # Docs

    def read(self, batch: Batch) -> tuple[Inputs, Flags | None]:
        inputs = Inputs(batch.tokens(self.columns), batch.bounds, batch.doc_bounds)
        return inputs, constraints.from_docs(self, batch, self.decoding.force, self.decoding.forbid)

    def annotate(self, batch: Batch, layer: str) -> None:
        paths, probabilities, found = [], [], []
        for scores in self.scores(*self.read(batch)):
            paths.append(self.best_path(scores))
            probabilities.append(self.probabilities(scores, paths[-1]))
            if self.decoding.nbest:
                for some in self.alternatives([scores], self.decoding.nbest):
                    found.append([alternative._asdict() for alternative in some])
        batch.shared[self.key] = path = np.concatenate(paths)
        self.fill(batch, layer, path, np.concatenate(probabilities))
        if self.decoding.nbest:
            owned = pairwise(batch.bounds.searchsorted(batch.doc_bounds).tolist())
            for doc, (first, last) in zip(batch.docs, owned, strict=True):
                doc.meta[f"{layer}_nbest"] = found[first:last]

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        return list(explain.decisions(self, batch, layer))

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        return explain.strongest(self, layer, top)

    # Lists

    def _from_lists(self, given: Lists) -> tuple[Inputs, Flags | None]:
        sentences = lists.as_lists(given.sentences, "sentences")
        tokens, bounds = lists.to_tokens(sentences, given.columns, self.columns)
        return Inputs(tokens, bounds, bounds), constraints.from_lists(
            self, sentences, bounds, given.force, given.forbid
        )

    def predict(self, given: Lists) -> list[list[str]]:
        inputs, bans = self._from_lists(given)
        paths = [self.best_path(scores, keep=False) for scores in self.scores(inputs, bans)]
        path = paths[0] if len(paths) == 1 else np.concatenate(paths)
        return unflatten(self.shown.take(path).tolist(), inputs.bounds)

    def marginals(self, given: Lists) -> list[Floats]:
        inputs, bans = self._from_lists(given)
        parts = [self.posterior(scores).marginals for scores in self.scores(inputs, bans)]
        merge = self.shown[:, None] == np.array(self.labels, object)
        merged = np.minimum(np.concatenate(parts) @ merge.astype(np.float32), np.float32(1))
        return np.split(merged, inputs.bounds[1:])[:-1]

    def nbest(self, given: Lists, n: int) -> list[list[Alternative]]:
        return list(self.alternatives(self.scores(*self._from_lists(given)), n))

    # Files

    def save(self, folder: Folder) -> dict[str, Any]:
        self.lexicon.save(folder)
        return {
            "states": self.states,
            "network": folder.put_shared(self.network, Network.save),
            "place": self.place,
            "temperature": self.temperature,
            "decoding": {key: asdict(self.decoding)[key] for key in ("recall", "once", "beam")},
            "training": self.info,
        }

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        states, options = strings(record, "states"), field(record, "decoding", dict)
        network = folder.get_shared(field(record, "network", int), Network.load, functions, where)
        transitions = network.layers[field(record, "place", int)].transitions
        require(len(set(states)) == len(states) == len(transitions) - 1, "the states are wrong")
        require(np.array_equal(transitions > -np.inf, cls.allowed(states)), "bad transitions")
        decoding = Decoding(
            field(options, "recall", float),
            tuple(strings(options, "once")),
            field(options, "beam", int),
        )
        require(abs(decoding.recall) < 1e6 and 0 <= decoding.beam < 1 << 31, "bad decoding")
        require(0.01 < field(record, "temperature", float) < 1000, "the temperature is wrong")
        return cls(
            field(record, "layer", str), states, network, record["place"],
            Lexicon.load(folder, len(states)), field(record, "training", dict),
            record["temperature"], decoding,
        )  # fmt: skip

"""What the tasks that label a sequence of tokens share: a linear-chain CRF over templates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, runs, unflatten
from spanwright.decode.chain import Chain
from spanwright.doc import Doc
from spanwright.errors import CorpusError
from spanwright.features import store
from spanwright.features.attributes import call
from spanwright.features.extract import Extraction
from spanwright.features.plan import Plan
from spanwright.features.scorer import Scorer
from spanwright.features.table import FeatureTable
from spanwright.features.templates import Functions
from spanwright.learn.crf import Examples, Settings, Trainer
from spanwright.metrics import Report
from spanwright.modelfile import Folder, field, require, strings
from spanwright.strings import Strings, concatenate
from spanwright.tasks import lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.corpus import Corpus
from spanwright.tasks.lexicon import Lexicon
from spanwright.weights import Weights, dense_width

MAX_LABELS = 2048
MAX_WEIGHT_BYTES = 1 << 30  # Past this, training leaves out the rarest features.
_CHUNK = 1 << 12  # Tokens scored at once, so that their scores stay in the CPU's cache
_PROBES = 50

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


class SequenceAnnotator(ABC):
    """A trained chain. A task says how labels become the chain's states, and states a layer."""

    task: ClassVar[str]
    default_layer: ClassVar[str]
    default_templates: ClassVar[str]

    def __init__(
        self,
        layer: str,
        states: list[str],
        table: FeatureTable,
        weights: Weights,
        transitions: Floats,
        lexicon: Lexicon,
        functions: Functions,
        info: dict[str, Any],
    ) -> None:
        self.layer, self.states, self.lexicon, self.info = layer, states, lexicon, info
        self.table, self.weights, self.functions = table, weights, functions
        self._scorer = Scorer(table, weights, functions)
        self._chain = Chain(transitions)
        self.columns = self._scorer.plan.columns
        shown = list(map(self.show, states))
        self.labels = sorted(set(shown))
        self._shown = np.array(shown, object)

    @classmethod
    @abstractmethod
    def encode(cls, corpus: Corpus) -> tuple[Ids, list[str]]:
        """Each token's gold state, and the states' names."""

    @classmethod
    def show(cls, state: str) -> str:
        """The label that `predict` gives for a state."""
        return state

    @classmethod
    def allowed(cls, states: list[str]) -> Flags:
        """Whether each state may follow each other. The last row and column are the edges."""
        return np.ones((len(states) + 1,) * 2, np.bool_)

    @classmethod
    def costs(cls, states: list[str], gold: Ids, margin: float) -> Floats:
        """costs[y, j] is the margin by which the gold state y should beat j."""
        return (margin * (1 - np.eye(len(states)))).astype(np.float32)

    @classmethod
    @abstractmethod
    def judge(cls, dev: Corpus, path: Ids, states: list[str]) -> float:
        """The headline score of a path through held-out data."""

    @abstractmethod
    def probabilities(self, scores: Floats, bounds: Ints, path: Ids) -> Floats:
        """The probability of each thing that the path labels. May overwrite `scores`."""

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

    @abstractmethod
    def fill(self, batch: Batch, layer: str, path: Ids | Ints, scores: Floats | None) -> None:
        """Write a path to the batch's Docs."""

    @classmethod
    def train(
        cls, corpus: Corpus, dev: Corpus | None, plan: Plan, functions: Functions, seed: int
    ) -> Self:
        gold, states = cls.encode(corpus)
        if len(states) > MAX_LABELS:
            raise CorpusError(
                f"there are {len(states):,} different labels, such as {', '.join(states[-3:])}, "
                f"but the limit is {MAX_LABELS:,}. If this is the wrong column, use --label."
            )
        types, tokens, bounds = corpus.types, corpus.tokens, corpus.bounds
        if dev:
            tokens = np.concatenate([tokens, dev.tokens + len(types.offsets)])
            types = concatenate([types, dev.types])
            bounds = np.concatenate([bounds, dev.bounds[1:] + len(gold)])
        max_rows = MAX_WEIGHT_BYTES // (4 * dense_width(len(states)))
        found = Extraction(plan, types, tokens, bounds, len(corpus.bounds) - 1, max_rows)
        settings = Settings()
        trainer = Trainer(
            Examples(found.features[: len(gold)], corpus.bounds, gold), found.counts,
            found.fallbacks, cls.allowed(states), cls.costs(states, gold, settings.margin),
            settings, seed,
        )  # fmt: skip

        def judge() -> float:
            assert dev
            return cls.judge(dev, trainer.predict(found.features[len(gold) :], dev.bounds), states)

        fit = trainer.fit(judge if dev else None)
        del found.features, trainer.examples, trainer.state
        weights, used = Weights.rounded(fit.weights, len(states)).pruned(len(plan.templates))
        transitions, passes = fit.transitions, fit.passes
        del fit
        positions, words = corpus.types.only(0).distinct()
        lexicon = Lexicon.count(words, positions[corpus.tokens], gold)
        info = {
            "learner": "crf",
            "settings": {**asdict(settings), "seed": seed},
            "sentences": len(corpus.bounds) - 1,
            "tokens": len(gold),
            "passes": passes,
            "column": corpus.column,
            "scheme": corpus.scheme,
            "dev_score": None,
        }
        layer = corpus.layer if cls.task == "tag" and corpus.layer else cls.default_layer
        table = found.table(used)
        trained = cls(layer, states, table, weights, transitions, lexicon, functions, info)
        if dev:
            path = trained.best_path(dev.types.take(dev.tokens), dev.bounds)
            info["dev_score"] = cls.judge(dev, path, states)
        return trained

    def _chunks(self, tokens: Strings, bounds: Ints) -> Iterator[tuple[Floats, Ints]]:
        """The scores and sentence bounds of one run of sentences after another."""
        if len(tokens.offsets) <= _CHUNK:
            yield self._scorer.score(tokens, bounds), bounds
            return
        for first, last in runs(bounds, _CHUNK):
            local = bounds[first : last + 1] - bounds[first]
            yield self._scorer.score(tokens.take(slice(bounds[first], bounds[last])), local), local

    def best_path(self, tokens: Strings, bounds: Ints) -> Ids:
        paths = [self._chain.best_path(*chunk) for chunk in self._chunks(tokens, bounds)]
        return paths[0] if len(paths) == 1 else np.concatenate(paths)

    def annotate(self, batch: Batch, layer: str) -> None:
        """Add a layer to each Doc of the batch."""
        paths, probabilities = [], []
        for scores, bounds in self._chunks(batch.tokens(self.columns), batch.bounds):
            paths.append(self._chain.best_path(scores.copy(), bounds))
            probabilities.append(self.probabilities(scores, bounds, paths[-1]))
        self.fill(batch, layer, np.concatenate(paths), np.concatenate(probabilities))

    def predict(self, sentences: Any, columns: lists.Columns | None) -> list[list[str]]:
        tokens, bounds = lists.to_tokens(
            lists.as_lists(sentences, "sentences"), columns, self.columns
        )
        return unflatten(self._shown[self.best_path(tokens, bounds)].tolist(), bounds)

    def marginals(self, sentences: Any, columns: lists.Columns | None) -> list[Floats]:
        tokens, bounds = lists.to_tokens(
            lists.as_lists(sentences, "sentences"), columns, self.columns
        )
        parts = [
            self._chain.infer(scores, local, np.zeros(len(scores), np.int32)).marginals
            for scores, local in self._chunks(tokens, bounds)
        ]
        merge = self._shown[:, None] == np.array(self.labels, object)
        merged = np.minimum(np.concatenate(parts) @ merge.astype(np.float32), np.float32(1))
        return np.split(merged, bounds[1:])[:-1]

    def save(self, folder: Folder) -> dict[str, Any]:
        self.lexicon.save(folder)
        folder.put("transitions.f32", self._chain.transitions)
        words = self.lexicon.words
        probes = words.take(slice(None, None, 1 + len(words.offsets) // _PROBES)).column()
        atoms = [atom.attribute for template in self.table.templates for atom in template.atoms]
        functions = {
            name: {word: call(self.functions, name, word) for word in probes if not column}
            for name, column in atoms
            if name in self.functions
        }
        return {
            "task": self.task,
            "layer": self.layer,
            "states": self.states,
            **store.save_linear(self.table, self.weights, folder),
            "functions": functions,
            "training": self.info,
        }

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        states = strings(record, "states")
        require(0 < len(set(states)) == len(states) <= MAX_LABELS, "the states are wrong")
        transitions = folder.get("transitions.f32", len(states) + 1, len(states) + 1)
        allowed = cls.allowed(states)
        require(
            (abs(transitions[allowed]) < 1e20).all() and np.isneginf(transitions[~allowed]).all(),
            "a transition is out of range",
        )
        table, weights = store.load_linear(record, folder, len(states))
        store.check_functions(record["functions"], functions, where)
        lexicon = Lexicon.load(folder, len(states))
        layer, info = field(record, "layer", str), field(record, "training", dict)
        return cls(layer, states, table, weights, transitions, lexicon, functions, info)

"""The parsers that use CKY: a user's grammar, and a treebank's PCFG."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from spanwright.arrays import Floats
from spanwright.doc import Doc
from spanwright.errors import DataWarning, SpanwrightError, whole_number
from spanwright.explanation import Decision, Evidence
from spanwright.features.templates import Functions
from spanwright.grammars.grammar import Grammar
from spanwright.grammars.parses import Parses
from spanwright.grammars.treebank import MAX_WORDS, TreebankGrammar
from spanwright.modelfile import Folder, field, require
from spanwright.tasks.base import Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.constituents import TreeAnnotator, by_doc, list_batches, sentences_of
from spanwright.tasks.network import Inputs
from spanwright.tasks.sequence import MAX_NBEST
from spanwright.tasks.tag import Tagger
from spanwright.tasks.tagged import load_tagger, save_tagger
from spanwright.trees import Tree

NO_PARSE = "NO-PARSE"  # The label over a sentence that a user's grammar rejects


class RankedTree(NamedTuple):
    tree: Tree
    probability: float | None  # Among the sentence's trees; None if the grammar has none


class ChartParser(TreeAnnotator):
    """What a chart offers beyond the best tree."""

    wanted: int  # Trees of each sentence to add to a Doc's `meta`
    has_probabilities = True

    @abstractmethod
    def charts(self, batch: Batch) -> Iterator[Parses | None]:
        """One for each sentence; None if it cannot have one."""

    def using(self, **changes: Any) -> Self:
        if "nbest" not in changes:
            return super().using(**changes)
        wanted = whole_number("nbest", changes.pop("nbest"), 0, MAX_NBEST)
        return replace(super().using(**changes), wanted=wanted)  # type: ignore[type-var]

    def _ranked(self, batch: Batch, n: int) -> list[tuple[Doc, list[list[RankedTree]]]]:
        charts = self.charts(batch) if len(batch.offsets) else ()
        return by_doc(batch, [list(self._best(parses, n)) if parses else [] for parses in charts])

    def _best(self, parses: Parses, n: int) -> Iterator[RankedTree]:
        for tree, score in islice(parses.ranked(), n):
            yield RankedTree(tree, parses.share(score) if self.has_probabilities else None)

    def annotate(self, batch: Batch, layer: str) -> None:
        super().annotate(batch, layer)
        for doc, sentences in self._ranked(batch, self.wanted) if self.wanted else ():
            doc.meta[f"{layer}_nbest"] = [
                [{"tree": str(tree), "probability": share} for tree, share in best]
                for best in sentences
            ]

    def nbest(self, given: Lists, n: int) -> list[list[Any]]:
        n = whole_number("n", n, 1, MAX_NBEST)
        docs = (pair for batch in list_batches(given) for pair in self._ranked(batch, n))
        return [sentences[0] if sentences else [] for _, sentences in docs]

    def marginals(self, given: Lists) -> list[Floats]:
        raise SpanwrightError("trees have no probabilities for each word. Use nbest.")

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        """Each sentence's tree against the next best, by the rules in which they differ."""
        self.annotate(batch, layer)
        if not self.has_probabilities or not len(batch.offsets):
            return []
        ((doc, charts),) = by_doc(batch, list(self.charts(batch)))
        decisions = []
        for (text, start, end, _), parses in zip(doc.sentences, charts, strict=True):
            if parses and parses.exist:
                decisions.append(Decision(layer, text, start, end, *_contrast(parses)))
        return decisions


def _contrast(parses: Parses) -> tuple[str, float, str | None, float | None, list[Evidence]]:
    (tree, ours), *others = islice(parses.explained(), 2)
    probability = parses.share(sum(ours.values()))
    if not others:
        return str(tree), probability, None, None, []
    rival, theirs = others[0]
    balance: dict[str, float] = {}  # A rule that only moves to other words is no evidence.
    for use in ours | theirs:
        balance[use.rule] = balance.get(use.rule, 0) + ours.get(use, 0) - theirs.get(use, 0)
    evidence = []
    for use in ours | theirs:
        words = " ".join(parses.words[use.start : use.end])
        evidence.append(Evidence(words, use.rule, ours.get(use, 0), theirs.get(use, 0)))
    evidence = [
        item for item in evidence if min(abs(item.difference), abs(balance[item.name])) > 1e-9
    ]
    evidence.sort(key=lambda item: -abs(item.difference))
    return str(tree), probability, str(rival), sum(item.difference for item in evidence), evidence


@dataclass(eq=False)
class GrammarParser(ChartParser):
    kind = "grammar"

    grammar: Grammar
    wanted: int = 0

    def __post_init__(self) -> None:
        self.info, self.functions, self.labels = {"learner": "rules"}, {}, self.grammar.categories
        self.has_probabilities = self.grammar.has_probabilities

    def charts(self, batch: Batch) -> Iterator[Parses | None]:
        for words in sentences_of(batch):
            found = self._chart(words)
            yield found if isinstance(found, Parses) else None

    def _chart(self, words: list[str]) -> Parses | str:
        """A chart with a tree in it, or why there is none."""
        try:
            parses = self.grammar.chart(words)
        except SpanwrightError as error:
            return str(error)
        return parses if parses.exist else self.grammar.no_parse(parses)

    def trees(self, batch: Batch) -> list[Tree]:
        trees = []
        for doc, sentences in by_doc(batch, sentences_of(batch)):
            for words in sentences:
                found = self._chart(words)
                if isinstance(found, Parses):
                    trees.append(next(found.ranked())[0])
                else:
                    warnings.warn(f"{doc.where()}: {found}", DataWarning, stacklevel=2)
                    trees.append(Tree(NO_PARSE, words))
        return trees

    def save(self, folder: Folder) -> dict[str, Any]:
        folder.put_json("grammar.json", {"rules": str(self.grammar)})
        return {}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        text = field(folder.get_json("grammar.json"), "rules", str)
        try:
            return cls(Grammar(f"{text}\n"))  # With a line break, it is never taken for a path.
        except SpanwrightError as error:
            raise ValueError(str(error)) from None


@dataclass(eq=False)
class PcfgParser(ChartParser):
    kind = "pcfg"

    grammar: TreebankGrammar
    tagger: Tagger
    info: dict[str, Any]
    wanted: int = 0

    def __post_init__(self) -> None:
        self.functions = self.tagger.functions
        self.labels = sorted({name for name in self.grammar.rules.names if name is not None})

    def _tagged(self, batch: Batch) -> Iterator[tuple[list[str], Floats]]:
        scores = self.tagger.scores(Inputs(batch.words, batch.bounds, batch.doc_bounds))
        chances = np.concatenate([self.tagger.posterior(some).marginals for some in scores])
        rows = (chances[start:end] for start, end in pairwise(batch.bounds.tolist()))
        return zip(sentences_of(batch), rows, strict=True)

    def charts(self, batch: Batch) -> Iterator[Parses | None]:
        for words, chances in self._tagged(batch):
            yield self.grammar.chart(words, chances) if len(words) <= MAX_WORDS else None

    def trees(self, batch: Batch) -> list[Tree]:
        return [self.grammar.parse(words, chances) for words, chances in self._tagged(batch)]

    def save(self, folder: Folder) -> dict[str, Any]:
        tagger = save_tagger(self.tagger, folder.folder("tagger"))
        return {**self.grammar.save(folder), "tagger": tagger, "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        tagger = load_tagger(
            field(record, "tagger", dict), folder.folder("tagger"), functions, where
        )
        grammar = TreebankGrammar.load(record, folder)
        require(grammar.tags == tagger.states, "the tagger's tags are not the grammar's")
        return cls(grammar, tagger, field(record, "training", dict))

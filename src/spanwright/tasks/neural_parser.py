"""`dependencies` with a neural net: it scores every arc, and the best tree is found exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np

from spanwright.arrays import Flags, Floats, Ints, runs, unflatten
from spanwright.decode.spanning import best_tree
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field, require, strings
from spanwright.neural.sequences import REST, Sequences, shares
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.chooser import merged
from spanwright.tasks.constituents import list_batches
from spanwright.tasks.dependencies import fill_arcs
from spanwright.tasks.network import CHUNK, MAX_LABELS
from spanwright.tasks.neural_scorer import SharedNet
from spanwright.tasks.parser import attachment_names, explained_sentences

if TYPE_CHECKING:
    from spanwright.neural.arcs import ArcHead

MAX_WORDS = 1000  # A longer sentence is parsed in parts.
_TEMPERATURE = 2.0  # After many passes, a parser is far too sure.
_TRIED, _PULL = np.geomspace(0.5, 8, 25), 10.0  # As in calibration.py
_ENOUGH = 3 * CHUNK  # Held-out words to calibrate on


class Choices(NamedTuple):
    """For some words: the scores of their heads or of their relations, and which were taken."""

    scores: Floats
    taken: Ints

    def probabilities(self, temperature: float) -> Floats:
        found: Floats = np.exp((self.scores - self.scores.max(axis=1, keepdims=True)) / temperature)
        found /= found.sum(axis=1, keepdims=True)
        return found

    def chances(self, temperature: float) -> Floats:
        return self.probabilities(temperature)[np.arange(len(self.taken)), self.taken]


class Part(NamedTuple):
    """A parsed sentence, or some of a long one."""

    heads: Ints  # Within the sentence, from 1; 0 for its root
    arcs: Choices
    relations: Choices


@dataclass(eq=False)
class NeuralParser(Annotator):
    """Fills the token layers "head" and "deprel", with their probabilities."""

    task, kind = "dependencies", "neural-dependencies"

    shared: SharedNet
    place: int  # Of its head
    labels: list[str]
    allowed: Flags  # (2, labels): for a word under another, and for a root
    info: dict[str, Any]
    temperatures: tuple[float, ...] = (_TEMPERATURE,) * 2  # Of heads, and of relations
    layer: str = "dependencies"

    def __post_init__(self) -> None:
        self.functions, self._head = {}, cast("ArcHead", self.shared.net.heads[self.place])

    def using(self, **changes: Any) -> Self:
        if "beam" in changes:
            raise SpanwrightError("a neural parser finds the best tree exactly. Leave beam out.")
        return super().using(**changes)

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError("the parser gives only its best tree. explain() shows the rivals.")

    def _sentence(self, rows: Floats) -> Iterator[Part]:
        """The root of each later part depends on that of the first."""
        root = None
        for words in np.array_split(np.arange(len(rows)), -(-len(rows) // MAX_WORDS)):
            scores = self._head.arc_scores(rows[words])
            arcs = Choices(scores, best_tree(scores))
            heads = words[arcs.taken]
            root = heads[heads == words][0] if root is None else root
            heads[heads == words] = root
            scores = self._head.relation_scores(rows, words, heads)
            scores[~self.allowed[(words == root).astype(int)]] = -np.inf
            relations = Choices(scores, scores.argmax(axis=1))
            yield Part(np.where(words == root, 0, heads + 1), arcs, relations)

    def _parts(self, batch: Batch) -> Iterator[Part]:
        """The runs of sentences are those of a Network, so the taggers' pass serves here too."""
        for first, last in runs(batch.bounds, CHUNK):
            bounds = batch.bounds[first : last + 1]
            words, bounds = batch.words.take(slice(bounds[0], bounds[-1])), bounds - bounds[0]
            rows = self.shared.scores(self.place, Sequences.of(words, bounds))
            for start, end in pairwise(bounds.tolist()):
                yield from self._sentence(rows[start:end])

    def _arcs(self, part: Part) -> list[tuple[int, str]]:
        names = map(self.labels.__getitem__, part.relations.taken.tolist())
        return list(zip(part.heads.tolist(), names, strict=True))

    def annotate(self, batch: Batch, layer: str) -> None:
        arcs, chances = list[tuple[int, str]](), [np.zeros((2, 0), np.float32)]
        for part in self._parts(batch):
            arcs += self._arcs(part)
            chances.append(np.array(list(map(Choices.chances, part[1:], self.temperatures))))
        heads = np.array([head for head, _ in arcs], np.int64)
        fill_arcs(batch, heads, [relation for _, relation in arcs], *np.hstack(chances))

    def predict(self, given: Lists) -> list[Any]:
        found: list[Any] = []
        for batch in list_batches(given):
            found += unflatten(list(chain(*map(self._arcs, self._parts(batch)))), batch.doc_bounds)
        return found

    def marginals(self, given: Lists) -> list[Floats]:
        """Of each word's relations, under the head that it gets."""
        found: list[Floats] = []
        for batch in list_batches(given):
            rows = [x.relations.probabilities(self.temperatures[1]) for x in self._parts(batch)]
            whole = np.concatenate([np.zeros((0, len(self.labels)), np.float32), *rows])
            found += np.split(whole, batch.doc_bounds[1:-1])
        return found

    def calibrated(self, batch: Batch, heads: list[str], relations: list[str] | None) -> Self:
        """At the temperatures that have the least log loss on words with these right answers."""
        losses, done = np.tile(_PULL * np.log(_TRIED / _TEMPERATURE) ** 2, (2, 1)), 0
        for part in self._parts(batch):
            given, mine = np.array(self._arcs(part), str).T, slice(done, done + len(part.heads))
            for loss, choices, ours, gold in zip(
                losses, part[1:], given, (heads, relations), strict=True
            ):
                if gold:
                    sure = np.array(list(map(choices.chances, _TRIED))).clip(1e-4, 1 - 1e-4)
                    loss -= np.log(np.where(ours == gold[mine], sure, 1 - sure)).sum(axis=1)
            if (done := mine.stop) >= _ENOUGH:
                break
        return replace(self, temperatures=tuple(_TRIED[losses.argmin(axis=1)].round(3).tolist()))

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        """For each word: its head, and then its relation."""
        found = []
        for _, texts, places in explained_sentences(batch, layer):
            names, copies = Sequences.of_lists([texts]).hiding(0)
            rows = self.shared.net.scores(copies)[self.place].reshape(
                1 + len(names), len(texts), -1
            )
            (part,), words = self._sentence(rows[0]), np.array(list(places), np.int64)
            heads, names = part.arcs.taken[words], [REST, *names]
            arcs = shares(np.array([self._head.arc_scores(x)[words] for x in rows]))
            relations = shares(
                np.array([self._head.relation_scores(x, words, heads) for x in rows])
            )
            *under, root = attachment_names(texts)
            for n, (word, place) in enumerate(places.items()):
                for choices, temperature, terms, labels in zip(
                    part[1:], self.temperatures, (arcs[:, n], relations[:, n]),
                    ([*under[:word], root, *under[word + 1 :]], self.labels), strict=True,
                ):  # fmt: skip
                    mine = Choices(choices.scores[[word]], choices.taken[[word]])
                    found.append(_decided(mine, temperature, terms, names, labels, place))
        return found

    def save(self, folder: Folder) -> dict[str, Any]:
        folder.put("allowed.u8", self.allowed)
        folder.put("temperatures.f64", np.array(self.temperatures))
        net = self.shared.save(folder)
        return {"labels": self.labels, "net": net, "place": self.place, "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        labels = strings(record, "labels")
        require(0 < len(set(labels)) == len(labels) <= MAX_LABELS, "the labels are wrong")
        shared = SharedNet.load(field(record, "net", int), folder, where)
        shared.check(record["place"], "arcs", len(labels))
        allowed = folder.get("allowed.u8", 2, len(labels)) > 0
        require(allowed.any(axis=1).all(), "no label is allowed")
        temperatures = tuple(folder.get("temperatures.f64", 2).tolist())
        require(all(0.01 < x < 1000 for x in temperatures), "a temperature is wrong")
        info, layer = field(record, "training", dict), field(record, "layer", str)
        return cls(shared, record["place"], labels, allowed, info, temperatures, layer)


def _decided(
    word: Choices, temperature: float, terms: Floats, names: list[str], labels: list[str],
    place: Decision,
) -> Decision:  # fmt: skip
    """One word's choice against its best other one. The named `terms` sum to its scores."""
    (taken,), others = word.taken, word.scores[0].copy()
    others[taken] = -np.inf
    place = place._replace(label=labels[taken], probability=float(word.chances(temperature)[0]))
    if others[rival := int(others.argmax())] == -np.inf:
        return place
    both = terms[:, [taken, rival]].T.tolist()
    evidence = merged(list(zip(names, *both, strict=True)))
    margin = sum(item.difference for item in evidence)
    return place._replace(runner_up=labels[rival], margin=margin, evidence=evidence)

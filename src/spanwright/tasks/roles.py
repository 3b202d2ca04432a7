"""The task `roles`: predicates, their rolesets or frames, and their arguments."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from spanwright import spans
from spanwright.arrays import Ints, bounds_of, unflatten
from spanwright.doc import Doc, FrameLayer, SpanLayer
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.explanation import Decision, Strongest
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field, require
from spanwright.roles import atoms, explaining, paths
from spanwright.roles.atoms import Given
from spanwright.roles.finder import sites_of
from spanwright.roles.labeller import Labelled, Labeller
from spanwright.roles.labelling import NO_ROLE
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.constituents import list_batches
from spanwright.tasks.predicates import Finder, Predicates
from spanwright.tasks.role_text import Reader

_AT_ONCE = 2048  # Predicates whose candidates are in memory together


class Proposition(NamedTuple):
    """What `predict` gives. Starts and ends count words."""

    start: int
    end: int
    name: str
    arguments: list[tuple[int, int, str]]


def given_places(doc: Doc) -> Ints:
    """The words of the predicates that a Doc has, each kept within one sentence."""
    assert doc.frame_layer is not None
    places, bounds = spans.covering_tokens(doc, doc.frame_layer.predicates), doc.sentence_bounds
    for n in np.flatnonzero(places[:, 0] >= places[:, 1]).tolist():
        start, end = doc.frame_layer.predicates.offsets[n]
        raise CorpusError(
            f"{doc.where()}: the target from {start} to {end} covers no word. Correct its offsets."
        )
    places[:, 1] = np.minimum(places[:, 1], bounds[bounds.searchsorted(places[:, 0], "right")])
    return places


@dataclass(eq=False)
class RoleLabeller(Annotator):
    """A Doc that has frames keeps their predicates' places, and gets new names and arguments."""

    task = kind = "roles"
    parses = True

    reader: Reader
    finder: Finder
    labeller: Labeller
    info: dict[str, Any]
    layer: str = "roles"
    recall: float = 0.0

    def __post_init__(self) -> None:
        self.labels, self.functions = self.labeller.inventory.names, {}

    def using(self, **changes: Any) -> Self:
        beam = {"beam": changes.pop("beam")} if "beam" in changes else {}
        reader = replace(self.reader, parsing=self.reader.parsing.using(**beam))
        recall = changes.pop("recall", self.recall)
        return replace(super().using(**changes), reader=reader, recall=recall)

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError(
            "roles have no labels of tokens. doc.frames has their probabilities."
        )

    def _predicates(self, batch: Batch, by_own_trees: bool) -> tuple[Predicates, Given]:
        text, words = (
            self.reader.text(batch, by_own_trees),
            list(map(str.lower, batch.words.column())),
        )
        is_free = np.array([doc.frame_layer is None for doc in batch.docs])
        marked = [
            given_places(doc) + first
            for doc, first in zip(batch.docs, batch.doc_bounds.tolist(), strict=False)
            if doc.frame_layer is not None
        ]
        sites = sites_of(
            self.finder.proposer.targets, words, batch.bounds,
            is_free.repeat(np.diff(batch.doc_bounds)),
            np.concatenate([np.zeros((0, 2), np.int64), *marked]),
        )  # fmt: skip
        found = self.finder.find(text, words, batch.bounds, sites)
        own = self.reader.words.of_predicates(found.names)
        return found, Given(text, batch.bounds, found.places, own, by_own_trees)

    def _labelled(self, found: Predicates, given: Given) -> list[tuple[int, Labelled]]:
        """For each run of predicates, the first one's number."""
        return [
            (first, self.labeller.label(given.take(part), found.names[part], self.recall))
            for first in range(0, len(found.names) + 1, _AT_ONCE)
            for part in [slice(first, first + _AT_ONCE)]
        ]

    def annotate(self, batch: Batch, layer: str, by_own_trees: bool = False) -> None:
        if not len(batch.offsets):
            for doc in batch.docs:
                nothing = spans.of_tokens(doc, np.zeros((0, 2), np.int64), [])
                doc.frame_layer = FrameLayer(nothing, nothing, bounds_of([]))
            return
        found, given = self._predicates(batch, by_own_trees)
        runs = [
            [
                array[x.roles != NO_ROLE]
                for array in (x.found.owners + first, x.found.places, x.roles, x.chances)
            ]
            for first, x in self._labelled(found, given)
        ]
        owners, places, roles, chances = map(np.concatenate, zip(*runs, strict=True))
        labels = np.array(self.labels, object)[roles].tolist()
        bounds, done = owners.searchsorted(np.arange(len(found.names) + 1)), 0
        owned = pairwise(found.places[:, 0].searchsorted(batch.doc_bounds).tolist())
        for doc, shift, (low, high) in zip(
            batch.docs, batch.doc_bounds.tolist(), owned, strict=False
        ):
            mine, part = slice(bounds[low], bounds[high]), slice(low, high)
            predicates = spans.of_tokens(
                doc, found.places[part] - shift, found.names[part], found.chances[part]
            )
            if doc.frame_layer is not None:
                predicates = _as_given(
                    predicates, doc.frame_layer.predicates, found.wanted[part] - done
                )
                done += high - low
            arguments = spans.of_tokens(doc, places[mine] - shift, labels[mine], chances[mine])
            doc.frame_layer = FrameLayer(
                predicates, arguments, bounds[low : high + 1] - bounds[low]
            )

    def predict(self, given: Lists) -> list[Any]:
        found = []
        for batch in list_batches(given):
            self.annotate(batch, self.layer)
            for predicates, arguments, bounds in filter(
                None, (doc.frame_layer for doc in batch.docs)
            ):
                named = zip(_listed(predicates), unflatten(_listed(arguments), bounds), strict=True)
                found.append([Proposition(*predicate, some) for predicate, some in named])
        return found

    def _value(self, atom: str, number: int) -> str:
        if atom in paths.NAMES:
            return self.labeller.spelled(number, self.reader.words.symbols)
        return self.reader.value(atom, number, self.labels)

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        """Each predicate, and then its arguments."""
        if not len(batch.offsets):
            return []

        def blank(place: Ints, label: str, chance: float) -> Decision:
            start, end = int(batch.offsets[place[0], 0]), int(batch.offsets[place[1] - 1, 1])
            text = batch.docs[0].text[start:end]
            return Decision(layer, text, start, end, label, float(chance), None, None, [])

        found, given = self._predicates(batch, False)
        blanks = list(map(blank, found.places, found.names, found.chances))
        decisions = [[decision] for decision in self.finder.explain(found, blanks, self._value)]
        for first, labelled in self._labelled(found, given):
            for c in np.flatnonzero(labelled.roles != NO_ROLE).tolist():
                if not batch.in_focus(*labelled.found.places[c]):
                    continue
                mine = decisions[first + labelled.found.owners[c]]
                label = f"{self.labels[labelled.roles[c]]} of {mine[0].text}"
                rival, evidence = explaining.against_rival(self.labeller, labelled, c, self._value)
                mine.append(
                    blank(labelled.found.places[c], label, labelled.chances[c])._replace(
                        runner_up=rival,
                        margin=sum(e.difference for e in evidence),
                        evidence=evidence,
                    )
                )
        return [decision for some in decisions for decision in some]

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        return explaining.strongest(self.labeller, layer, top, self._value)

    def save(self, folder: Folder) -> dict[str, Any]:
        self.finder.save(folder.folder("predicates"))
        self.labeller.save(folder.folder("arguments"))
        folder.put_json("reader.json", self.reader.save(folder), indent=None)
        return {"recall": self.recall, "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        reader = Reader.load(folder.get_json("reader.json"), folder, functions, where)
        require(abs(field(record, "recall", float)) < 1e6, "the recall is wrong")
        return cls(
            reader, Finder.load(folder.folder("predicates"), reader),
            Labeller.load(folder.folder("arguments"), reader.sizes(atoms.ATOMS, atoms.NUMBERS)),
            field(record, "training", dict), field(record, "layer", str), record["recall"],
        )  # fmt: skip


def _listed(layer: SpanLayer) -> list[tuple[int, int, str]]:
    assert layer.tokens is not None
    return list(zip(*layer.tokens.T.tolist(), layer.labels, strict=True))


def _as_given(found: SpanLayer, given: SpanLayer, order: Ints) -> SpanLayer:
    """With the targets as the input had them, but nothing else of its analysis."""
    extras: list[dict[str, Any]] = [
        {key: extra[key] for key in ("target", "row") if key in extra}
        for extra in (map(given.extras.__getitem__, order.tolist()) if given.extras else ())
    ]
    return found._replace(offsets=given.offsets[order], extras=extras or None)

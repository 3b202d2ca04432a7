"""What `dependencies` and `constituents` share: from words to labelled trees, and the reasons."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Ids, Ints, runs
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision, Evidence, Strongest
from spanwright.features.templates import Functions
from spanwright.features.tuples import Tuples
from spanwright.features.vectors import WordVectors
from spanwright.modelfile import Folder, field, require, strings
from spanwright.parsing import atoms, beam
from spanwright.parsing.labeller import GROUPS, ArcFeatures
from spanwright.parsing.perceptron import SCALE
from spanwright.parsing.states import ACTIONS
from spanwright.parsing.words import Words
from spanwright.tasks.batch import Batch
from spanwright.tasks.chooser import Chooser
from spanwright.tasks.network import MAX_LABELS
from spanwright.tasks.tag import Tagger
from spanwright.tasks.tagged import batch_tags, load_tagger, save_tagger

BEAM, MAX_BEAM = 16, 256
MAX_STATES = 50_000_000  # That one sentence's search may need
MAX_EXPLAINED = 300  # Words in a sentence
_MARGIN = 110 * SCALE  # A parse that trails by more is dropped from the beam.
_CHUNK = 1 << 12  # Arcs labelled at once


@dataclass(eq=False)
class Lexicon:
    """Gives words their attributes. The three taggers give the tag, the fine tag and the role."""

    words: Words
    taggers: Sequence[Tagger]

    @property
    def vectors(self) -> WordVectors | None:
        """Those that its taggers read."""
        return self.taggers[0].network.recipe.resources.vector

    def table(self, ids: Ids, tags: Sequence[Ids]) -> Ids:
        """As parsing/atoms.py reads it"""
        table = np.zeros((len(ids) + 1, len(atoms.ATTRIBUTES)), np.int32)
        for column, values in enumerate([ids, *(some + 1 for some in tags)]):
            table[:-1, column] = values
        return table

    def read(self, batch: Batch) -> Ids:
        return self.table(
            self.words.ids(batch.words)[0], [batch_tags(x, batch) for x in self.taggers]
        )

    def tuples(self, of_states: Sequence[str], of_arcs: Sequence[str]) -> tuple[Tuples, Tuples]:
        counts = [self.words.count, *(len(tagger.states) + 1 for tagger in self.taggers)]
        return (
            Tuples(of_states, atoms.sizes_of(atoms.STATE_WORDS, atoms.STATE_NUMBERS, counts)),
            Tuples(of_arcs, atoms.sizes_of(atoms.ARC_WORDS, atoms.ARC_NUMBERS, counts)),
        )

    def value(self, atom: str, number: int) -> str:
        attribute = atom.partition(".")[2]
        if attribute not in atoms.ATTRIBUTES:
            return str(number)
        if attribute == "word" or not number:
            return self.words.names[number]
        return self.taggers[atoms.ATTRIBUTES.index(attribute) - 1].states[number - 1]


def attachment_names(texts: list[str]) -> list[str]:
    return [*(f"under {text}" for text in texts), "the root"]


def explained_sentences(
    batch: Batch, layer: str
) -> Iterator[tuple[int, list[str], dict[int, Decision]]]:
    """Each one in focus: its start, its words, and a blank decision for each word in focus."""
    texts, offsets = batch.words.column(), batch.offsets.tolist()
    for start, end in zip(batch.bounds[:-1].tolist(), batch.bounds[1:].tolist(), strict=True):
        if not batch.in_focus(start, end):
            continue
        if end - start > MAX_EXPLAINED:
            raise SpanwrightError(
                f"explain takes sentences of up to {MAX_EXPLAINED} words. Shorten it."
            )
        places = {
            t - start: Decision(layer, texts[t], first, last, "", None, None, None, [])
            for t, (first, last) in enumerate(offsets[start:end], start)
            if batch.in_focus(t, t + 1)
        }
        yield start, texts[start:end], places


class Parse(NamedTuple):
    heads: Ints  # Within each sentence, from 1; 0 for its root
    labels: list[list[str]]  # Each layer's, for all the words


@dataclass(eq=False)
class Parser:
    lexicon: Lexicon
    tuples: Tuples
    features: Ints  # In rising order
    weights: np.ndarray  # (features, actions)
    crossing: bool  # Whether arcs may cross
    arcs: ArcFeatures
    choosers: list[Chooser]
    labels: list[list[str]]

    @cached_property
    def _model(self) -> beam.Model:
        return beam.Model.of(self.tuples.layout, self.features, self.weights, self.crossing)

    def heads(self, words: Ids, bounds: Ints, width: int) -> Ids:
        if (longest := int(np.diff(bounds).max(initial=0))) * 4 * (width + 1) > MAX_STATES:
            raise SpanwrightError(
                f"a sentence has {longest:,} words, but with a beam of {width} the limit is "
                f"{MAX_STATES // (4 * width + 4):,}. Split it, or narrow the --beam."
            )
        return beam.parse(self._model, words, bounds, width, _MARGIN)

    def parse(self, batch: Batch, width: int) -> Parse:
        """Found once for each batch, however many annotators read it."""
        if (self, width) not in batch.shared:
            words = self.lexicon.read(batch)
            heads = self.heads(words, batch.bounds, width)
            batch.shared[self, width] = self.labelled(heads, words, batch.bounds)
        found: Parse = batch.shared[self, width]
        return found

    def labelled(self, heads: Ids, words: Ids, bounds: Ints) -> Parse:
        chosen = [list[str]() for _ in self.choosers]
        arcs = atoms.read_arcs(heads, bounds, words)
        for first, last in runs(np.arange(len(heads) + 1), _CHUNK):
            bags = self.arcs.bags(heads[first:last], arcs[first:last], first)
            for found, chooser, names in zip(chosen, self.choosers, self.labels, strict=True):
                found += np.array(names, object)[chooser.logits(bags).argmax(axis=1)].tolist()
        return Parse(np.maximum(heads + 1 - bounds[:-1].repeat(np.diff(bounds)), 0), chosen)

    def _terms(self, derivation: beam.Derivation) -> dict[tuple[int, int], int]:
        """What each feature gave each action, in all."""
        features = self.tuples.features(derivation.atoms)
        rows, terms = self.features.searchsorted(features), defaultdict[tuple[int, int], int](int)
        is_known = np.append(self.features, -1)[rows] == features
        for row, step in zip(rows[is_known].tolist(), is_known.nonzero()[0].tolist(), strict=True):
            action = int(derivation.actions[step])
            terms[row, action] += int(self.weights[row, action])
        return terms

    def _term_name(self, row: int, action: int) -> str:
        return f"{ACTIONS[action]}: {self.tuples.name(int(self.features[row]), self.lexicon.value)}"

    def _attachments(
        self, words: Ids, texts: list[str], places: dict[int, Decision], width: int
    ) -> Iterator[Decision]:
        """Some words' heads, against the best parse that the search finds without that arc."""
        best = beam.derive(self._model, words, width, beam.Search(_MARGIN))
        ours, names = self._terms(best), attachment_names(texts)
        for word, place in places.items():
            head = int(best.heads[word])
            if len(texts) == 1:
                yield place._replace(label=names[head])
                return
            rival = beam.derive(self._model, words, width, beam.Search(_MARGIN, 0, word, head))
            theirs = self._terms(rival)
            evidence = [
                Evidence("", self._term_name(*key), ours[key] / SCALE, theirs[key] / SCALE)
                for key in sorted({*ours, *theirs})
                if ours[key] != theirs[key]
            ]
            evidence.sort(key=lambda item: -abs(item.difference))
            yield place._replace(
                label=names[head], runner_up=names[rival.heads[word]],
                margin=(best.score - rival.score) / SCALE, evidence=evidence,
            )  # fmt: skip

    def explain(self, batch: Batch, layer: str, width: int) -> Iterator[Decision]:
        """For each word: its head, and then its label in the first layer."""
        table = self.lexicon.read(batch)
        for start, texts, places in explained_sentences(batch, layer):
            words, bounds = table[np.r_[start : start + len(texts), -1]], np.array([0, len(texts)])
            heads = self.heads(words, bounds, width)
            bags = self.arcs.bags(heads, atoms.read_arcs(heads, bounds, words), 0)
            attachments = self._attachments(words, texts, places, width)
            for word, attachment in zip(places, attachments, strict=True):
                yield attachment
                found = self.choosers[0].decisions(
                    bags, word, self.labels[0], self._arc_name, places[word]
                )
                yield from (decision._replace(probability=None) for decision in found)

    def _arc_name(self, row: int) -> str:
        return self.arcs.name(row, self.lexicon.value)

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        found, centred = [], (self.weights - self.weights.mean(axis=1, keepdims=True)) / SCALE
        for action, column in zip(ACTIONS, centred.T, strict=True):
            rows = np.argsort(-column, kind="stable")[:top]
            names = (self.tuples.name(x, self.lexicon.value) for x in self.features[rows].tolist())
            found.append(
                Strongest(layer, action, list(zip(names, column[rows].tolist(), strict=True)))
            )
        chooser, rows = self.choosers[0], np.arange(GROUPS + 1, self.arcs.row_count)
        labels = dict(enumerate(self.labels[0]))
        return [
            *found,
            *chooser.strongest(rows, labels, self._arc_name, layer, "", top, chooser.head.table()),
        ]

    def save_actions(self, folder: Folder) -> None:
        folder.put("feature_steps.i64", np.diff(self.features, prepend=0))
        folder.put("action_weights.i16", self.weights)

    @staticmethod
    def load_actions(folder: Folder, tuples: Tuples) -> tuple[Ints, np.ndarray]:
        features = np.cumsum(folder.get("feature_steps.i64"))
        require(tuples.is_valid(features), "a feature is wrong")
        return features, folder.get("action_weights.i16").reshape(len(features), len(ACTIONS))

    def save(self, folder: Folder) -> None:
        self.lexicon.words.save(folder)
        self.save_actions(folder)
        folder.put("arc_features.i64", self.arcs.features)
        layers = []
        for number, (chooser, labels) in enumerate(zip(self.choosers, self.labels, strict=True)):
            own = folder.folder(number)
            own.put("allowed.u8", np.asarray(chooser.allowed))
            layers.append({"labels": labels, **chooser.save(own)})
        taggers = enumerate(self.lexicon.taggers)
        record = {
            "taggers": [save_tagger(tagger, folder.folder(f"tagger{n}")) for n, tagger in taggers],
            "state_templates": self.tuples.templates,
            "arc_templates": self.arcs.tuples.templates,
            "crossing": self.crossing,
            "layers": layers,
        }
        folder.put_json("parser.json", record)

    @classmethod
    def load(cls, folder: Folder, functions: Functions, where: str) -> "Parser":
        record = folder.get_json("parser.json")
        records = enumerate(field(record, "taggers", list))
        taggers = [
            load_tagger(x, folder.folder(f"tagger{n}"), functions, where) for n, x in records
        ]
        lexicon = Lexicon(Words.load(folder), taggers)
        of_states, of_arcs = lexicon.tuples(
            strings(record, "state_templates"), strings(record, "arc_templates")
        )
        features, weights = cls.load_actions(folder, of_states)
        arcs = ArcFeatures(of_arcs, folder.get("arc_features.i64"))
        require(of_arcs.is_valid(arcs.features), "a feature is wrong")
        choosers, labels = [], [strings(layer, "labels") for layer in field(record, "layers", list)]
        require(
            labels and all(0 < len(names) <= MAX_LABELS for names in labels), "the labels are wrong"
        )
        for number, names in enumerate(labels):
            own = folder.folder(number)
            allowed = own.get("allowed.u8", GROUPS, len(names)) > 0
            choosers.append(
                Chooser.load(record["layers"][number], own, arcs.row_count, len(names), allowed)
            )
            require(allowed.any(axis=1).all() and not choosers[-1].multiple, "no label is allowed")
        return cls(
            lexicon,
            of_states,
            features,
            weights,
            field(record, "crossing", bool),
            arcs,
            choosers,
            labels,
        )

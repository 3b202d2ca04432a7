"""Lemmas and morphological features: for each word, the best of a few proposed labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints, bounds_of, runs, unflatten
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision, Evidence, Strongest
from spanwright.features.templates import Functions
from spanwright.learn.ranking import NO_PART, Items, Menus, Ranking, Tallies, choose, propose
from spanwright.modelfile import Folder, field, require, strings
from spanwright.simd import LANES
from spanwright.strings import Strings
from spanwright.tasks import lists
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.inventories import Combinations, Inventory, Lemmas
from spanwright.tasks.lookup import Lookup, Tagged
from spanwright.tasks.network import Inputs
from spanwright.tasks.tag import Tagger, fill_tokens
from spanwright.tasks.tagged import batch_tags, load_tagger, save_tagger, tag_ids
from spanwright.weights import Weights

ENOUGH = 8  # A word that had one label this often with the same tags, and no other, keeps it.
WORD_KEY = 1  # The place of the key that is the word alone
_CHUNK = 1 << 15  # Tokens that `predict` takes at once
_SHOWN_PARTS = 20


class _Choices(NamedTuple):
    menus: Menus  # Of each type
    entries: Ints  # The one that each token takes
    chances: Floats


@dataclass(eq=False)
class Ranker(Annotator):
    """See learn/ranking.py. `keys` propose each word's labels, and `features` rank them."""

    default_layer: ClassVar[str]
    inventory_class: ClassVar[type[Inventory]]

    layer: str
    taggers: list[Tagger]
    inventory: Inventory
    keys: Lookup
    tallies: Tallies
    features: Lookup
    parts: Ids
    part_names: list[str]  # Of the first columns, which no two parts share
    weights: Weights
    hint_weights: Floats
    info: dict[str, Any]

    def __post_init__(self) -> None:
        self.functions = {k: f for tagger in self.taggers for k, f in tagger.functions.items()}
        self.labels = []

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.parts, self.weights.dense(), self.hint_weights)

    @cached_property
    def _tag_names(self) -> list[Strings]:
        return [Strings.of(tagger.states) for tagger in self.taggers]

    def _read(self, batch: Batch) -> Tagged:
        tags = [batch_tags(tagger, batch) for tagger in self.taggers]
        return Tagged.of(batch.words, batch.bounds, tags, self._tag_names, self.keys.plan)

    def _choose(self, tagged: Tagged) -> _Choices:
        menus = propose(self.tallies, self.keys.of_types(tagged), len(self.parts), ENOUGH)
        menus = self.inventory.vetted(menus, tagged.words, tagged.tags)
        entries, chances = menus.bounds[tagged.tokens], np.ones(len(tagged.tokens), np.float32)
        focus = np.flatnonzero((menus.sizes > 1)[tagged.tokens])
        items = Items(self.features.of_tokens(tagged, focus), tagged.tokens[focus])
        entries[focus], chances[focus] = choose(items, menus, self._ranking)
        return _Choices(menus, entries, chances)

    def _values(self, tagged: Tagged, menus: Menus, entries: Ints) -> list[str]:
        """What the entries say. Each makes one Python string, however many tokens take it."""
        is_used = np.zeros(len(menus.labels), np.bool_)
        is_used[entries] = True
        used = np.flatnonzero(is_used)
        spelled = self.inventory.spell(tagged.words.take(menus.owners[used]), menus.labels[used])
        places = bounds_of(is_used)[entries]
        values: list[str] = np.array(spelled.column(), object)[places].tolist()
        return values

    def annotate(self, batch: Batch, layer: str) -> None:
        menus, entries, chances = self._choose(tagged := self._read(batch))
        fill_tokens(batch, layer, self._values(tagged, menus, entries), chances)

    def baseline(self, batch: Batch) -> tuple[Flags, list[str]]:
        """Whether each word was in training, and its commonest label there, or else label 0."""
        tagged = self._read(batch)
        rows = self.keys.of_types(tagged)[:, WORD_KEY]
        starts = self.tallies.bounds[rows]
        known, usual = self.tallies.bounds[rows + 1] > starts, np.zeros(len(rows), np.int32)
        usual[known] = self.tallies.labels[starts[known]]
        values = self.inventory.spell(tagged.words, usual).take(tagged.tokens).column()
        return known[tagged.tokens], values

    def predict(self, given: Lists) -> list[list[str]]:
        sentences = lists.as_lists(given.sentences, "sentences")
        sentences = given._replace(sentences=sentences).only_items(f"the layer {self.layer}")
        (words, bounds), values = lists.to_tokens(sentences, None, ()), list[str]()
        for first, last in runs(bounds, _CHUNK):
            some = words.take(slice(bounds[first], bounds[last])).packed()
            edges = bounds[first : last + 1] - bounds[first]
            tags = [tag_ids(tagger, Inputs(some, edges, edges)) for tagger in self.taggers]
            tagged = Tagged.of(some, edges, tags, self._tag_names, self.keys.plan)
            menus, entries, _ = self._choose(tagged)
            values += self._values(tagged, menus, entries)
        return unflatten(values, bounds)

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError(
            f"the layer {self.layer} weighs only a few labels for each word, so it has no "
            "marginals or n-best lists. Use a Doc's token_scores, or explain()."
            + " Or train it with learner='crf'."
            * (self.task == "tag")
        )

    # Explanations

    def _name(self, lookup: Lookup, row: int) -> str:
        name = lookup.table.name(row)
        for number, tagger in enumerate(self.taggers, 1):
            name = name.replace(f"$tag{number}[", f"{tagger.layer}[")
        return name

    def _terms(
        self, tagged: Tagged, menus: Menus, tokens: list[int]
    ) -> Iterator[tuple[Ints, list[str], Floats]]:
        """For each token given: its entries, its terms' names, and what each adds to each."""
        keys = self.keys.of_types(tagged)
        features = self.features.of_tokens(tagged, np.arange(len(tagged.tokens)))
        own = self.inventory.hint_names
        lanes = [*range(keys.shape[1]), *range(LANES - len(own), LANES)]
        for menu, rows in zip(tagged.tokens[tokens].tolist(), features[tokens], strict=True):
            entries = np.arange(*menus.bounds[menu : menu + 2])
            parts = self.parts[menus.labels[entries]]
            mine = self._ranking.weights[rows]
            weights = (mine[:, parts] * (parts != NO_PART)).sum(axis=2)
            trust = self.hint_weights + mine[:, -LANES:].sum(axis=0)
            hints = (menus.hints[entries] * trust).T[lanes]
            names = [self._name(self.features, row) for row in rows.tolist()]
            names += [f"how usual with {self._name(self.keys, row)}" for row in keys[menu].tolist()]
            yield entries, [*names, *own], np.vstack([weights, hints])

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        menus, chosen, chances = self._choose(tagged := self._read(batch))
        words, decisions = batch.words.column(), []
        values = self._values(tagged, menus, np.arange(len(menus.labels)))
        tokens = [t for t in range(len(words)) if batch.in_focus(t, t + 1)]
        for t, (entries, names, terms) in zip(
            tokens, self._terms(tagged, menus, tokens), strict=True
        ):
            (start, end), value = batch.offsets[t].tolist(), values[chosen[t]]
            decision = Decision(
                layer, words[t], start, end, value, float(chances[t]), None, None, []
            )
            if len(entries) > 1:
                best = chosen[t] - entries[0]
                rival = np.where(entries == chosen[t], -np.inf, terms.sum(axis=0)).argmax()
                found = zip(names, terms[:, [best, rival]].tolist(), strict=True)
                evidence = [Evidence(words[t], name, a, b) for name, (a, b) in found if a != b]
                evidence.sort(key=lambda e: -abs(e.difference))
                margin = sum(e.difference for e in evidence)
                decision = decision._replace(
                    runner_up=values[entries[rival]], margin=margin, evidence=evidence
                )
            decisions.append(decision)
        return decisions

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        """For the commonest parts of labels."""
        found = []
        for name, column in zip(
            self.part_names[:_SHOWN_PARTS], self._ranking.weights.T, strict=False
        ):
            rows = [r for r in np.argsort(-column, kind="stable")[:top].tolist() if column[r] > 0]
            named = [(self._name(self.features, row), float(column[row])) for row in rows]
            found.append(Strongest(layer, name, named))
        return found

    # Files

    def save(self, folder: Folder) -> dict[str, Any]:
        self.inventory.save(folder)
        folder.put("key_sizes.u8", np.diff(self.tallies.bounds))
        folder.put("key_labels.i32", self.tallies.labels)
        folder.put("key_counts.u32", self.tallies.counts)
        folder.put("key_totals.u32", self.tallies.totals)
        folder.put("parts.i16", self.parts)
        folder.put("hint_weights.f32", self.hint_weights)
        folder.put_weights(self.weights)
        taggers = enumerate(self.taggers, 1)
        return {
            "taggers": [save_tagger(tagger, folder.folder(f"tag{n}")) for n, tagger in taggers],
            "keys": self.keys.save(folder.folder("keys")),
            "features": self.features.save(folder.folder("features")),
            "columns": self.weights.label_count,
            "part_names": self.part_names,
            "training": self.info,
        }

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        taggers = [
            load_tagger(tagger, folder.folder(f"tag{n}"), functions, where)
            for n, tagger in enumerate(field(record, "taggers", list), 1)
        ]
        keys, features = (
            Lookup.load(field(record, name, dict), folder.folder(name), len(taggers))
            for name in ("keys", "features")
        )
        inventory, columns = cls.inventory_class.load(folder), field(record, "columns", int)
        info = field(record, "training", dict)
        require(isinstance(info["column"], str | None), "the column is wrong")
        room = LANES - len(inventory.hint_names)
        require(WORD_KEY < len(keys.plan.placed) + len(keys.plan.joint) <= room, "bad keys")
        require(LANES < columns <= 1024 and columns % LANES == 0, "the columns are wrong")
        parts = folder.get("parts.i16").reshape(len(inventory), -1).astype(np.int32)
        require(parts.min() >= NO_PART and parts.max() < columns - LANES, "a part is out of range")
        return cls(
            field(record, "layer", str), taggers, inventory, keys,
            _load_tallies(folder, keys.table.row_count, len(inventory)), features, parts,
            strings(record, "part_names"), folder.get_weights(features.table.row_count, columns),
            folder.get_scores("hint_weights", 1, LANES), info,
        )  # fmt: skip


def _load_tallies(folder: Folder, key_count: int, label_count: int) -> Tallies:
    sizes = folder.get("key_sizes.u8", key_count)
    bounds, totals = bounds_of(sizes), folder.get("key_totals.u32", key_count)
    labels, counts = (folder.get(name, bounds[-1]) for name in ("key_labels.i32", "key_counts.u32"))
    require(((labels >= 0) & (labels < label_count)).all(), "a key's label is out of range")
    require((counts <= totals.repeat(sizes)).all(), "a key's counts are wrong")
    return Tallies(bounds, labels, counts.astype(np.float32), totals.astype(np.float32))


class Lemmatiser(Ranker):
    """Lemmas are an open set, so it has no `labels`."""

    task = kind = default_layer = "lemma"
    inventory_class = Lemmas


class FeatureTagger(Ranker):
    task = "tag"
    kind = default_layer = "feats"
    inventory_class = Combinations

    def __post_init__(self) -> None:
        super().__post_init__()
        assert isinstance(self.inventory, Combinations)
        self.labels = sorted(self.inventory.values.column())

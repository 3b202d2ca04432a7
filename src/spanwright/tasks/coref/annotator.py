"""The annotator of coreference, which carries its parser."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from spanwright import spans
from spanwright.arrays import Floats, Ints, numbered
from spanwright.doc import COREF, LINKS, Doc, SpanLayer
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision, Evidence, Strongest
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, field, require
from spanwright.tasks.base import Annotator, Lists
from spanwright.tasks.batch import Batch, batches
from spanwright.tasks.coref import listed, mentions
from spanwright.tasks.coref.mentions import Mentions
from spanwright.tasks.coref.pairs import NEW
from spanwright.tasks.coref.resolver import Links, Resolver
from spanwright.tasks.coref.text import Syntax, Text
from spanwright.tasks.dependencies import checked_beam
from spanwright.tasks.parser import MAX_BEAM, Parser

_KNOWN_TO_COREFER = 1.5  # The bias for given mentions, if those are never singletons


class Gold(NamedTuple):
    """The mentions that a batch's Docs have, among all its words."""

    starts: Ints
    ends: Ints
    clusters: Ints  # From 1, and different in each document

    @classmethod
    def of(cls, batch: Batch) -> "Gold":
        places, names = [np.zeros((0, 2), np.int64)], list[tuple[int, str]]()
        for doc, start in zip(batch.docs, batch.doc_bounds.tolist(), strict=False):
            if layer := doc.span_layers.get(COREF):
                places.append(spans.tokens_of(doc, layer) + start)
                names += ((start, label) for label in layer.labels)
        starts, ends = np.concatenate(places).T
        return cls(*(column[starts < ends] for column in (starts, ends, numbered(names)[0] + 1)))


@dataclass(eq=False)
class Coreference(Annotator):
    task = kind = "coref"
    parses = True

    resolver: Resolver
    info: dict[str, Any]
    beam: int
    recall: float = 0.0
    layer: str = COREF

    def __post_init__(self) -> None:
        self.labels, self.functions = [], {}

    def using(self, **changes: Any) -> Self:
        beam, recall = changes.pop("beam", self.beam), changes.pop("recall", self.recall)
        return replace(super().using(**changes), beam=checked_beam(beam), recall=recall)

    def _text(self, batch: Batch) -> Text:
        known = self.resolver.vocabulary
        return Text(batch, Syntax.of(known.parser, batch, self.beam), known)

    def _resolve(self, batch: Batch) -> tuple[Mentions, Links, Ints]:
        text = self._text(batch)
        found = self.resolver.mentions(text)
        links = self.resolver.links(text, found, self.recall)
        return found, links, self.resolver.kept(found, links.clusters())

    def annotate(self, batch: Batch, layer: str) -> None:
        found, links, kept = self._resolve(batch)
        _fill(
            batch,
            layer,
            found.take(kept),
            links.clusters()[kept],
            links.chances[links.chosen][kept],
        )

    def link_given(self, batch: Batch) -> None:
        """Keep each Doc's mentions, and find their clusters anew."""
        text, (starts, ends, _) = self._text(batch), Gold.of(batch)
        heads = mentions.heads_of(text, starts, ends)
        found = Mentions(
            heads, starts, ends, mentions.head_chances(text, heads, self.resolver.heads)
        )
        found = found.take(found.order())
        bias = self.recall + _KNOWN_TO_COREFER * (not self.resolver.singletons)
        links = self.resolver.links(text, found, bias)
        _fill(batch, COREF, found, links.clusters(), links.chances[links.chosen])

    def predict(self, given: Lists) -> list[Any]:
        docs, found = listed.to_docs(given.only_items(self.task)), list[Any]()
        for batch in batches(docs, given.tokenizer):
            self.annotate(batch, COREF)
            found += map(listed.clusters_of, batch.docs)
        return found

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        return list(self._decisions(batch, layer))

    def _decisions(self, batch: Batch, layer: str) -> Iterator[Decision]:
        found, (pairs, scores, chances, chosen), kept = self._resolve(batch)
        (doc,), value = batch.docs, self.resolver.vocabulary.value
        starts = batch.offsets[found.starts, 0].tolist()
        ends = batch.offsets[found.ends - 1, 1].tolist()

        def name(pair: int) -> str:
            n = pairs.earlier[pair]
            return "new" if n == NEW else f"{doc.text[starts[n] : ends[n]]} at {starts[n]}"

        for n in kept.tolist():
            if not batch.in_focus(found.starts[n], found.ends[n]):
                continue
            (first, last), best = pairs.bounds[n : n + 2].tolist(), int(chosen[n])
            place = doc.text[starts[n] : ends[n]], starts[n], ends[n]
            decision = Decision(layer, *place, name(best), float(chances[best]), None, None, [])
            if others := [p for p in range(first, last) if p != best and scores[p] > -np.inf]:
                rival = max(others, key=scores.__getitem__)
                ours, theirs = pairs.atoms(n, n + 1)[[best - first, rival - first]]
                evidence = self.resolver.antecedents.evidence(ours, theirs, value)
                biases = (self.recall * bool(pairs.earlier[p] != NEW) for p in (best, rival))
                if (bias := Evidence("", "recall", *biases)).difference:
                    evidence = sorted([*evidence, bias], key=lambda item: -abs(item.difference))
                margin = float(scores[best] - scores[rival])
                decision = decision._replace(
                    runner_up=name(rival), margin=margin, evidence=evidence
                )
            yield decision

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        own = self.resolver
        scorers = {"head": own.heads, "edge": own.edges, "antecedent": own.antecedents}
        return [
            Strongest(layer, k, x.strongest(own.vocabulary.value, top)) for k, x in scorers.items()
        ]

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError("coref has no table of probabilities. Each mention has a score.")

    def save(self, folder: Folder) -> dict[str, Any]:
        self.resolver.save(folder)
        parser = folder.put_shared(self.resolver.vocabulary.parser, Parser.save)
        return {"parser": parser, "beam": self.beam, "recall": self.recall, "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        parser = folder.get_shared(field(record, "parser", int), Parser.load, functions, where)
        beam, recall = field(record, "beam", int), field(record, "recall", float)
        require(1 <= beam <= MAX_BEAM and abs(recall) < 1e6, "the settings are wrong")
        info, layer = field(record, "training", dict), field(record, "layer", str)
        return cls(Resolver.load(folder, parser), info, beam, recall, layer)


def _fill(batch: Batch, name: str, found: Mentions, clusters: Ints, chances: Floats) -> None:
    """Each Doc's clusters are numbered from 1."""
    tokens = np.stack([found.starts, found.ends], axis=1)
    owned = pairwise(found.starts.searchsorted(batch.doc_bounds).tolist())
    for doc, start, (first, last) in zip(
        batch.docs, batch.doc_bounds.tolist(), owned, strict=False
    ):
        labels = list(map(str, (numbered(clusters[first:last].tolist())[0] + 1).tolist()))
        layer = spans.of_tokens(doc, tokens[first:last] - start, labels, chances[first:last])
        if name == COREF and COREF in doc.span_layers and LINKS in doc.span_layers:
            doc.span_layers[LINKS] = _surviving(doc, layer)
        doc.span_layers[name] = layer


def _surviving(doc: Doc, new: SpanLayer) -> SpanLayer:
    """A link goes with its mention, if that is replaced."""
    old, links = doc.span_layers[COREF], doc.span_layers[LINKS]
    gone = set(map(tuple, old.offsets.tolist())) - set(map(tuple, new.offsets.tolist()))
    kept = [n for n, place in enumerate(links.offsets.tolist()) if tuple(place) not in gone]
    scores = None if links.scores is None else links.scores[kept]
    tokens = None if links.tokens is None else links.tokens[kept]
    extras = links.extras and [links.extras[n] for n in kept]
    return SpanLayer(
        links.offsets[kept], [links.labels[n] for n in kept], scores, tokens, None, extras
    )

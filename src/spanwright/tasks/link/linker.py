"""The annotator of links."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from spanwright import spans
from spanwright.arrays import Floats, Ids, Ints
from spanwright.doc import LINKS, SpanLayer
from spanwright.errors import SpanwrightError, whole_number
from spanwright.explanation import Decision, Evidence, Strongest
from spanwright.features.templates import Functions
from spanwright.learn.candidate_scorer import CandidateScorer, best_of
from spanwright.modelfile import Folder, field, require
from spanwright.schemes import TokenSpans
from spanwright.tasks.base import Alternative, Annotator, Lists
from spanwright.tasks.batch import Batch, batches
from spanwright.tasks.link import queries
from spanwright.tasks.link.answers import Answers
from spanwright.tasks.link.atoms import atoms_of, sizes_of, spelled
from spanwright.tasks.link.candidates import Candidates, CommonWords, Hits
from spanwright.tasks.link.tally import joined
from spanwright.tasks.link.text import Mentions, Text, any_within, given_mentions
from spanwright.tasks.link.usage import Usage
from spanwright.tokenizer import Tokenizer

_NONE = "none"


class Scored(NamedTuple):
    """The candidates of a batch. Mention n has those from bounds[n] to bounds[n + 1]."""

    found: Candidates
    bounds: Ints
    entities: Ints
    atoms: Ids
    scores: Floats  # Against 0 for none

    def best(self) -> Answers:
        best, chances = best_of(self.scores, self.bounds)
        scores, mine = self.scores[best], self.found.take(best)
        chances = 1 / (1 / chances[best] + np.exp(-scores.clip(min=-80)))
        entities = np.where(scores > 0, self.entities[best], -1)
        return Answers(mine.starts, mine.ends, entities, chances, mine.given, np.arange(len(best)))

    def ranked(self, group: int) -> list[tuple[int, float, float]]:
        """A mention's candidates and none, which is -1, with their scores and probabilities."""
        rows = np.append(-1, np.arange(*self.bounds[group : group + 2]))
        scores = np.append(0, self.scores[rows[1:]])
        chances = np.exp(scores - scores.max())
        found = zip(rows.tolist(), scores.tolist(), (chances / chances.sum()).tolist(), strict=True)
        return sorted(found, key=lambda item: -item[1])


@dataclass(eq=False)
class Linker(Annotator):
    task = kind = "link"

    usage: Usage
    common: CommonWords
    scorer: CandidateScorer
    info: dict[str, Any]
    recall: float = 0.0  # Added to the score of every entity
    layer: str = LINKS

    def __post_init__(self) -> None:
        self.functions, self._spell = {}, partial(spelled, self.usage, self.common)

    @cached_property
    def labels(self) -> list[str]:  # type: ignore[override]
        return self.usage.base.ids.column()

    def using(self, **changes: Any) -> Self:
        recall = changes.pop("recall", self.recall)
        super().using(**changes)
        return replace(self, recall=recall)

    def _scored(self, text: Text, given: Mentions, named: Mentions | None) -> Scored:
        """Aliases are sought, but not inside `named` entities; with None, only in the given."""
        hits = Hits.of(text, self.usage, self.usage.base.matches(text)).with_short_forms(text)
        found = Candidates.inside(hits, given)
        if named is not None:
            more = Candidates.around(text, hits, self.common, named)
            is_new = ~np.isin(text.key(more.starts, more.ends), text.key(given.starts, given.ends))
            found = joined(found, more.take(is_new))
        found, bounds = found.grouped(text, hits)
        atoms = atoms_of(text, self.usage, self.common, hits, found, bounds)
        scores = self.scorer.scores(atoms) + np.float32(self.recall)
        return Scored(found, bounds, hits.entities[found.hits], atoms, scores)

    def _answer(self, batch: Batch, seeking: bool = True) -> tuple[Answers, Scored]:
        text = Text(batch)
        given, named = given_mentions(batch, text)
        scored = self._scored(text, given, named if seeking else None)
        return scored.best().through_clusters(given).settled(text), scored

    def layers(self, batch: Batch, answers: Answers) -> list[SpanLayer]:
        links = answers.take(answers.entities >= 0)
        entities, types = np.unique(links.entities, return_inverse=True)
        found = TokenSpans(links.starts, links.ends, types, self.usage.base.named(entities))
        return spans.to_layers(found, links.chances, batch.offsets, batch.doc_bounds, None)

    def links(self, batch: Batch, seeking: bool = True) -> list[SpanLayer]:
        """Without `seeking`, only of the mentions that the Docs have."""
        return self.layers(batch, self._answer(batch, seeking)[0])

    def annotate(self, batch: Batch, layer: str) -> None:
        for doc, links in zip(batch.docs, self.links(batch), strict=True):
            doc.span_layers[layer] = links

    def _id(self, scored: Scored, row: int) -> str | None:
        return None if row < 0 else self.usage.base.named(scored.entities[row : row + 1])[0]

    def predict(self, given: Lists) -> list[Any]:
        asked, found = queries.read(given.only_items(self.task)), list[Any]()
        for batch in batches(asked.docs, given.tokenizer or Tokenizer()):
            found += map(asked.answer, batch.docs, self.links(batch, not asked.are_marked))
        return found

    def nbest(self, given: Lists, n: int) -> list[list[Alternative]]:
        asked, n = queries.read(given.only_items(self.task)), whole_number("n", n, 1)
        if asked.docs and not asked.are_marked:
            raise SpanwrightError("nbest ranks the entities of one mention. Give (text, mention).")
        found: list[list[Alternative]] = []
        for batch in batches(asked.docs, given.tokenizer or Tokenizer()):
            _, scored = self._answer(batch, seeking=False)
            mine = [[Alternative([None], 1.0)] for _ in batch.docs]  # type: ignore[list-item]
            owners = batch.doc_bounds.searchsorted(scored.found.starts[scored.bounds[:-1]], "right")
            for group, owner in enumerate(owners.tolist()):
                mine[owner - 1] = [
                    Alternative([self._id(scored, row)], chance)  # type: ignore[list-item]
                    for row, _, chance in scored.ranked(group)[:n]
                ]
            found += mine
        return found

    def marginals(self, given: Lists) -> list[Floats]:
        raise SpanwrightError("each mention has its own candidates. Use nbest for their odds.")

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        answers, scored = self._answer(batch)
        links = Mentions(*answers[:3]).take(answers.entities >= 0)
        is_inside = any_within(links.coverage(len(batch.offsets)) > 0, *answers[:2])
        answers = answers.take((answers.entities >= 0) | (answers.given >= 0) | ~is_inside)
        text, nothing = batch.docs[0].text, np.full(scored.atoms.shape[1], -1, np.int32)
        decisions = []

        def place(first: int, last: int) -> tuple[str, int, int]:
            start, end = int(batch.offsets[first, 0]), int(batch.offsets[last - 1, 1])
            return text[start:end], start, end

        for first, last, group in np.stack([*answers[:2], answers.groups], axis=1).tolist():
            (ours, high, chance), (theirs, low, _) = scored.ranked(group)[:2]
            source = place(*(int(edge[scored.bounds[group]]) for edge in scored.found[:2]))
            rows = (nothing if row < 0 else scored.atoms[row] for row in (ours, theirs))
            evidence = self.scorer.evidence(next(rows), next(rows), self._spell, source[0])
            if self.recall and min(ours, theirs) < 0:
                leaning = self.recall * (ours >= 0), self.recall * (theirs >= 0)
                evidence.append(Evidence(source[0], "recall", *leaning))
            if source != (own := place(first, last)):
                evidence = [Evidence(own[0], f"in the cluster of {source[0]}", high - low, 0.0)]
            label, rival = (self._id(scored, row) or _NONE for row in (ours, theirs))
            decisions.append(Decision(layer, *own, label, chance, rival, high - low, evidence))
        return decisions

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        return [Strongest(layer, "an entity, over none", self.scorer.strongest(self._spell, top))]

    def save(self, folder: Folder) -> dict[str, Any]:
        for part in self.usage, self.common, self.scorer:
            part.save(folder)
        return {"recall": self.recall, "training": self.info}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        usage, common = Usage.load(folder), CommonWords.load(folder)
        recall = field(record, "recall", float)
        require(len(usage.base) and abs(recall) < 1e6, "the settings are wrong")
        scorer = CandidateScorer.load(folder, sizes_of(usage, common))
        info = field(record, "training", dict)
        return cls(usage, common, scorer, info, recall, field(record, "layer", str))

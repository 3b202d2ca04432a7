"""The task `tag`: one label for each token."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.metrics import Report, tag_report
from spanwright.schemes import TokenSpan
from spanwright.tasks import gold as find
from spanwright.tasks.batch import Batch
from spanwright.tasks.corpus import NO_LABEL, Corpus
from spanwright.tasks.network import Scores
from spanwright.tasks.pairing import same_words
from spanwright.tasks.sequence import COMMON_TEMPLATES, SequenceAnnotator

_TEMPLATES = """\
prefix5[0]
length[0]
hyphen[0]
digits[0]
suffix2[-1,1]
lower[-2] & lower[-1]
lower[-2] & lower[0]
lower[0] & lower[2]
lower[0] & shape[1]
"""


def _numbered(corpus: Corpus, states: list[str]) -> Ids:
    """Each token's state, or -1 if its label is not one."""
    number = {state: i for i, state in enumerate(states)}
    return np.array([number.get(name, -1) for name in corpus.names], np.int32)[corpus.labels]


def fill_tokens(batch: Batch, layer: str, tags: list[str], scores: Floats | None) -> None:
    """Give each Doc of the batch its part of a token layer."""
    for doc, (first, last) in zip(batch.docs, pairwise(batch.doc_bounds.tolist()), strict=True):
        # A CoNLL file keeps all its columns. Elsewhere, a layer replaces its namesake.
        kept = doc.layout and doc.layout.format == "conll" and layer in doc.layout.columns
        name = f"predicted_{layer}" if kept else layer
        doc.token_layers[name] = tags[first:last]
        if scores is not None:
            doc.token_scores[name] = scores[first:last]
        else:
            doc.token_scores.pop(name, None)
        if doc.span_layers:  # Some may have been read from the tags that are now gone.
            doc.span_layers = {k: v for k, v in doc.span_layers.items() if v.column != name}


class Tagger(SequenceAnnotator):
    task = kind = "tag"
    default_layer = "tags"
    default_templates = COMMON_TEMPLATES + _TEMPLATES

    @classmethod
    def encode(cls, corpus: Corpus, known: Sequence[str] = ()) -> tuple[Ids, list[str]]:
        if corpus.names in (["_"], ["-"]):
            raise CorpusError(
                f"the column {corpus.column} is empty: every label is {quoted(corpus.names[0])}. "
                "Choose another with --label."
            )
        states = sorted({*corpus.names, *known} - {NO_LABEL})
        if not states:
            raise CorpusError("no token has a label. Label some.")
        return _numbered(corpus, states), states

    @classmethod
    def check(cls, dev: Corpus, path: Ids, states: list[str]) -> tuple[Flags, Flags, float]:
        right, judged = _numbered(dev, states) == path, ~dev.unlabelled
        return right, judged, 100 * int(right.sum()) / max(1, int(judged.sum()))

    @property
    def types(self) -> list[str]:
        return self.states

    def begins(self, label: str) -> Flags:
        is_it = np.array([*self.states, None]) == label
        begins: Flags = ~is_it[:, None] & is_it
        return begins

    def units(self, path: Ids) -> list[TokenSpan]:
        return [(t, t + 1, tag) for t, tag in enumerate(self.shown[path].tolist())]

    def probabilities(self, scores: Scores, path: Ids) -> Floats:
        return self.posterior(scores, path).of_tokens()

    def fill(self, batch: Batch, layer: str, path: Ids | Ints, scores: Floats | None) -> None:
        fill_tokens(batch, layer, self.shown[path].tolist(), scores)

    @classmethod
    def compare(
        cls,
        gold: Sequence[Doc],
        gold_label: str | None,
        predicted: Sequence[Doc],
        predicted_label: str | None,
        known: Flags | None = None,
    ) -> Report:
        right, given = (
            [tag for _, tags in map(find.Tags(label), docs) for tag in tags]
            for docs, label in ((gold, gold_label), (predicted, predicted_label))
        )
        bounds = same_words(gold, predicted)
        return tag_report(right, given).add_tokens(right, given, bounds, known)

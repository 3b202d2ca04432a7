"""The task `tag`: one label for each token."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.metrics import Report, tag_report
from spanwright.tasks import gold as find
from spanwright.tasks.batch import Batch
from spanwright.tasks.corpus import Corpus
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


class Tagger(SequenceAnnotator):
    task = "tag"
    default_layer = "tags"
    default_templates = COMMON_TEMPLATES + _TEMPLATES

    @classmethod
    def encode(cls, corpus: Corpus) -> tuple[Ids, list[str]]:
        if corpus.names in (["_"], ["-"]):
            raise CorpusError(
                f"the column {corpus.column} is empty: every label is {quoted(corpus.names[0])}. "
                "Choose another with --label."
            )
        states, ranks = np.unique(np.array(corpus.names, object), return_inverse=True)
        return ranks.astype(np.int32)[corpus.labels], states.tolist()

    @classmethod
    def judge(cls, dev: Corpus, path: Ids, states: list[str]) -> float:
        number = {state: i for i, state in enumerate(states)}
        gold = np.array([number.get(name, -1) for name in dev.names])[dev.labels]
        return 100 * float(np.mean(gold == path))

    def probabilities(self, scores: Floats, bounds: Ints, path: Ids) -> Floats:
        return self._chain.infer(scores, bounds, path).of_tokens()

    def fill(self, batch: Batch, layer: str, path: Ids | Ints, scores: Floats | None) -> None:
        tags = self._shown[path].tolist()
        for doc, (first, last) in zip(batch.docs, pairwise(batch.doc_bounds.tolist()), strict=True):
            # A CoNLL file keeps all its columns. Elsewhere, a layer replaces its namesake.
            kept = doc.layout and doc.layout.format == "conll" and layer in doc.layout.columns
            name = f"predicted_{layer}" if kept else layer
            doc.token_layers[name] = tags[first:last]
            if scores is not None:
                doc.token_scores[name] = scores[first:last]
            if doc.span_layers:  # Some may have been read from the tags that are now gone.
                doc.span_layers = {k: v for k, v in doc.span_layers.items() if v.column != name}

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

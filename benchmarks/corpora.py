"""The benchmark corpora, as plain lists that both sides are given."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import spanwright as sw

Sentences = list[list[str]]


class Split(NamedTuple):
    words: Sentences
    labels: Sentences
    tags: Sentences | None  # Part-of-speech tags that the features may read

    @property
    def size(self) -> int:
        return sum(map(len, self.words))

    @property
    def columns(self) -> dict[str, Sentences] | None:
        return {"2": self.tags} if self.tags else None


class Corpus(NamedTuple):
    task: str
    path: str
    label: str
    tags: str | None = None

    def file(self, data: Path, split: str) -> Path:
        return data / self.path.format(split)

    def read(self, data: Path, split: str) -> Split:
        docs = sw.read(self.file(data, split))

        def by_sentence(name: str | None) -> Sentences:
            columns = (
                doc.token_layers[doc.find_layer(name)] if name else doc.words for doc in docs
            )
            return [
                column[start:end]
                for doc, column in zip(docs, columns, strict=True)
                for start, end in pairwise(doc.bounds.tolist())
            ]

        return Split(
            by_sentence(None), by_sentence(self.label), self.tags and by_sentence(self.tags)
        )

    @property
    def features(self) -> Path | None:
        return Path(__file__).with_name("chunking.features") if self.tags else None


CORPORA = {
    "conll2000": Corpus("spans", "conll2000/{}.txt.gz", "3", tags="2"),
    "conll2002-es": Corpus("spans", "conll2002-es/{}.txt.gz", "3"),
    "uner": Corpus("spans", "uner-english-ewt/{}.iob2.gz", "3"),
    "wnut17": Corpus("spans", "wnut17/{}.conll.gz", "2"),
    "ewt-upos": Corpus("tag", "ud-english-ewt/{}.conllu.gz", "upos"),
    "ewt-xpos": Corpus("tag", "ud-english-ewt/{}.conllu.gz", "xpos"),
    "twitter-pos": Corpus("tag", "twitter-pos/{}.conll.gz", "2"),
    "usaddress": Corpus("tag", "usaddress/{}.conll.gz", "2"),
}
GUM = Corpus("tag", "gum/{}.conllu.gz", "upos")  # English text that no model here trains on


def train(corpus: Corpus, split: Split, seed: int = 0, **options) -> sw.Model:
    options = {"columns": split.columns, "features": corpus.features, "threads": 1, **options}
    return sw.train(corpus.task, split.words, split.labels, seed=seed, **options)


def score(model: sw.Model, split: Split) -> float:
    return sw.evaluate(model, split.words, split.labels, columns=split.columns).score

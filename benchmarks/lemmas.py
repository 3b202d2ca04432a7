"""Lemmas beside spaCy's, and morphological features beside a CRF over all their combinations."""

import argparse
from collections import deque
from functools import partial
from pathlib import Path

from corpora import Corpus, Sentences, Split
from timing import alternate, heading, row, seconds

import spanwright as sw

TREEBANKS = "ud-english-ewt", "ud-french-sequoia"


def _lowered(sentences: Sentences) -> Sentences:
    return [[word.lower() for word in words] for words in sentences]


def _row(name: str, given: Sentences, test: Split, task: str, training: str, *times: float) -> None:
    score = sw.score(task, test.labels, given).score
    any_case = sw.score(task, _lowered(test.labels), _lowered(given)).score
    row(
        name,
        f"{score:.2f}",
        f"{any_case:.2f}",
        training,
        *(f"{test.size / time / 1000:,.0f}k" for time in times),
    )


def _ours(name: str, corpus: Corpus, data: Path, **options: str) -> None:
    """Training includes the tagger and its jackknife; running includes tagging."""
    docs, test, models = sw.read(corpus.file(data, "train")), corpus.read(data, "test"), []
    learn = partial(sw.train, corpus.task, label=corpus.label, threads=1, **options)
    learn(docs[:50])  # Loads the code.
    training = seconds(lambda: models.append(learn(docs)))
    given = models[0].predict(test.words)
    unseen = sw.read(corpus.file(data, "test"))
    times = alternate(
        lambda: seconds(deque, models[0].pipe(unseen), 0),
        lambda: seconds(models[0].predict, test.words),
        rounds=3,
    )
    _row(name, given, test, corpus.task, f"{training:.1f} s", *times)


def _spacy(name: str, test: Split) -> None:
    """Only what its lemmatiser needs. It never saw EWT, so the column in any case is the fairer."""
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(name, exclude=["parser", "ner", "senter"])

    def docs():
        return nlp.pipe(Doc(nlp.vocab, words) for words in test.words)

    given = [[token.lemma_ for token in doc] for doc in docs()]
    _row("ud-english-ewt, spaCy", given, test, "lemma", "", seconds(lambda: deque(docs(), 0)))


def lemmas(options: argparse.Namespace, scratch: Path) -> None:
    """On the gold words of the test splits."""
    columns = "Accuracy", "In any case", "Training", "Words/s, `pipe`", "`predict`"
    heading("Lemmas", *columns)
    corpora = [Corpus("lemma", name + "/{}.conllu.gz", "lemma") for name in TREEBANKS]
    for name, corpus in zip(TREEBANKS, corpora, strict=True):
        _ours(name, corpus, options.data)
    _spacy(options.spacy, corpora[0].read(options.data, "test"))
    heading("Features", *columns)
    for name in TREEBANKS:
        corpus = Corpus("tag", name + "/{}.conllu.gz", "feats")
        _ours(name, corpus, options.data)
        _ours(f"{name}, `--learner crf`", corpus, options.data, learner="crf")

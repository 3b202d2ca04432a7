"""Classifiers of whole texts, beside scikit-learn and fastText."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

import numpy as np
from timing import added_memory, alternate, heading, in_fresh_process, row, seconds

import spanwright as sw

CORPORA = {
    "trec-6": ("trec/{}.csv.gz", "label"),
    "trec-50": ("trec/{}.csv.gz", "fine_label"),
    "sst2": ("sst2/{}.csv.gz", "label"),
    "sms-spam": ("sms-spam/{}.csv.gz", "label"),
    "goemotions": ("goemotions/{}.jsonl.gz", "labels"),
    "reuters": ("reuters21578/{}.jsonl.gz", "labels"),
    "reuters-2": ("reuters21578/{}.jsonl.gz", "labels"),  # Whether a story is about earnings
    "names": ("names/{}.csv.gz", "label"),
}


def read(data: Path, name: str, split: str) -> tuple[list[str], list]:
    path, column = CORPORA[name]
    docs = sw.read(data / path.format(split))
    labels = [doc.meta[column] for doc in docs]
    if name == "reuters-2":
        labels = ["earn" if "earn" in some else "other" for some in labels]
    return [doc.text for doc in docs], labels


class Sklearn:
    """Sublinear TF-IDF of word 1- and 2-grams, and LinearSVC. The best label is always given."""

    def __init__(self, texts: list[str], labels: list) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.multiclass import OneVsRestClassifier
        from sklearn.preprocessing import MultiLabelBinarizer
        from sklearn.svm import LinearSVC

        self.words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        self.sets = MultiLabelBinarizer() if isinstance(labels[0], list) else None
        self.model = OneVsRestClassifier(LinearSVC()) if self.sets else LinearSVC()
        gold = self.sets.fit_transform(labels) if self.sets else labels
        self.model.fit(self.words.fit_transform(texts), gold)

    def predict(self, texts: list[str]) -> list:
        if not self.sets:
            return self.model.predict(self.words.transform(texts)).tolist()
        scores = self.model.decision_function(self.words.transform(texts))
        given = (scores > 0) | (scores == scores.max(axis=1, keepdims=True))
        return list(map(list, self.sets.inverse_transform(given)))


@contextmanager
def _fasttext(python: str, scratch: Path, texts: list, labels: list, unseen: list) -> Iterator:
    multiple = isinstance(labels[0], list)
    sets = labels if multiple else [[label] for label in labels]
    (scratch / "corpus.json").write_text(json.dumps([texts, sets, unseen, multiple]))
    command = [python, Path(__file__).with_name("fasttext_side.py"), scratch]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def ask(request: str):
            print(request, file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        yield ask


def _train(texts: list[str], labels: list, **options) -> sw.Model:
    return sw.train("classify", texts, labels, threads=1, **options)


def _memory(data: Path, name: str, copies: int = 1) -> tuple[float, float]:
    texts, labels = read(data, name, "train")
    _train(texts[:200], labels[:200])
    # Each copy spells its longer words differently, so the vocabulary grows with the corpus.
    for mark in map(chr, range(0x250, 0x250 + copies - 1)):
        words = (text.split(" ") for text in texts[: len(labels)])
        texts += [" ".join(w[:4] + mark + w[4:] if w[6:] else w for w in some) for some in words]
    times: list[float] = []
    return added_memory(lambda: times.append(seconds(_train, texts, labels * copies))), times[0]


def _figures(reports: list) -> str:
    micro, macro = mean(r.score for r in reports), mean(r.macro_f1 for r in reports)
    return f"{micro:.1f}" + f" / {macro:.1f}" * (reports[0].metric != "accuracy")


def _ratios(ours: float, *theirs: float) -> str:
    return " | ".join(f"**{other / ours:.1f}x**" for other in theirs)


def _beside(options: argparse.Namespace, scratch: Path, name: str) -> tuple[list[str], list[str]]:
    (texts, labels), (unseen, gold) = (read(options.data, name, s) for s in ("train", "test"))
    models = [_train(texts, labels, seed=seed) for seed in range(5)]
    ours, theirs, first = models[0], Sklearn(texts, labels), unseen[:500]
    with _fasttext(options.fasttext, scratch, texts, labels, unseen) as ask:
        memory = in_fresh_process(_memory, options.data, name)[0], ask("memory")
        training = alternate(
            lambda: seconds(_train, texts, labels), lambda: seconds(Sklearn, texts, labels),
            lambda: ask("train"), rounds=3,
        )  # fmt: skip
        batch = alternate(
            lambda: seconds(ours.predict, unseen), lambda: seconds(theirs.predict, unseen),
            lambda: ask("predict"), rounds=9,
        )  # fmt: skip
        singly = alternate(
            *(lambda m=m: seconds(lambda: [m.predict([x]) for x in first]) for m in (ours, theirs)),
            lambda: ask("singly"), rounds=1,
        )  # fmt: skip
        answers = [some if isinstance(gold[0], list) else some[0] for some in ask("labels")]
    reports = [sw.score("classify", gold, model.predict(unseen)) for model in models]
    others = (_figures([sw.score("classify", gold, x)]) for x in (theirs.predict(unseen), answers))
    speeds = [
        f"{training[0]:.3f}", _ratios(*training), f"{len(unseen) / batch[0] / 1000:,.0f}k",
        _ratios(*batch), "; ".join(f"{t / len(first) * 1e6:,.0f}" for t in singly),
        f"{memory[0]:.0f}; {memory[1]:.0f}",
    ]  # fmt: skip
    return [_figures(reports[:1]), _figures(reports), *others], speeds


def classify(options: argparse.Namespace, scratch: Path) -> None:
    """Scores and speed. A model keeps no cache, so every timing meets its texts afresh."""
    results = {name: _beside(options, scratch, name) for name in CORPORA}
    heading("Corpus", "Spanwright", "Mean of 5 seeds", "scikit-learn", "fastText")
    for name, (scores, _) in results.items():
        row(name, *scores)
    heading(
        "Corpus", "Train, s", "scikit-learn", "fastText", "Texts/s", "scikit-learn", "fastText",
        "One a call, µs", "Added MB",
    )  # fmt: skip
    for name, (_, speeds) in results.items():
        row(name, *speeds)


def _calibration_error(model: sw.Model, texts: list[str], gold: list) -> float:
    """The mean gap, in ten bins, between a given label's probability and how often it is right."""
    pairs = [
        (sure, label in (right if isinstance(right, list) else [right]))
        for doc, right in zip(model.pipe(texts), gold, strict=True)
        for label, sure in zip(doc.labels, np.atleast_1d(doc.score), strict=True)
    ]
    sure, right = np.array(pairs).T
    return 100 * np.abs(np.bincount((sure * 9.999).astype(int), sure - right)).sum() / len(sure)


def classify_learners(options: argparse.Namespace, scratch: Path) -> None:
    """Each learner's score and calibration error; then ten times the data, and the commands."""
    names = list(CORPORA)[:6]
    heading("Learner", *names)
    for learner in "baseline", "decision-list", "knn", "bayes", "logistic", "svm":
        cells = []
        for name in names:
            model = _train(*read(options.data, name, "train"), learner=learner)
            test = read(options.data, name, "test")
            cells.append(
                f"{sw.evaluate(model, *test).score:.1f} ({_calibration_error(model, *test):.1f})"
            )
        row(learner, *cells)
    heading("Corpus", "Copies", "Train, s", "Added MB")
    for name in "sst2", "reuters":
        for copies in 1, 10:
            memory, time = in_fresh_process(_memory, options.data, name, copies)
            row(name, str(copies), f"{time:.2f}", f"{memory:,.0f}")
    heading("Command", "Rows", "Seconds")
    header, *lines = sw.files.read_lines(options.data / "sst2/train.csv.gz")
    for copies in 1, 100:
        table, model = scratch / "table.csv", scratch / "model.sw"
        table.write_text("\n".join([header, *lines * copies]), "utf-8")
        for words in (
            ("train", "classify", table, "-o", model),
            ("annotate", "-m", model, table, "-o", scratch / "out.csv"),
        ):
            command = [sys.executable, "-m", "spanwright", *words]
            (time,) = alternate(
                lambda c=command: seconds(subprocess.run, c, check=True, capture_output=True),
                rounds=3,
            )
            row(words[0], f"{len(lines) * copies:,}", f"{time:.2f}")

"""Words in context, beside scikit-learn; and restoring accents and capitals."""

import argparse
import re
from functools import partial
from pathlib import Path

from timing import alternate, heading, row, seconds

import spanwright as sw

_WORD = re.compile(r"\w+|[^\w\s]")


def _homographs(path: Path) -> tuple[list, list[str], list[str]]:
    """Examples, their senses and their words."""
    docs = sw.read(path)
    examples = [
        (doc.text, *(len(doc.text.encode()[: int(doc.meta[k])].decode()) for k in ("start", "end")))
        for doc in docs
    ]
    return examples, *([doc.meta[key] for doc in docs] for key in ("wordid", "homograph"))


def _senseval(path: Path) -> tuple[list, list[str], list[str]]:
    docs = sw.read(path)
    examples = [(doc.words, doc.meta["index"]) for doc in docs]
    return examples, *([doc.meta[key] for doc in docs] for key in ("sense", "lemma"))


CORPORA = {
    "wikipedia-homographs": (_homographs, "wikipedia-homographs/{}.tsv.gz"),
    "senseval": (_senseval, "senseval/{}.jsonl.gz"),
}


def _features(example: tuple) -> list[str]:
    if len(example) == 2:
        words, index = example
        left, word, right = words[:index], words[index], words[index + 1 :]
    else:
        text, start, end = example
        left, right = (_WORD.findall(part.lower()) for part in (text[:start], text[end:]))
        word = text[start:end]
    a, b, c, d = *["<s>", "<s>", *left][-2:], *[*right, "</s>", "</s>"][:2]
    near = (
        f"0={word}",
        f"-2={a}",
        f"-1={b}",
        f"1={c}",
        f"2={d}",
        f"<{a} {b}",
        f">{c} {d}",
        f"{b}_{c}",
    )
    return [*near, *left, *right]


class Sklearn:
    """For each word, LinearSVC on a window, its pairs, and the bag of words."""

    def __init__(self, examples: list, senses: list[str], words: list[str]) -> None:
        from sklearn.dummy import DummyClassifier
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.svm import LinearSVC

        self.models = {}
        for word, numbers in self._by_word(words).items():
            gold, bags = (
                [senses[n] for n in numbers],
                CountVectorizer(analyzer=_features, binary=True),
            )
            model = LinearSVC(C=0.3) if len(set(gold)) > 1 else DummyClassifier()
            self.models[word] = (
                bags,
                model.fit(bags.fit_transform([examples[n] for n in numbers]), gold),
            )

    @staticmethod
    def _by_word(words: list[str]) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, word in enumerate(words):
            numbers.setdefault(word, []).append(number)
        return numbers

    def predict(self, examples: list, words: list[str]) -> list[str]:
        senses = {}
        for word, numbers in self._by_word(words).items():
            bags, model = self.models[word]
            senses.update(
                zip(
                    numbers,
                    model.predict(bags.transform([examples[n] for n in numbers])),
                    strict=True,
                )
            )
        return [senses[number] for number in range(len(words))]


def _beside(data: Path, name: str) -> list[str]:
    read, path = CORPORA[name]
    train, (unseen, gold, words) = (read(data / path.format(split)) for split in ("train", "test"))
    named = [(*example, word) for example, word in zip(train[0], train[2], strict=True)]
    learn = partial(sw.train, "sense", named, train[1], threads=1)
    ours, theirs = learn(), Sklearn(*train)
    a, b = alternate(lambda: seconds(learn), lambda: seconds(Sklearn, *train), rounds=3)
    c, d = alternate(
        lambda: seconds(ours.predict, unseen),
        lambda: seconds(theirs.predict, unseen, words),
        rounds=9,
    )
    scores = [
        sw.evaluate(learn(**options), unseen, gold).score
        for options in (
            {},
            {"tagger": "en"},
            *({"learner": x} for x in ("logistic", "bayes", "decision-list", "baseline")),
        )
    ]
    scores.append(sw.score("sense", gold, theirs.predict(unseen, words)).score)
    return [
        *(f"{x:.1f}" for x in scores),
        f"{a:.2f} s, **{b / a:.1f}x**",
        f"{len(unseen) / c / 1000:.0f}k/s, **{d / c:.1f}x**",
    ]


def senses(options: argparse.Namespace, scratch: Path) -> None:
    """Accuracy on the test splits, and speed as a multiple of scikit-learn's."""
    heading(
        "Corpus",
        "`svm`",
        "with `--tagger en`",
        "`logistic`",
        "`bayes`",
        "`decision-list`",
        "`baseline`",
        "scikit-learn",
        "Training",
        "Predicting",
    )
    for name in CORPORA:
        row(name, *_beside(options.data, name))
    heading(
        "Restoring", "Words right", "`decision-list`", "Most frequent form", "Training", "Words/s"
    )
    for kind, corpus in ("accents", "ud-french-sequoia"), ("capitals", "ud-english-ewt"):
        train, test = (sw.read(options.data / corpus / f"{x}.conllu.gz") for x in ("train", "test"))
        learn = partial(sw.train, "sense", train, restore=kind, threads=1)
        model, listed = learn(), learn(learner="decision-list")
        texts, report = [s.text for doc in test for s in doc.sentences], sw.evaluate(model, test)
        rate = (
            sum(len(doc.words) for doc in test)
            / alternate(partial(seconds, model.predict, texts))[0]
        )
        figures = report.score, sw.evaluate(listed, test).score, report.baseline
        row(
            f"{kind}, {corpus}",
            *(f"{x:.2f}" for x in figures),
            f"{seconds(learn):.2f} s",
            f"{rate / 1000:,.0f}k",
        )

"""The other learners, word vectors, graphs and calibration. See run.py."""

import argparse
from pathlib import Path
from statistics import mean

import numpy as np
from corpora import CORPORA, GUM, Split, score, train
from timing import alternate, heading, row, seconds

import spanwright as sw
from spanwright.arrays import bounds_of, numbered
from spanwright.learn import LEARNERS
from spanwright.learn.hmm import expect

SEEDS = range(3)


def _splits(name: str, data: Path) -> tuple[Split, Split]:
    return CORPORA[name].read(data, "train"), CORPORA[name].read(data, "test")


def learners(options: argparse.Namespace, scratch: Path) -> None:
    """Each learner's test score, seconds to train, and millions of words a second."""
    splits = {name: _splits(name, options.data) for name in ("uner", "ewt-upos")}
    heading(
        "Learner", *(f"{name}: {what}" for name in splits for what in ("score", "seconds", "speed"))
    )
    for learner in LEARNERS:
        cells = []
        for name, (split, test) in splits.items():
            models, corpus = [], CORPORA[name]
            train(
                corpus, Split(split.words[:50], split.labels[:50], None), learner=learner
            ).predict([["a"]])
            time = seconds(lambda: models.append(train(corpus, split, learner=learner)))  # noqa: B023
            rate = test.size / seconds(models[0].predict, test.words) / 1e6
            cells += f"{score(models[0], test):.2f}", f"{time:.2f}", f"{rate:.1f}"
        row(f"`{learner}`", *cells)


def hmm(options: argparse.Namespace, scratch: Path) -> None:
    """Against NLTK's TnT and hmmlearn, and what Baum-Welch learns."""
    from hmmlearn.hmm import CategoricalHMM
    from nltk.tag.tnt import TnT

    heading("Corpus", "Trigrams", "Bigrams", "NLTK's TnT")
    for name in "ewt-upos", "ewt-xpos":
        (split, test), peer = _splits(name, options.data), TnT()
        peer.train(
            [list(zip(*pair, strict=True)) for pair in zip(split.words, split.labels, strict=True)]
        )
        theirs = sw.score("tag", test.labels, [[tag for _, tag in peer.tag(s)] for s in test.words])
        ours = (train(CORPORA[name], split, learner="hmm", trigrams=flag) for flag in (True, False))
        row(name, *(f"{score(model, test):.2f}" for model in ours), f"{theirs.score:.2f}")

    split, test = _splits("ewt-upos", options.data)
    words, vocabulary = numbered([word for sentence in split.words for word in sentence])
    words, lengths, random = (
        words.astype(np.int32),
        list(map(len, split.words)),
        np.random.default_rng(0),
    )
    start, moves, emissions = (
        random.dirichlet([5] * k, n) for k, n in [(17, None), (17, 17), (len(vocabulary), 17)]
    )
    logs = {}

    def our_pass() -> None:
        edged = np.pad(np.vstack([moves, start]), ((0, 0), (0, 1)), constant_values=1)
        found = expect(
            np.log(emissions.T), np.log(edged, dtype=np.float32), words, bounds_of(lengths)
        )
        logs["ours"] = found.log_likelihood, found.words / found.words.sum(axis=0)

    def their_pass() -> None:
        peer = CategoricalHMM(17, n_iter=1, init_params="", implementation="scaling")
        peer.startprob_, peer.transmat_, peer.emissionprob_ = start, moves, emissions
        logs["theirs"] = peer.fit(words[:, None], lengths).monitor_.history

    a, b = alternate(lambda: seconds(our_pass), lambda: seconds(their_pass))
    heading("One Baum-Welch pass", "Spanwright", "hmmlearn", "Faster")
    row("Seconds", f"{a:.3f}", f"{b:.3f}", f"**{b / a:.1f}x**")
    row("Log-likelihood", f"{logs['ours'][0]:,.1f}", f"{logs['theirs'][0]:,.1f}", "")

    dictionary: dict[str, list[str]] = {}
    for pair in zip(split.words, split.labels, strict=True):
        for word, tag in zip(*pair, strict=True):
            dictionary.setdefault(word, []).append(tag)
    few = split.words[:100], split.labels[:100]
    heading("HMM, ewt-upos", "Accuracy")
    for name, model in {
        "A dictionary of every word's tags, and plain text": sw.train(
            "tag", split.words, learner="hmm", dictionary=dictionary
        ),
        "100 labelled sentences": sw.train("tag", *few, learner="hmm"),
        "Those, and plain text": sw.train("tag", *few, learner="hmm", unlabelled=split.words[100:]),
    }.items():
        row(name, f"{score(model, test):.2f}")


def vectors(options: argparse.Namespace, scratch: Path) -> None:
    """Test scores with roberta-base's embeddings, and the speed of a freshly loaded model."""
    table, unseen = sw.read_vectors("FacebookAI/roberta-base"), GUM.read(options.data, "train")
    heading("Corpus", "Without", "With vectors", "Share of the speed: test split", "GUM")
    for name in "uner", "wnut17", "twitter-pos", "ewt-xpos", "conll2000":
        (split, test), cells = _splits(name, options.data), []
        for path, given in ("plain.sw", None), ("vectors.sw", table):
            models = [train(CORPORA[name], split, seed, vectors=given) for seed in SEEDS]
            models[0].save(scratch / path)
            cells.append(f"{mean(score(model, test) for model in models):.2f}")
        for text in [test] if test.tags else [test, unseen._replace(tags=None)]:
            a, b = alternate(*(
                lambda p=path, t=text: seconds(sw.load(p).predict, t.words, columns=t.columns)
                for path in (scratch / "plain.sw", scratch / "vectors.sw")
            ))  # fmt: skip
            cells.append(f"{a / b:.2f}")
        row(name, *cells, *[""] * (4 - len(cells)))


def graphs(options: argparse.Namespace, scratch: Path) -> None:
    """What joint layers and document context gain on the test splits."""
    heading("Model", "Score")
    chunks, test = (CORPORA["conll2000"].file(options.data, split) for split in ("train", "test"))
    uner, names = (CORPORA["uner"].file(options.data, split) for split in ("train", "test"))
    for title, data, gold, settings in [
        ("conll2000 from words: a chain", chunks, test, {}),
        ("conll2000 from words: factorial, with POS", chunks, test, {"label": [2, 3]}),
        ("uner: a chain", uner, names, {}),
        ("uner: `--skip-chain`", uner, names, {"skip_chain": True}),
        (
            "uner: `elsewhere[0] & case[0]`",
            uner,
            names,
            {"features": ["default", "elsewhere[0] & case[0]"]},
        ),
        (
            "uner: `transition & case[0]`",
            uner,
            names,
            {"features": ["default", "transition & case[0]"]},
        ),
    ]:
        models = (sw.train("spans", data, seed=seed, **settings) for seed in SEEDS)
        row(title, f"{mean(sw.evaluate(model, gold).score for model in models):.2f}")


def calibration(options: argparse.Namespace, scratch: Path) -> None:
    """Of the test spans in each range of scores: the share that is right, and their number."""
    ranges = (0.45, 0.55), (0.65, 0.75), (0.85, 0.95), (0.95, 1)
    heading("Corpus", *(f"{low} to {high}" for low, high in ranges))
    for name in "conll2000", "conll2002-es", "uner", "wnut17":
        files = {
            split: CORPORA[name].file(options.data, split) for split in ("train", "dev", "test")
        }
        gold = sw.read(files["test"])
        for dev in [None, files["dev"]] if files["dev"].exists() else [None]:
            pairs = zip(gold, sw.train("spans", files["train"], dev=dev).pipe(gold), strict=True)
            sure, right = np.array(
                [(s.score, s._replace(score=None) in a.spans) for a, b in pairs for s in b.spans]
            ).T
            parts = (right[(sure >= low) & (sure <= high)] for low, high in ranges)
            row(name + ", `--dev`" * bool(dev), *(f"{p.mean():.2f} ({len(p):,})" for p in parts))

"""`spanwright.crfsuite` against sklearn-crfsuite, from the same feature dicts."""

import argparse
from functools import partial
from pathlib import Path

import sklearn_crfsuite
import usaddress
from corpora import CORPORA
from timing import added_memory, alternate, heading, in_fresh_process, row, seconds

import spanwright.crfsuite
from spanwright.metrics import f1_score

SETTINGS = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}


def _features(words: list[str]) -> list[dict]:
    """Dicts as people write them: strings, flags and a bias."""
    items = []
    for i, word in enumerate(words):
        lower = word.lower()
        item = {
            "bias": 1.0, "word": word, "lower": lower, "suffix2": lower[-2:], "suffix3": lower[-3:],
            "prefix3": lower[:3], "upper": word.isupper(), "title": word.istitle(),
            "digit": word.isdigit(),
        }  # fmt: skip
        for offset in -2, -1, 1, 2:
            if not 0 <= i + offset < len(words):
                item[f"{offset}:edge"] = True
                continue
            other = words[i + offset]
            item[f"{offset}:lower"], item[f"{offset}:title"] = other.lower(), other.istitle()
            if abs(offset) == 1:
                item[f"{offset}:suffix3"] = other[-3:].lower()
                item[f"{offset}:pair"] = f"{lower}|{other.lower()}"
        items.append(item)
    return items


def dicts(data: Path, name: str, split: str) -> tuple[list[list[dict]], list[list[str]]]:
    words, labels, _ = CORPORA[name].read(data, split)
    return list(map(_features, words)), labels


def _estimator(ours: bool, **options):
    return (spanwright.crfsuite if ours else sklearn_crfsuite).CRF(**options)


def _memory(data: Path, name: str, ours: bool, options: dict) -> float:
    """What one `fit` adds, once a small one has loaded the compiled code."""
    X, y = dicts(data, name, "train")
    _estimator(ours, **options).fit(X[:20], y[:20])
    return added_memory(lambda: _estimator(ours, **options).fit(X, y))


def _score(crf, name: str, X: list, y: list) -> str:
    if CORPORA[name].task == "spans":
        return f"{100 * f1_score(y, crf.predict(X)):.2f}"
    return f"{100 * crf.score(X, y):.2f}"


def _training(data: Path, name: str) -> tuple:
    (X, y), test = dicts(data, name, "train"), dicts(data, name, "test")
    sides = {
        "sklearn-crfsuite": (False, SETTINGS),
        "`lbfgs`, one thread": (True, {**SETTINGS, "threads": 1}),
        "`lbfgs`, two threads": (True, {**SETTINGS, "threads": 2}),
        "`adagrad`": (True, {"algorithm": "adagrad", "all_possible_transitions": True}),
    }
    crfs = [_estimator(ours, **options).fit(X[:20], y[:20]) for ours, options in sides.values()]
    times = alternate(*(partial(seconds, crf.fit, X, y) for crf in crfs), rounds=3)
    heading(f"`fit`, {name}", "Seconds", "Speed", "Added MB", "Loss", "Test score")
    for (side, how), crf, time in zip(sides.items(), crfs, times, strict=True):
        loss = "" if "adagrad" in side else f"{crf.training_log_.last_iteration['loss']:,.0f}"
        memory = f"{in_fresh_process(_memory, data, name, *how):.0f}"
        row(
            side,
            f"{time:.2f}",
            f"**{times[0] / time:.1f}x**",
            memory,
            loss,
            _score(crf, name, *test),
        )
    return crfs[0], test[0]


def _one_by_one(call, inputs: list) -> None:
    for item in inputs:
        call(item)


def _addresses(data: Path) -> None:
    texts = list(map(" ".join, CORPORA["usaddress"].read(data, "train").words))
    ours = spanwright.crfsuite.Tagger()
    ours.open(usaddress.MODEL_PATH)

    def timed(tagger) -> float:
        usaddress.TAGGER = tagger
        return seconds(_one_by_one, usaddress.parse, texts)

    a, b = alternate(partial(timed, ours), partial(timed, usaddress.TAGGER), rounds=9)
    rates = (f"{len(texts) / time:,.0f} addresses" for time in (a, b))
    row("`usaddress.parse`, one address a call", *rates, f"**{b / a:.1f}x**")


def drop_in(options: argparse.Namespace, scratch: Path) -> None:
    """Training, and then prediction with the very model that sklearn-crfsuite trained."""
    names = options.corpus or ["conll2002-es", "ewt-xpos"]
    trained = [_training(options.data, name) for name in names]
    heading("Each second", "Spanwright", "sklearn-crfsuite", "Speed")
    for name, (peer, X) in zip(names, trained, strict=True):
        sides = _estimator(True, model_filename=peer.modelfile.name), peer
        for method, calls in (
            ("predict", [partial(seconds, crf.predict, X) for crf in sides]),
            ("predict_single", [partial(seconds, _one_by_one, c.predict_single, X) for c in sides]),
            ("predict_marginals", [partial(seconds, crf.predict_marginals, X) for crf in sides]),
        ):
            a, b = alternate(*calls)
            rates = (f"{sum(map(len, X)) / time:,.0f} tokens" for time in (a, b))
            row(f"`{method}`, {name}", *rates, f"**{b / a:.1f}x**")
    _addresses(options.data)

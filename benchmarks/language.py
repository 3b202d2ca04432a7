"""Language models, against KenLM's Python module. See run.py."""

import argparse
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from corpora import CORPORA, Sentences
from timing import alternate, heading, row, seconds

import spanwright as sw

ORDERS = 3, 5


def _copies(sentences: Sentences, count: int) -> Sentences:
    """Each copy spells its longer words differently, so the model grows with the corpus."""
    marks = ["", *(chr(0x250 + copy) for copy in range(1, count))]
    return [[w[:3] + m + w[3:] if len(w) > 3 else w for w in s] for m in marks for s in sentences]


def _score_each(peer: Any, texts: Iterable[str]) -> list[float]:
    return list(map(peer.score, texts))


def _join_and_score(peer: Any, lists: Sentences) -> list[float]:
    return _score_each(peer, map(" ".join, lists))


def _turns(*sides: partial) -> list[float]:
    return alternate(*(partial(seconds, side) for side in sides))


def lm(options: argparse.Namespace, scratch: Path) -> None:
    """Both sides load one ARPA file, and score the same strings on one thread."""
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    train, test = (CORPORA["ewt-upos"].read(options.data, s).words for s in ("train", "test"))
    path, other_rows = scratch / "model.arpa", []
    heading(
        "Order", "N-grams", "Words scored", "Strings, M words/s", "KenLM", "Lists, M words/s",
        "KenLM, joining them", "Largest difference",
    )  # fmt: skip
    for order, copies in ((order, copies) for order in ORDERS for copies in (1, 10)):
        corpus, lists = _copies(train, copies), _copies(test, copies)
        texts, size = list(map(" ".join, lists)), sum(map(len, lists))
        trained = sw.train("lm", corpus, order=order)
        trained.save(path)
        trained.save(scratch / "model.sw")
        ours, theirs = sw.load(path), kenlm.Model(str(path), config)  # Probing, its fastest table
        sides = (
            partial(ours.predict, texts),
            partial(_score_each, theirs, texts),
            partial(ours.predict, lists),
            partial(_join_and_score, theirs, lists),
        )
        found = np.array([side() for side in sides])
        ngrams = f"{sum(ours.info['ngrams']):,}"
        rates = (f"{size / time / 1e6:.1f}" for time in _turns(*sides))
        row(str(order), ngrams, f"{size:,}", *rates, f"{np.ptp(found, axis=0).max():.0e}")
        times = _turns(
            partial(sw.train, "lm", corpus, order=order),
            partial(trained.save, path),
            partial(sw.load, scratch / "model.sw"),
            partial(sw.load, path),
            partial(kenlm.Model, str(path), config),
        )
        other_rows.append(
            (str(order), f"{sum(map(len, corpus)):,}", ngrams, *(f"{time:.2f}" for time in times))
        )
    heading(
        "Order", "Tokens", "N-grams", "Train, s", "Write ARPA, s", "Load .sw, s", "Load ARPA, s",
        "KenLM loads ARPA, s",
    )  # fmt: skip
    for cells in other_rows:
        row(*cells)

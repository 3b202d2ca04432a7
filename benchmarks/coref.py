"""Coreference: scores on GUM's two schemes, and time and memory on one long document."""

import argparse
import time
import tracemalloc
from pathlib import Path

from timing import heading, row, seconds

import spanwright as sw

_BOOK = 100_000  # Words


def _scores(name: str, folder: Path, scheme: str, **options) -> sw.Model:
    train, dev, test = (folder / f"{x}{scheme}.conllu.gz" for x in ("train", "dev", "test"))
    started = time.perf_counter()
    model = sw.train("coref", train, threads=1, **options)
    taken, gold = time.perf_counter() - started, sw.read(test)
    report = sw.evaluate(model, gold)
    others = (
        sw.evaluate(model, dev),
        sw.score("coref", gold, list(model.pipe(doc.text for doc in gold))),
        sw.evaluate(model, gold, given="mentions"),
    )
    figures = (f"{report[metric].f1:.2f}" for metric in ("MUC", "B-cubed", "CEAF-e"))
    row(
        name,
        f"{taken:.0f} s",
        *figures,
        f"**{report.score:.2f}**",
        *(f"{x.score:.2f}" for x in others),
    )
    return model


def _peak(model: sw.Model, text: str) -> float:
    tracemalloc.start()
    try:
        model(text)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def coreference(options: argparse.Namespace, scratch: Path) -> None:
    """Scores are on the test splits, from gold words. The book is GUM's texts, end to end."""
    folder = options.data / "gum"
    sw.train("coref", Path(__file__).parent.parent / "examples/stories.conllu")  # Compiles
    heading(
        "Data",
        "Training",
        "MUC",
        "B-cubed",
        "CEAF-e",
        "CoNLL F1",
        "Dev",
        "Raw text",
        "Gold mentions",
    )
    model = _scores("OntoGUM", folder, ".ontogum")
    _scores("OntoGUM, with the parser of `en`", folder, ".ontogum", parser="en")
    _scores("GUM, with singletons and the parser of `en`", folder, "", parser="en")
    book, words = "", 0
    for doc in sw.stream(folder / "train.conllu.gz"):
        if words < _BOOK:
            book, words = f"{book}{doc.text}\n\n", words + len(doc.words)
    heading("One document, parsing included", "Time", "Words/s", "Peak memory")
    for times in 1, 10:
        taken, peak = seconds(model, book * times), _peak(model, book * times)
        speed = f"{words * times / taken:,.0f}"
        row(f"{words * times:,} words", f"{taken:.1f} s", speed, f"{peak / 1e6:,.0f} MB")

"""Open tuples on CaRB, and the speed of `extract`."""

import argparse
import gzip
import subprocess
import sys
from collections import deque
from functools import partial
from pathlib import Path

from timing import alternate, heading, row, seconds

import spanwright as sw

_COPIES = 10


def facts(options: argparse.Namespace, scratch: Path) -> None:
    """Speeds are on copies of CaRB's dev sentences. Commands include starting and loading."""
    en = sw.load("en")
    heading("CaRB", "Precision", "Recall", "F1", "F1, all tuples", "AUC")
    for split in "dev", "test":
        report = sw.evaluate(en, options.data / f"carb/{split}.tsv.gz")
        figures = report.precision, report.recall, report.f1, report.f1_of_all, report.auc
        row(split, *(f"{figure:.1f}" for figure in figures))
    _speeds(en, options.data, scratch)


def _speeds(en: sw.Model, data: Path, scratch: Path) -> None:
    with gzip.open(data / "carb/dev.sentences.txt.gz", "rt", encoding="utf-8") as file:
        texts = file.read().splitlines() * _COPIES
    source = scratch / "sentences.txt"
    source.write_text("\n".join(texts), "utf-8")
    parser = sw.Model.chain(*(en[layer] for layer in ("upos", "xpos", "dependencies")))
    docs = list(parser.pipe(texts))
    words = sum(len(doc.words) for doc in docs)
    tuples = partial(sw.extract, model=en, kinds="relation", coref=False)

    def command(name: str) -> None:
        (scratch / name).unlink(missing_ok=True)
        options = "--kind", "relation", "--no-coref", "-o", scratch / name
        subprocess.run(
            [sys.executable, "-m", "spanwright", "extract", source, *options], check=True
        )

    work = {
        "Tagging and parsing alone": lambda: deque(parser.pipe(texts), 0),
        "Relations from parsed Docs": lambda: deque(tuples(docs), 0),
        "Relations from text": lambda: deque(tuples(texts), 0),
        "Values from text": lambda: deque(sw.extract(texts, kinds="value"), 0),
        "The default kinds from text": lambda: deque(sw.extract(texts, en), 0),
        **{
            f"Command, relations to {x}": partial(command, f"a.{x}")
            for x in ("csv", "jsonl", "sqlite")
        },
    }
    heading("`extract`", "Words/s")
    times = alternate(*(partial(seconds, job) for job in work.values()), rounds=3)
    for name, time in zip(work, times, strict=True):
        row(name, f"{words / time / 1000:,.0f}k")

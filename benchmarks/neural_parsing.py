"""Biaffine parsers, beside the linear one."""

import argparse
import time
from pathlib import Path

from timing import heading, row

import spanwright as sw

TREEBANK = "ud-french-sequoia"
RUNS = [
    {"learner": "perceptron"},
    {"learner": "bilstm"},
    {"encoder": "distilbert/distilbert-base-multilingual-cased", "iterations": 5},
]


def run(data: Path, options: dict) -> sw.Model:
    """Times are of the CPU, on one thread."""
    train, test = (sw.read(data / TREEBANK / f"{x}.conllu.gz") for x in ("train", "test"))
    started = time.process_time()
    model = sw.train("dependencies", train, threads=1, **options)
    trained = time.process_time()
    report = sw.evaluate(model, test)
    row(
        "`" + " ".join(f"--{key} {value}" for key, value in options.items()) + "`",
        *(f"{report[metric].f1:.2f}" for metric in ("UPOS", "UAS", "LAS")),
        f"{trained - started:,.0f} s",
        f"{sum(len(doc.words) for doc in test) / (time.process_time() - trained):,.0f}",
    )
    return model


def neural_parsing(options: argparse.Namespace, scratch: Path) -> None:
    """Scores are on the test split, from its gold words."""
    heading("Options", "UPOS", "UAS", "LAS", "Training", "Words/s, with scoring")
    for chosen in RUNS:
        run(options.data, chosen)

"""Recurrent language models beside n-gram models. See run.py."""

import argparse
import time
from pathlib import Path

from corpora import CORPORA
from timing import heading, row

import spanwright as sw

RUNS = [("order", 3), ("order", 5), ("learner", "lstm"), ("learner", "gru")]


def neural_lm(options: argparse.Namespace, scratch: Path) -> None:
    """On EWT. Times are of the CPU, on one thread, and training includes scoring the dev data."""
    train, dev, test = (
        CORPORA["ewt-upos"].read(options.data, split).words for split in ("train", "dev", "test")
    )
    heading("Options", "Dev", "Test", "Test, known words", "Training", "Scoring, words/s", "File")
    for name, value in RUNS:
        sw.train("lm", train[:2], dev=dev[:2], threads=1, **{name: value})  # Loads the code.
        started = time.process_time()
        model = sw.train("lm", train, dev=dev, threads=1, **{name: value})
        trained = time.process_time()
        report = sw.evaluate(model, test)
        rate = report.tokens / (time.process_time() - trained)
        model.save(path := scratch / "model.sw")
        row(
            f"`--{name} {value}`", f"{model.info['dev_score']:.1f}", f"**{report.score:.1f}**",
            f"{report.known_perplexity:.1f}", f"{trained - started:.2f} s",
            f"{round(rate, -3):,.0f}", f"{path.stat().st_size / 1e6:.1f} MB",
        )  # fmt: skip
    print(f"\nOf {report.tokens:,} test words, {report.unknown_tokens:,} are unknown.")

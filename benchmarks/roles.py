"""Semantic roles: scores, what each group of features is worth, and time beside spaCy."""

import argparse
import gzip
import re
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from corpora import GUM
from timing import alternate, heading, row, seconds

import spanwright as sw

_PROPBANK, _FRAMENET = "propbank-ewt/{}.gold_conll.gz", "framenet/{}.jsonl.gz"


def _trained(path: Path) -> tuple[sw.Model, float]:
    started = time.perf_counter()
    return sw.train("roles", path, threads=1), time.perf_counter() - started


def _scores(name: str, model: sw.Model, test: Path, givens: list[str]) -> None:
    for given in givens:
        report = sw.evaluate(model, test, given=given)
        figures = report.score, report.strict_f1, report.name_accuracy, report.predicate_f1
        row(name, given, *(f"{figure:.2f}" for figure in figures))


def _spacy_training(data: Path, scratch: Path, limit: float) -> str:
    """How far its parser alone gets in this time, by the configuration for efficiency."""
    spacy, config = [sys.executable, "-m", "spacy"], scratch / "parser.cfg"
    setup = [["init", "config", config, "-l", "en", "-p", "parser", "-o", "efficiency"]]
    for split in "train", "dev":
        text = gzip.decompress((data / f"ud-english-ewt/{split}.conllu.gz").read_bytes())
        (scratch / f"{split}.conllu").write_bytes(text)
        setup.append(["convert", scratch / f"{split}.conllu", scratch, "-n", "10"])
    for command in setup:
        subprocess.run([*spacy, *command], check=True, capture_output=True)
    paths = [f"--paths.{split}={scratch / split}.spacy" for split in ("train", "dev")]
    with (scratch / "log").open("w") as log, suppress(subprocess.TimeoutExpired):
        command = [sys.executable, "-u", *spacy[1:], "train", config, *paths]
        subprocess.run(command, stdout=log, stderr=log, timeout=limit, check=True)
        return "finished"
    rows = re.findall(
        r"^ *(\d+) +(\d+) +\S+ +\S+ +\S+ +(\S+) ", (scratch / "log").read_text(), re.M
    )
    epoch, step, las = rows[-1]
    return f"unfinished: epoch {epoch}, step {step}, dev LAS {las}"


def roles(options: argparse.Namespace, scratch: Path) -> None:
    """Scores are on the test splits. Speed is on the raw documents of GUM, with nothing cached."""
    import spacy

    data = options.data
    sw.train("roles", Path(__file__).parent.parent / "examples/roles.gold_conll")  # Compiles
    (propbank, taken), (framenet, framing) = (
        _trained(data / x.format("train")) for x in (_PROPBANK, _FRAMENET)
    )
    heading("Model", "Given", "F1", "Strict F1", "Rolesets or frames", "Predicates, F1")
    test = data / _PROPBANK.format("test")
    _scores("propbank-ewt", propbank, test, ["predicates", "trees", "words"])
    _scores("The bundled `en`", sw.load("en", layers="roles"), test, ["predicates", "words"])
    _scores("framenet", framenet, data / _FRAMENET.format("test"), ["predicates", "words"])
    print(f"\npropbank-ewt trains in {taken:.0f} s, and framenet in {framing:.0f} s.")
    print(f"spaCy's parser in that first time: {_spacy_training(data, scratch, taken)}.")

    docs, nlp = sw.read(GUM.file(data, "train")), spacy.load(options.spacy)
    texts, words = [doc.text for doc in docs], sum(len(doc.words) for doc in docs)
    propbank.save(scratch / "roles.sw")

    def ours(name: Path | str) -> float:
        return seconds(deque, sw.load(name, layers="roles").pipe(texts), 0)

    peer, *times = alternate(
        lambda: seconds(deque, nlp.pipe(texts), 0), lambda: ours(scratch / "roles.sw"),
        lambda: ours("en"), rounds=2,
    )  # fmt: skip
    heading("From raw text", "Words/s", "Faster")
    row("spaCy's whole small pipeline", f"{words / peer:,.0f}", "")
    for name, elapsed in zip(("Roles, two-way", "Roles of `en`, one-way"), times, strict=True):
        row(name, f"{words / elapsed:,.0f}", f"**{peer / elapsed:.1f}x**")


def role_features(options: argparse.Namespace, scratch: Path) -> None:
    """`spanwright compare`, on the dev split."""
    found = sw.compare("roles", *(options.data / _PROPBANK.format(x) for x in ("train", "dev")))
    heading("Without", "F1", "Change", "95% interval")
    row("nothing", f"{found.learners[0].score:.2f}", "", "")
    for result in found.ablations:
        low, high = result.change_interval
        row(
            result.name,
            f"{result.score:.2f}",
            f"{result.change:+.2f}",
            f"{low:+.2f} to {high:+.2f}",
        )

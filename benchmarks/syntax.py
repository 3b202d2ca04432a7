"""Whole pipelines and constituents, and their speed beside spaCy's tagger and parser."""

import argparse
import time
from collections import deque
from pathlib import Path

from corpora import GUM
from segmenting import TREEBANKS
from timing import alternate, heading, row, seconds

import spanwright as sw

_RAW = ("Tokens", "Sentences", "Words", "UPOS", "Lemmas", "LAS")


def _trained(task: str, data: Path, **options) -> tuple[sw.Model, str]:
    started = time.perf_counter()
    model = sw.train(task, data, threads=1, **options)
    return model, f"{time.perf_counter() - started:.1f} s"


def _pipelines(data: Path) -> sw.Model:
    """Return the English one, with word vectors left out."""
    heading("Treebank", "Training", *_RAW, "UAS, gold words", "LAS, gold words")
    sw.train("pipeline", Path(__file__).parent.parent / "examples/treebank.conllu")  # Compiles
    for name in (*TREEBANKS, "ud-english-ewt"):
        model, taken = _trained("pipeline", data / name / "train.conllu.gz")
        _pipeline_row(name, taken, model, data / name / "test.conllu.gz")
    _pipeline_row("The bundled `en`", "", sw.load("en"), data / name / "test.conllu.gz")
    return model


def _pipeline_row(name: str, taken: str, model: sw.Model, test: Path) -> None:
    raw, gold = (sw.evaluate(model, test, raw=raw) for raw in (True, False))
    scores = ("" if metric in raw.absent else f"{raw[metric].f1:.2f}" for metric in _RAW)
    row(name, taken, *scores, f"{gold['UAS'].f1:.2f}", f"{gold.score:.2f}")


def syntax(options: argparse.Namespace, scratch: Path) -> None:
    """Scores are on the test splits. Speed is on the raw documents of GUM, with nothing cached."""
    import spacy

    data, path = options.data, scratch / "syntax.sw"
    pipeline = _pipelines(data)
    trees, taken = _trained("constituents", data / "propbank-ewt/train.ptb.gz")
    print(f"\nconstituents trains in {taken}.")
    docs = sw.read(GUM.file(data, "train"))
    texts, words = [doc.text for doc in docs], sum(len(doc.words) for doc in docs)
    nlp = spacy.load(options.spacy, enable=["tok2vec", "tagger", "parser"])
    tagging_and_parsing = sw.Model.chain(*(pipeline[x] for x in ("upos", "xpos", "dependencies")))
    ewt, ptb = data / "ud-english-ewt/test.conllu.gz", data / "propbank-ewt/test.ptb.gz"
    sides = {
        **{
            f"Tags and dependencies, beam {n}": (tagging_and_parsing, n, ewt) for n in (16, 4, 2, 1)
        },
        "Whole pipeline, beam 16": (pipeline, 16, ewt),
        **{f"Constituents, beam {n}": (trees, n, ptb) for n in (16, 2)},
    }

    def ours(number: int) -> float:
        model = sw.load(path.with_stem(str(number)))
        return seconds(deque, model.pipe(texts), 0)

    for number, (model, width, _) in enumerate(sides.values()):
        model.using(beam=width).save(path.with_stem(str(number)))
    peer, *times = alternate(
        lambda: seconds(deque, nlp.pipe(texts), 0),
        *(lambda n=n: ours(n) for n in range(len(sides))),
        rounds=3,
    )
    heading("From raw text", "LAS or F1, gold words", "Words/s", "Faster")
    row("spaCy's tagger and parser", "", f"{words / peer:,.0f}", "")
    for (name, (model, width, test)), taken in zip(sides.items(), times, strict=True):
        report = sw.evaluate(model.using(beam=width), test, raw=False if test == ewt else None)
        row(name, f"{report.score:.2f}", f"{words / taken:,.0f}", f"**{peer / taken:.1f}x**")

"""Words and sentences from raw text, beside CRFsuite with a window of characters."""

import argparse
import time
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np
from timing import alternate, heading, row, seconds

import spanwright as sw
from spanwright.doc import pairs
from spanwright.formats.surface import token_bounds, token_places
from spanwright.metrics.ud import ud_report
from spanwright.tokenizer.raw import raw_docs, running_docs

TREEBANKS = ("ud-french-sequoia", "ud-thai-tud", "ud-chinese-gsd-v1")
_PASSAGE = 500  # About this many characters are one sequence in the peer's training.


def _features(text: str) -> list[list[str]]:
    """Characters within 3, their pairs within 2 and triples within 2, and their categories."""
    chars = f"\1\1\1{text}\1\1\1".replace(" ", "_")
    kinds = [unicodedata.category(char) for char in chars]
    return [
        [
            "bias",
            *(f"u{at}={chars[i + at]}" for at in range(-3, 3)),
            *(f"b{at}={chars[i + at : i + at + 2]}" for at in range(-2, 2)),
            *(f"t{at}={chars[i + at : i + at + 3]}" for at in range(-2, 1)),
            f"k={kinds[i]}",
            f"kk={kinds[i - 1]}{kinds[i]}",
            f"kkk={kinds[i - 1]}{kinds[i]}{kinds[i + 1]}",
        ]
        for i in range(3, len(chars) - 3)
    ]


class Crfsuite:
    """Tags each character as the Beginning, Middle or End of a token, a Single one, or Outside.

    A + marks the first character of a sentence. It does not split multiword tokens. On the dev
    splits, passive-aggressive training was more accurate than 60 iterations of L-BFGS.
    """

    def __init__(self, docs: list[sw.Doc], path: Path) -> None:
        import pycrfsuite

        trainer = pycrfsuite.Trainer("pa", {"max_iterations": 15}, verbose=False)
        for doc in running_docs(docs):
            labels, features = ["O"] * len(doc.text), _features(doc.text)
            for start, end in token_places(doc, token_bounds(doc)).tolist():
                labels[start:end] = "B" + "M" * (end - start - 2) + "E" if end > start + 1 else "S"
            for start in doc.offsets[doc.bounds[:-1], 0].tolist():
                labels[start] += "+"
            for first in range(0, len(labels), _PASSAGE):
                trainer.append(features[first : first + _PASSAGE], labels[first : first + _PASSAGE])
        trainer.train(str(path))
        self.tagger = pycrfsuite.Tagger()
        self.tagger.open(str(path))

    def __call__(self, text: str) -> sw.Doc:
        offsets, bounds = [], []
        for i, label in enumerate(self.tagger.tag(_features(text))):
            if text[i].isspace():
                continue
            if offsets and label[0] in "ME":
                offsets[-1][1] = i + 1
                continue
            if label[-1] == "+" or not offsets:
                bounds.append(len(offsets))
            offsets.append([i, i + 1])
        return sw.Doc(text, pairs(offsets), np.array([*bounds, len(offsets)]))


def _row(name: str, tool: str, segment, training: float, gold: list[sw.Doc]) -> None:
    texts = [doc.text for doc in raw_docs(gold)]
    report = ud_report(gold, segment(texts))
    (taken,) = alternate(lambda: seconds(lambda: list(segment(texts))), rounds=3)
    scores = (f"{report[metric].f1:.2f}" for metric in ("Tokens", "Words", "Sentences"))
    row(name, tool, *scores, f"{training:.2f} s", f"{report.tokens / taken / 1000:,.0f}k")


def segment(options: argparse.Namespace, scratch: Path, split: str = "test") -> None:
    """F1 from raw text. The peer is left out on English, where it would train for minutes."""
    heading("Treebank", "Tool", "Tokens", "Words", "Sentences", "Training", "Words/s")
    for name in ("ud-english-ewt", *TREEBANKS):
        train, gold = (sw.read(options.data / name / f"{x}.conllu.gz") for x in ("train", split))
        learn = partial(sw.train, "segment", train, threads=1)
        _row(name, "Spanwright", learn().pipe, seconds(learn), gold)
        if name in TREEBANKS:
            started = time.perf_counter()
            peer = Crfsuite(train, scratch / "segment.crfsuite")
            _row(name, "CRFsuite", partial(map, peer), time.perf_counter() - started, gold)
        else:
            _row(name, "Rules", sw.Model(sw.Tokenizer(hyphens=True), []).pipe, 0, gold)

"""The tools that Spanwright is timed against, each set up as its own users would."""

from functools import cache
from itertools import groupby
from pathlib import Path

import pycrfsuite

Sentence = list[str]


def _shape(word: str) -> str:
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    return "".join(kind for kind, _ in groupby(kinds))


@cache
def _spelling(word: str) -> tuple:
    """Everything that depends on one word alone, as finished feature strings."""
    lower, shape = word.lower(), _shape(word)
    own = ["bias", "w=" + word, "l=" + lower, "s=" + shape]
    own += [f"x{n}={lower[-n:]}" for n in (1, 2, 3, 4)]
    own += [f"p{n}={lower[:n]}" for n in (1, 2, 3)]
    before = ["l-1=" + lower, "s-1=" + shape, "x-1=" + lower[-3:]]
    after = ["l+1=" + lower, "s+1=" + shape, "x+1=" + lower[-3:]]
    return own, before, after, "l-2=" + lower, "l+2=" + lower, lower, shape


def _features(words: Sentence, tags: Sentence | None) -> list[list[str]]:
    """The 22 usual templates, and 1- to 3-grams of `tags` within two tokens."""
    padded = [_spelling(word) for word in ("<s>", "<s>", *words, "</s>", "</s>")]
    items = [
        [
            *c[0], *b[1], *d[2], a[3], e[4],
            f"b-={b[5]}|{c[5]}", f"b+={c[5]}|{d[5]}", f"sss={b[6]}|{c[6]}|{d[6]}",
        ]
        for a, b, c, d, e in zip(*(padded[i:] for i in range(5)), strict=False)
    ]  # fmt: skip
    if tags:
        pos = ["<s>", "<s>", *tags, "</s>", "</s>"]
        for item, a, b, c, d, e in zip(
            items, pos, pos[1:], pos[2:], pos[3:], pos[4:], strict=False
        ):
            item += (
                "t0=" + a, "t1=" + b, "t2=" + c, "t3=" + d, "t4=" + e,
                f"t5={a}|{b}", f"t6={b}|{c}", f"t7={c}|{d}", f"t8={d}|{e}",
                f"t9={a}|{b}|{c}", f"ta={b}|{c}|{d}", f"tb={c}|{d}|{e}",
            )  # fmt: skip
    return items


class CRFsuite:
    """python-crfsuite behind a feature function that caches spelling features per word."""

    def __init__(self, path: Path) -> None:
        """Open a model, with nothing cached."""
        _spelling.cache_clear()
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open(str(path))

    @staticmethod
    def train(
        sentences: list[Sentence], labels: list[Sentence], tags: list[Sentence] | None, path: Path
    ) -> None:
        """Train by L-BFGS: c1 = c2 = 0.1, 100 iterations, all possible transitions."""
        _spelling.cache_clear()
        trainer = pycrfsuite.Trainer("lbfgs", verbose=False)
        trainer.set_params(
            {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
        )
        for i, words in enumerate(sentences):
            trainer.append(_features(words, tags[i] if tags else None), labels[i])
        trainer.train(str(path))

    def predict(
        self, sentences: list[Sentence], tags: list[Sentence] | None = None
    ) -> list[Sentence]:
        tag = self._tagger.tag
        return [
            tag(_features(words, tags[i] if tags else None)) for i, words in enumerate(sentences)
        ]


# The entity recogniser of en_core_web_sm has an encoder of its own, so it needs no other part.
_UNUSED = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
SPACY_LOAD = "import sys, spacy; spacy.load(sys.argv[1])"
SPACY_ANNOTATE = f"""
import json, sys, spacy
nlp = spacy.load(sys.argv[1], exclude={_UNUSED})
with open(sys.argv[2], encoding="utf-8") as lines, open(sys.argv[3], "w") as out:
    for doc in nlp.pipe(line.rstrip() for line in lines):
        spans = [dict(start=e.start_char, end=e.end_char, label=e.label_) for e in doc.ents]
        print(json.dumps(dict(text=doc.text, spans=spans)), file=out)
"""


def load_spacy(name: str):
    import spacy

    return spacy.load(name, exclude=_UNUSED)

"""The functions of `spanwright.metrics`, beside seqeval's."""

import argparse
from functools import partial
from pathlib import Path

from corpora import CORPORA, Sentences, train
from timing import alternate, heading, row, seconds

from spanwright import metrics

_SPLITS = (("conll2000", "test"), ("conll2002-es", "test"), ("conll2002-es", "train"))
_SINGLES = 500  # Sentences, each scored in a call of its own


def _tags(data: Path, name: str, split: str) -> tuple[Sentences, Sentences]:
    """Gold tags, and those of a model that was trained on the corpus's other split."""
    corpus = CORPORA[name]
    model = train(corpus, corpus.read(data, "train" if split == "test" else "test"))
    scored = corpus.read(data, split)
    return scored.labels, model.predict(scored.words, columns=scored.columns)


def seqeval(options: argparse.Namespace, scratch: Path) -> None:
    """Both sides get the same lists, and must give the same answer. Compiled code is loaded."""
    from seqeval.metrics import sequence_labeling
    from seqeval.scheme import IOB2

    quiet = {"zero_division": 0}
    strict = {"mode": "strict", "scheme": IOB2, **quiet}
    calls = {
        "`f1_score`": lambda side, *tags: side.f1_score(*tags, **quiet),
        "`f1_score`, strict": lambda side, *tags: side.f1_score(*tags, **strict),
        "`classification_report`": lambda side, *tags: side.classification_report(*tags, **quiet),
        "`classification_report`, strict": lambda side, *tags: side.classification_report(
            *tags, **strict
        ),
        "`get_entities`": lambda side, gold, _: side.get_entities(gold),
        "`accuracy_score`": lambda side, *tags: side.accuracy_score(*tags),
        "`performance_measure`": lambda side, *tags: side.performance_measure(*tags),
    }
    inputs = {}
    for name, split in _SPLITS:
        gold, predicted = _tags(options.data, name, split)
        inputs[f"{name} {split}, {sum(map(len, gold)):,} tokens"] = [(gold, predicted)]
    singles = [([a], [b]) for a, b in zip(gold, predicted, strict=True) if set(a) != {"O"}]
    inputs["One sentence"] = singles[:_SINGLES]

    def run(call, side, pairs) -> list[object]:
        return [call(side, *pair) for pair in pairs]

    heading("ms a call: Spanwright; seqeval", *inputs)
    for name, call in calls.items():
        cells = []
        for pairs in inputs.values():
            ours, theirs = (partial(run, call, m, pairs) for m in (metrics, sequence_labeling))
            assert ours() == theirs(), name
            times = alternate(partial(seconds, ours), partial(seconds, theirs), rounds=3)
            a, b = (1000 * time / len(pairs) for time in times)
            cells.append(f"{a:.3g}; {b:.4g} (**{b / a:.1f}x**)")
        row(name, *cells)

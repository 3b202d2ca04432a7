"""Train and evaluate segmenters, and score whole analyses as the CoNLL 2018 shared task did."""

from collections.abc import Iterable
from typing import Any

from spanwright.corpora import are_lists, labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.formats import Reading
from spanwright.formats.surface import token_bounds
from spanwright.learn.problem import Settings
from spanwright.metrics.ud import UDReport, ud_report
from spanwright.pipeline import Model
from spanwright.tasks.segment import Segments
from spanwright.tasks.segment_training import learn_segmenter
from spanwright.tokenizer.raw import raw_docs, require_tokens

HEADLINES = {"segment": "Words", "pipeline": "LAS", "dependencies": "LAS"}


def _docs(data: Any, labels: Any, reading: Reading) -> list[Doc]:
    if labels is not None or are_lists(data):
        raise SpanwrightError(
            "segmenting takes files or Docs that have tokens, and no labels. "
            "For lists of words, use Doc.from_sentences()."
        )
    docs = list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    require_tokens(docs)
    return docs


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None,
) -> Model:  # fmt: skip
    docs = _docs(data, labels, reading)
    held_out = None if dev is None else _docs(dev, None, reading)
    info: dict[str, Any] = {
        "sentences": sum(len(doc.sentence_bounds) - 1 for doc in docs),
        "tokens": sum(len(token_bounds(doc)) - 1 for doc in docs),
        "words": sum(len(doc.token_offsets) for doc in docs),
        "seed": settings.seed,
        "dev_score": None,
    }
    model = Model(learn_segmenter(docs, settings), [Segments(info)], credits)
    if held_out:
        report = evaluate(model, held_out, None, reading)
        info["dev_score"] = report.score
        info["dev_scores"] = {name: report[name].f1 for name in ("Tokens", "Words", "Sentences")}
    return model


def evaluate(
    model: Model, gold: Any, labels: Any, reading: Reading, task: str = "segment"
) -> UDReport:
    """Run a model on the gold data's raw text, and score every layer that it gives."""
    docs = _docs(gold, labels, reading)
    return ud_report(docs, model.pipe(raw_docs(docs)), HEADLINES[task], task)


def score(task: str, gold: Any, predicted: Any, reading: Reading) -> UDReport:
    sides = [_docs(side, None, reading) for side in (gold, predicted)]
    report = ud_report(sides[0], sides[1], HEADLINES[task], task)
    if report.metric in report.absent:
        raise CorpusError(
            f"{sides[0][0].where()} and {sides[1][0].where()} must both have heads and relations "
            f"for {report.metric}. To score the other layers, use the task segment."
        )
    return report

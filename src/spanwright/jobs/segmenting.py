"""Train segmenters."""

from collections.abc import Iterable
from typing import Any

from spanwright.formats import Reading
from spanwright.formats.surface import token_bounds
from spanwright.jobs.analyses import analysed_docs, evaluate
from spanwright.learn.problem import Settings
from spanwright.pipeline import Model
from spanwright.tasks.segment import Segments
from spanwright.tasks.segment_training import learn_segmenter


def train(
    data: Any, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None,
) -> Model:  # fmt: skip
    docs = analysed_docs(data, None, None, reading)
    held_out = None if dev is None else analysed_docs(dev, None, None, reading)
    info: dict[str, Any] = {
        "sentences": sum(len(doc.sentence_bounds) - 1 for doc in docs),
        "tokens": sum(len(token_bounds(doc)) - 1 for doc in docs),
        "words": sum(len(doc.token_offsets) for doc in docs),
        "seed": settings.seed,
        "dev_score": None,
    }
    model = Model(learn_segmenter(docs, settings), [Segments(info)], credits)
    if held_out:
        report = evaluate(model, held_out, None, reading, True)
        info["dev_score"] = report.score
        info["dev_scores"] = {name: report[name].f1 for name in ("Tokens", "Words", "Sentences")}
    return model

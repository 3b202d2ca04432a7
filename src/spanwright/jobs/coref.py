"""Train coreference."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from spanwright.corpora import are_lists, labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.formats import Reading
from spanwright.jobs import dependencies
from spanwright.jobs.coref_parsers import parser_for
from spanwright.jobs.coref_scores import GIVEN, evaluate, require_mentions, suits
from spanwright.learn.problem import Settings
from spanwright.metrics.coref import has_singletons
from spanwright.pipeline import Model
from spanwright.tasks.batch import Batch
from spanwright.tasks.coref import listed, training
from spanwright.tasks.coref.annotator import Coreference, Gold
from spanwright.tasks.coref.text import Syntax


def _read(data: Any, labels: Any, reading: Reading) -> list[Doc]:
    if labels is not None or are_lists(data):
        docs = listed.with_clusters(*(data[:2] if labels is None else (data, labels)))
    else:
        docs = list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    require_mentions(docs, any(doc.clusters for doc in docs))
    return docs


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None, parser: Any = None, vectors: Any = None,
) -> Model:  # fmt: skip
    """Documents without the layer say nothing of coreference, and are left out."""
    if parser is not None and vectors is not None:
        raise SpanwrightError("a parser that is given brings its own vectors. Leave one out.")
    docs = list(filter(suits, _read(data, labels, reading)))
    held_out = None if dev is None else _read(dev, None, reading)
    if all(len(cluster) == 1 for doc in docs for cluster in doc.clusters):
        raise CorpusError(
            f"{docs[0].where()}: no entity is mentioned twice in a document. Give the mentions of "
            "one entity the same label, and keep a document's sentences together."
        )
    learn = partial(
        dependencies.train, reading=reading, settings=settings, credits=(), vectors=vectors
    )
    parsing, source, origin = parser_for(docs, parser, learn, vectors is None)
    batch = Batch(docs, source.tokenizer)
    # A parser is too good on what it was trained on. With no beam, it errs as on new text.
    gold, syntax = Gold.of(batch), Syntax.of(parsing.parser, batch, 1)
    require_mentions(docs, len(gold.starts) > 0)
    singletons = has_singletons([dict(enumerate(gold.clusters.tolist()))])
    resolver = training.learn(parsing.parser, batch, syntax, gold, singletons, settings.seed)
    info = {
        "documents": len(docs), "tokens": len(batch.offsets), "mentions": len(gold.starts),
        "singletons": singletons, "parser": origin, "seed": settings.seed, "dev_score": None,
    }  # fmt: skip
    annotator = Coreference(resolver, info, parsing.beam)
    model = Model(source.tokenizer, [annotator], [*source.credits, *credits])
    if held_out:
        info["dev_score"] = evaluate(model, annotator, held_out, GIVEN[0]).score
    return model

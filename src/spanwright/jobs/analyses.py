"""Read treebanks, and score whole analyses as the CoNLL 2018 shared task did."""

from collections.abc import Iterator
from typing import Any

from spanwright.corpora import are_lists, labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats import Reading
from spanwright.metrics.report import Outcomes
from spanwright.metrics.ud import UDReport, ud_report
from spanwright.pipeline import Model
from spanwright.tasks import lists
from spanwright.tokenizer.raw import raw_docs, require_tokens
from spanwright.tokenizer.segmenter import Segmenter

HEADLINES = {"segment": "Words", "pipeline": "LAS", "dependencies": "LAS"}


def _from_lists(sentences: Any, arcs: Any, columns: Any = None) -> Iterator[Doc]:
    sentences = lists.as_lists(sentences, "sentences")
    arcs = lists.matching(arcs, "labels", sentences)
    for number, some in enumerate(arcs):
        for place, arc in enumerate(some):
            if not (isinstance(arc, tuple | list) and len(arc) == 2):
                where = f"labels[{number}][{place}]"
                raise CorpusError(f"{where} is {quoted(arc)}, but must be (head, relation).")
    heads, relations = ([[arc[n] for arc in some] for some in arcs] for n in (0, 1))
    for doc in lists.to_docs(sentences, heads, {**(columns or {}), "deprel": relations}):
        doc.token_layers["head"] = doc.token_layers.pop("tags")
        yield doc


def analysed_docs(data: Any, labels: Any, columns: Any, reading: Reading) -> list[Doc]:
    """From files or Docs that have tokens; or from lists of words and of (head, relation)."""
    if labels is not None or are_lists(data):
        docs = list(_from_lists(*(data if labels is None else (data, labels, columns))))
    else:
        docs = list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    require_tokens(docs)
    return docs


def has_heads(doc: Doc) -> bool:
    return bool(set(doc.token_layers.get("head", ())) - {"_"})


def _only_words(doc: Doc) -> Doc:
    return Doc(doc.text, doc.offsets, doc.bounds, doc.forms, multiwords=doc.multiwords)


def evaluate(model: Model, gold: Any, labels: Any, reading: Reading, raw: bool | None) -> UDReport:
    """Score every layer, from the raw text or the gold words. A trained segmenter starts raw."""
    docs, parses = analysed_docs(gold, labels, None, reading), "dependencies" in model.layers
    if raw is None:
        raw = isinstance(model.tokenizer, Segmenter) and labels is None
    task = "segment" if model.task == "segment" else "pipeline" if raw else "dependencies"
    predicted = list(model.pipe(raw_docs(docs) if raw else map(_only_words, docs)))
    metric = (
        "LAS" if parses and has_heads(docs[0]) else "UPOS" if "upos" in model.layers else "Words"
    )
    report = ud_report(docs, predicted, metric, task)
    if metric == "LAS" and metric in report.absent:  # The data has heads, but no relations.
        report.metric = "UAS"
    report.outcomes = Outcomes(model.annotators.get("dependencies"), docs, predicted)
    return report


def score(task: str, gold: Any, predicted: Any, reading: Reading) -> UDReport:
    """Both sides are paths or Docs, or else lists of lists of (head, relation)."""
    sides: list[Any] = [gold, predicted]
    if isinstance(gold, list) and gold and isinstance(gold[0], list):
        words = [["w"] * len(arcs) for arcs in gold]
        sides = [(words, gold), (words, predicted)]
    right, given = (analysed_docs(side, None, None, reading) for side in sides)
    report = ud_report(right, given, HEADLINES[task], task)
    if report.metric in report.absent:
        raise CorpusError(
            f"{right[0].where()} and {given[0].where()} must both have heads and relations "
            f"for {report.metric}. To score the other layers, use the task segment."
        )
    return report

"""Read CaRB's files of tuples, and score a model or another tool's tuples on them."""

import csv
import json
import math
import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

from spanwright import files
from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.facts.extraction import extract
from spanwright.facts.fact import ATTRIBUTION, RELATION, Part
from spanwright.metrics.tuples import Extraction, TupleReport, sentence_key, tuple_report
from spanwright.pipeline import Model

_SAMPLE = 20


def recognises(gold: object, encoding: str | None) -> bool:
    """Whether each line has a sentence, and then cells that are mostly words of that sentence."""
    if not isinstance(gold, str | os.PathLike) or files.extension(gold) != ".tsv":
        return False
    rows = [x.split("\t") for x in islice(files.read_lines(gold, encoding), _SAMPLE) if x.strip()]
    fitting = sum(
        " " in row[0]
        and len(row) > 2
        and not set(row[0].split()).isdisjoint(" ".join(row[1:]).split())
        for row in rows
    )
    return 2 * fitting > len(rows)


def _lines(path: object, encoding: str | None) -> Iterator[tuple[str, str]]:
    if not isinstance(path, str | os.PathLike):
        raise SpanwrightError(f"tuples are scored from files, not {quoted(path)}. Give a path.")
    for number, line in enumerate(files.read_lines(path, encoding), 1):
        yield f"{files.display_name(path)}:{number}", line


def _cells(where: str, line: str, least: int) -> list[str]:
    cells = [cell.strip() for cell in line.strip().split("\t")]
    if len(cells) < least:
        raise CorpusError(
            f"{where}: {quoted(line)} is not a tuple. Write the sentence, the relation and each "
            "argument, with tabs between. Predictions may have a confidence after the sentence."
        )
    return cells


def read_gold(path: object, encoding: str | None) -> list[Extraction]:
    """Arguments that give the context, as in "C: she said", are not scored."""
    rows = [_cells(where, line, 2) for where, line in _lines(path, encoding) if line.strip()]
    if not rows:
        raise CorpusError(f"{path}: there are no tuples. Add some.")
    return [Extraction(x[0], x[1], tuple(a for a in x[2:] if "C: " not in a)) for x in rows]


def _number(cell: str) -> float | None:
    try:
        return float(cell) if math.isfinite(float(cell)) else None
    except ValueError:
        return None


def _of_parts(sentence: str, parts: list[Part], confidence: float | None) -> Extraction:
    """An attribution is CaRB's context, so it is left out here too."""
    relation = " ".join(x.text for x in parts if x.role == RELATION)
    arguments = tuple(x.shown for x in parts if x.role not in (RELATION, ATTRIBUTION))
    return Extraction(sentence, relation, arguments, 1.0 if confidence is None else confidence)


def _of_row(where: str, row: Any) -> Extraction | None:
    try:
        row = json.loads(row) if isinstance(row, str) else row
        if row["kind"] != "relation":
            return None
        parts = json.loads(row["parts"]) if isinstance(row["parts"], str) else row["parts"]
        return _of_parts(str(row["sentence"]), [Part(**x) for x in parts], float(row["confidence"]))
    except (ValueError, TypeError, KeyError, AttributeError):
        raise CorpusError(
            f"{where}: this is not a fact as `spanwright extract` writes it. Write the file "
            "again, or use tabs: sentence, confidence, relation, arguments."
        ) from None


def read_predicted(path: object, encoding: str | None, gold: list[Extraction]) -> list[Extraction]:
    """From our own JSONL or CSV, or from tabs as in the gold, with or without confidences."""
    lines = [(where, line) for where, line in _lines(path, encoding) if line.strip()]
    opening = lines[0][1] if lines else ""
    if opening.startswith(('{"', "kind,")):
        rows: Any = lines
        if opening.startswith("kind,"):
            records = csv.DictReader(f"{line}\n" for _, line in lines)
            rows = ((lines[records.line_num - 1][0], record) for record in records)
        return _in_gold_sentences([x for row in rows if (x := _of_row(*row))], gold)
    table = [_cells(where, line, 2) for where, line in lines]
    if all(row[2:] and _number(row[1]) is not None for row in table):
        return [Extraction(x[0], x[2], tuple(x[3:]), float(x[1])) for x in table]
    return read_gold(path, encoding)


def _in_gold_sentences(predicted: list[Extraction], gold: list[Extraction]) -> list[Extraction]:
    """Where a model split a gold sentence, its pieces' tuples belong to the whole."""
    keys = {sentence_key(x.sentence): x.sentence for x in gold}
    wholes = {}
    for sentence in {x.sentence for x in predicted}:
        key = sentence_key(sentence)
        found = [keys[key]] if key in keys else [whole for k, whole in keys.items() if key in k]
        wholes[sentence] = found[0] if len(found) == 1 else sentence
    return [x._replace(sentence=wholes[x.sentence]) for x in predicted]


def evaluate(model: Model, gold: object, encoding: str | None) -> TupleReport:
    """The tuples that `extract` gives by default, from each sentence as raw text."""
    right = read_gold(gold, encoding)
    sentences = list(dict.fromkeys(x.sentence for x in right))
    facts = extract(sentences, model, kinds="relation")
    given = [_of_parts(sentences[int(x.document)], x.parts, x.confidence) for x in facts]
    return tuple_report(right, given)


def score(gold: object, predicted: object, encoding: str | None) -> TupleReport:
    right = read_gold(gold, encoding)
    given = read_predicted(predicted, encoding, right)
    report = tuple_report(right, given)
    if given and not report.predicted:
        raise CorpusError(
            f"{predicted}: none of its sentences is in {gold}. Extract from the gold sentences."
        )
    return report

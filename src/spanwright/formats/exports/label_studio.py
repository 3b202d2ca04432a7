"""Label Studio's JSON, which has an item for each task, and JSON-MIN, one for each annotation."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from spanwright.doc import LABEL_NAMES, TEXT_NAMES, Doc
from spanwright.errors import CorpusError
from spanwright.formats.exports import common
from spanwright.formats.exports.common import Mark, Record, Tally, objects
from spanwright.formats.options import Reading

NAME = "label-studio"
_UNITS = ("codepoints", "utf16")  # Versions of 2021 and before count UTF-16.
_BOOKKEEPING = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_Item = tuple[str, int, Record]


def recognises(record: Record) -> bool:
    return (
        isinstance(record.get("data"), dict)
        and not record.keys().isdisjoint(("annotations", "completions", "predictions"))
    ) or record.keys() >= {"annotation_id", "annotator", "lead_time"}


def _results_of_row(row: Record, data: Record, controls: set[str]) -> list[Record]:
    """The results that JSON-MIN has flattened into fields, which are taken out of `data`."""
    results: list[Record] = []
    for name, value in row.items():
        if isinstance(value, list) and value and all(_is_region(item) for item in value):
            values = value
        elif name in controls:
            values = [value if isinstance(value, dict) else {"choices": [value]}]
        else:
            continue
        results += ({"from_name": name, "value": value} for value in values)
        data.pop(name, None)
    return results


def _is_region(value: object) -> bool:
    return isinstance(value, dict) and ("start" in value or "taxonomy" in value)


def _likely_texts(fields: Iterable[Record], options: Reading) -> list[str]:
    """The usual names, and then the field that is longest in all tasks together."""
    sizes = Counter[str]()
    for data in fields:
        sizes.update({name: len(x) for name, x in data.items() if isinstance(x, str)})
    return [*options.usual_text, *TEXT_NAMES, *(name for name, _ in sizes.most_common(1))]


def _without_bookkeeping(row: Record) -> Record:
    return {name: value for name, value in row.items() if name not in _BOOKKEEPING}


def _tasks(items: Iterable[_Item], options: Reading) -> list[_Item]:
    """Full tasks, from either format."""
    tasks, rows, controls = list[_Item](), list[_Item](), set[str]()
    for source, line, item in items:
        (tasks if isinstance(item.get("data"), dict) else rows).append((source, line, item))
    likely = _likely_texts((_without_bookkeeping(row) for _, _, row in rows), options)
    for source, _, row in rows:
        data = _without_bookkeeping(row)
        names, text = list(data), common.text_field(data, options, source, likely)
        # A single choice is a plain string. Only its place, after the id, tells it from data.
        later = names[names.index("id") + 1 :] if "id" in names else []
        controls.update(x for x in later if text not in later and isinstance(row[x], str))
        controls.update(x for x in names if isinstance(row[x], dict) and "choices" in row[x])
    by_id: dict[str, Record] = {}
    has_ids = any("annotation_id" in row for _, _, row in rows)
    for source, line, row in rows:
        data = _without_bookkeeping(row)
        results = _results_of_row(row, data, controls)
        task: Record = {"data": data, "annotations": []}
        if (first := by_id.setdefault(str(row.get("id", (source, line))), task)) is task:
            tasks.append((source, line, task))
        if (row.get("annotation_id") not in (None, "")) if has_ids else results:
            first["annotations"].append({**row, "id": row.get("annotation_id"), "result": results})
    return tasks


def _is_withdrawn(annotation: Record, where: str) -> bool:
    reviews = sorted(objects(annotation.get("reviews"), where), key=_age)
    return bool(
        annotation.get("was_cancelled")
        or annotation.get("skipped")
        or annotation.get("last_action") == "rejected"
        or (reviews and reviews[-1].get("accepted") is False)
    )


def _age(item: Record) -> tuple[bool, str]:
    return bool(item.get("ground_truth")), str(item.get("updated_at") or item.get("created_at"))


def _answers(task: Record, where: str) -> tuple[int, int, list[Record]]:
    """How many annotations a task has, how many of them stand, and the results of the best."""
    given = objects(task.get("annotations") or task.get("completions"), where)
    valid = sorted((x for x in given if not _is_withdrawn(x, where)), key=_age)
    return len(given), len(valid), objects(valid[-1].get("result"), where) if valid else []


def _values(results: list[Record], where: str) -> Iterator[tuple[Record, Record]]:
    for result in results:
        yield result, next(iter(objects([result.get("value") or {}], where)))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _annotate(doc: Doc, results: list[Record], options: Reading, tally: Tally) -> Record:
    """Add the spans, and return the classes that each control chose."""
    where, marks, classes = doc.where(), dict[str, list[Mark]](), dict[str, list[Any]]()
    for result, value in _values(results, where):
        name = str(result.get("from_name"))
        if "labels" in value and "start" in value and "startOffset" not in value:
            start, end, quote = value["start"], value.get("end"), value.get("text")
            marks.setdefault(str(result.get("to_name")), []).extend(
                Mark.of(start, end, label, where, quote) for label in _listed(value["labels"])
            )
        elif "start" not in value and ("choices" in value or "taxonomy" in value):
            paths = _listed(value.get("choices", value.get("taxonomy")))
            classes.setdefault(name, []).extend("/".join(map(str, _listed(x))) for x in paths)
        elif "startOffset" in value:
            raise CorpusError(
                f"{where}: these spans are in HTML or in paragraphs, and their offsets do not "
                "count the text. Annotate with the Text tag."
            )
        else:
            tally.note("left out", "result", "other than spans and classes", where)
    if marks:
        ours = marks.pop(doc.text_field if doc.text_field in marks else next(iter(marks)))
        doc.span_layers["spans"] = common.span_layer(doc, ours, _UNITS, options, tally)
        others = sum(map(len, marks.values()))
        tally.note("left out", "span", "in another field; see --text-column", where, others)
    return classes


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    tally, docs = Tally(source, options), list[Doc]()
    reviewed: list[tuple[Doc, Record]] = []
    tasks = _tasks(common.records(head, rest, source), options)
    answers = [_answers(task, Doc("", source=x, line=n).where()) for x, n, task in tasks]
    # Tasks with no results have their text where the others do.
    targets = Counter(str(x.get("to_name")) for _, _, results in answers for x in results)
    likely = [name for name, _ in targets.most_common()]
    likely += _likely_texts((task["data"] for _, _, task in tasks), options)
    for (place, line, task), (given, valid, results) in zip(tasks, answers, strict=True):
        where = Doc("", source=place, line=line).where()
        marked = [str(x.get("to_name")) for x, value in _values(results, where) if "start" in value]
        name = common.text_field(task["data"], options, where, marked + likely)
        doc = common.bare_doc(task["data"], name, place, line, ())
        if "id" in task:
            doc.meta.setdefault("id", task["id"])
        if valid:
            reason = "beside the ground truth or the latest"
            tally.note("left out", "annotation", reason, where, valid - 1)
            reviewed.append((doc, _annotate(doc, results, options, tally)))
            docs.append(doc)
        else:
            docs += tally.not_gold(doc, "skipped or rejected" if given else "with no annotation")
    controls = list(dict.fromkeys(name for _, classes in reviewed for name in classes))
    has_spans = any(doc.span_layers for doc in docs)
    for doc, classes in reviewed:
        common.set_aside(doc, bool(controls))
        doc.meta |= {name: classes.get(name, []) for name in controls}
        if has_spans and not doc.span_layers:
            doc.span_layers["spans"] = common.span_layer(doc, [], _UNITS, options, tally)
    for name in controls:
        common.settle_classes(docs, name)
    if len(controls) == 1 and controls[0].lower() not in LABEL_NAMES:
        for doc, _ in reviewed:
            doc.meta["label"] = doc.meta[controls[0]]
    tally.warn()
    yield from docs

"""doccano's JSONL, whose fields vary with the version and the kind of project."""

from collections.abc import Iterator
from typing import Any

from spanwright.doc import Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats.exports import common
from spanwright.formats.exports.common import Mark, Record, Tally
from spanwright.formats.options import Reading

NAME = "doccano"
_UNITS = ("utf16", "codepoints", "graphemes")  # The browser's; imported spans; a project's option
_ANNOTATIONS = ("label", "labels", "entities", "annotations", "cats")
_OWN = (*_ANNOTATIONS, "Comments", "annotation_approver")


def _is_span(item: object) -> bool:
    if isinstance(item, list):
        return list(map(type, item)) == [int, int, str]
    return isinstance(item, dict) and "start_offset" in item


def recognises(record: Record) -> bool:
    lists = {name: record[name] for name in _ANNOTATIONS if isinstance(record.get(name), list)}
    if not lists or "spans" in record or "tokens" in record:
        return False
    return (
        isinstance(record.get("Comments"), list)
        or "annotation_approver" in record
        or (isinstance(record.get("data"), str) and "id" in record and "text" not in record)
        or lists.keys() >= {"cats", "entities"}
        or any(  # Triples in "entities" alone are plain JSONL.
            _is_span(items[0]) and (name != "entities" or isinstance(items[0], dict))
            for name, items in lists.items()
            if items
        )
    )


def _of_one_user(record: Record, where: str, tally: Tally) -> Record:
    """Early versions list every user's annotations together. The last one's user is kept."""
    if not (given := common.objects(record.get("annotations"), where)):
        return record
    kept = [item for item in given if item.get("user") == given[-1].get("user")]
    tally.note("left out", "annotation", "by other users", where, len(given) - len(kept))
    return record | {"annotations": kept}


def _annotations(record: Record, where: str) -> tuple[list[Mark], list[Any]]:
    """The spans and the classes."""
    marks, classes = [], []
    for name in _ANNOTATIONS:
        value = record.get(name)
        for item in value if isinstance(value, list) else [] if value in (None, "") else [value]:
            if isinstance(item, list) and len(item) == 3:
                marks.append(Mark.of(item[0], item[1], item[2], where))
            elif isinstance(item, dict) and "start_offset" in item:
                mark = Mark.of(
                    item["start_offset"], item.get("end_offset"), item.get("label"), where
                )
                is_named = record.get("relations") and "id" in item
                marks.append(mark._replace(extra={"id": item["id"]}) if is_named else mark)
            elif type(label := item.get("label") if isinstance(item, dict) else item) in (str, int):
                classes.append(label)
            else:
                raise CorpusError(
                    f"{where}: cannot read {quoted(item)} as a span or a class. Export a project "
                    "of sequence labelling or classification."
                )
    return marks, list(dict.fromkeys(classes))


def read(
    head: list[str], rest: Iterator[str], source: str, options: Reading, keep_empty: bool = False
) -> Iterator[Doc]:
    tally, docs, has_spans = Tally(source, options), list[Doc](), False
    reviewed: list[tuple[Doc, list[Mark], list[Any]]] = []
    for place, line, record in common.records(head, rest, source):
        where = Doc("", source=place, line=line).where()
        name = common.text_field(record, options, where, ("text", "data"))
        doc = common.bare_doc(record, name, place, line, _OWN)
        doc.text_field = "text" if name == "data" else name
        if record.get("Comments"):
            doc.meta["notes"] = record["Comments"]
        marks, classes = _annotations(_of_one_user(record, where, tally), where)
        has_spans |= bool(marks) or "entities" in record
        if marks or classes or keep_empty or record.get("annotation_approver"):
            reviewed.append((doc, marks, classes))
            docs.append(doc)
        else:
            reason = "with no labels, perhaps never reviewed; to keep such, pass --from doccano-all"
            docs += tally.not_gold(doc, reason)
    has_classes = any(classes for _, _, classes in reviewed)
    for doc, marks, classes in reviewed:
        common.set_aside(doc, has_classes)
        if has_spans or not has_classes:
            doc.span_layers["spans"] = common.span_layer(doc, marks, _UNITS, options, tally)
        if has_classes:
            doc.meta["label"] = classes
    common.settle_classes(docs, "label")
    tally.warn()
    yield from docs

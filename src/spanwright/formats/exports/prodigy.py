"""Prodigy's `db-out`: a task on each line, with the answer that it was given."""

from collections import defaultdict
from collections.abc import Iterator

from spanwright.arrays import bounds_of
from spanwright.doc import Doc, pairs
from spanwright.formats.exports import common
from spanwright.formats.exports.common import Mark, Record, Tally, objects
from spanwright.formats.options import Reading

NAME = "prodigy"
_UNITS = ("codepoints", "utf16")
_ANSWERS = ("accept", "reject", "ignore")
_ANNOTATIONS = ("spans", "label", "accept", "tokens", "options")
_OWN = (
    *_ANNOTATIONS, "answer", "config", "versions", "_input_hash", "_task_hash", "_view_id",
    "_is_binary",
)  # fmt: skip
_SUGGESTING = ("ner", "spans", "pos", "dep")  # Interfaces that ask about one suggestion
_MARKING = ("ner_manual", "spans_manual", "pos_manual")  # They may omit an empty list of spans.
_HIGHLIGHTING = ("classification", "choice", "text", "html")  # Those whose spans are only shown


def recognises(record: Record) -> bool:
    is_answered = record.get("answer") in _ANSWERS and not record.keys().isdisjoint(_ANNOTATIONS)
    return is_answered or "_task_hash" in record or "_input_hash" in record


def _view(task: Record) -> object:
    """The interface, which old versions do not record."""
    if task.get("_view_id") not in (None, "review"):
        return task["_view_id"]
    if "view_id" in task:  # That which was reviewed
        return task["view_id"]
    if "accept" in task:
        return "blocks" if "tokens" in task else "choice"
    return "classification" if "label" in task else "ner" if task.get("_is_binary") else None


def _is_question(task: Record) -> bool:
    """Whether it says yes or no to one class."""
    return (
        task.get("answer") in _ANSWERS[:2] and "label" in task and _view(task) == "classification"
    )


def _add_tokens(doc: Doc, tokens: list[Record]) -> None:
    """Keep the tokens that are not white space, if they spell the text where they say they do."""
    offsets, forms, done = list[int](), list[str](), 0
    for token in tokens:
        start, end, form = token.get("start"), token.get("end"), token.get("text")
        if type(start) is not int or type(end) is not int or start < done:
            return
        if doc.text[start:end] != form or doc.text[done:start].strip():
            return
        if form.strip():
            offsets += start, end
            forms.append(form)
        done = end
    if forms and not doc.text[done:].strip():
        doc.offsets, doc.forms, doc.bounds = pairs(offsets), forms, bounds_of([len(forms)])


def _add_spans(doc: Doc, task: Record, options: Reading, tally: Tally) -> None:
    where, marks = doc.where(), []
    for span in objects(task.get("spans"), where):
        if span.get("answer", "accept") == "accept":
            start, end, label, quote = map(span.get, ("start", "end", "label", "text"))
            marks.append(Mark.of(start, end, label, where, quote))
        else:
            tally.note("left out", "span", "not accepted", where)
    doc.span_layers["spans"] = common.span_layer(doc, marks, _UNITS, options, tally)
    _add_tokens(doc, objects(task.get("tokens"), where))


def _latest(
    head: list[str], rest: Iterator[str], source: str, options: Reading, tally: Tally
) -> list[tuple[Doc, Record]]:
    """Each task once, with the last answer that accepts or rejects it."""
    tasks: dict[object, tuple[Doc, Record]] = {}
    for place, line, task in common.records(head, rest, source):
        given = {key: value for key, value in task.items() if key not in _OWN}
        name = common.text_field(given, options, Doc("", source=place, line=line).where())
        doc = common.bare_doc(task, name, place, line, _OWN)
        is_hashed = "_task_hash" in task and task.get("answer") in _ANSWERS[:2]
        # Suggestions change a task's hash, but each manual answer is about the whole text.
        is_whole = _view(task) in _MARKING and "_input_hash" in task
        number = _is_question(task) or task.get("_input_hash" if is_whole else "_task_hash")
        key = (doc.text, str(number), str(task.get("label"))) if is_hashed else doc
        if key in tasks:
            tally.note("left out", "answer", "followed by a later one", tasks[key][0].where())
        tasks[key] = doc, task
    return list(tasks.values())


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    tally, docs, multiple = Tally(source, options), list[Doc](), False
    tasks = _latest(head, rest, source, options, tally)
    replies = defaultdict[str, dict[str, str]](dict)  # Each text's answer for each class
    for doc, task in tasks:
        if _is_question(task):
            replies[doc.text][str(task["label"])] = task["answer"]
    asked, seen = {label for some in replies.values() for label in some}, set[str]()
    for doc, task in tasks:
        answer, view = task.get("answer"), _view(task)
        if _is_question(task):
            if doc.text in seen:
                continue
            seen.add(doc.text)
            labels = [label for label, reply in replies[doc.text].items() if reply == "accept"]
            if not labels and replies[doc.text].keys() < asked:
                docs += tally.not_gold(doc, "rejected for some classes, and not asked about others")
                continue
            if not labels and len(asked) == 1:
                labels = [f"NOT_{task['label']}"]
                tally.note("read", "rejection", f"as the class {labels[0]}", doc.where())
            doc.meta["label"], multiple = labels, multiple or not labels
            docs.append(doc)
        elif answer != "accept":
            reason = {"reject": "rejected", "ignore": "ignored"}.get(str(answer), "with no answer")
            docs += tally.not_gold(doc, reason)
        elif view in _SUGGESTING:
            docs += tally.not_gold(doc, "with only a yes to a suggestion, so perhaps incomplete")
        else:
            if "accept" in task or "options" in task:
                doc.meta["label"] = task.get("accept") or []
                config = task.get("config")
                multiple |= isinstance(config, dict) and config.get("choice_style") == "multiple"
            elif "label" in task:
                doc.meta["label"] = task["label"]
            if view in _MARKING or (
                view not in _HIGHLIGHTING and task.keys() & {"spans", "tokens"}
            ):
                _add_spans(doc, task, options, tally)
            docs.append(doc)
    common.settle_classes(docs, "label", multiple)
    tally.warn()
    yield from docs

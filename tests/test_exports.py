"""The exports of annotation tools. The samples are model-labelled."""

import json

import pytest
from typer.testing import CliRunner

import spanwright as sw
from spanwright import formats
from spanwright.cli.commands import app

TEXT = "😀😀 Ana\r\nflew\r\nto Oslo today"  # Oslo is 17 to 21.


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def spans(doc):
    return [(span.text, span.label) for span in doc.spans]


def region(start, end, text, label="LOC"):
    value = {"start": start, "end": end, "text": text, "labels": [label]}
    return {"from_name": "ner", "to_name": "text", "type": "labels", "value": value}


def choice(*names):
    return {"from_name": "mood", "to_name": "text", "type": "choices", "value": {"choices": names}}


def task(text, *annotations, **data):
    predictions = [{"result": [region(0, 2, text[:2], "GUESS")]}]
    return {"data": {"text": text, **data}, "annotations": annotations, "predictions": predictions}


def test_label_studio_finds_the_text_once_for_all_tasks(file):
    texts = ["Fine", "The longest of all the fields here, by a wide margin"]
    tasks = [
        {"data": {"url": "example.org/1", "note": x}, "annotations": [{"result": [choice("A")]}]}
        for x in texts
    ]
    assert [doc.text for doc in sw.read(file(json.dumps(tasks), "a.json"))] == texts
    for item in tasks:
        item["annotations"] = [{"result": [choice("A") | {"to_name": "url"}]}]
    assert {doc.text for doc in sw.read(file(json.dumps(tasks), "a.json"))} == {"example.org/1"}


@pytest.mark.parametrize("start", [17, 19, 15], ids=["codepoints", "utf16", "crlf"])
@pytest.mark.parametrize("indent", [None, 2])
def test_label_studio_offsets(file, start, indent):
    tasks = [task(TEXT, {"result": [region(start, start + 4, "Oslo")]})]
    (doc,) = sw.read(file(json.dumps(tasks, indent=indent), "a.json"))
    assert (doc.text, doc.spans[0][:4]) == (TEXT, ("Oslo", 17, 21, "LOC"))


def test_label_studio_takes_one_reviewed_annotation(file):
    old, new = ({"result": [region(3, 7, "Oslo", x), choice(x)], "updated_at": x} for x in "AB")
    tasks = [
        task("to Oslo", new, old, label="imported"),
        task("to Oslo", old | {"ground_truth": True}, new),
        task("to Oslo", new | {"was_cancelled": True}),
        task("to Oslo", new | {"reviews": [{"accepted": False}]}),
        task("only predicted"),
        task("nothing here", {"result": []}),
        task("a\nb", {"result": [region(0, 3, "a\\nb")]}),
    ]
    path = file(json.dumps(tasks), "a.json")
    with pytest.warns(sw.DataWarning, match="2 annotations.*2 texts skipped.*1 text with no ann"):
        docs = sw.read(path)
    assert list(map(spans, docs)) == [[("Oslo", "B")], [("Oslo", "A")], [], [("a\nb", "LOC")]]
    assert [doc.label for doc in docs] == ["B", "A", None, None]
    assert docs[2].span_layer and docs[0].meta["input_label"] == "imported"  # noqa: PT018
    with pytest.warns(sw.DataWarning, match="2 annotations"):
        every = list(formats.read(path, formats.Reading(every_text=True)))
    assert [bool(doc.span_layer) for doc in every] == [1, 1, 0, 0, 0, 1, 1]


def test_label_studio_min(file):
    oslo = [region(3, 7, "Oslo")["value"]]
    rows = [
        {"text": "to Oslo", "id": 1, "ner": oslo, "mood": "calm", "annotation_id": 2, "updated_at": "2"},
        {"text": "to Oslo", "id": 1, "mood": "old", "annotation_id": 1, "updated_at": "1"},
        {"text": "hm", "id": 2, "mood": {"choices": ["a", "b"]}, "annotation_id": 3},
        {"text": "new", "id": 3, "annotator": None, "annotation_id": None},
    ]  # fmt: skip
    with pytest.warns(sw.DataWarning, match="1 annotation .* 1 text with no annotation"):
        docs = sw.read(file(json.dumps(rows), "a.json"))
    assert [(spans(x), x.label) for x in docs] == [([("Oslo", "LOC")], ["calm"]), ([], ["a", "b"])]


@pytest.mark.parametrize(
    "fields",
    [
        {"text": TEXT, "label": [[19, 23, "LOC"]], "Comments": []},
        {"id": 1, "data": TEXT, "label": [[19, 23, "LOC"]]},
        {"text": TEXT, "labels": [[19, 23, "LOC"]]},
        {"text": TEXT, "entities": [[19, 23, "LOC"]], "cats": ["trip"]},
        {"text": TEXT, "entities": [{"id": 1, "label": "LOC", "start_offset": 19, "end_offset": 23}]},
        {"text": TEXT, "annotations": [{"label": "LOC", "start_offset": 19, "end_offset": 23}]},
    ],
)  # fmt: skip
def test_doccano_spans_survive_conversion(file, written, fields):
    docs = sw.read(file(lines(fields), "a.jsonl"))
    again = sw.read(file(written(docs, "jsonl"), "b.jsonl"))
    assert spans(docs[0]) == spans(again[0]) == [("Oslo", "LOC")]


@pytest.mark.parametrize(
    ("text", "start"),
    [(TEXT, 15), ("😀😀 to Oslo now", 6), ("👨🏻\u200d🚒 🇳🇴 e\u0301 in Oslo now", 9)],
)
def test_doccano_reports_other_units(file, text, start):
    path = file(lines({"text": text, "label": [[start, start + 4, "LOC"]]}), "a.jsonl")
    with pytest.warns(sw.DataWarning, match="placed the spans of 1 text"):
        assert spans(sw.read(path)[0]) == [("Oslo", "LOC")]


def test_doccano_classes_and_empty_texts(file):
    rows = [{"text": "a", "label": x, "Comments": []} for x in ([], ["x"], ["y"])]
    path = file(lines(*rows), "a.jsonl")
    with pytest.warns(sw.DataWarning, match="left out 1 text with no labels"):
        assert [doc.label for doc in sw.read(path)] == ["x", "y"]
    assert [doc.label for doc in sw.read(path, "doccano-all")] == [None, "x", "y"]


def test_prodigy_spans(file, written):
    places = [("to", 0, 2), ("\n", 2, 3), ("Oslo", 3, 7)]
    tokens = [{"text": text, "start": start, "end": end} for text, start, end in places]
    plain = {"text": "to\nOslo", "tokens": tokens, "_view_id": "ner_manual", "_input_hash": 1}
    marked = plain | {"spans": [{"start": 3, "end": 7, "label": "LOC"}]}
    rows = [marked | {"answer": x} for x in ("accept", "reject", "ignore")]
    rows += marked, plain | {"answer": "accept"}, marked | {"answer": "accept", "_view_id": "ner"}
    with pytest.warns(sw.DataWarning, match="rejected.*ignored.*no answer.*only a yes"):
        docs = sw.read(file(lines(*rows), "a.jsonl"))
    for some in docs, sw.read(file(written(docs, "jsonl"), "b.jsonl")):
        assert list(map(spans, some)) == [[("Oslo", "LOC")], []]
        assert some[1].words == ["to", "Oslo"]


def test_prodigy_manual_answers(file):
    """Suggestions change a task's hash, and a task with no spans may have no such field."""
    shown = {"text": "Oslo", "_view_id": "ner_manual", "_input_hash": 1, "answer": "accept"}
    first = shown | {"_task_hash": 1, "spans": [{"start": 0, "end": 4, "label": "PER"}]}
    with pytest.warns(sw.DataWarning, match="1 answer followed"):
        (doc,) = sw.read(file(lines(first, shown | {"_task_hash": 2}), "a.jsonl"))
    assert (doc.span_layer, spans(doc)) == ("spans", [])


@pytest.mark.parametrize(
    ("rows", "labels", "warning"),
    [
        ([("a", "X", "accept"), ("b", "X", "reject")], ["X", "NOT_X"], "1 rejection as the class"),
        ([("a", "X", "accept"), ("a", "Y", "accept"), ("b", "X", "reject")], [["X", "Y"]], "1 text rejected"),
        ([("a", "Y", "reject"), ("a", "X", "accept"), ("b", "X", "reject")], ["X"], "left out 1 text rejected"),
        ([("a", "X", "accept"), ("b", "X", "reject"), ("b", "Y", "reject"), ("c", "Y", "ignore")], [["X"], []], "json.: left out 1 text ignored"),
        ([("a", ["X"], "accept"), ("b", ["Y"], "reject")], ["X"], "1 text rejected"),
        ([("a", ["X"], "accept"), ("a", ["X", "Y"], "accept")], [["X", "Y"]], "1 answer followed"),
    ],
)  # fmt: skip
def test_prodigy_classes(file, rows, labels, warning):
    records = [
        {"text": text, "accept" if type(x) is list else "label": x, "answer": answer, "_task_hash": 1}
        for text, x, answer in rows
    ]  # fmt: skip
    with pytest.warns(sw.DataWarning, match=warning):
        assert [doc.label for doc in sw.read(file(lines(*records), "a.jsonl"))] == labels


@pytest.mark.parametrize(("bom", "start"), [("", 17), ("", 15), ("", 19), ("\ufeff", 18), ("\ufeff", 17)])  # fmt: skip
def test_brat_offsets(file, bom, start):
    file(bom + TEXT + "\r\n", "a.txt")
    (doc,) = sw.read(file(f"T1\tLOC {start} {start + 4}\tOslo\r\n", "a.ann"))
    assert (doc.text, doc.spans[0][:3]) == (TEXT + "\r\n", ("Oslo", 17, 21))


def test_brat_folder(file, tmp_path):
    for name in "abc":
        file("North and South\nAmerica", f"{name}.txt")
    file("T1\tLOC 0 5;16 23\tNorth America\nT2\tLOC 10 15;16 23\tSouth America\n*\tSame T1 T2\n", "a.ann")  # fmt: skip
    file("", "b.ann")
    with pytest.warns(sw.DataWarning, match="1 span with gaps.*1 text with no labels.*no .ann"):
        (doc,) = sw.read(tmp_path)
    assert doc.span_layers["spans"].extras == [{"id": "T1", "parts": [[0, 5], [16, 23]]}, {"id": "T2"}]  # fmt: skip
    assert doc.meta == {"file": "a.txt", "standoff": ["*\tSame T1 T2"]}
    assert sw.read(tmp_path / "b.ann", "brat-all")[0].span_layer == "spans"
    assert len(sw.read(tmp_path / "a.txt")) == 2


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("brat/a.ann", "brat/a.txt"), ("brat/a.txt", "brat/a.ann"), ("brat/B.ANN", "brat/B.TXT"),
        ("brat", "brat/a.txt"), ("brat", "brat/a.ann"), ("texts", "texts/a.md"), ("texts", "texts/x/b"),
    ],
)  # fmt: skip
def test_an_output_never_replaces_part_of_an_input(tmp_path, monkeypatch, source, output):
    monkeypatch.chdir(tmp_path)
    for name in "brat/a.txt", "brat/a.ann", "brat/B.TXT", "brat/B.ANN", "texts/a.md", "texts/x/b":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("T1\tX 0 2\tT1\n")
    done = CliRunner().invoke(app, ["convert", source, "-o", output, "--to", "jsonl"])
    assert "also an input" in f"{done.exception} {done.output}"
    for _ in range(2):  # brat reads no other files.
        assert not CliRunner().invoke(app, ["convert", "brat", "-o", "brat/all.jsonl"]).exit_code


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ann", "T1\tLOC 0 4\tOslo\n", "is 'to O', but the export says 'Oslo'"),
        ("a.ann", "T1\tLOC 3 7\tOslo\nOslo\n", "a.ann:2: cannot read"),
        ("b.ann", "T1\tLOC 3 7\tOslo\n", "Put b.txt beside it"),
        ("a.json", '[{"data": {"text": "a"},\n', "not JSON"),
        ("a.json", '[{"data": {"text": "a"}, "annotations": 3}]', "item 1: expected a list"),
        ("a.json", '[{"data": {"n": 3}, "annotations": []}]', "no text"),
        ("a.jsonl", lines({"text": "a", "label": [[0, 9, "X"]]}), "a.jsonl:1: .* does not fit"),
        ("a.json", '[{"text": null, "id": "7", "label": "X", "answer": "accept"}]', "no text"),
        ("a.ANN", "T1\tLOC 3 9\tOslo\n", "does not fit"),
        ("a.jsonl", lines({"text": "a", "spans": [{}], "answer": "accept"}), "as a span"),
    ],
)
def test_broken_exports(file, name, content, message):
    file("to Oslo", "a.txt")
    with pytest.raises(sw.CorpusError, match=message):
        sw.read(file(content, name))


@pytest.mark.parametrize(
    "record",
    [
        {"text": "a", "answer": "accept"},
        {"text": "a", "label": [], "data": "x", "id": 1},
        {"text": "a", "label": "x", "annotations": ["y"], "answer": ["z"]},
    ],
)
def test_plain_jsonl_is_not_taken_for_an_export(file, record):
    assert sw.read(file(lines(record), "a.jsonl"))[0].fields == record


def test_train_evaluate_and_check(file):
    texts = [(f"we flew to {city}", city) for city in ("Oslo", "Rome", "Lima", "Bern")] * 3
    tasks = [task(x, {"result": [region(11, 15, city), choice(city)]}) for x, city in texts]
    path = file(json.dumps(tasks), "a.json")
    for name in "spans", "classify":
        assert sw.evaluate(sw.train(name, path), path).score == 100
    assert sw.check(path, folds=2).task == "spans"

"""`extract`: its inputs, events and entities, its tables, and its command."""

import csv
import json
import sqlite3
from contextlib import closing

import pytest
from test_cli import on_terminal, run

import spanwright as sw
from spanwright import facts
from spanwright.facts import layers

PARSED = (
    "# newdoc id = mill\n"
    "1\tAcme\t_\tPROPN\tNNP\t_\t2\tnsubj\t_\t_\n"
    "2\tbought\t_\tVERB\tVBD\t_\t0\troot\t_\t_\n"
    "3\t=1+1\t_\tNOUN\tNN\t_\t2\tobj\t_\t_\n\n"
)


@pytest.fixture
def records(file):
    return lambda *rows: sw.read(file("".join(json.dumps(x) + "\n" for x in rows), "in.jsonl"))


@pytest.fixture
def found(file):
    return list(sw.extract(sw.read(file(PARSED, "in.conllu")), kinds="relation", coref=False))


def at(text, piece, **fields):
    return {"start": text.index(piece), "end": text.index(piece) + len(piece), **fields}


def frame(text, name, target, *elements):
    place = [list(at(text, target).values())]
    return {"frame": name, "target": place, "elements": [at(text, x, role=r) for r, x in elements]}


def query(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_facts_know_their_document_and_offsets(en, records):
    text = "😀 Hello. Ana paid $5 yesterday."
    docs = records(
        {"ID": 7, "text": text, "day": "2024-03-01T08:00:00Z"}, {"text": text, "day": None}
    )
    got = list(
        sw.extract(docs, en, kinds=["relation", "value"], date="2020-01-01", date_field="day")
    )
    rows = [x.to_dict() for x in got]
    assert [(x["document"], x["value"], x["date"]) for x in rows[:3]] == [
        ("7", None, "2024-02-29"), ("7", "5 USD", None), ("7", "2024-02-29", None),
    ]  # fmt: skip
    assert (rows[3]["document"], rows[3]["date"]) == (f"{docs[1].source}:2", "2019-12-31")
    assert all(list(x) == list(facts.COLUMNS) for x in rows)
    assert all(text[x.start : x.end] == x.text for fact in got for x in fact.parts)
    assert {x.sentence for x in got} == {"Ana paid $5 yesterday."}


def test_only_the_layers_that_are_needed_are_loaded(monkeypatch, file):
    loaded = []

    def load(*arguments, **options):
        model = sw.load(*arguments, **options)
        loaded.append(model.layers)
        return model

    monkeypatch.setattr(layers, "load", load)
    assert next(sw.extract("It cost $5.", kinds="value")).label == "MONEY"
    assert (
        next(sw.extract(sw.read(file(PARSED, "a.conllu")), kinds="relation", coref=False)).document
        == "mill"
    )
    assert not loaded
    next(sw.extract("Ana left Oslo.", kinds="relation", coref=False))
    assert loaded == [["upos", "xpos", "dependencies"]]


def test_facts_stream(en):
    def endless():
        while True:
            yield "Ana left Oslo."

    assert next(sw.extract(endless(), en, kinds="relation")).object == "Oslo"
    assert list(sw.extract(["", " \n"], en)) == list(sw.extract([], en)) == []


def test_events_keep_time_place_negation_and_attribution(en, records):
    text = "Bo said that Ana did not open the shop in Lima yesterday."
    roles = ("ARG0", "Ana"), ("ARGM-NEG", "not"), ("ARG1", "the shop"), ("ARGM-LOC", "in Lima"), ("ARGM-TMP", "yesterday")  # fmt: skip
    frames = [frame(text, "do.01", "did"), frame(text, "open.01", "open", *roles)]
    (event,) = sw.extract(
        records({"text": text, "frames": frames}), en, kinds="event", date="2024-05-31"
    )
    row = event.to_dict()
    names = "label", "subject", "object", "place", "date", "negated", "attribution"
    assert [row[x] for x in names] == [
        "open.01",
        "Ana",
        "the shop",
        "in Lima",
        "2024-05-30",
        True,
        "Bo said",
    ]


@pytest.mark.parametrize(
    ("text", "target", "elements", "expected"),
    [
        ("Ana refused to sign the deal.", "sign", [("ARG0", "Ana"), ("ARG1", "the deal")], "F(sign; ARG0: Ana; ARG1: the deal) [attribution: Ana refused]"),
        ("Ana may sign the deal.", "sign", [("ARG0", "Ana"), ("ARGM-MOD", "may")], "F(sign; ARG0: Ana; ARGM-MOD: may) [may]"),
        ("Nobody signed the deal.", "signed", [("ARG0", "Nobody")], "F(signed; ARG0: Nobody) [negated]"),
        ("I know the man who left.", "left", [("ARG0", "the man"), ("R-ARG0", "who")], "F(left; ARG0: the man)"),
        ("A man came who was tall.", "came", [("ARG1", "A man"), ("C-ARG1", "who was tall")], "F(came; ARG1: A man who was tall)"),
        ("Acme denied the sale of the mill.", "sale", [("ARG1", "of the mill")], "F(sale; ARG1: of the mill) [hypothetical]"),
        ("Acme cancelled the sale of the mill.", "sale", [("ARG1", "of the mill")], "F(sale; ARG1: of the mill) [hypothetical]"),
        ("Acme did not approve the sale of the mill.", "sale", [("ARG1", "of the mill")], "F(sale; ARG1: of the mill) [hypothetical]"),
        ("Ana was accused of stealing the money.", "stealing", [("ARG1", "the money")], "F(stealing; ARG1: the money) [attribution: Ana was accused]"),
        ("Ana left after selling the mill.", "selling", [("ARG1", "the mill")], "F(selling; ARG1: the mill)"),
        ("Ana never sang in Oslo.", "sang", [("Performer", "Ana"), ("Place", "in Oslo")], "F(sang; Performer: Ana; Place: in Oslo) [negated]"),
    ],
)  # fmt: skip
def test_events(en, records, text, target, elements, expected):
    docs = records({"text": text, "frames": [frame(text, "F", target, *elements)]})
    assert list(map(str, sw.extract(docs, en, kinds="event", coref=False))) == [expected]


def test_events_of_propbank(en, data):
    docs = sw.read(data / "propbank-ewt/dev.gold_conll.gz")[:30]
    events = list(sw.extract(docs, en, kinds="event", coref=False))
    assert len(events) > 100
    assert all(x.negated for x in events if x.part("ARGM-NEG"))
    assert all(x.modality for x in events if x.part("ARGM-MOD"))


def test_pronouns_become_names_and_facts_merge_across_documents(en, records):
    one, two, three = (
        "Maria Lopez is a doctor. She founded Acme.",
        "Lopez founded Acme.",
        "She founded Acme.",
    )
    docs = records(
        {"id": "a", "text": one, "links": [at(one, "Maria Lopez", label="Q1")],
         "coref": [at(one, x, label="1") for x in ("Maria Lopez", "a doctor", "She")]},
        {"id": "b", "text": two, "links": [at(two, "Lopez", label="Q1")]},
        {"id": "c", "text": three}, {"id": "d", "text": three},
    )  # fmt: skip
    parser = sw.Model.chain(*(en[x] for x in ("upos", "xpos", "dependencies")))
    got = list(sw.extract(docs, parser, kinds="relation"))
    assert (got[0].object, got[0].part("object").entity) == ("a doctor", None)
    she = got[1].part("subject")
    assert (got[1].subject, she.text, she.start, she.entity) == ("Maria Lopez", "She", 25, "Q1")
    assert [[x.document for x in m.sources] for m in facts.merge(got)] == [
        ["a"],
        ["a", "b"],
        ["c"],
        ["d"],
    ]
    assert list(sw.extract(docs, parser, kinds="relation", coref=False))[1].subject == "She"


def test_from_raw_text_to_linked_events(en):
    model = sw.Model.chain(en, sw.rules(kb={"Q1": ["Marie Curie"]}))
    texts = [
        "Marie Curie lived in Paris. She won a prize in 1911. She said the mill had closed.",
        "Marie Curie won a prize in 1911.",
    ]
    merged = {x.fact.label: x for x in facts.merge(sw.extract(texts, model, kinds="event"))}
    won = merged["win.01"].to_dict()
    assert [won[x] for x in ("subject", "subject_entity", "date", "count")] == [
        "Marie Curie", "Q1", "1911", 2,
    ]  # fmt: skip
    assert texts[0][won["subject_start"] : won["subject_end"]] == "She"
    assert merged["live.01"].fact["place"] == "in Paris"
    assert merged["close.01"].fact.attribution == "Marie Curie said"


@pytest.mark.parametrize(
    ("noun", "pronoun", "score", "expected"),
    [
        ("Maria Lopez", "She", 0.9, "Maria Lopez"),
        ("Maria Lopez", "She", 0.3, "She"),
        ("Maria Lopez", "They", 0.9, "They"),
        ("Maria Lopez", "We", 0.9, "We"),
        ("The company", "He", 0.9, "He"),
        ("The company", "They", 0.9, "The company"),
        ("Maria and John", "It", 0.9, "It"),
        ("Maria and John", "They", 0.9, "Maria and John"),
    ],
)
def test_a_doubtful_pronoun_stays(en, records, noun, pronoun, score, expected):
    text = f"{noun} bought a mill. {pronoun} sold a farm."
    coref = [at(text, noun, label="1", score=1.0), at(text, pronoun, label="1", score=score)]
    links = [{**x, "label": "Q1"} for x in coref]
    *_, sold = sw.extract(records({"text": text, "coref": coref, "links": links}), en, kinds="relation")  # fmt: skip
    assert sold.subject == expected
    assert sold.part("subject").entity == (None if expected == pronoun else "Q1")


@pytest.mark.parametrize(
    ("text", "merges"),
    [
        ("Her husband sold a mill.", False),
        ("She said that the mill had closed.", False),
        ("The company sold its mill.", True),
        ("Maria Lopez visited US.", True),
    ],
)
def test_pronouns_inside_parts_do_not_merge_across_documents(en, text, merges):
    merged = facts.merge(sw.extract([text] * 2, en, kinds="relation", coref=False))
    assert {len(x.sources) for x in merged} == {1 + merges}


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("Maria Lopez resigned on Monday.", "2024-05-27"),
        ("Maria Lopez will resign on Monday.", "2024-06-03"),
        ("Maria Lopez was born in 1990.", "1990"),
        ("Maria Lopez resigned at noon on Monday.", "2024-05-27"),
    ],
)
def test_a_time_is_dated_in_its_sentence(en, text, date):
    got = sw.extract(text, en, kinds=["relation", "event"], date="2024-05-31")
    assert {x.to_dict()["date"] for x in got} == {date}


def test_a_group_is_not_its_first_member(en, records):
    text = "Ana and Bo met in Oslo. She left Lima."
    docs = records(
        {"id": "a", "text": text, "coref": [at(text, x, label="1") for x in ("Ana", "She")]}
    )
    got = [(x.subject, x.part("subject").entity) for x in sw.extract(docs, en, kinds="relation")]
    assert got == [("Ana and Bo", None), ("Ana", "a#1")]


def test_facts_that_differ_do_not_merge(en):
    texts = ["Acme sold the mill.", "Acme never sold the mill.", "Bo said Acme sold the mill.", "Acme sold the mill in 1990."]  # fmt: skip
    sold = [x for x in sw.extract(texts * 2, en, kinds="relation") if x.subject == "Acme"]
    assert [len(x.sources) for x in facts.merge(sold)] == [2, 2, 2, 2]


def test_slots_keep_their_scope_and_get_columns(en, tmp_path):
    patterns = "sale: WHO=[upos=PROPN] not? sold the DATE=[upos=NOUN]"
    got = list(sw.extract("Bo denied that Acme sold the mill.", en, slots=patterns))
    assert list(map(str, got)) == ["sale(WHO: Acme; DATE: mill) [attribution: Bo denied]"]
    for name in "a.csv", "a.db":
        facts.write(got, tmp_path / name, slot_names=["WHO", "DATE"])
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (
        [(row["WHO"], row["slot_DATE"])]
        == query(tmp_path / "a.db", "SELECT who, slot_date FROM facts")
        == [("Acme", "mill")]
    )


def test_text_stays_text_in_tables(found, tmp_path):
    facts.write(found, tmp_path / "a.csv")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (row["object"], json.loads(row["parts"])[2]["text"]) == ("'=1+1", "=1+1")
    found[0].sentence = "'); DROP TABLE facts; --\ud800"
    facts.write(found, tmp_path / "a.db")
    assert query(tmp_path / "a.db", "SELECT object, sentence FROM facts") == [
        ("=1+1", "'); DROP TABLE facts; --\\ud800")
    ]
    facts.write([], tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == ",".join(facts.COLUMNS) + "\n"


def test_a_database_loses_nothing_and_gains_no_repeats(found, tmp_path):
    path = tmp_path / "a.sqlite"
    query(path, "CREATE TABLE mine AS SELECT 42")
    facts.write(found, path)
    facts.write(found, path)
    found[0].document = "other"
    facts.write(found, path)
    assert query(path, "SELECT * FROM mine") == [(42,)]
    assert query(path, "SELECT count, documents FROM merged_facts") == [(2, '["mill","other"]')]
    assert query(path, "SELECT count(*) FROM fact_parts JOIN facts ON fact = id") == [(6,)]
    with pytest.raises(sw.SpanwrightError, match="would replace it"):
        facts.write(found, path, "csv")
    query(tmp_path / "b.db", "CREATE TABLE facts AS SELECT 42")
    with pytest.raises(sw.SpanwrightError, match="of another kind"):
        facts.write(found, tmp_path / "b.db")
    (tmp_path / "c.db").write_text("my notes, which are no database")
    with pytest.raises(sw.SpanwrightError, match="not a database"):
        facts.write(found, tmp_path / "c.db")


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.db"])
def test_files_are_written_all_or_nothing(found, tmp_path, name):
    def failing():
        found[0].document += "!"
        yield from found
        raise sw.CorpusError("bad line")

    (folder := tmp_path / "out").mkdir()
    for _ in range(2):
        before = {x: x.read_bytes() for x in folder.iterdir()}
        with pytest.raises(sw.CorpusError):
            facts.write(failing(), folder / name)
        assert {x: x.read_bytes() for x in folder.iterdir()} == before
        facts.write(found, folder / name)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": "relations"}, "Did you mean 'relation'"),
        ({"kinds": []}, "kinds is empty"),
        ({"kinds": "slots"}, "--slots people"),
        ({"date": "May"}, "Write it as 2024-05-31"),
        ({"date_field": "day", "kinds": "value"}, "no field 'day'"),
        ({"model": 3}, "Give a Model"),
        ({"model": "missing.sw"}, "cannot read the model"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        list(sw.extract("Ana left.", **options))


def test_a_model_without_the_layer_is_an_error(en):
    with pytest.raises(sw.SpanwrightError, match="need dependencies"):
        list(sw.extract("Ana left.", en["spans"]))
    with pytest.raises(sw.SpanwrightError, match="need roles"):
        list(sw.extract("Ana left.", en["dependencies"], kinds="event"))


@pytest.mark.process
def test_the_command(file, tmp_path):
    path = file(PARSED * 2, "in.conllu")
    quick = "extract", path, "--kind", "relation", "--no-coref"
    (row,) = map(json.loads, run(*quick, "--merge", "--explain").stdout.splitlines())
    assert (row["count"], row["arcs"][0]) == (2, "nsubj(bought, Acme)")
    assert "also an input" in run(*quick, "-o", path, status=1).stderr
    assert "needs a file" in run(*quick, "--to", "sqlite", status=1).stderr
    assert "folder of inputs" in run("extract", tmp_path, "-o", tmp_path / "a.csv", status=1).stderr
    path.write_text(PARSED.replace("=1+1", "[bold]\x1b[2J"))
    assert "(Acme; bought; [bold]�[2J)" in on_terminal(*quick)

"""Linking mentions to a knowledge base."""

import json
import pickle
import zipfile

import numpy as np
import pytest
from conftest import EXAMPLES
from typer.testing import CliRunner

import spanwright as sw
from spanwright.cli import app, views
from spanwright.doc import LINKS, SpanLayer, pairs
from spanwright.jobs.knowledge import read_knowledge
from spanwright.tasks.batch import Batch
from spanwright.tasks.link.knowledge import Entry
from spanwright.tasks.link.profiles import Profiles
from spanwright.tasks.link.text import Mentions, Text

KB, LINKED = EXAMPLES / "entities.csv", EXAMPLES / "links.jsonl"


@pytest.fixture(scope="module")
def rules():
    return sw.rules(kb=KB)


@pytest.fixture(scope="module")
def trained():
    return sw.train("link", LINKED, kb=KB, threads=1)


def links(model, text):
    return [(span.text, span.label) for span in model(text).links]


def marked(text, **layers):
    """A Doc whose layers mark the first occurrence of each phrase."""
    doc = sw.Doc(text)
    for name, labels in layers.items():
        places = [(text.index(x), text.index(x) + len(x)) for x in labels]
        doc.span_layers[name] = SpanLayer(pairs(places), list(labels.values()))
    return doc


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I love Paris.", [("Paris", "paris-france")]),
        ("Paris is a small town near Dallas.", [("Paris", "paris-texas")]),
        ("We saw Paris, Texas.", [("Paris, Texas", "paris-texas")]),
        ("Mercury is a toxic metal.", [("Mercury", "mercury-metal")]),
        ("It was Paris Okafor.", []),
        ("A jaguar hit a Jaguar.", [("jaguar", "jaguar-cat"), ("Jaguar", "jaguar-cars")]),
        ("flights to paris", [("paris", "paris-france")]),
        ("Marie Curie won, as Curie would.", [("Marie Curie", "curie"), ("Curie", "curie")]),
        ("Ask Curie.", []),
        (
            "Ask the World Health Organization (WHO).",
            [("World Health Organization", "who"), ("WHO", "who")],
        ),
        ("", []),
        (" ", []),
    ],
)
def test_a_base_alone_links(rules, text, expected):
    assert links(rules, text) == expected


def test_case_accents_and_unspaced_scripts():
    model = sw.rules(kb={"us": ["US"], "zola": ["Émile Zola"], "beijing": ["北京"]})
    assert links(model, "Tell us about the US.") == [("US", "us")]
    assert model.predict(["by E\u0301mile  Zola", "我去北京了"]) == [["zola"], ["beijing"]]


def test_an_id_is_a_name_if_there_is_no_other():
    model = sw.rules(kb=[{"id": "Mercury_(planet)"}, {"id": "Mercury_(element)"}, {"id": 7}])
    assert links(model, "The element Mercury, 7") == [("Mercury", "Mercury_(element)")]


def test_training_learns_contexts_and_aliases(rules, trained):
    texts = ["Cattle at the rodeo in Paris", "Mercury poisoned the fish.", "The WHO"]
    assert rules.predict(texts) == [["paris-france"], ["mercury-planet"], []]
    assert trained.predict(texts) == [["paris-texas"], ["mercury-metal"], ["who"]]
    assert links(trained, "It was Paris Okafor.") == []


def test_the_mentions_alone_make_a_base():
    model = sw.train("link", LINKED, dev=LINKED)
    assert len(model.labels) == 9
    assert model.info["dev_score"] > 90
    one = sw.train("link", marked("Go to Oslo now.", links={"Oslo": "Q585"}))
    assert links(one, "We like Oslo.") == [("Oslo", "Q585")]


def test_documents_do_not_affect_each_other(trained):
    texts = [doc.text for doc in sw.read(LINKED)] + ["Marie", "", "Curie"]
    assert [doc.links for doc in trained.pipe(texts)] == [trained(text).links for text in texts]


def test_earlier_layers_give_mentions_and_clusters(rules, en):
    text = "In Paris Okafor met Ada Lovelace, and she laughed."
    doc = marked(
        text, spans={"Paris": "LOC"}, coref={"Ada Lovelace": "1", "she": "1", "Okafor": "2"}
    )
    assert links(rules, doc) == [
        ("Paris", "paris-france"), ("Ada Lovelace", "lovelace"), ("she", "lovelace"),
    ]  # fmt: skip
    assert "cluster of Ada Lovelace" in rules.explain(doc).decisions[-1].evidence[0].name
    assert not links(rules, marked("a Paris by night tour", spans={"Paris by night tour": "X"}))
    assert links(sw.Model.chain(en, rules), "She flew to Paris.") == [("Paris", "paris-france")]


def test_predict(rules):
    asked = [("toxic Mercury", "Mercury"), ("to Paris", 3, 8), (["a", "cat"], 1)]
    assert rules.predict(asked) == ["mercury-metal", "paris-france", None]
    assert rules.predict([["Marie", "Curie", "won"], []]) == [["B-curie", "I-curie", "O"], []]
    assert rules.predict([]) == []
    assert rules.predict([[]]) == [[]]
    _, paris, cat = rules.nbest(asked, 3)
    assert [x.labels for x in paris] == [["paris-france"], ["paris-texas"], [None]]
    assert sum(x.probability for x in paris) == pytest.approx(1)
    assert cat == [([None], 1)]
    with pytest.raises(sw.CorpusError, match=r"examples\[1\]"):
        rules.predict(["a", ["b"]])


@pytest.mark.parametrize("recall", [0, -1, 3])
def test_evidence_sums_to_the_margin(trained, recall):
    model, text = trained.using(recall=recall), " ".join(doc.text for doc in sw.read(LINKED))
    decisions = model.explain(text).decisions
    for d in decisions:
        assert sum(e.difference for e in d.evidence) == pytest.approx(d.margin, abs=1e-4)
    chosen = [(d.text, d.label) for d in decisions if d.label != "none"]
    assert chosen == links(model, text)
    assert model.explain().strongest[0].features


def test_overlaps_match_their_definition():
    random = np.random.default_rng(0)
    vocabulary = [f"w{n:04}" for n in range(150)]
    profiles = Profiles.describing(
        [" ".join(random.choice(vocabulary, n)) for n in (0, 5, 30, 200)]
    )
    docs = [random.choice(vocabulary, n).tolist() for n in (130, 3, 70)]
    text = Text(Batch(list(map(sw.Doc.from_words, docs)), sw.Tokenizer()))
    starts, entities = np.arange(text.size), random.integers(4, size=text.size)
    near = [set(d[max(t - 50, 0) : t + 51]) - {d[t]} for d in docs for t in range(len(d))]
    own = np.split(profiles.ids, profiles.bounds[1:-1])
    expected = [
        sum(profiles.weights[n] / 255 for n in own[entity] if profiles.stems[n] in words)
        for entity, words in zip(entities, near, strict=True)
    ]
    assert profiles.overlaps(text, Mentions(starts, starts + 1, entities)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.csv", "id,name,aliases,description,count\n1,Oslo,Christiania|OSL,A city,3\n"),
        ("kb.csv", "\ufeffCities\r\nID;Title;Synonyms;Definition;Freq\r\n\r\n1; Oslo ;Christiania | OSL;A city;3"),
        ("kb.tsv", "count\tid\taliases\tdescription\n3\t1\t['Oslo', 'Christiania', 'OSL']\tA city\n"),
        ("kb.txt", "Entity ID\tnames\tdescription\tcount\n1\tOslo; Christiania; OSL\tA city\t3\n"),
        ("kb", '{"id": 1, "name": "Oslo", "aliases": ["Christiania", "OSL"], "description": "A city", "count": 3}'),
    ],
)  # fmt: skip
def test_ways_to_write_a_base(file, name, content):
    assert read_knowledge(file(content, name)) == [
        Entry("1", ["Oslo", "Christiania", "OSL"], "A city", 3)
    ]


def test_rows_of_one_id_give_each_alias_its_count():
    rows = [("a", "Java", 1), ("b", "Java", 9), ("a", "Jawa", 9), ("b", "Jawa", 1)]
    model = sw.rules(kb=[dict(zip(("id", "alias", "count"), row, strict=True)) for row in rows])
    assert model.predict(["in Java", "in Jawa"]) == [["b"], ["a"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("kb.csv", "", "no entities"),
        ("kb.csv", "Q1,Oslo\nQ2,Bergen\n", "kb.csv:1: .* header"),
        ("kb.csv", "id,name\nQ1,Oslo\n,Bergen\n", "kb.csv:3: the id is empty"),
        ("kb.csv", "id,name,count\nQ1,Oslo,many\n", "kb.csv:2: the count is 'many'"),
        ("kb.csv", "id,name,count\nQ1,Oslo,nan\n", "the count is 'nan'"),
        ("kb.csv", "id,description\n1,a city\n", "has a name"),
        ("kb.jsonl", '["Oslo"]\n', "kb.jsonl:1: expected an object"),
        ("kb.jsonl", '{"id": "a", "aliases": [["b"]]}\n', "expected a string"),
    ],
)
def test_a_bad_base_is_refused(file, name, content, message):
    with pytest.raises(sw.CorpusError, match=message):
        sw.rules(kb=file(content, name))


def test_a_row_of_totals_is_noticed(file):
    with pytest.warns(sw.DataWarning, match="kb.csv:4: .*'Total'"):
        read_knowledge(file("id,name,count\na,Oslo,1\nb,Bergen,2\nTotal,,3\n", "kb.csv"))


def test_bad_training_data():
    with pytest.raises(sw.CorpusError, match="no mention is linked"):
        sw.train("link", EXAMPLES / "train.conll")
    with pytest.raises(sw.CorpusError, match="Spell the ids alike"):
        sw.train("link", LINKED, kb={"Q90": ["Paris"]})
    with pytest.warns(sw.DataWarning, match="inside a token"):
        sw.train("link", marked("to Oslo", links={"Osl": "Q585"}))


def test_none_is_the_answer_outside_the_base(rules):
    gold = marked(
        "Then Marie Curie left Oslo for Paris, and she met Mercury.",
        links={"Marie Curie": "curie", "Oslo": "oslo", "she": "curie", "Mercury": "singer"},
        coref={"Marie Curie": "1", "she": "1"},
    )
    reports = [sw.evaluate(rules, gold, given=x) for x in ("words", "mentions", "clusters")]
    assert [tuple(r.total) for r in reports] == [(1, 3, 2), (1, 2, 2), (2, 3, 2)]
    assert reports[0].outside == 2
    assert reports[0].baseline == 40
    assert tuple(sw.score("link", gold, rules(gold.text)).total) == (1, 3, 4)


def test_a_saved_model_is_the_same(trained, tmp_path):
    trained.using(recall=1).save(tmp_path / "m.sw")
    docs = sw.read(LINKED)
    for a, b in (
        (trained.using(recall=1), sw.load(tmp_path / "m.sw")),
        (trained, pickle.loads(pickle.dumps(trained))),
    ):
        assert [d.links for d in a.pipe(docs)] == [d.links for d in b.pipe(docs)]


def test_damage_is_refused_or_harmless(trained, tmp_path):
    trained.save(tmp_path / "m.sw")
    with zipfile.ZipFile(tmp_path / "m.sw") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    text = " ".join(doc.text for doc in sw.read(LINKED))
    for name, data in members.items():
        for damaged in data[:-8], data + bytes(8), b"\x7f" * len(data), b"\xff" * len(data):
            with zipfile.ZipFile(tmp_path / "bad.sw", "w") as archive:
                for member, content in (members | {name: damaged}).items():
                    archive.writestr(member, content)
            try:
                model = sw.load(tmp_path / "bad.sw")
            except sw.ModelError:
                continue
            model.explain(text)


def test_the_command_line(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0
        return result.output

    model, out = tmp_path / "m.sw", tmp_path / "out.jsonl"
    assert "24 links" in run("train", "link", LINKED, "--kb", KB, "-o", model)
    run("annotate", "-m", model, LINKED, "-o", out)
    scored = json.loads(run("score", "link", LINKED, out, "--json"))["score"]
    assert scored == json.loads(run("evaluate", model, LINKED, "--json"))["score"] > 90
    assert "Baseline" in run("evaluate", model, LINKED, "--given", "mentions")
    run("annotate", "-m", model, "--text", "Ask Marie Curie.", "-o", tmp_path / "out.conllu")
    assert sw.read(tmp_path / "out.conllu")[0].links[0][:4] == ("Marie Curie", 4, 15, "curie")


def test_nested_links_show_their_text_once(capsys):
    views.show_docs(
        [marked("the Bank of Oslo.", links={"Bank of Oslo": "a", "Oslo": "b"})], [LINKS]
    )
    assert capsys.readouterr().out == "the [Bank of [Oslo b] a].\n"


def test_gum_beats_the_most_frequent_entity(data):
    model = sw.train("link", data / "gum/train.conllu.gz", threads=1)
    dev = sw.read(data / "gum/dev.conllu.gz")
    for given in "words", "mentions", "clusters":
        report = sw.evaluate(model, dev, given=given)
        assert report.score > report.baseline + 6


@pytest.mark.parametrize("name", ["conll", "conll2012"])
def test_a_format_without_links_says_so(name, tmp_path):
    doc = sw.rules(kb={"Q585": ["Oslo"]})("Off to Oslo")
    with pytest.warns(sw.DataWarning, match="1 span of coreference or links could not be kept"):
        sw.write(doc, tmp_path / "out", name)

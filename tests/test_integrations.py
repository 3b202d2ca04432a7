"""Other libraries' objects, against those libraries."""

import os
import subprocess
import sys
import tomllib

import datasets
import nltk
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import spacy
from conftest import EXAMPLES, ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin

import spanwright as sw
import spanwright.integrations.spacy_component
from spanwright.doc import SpanLayer, pairs
from spanwright.integrations.datasets import from_dataset, to_dataset
from spanwright.integrations.nltk import from_nltk, to_chunks, to_nltk
from spanwright.integrations.spacy import from_spacy, to_spacy
from spanwright.integrations.tables import annotate, from_table, to_arrow, to_pandas

TEXT = "\n Maria Lopez  isn't in\xa0Berlin.\r\n\r\nShe left 😀 \t"
LAYERS = ["upos", "xpos", "feats", "lemma", "dependencies", "spans"]


@pytest.fixture(scope="module")
def english():
    return sw.load("en", layers=LAYERS)


@pytest.fixture(scope="module")
def tickets():
    return sw.train("classify", EXAMPLES / "tickets.csv")


def gist(doc):
    places = doc.token_offsets.tolist(), doc.sentence_bounds.tolist()
    return doc.text, doc.words, places, doc.token_layers, [span[:4] for span in doc.spans]


def test_spacy_round_trip(english):
    ours = english(TEXT)
    doc = to_spacy(ours)
    assert (doc.text, [x.text for x in doc.ents]) == (TEXT, ["Maria Lopez", "Berlin"])
    assert (doc[1].pos_, doc[1].tag_, str(doc[1].morph)) == ("PROPN", "NNP", "Number=Sing")
    assert [x.root.dep_ for x in doc.sents] == ["ROOT"] * 2
    (stored,) = DocBin(docs=[doc]).get_docs(spacy.blank("en").vocab)
    assert gist(from_spacy(doc)) == gist(from_spacy(stored)) == gist(ours)


@settings(max_examples=60)
@given(st.text("aB. \n\t\xa0\u200b😀", max_size=12))
def test_spacy_keeps_any_white_space(english, text):
    ours = english(text)
    back = from_spacy(to_spacy(ours))
    assert back.text == text
    if "\u200b" not in text:  # spaCy has no way to pass over it.
        assert gist(back)[:3] == gist(ours)[:3]
        assert back.token_layers.get("head", []) == ours.token_layers["head"]


def test_spacy_overlaps_classes_and_shared_letters(file):
    ours = sw.Doc("Bank of Oslo", meta={"label": ["a", "b"]})
    ours.span_layers["spans"] = SpanLayer(pairs([0, 12, 8, 11]), ["ORG", "LOC"])
    with pytest.warns(sw.DataWarning, match="1 span had to be widened"):
        doc = to_spacy(ours, labels="abc")
    assert ([x.label_ for x in doc.ents], doc.cats) == (["ORG"], {"a": 1, "b": 1, "c": 0})
    back = from_spacy(doc)
    assert ([x.text for x in back.spans], back.label) == (["Bank of Oslo", "Oslo"], ["a", "b"])
    rows = ["1-2 du _ _", "1 de 3 case", "2 le 0 root", "3 pain 2 dep"]
    text = "".join("{}\t{}\t_\t_\t_\t_\t{}\t{}\t_\t_\n".format(*row.split()) for row in rows)
    doc = to_spacy(sw.read(file(text, "a.conllu"))[0])
    assert [(x.text, x.dep_, x.head.i) for x in doc] == [("du", "ROOT", 0), ("pain", "dep", 0)]
    assert not from_spacy(spacy.blank("en")("never annotated")).span_layers


def test_spacy_docs_stand_for_docs(recipes, written):
    gold = sw.read(EXAMPLES / "test.conll")
    docs, score = list(map(to_spacy, gold)), sw.evaluate(recipes, gold).score
    assert (
        sw.evaluate(recipes, docs).score == sw.evaluate(recipes, DocBin(docs=docs)).score == score
    )
    assert sw.evaluate(sw.train("spans", docs[:2]), docs[:2]).score > 90
    assert [x.words for x in recipes.pipe(docs)] == [x.words for x in gold]
    assert recipes(docs[0]).words == gold[0].words
    assert written(docs[0], "jsonl").count("\n") == 1


def test_the_component(english, tickets, tmp_path):
    tickets.save(tmp_path / "m.sw")
    nlp = spacy.blank("en")
    nlp.add_pipe("spanwright", config={"layers": LAYERS})
    nlp.add_pipe("spanwright", "topics", config={"model": str(tmp_path / "m.sw")})
    texts = [TEXT, "", " ", "Where is my parcel?"]
    docs = list(nlp.pipe(texts, batch_size=3))
    assert [x.text for x in docs[0].ents] == ["Maria Lopez", "Berlin"]
    assert len(list(docs[0].sents)) == 2
    assert sorted(docs[3].cats) == tickets.labels
    assert from_spacy(docs[3]).label == tickets(texts[3]).label
    nlp.to_disk(tmp_path / "nlp")
    (tmp_path / "m.sw").unlink()
    loaded = spacy.load(tmp_path / "nlp")
    loaded.from_bytes(nlp.to_bytes())
    assert [loaded(text).to_json() for text in texts] == [doc.to_json() for doc in docs]


@pytest.mark.process
def test_the_entry_point_and_many_processes(recipes, tmp_path):
    points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    (info := tmp_path / "entry-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: entry\nVersion: 1\n")
    target = points["spacy_factories"]["spanwright"]
    (info / "entry_points.txt").write_text(f"[spacy_factories]\nspanwright = {target}\n")
    recipes.save(tmp_path / "m.sw")
    script = """
import sys, spacy
nlp = spacy.blank("en")
nlp.add_pipe("spanwright", config={"model": "m.sw"})
assert "numba" not in sys.modules
nlp("rice")
print({doc.ents[-1].text for doc in nlp.pipe(["2 cups of rice"] * 20, n_process=2, batch_size=5)})
"""
    paths = os.pathsep.join([str(tmp_path), str(ROOT / "src")])
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths},
        capture_output=True, text=True, timeout=120,
    )  # fmt: skip
    assert done.stdout == "{'rice'}\n", done.stderr


@pytest.mark.parametrize("to_table", [to_pandas, to_arrow])
def test_tables_round_trip(english, to_table):
    docs = list(english.pipe([TEXT, "", "Nothing."]))
    texts = [doc.text for doc in docs]
    assert [gist(x) for x in from_table(to_table(docs))[::2]] == [gist(x) for x in docs[::2]]
    tokens = from_table(to_table(docs, "tokens"), "tokens", texts=texts)
    assert [gist(x)[:4] for x in tokens] == [gist(x)[:4] for x in docs[::2]]
    spans = from_table(to_table(docs, "spans"), "spans", texts=texts)
    assert [x.spans for x in spans] == [x.spans for x in docs]
    assert [len(to_table([], rows)) for rows in ("documents", "tokens", "spans")] == [0, 0, 0]


def test_tables_stand_for_docs(recipes, tickets):
    gold = sw.read(EXAMPLES / "test.conll")
    table, score = to_arrow(gold), sw.evaluate(recipes, gold).score
    for data in table, table.to_pandas(), table.to_reader(3), to_pandas(gold, "tokens"):
        assert sw.evaluate(recipes, data).score == score
    frame = pd.read_csv(EXAMPLES / "tickets.csv")
    assert sw.train("classify", frame).labels == tickets.labels
    assert sw.check(frame, against=frame, folds=2).task == "classify"
    frame.loc[0, "text"] = None
    with pytest.warns(sw.DataWarning, match="left out 1 example .* row 0"):
        sw.train("classify", pa.table(frame))
    assert [x.text for x in recipes.pipe(pa.chunked_array([["a"], ["b"]]))] == ["a", "b"]
    unreviewed = pd.DataFrame({"text": ["a", "b"], "spans": [[[0, 1, "X"]], None]})
    with pytest.raises(sw.CorpusError, match=r"row 1: .* no labels"):
        sw.train("spans", unreviewed)


def test_annotating_a_column(recipes, tickets):
    frame = pd.DataFrame({"body": ["2 eggs", np.nan, ""], "label": [1, 2, 3]}, index=[7, 7, 5])
    done = annotate(sw.Model.chain(recipes, tickets), frame, "body")
    assert done[list(frame)].equals(frame)
    assert done.predicted_label.isna().tolist() == [False, True, False]
    assert done.spans.tolist()[1:] == [None, []]
    table = pa.Table.from_pandas(frame, preserve_index=False)
    for data in table, table.to_batches()[0]:
        assert annotate(recipes, data)["spans"].to_pylist() == done.spans.tolist()
    with pytest.raises(sw.CorpusError, match="Did you mean 'body'"):
        annotate(recipes, frame, "bod")


@pytest.mark.parametrize("form", [lambda x: x.with_format("numpy"), lambda x: x.to_iterable_dataset()])  # fmt: skip
def test_datasets_have_their_labels_names(form):
    names = datasets.ClassLabel(names=["O", "B-LOC"])
    features = {"text": datasets.Value("string"), "label": names, "more": datasets.Sequence(names)}
    rows = {"text": ["a", "b"], "label": [1, -1], "more": [[1, 0], [-1]]}
    docs = from_dataset(form(datasets.Dataset.from_dict(rows, datasets.Features(features))))
    assert [list(x.meta.values()) for x in docs] == [["B-LOC", ["B-LOC", "O"]], [None, []]]
    features = {"tokens": datasets.Sequence(features["text"]), "ner_tags": features["more"]}
    rows = {"tokens": [["to", "Oslo"]] * 3, "ner_tags": [[0, 1], [-1, -1], [0, 1]]}
    dataset = form(datasets.Dataset.from_dict(rows, datasets.Features(features)))
    with pytest.warns(sw.DataWarning, match="left out 1 text .* row 1"):
        model = sw.train("spans", dataset)
    assert [x.spans[0].text for x in model.pipe(dataset)] == ["Oslo"] * 3


def test_docs_as_a_dataset(recipes):
    docs = list(recipes.pipe(["2 cups of rice", "3 eggs"]))
    train = to_dataset(docs)
    assert train.features["ner_tags"].feature.names[train[0]["ner_tags"][3]] == "B-FOOD"
    assert to_dataset(docs[1:], like=train)[0]["ner_tags"] == train[1]["ner_tags"]
    assert [gist(x)[4] for x in from_dataset(train)] == [gist(x)[4] for x in docs]
    with pytest.raises(sw.CorpusError, match="Give one of them: train"):
        sw.train("spans", datasets.DatasetDict(train=train))


def test_nltk_trees(recipes, written):
    text = "(S (NP-SBJ (-NONE- *)) (-LRB- -LRB-) (X -LSB-) (VP go on))"
    assert from_nltk(nltk.Tree.fromstring(text)) == sw.Tree.parse(text)
    assert to_nltk(sw.Tree.parse(text)) == nltk.Tree.fromstring(text)
    deep = sw.Tree.parse("(A " * 3000 + "a" + ")" * 3000)
    assert from_nltk(to_nltk(deep)) == deep
    docs = sw.read(EXAMPLES / "trees.ptb")
    trees = [to_nltk(doc.trees[0]) for doc in docs]
    assert written(trees, "ptb") == written(docs, "ptb")
    assert sw.score("constituents", trees[0], docs[0]).score == 100
    assert sw.train("tag", trees[:2]).labels == sw.train("tag", docs[:2]).labels
    (chunks,) = to_chunks(doc := recipes("2 cups of rice"))
    assert [tag for *_, tag in nltk.tree2conlltags(chunks)] == ["B-AMOUNT", "B-UNIT", "O", "B-FOOD"]
    assert sw.score("spans", chunks, doc).score == 100


def test_chunks_pass_over_a_blank_column_of_tags():
    doc = sw.read(EXAMPLES / "stories.conllu")[0]
    doc.token_layers |= {"xpos": ["_"] * len(doc.words), "upos": ["X"] * len(doc.words)}
    assert {tag for _, tag in to_chunks(doc)[0].leaves()} == {"X"}

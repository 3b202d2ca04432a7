"""Tag sets, and mapping corpora between them."""

import json
from collections import Counter

import pytest
from test_cli import run

import spanwright as sw
from spanwright.tagsets import TAGSETS, recognise


def test_every_tag_is_described_and_maps_into_the_coarser_sets():
    sizes = {name: len(one.tags) for name, one in TAGSETS.items()}
    assert sizes == {"penn": 45 + 2 + 6, "twitter": 25, "universal17": 17, "universal12": 12}
    for one in TAGSETS.values():
        assert all(text[0].islower() for text in one.tags.values())
        for target, mapping in one.coarser.items():
            assert mapping.keys() == one.tags.keys()
            assert set(mapping.values()) <= sw.tagset(target).tags.keys()
    assert sw.tagset("Penn").mapping("universal12")["MD"] == "VERB"
    assert sw.tagset("penn").mapping("universal17")["MD"] == "AUX"


def test_wrong_names_and_directions():
    with pytest.raises(sw.SpanwrightError, match="Did you mean 'penn'"):
        sw.tagset("pen")
    with pytest.raises(sw.SpanwrightError, match=r"fine to coarse.*penn:universal12"):
        sw.tagset("universal12").mapping("penn")


def test_recognising():
    for name, one in TAGSETS.items():
        assert recognise(dict.fromkeys(one.tags, 10) | {"typo": 1}).name == name
    assert recognise({"A": 5, "N": 5}) is None
    assert recognise(dict.fromkeys(TAGSETS["penn"].tags, 1) | {"other": 10}) is None


def test_convert_finds_the_column_and_leaves_the_originals(file):
    docs = sw.read(file("Cats NNS B-NP\nsleep VBP B-VP\nhere _ O\n"))
    (doc,) = sw.tagset("penn").convert(docs, "universal12")
    assert doc.token_layers == {"column2": ["NOUN", "VERB", "_"], "column3": ["B-NP", "B-VP", "O"]}
    assert [span.label for span in doc.spans] == ["NP", "VP"]
    assert docs[0].token_layers["column2"] == ["NNS", "VBP", "_"]
    with pytest.raises(sw.CorpusError, match=r"in.conll:1: 'B-NP' in column3 is not a penn tag"):
        list(sw.tagset("penn").convert(docs, "universal12", label=3))
    with pytest.raises(sw.CorpusError, match="no column of universal17 tags"):
        list(sw.tagset("universal17").convert(docs, "universal12"))


def test_tags_that_look_like_span_tags_are_mapped(file, written):
    docs = sw.read(file('{"tokens": ["u", ":)"], "tags": ["O", "E"]}\n', "in.jsonl"))
    mapped = sw.tagset("twitter").convert(docs, "universal17")
    assert written(mapped, "conll") == "u\tPRON\n:)\tSYM\n\n"


@pytest.mark.parametrize(
    ("path", "column", "name"),
    [
        ("ud-english-ewt/dev.conllu.gz", "xpos", "penn"),
        ("ud-english-ewt/dev.conllu.gz", "upos", "universal17"),
        ("conll2000/test.txt.gz", "column2", "penn"),
        ("twitter-pos/train.conll.gz", "column2", "twitter"),
    ],
)
def test_real_corpora_are_covered(data, path, column, name):
    counts = Counter(tag for doc in sw.read(data / path) for tag in doc.token_layers[column])
    assert recognise(counts).name == name
    assert counts.keys() <= sw.tagset(name).tags.keys()


def test_mapped_penn_tags_mostly_agree_with_a_treebank(data):
    docs = sw.read(data / "ud-english-ewt/dev.conllu.gz")
    layers = [doc.token_layers for doc in sw.tagset("penn").convert(docs, "universal17")]
    report = sw.score("tag", [x["upos"] for x in layers], [x["xpos"] for x in layers])
    assert report.score > 90


@pytest.mark.process
def test_commands(file):
    assert "VBZ    VERB         VERB         present verb" in run("tags", "penn").stdout
    assert json.loads(run("tags", "--json").stdout)["twitter"]["tags"]["E"] == "emoticon"
    path = file("Cats\tNNS\nsleep\tVBP\n")
    assert run("convert", path, "--map", "penn:universal12").stdout == "Cats\tNOUN\nsleep\tVERB\n\n"
    assert "two tag sets" in run("convert", path, "--map", "penn", status=1).stderr
    assert "Add --map" in run("convert", path, "--label", "2", status=1).stderr

"""Coreference: its scores, its training on each kind of data, and its model file."""

import json
import random
import zipfile

import numpy as np
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.doc import Doc
from spanwright.metrics.coref import METRICS, coref_report
from spanwright.tasks.batch import Batch
from spanwright.tasks.coref.mentions import Heads, Mentions
from spanwright.tasks.coref.pairs import Pairs
from spanwright.tasks.coref.text import Syntax, Text

STORIES = EXAMPLES / "stories.conllu"
TEXT = "Ana found a boat. She sold it."


@pytest.fixture(scope="module")
def model():
    return sw.train("coref", STORIES, dev=STORIES, threads=1)


def texts(doc):
    return [[span.text for span in cluster] for cluster in doc.clusters]


def parsed(model, text):
    batch, known = (
        Batch([Doc(text)], model.tokenizer),
        model.annotators["coref"].resolver.vocabulary,
    )
    return Text(batch, Syntax.of(known.parser, batch, 1), known)


@pytest.mark.parametrize("seed", range(40))
def test_scores_equal_scorch(seed):
    scores, rng = pytest.importorskip("scorch.scores"), random.Random(seed)
    gold, predicted = (
        [{(d, m): (d, rng.randrange(5)) for m in rng.sample(range(16), 11)} for d in range(3)]
        for _ in range(2)
    )
    report = coref_report(gold, predicted, singletons=True)
    sides = [
        [{m for m in doc if doc[m] == name} for doc in side for name in set(doc.values())]
        for side in (gold, predicted)
    ]
    for name, theirs in zip(METRICS, (scores.muc, scores.b_cubed, scores.ceaf_e), strict=True):
        ours = report[name].recall, report[name].precision, report[name].f1
        assert ours == pytest.approx([100 * x for x in theirs(*sides)])


def test_singletons_count_only_if_the_gold_has_them():
    pair, more = {0: "a", 1: "a"}, {0: "a", 1: "a", 2: "b"}
    assert coref_report([pair], [more]).score == 100
    report = coref_report([more], [pair])
    assert report.singletons
    assert report.score < report.without_singletons == 100
    assert coref_report([pair], [{}]).score == coref_report([{}], [{}]).score == 0


def test_it_resolves_raw_text(model):
    assert texts(model(TEXT)) == [["Ana", "She"], ["a boat", "it"]]
    assert model.info["dev_score"] > 90
    assert model.layers == ["coref"]
    assert sw.evaluate(model, STORIES, given="mentions")["Mentions"].precision == 100
    assert [doc.clusters for doc in model.pipe(["", " ", "?"])] == [[], [], []]
    assert model("").clusters == model.using(recall=-1000)(TEXT).clusters == []


def test_documents_in_a_batch_do_not_affect_each_other(model):
    some = ['"' + TEXT, "", "She sold it.", TEXT]
    assert [doc.clusters for doc in model.pipe(some)] == [model(x).clusters for x in some]


def test_lists(model):
    words, clusters = TEXT.replace(".", " .").split(), [[(0, 1), (5, 6)], [(2, 4), (7, 8)]]
    found = model.predict([words, [words[:5], words[5:]], [], [[]], TEXT])
    assert found == [clusters, clusters, [], [], [[(0, 3), (18, 21)], [(10, 16), (27, 29)]]]
    assert model.predict([]) == []
    assert sw.train("coref", [words] * 4, [clusters] * 4).predict([words]) == [clusters]
    with pytest.raises(sw.CorpusError, match=r"labels\[0\]\[0\].*from 0 to 9"):
        sw.train("coref", [words], [[[(0, 1), (5, 60)]]])
    with pytest.raises(sw.CorpusError, match=r"documents\[0\] is 3"):
        model.predict([3])


@pytest.mark.parametrize("format", ["conllu", "conll2012", "jsonl"])
def test_a_written_file_scores_as_the_model_does(format, model, file, written):
    weaker = model.using(recall=-4)
    path = file(written(weaker.pipe(sw.read(STORIES)), format), "out")
    assert 0 < sw.score("coref", STORIES, path).score == sw.evaluate(weaker, STORIES).score < 100


def _raw(doc, change=str):
    layer = doc.span_layers["coref"]._replace(tokens=None)
    return Doc(change(doc.text), span_layers={"coref": layer})


def _with_trees(doc):
    """A phrase for each noun and the word before it."""
    doc.trees = []
    for sentence in doc.sentences:
        parts = []
        for token in sentence.tokens:
            leaf = f"({token['upos']} {token.text})"
            parts.append(f"(NP {parts.pop()} {leaf})" if token["upos"] == "NOUN" else leaf)
        doc.trees.append(sw.Tree.parse(f"(TOP (S {' '.join(parts)}))"))
    return doc


@pytest.mark.parametrize(
    ("change", "format", "origin"),
    [
        (_with_trees, "conll2012", "constituents"),
        (Doc.copy, "conll2012", "bundled en"),
        (_raw, "jsonl", "bundled en"),
        (
            lambda doc: _raw(doc, lambda x: x.translate(str.maketrans("aeiot", "аеиот"))),
            "jsonl",
            "brackets",
        ),
    ],
)
def test_it_finds_a_parser_for_any_data(change, format, origin, file, written, tmp_path):
    path = file(written(map(change, sw.read(STORIES)), format), "data")
    sw.train("coref", path, threads=1).save(tmp_path / "m.sw")
    model = sw.load(tmp_path / "m.sw")
    assert origin in model.info["parser"]
    assert bool(model.credits) == ("en" in origin.split())
    assert sw.evaluate(model, path).score > 80


def test_it_marks_singletons_if_its_data_does():
    words = ["Ana", "saw", "Oslo", ".", "She", "left", "."]
    clusters = [[(0, 1), (4, 5)], [(2, 3)]]
    model = sw.train("coref", [words] * 8, [clusters] * 8)
    assert model.info["singletons"]
    assert model.predict([words]) == [clusters]


@pytest.mark.parametrize("recall", [0, 0.5])
def test_evidence_sums_to_the_margin(recall, model):
    decisions = model.using(recall=recall).explain(TEXT).decisions
    assert [d.label for d in decisions] == ["new", "new", "Ana at 0", "a boat at 10"]
    for d in decisions[1:]:
        assert d.margin > 0
        assert sum(e.difference for e in d.evidence) == pytest.approx(d.margin)
    assert model.explain("").decisions == []
    assert len(model.explain().strongest) == 3


def test_subtrees_match_their_definition(model):
    text = parsed(model, " ".join(doc.text.replace(".", "") for doc in sw.read(STORIES)))
    under = [[] for _ in range(text.count)]
    for word in range(text.count):
        above, depth = word, -1
        while above >= 0:
            under[above].append(word)
            above, depth = text.heads[above], depth + 1
        assert text.depth[word] == depth
    assert [(min(x), max(x)) for x in under] == list(zip(text.left, text.right, strict=True))[:-1]


def test_candidates_are_bounded_and_reach_far_for_a_name(model):
    text = parsed(model, "Omar built a boat. " + "She sold it. " * 2000 + "Omar built a boat.")
    found = model.annotators["coref"].resolver.mentions(text)
    pairs = Pairs(text, found)
    assert np.diff(pairs.bounds).max() < 60
    assert 0 in pairs.earlier[found.starts[pairs.later] == text.count - 5]


def test_of_crossing_mentions_the_likelier_stays():
    starts, ends = np.array([[0, 1, 2, 6, 7], [5, 3, 4, 8, 9]])
    found = Mentions(Heads(starts, starts), starts, ends, np.array([0.5, 0.2, 0.9, 0.9, 0.1]))
    assert found.uncrossed() == [0, 2, 3]


def test_clashing_pronouns_stay_apart(model, monkeypatch):
    resolver, eager = model.annotators["coref"].resolver, model.using(recall=100)
    she, he = parsed(model, "She He")["pronoun"][:2]
    text = "She sold it. He sold it."
    assert len(eager(text).clusters) == 1
    clashes = np.zeros_like(resolver.clashes)
    clashes[she, he] = clashes[he, she] = True
    monkeypatch.setattr(resolver, "clashes", clashes)
    assert not any({"She", "He"} <= set(cluster) for cluster in texts(eager(text)))


def test_saving_keeps_everything_and_damage_is_refused(model, tmp_path):
    path, damaged = tmp_path / "m.sw", tmp_path / "damaged.sw"
    model.using(beam=2, recall=0.5).save(path)
    assert sw.load(path)(TEXT).clusters == model.using(beam=2, recall=0.5)(TEXT).clusters
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changes = [(name, data + b"\1" * 4) for name, data in members.items() if name.startswith("0/")]
    changes += [
        ("0/pronouns.i32", b"\x7f" * len(members["0/pronouns.i32"])),
        ("0/resolver.json", json.dumps({"joining": 999, "singletons": False})),
        ("0/heads/templates.json", json.dumps({"templates": ["unheard.of"] * 99})),
    ]
    for name, data in changes:
        with zipfile.ZipFile(damaged, "w") as archive:
            for member in (members | {name: data}).items():
                archive.writestr(*member)
        with pytest.raises(sw.ModelError):
            sw.load(damaged)


def test_mistakes_say_what_to_do(model, file):
    with pytest.raises(sw.CorpusError, match="no mentions of entities"):
        sw.train("coref", EXAMPLES / "treebank.conllu")
    with pytest.raises(sw.CorpusError, match="no entity is mentioned twice"):
        sw.train("coref", file('{"text": "Ana left", "coref": [[0, 3, "a"]]}', "a.jsonl"))
    with pytest.warns(sw.DataWarning, match="coreference or links could not be kept"):
        sw.write(model(TEXT), "-", "conll")
    docs = sw.read(STORIES)
    with pytest.raises(sw.CorpusError, match="7 documents, but the gold data has 8"):
        sw.score("coref", docs, docs[1:])
    with pytest.raises(sw.CorpusError, match="same order"):
        sw.score("coref", docs, docs[::-1])


def test_the_terminal_shows_nested_mentions(capsys):
    from spanwright.cli.views import show_docs

    show_docs(sw.read(STORIES)[2:3], ["coref"])
    assert "[Mia]e5 met [[her]e5 brother]e6." in capsys.readouterr().out


def test_a_whole_file_can_be_one_document(file):
    assert [doc.text for doc in sw.read(file("a\n\nb\n", "a.txt"), "whole")] == ["a\n\nb"]


def test_ontogum(data):
    train, dev = (data / f"gum/{split}.ontogum.conllu.gz" for split in ("train", "dev"))
    assert sw.train("coref", train, dev=dev, parser="en").info["dev_score"] > 57

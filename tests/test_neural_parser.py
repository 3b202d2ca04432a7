"""The decoder of spanning trees, and tiny biaffine parsers."""

import itertools
import json
import random
import zipfile
from functools import cache

import numpy as np
import pytest
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from test_modelfile import changed
from test_parser import TEXT, TREEBANK, is_tree

import spanwright as sw
from spanwright.decode import spanning
from spanwright.pipeline import read_model


def numbered(heads):
    """As CoNLL-U has them."""
    return [0 if head == word else head + 1 for word, head in enumerate(heads)]


@cache
def trees(n):
    return np.array([x for x in itertools.product(range(n), repeat=n) if is_tree(numbered(x))])


SCORES = st.integers(1, 6).flatmap(
    lambda n: arrays(np.float32, (n, n), elements=st.integers(-4, 4), fill=st.nothing())
)


@given(SCORES)
def test_the_best_tree_matches_enumeration(scores):
    heads, words = spanning.best_tree(scores), np.arange(len(scores))
    assert is_tree(numbered(heads))
    assert scores[words, heads].sum() == scores[words, trees(len(scores))].sum(axis=1).max()


def test_only_trees_pass_for_trees():
    for heads in itertools.product(range(5), repeat=5):
        assert spanning.is_tree(np.array(heads)) == is_tree(numbered(heads))


@pytest.mark.parametrize("odd", [0, np.nan, np.inf, -np.inf])
def test_any_scores_give_a_tree(odd):
    rng = np.random.default_rng(0)
    scores = np.where(rng.random((200, 200)) < 0.5, odd, rng.normal(size=(200, 200)))
    assert is_tree(numbered(spanning.best_tree(scores + scores.T)))


def sentences(count, seed):
    """A verb v with nouns around it. A last "x" belongs to the first noun, so its arc crosses."""
    rng, found = random.Random(seed), []
    for _ in range(count):
        words = [
            *rng.choice(["n", "dn"]),
            "v",
            *rng.choice(["", "m", "am"]),
            *rng.choice(["", "x"]),
        ]
        place = {word: n for n, word in enumerate(words, 1)}
        rules = {"d": "n det", "n": "v nsubj", "v": "- root", "a": "m amod", "m": "v obj", "x": "n acl"}  # fmt: skip
        found.append((words, [(place.get(rules[w][0], 0), rules[w][2:]) for w in words]))
    return tuple(map(list, zip(*found, strict=True)))


TRAIN, TEST = sentences(60, 0), sentences(20, 1)


@pytest.fixture(scope="module", params=["bilstm", "transformer"])
def model(request, encoder):
    own = {"encoder": encoder, "rate": 0.005} if request.param == "transformer" else {}
    tags = [[word.upper() for word in words] for words in TRAIN[0]]
    return sw.train(
        "dependencies", *TRAIN, columns={"upos": tags, "xpos": TRAIN[0]}, dev=TEST,
        learner=request.param, iterations=30 if own else 12, threads=1, **own,
    )  # fmt: skip


@pytest.fixture(scope="module")
def pipeline():
    return sw.train("pipeline", TREEBANK, dev=TREEBANK, learner="window", iterations=8, threads=1)


def test_it_learns_tags_and_crossing_arcs(model):
    assert model.layers == ["upos", "xpos", "dependencies"]
    assert model.predict(TEST[0]) == TEST[1]
    assert model.info["dev_score"] == sw.evaluate(model, *TEST).score == 100
    doc = model("d n v x")
    assert doc.tags == ["D", "N", "V", "X"]
    assert doc.token_layers["head"] == ["2", "3", "0", "2"]
    for name in "head", "deprel":
        assert ((doc.token_scores[name] > 0.5) & (doc.token_scores[name] <= 1)).all()
    (chances,) = model.marginals([doc.words])
    assert chances.max(axis=1) == pytest.approx(doc.token_scores["deprel"])
    assert chances.sum(axis=1) == pytest.approx(1)
    assert model["dependencies"]("n v").tag_layer == "deprel"


def test_from_its_file_it_is_the_same_and_reads_a_text_once(model, tmp_path, monkeypatch):
    model.save(tmp_path / "m.sw")
    again, calls = sw.load(tmp_path / "m.sw"), []
    net = again.annotators["dependencies"].shared.net
    monkeypatch.setattr(net, "scores", lambda x, real=net.scores: calls.append(1) or real(x))
    doc = sw.Doc.from_sentences((words, None) for words in TEST[0] * 60)  # Two runs of sentences
    ours, theirs = model(doc), again(doc)
    assert len(calls) == 2
    assert ours.token_layers == theirs.token_layers
    np.testing.assert_equal(ours.token_scores, theirs.token_scores)


def test_every_sentence_gets_one_tree_with_one_root(model, monkeypatch):
    monkeypatch.setattr("spanwright.tasks.neural_parser.MAX_WORDS", 20)
    given = [["d"], ["v"] * 9, ["\u200b", "[SEP]", "北京"], list("dnvamx" * 11)]
    for words, arcs in zip(given, model.predict(given), strict=True):
        assert len(arcs) == len(words)
        assert is_tree([head for head, _ in arcs])
        assert all((head == 0) == (relation == "root") for head, relation in arcs)
    assert model.predict([[], ["v"], []]) == [[], [(0, "root")], []]
    assert [len(x) for x in model.marginals([[], ["v"], []])] == [0, 1, 0]
    assert model.predict([]) == []
    assert model("").token_layers["head"] == []


def test_an_explanation_has_each_head_and_relation(model):
    parser = model["dependencies"]
    decisions, doc = parser.explain("n v x").decisions, parser("n v x")
    assert [d.label for d in decisions] == [
        "under v",
        "nsubj",
        "the root",
        "root",
        "under n",
        "acl",
    ]
    assert [d.probability for d in decisions[::2]] == pytest.approx(
        doc.token_scores["head"], abs=0.02
    )
    assert all(d.margin > 0 for d in decisions if d.label != "root")
    assert "the word x" in {e.name for e in decisions[-1].evidence}
    assert [d.text for d in parser.explain("n v x", at=(4, 5)).decisions] == ["x", "x"]
    assert [d.runner_up for d in parser.explain("v").decisions] == [None, None]
    with pytest.raises(sw.SpanwrightError, match="up to 300 words"):
        parser.explain(sw.Doc.from_words(["n"] * 301))


def test_damage_gives_an_error(model, tmp_path):
    model.save(path := tmp_path / "m.sw")
    with zipfile.ZipFile(path) as archive:
        manifest, names = json.loads(archive.read("model.json")), archive.namelist()

    def record(**changes):
        annotators = [manifest["annotators"][-1] | changes]
        return json.dumps(
            manifest | {"annotators": manifest["annotators"][:-1] + annotators}
        ).encode()

    for ending, change in [
        ("model.json", lambda _: record(place=0)), ("model.json", lambda _: record(place=3)),
        ("model.json", lambda _: record(labels=["root"])), ("2/allowed.u8", lambda x: bytes(len(x))),
        ("temperatures.f64", lambda x: bytes(len(x))), ("attachment.weight.i16", lambda x: x[2:]),
    ]:  # fmt: skip
        (member,) = (name for name in names if name.endswith(ending))
        with pytest.raises(sw.ModelError, match="damaged"):
            read_model(changed(path, member, change), "m.sw", {})


def test_a_pipeline_has_every_layer_and_serves_facts_and_reports(pipeline, tmp_path):
    assert pipeline.layers == ["upos", "xpos", "feats", "lemma", "dependencies"]
    pipeline.save(path := tmp_path / "m.sw")
    report = sw.evaluate(sw.load(path), TREEBANK, report=tmp_path / "r.html")
    assert report.score == pipeline.info["dev_score"] > 60
    assert report["Lemmas"].f1 > 90
    assert sw.load(path, layers=["lemma"])(TEXT).tags == pipeline(TEXT).token_layers["lemma"]
    assert list(sw.extract(TEXT, model=path))
    sw.write([pipeline(TEXT)], tmp_path / "out.jsonl")
    assert "head" in sw.read(tmp_path / "out.jsonl")[0].token_scores


def test_what_only_the_linear_parser_does_is_refused(pipeline):
    with pytest.raises(sw.SpanwrightError, match="Leave beam out"):
        pipeline.using(beam=2)
    with pytest.raises(sw.SpanwrightError, match="only its best tree"):
        pipeline.nbest([["a"]])
    for task, data in ("coref", "stories.conllu"), ("roles", "roles.gold_conll"):
        with pytest.raises(sw.SpanwrightError, match="this one is neural"):
            sw.train(task, EXAMPLES / data, parser=pipeline)


@pytest.mark.parametrize(
    ("task", "data", "given", "message"),
    [
        ("dependencies", TEST, {"learner": "crf"}, "perceptron"),
        ("dependencies", TEST, {"learner": "cnn", "crf": True}, "crf is for tag and spans"),
        ("dependencies", TEST, {"rate": 0.1}, "rate is for neural learners"),
        ("dependencies", ([["a"] * 1001], [[(n, "dep") for n in range(1001)]]), {"learner": "cnn"}, "1,000"),
        ("pipeline", [sw.Doc.from_words(["a", "b"])], {"learner": "cnn"}, "leave the learner out"),
    ],
)  # fmt: skip
def test_wrong_options_and_data_are_refused(task, data, given, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.train(task, data, **given)

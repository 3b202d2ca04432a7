"""The task `classify`, through the API."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import spanwright as sw
from spanwright.integrations.sklearn import TextClassifier

TICKETS = EXAMPLES / "tickets.csv"
LEARNERS = ["svm", "logistic", "bayes", "knn", "decision-list"]


def topics(count, seed=0, labels=3, multiple=False):
    """Each label has its own words, among words that say nothing."""
    rng, texts, golds = np.random.default_rng(seed), [], []
    for _ in range(count):
        mine = sorted(set(rng.integers(labels, size=1 + multiple).tolist()))
        words = [f"t{k}w{rng.integers(3)}" for k in mine * 2] + [
            f"n{n}" for n in rng.integers(30, size=3)
        ]
        texts.append(" ".join(rng.permutation(words)))
        golds.append([f"L{k}" for k in mine] if multiple else f"L{mine[0]}")
    return texts, golds


@pytest.fixture(scope="module")
def tickets():
    return sw.train("classify", TICKETS)


@pytest.mark.parametrize("multiple", [False, True])
@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_learns_saves_and_explains(learner, multiple, tmp_path):
    model = sw.train("classify", *topics(600, 0, 18, multiple), learner=learner, features="words 1")
    texts, gold = topics(100, 1, 18, multiple)
    assert sw.evaluate(model, texts, gold).score > 90
    model.save(tmp_path / "m.sw")
    for other in sw.load(tmp_path / "m.sw"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(other.marginals(texts), model.marginals(texts))
    assert [doc.label for doc in model.pipe(texts)] == model.predict(texts)
    for text, row in zip(texts[:5], model.marginals(texts).astype(float), strict=False):
        decisions = model.explain(text).decisions
        assert [d.label for d in decisions] == model(text).labels
        if not multiple:  # The evidence adds up to the log odds against the runner-up.
            odds = row.max() / row[model.labels.index(decisions[0].runner_up)]
            assert decisions[0].margin == pytest.approx(np.log(odds), abs=1e-3)
    assert "t0w" in model.explain(top=60).strongest[0].features[0][0] or learner == "decision-list"


def test_the_baseline_gives_the_most_frequent_label():
    model = sw.train("classify", list("abcde"), list("xyyyz"), learner="baseline")
    assert model.predict(["a", ""]) == ["y", "y"]


def test_the_model_depends_on_the_seed_and_not_on_threads(tmp_path):
    for threads in 1, 3:
        sw.train("classify", *topics(300, labels=40), threads=threads).save(tmp_path / f"{threads}")
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_one_model_serves_many_threads_and_any_batch(tickets):
    texts = [doc.text for doc in sw.read(TICKETS)] + ["", "\0", "😀" * 9, "word " * 200_000]
    expected = tickets.marginals(texts)
    with ThreadPoolExecutor(4) as pool:
        singly = list(pool.map(lambda text: tickets.marginals([text])[0], texts))
    np.testing.assert_allclose(singly, expected, atol=1e-6)
    np.testing.assert_allclose(expected.sum(axis=1), 1, atol=1e-5)
    assert tickets.predict([]) == []


@pytest.mark.parametrize("learner", LEARNERS)
def test_probabilities_match_how_often_labels_are_right(learner):
    def noisy(count, seed):
        texts, labels = topics(count, seed)
        flips = np.random.default_rng(seed + 9).integers(10, size=count)
        return texts, [f"L{flip}" if flip < 3 else x for x, flip in zip(labels, flips, strict=True)]

    model, (texts, gold) = sw.train("classify", *noisy(3000, 0), learner=learner), noisy(3000, 1)
    assert model.marginals(texts).max(axis=1).mean() == pytest.approx(
        sw.evaluate(model, texts, gold).score / 100, abs=0.05
    )


@pytest.mark.parametrize("labels", [[0, 1], [True, False], [2.5, 1.0], np.array([7, 10])])
def test_labels_keep_their_type(labels, tmp_path):
    sw.train("classify", pd.Series(["yes yes", "no no"]), labels).save(tmp_path / "m.sw")
    found = sw.load(tmp_path / "m.sw").predict(np.array(["yes", "no"]))
    assert json.dumps(found) == json.dumps(np.asarray(labels).tolist())


def test_several_labels_share_their_features(tmp_path, tickets, written):
    model = sw.train("classify", TICKETS, label=["label", "urgent"])
    model.save(tmp_path / "m.sw")
    loaded, texts = sw.load(tmp_path / "m.sw"), ["my parcel is late", "charged twice"]
    assert loaded.annotators["label"].features is loaded.annotators["urgent"].features
    assert loaded["label"].marginals(texts).tolist() == tickets.marginals(texts).tolist()
    assert list(json.loads(written(loaded.pipe(texts[:1]), "jsonl"))) == [
        "text",
        "label",
        "label_probability",
        "urgent",
        "urgent_probability",
    ]
    assert sw.evaluate(loaded, TICKETS, label="urgent").labels.keys() == {"yes", "no"}


def test_pairs_learn_what_the_texts_share(file):
    rng = np.random.default_rng(0)

    def pair(entailed):
        words = [f"w{n}x" for n in rng.integers(10**6, size=8)]
        return " ".join(words[:5]), " ".join(words[1:4] if entailed else words[4:7])

    pairs, labels = [pair(n % 2) for n in range(120)], ["no", "yes"] * 60
    rows = "".join(f"{b},{label},{a}\n" for (a, b), label in zip(pairs[:80], labels, strict=False))
    model = sw.train("classify", file("hypothesis,label,premise\n" + rows, "a.csv"))
    assert model.predict(pairs[80:]) == labels[80:]
    assert model(pairs[81]).label == model.explain(pairs[81]).decisions[0].label == "yes"
    assert sw.train("classify", pairs[:80], labels[:80]).predict(pairs[80:]) == labels[80:]
    with pytest.raises(sw.CorpusError, match="no text in 'premise'"):
        model("only one")


def test_the_model_remembers_its_text_column(file):
    path = file("title,body,label\ngood,a long story,pos\nbad,a long story,neg\n", "a.csv")
    model = sw.train("classify", path, text_column="title")
    assert [doc.label for doc in model.pipe(sw.read(path))] == ["pos", "neg"]
    assert sw.evaluate(model, path).score == 100
    assert sw.evaluate(model, path, text_column="body").score == 50


def test_short_strings_are_spelled_out():
    names = [stem + end for stem in ("Mar", "Luc", "Paol", "Ros", "Carl") for end in "ao"]
    model = sw.train("classify", names, ["f", "m"] * 5)
    assert model.predict(["Antonia", "Antonio"]) == ["f", "m"]


def test_relations_come_from_the_parse(file):
    def sentence(label, subject, verb, thing, order):
        rows = [(subject, "nsubj"), (verb, "root"), (thing, "obj")][::order]
        lines = [
            f"{n}\t{w}\t_\t_\t_\t_\t{2 * (n != 2)}\t{r}\t_\t_" for n, (w, r) in enumerate(rows, 1)
        ]
        return "\n".join([f"# label = {label}", *lines, "", ""])

    sentences = [
        sentence(x, a, "bites", b, o)
        for o in (1, -1)
        for x, a, b in (("news", "man", "dog"), ("dull", "dog", "man"))
    ]
    path = file("".join(sentences), "a.conllu")
    model = sw.train("classify", path, features="relations")
    assert sw.evaluate(model, path).score == 100
    with pytest.raises(sw.CorpusError, match=r"read the column \$deprel"):
        model.predict(["man bites dog"])


def test_averaged_vectors_reach_new_words(file, tmp_path):
    vectors = file("good 1 0 0 1\nfine 1 .1 0 1\nbad 0 1 1 0\npoor .1 1 1 0\n", "v.txt")
    sw.train(
        "classify",
        ["good", "bad"],
        ["pos", "neg"],
        vectors=vectors,
        features=["words 1", "vector[0]"],
    ).save(tmp_path / "m.sw")
    model = sw.load(tmp_path / "m.sw")
    assert model.predict(["fine", "poor"]) == ["pos", "neg"]
    assert "vector" in [e.name for e in model.explain("fine").decisions[0].evidence]


def test_dev_data_is_scored_and_not_learned():
    texts, labels = topics(60, 1)
    model = sw.train("classify", *topics(60), dev=([*texts, "zzz"], [*labels, "new"]))
    assert model.info["dev_score"] == pytest.approx(
        sw.evaluate(model, [*texts, "zzz"], [*labels, "new"]).score
    )
    assert "new" not in model.labels


@given(st.lists(st.tuples(*[st.sets(st.sampled_from("abc"))] * 2), min_size=1, max_size=6))
def test_scores_equal_scikit_learns(rows):
    gold, given = ([sorted(row[side]) for row in rows] for side in (0, 1))
    used = sorted({x for side in (gold, given) for some in side for x in some})
    if len(used) > 1:
        report = sw.score("classify", gold, given)
        matrices = [[[x in some for x in used] for some in side] for side in (gold, given)]
        for ours, average in (report.score, "micro"), (report.macro_f1, "macro"):
            assert ours == pytest.approx(
                100 * metrics.f1_score(*matrices, average=average, zero_division=0)
            )
    gold, given = ([min(some, default="z") for some in side] for side in (gold, given))
    report = sw.score("classify", gold, given)
    assert report.score == pytest.approx(100 * metrics.accuracy_score(gold, given))
    assert report.macro_f1 == pytest.approx(100 * metrics.f1_score(gold, given, average="macro"))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl"])
def test_score_finds_the_predictions_beside_the_gold(name, tmp_path):
    model = sw.train("classify", sw.read(TICKETS)[:6])
    sw.write(model.pipe(sw.read(TICKETS)), tmp_path / name)
    assert (
        sw.score("classify", TICKETS, tmp_path / name).score
        == sw.evaluate(model, TICKETS).score
        < 100
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict("one text"), "must be a list"),
        (lambda m: m.predict(["a", float("nan")]), r"texts\[1\] is nan"),
        (lambda m: m.predict([["a", "b"]]), "must be a text"),
        (lambda m: m.using(beam=2), "does not take beam"),
        (lambda m: sw.train("classify", ["a", "b"], ["x"]), "2 examples and 1 label"),
        (lambda m: sw.train("classify", [], []), "Give some examples"),
        (lambda m: sw.train("classify", ["a", "b"], [{}, "x"]), "example 0: the label"),
        (lambda m: sw.train("classify", TICKETS, learner="crf"), "no learner of classify"),
        (lambda m: sw.train("classify", TICKETS, skip_chain=True), "does not take skip_chain"),
        (lambda m: sw.train("classify", TICKETS, weighting="tf"), "no weighting"),
        (lambda m: sw.train("classify", TICKETS, features="side[0]"), "only pairs"),
        (lambda m: sw.train("tag", [["a"]], [["b"]], features="characters 2"), "only the task classify"),
    ],
)  # fmt: skip
def test_errors(tickets, call, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        call(tickets)


@pytest.mark.parametrize(
    ("condition", "holds", "fails"),
    [
        ("free", "FREE!", "freedom"),
        ("free money OR free", "free", "money"),
        ('"you won" AND prize', "You  won a prize", "won you a prize"),
        ("a OR b AND c", "a", "b"),
        ("(a OR b) AND c", "b c", "a"),
        ("NOT a AND b", "b", "a b"),
        ("NOT (a AND b)", "a", "b a"),
        ("don't", "I don’t", "I do"),
        ("win*", "Winner", "twin"),
        (r"/\d{3}/ AND /abc/i", "ABC 123", "abc 12"),
        ("免费", "全部免费了", "免了费"),
        ("Free AND free", "free", "x"),
    ],
)
def test_conditions(condition, holds, fails):
    assert sw.rules(conditions={"x": condition}).predict([holds, fails]) == ["x", None]


@pytest.mark.parametrize(
    "condition", ["a AND", "(a", "a)", '"a', "/(/", "a and b", "a, b", '""', "(" * 999 + "a"]
)
def test_bad_conditions_name_their_line(condition, file):
    with pytest.raises(sw.TemplateError, match=r"rules.txt:2: cannot read"):
        sw.rules(conditions=file(f"# rules\nx: {condition}\n", "rules.txt"))


def test_conditions_alone_and_as_features(file, tmp_path):
    path = file("c: OTHERWISE\nDESC:a: one OR two\nb: two\n", "rules.txt")
    sw.rules(conditions=path).save(tmp_path / "m.sw")
    assert sw.load(tmp_path / "m.sw").predict(["two", "six"]) == ["DESC:a", "c"]
    assert sw.rules(conditions=path, multilabel=True).predict(["two", "six"]) == [
        ["DESC:a", "b"],
        ["c"],
    ]
    sw.train("classify", ["one", "five"], ["p", "q"], conditions=path, features="words 1").save(
        tmp_path / "m.sw"
    )
    (decision,) = sw.load(tmp_path / "m.sw").explain("two").decisions
    assert (decision.label, decision.evidence[0].name) == ("p", "rule DESC:a: one OR two")


def test_check_finds_planted_mistakes(file):
    texts, labels = topics(200)
    labels[17] = "L0" if labels[17] != "L0" else "L1"
    rows = [*zip(texts, labels, strict=True), (texts[0], "l0"), ("no label", "")]
    found = sw.check(file("text,label\n" + "".join(f"{a},{b}\n" for a, b in rows), "a.csv"))
    assert (found.task, found.examples, found.unlabelled, found.similar_labels) == (
        "classify",
        201,
        1,
        [["L0", "l0"]],
    )
    assert {s.where.rpartition(":")[2] for s in found.suspects[:2]} == {"19", "202"}
    assert [(r.where[-3:], r.original[-2:], r.same_labels) for r in found.repeats] == [
        ("202", ":2", False)
    ]


@pytest.mark.parametrize("multiple", [False, True])
def test_compare_ranks_the_baseline_last(multiple):
    found = sw.compare("classify", topics(100, multiple=multiple), folds=2)
    assert min(found.learners, key=lambda result: result.score).name == "baseline"
    assert (found.reference, found.metric) == ("svm", "micro_f1" if multiple else "accuracy")
    assert [result.refused for result in found.ablations] == [None] * 4


def test_the_estimator_works_in_pipelines_and_grid_searches():
    texts, labels = topics(90)
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), TextClassifier())
    grid = {
        "textclassifier__learner": ["baseline", "svm"],
        "textclassifier__features": ["words 1", None],
    }
    search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss", error_score="raise").fit(
        texts, labels
    )
    assert search.best_params_["textclassifier__learner"] == "svm"
    assert pickle.loads(pickle.dumps(search)).predict(texts).tolist() == labels
    frame, numbers = pd.DataFrame({"text": texts}), [10 * (x == "L0") - 3 for x in labels]
    assert (
        cross_val_score(clone(TextClassifier("bayes")), frame, numbers, scoring="roc_auc").min()
        > 0.95
    )


def test_the_estimator_takes_an_indicator_matrix():
    texts, labels = topics(90, multiple=True)
    matrix = np.array([[f"L{k}" in some for k in (0, 9, 1, 2)] for some in labels], int)
    estimator = TextClassifier().fit(texts, matrix)
    assert estimator.score(texts, matrix) > 0.95
    assert estimator.predict_proba(texts).shape == matrix.shape


@pytest.mark.parametrize(
    ("name", "least"), [("sst2/{}.csv.gz", 78), ("goemotions/{}.jsonl.gz", 56)]
)
def test_public_corpora(data, name, least):
    model = sw.train("classify", data / name.format("train"))
    assert sw.evaluate(model, data / name.format("dev")).score > least


def test_tables_and_matrices_in_memory():
    frame = pd.DataFrame(
        {"text": ["aa", "bb", "cc"], "p": list("xyx"), "q": pd.array([0, 1, None], "Int64")}
    )
    with pytest.warns(sw.DataWarning, match="left out 1"):
        model = sw.train("classify", frame[["text"]], frame[["p", "q"]])
    assert (model.layers, model.labels) == (["p", "q"], [0, 1])
    assert [doc.text for doc in model.pipe(frame[["text"]])] == ["aa", "bb", "cc"]
    assert sw.train("classify", frame.text, np.eye(3, dtype=int)).predict(["cc"]) == [[2]]
    assert sw.train("classify", frame, label="p").labels == ["x", "y"]


def test_score_takes_the_gold_column_that_was_predicted(tmp_path):
    sw.write(
        sw.train("classify", TICKETS, label="urgent").pipe(sw.read(TICKETS)), tmp_path / "a.csv"
    )
    assert sw.score("classify", TICKETS, tmp_path / "a.csv").gold_layer == "urgent"

"""`spanwright.crfsuite` against python-crfsuite and sklearn-crfsuite, and their real clients."""

import importlib
import inspect
import pickle
import sys
import tempfile
from collections import Counter, OrderedDict, defaultdict
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from enum import Enum
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pycrfsuite
import pytest
import sklearn_crfsuite
import sklearn_crfsuite.metrics
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import spanwright as sw
import spanwright.crfsuite as ours
from spanwright.crfsuite import CRF, ItemSequence, Tagger, Trainer, metrics, scorers

ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]


def sequences(count, labels=4, seed=0):
    """Noisy words of a sticky chain, with flags, numbers, nesting and a rare attribute."""
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(count):
        states = np.cumsum(rng.integers(0, 2, rng.integers(1, 9))) + rng.integers(labels)
        y.append([f"L{state % labels}" for state in states])
        X.append([
            {
                "bias": 1.0, "w": f"{(state + (rng.random() < 0.25)) % labels}{rng.integers(6)}",
                "odd": bool(state % 2 and rng.random() < 0.7), "size": round(rng.random() + state % labels / 4, 3),
                "more": {"rare": [f"r{rng.integers(300)}"]},
            }
            for state in states
        ])  # fmt: skip
    return X, y


X, Y = sequences(300)
X_TEST, Y_TEST = sequences(200, seed=1)


@pytest.fixture(scope="module")
def crf():
    return CRF(c1=0.05, c2=0.1).fit(X, Y)


def table(marginals):
    return np.array([[token[k] for k in sorted(token)] for tokens in marginals for token in tokens])


# Items

names = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=40)
leaves = names | st.booleans() | st.integers(-9, 9) | st.floats(-1e6, 1e6) | st.lists(names, min_size=1, max_size=3) | st.sets(names, min_size=1, max_size=3)  # fmt: skip
nested = st.recursive(leaves, lambda inner: st.dictionaries(names, inner, max_size=3), max_leaves=6)


@given(
    st.lists(st.dictionaries(names, nested, max_size=4) | st.lists(names, unique=True), max_size=4)
)
def test_items_have_the_names_and_values_that_python_crfsuite_gives(items):
    for mine, theirs in zip(
        ItemSequence(items).items(), pycrfsuite.ItemSequence(items).items(), strict=True
    ):
        assert mine.keys() == theirs.keys()
        assert all(
            value in (theirs[name], 2 * theirs[name], 3 * theirs[name])
            for name, value in mine.items()
        )


@pytest.mark.parametrize(
    ("item", "attributes"),
    [
        (["a", "a", b"b"], {"a": 2, "b": 1}),
        (("a",), {"a": 1}),
        (Counter("aab"), {"a": 2, "b": 1}),
        (OrderedDict(a=defaultdict(int, b=np.float32(0.5))), {"a:b": 0.5}),
        ({np.str_("a"): np.str_("b"), b"c": b"d", "e": np.True_}, {"a:b": 1, "c:d": 1, "e": 1}),
        ({"a": Decimal("1.5"), "b": np.int8(-1), "c": -1, "d": np.array([2.0])}, {"a": 1.5, "b": -1, "c": -1, "d": 2}),
        ({"v": np.array([0.5, -2], np.float16), "w": [1, 2.5]}, {"v:0": 0.5, "v:1": -2, "w:0": 1, "w:1": 2.5}),
        (np.array([3, 0]), {"0": 3, "1": 0}),
        ({"a": np.array(["x", "y"]), "b": [], "c": ("z",)}, {"a:x": 1, "a:y": 1, "c:z": 1}),
        ({"a": "x\0y"}, {"a:x\x1ay": 1}),
        ({"k" * 100_000: {"é" * 70_000: True}}, {"k" * 100_000 + ":" + "é" * 70_000: 1}),
    ],
    ids=range(11),
)  # fmt: skip
def test_other_types_of_features(item, attributes):
    assert ItemSequence([{}, item]).items() == [{}, attributes]


def looped():
    item = {}
    item["a"] = item
    return item


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"a": {"b": float("nan")}}, r"X\[1\]\[1\]\['a'\]\['b'\] is nan"),
        ({"a": 10**400}, r"X\[1\]\[1\]\['a'\] is 1000"),
        ({"a": None}, r"\['a'\] is None"),
        ({"v": np.array([1, np.inf])}, r"\['v'\]\['1'\] is inf"),
        ({1: 1.0}, r"X\[1\]\[1\] has 1, but a name must be a string"),
        ({"a": "\ud800"}, r"\['a'\] has '\\ud800'"),
        (["a", None], "has None"),
        ("word", r"X\[1\]\[1\] is 'word', but must be a token's features"),
        (looped(), "nested more than 32 deep"),
    ],
    ids=range(9),
)
def test_errors_name_the_sequence_token_and_feature(item, message, crf):
    given = [[{"a": 1}], [{"a": 1}, item]]
    for call in (lambda: CRF().fit(given, [["A"], ["A", "B"]]), lambda: crf.predict(given)):
        with pytest.raises(sw.CorpusError, match=message):
            call()


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([], [], "nothing to train on"),
        ([[]], [[]], "nothing to train on"),
        ([[["a"]]], [[None]], "nothing to train on"),
        ([{"a": 1}], ["A"], r"X\[0\] is .* must be a sequence"),
        ([[["a"]], [["a"]]], [["A"]], r"there is a X\[1\], but no y\[1\]"),
        ([[["a"]]], [["A", "B"]], r"X\[0\] has 1 item, and y\[0\] 2 labels"),
        ([[["a"], ["a"]]], [["A", 3]], r"y\[0\]\[1\] is 3, but a label must be a string"),
        ([[["a"]] * 5000], [list(map(str, range(5000)))], "over 4,096 different labels"),
    ],
    ids=range(8),
)
def test_wrong_shapes_are_named(x, y, message):
    with pytest.raises(sw.CorpusError, match=message):
        CRF().fit(x, y)


def test_generators_may_reuse_their_dicts(crf):
    def reused(items):
        shared = {}
        for item in items:
            shared.update(item)
            yield shared

    again = clone(crf).fit(map(reused, X), map(iter, Y))
    assert again.state_features_ == crf.state_features_
    assert crf.predict(map(reused, X_TEST)).tolist() == crf.predict(X_TEST).tolist()
    assert crf.predict(map(ItemSequence, X_TEST)).tolist() == crf.predict(X_TEST).tolist()


# Training


def test_the_check_value():
    crf = CRF().fit([[["a"], ["b"]]], [["A", "B"]])
    assert crf.training_log_.last_iteration["loss"] == pytest.approx(1.166593, abs=2e-6)
    assert crf.state_features_ == pytest.approx(
        {("a", "A"): 0.202241, ("b", "B"): 0.202241}, abs=1e-5
    )
    assert crf.transition_features_ == pytest.approx({("A", "B"): 0.313554}, abs=1e-5)


@pytest.mark.parametrize("labels", [4, 20])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"c1": 0.3, "c2": 0.05, "all_possible_transitions": True},
        {"c2": 0.1, "all_possible_states": True, "linesearch": "Backtracking"},
        {"min_freq": 2.5, "all_possible_transitions": True, "num_memories": 3},
    ],
    ids=range(4),
)
def test_lbfgs_reaches_the_same_optimum(options, labels):
    (x, y), (test, _) = sequences(300, labels), sequences(300, labels, 1)
    mine, theirs = (kind(**options).fit(x, y) for kind in (CRF, sklearn_crfsuite.CRF))
    a, b = mine.training_log_, theirs.training_log_
    assert a.featgen_num_features == b.featgen_num_features
    assert a.last_iteration["loss"] == pytest.approx(b.last_iteration["loss"], rel=1e-4)
    assert metrics.flat_accuracy_score(theirs.predict(test), mine.predict(test)) >= 0.997
    assert mine.classes_ == theirs.classes_


@pytest.mark.parametrize(
    "options",
    [
        {
            "algorithm": "pa",
            "averaging": False,
            "pa_type": kind,
            "c": 0.05,
            "error_sensitive": kind != 2,
        }
        for kind in range(3)
    ]
    + [{"algorithm": "arow", "variance": 0.5, "gamma": 2}],
    ids=range(4),
)
@pytest.mark.parametrize("labels", [4, 20])
def test_online_steps_are_crfsuites(options, labels):
    """With one sequence, the order is the same on both sides."""
    x, y = ([[item for items in part for item in items]] for part in sequences(40, labels))
    mine, theirs = (
        kind(max_iterations=3, **options).fit(x, y) for kind in (CRF, sklearn_crfsuite.CRF)
    )
    for name in "state_features_", "transition_features_":
        a, b = (defaultdict(float, getattr(side, name)) for side in (mine, theirs))
        assert max(abs(a[key] - b[key]) for key in {*a, *b}) < 1e-4
    assert mine.training_log_.last_iteration["loss"] == pytest.approx(
        theirs.training_log_.last_iteration["loss"], rel=1e-4
    )


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "adagrad"])
def test_each_algorithm_is_as_accurate(algorithm):
    mine = CRF(algorithm).fit(X, Y)
    theirs = sklearn_crfsuite.CRF(algorithm.replace("adagrad", "lbfgs")).fit(X, Y)
    assert mine.score(X_TEST, Y_TEST) > theirs.score(X_TEST, Y_TEST) - 0.04
    assert set(mine.transition_features_) <= {(a, b) for y in Y for a, b in pairwise(y)}
    if algorithm == "l2sgd":
        assert mine.training_log_.last_iteration["loss"] == pytest.approx(
            theirs.training_log_.last_iteration["loss"], rel=0.01
        )
    assert clone(mine).fit(X, Y).state_features_ == mine.state_features_


def test_threads_do_not_change_the_model():
    x, y = sequences(2000)
    one, three = (CRF(max_iterations=15, threads=n).fit(x, y).tagger_.opened.data for n in (1, 3))
    assert one == three


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "adagrad"])
@pytest.mark.parametrize("size", [-1, 1e4, -1e12])
def test_negative_and_large_values_are_learned(algorithm, size):
    x, y = (
        [[{"e": size}, {"f": size}], [{"f": size}, {"e": size}]] * 5,
        [["A", "B"], ["B", "A"]] * 5,
    )
    crf = CRF(algorithm).fit(x, y)
    assert crf.predict(x).tolist() == y
    np.testing.assert_allclose(table(crf.predict_marginals(x)).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "adagrad"])
def test_partial_labels(algorithm, crf):
    rng = np.random.default_rng(0)
    partial = [[label if rng.random() < 0.6 else None for label in y] for y in Y]
    assert CRF(algorithm).fit(X, partial).score(X_TEST, Y_TEST) > crf.score(X_TEST, Y_TEST) - 0.05
    with pytest.raises(sw.CorpusError, match="ap needs a label at every token"):
        CRF("ap").fit(X, partial)


def test_the_loss_of_partial_labels_sums_them_out():
    crf = CRF(c2=0.5).fit([[["a"], ["b"], ["a"]], [["b"], ["a"]]], [["A", None, "B"], ["B", "A"]])
    crf.tagger_.set([["a"], ["b"], ["a"]])
    likelihood = sum(crf.tagger_.probability(["A", y, "B"]) for y in "AB")
    crf.tagger_.set([["b"], ["a"]])
    likelihood *= crf.tagger_.probability(["B", "A"])
    squares = sum(
        w * w for w in [*crf.state_features_.values(), *crf.transition_features_.values()]
    )
    assert crf.training_log_.last_iteration["loss"] == pytest.approx(
        0.5 * squares - np.log(likelihood), abs=1e-4
    )


def test_a_weight_counts_as_copies():
    weighted = CRF().fit([[], *X[:50]], [[], *Y[:50]], sample_weight=[7] + [3] * 20 + [1] * 30)
    copied = CRF().fit(X[:20] * 3 + X[20:50], Y[:20] * 3 + Y[20:50])
    assert weighted.state_features_ == pytest.approx(copied.state_features_, abs=0.01)


def test_warm_start_goes_on_and_keeps_what_it_does_not_meet():
    crf = CRF(warm_start=True).fit(X, Y)
    cold, before = crf.training_log_, crf.state_features_
    assert len(crf.fit(X, Y).training_log_.iterations) < len(cold.iterations) / 2
    assert crf.training_log_.last_iteration["loss"] == pytest.approx(
        cold.last_iteration["loss"], rel=1e-4
    )
    for algorithm in [*ALGORITHMS, "adagrad"]:
        crf.set_params(algorithm=algorithm).fit(
            [[{"new": 2}, {"other": 1}]] * 9, [["NEW", "L0"]] * 9
        )
        assert crf.predict_single([{"new": 2}]) == ["NEW"]
        assert crf.state_features_["w:00", "L0"] == pytest.approx(before["w:00", "L0"], abs=0.01)


# Trainer


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_parameters_and_defaults_are_the_same(algorithm):
    mine, theirs = Trainer(algorithm), pycrfsuite.Trainer(algorithm)
    assert repr(mine.get_params()) == repr(theirs.get_params())
    assert all(map(mine.help, mine.params()))
    mine.set_params({"max_iterations": "5", "feature.possible_states": "1"})
    assert (mine.get("max_iterations"), mine.get("feature.possible_states")) == (5, True)


def test_the_interfaces_have_every_public_name():
    for mine, theirs in (Trainer, pycrfsuite.Trainer), (Tagger, pycrfsuite.Tagger), (CRF, sklearn_crfsuite.CRF), (ours, pycrfsuite):  # fmt: skip
        assert {n for n in dir(theirs) if n[0] != "_" and not hasattr(mine, n)} <= {"verbose", "contextlib", "os", "sys", "tempfile"}  # fmt: skip
    theirs = list(inspect.signature(sklearn_crfsuite.CRF).parameters.items())
    assert [(n, p.default) for n, p in inspect.signature(CRF).parameters.items()][: len(theirs)] == [(n, p.default) for n, p in theirs]  # fmt: skip


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "ap", "c1": 1}, "ap has no 'c1'. Leave it out, or use lbfgs"),
        ({"algorithm": "lbgfs"}, "Did you mean 'lbfgs'"),
        ({"c2": -1}, "c2 is -1, but must be a number from 0"),
        ({"c1": "much"}, "c1 is 'much'"),
        ({"linesearch": "none"}, "no linesearch 'none'"),
        ({"threads": 0}, "threads is 0"),
        ({"trainer_cls": pycrfsuite.Trainer}, "subclass of spanwright.crfsuite.Trainer"),
        ({"model_filename": "no/such/folder"}, "no such folder"),
    ],
)
def test_wrong_parameters_are_value_errors(options, message):
    with pytest.raises(ValueError, match=message):
        CRF(**options).fit(X, Y)


def test_hooks_and_the_log_of_held_out_groups(tmp_path, capsys):
    events = []

    class Hooked(Trainer):
        def on_iteration(self, log, info):
            events.append((log, info))

    mine, theirs = Hooked(), pycrfsuite.Trainer(verbose=False)
    for trainer in mine, theirs:
        for number, (x, y) in enumerate(zip(X, Y, strict=True)):
            trainer.append(x, y, number % 3)
        trainer.train(str(tmp_path / "model"), holdout=1)
    a, b = mine.logparser.last_iteration, theirs.logparser.last_iteration
    assert a.keys() == b.keys()
    assert [a[k] for k in ("scores", "item_accuracy", "instance_accuracy", "avg_f1")] == [b[k] for k in ("scores", "item_accuracy", "instance_accuracy", "avg_f1")]  # fmt: skip
    assert [info for _, info in events] == mine.logparser.iterations
    assert "Number of features" in capsys.readouterr().out

    parser = type(theirs.logparser)()  # Theirs understands our text.
    for line in mine.logparser.log:
        parser.feed(line)
    assert parser.iterations == mine.logparser.iterations


def test_verbose_prints_a_line_for_each_iteration(capsys):
    CRF(verbose=True, max_iterations=2).fit(X, Y, X_TEST, Y_TEST)
    printed = capsys.readouterr().out
    assert printed.count("Acc(item/seq)") == 2
    assert "Precision" in printed


# Files and tagging


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("kind", [CRF, sklearn_crfsuite.CRF])
def test_each_side_reads_the_others_files(kind, algorithm, tmp_path):
    path = str(tmp_path / "model.crfsuite")
    kind(algorithm, model_filename=path).fit(X, Y)
    mine, theirs = CRF(model_filename=path), sklearn_crfsuite.CRF(model_filename=path)
    assert mine.predict(X_TEST).tolist() == theirs.predict(X_TEST).tolist()
    np.testing.assert_allclose(
        *(table(side.predict_marginals(X_TEST)) for side in (mine, theirs)), atol=1e-5
    )
    for name in (
        "classes_",
        "size_",
        "num_attributes_",
        "attributes_",
        "state_features_",
        "transition_features_",
    ):
        assert getattr(mine, name) == getattr(theirs, name)
    assert vars(mine.tagger_.info()) == vars(theirs.tagger_.info())
    answers = []
    for side in mine.tagger_, theirs.tagger_:
        side.set(X_TEST[0])
        answers.append(
            [side.probability(side.tag()), side.probability(Y_TEST[0]), side.marginal("L1", 0)]
        )
        side.dump(path + str(len(answers)))
    assert answers[0] == pytest.approx(answers[1], abs=1e-5)
    assert (tmp_path / "model.crfsuite1").read_bytes() == (
        tmp_path / "model.crfsuite2"
    ).read_bytes()


@pytest.mark.parametrize("scale", [1, 3, 10, 30])
def test_marginals_are_exact_with_large_weights(scale):
    rng = np.random.default_rng(scale)
    tables = CRF(all_possible_states=True).fit(X[:9], Y[:9]).tagger_.opened.tables
    tables = tables._replace(
        weights=rng.normal(0, scale, len(tables.weights)), transitions=rng.normal(0, scale, (4, 4))
    )
    mine, theirs = Tagger(ours.model.Model(tables)), pycrfsuite.Tagger()
    theirs.open_inmemory(mine.opened.data)
    for x in X[:60]:
        assert mine.tag(x) == theirs.tag(x)
        for label, t in product(mine.labels(), range(len(x))):
            assert mine.marginal(label, t) == pytest.approx(theirs.marginal(label, t), abs=1e-5)


def test_a_very_long_sequence_and_empty_ones(crf):
    long = [item for items in X for item in items] * 75
    assert len(long) > 100_000
    marginals = crf.predict_marginals([[], long, []])
    np.testing.assert_allclose(table(marginals).sum(axis=1), 1, atol=1e-3)
    assert [len(crf.predict(given)) for given in ([], [[]])] == [0, 1]
    assert crf.predict_single([]) == crf.predict_marginals_single([]) == []
    assert crf.predict_nbest([[]]) == [[([], 1.0)]]


def test_misuse_of_a_tagger(crf, tmp_path):
    tagger = Tagger()
    with pytest.raises(ValueError, match="not opened"):
        tagger.tag([["a"]])
    with pytest.raises(FileNotFoundError):
        tagger.open(tmp_path / "absent")
    with pytest.raises(ValueError, match="damaged"):
        tagger.open_inmemory(crf.tagger_.opened.data[:-9])
    with tagger.open_inmemory(crf.tagger_.opened.data):
        assert tagger.tag() == []
        tagger.set([["a"]])
        with pytest.raises(RuntimeError, match="no label 'Z'"):
            tagger.marginal("Z", 0)
        with pytest.raises(ValueError, match="position 1 is out of range"):
            tagger.marginal("L0", 1)
        with pytest.raises(ValueError, match="2 labels, but the current sequence has 1 item"):
            tagger.probability(["L0", "L0"])
    with pytest.raises(RuntimeError):
        tagger.info()
    with pytest.raises(NotFittedError):
        CRF().predict(X)
    assert CRF().classes_ is CRF().state_features_ is CRF().size_ is None


def test_threads_share_a_tagger(crf):
    def work(x):
        crf.tagger_.set(x)
        return crf.tagger_.tag(), [crf.tagger_.marginal("L0", t) for t in range(len(x))]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, X * 5)) == list(map(work, X * 5))


def test_nbest_and_constraints_match_enumeration(crf):
    x, tagger = next(x for x in X if len(x) == 4), crf.tagger_
    tagger.set(x)
    chances = {y: tagger.probability(y) for y in product(crf.classes_, repeat=4)}
    ranked = sorted(chances, key=chances.get, reverse=True)
    (found,) = crf.predict_nbest([x], 7)
    assert [tuple(labels) for labels, _ in found] == ranked[:7]
    assert [p for _, p in found] == pytest.approx([chances[y] for y in ranked[:7]], abs=1e-5)

    force, forbid = [None, ["L0", "L1"], None, None], [ranked[0][0], None, None, None]
    allowed = [y for y in ranked if y[1] in force[1] and y[0] != forbid[0]]
    assert tuple(crf.predict([X[0], x], force=[[None] * len(X[0]), force], forbid=[[None] * len(X[0]), forbid])[1]) == allowed[0]  # fmt: skip
    assert [tuple(y) for y, _ in tagger.nbest(x, 3, force=force, forbid=forbid)] == allowed[:3]
    share = sum(chances[y] for y in allowed if y[2] == "L2") / sum(map(chances.get, allowed))
    assert crf.predict_marginals_single(x, force=force, forbid=forbid)[2]["L2"] == pytest.approx(
        share, abs=1e-5
    )
    with pytest.raises(sw.CorpusError, match=r"X\[0\]\[1\]: the model has no label 'Z'"):
        crf.predict([x], force=[[None, "Z", None, None]])


def test_explanations_add_up(crf):
    decisions = crf.explain(X[0], [item["w"] for item in X[0]]).decisions
    assert [d.label for d in decisions] == crf.predict_single(X[0])
    for decision in decisions:
        assert sum(e.difference for e in decision.evidence) == pytest.approx(
            decision.margin, abs=1e-3
        )
        assert "the recall setting" not in [e.name for e in decision.evidence]
    assert any(e.name.startswith("size × ") for e in decisions[0].evidence)
    assert [len(item.features) for item in crf.explain(top=3).strongest] == [3] * 4


# scikit-learn and real clients


def test_no_temporary_files_and_pickles_hold_the_model(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    crf = CRF(max_iterations=5, model_filename=tmp_path / "m").fit(X, Y)
    (tmp_path / "m").unlink()
    again = pickle.loads(pickle.dumps(crf))
    assert again.state_features_ == crf.state_features_
    assert again.predict(X).tolist() == crf.predict(X).tolist()
    assert again.training_log_.iterations == crf.training_log_.iterations
    assert not list(tmp_path.iterdir())


@pytest.mark.process
def test_model_selection():
    search = GridSearchCV(CRF(max_iterations=20), {"c2": [0.5, 1e4]}, scoring=scorers.flat_accuracy, n_jobs=2, cv=2, error_score="raise")  # fmt: skip
    assert search.fit(X, Y).best_params_ == {"c2": 0.5}
    assert search.best_estimator_.score(X_TEST, Y_TEST) > 0.7
    for scoring in None, scorers.sequence_accuracy:
        assert (
            cross_val_score(CRF("adagrad"), X, Y, scoring=scoring, cv=2, error_score="raise").min()
            > 0.3
        )
    assert repr(CRF(c1=0.1)) == "CRF(c1=0.1)"


def test_metrics_are_the_same(crf):
    given = crf.predict(X_TEST)
    for name, options in {
        "flat_accuracy_score": {}, "sequence_accuracy_score": {}, "flat_classification_report": {"digits": 3},
        "flat_fbeta_score": {"beta": 2, "average": "macro"},
        **{f"flat_{x}_score": {"average": "weighted", "labels": ["L0", "L2"]} for x in ("precision", "recall", "f1")},
    }.items():  # fmt: skip
        assert getattr(metrics, name)(Y_TEST, given, **options) == getattr(sklearn_crfsuite.metrics, name)(Y_TEST, given, **options)  # fmt: skip
    assert (
        metrics.sequence_accuracy_score([["A", "B"], ["A", "B"]], [["A", "B"], ["A", "A"]]) == 0.5
    )
    assert ours.utils.flatten([[1], [2, 3]]) == [1, 2, 3]


@pytest.fixture
def client(monkeypatch):
    """Imports a module twice: on python-crfsuite, and with ours in its place."""

    def both(name):
        theirs = importlib.import_module(name)
        monkeypatch.setitem(sys.modules, "pycrfsuite", ours)
        mine = importlib.util.module_from_spec(theirs.__spec__)
        theirs.__spec__.loader.exec_module(mine)
        assert mine.pycrfsuite is ours
        return mine, theirs

    return both


def shuffled_texts(words):
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(words.split(), rng.integers(1, 9))) for _ in range(300)]


def test_usaddress(client):
    mine, theirs = client("usaddress")
    assert mine.tag("12 Elm St. Apt 4, Peoria, IL 61602")[0]["PlaceName"] == "Peoria"
    for text in shuffled_texts(
        "12 4500 N. West Elm St. Avenue Apt #4 P.O. Box Peoria, IL 61602 & ½ Cañon"
    ):
        assert mine.parse(text) == theirs.parse(text)


@pytest.mark.parametrize("kind", ["generic", "person", "company"])
def test_probablepeople(client, kind):
    mine, theirs = client("probablepeople")
    for text in shuffled_texts(
        'Dr. Mrs Ana J. "Jo" O\'Neil García, Jr. and Acme Tools Inc. LLC & Sons'
    ):
        assert mine.parse(text, kind) == theirs.parse(text, kind)


def test_nltks_tagger(client, tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])  # It writes only where its data is.
    docs = sw.read(EXAMPLES / "treebank.conllu")
    sentences = [list(zip(doc.words, doc.token_layers["upos"], strict=True)) for doc in docs]
    taggers = [module.CRFTagger(training_opt={"c2": 0.1}) for module in client("nltk.tag.crf")]
    for number, tagger in enumerate(taggers):
        tagger.train(sentences[5:], str(tmp_path / str(number)))
    words = [doc.words for doc in docs]
    assert taggers[0].tag_sents(words) == taggers[1].tag_sents(words)
    assert taggers[0].accuracy(sentences) > 0.7


def test_a_generator_of_sequences_may_reuse_a_dict():
    def reused():
        shared = {}
        for word in "abc":
            shared["w"] = word
            yield [shared]

    crf = CRF().fit(reused(), [["A"], ["B"], ["C"]])
    assert crf.predict(reused()).tolist() == [["A"], ["B"], ["C"]]


@pytest.mark.parametrize("algorithm", ["lbfgs", "adagrad"])
@pytest.mark.parametrize("size", [1e3, 4e9, 1e15])
def test_one_outlier_spoils_nothing_else(algorithm, size):
    x = [[{**X[0][0], "size": size}, *X[0][1:]], *X[1:]]
    without = [[{**item, "size": 0} for item in items] for items in X]
    spoiled, least = (CRF(algorithm).fit(side, Y).score(X_TEST, Y_TEST) for side in (x, without))
    assert spoiled > least - 0.01


@pytest.mark.parametrize("algorithm", ["pa", "arow"])
def test_heavy_sequences_do_not_overshoot(algorithm):
    crf = CRF(algorithm, max_iterations=5).fit(X, Y, sample_weight=[0] + [50] * (len(X) - 1))
    assert crf.score(X_TEST, Y_TEST) > 0.6


def test_subclasses_written_for_the_originals(tmp_path):
    class Lowering(Trainer):
        def append(self, xseq, yseq, group=0):
            super().append(xseq, [label.lower() for label in yseq], group)

        def train(self, model, holdout=-1):
            super().train(model, holdout)

    class Opening(Tagger):
        def __init__(self, path):
            self.model = path
            self.open(path)

    crf = CRF(trainer_cls=Lowering, model_filename=tmp_path / "m").fit(X, Y, X, Y)
    tagger = pickle.loads(pickle.dumps(crf.tagger_))
    assert Opening(tmp_path / "m").tag(X[0]) == tagger.tag(X[0])
    assert sorted(crf.classes_) == ["l0", "l1", "l2", "l3"]


def test_labels_of_other_types_and_a_refused_sequence():
    trainer, kinds = Trainer(verbose=False), Enum("Kinds", {"A": "a"}, type=str)
    with pytest.raises(sw.CorpusError, match=r"sequence 0: yseq\[1\] is \[\]"):
        trainer.append([{"x": 1}] * 2, ["GHOST", []])
    trainer.append([pd.Series({"x": 1.0}), ["y"]], [kinds.A, b"b"])
    trainer.train()
    assert trainer.tagger.info().state_features.keys() == {("x", "a"), ("y", "b")}
    assert trainer.tagger.labels() == ["a", "b"]

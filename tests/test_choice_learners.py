"""Bags, and the learners that choose labels, against their definitions."""

import math
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import spanwright as sw
from spanwright.bags import Bags, Table, joined, score
from spanwright.learn import choice
from spanwright.learn.choice import counting, dual, odds
from spanwright.learn.choice.heads import NEIGHBOURS, Neighbours
from spanwright.learn.choice.odds import HeldOut, calibrate, with_thresholds
from spanwright.learn.choice.problem import Block, Problem
from spanwright.weights import Weights


def random_problem(seed, labels=3, items=80, features=25):
    """The problem, its matrix with the bias in column 0, and the labels."""
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, 4, (items, features)) * (rng.random((items, features)) < 0.25)
    gold = (matrix @ rng.normal(size=(features, labels)) + rng.normal(size=(items, labels))).argmax(
        1
    )
    bags = Bags.of_matrix(np.zeros(items, np.int32), matrix, 1)
    problem = Problem(
        bags, features + 1, np.arange(items), gold, np.ones(items, bool), np.ones((1, labels), bool)
    )
    return problem, np.hstack([np.ones((items, 1)), matrix]), gold


def block_of(problem, first=0):
    return Block(problem, first, np.arange(len(problem.labelled)), np.random.default_rng(0))


@pytest.mark.parametrize("labels", [1, 2, 16, 17, 40])
def test_scores_are_matrix_products_or_maxima(labels):
    problem, matrix, _ = random_problem(labels)
    dense = (np.random.default_rng(0).integers(-900, 900, (26, labels)) / 256).astype(np.float32)
    blocks = [dense[:, k : k + 16] for k in range(0, labels, 16)]
    table = Table.packed(Weights.beside([Weights.exact(b, b.shape[1]) for b in blocks]))
    np.testing.assert_array_equal(table.rows(slice(None)), dense)
    np.testing.assert_allclose(score(problem.bags, table), matrix @ dense, atol=1e-4)
    maxima = [dense[row > 0].max(axis=0) for row in matrix]
    np.testing.assert_array_equal(score(problem.bags, table, strongest=True), maxima)


def test_bags_join_and_are_taken_apart():
    _, matrix, _ = random_problem(0)
    groups, chosen = np.zeros(80, np.int32), np.array([5, 2, 2, 79])
    both = joined(
        [Bags.of_matrix(groups, matrix[:, :9], 0), Bags.of_matrix(groups, matrix[:, 9:], 9)]
    )
    for ours, theirs in zip(
        both.take(chosen), Bags.of_matrix(groups[:4], matrix[chosen], 0), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["svm", "logistic"])
def test_dual_learners_reach_the_optimum_of_liblinear(name, seed, monkeypatch):
    """On features that are multiplied by the roots of their scales, the problems are the same."""
    monkeypatch.setattr(dual, "TOLERANCE", 1e-6)
    monkeypatch.setattr(dual, "SWEEPS", 2000)
    problem, matrix, gold = random_problem(seed, labels=18)
    *_, table = getattr(dual, name)(block_of(problem, 16 * (seed == 2)), [0.5, 2.0])
    for lane in range(2):
        roots, wanted = np.sqrt(table[:, 16 + lane]), gold == lane + 16 * (seed == 2)
        if wanted.any():
            kind = LinearSVC if name == "svm" else LogisticRegression
            peer = kind(C=2.0, fit_intercept=False, tol=1e-8, max_iter=10**5).fit(
                matrix * roots, wanted
            )
            np.testing.assert_allclose(
                matrix @ table[:, lane], peer.decision_function(matrix * roots), atol=0.02
            )


def test_telling_features_get_larger_scales():
    matrix = np.array([[1, 0, 1], [0, 1, 1]] * 10)
    bags, gold = Bags.of_matrix(np.zeros(20, np.int32), matrix, 1), np.arange(20) % 2
    problem = Problem(bags, 4, np.arange(20), gold, np.ones(20, bool), np.ones((1, 2), bool))
    scales = next(dual.svm(block_of(problem), [1.0]))[1:, 16]
    assert scales[0] == pytest.approx(scales[1], rel=1e-3)
    assert scales[0] > 4 * scales[2]
    assert (matrix @ scales).mean() == pytest.approx(1, rel=1e-3)


def test_bayes_is_multinomial_naive_bayes_with_proportional_smoothing():
    problem, matrix, gold = random_problem(1, items=4000)
    counts = np.array([matrix[gold == k, 1:].sum(axis=0) for k in range(3)])
    smoothed = counts + 5.0 * counts.sum(axis=1, keepdims=True) / counts.sum()
    likelihoods = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
    expected = matrix[:, 1:] @ likelihoods.T + np.log(np.bincount(gold))
    found = matrix @ next(counting.bayes(block_of(problem), [5.0]))[:, :3]
    np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=0.01)


def test_a_decision_list_ranks_by_log_likelihood_ratio():
    texts = ["red sky"] * 6 + ["red wine"] * 2 + ["wine"] * 3 + ["sky"]
    texts = [f"{text} {n}" for n, text in enumerate(texts)]
    model = sw.train(
        "classify", texts, list("wwwwwwddddd" + "d"), learner="decision-list", features="words 1"
    )
    smoothing, (ranked,) = model.info["setting"], model.explain(top=3).strongest
    expected = {"lower='wine' → d": (5, 0), "lower='sky' → w": (6, 1)}
    for name, (having, lacking) in expected.items():
        ratio = math.log((having + smoothing) / (lacking + smoothing))
        assert dict(ranked.features)[name] == pytest.approx(ratio, abs=0.005)
    assert model.predict(["red sky wine"]) == ["d"]  # The one strongest feature decides.


def test_neighbours_vote_with_their_cosines():
    problem, matrix, gold = random_problem(2)
    matrix[:, 1:] *= np.random.default_rng(0).uniform(1, 2, matrix[:, 1:].shape)  # No ties
    problem.bags = Bags.of_matrix(problem.bags.groups, matrix[:, 1:], 1)
    head, units = (
        Neighbours.of(problem, np.arange(60)),
        matrix[:, 1:] / np.linalg.norm(matrix[:, 1:], axis=1)[:, None],
    )
    for item, scores in enumerate(head.scores(problem.bags.part(60, 80)), 60):
        cosines = units[:60] @ units[item]
        nearest = np.argsort(-cosines)[:NEIGHBOURS]
        np.testing.assert_allclose(
            scores, np.bincount(gold[nearest], cosines[nearest], 3), atol=1e-4
        )
        np.testing.assert_allclose(head.evidence(problem.bags, item).sum(axis=0), scores, atol=1e-4)


@pytest.mark.parametrize("multiple", [False, True])
def test_calibration_recovers_the_odds_that_made_the_labels(multiple):
    rng = np.random.default_rng(0)
    scores, shifts = rng.normal(size=(20_000, 3)).astype(np.float32), np.array([0.6, -0.6, 0])
    logits = 1.7 * scores + shifts
    noisy = logits + (rng.logistic if multiple else rng.gumbel)(size=scores.shape)
    gold = noisy > 0 if multiple else noisy == noisy.max(axis=1, keepdims=True)
    held = HeldOut(scores, gold, np.ones(gold.shape, bool))
    found, _ = calibrate(held, 3.0, multiple, True)
    np.testing.assert_allclose(found.slopes, 1.7, atol=0.07)
    np.testing.assert_allclose(
        found.shifts - found.shifts.mean() * (not multiple), shifts, atol=0.07
    )
    if multiple:
        fitted = with_thresholds(found, held, False)
        chances = fitted.probabilities(fitted.logits(scores))

        def f1(given):
            return 2 * (given & gold).sum() / (given.sum() + gold.sum())

        assert (
            f1(fitted.decide(fitted.logits(scores)))
            > max(f1(chances > t) for t in np.arange(20) / 20) - 0.003
        )


@pytest.mark.parametrize("multiple", [False, True])
def test_the_gradient_of_calibration_matches_finite_differences(multiple, monkeypatch):
    rng, objectives = np.random.default_rng(0), []
    monkeypatch.setattr(
        odds, "minimise", lambda f, x, *_, **__: (objectives.append((f, x)), (x, 0))[::-1][0]
    )
    gold = (
        rng.random((40, 3)) < 0.4 if multiple else np.eye(3, dtype=bool)[rng.integers(3, size=40)]
    )
    calibrate(
        HeldOut(rng.normal(size=(40, 3)).astype(np.float32), gold, gold | True), 1.0, multiple, True
    )
    ((objective, start),) = objectives
    x = start + rng.normal(size=len(start))
    slopes = [
        (objective(x + step)[0] - objective(x - step)[0]) / 0.02 for step in np.eye(len(x)) / 100
    ]
    np.testing.assert_allclose(objective(x)[1], slopes, atol=5e-3)


def test_copies_are_held_out_together():
    keys = np.arange(300) % 50
    splits = list(choice._splits(np.arange(300), keys, 0))
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(300))
    assert all(not set(keys[train]) & set(keys[held]) for train, held in splits)


def named_bags(model, texts):
    (annotator,) = model.annotators.values()
    (bags,) = annotator.features.bags(texts)
    rows = (
        zip(*(part[1:].tolist() for part in bags.item(i)), strict=True) for i in range(len(texts))
    )
    return [{annotator.features.name(row): value for row, value in item} for item in rows]


def test_tfidf_equals_scikit_learns():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcdefgh"), rng.integers(1, 12))) for _ in range(60)]
    model = sw.train("classify", texts[:40], [n % 2 for n in range(40)], features="words 1")
    peer = TfidfVectorizer(analyzer=str.split, sublinear_tf=True).fit(texts[:40])
    unseen = [f"{text} zebra" for text in texts[40:]]
    for ours, theirs in zip(
        named_bags(model, unseen), peer.transform(unseen).toarray(), strict=True
    ):
        expected = {
            f"lower={w!r}": x
            for w, x in zip(peer.get_feature_names_out(), theirs, strict=True)
            if x
        }
        assert ours == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("weighting", ["binary", "counts"])
def test_words_characters_and_affixes_are_counted(weighting):
    texts, features = ["Abab cd abab", "É x"], ["words 1..2", "characters 2", "affixes 2"]
    model = sw.train(
        "classify", texts * 2, list("pqpq"), features=features, weighting=weighting, learner="knn"
    )
    for text, found in zip(texts, named_bags(model, ["ABAB cd abab", "E\u0301  x"]), strict=True):
        words, letters = text.lower().split(), f" {text.lower()} "
        names = [f"lower={w!r}" for w in words] + [f"prefix2={w[:2]!r}" for w in words]
        names += [f"suffix2={w[-2:]!r}" for w in words]
        names += [f"lower={f'{a} {b}'!r}" for a, b in zip(words, [*words[1:], "</s>"], strict=True)]
        names += [f"char={letters[i : i + 2]!r}" for i in range(len(letters) - 1)] + [
            "char=' </s>'"
        ]
        assert found == {
            name: n if weighting == "counts" else 1 for name, n in Counter(names).items()
        }

"""Bracket scores, against their definition and PYEVALB."""

import random
from itertools import pairwise

import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.trees import Tree


def random_tree(rng, leaves, labels, repeats=True):
    if len(leaves) == 1 and (not repeats or rng.random() < 0.6):
        return leaves[0]
    count = rng.randint(0 if repeats else 1, min(2, len(leaves) - 1))
    cuts = [0, *sorted(rng.sample(range(1, len(leaves)), count)), len(leaves)]
    parts = [random_tree(rng, leaves[a:b], labels, repeats) for a, b in pairwise(cuts)]
    return f"({rng.choice(labels)} {' '.join(parts)})"


def score(gold, predicted):
    return sw.score("constituents", [gold], [predicted])


@pytest.mark.parametrize("seed", range(30))
def test_scores_equal_pyevalb_where_it_equals_evalb(seed):
    """That is, with no root, punctuation, PRT or repeated bracket."""
    parser = pytest.importorskip("PYEVALB.parser")
    scorer = pytest.importorskip("PYEVALB.scorer")
    rng = random.Random(seed)
    length = rng.randint(2, 14)
    pair = [
        random_tree(rng, [f"({rng.choice('NV')} w{n})" for n in range(length)], "AB", False)
        for _ in range(2)
    ]
    ours = score(*pair)
    theirs = scorer.Scorer().score_trees(*map(parser.create_from_bracket_string, pair))
    assert ours.total == (theirs.matched_brackets, theirs.test_brackets, theirs.gold_brackets)
    assert ours.average_crossing == theirs.cross_brackets
    assert ours.token_accuracy == pytest.approx(100 * theirs.tag_accracy)


@pytest.mark.parametrize("seed", range(50))
def test_scores_equal_their_definition(seed):
    rng = random.Random(seed)
    tags = ["N", *rng.choices(["N", "N", ",", "-NONE-"], k=rng.randint(0, 10))]
    leaves = [f"({tag} w)" for tag in tags]
    pair = [random_tree(rng, leaves, ["NP", "NP-1", "PRT", "ADVP"]) for _ in range(2)]

    def brackets(tree):
        for label, start, end in Tree.parse(tree).spans():
            if words := {n for n in range(start, end) if tags[n] == "N"}:
                yield label.replace("-1", "").replace("PRT", "ADVP"), words

    gold, predicted = (list(brackets(tree)) for tree in pair)
    correct = sum(predicted.count(x) > gold[:n].count(x) for n, x in enumerate(gold))
    crossing = sum(any(a & b and a - b and b - a for _, a in gold) for _, b in predicted)
    report = score(*(f"(TOP {tree})" for tree in pair))
    assert report.total == (correct, len(predicted), len(gold))
    assert report.average_crossing == crossing
    assert report.complete_match == 100 * (correct == len(gold) == len(predicted))


def test_gold_tags_tell_punctuation_and_roots_are_alike():
    report = score("( (S (NP (N a) (: -)) (VP (V b))))", "(ROOT (S (NP (V a)) (PP (N -) (V b))))")
    assert report.total == (2, 3, 3)
    assert report.confusions == [("VP", "PP", 1)]
    assert (report.tokens, report.token_accuracy) == (2, 50)
    assert report.to_dict()["score"] == pytest.approx(200 / 3)


def test_files_that_do_not_match(file):
    gold = file("(S (A a) (B b))\n(S (A c))\n", "gold.ptb")
    with pytest.raises(sw.CorpusError, match=r"in.ptb:3: word 1 is 'd', but .* 'c'"):
        sw.score("constituents", gold, file("(S (A a)\n(B b))\n(S (A d))", "in.ptb"))
    with pytest.raises(sw.CorpusError, match="2 gold trees and 1 predicted"):
        sw.score("constituents", gold, file("(S (A a) (B b))", "in.ptb"))
    with pytest.raises(sw.CorpusError, match="no constituency tree"):
        sw.score("constituents", gold, EXAMPLES / "test.conll")
    with pytest.warns(sw.DataWarning, match="empty for 1 sentence of 2"):
        report = sw.score("constituents", gold, file("(())\n(S (A c))", "in.ptb"))
    assert (report.score, report.sentences, report.failed_sentences) == (100, 1, 1)


def test_deep_trees_take_linear_time():
    right = "(X (A a) " * 10_000 + "(A a)" + ")" * 10_000
    left = "(X " * 10_000 + "(A a)" + " (A a))" * 10_000
    report = score(right, left)
    assert (report.total.correct, report.average_crossing) == (1, 9_999)

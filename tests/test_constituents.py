"""Head rules, the reduction to dependencies, and the task `constituents` with a treebank PCFG."""

import random
import zipfile

import numpy as np
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.grammars import reduction
from spanwright.grammars.heads import Heads
from spanwright.grammars.phrases import Phrases
from spanwright.trees import Tree

TREEBANK = EXAMPLES / "trees.ptb"


@pytest.fixture(scope="module")
def trees():
    return [tree.bare() for doc in sw.read(TREEBANK) for tree in doc.trees]


@pytest.fixture(scope="module")
def pcfg():
    return sw.train("constituents", TREEBANK, learner="pcfg")


def random_tree(chance, depth=4):
    if not depth or chance.random() < 0.3:
        return Tree(chance.choice("nv"), ["w"])
    return Tree(
        chance.choice(["A", "B#1", "C+", "root"]),
        [random_tree(chance, depth - 1) for _ in range(chance.randint(1, 4))],
    )


def decode(words, tags, heads, labels, chains):
    phrases = Phrases.of(np.array(heads), np.array([0, len(heads)]), labels, chains)
    (tree,) = phrases.trees(words, tags)
    return tree


def round_trip(tree, heads):
    return decode(tree.words, tree.tags, *reduction.encode(tree, heads))


def test_the_encoding(trees):
    tree = Tree.parse(
        "(TOP (S (NP (PRP We)) (VP (VBP like) (S (VP (VBG eating) (NP (NN rice))))) (. .)))"
    )
    assert reduction.encode(tree, Heads.of(trees)) == (
        [2, 0, 2, 3, 2],
        ["S#1", "TOP#root", "VP#0", "S VP#0", "S#1"],
        ["NP", "", "", "NP", ""],
    )


def test_decoding_inverts_encoding():
    chance = random.Random(0)
    trees = [random_tree(chance) for _ in range(200)]
    heads = Heads.of(trees)
    assert [round_trip(tree, heads) for tree in trees] == trees


def test_any_labels_decode_to_a_tree():
    chance = random.Random(1)
    for _ in range(200):
        tree = random_tree(chance)
        heads = reduction.encode(tree, Heads({}))[0]
        words = list(map(str, range(len(heads))))
        labels = chance.choices(["A#0", "B C#1", "A#7", "TOP#root", "root", ""], k=len(heads))
        found = decode(words, tree.tags, heads, labels, chance.choices(["", "A B"], k=len(heads)))
        assert (found.words, found.tags) == (words, tree.tags)


def test_deep_trees():
    tree = Tree.parse("(A (n w) " * 10_000 + "(v w)" + ")" * 10_000)
    assert round_trip(tree, Heads.of([tree])) == tree
    assert (
        sw.train("constituents", [tree], learner="pcfg").predict([["w"] * 3])[0].words == ["w"] * 3
    )


def test_heads_are_learned_for_other_treebanks():
    texts = (
        "(SN (d le) (n chat))",
        "(SN (n eau) (a pure))",
        "(SN (d la) (a belle) (n vie) (p !))",
        "(SA (r si) (a bon))",
    )
    heads = Heads.of(map(Tree.parse, texts))
    assert (heads("SN", ["d", "a", "n", "a"]), heads("new", ["p", "a"])) == (2, 1)


def test_the_reduction_on_a_treebank(data):
    trees = [doc.trees[0] for doc in sw.read(data / "propbank-ewt/dev.ptb.gz")]
    heads = Heads.of(trees)
    assert all(round_trip(tree, heads) == tree for tree in trees)


@pytest.mark.parametrize(("vertical", "horizontal"), [(1, 0), (2, 1), (3, 9)])
def test_a_pcfg_fits_its_treebank(trees, vertical, horizontal):
    model = sw.train(
        "constituents",
        trees,
        learner="pcfg",
        vertical=vertical,
        horizontal=horizontal,
        dev=TREEBANK,
    )
    assert model.info["dev_score"] == sw.evaluate(model, TREEBANK).score > 85
    rules = model.annotators["constituents"].grammar.rules
    totals = np.bincount(rules.rules[:, 0], np.exp(rules.weights))
    assert totals[totals > 0] == pytest.approx(1)


def test_a_pcfg_always_gives_a_tree(pcfg):
    sentences = [
        ["Zorgs", "blicked", "(", "."],
        [".", "the", "the"],
        [],
        ["the", "dog", ","] * 1667,
    ]
    found = pcfg.predict(sentences)
    assert [tree.words for tree in found] == sentences
    assert {label for tree in found for label, _, _ in tree.spans(True)} <= {"", *pcfg.labels}
    assert pcfg.predict([]) == []
    assert [tree.words[0] for tree in pcfg("The dog slept. Ana flew to Oslo.").trees] == [
        "The",
        "Ana",
    ]


def test_alternatives_and_explanations(pcfg):
    text = "She saw the bird with a telescope ."
    (ranked,) = pcfg.nbest([text.split()], 4)
    assert len({x.tree for x in ranked}) == len(ranked) > 1
    assert ranked[0].tree == pcfg.predict([text.split()])[0]
    assert 0.5 < sum(x.probability for x in ranked) <= 1 + 1e-9
    (decision,) = pcfg.explain(text).decisions
    assert decision.margin == pytest.approx(np.log(ranked[0].probability / ranked[1].probability))


def test_model_files(pcfg, trees, tmp_path):
    pcfg.save(tmp_path / "a.sw")
    sentences = [tree.words for tree in trees]
    sw.train("constituents", sentences, list(map(str, trees)), learner="pcfg").save(
        tmp_path / "b.sw"
    )
    assert (tmp_path / "a.sw").read_bytes() == (tmp_path / "b.sw").read_bytes()
    assert sw.load(tmp_path / "a.sw").predict(sentences) == pcfg.predict(sentences)
    for member in "0/rules.i32", "0/lexicon.i32", "0/rule_weights.f64":
        with (
            zipfile.ZipFile(tmp_path / "a.sw") as good,
            zipfile.ZipFile(tmp_path / "c.sw", "w") as bad,
        ):
            for name in good.namelist():
                bad.writestr(
                    name, b"\x7f" * 8 + good.read(name)[8:] if name == member else good.read(name)
                )
        with pytest.raises(sw.ModelError, match="damaged"):
            sw.load(tmp_path / "c.sw")


def test_mistakes(file):
    with pytest.raises(sw.CorpusError, match=r"t.ptb:2: .* only child of its tag"):
        sw.train(
            "constituents", file("(S (N a) (V b))\n(S (NP the dog) (V b))", "t.ptb"), learner="pcfg"
        )
    with pytest.raises(sw.CorpusError, match="no constituency tree"):
        sw.train("constituents", EXAMPLES / "train.conll", learner="pcfg")
    with pytest.raises(sw.SpanwrightError, match="vertical is 0"):
        sw.train("constituents", TREEBANK, learner="pcfg", vertical=0)

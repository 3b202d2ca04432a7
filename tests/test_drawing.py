"""Drawings: each is read back, and must give the tree that it shows."""

import random
import re
from xml.etree import ElementTree

import pytest
from conftest import EXAMPLES
from rich.cells import cell_len
from rich.console import Console

import spanwright as sw
from spanwright.cli import views
from spanwright.trees import Tree

TREE = Tree.parse("(S (NP (N 我们) (N cafe\u0301)) (VP (V go) (ADVP (R home))))")


def parsed(heads, **layers):
    words = [f"w{number}" for number in range(1, len(heads) + 1)]
    return sw.Doc.from_words(words, head=heads, deprel=["dep"] * len(heads), **layers)


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_three_shapes_by_width():
    assert TREE.draw().split("\n") == [
        "         S",
        "    ┌────┴────┐",
        "    │         VP",
        "    │       ┌─┴──┐",
        "    NP      │   ADVP",
        " ┌──┴──┐    │    │",
        " N     N    V    R",
        "我们  cafe\u0301  go  home",
    ]
    tree = Tree.parse("(S (NP (D the) (N elephant)) (V trumpets))")
    assert tree.draw(width=20) == "S─┬─NP─┬─D the\n  │    └─N elephant\n  └─V trumpets"
    assert tree.draw(width=15) == "S\n├ NP\n│ ├ D the\n│ └ N elephant\n└ V trumpets"


@pytest.mark.parametrize("seed", range(40))
def test_following_the_lines_finds_each_head(seed):
    rng = random.Random(seed)
    order = rng.sample(range(1, 13), 12)
    heads = {word: rng.choice(order[:n] or [0]) for n, word in enumerate(order)}
    lines = parsed([heads[word] for word in range(1, 13)]).draw(width=rng.choice([45, 80]))
    rows = [re.match(r"\D*", line)[0] for line in lines.split("\n")]
    starts = [re.search("[─┌├└]", row).start() for row in rows]
    for word, column in enumerate(starts):
        top = bottom = word
        while rows[top][column] in "│├└┼┴":
            top -= 1
        while rows[bottom][column] in "│├┌┼┬":
            bottom += 1
        joined = [n + 1 for n in range(top, bottom + 1) if rows[n][column] in "┬┼┴"]
        assert (joined or [0]) == [heads[word + 1]]


def test_long_and_deep_trees_fit():
    deep = Tree.parse("(X (A a) " * 10_000 + "(B b)" + ")" * 10_000)
    for item in deep, parsed(range(5_000)), parsed([0] + [1] * 4_999):
        assert max(map(len, item.draw().split("\n"))) <= 80
        assert len(texts(item.draw("svg"))) >= 10_000


def test_text_stays_text():
    word = "<script>&[bold]\x1b[2J\x00\ud800"
    safe = "<script>&[bold]�[2J��"
    for item in Tree(word, [word]), sw.Doc.from_words([word], head=["0"], deprel=[word]):
        assert texts(item.draw("svg")) == [safe, safe]
        assert item.draw().count(safe) == 2


def test_one_picture_holds_every_sentence(tmp_path):
    docs = [*sw.read(EXAMPLES / "trees.ptb"), parsed([2, 0])]
    for some in docs, []:
        sw.write(some, tmp_path / "all.svg")
        assert len(ElementTree.parse(tmp_path / "all.svg").findall("{*}g")) == len(some)
    assert texts(TREE._repr_svg_())[:4] == ["S", "NP", "N", "我们"]


@pytest.mark.parametrize(
    ("doc", "message"),
    [
        (parsed([2, 1]), "circle"),
        (parsed([0, 3]), "Use 1 to 2"),
        (parsed(["_"]), "no tree to draw"),
    ],
)
def test_what_cannot_be_drawn(doc, message):
    with pytest.raises(sw.CorpusError, match=message):
        doc.draw()


def test_the_terminal_shows_what_the_model_added(capsys, monkeypatch):
    monkeypatch.setattr(views, "console", lambda: Console(width=50, markup=False))
    feats = "Mood=Ind|Number=Sing|Person=3|Tense=Past|VerbForm=Fin"
    doc = parsed([2, 0], upos=["NOUN", "VERB"], feats=["_", feats], lemma=["[b]", "go"])
    doc.trees = [Tree.parse("(S w1 w2)")]

    def shown(*layers):
        views.show_docs([doc], list(layers))
        return capsys.readouterr().out

    text = shown("upos", "feats", "lemma", "dependencies")
    assert "1 w1  dep of 2  NOUN  [b]" in text
    assert all(feature in text for feature in feats.split("|"))
    assert max(map(cell_len, text.split("\n"))) <= 50
    assert shown("lemma").split() == ["w1", "w2", "[b]", "go"]
    assert shown("trees").strip() == doc.trees[0].draw().strip()
    assert shown("segments").split() == ["w1", "w2"]

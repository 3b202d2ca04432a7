"""Trees, and the files that hold them."""

import copy
import gzip
import json
import pickle

import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.trees import Tree

MERGED = """*x* A notice (of copyright) *x*

( (S (NP-SBJ-1 (PRP It) )
    (VP (VBD was)
      (VP=2 (VBN seen)
        (NP (-NONE- *-1) )
        (PRN (-LRB- -LCB-) (SYM :-RRB-) (SYM [) (-RRB- -RCB-))))))
(X (Y a)) (X (Y b))
"""
DEEP = "(X (A a) " * 10_000 + "(B b)" + ")" * 10_000


def test_a_treebank_file_keeps_its_annotation(file, written):
    docs = sw.read(file(MERGED, "in.mrg"))
    assert [doc.line for doc in docs] == [3, 8, 8]
    assert docs[0].words == ["It", "was", "seen", "{", ":)", "[", "}"]
    assert docs[0].tags == ["PRP", "VBD", "VBN", "-LRB-", "SYM", "SYM", "-RRB-"]
    assert "".join(written(docs, None).split()) == "".join(MERGED.split("\n", 1)[1].split())


def test_the_bare_tree_and_its_spans(file):
    bare = sw.read(file(MERGED, "in.mrg"))[0].trees[0].bare()
    assert bare.spans() == [("", 0, 7), ("S", 0, 7), ("NP", 0, 1), ("VP", 1, 7), ("VP", 2, 7), ("PRN", 3, 7)]  # fmt: skip
    assert ("-LRB-", 3, 4) in bare.spans(tags=True)
    assert str(Tree.parse("(S-1 (NP (-NONE- *)))").bare()) == "(S)"
    assert str(Tree.parse("(NP-A (NN-TL x))").bare()) == "(NP (NN-TL x))"


@pytest.mark.parametrize(
    "text",
    ["(S (NP a) (VP b))", "( (S (NP a)\n(VP b)))", "((S(NP a)(VP b)))", "# (x\n(TOP\n  (S a b))", "(S a (VP b))",
     "(3 (2 a) (4 b))", "(S (`` a) (X b))", "[S [NP a] [VP b]]", "[S a [VP b]]", "\ufeff  (s (np a)\r\n\t(vp b))\r\n"],
)  # fmt: skip
def test_trees_are_recognised_by_content(file, text):
    assert [(doc.words, len(doc.trees)) for doc in sw.read(file(text, "in.txt"))] == [
        (["a", "b"], 1)
    ]


@pytest.mark.parametrize(
    "text",
    ["(a) first (b) second", "(Reuters said (CNN too))", "[INFO] [main] up", "[[Oslo]] is a city", "(\tO\n(\tO\na\tO\n", "( O\n( O\na O\n"],
)  # fmt: skip
def test_other_brackets_are_not_trees(file, text):
    assert sw.read(file(text, "in.txt"))[0].trees is None


def test_square_brackets(file, written):
    text = "[S [NP the dog :) -LSB-] [VP barks]]\n"
    docs = sw.read(file(text, "in.tree"))
    assert docs[0].words == ["the", "dog", ":)", "[", "barks"]
    assert docs[0].tags == ["_", "_", "_", "_", "VP"]
    assert written(docs, "brackets") == text
    assert written(docs, None) == "(S (NP the dog :-RRB- -LSB-) (VP barks))\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (A a))\n(S (A a)\n(S (A a))\n", r"in.ptb:2: .* never ends.* -LRB-"),
        ("(S\n (A a)))\n", r"in.ptb:2: .* one '\)' too many .* line 1"),
        ("(S (A a))\n\nhello\n", r"in.ptb:3: 'hello' stands outside"),
    ],
)
def test_errors_name_the_line_and_the_cause(file, text, message):
    with pytest.raises(sw.CorpusError, match=message):
        sw.read(file(text, "in.ptb"))


def test_odd_words_and_labels_stay_one_piece():
    tree = Tree.parse(str(Tree("S", [Tree("$(", ["10 000"]), Tree("(", ["\u3000"])])))
    assert (tree.tags, tree.words) == (["$-LRB-", "-LRB-"], ["10\xa0000", "\u3000"])


def test_any_depth(file, written):
    (doc,) = sw.read(file(DEEP, "in.ptb"))
    (tree,) = doc.trees
    assert written([doc], "ptb") == DEEP + "\n"
    assert pickle.loads(pickle.dumps(tree)) == copy.deepcopy(doc).trees[0] == tree.bare()
    assert len(tree.spans()) == 10_000


@pytest.mark.parametrize("format", ["jsonl", "conllu", "conll", "brackets"])
def test_trees_survive_other_formats(file, written, format):
    docs = sw.read(EXAMPLES / "trees.ptb")
    text = written(docs, format)
    again = sw.read(file(text, "again"))
    assert [(doc.words, doc.trees) for doc in again] == [(doc.words, doc.trees) for doc in docs]
    assert written(again, format) == text


def test_a_new_tree_replaces_its_comment(file, written):
    rows = "1-2\tdu" + "\t_" * 8 + "\n1\tde" + "\t_" * 8 + "\n2\tle" + "\t_" * 8 + "\n\n"
    (doc,) = sw.read(file("# constituency = (not this\n# text = du\n" + rows, "in.conllu"))
    assert doc.trees is None
    doc.trees = [Tree.parse("(PP de le)")]
    assert written([doc], None) == "# text = du\n# constituency = (PP de le)\n" + rows


def test_trees_in_jsonl(file):
    def read(**record):
        return sw.read(file(json.dumps(record), "in.jsonl"))[0]

    doc = read(text="Hi. Go", trees=["(S (UH Hi) (. .))", "(S (VB Go))"])
    assert [sentence.text for sentence in doc.sentences] == ["Hi.", "Go"]
    assert doc.tags == ["UH", ".", "VB"]
    assert read(text="x", trees=["oak", "elm"]).meta == {"trees": ["oak", "elm"]}
    with pytest.raises(sw.CorpusError, match=r'in.jsonl:1: .* not the "tokens"'):
        read(tokens=["a"], trees=["(S (A b))"])
    with pytest.raises(sw.CorpusError, match=r"in.jsonl:1: .* never ends"):
        read(trees=["(S (A b)"])


def test_layers_are_not_dropped_in_silence(written):
    doc = sw.read(EXAMPLES / "trees.ptb")[2]
    (mapped,) = sw.tagset("penn").convert([doc], "universal12")
    assert "(NP-SBJ-1 (DET The) (NOUN letter))" in written([mapped], None)
    doc.token_layers["lemma"] = doc.words
    assert json.loads(written([doc], None))["trees"] == [str(doc.trees[0])]
    with pytest.raises(sw.CorpusError, match="no constituency tree"):
        written([sw.Doc("Hi")], "ptb")


def test_a_treebank_round_trips(data, written):
    path = data / "propbank-ewt/dev.ptb.gz"
    assert written(sw.read(path), None) == gzip.decompress(path.read_bytes()).decode()

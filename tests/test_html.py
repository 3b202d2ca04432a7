"""Docs as HTML, in files and notebooks."""

import re
from html.parser import HTMLParser

import pytest
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.doc import Choice, FrameLayer, Span, SpanLayer, pairs
from spanwright.drawing import html
from spanwright.trees import Tree


class Page(HTMLParser):
    """Checks that elements nest, and gathers their names and texts."""

    def __init__(self, markup):
        super().__init__()
        self.open, self.elements = [], []
        self.feed(markup)
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.elements.append({**dict(attributes), "tag": tag, "text": ""})
        if tag != "meta":
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        if self.open and self.open[-1].get("class") != "sw-label":
            for element in self.open:
                element["text"] += data

    def all(self, tag, field="text"):
        return [element[field] for element in self.elements if element["tag"] == tag]


def with_every_layer(word):
    doc = sw.Doc.from_words([word, word], head=["0", "1"], deprel=[word] * 2, **{word: [word] * 2})
    both = SpanLayer(doc.offsets, [word, word])
    doc.span_layers = dict.fromkeys(["spans", "coref", "links", word], both)
    doc.frame_layer = FrameLayer(both, both, pairs([0, 2, 2, 2]).ravel()[:3])
    doc.trees = [Tree(word, [Tree(word, [word]), Tree(word, [word])])]
    doc.choices, doc.meta = {word: Choice([word], [0.5])}, {word: word}
    return doc


def test_every_layer_is_shown():
    assert Page(html.fragment(with_every_layer("senses"))).all("details", "data-name") == [
        "Classes", "Entities", "Links", "Senses", "Coreference", "Fields", "Dependencies", "Roles",
        "Words", "Constituents",
    ]  # fmt: skip


def test_markup_stays_text(written):
    word = "\"'><img src=x onerror=alert(1)></svg><script>&amp;\x00\ud800"
    doc = with_every_layer(word)
    for markup in written([doc], "html"), doc._repr_html_(), html.fragment(doc, explained=[word]):
        page = Page(markup)
        assert not page.all("img") + page.all("script")
        assert not any("onerror" in element for element in page.elements)
        assert word[:-2] + "��" in page.all("mark")


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 10)).map(sorted), max_size=14))
def test_any_spans_keep_the_text_and_all_appear(ranges):
    text = "a<c&efghij"
    page = Page(html.marked(text, [Span(text[a:b], a, b, "X") for a, b in ranges]))
    assert page.all("p")[0].split("\n")[0] == text
    assert sorted(page.all("mark")) == sorted(text[a:b] for a, b in ranges)


@pytest.mark.parametrize(
    "name", ["test.conll", "treebank.conllu", "trees.ptb", "tickets.csv", "roles.gold_conll", "stories.conllu", "links.jsonl", "recipe.txt"]
)  # fmt: skip
def test_a_file_holds_every_doc_and_needs_no_other(name, tmp_path):
    docs = sw.read(EXAMPLES / name)[:20]
    sw.write([*docs, sw.Doc("")], tmp_path / "out.html")
    markup = (tmp_path / "out.html").read_text("utf-8")
    assert len(Page(markup).all("article")) == len(docs) + 1
    assert not re.search(r"src=|href=|url\(|@import", markup)


def test_right_to_left_trees_start_at_the_right():
    for words, sign in (["one", "two"], 1), (["שלום", "עולם"], -1):
        for item in Tree("S", words), sw.Doc.from_words(words, head=["0", "1"]):
            page = Page(item._repr_html_())
            x = dict(zip(page.all("text"), map(int, page.all("text", "x")), strict=True))
            assert sign * (x[words[1]] - x[words[0]]) > 0


def test_heads_in_a_circle_are_reported_in_place():
    assert "circle" in html.fragment(sw.Doc.from_words(["a", "b"], head=["2", "1"]))


def test_notebook_output_is_bounded():
    words = ["word"] * 50_000
    doc, tree = sw.Doc.from_words(words, head=["0"] * len(words), tags=words), Tree("S", words)
    doc.span_layers["spans"], doc.trees = SpanLayer(doc.offsets, words), [tree]
    assert "first 3,000 of 249,999 characters" in doc._repr_html_()
    assert len(doc._repr_html_()) < 300_000
    assert "over 3,000 nodes" in tree._repr_html_()
    assert tree._repr_svg_() is None


def test_notebook_styles_touch_nothing_else():
    (css,) = Page(sw.Doc("a")._repr_html_()).all("style")
    for selectors in re.findall(r"([^{}]+)\{", re.sub(r"(?s)/\*.*?\*/|\([^()]*\)", "", css)):
        assert all(".sw" in selector for selector in selectors.split(",")), selectors

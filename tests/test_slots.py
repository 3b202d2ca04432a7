"""The language of slot patterns, and its matcher."""

import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright import spans
from spanwright.doc import pairs
from spanwright.facts.slots import SlotPatterns

WORDS = "Acme Labs hired Ana Silva as a senior cook on 2021-03-04"


@pytest.fixture
def doc():
    doc = sw.Doc.from_words(
        WORDS.split(),
        upos=re.split(" ", "PROPN PROPN VERB PROPN PROPN ADP DET ADJ NOUN ADP NUM"),
        lemma=WORDS.replace("hired", "hire").split(),
        head=[2, 3, 0, 3, 4, 9, 9, 9, 3, 11, 3],
        deprel=re.split(" ", "compound nsubj root obj flat case det amod obl case obl"),
    )
    doc.span_layers["spans"] = spans.of_tokens(doc, pairs([0, 2, 3, 5]), ["ORG", "PER"])
    return doc


def found(patterns, doc):
    return [{k: x.text for k, x in m.slots.items()} for m in SlotPatterns(patterns).matches(doc)]


@pytest.mark.parametrize(
    ("pattern", "slots"),
    [
        ("A=[ORG] [lemma=hire upos!=NOUN] B=[PER|LOC]", [{"A": "Acme Labs", "B": "Ana Silva"}]),
        ("AS (a | the)? A=([ADJ]* [NOUN]) B=[ADJ]?", [{"A": "senior cook"}]),
        ("A=[case=capital]+", [{"A": "Acme Labs"}, {"A": "Ana Silva"}]),
        ("as A=[]{1,2}", [{"A": "a senior"}]),
        ("A=[ADP] ![DET]", [{"A": "on"}]),
        ("on A=[DATE]", [{"A": "2021-03-04"}]),
        ("A=(senior | senior cook)", [{"A": "senior cook"}]),
        ("V=[VERB] { nsubj: A=[]; obl: B=[] { case: as } }", [{"V": "hired", "A": "Acme Labs", "B": "a senior cook"}]),
        ("hired { obl: A=[]; obl: B=[]; iobj?: C=[] }", [{"A": "a senior cook", "B": "2021-03-04"}]),
        ("hired { obj: A=[PER]; !nsubj: [ORG] }", []),
        ("hired {\n  obj|iobj: A=[PER];  # who\n\n  obl: [DATE];\n}", [{"A": "Ana Silva"}]),
        ("A=[PER]\nunless: hired [PER]", []),
        ("A=[PER]\nunless x: B=hired [PER]", [{"A": "Ana Silva"}]),
        ("A=[PER]\nx: A=silva", [{"A": "Ana Silva"}]),
    ],
)  # fmt: skip
def test_patterns(doc, pattern, slots):
    assert found(f"x: {pattern}", doc) == slots


def test_a_match_says_where_it_is_and_where_it_came_from(doc, file):
    text = "\ufeff# Jobs\r\nlist job = cook,\r\n  Senior cook\r\nlet a = a | an\r\njob: <a> JOB=<job>\r\n"
    path = file(text, "jobs.slots")
    span = sw.Span("senior cook", 31, 42, "JOB")
    assert SlotPatterns(path).matches(doc) == [("job", {"JOB": span}, {"JOB": (7, 9)}, f"{path}:5")]


def test_a_word_matches_however_it_was_tokenised():
    doc = sw.Doc.from_sentences([(["Co", "-", "owner", "a", "part"], "Co-owner a part")])
    assert found("x: A=(co-owner | apart)", doc) == [{"A": "Co-owner"}]


def test_layers_are_those_that_are_read(doc):
    assert SlotPatterns("x: on A=[DATE]").layers == set()
    patterns = SlotPatterns("x: [lemma=be] { nsubj: A=[PER]; obj: [xpos=NN] }")
    assert patterns.layers == {"lemma", "dependencies", "spans", "xpos"}
    with pytest.raises(sw.CorpusError, match="read xpos, which this Doc lacks"):
        patterns.matches(doc)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("A=[PER]", "expected a name and a colon"), ("x: [PER]", "has no slot"),
        ("x: A=(a b", r"expected \)"), ("x: A=a)", "Check the brackets"),
        ("x: A=PER", "needs brackets"), ("x: A=<job>", "not defined"),
        ("x: A=[lema=be]", "Did you mean 'lemma'"), ("x: A=[upos=NN]", "upos is never"),
        ("x: a { dobj: A=[] }", "Did you mean 'obj'"), ("x: a { obj: A=[] obl: b }", "put ; between"),
        ("x: A=a{3,1}", "allows nothing"), ("x: A=a ?", "must touch"),
        ("list a = b | c", "write `let`"), ("unless y: a", "no pattern is named y"),
        ("x: A=(a{99}){99}", "over 2,000 parts"), ("x: A=" + "(" * 999, "levels deep"),
    ],
)  # fmt: skip
def test_errors_name_the_line_and_the_cause(line, message):
    with pytest.raises(sw.TemplateError, match=f"^<patterns>:3: .*{message}"):
        SlotPatterns(f"fine: A=a\n\n{line}\n")


@given(st.lists(st.sampled_from([*'()[]{}|?*+!=;,"#: \n', "A=", "a", "obj:", "PER", "{2}"])))
def test_any_text_is_read_or_refused(pieces):
    try:
        patterns = SlotPatterns("x: A=" + "".join(pieces))
    except sw.TemplateError:
        return
    if not patterns.layers:
        patterns.matches(sw.Doc.from_words(["a", "a", ","]))


EXPRESSIONS = st.recursive(
    st.sampled_from("ab"),
    lambda inner: (
        st.builds("({} {})".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("({}{})".format, inner, st.sampled_from(["?", "*", "+", "{2}", "{1,2}"]))
    ),
    max_leaves=5,
)


@given(EXPRESSIONS, st.text("ab", min_size=1, max_size=7))
def test_matches_are_the_leftmost_and_longest(expression, letters):
    whole, expected, start = re.compile(expression.replace(" ", "")).fullmatch, [], 0
    while start < len(letters):
        ends = [end for end in range(start + 1, len(letters) + 1) if whole(letters, start, end)]
        expected += [(start, ends[-1])] if ends else []
        start = max(ends, default=start + 1)
    matches = SlotPatterns(f"x: A={expression}").matches(sw.Doc.from_words(list(letters)))
    assert [match.tokens["A"] for match in matches] == expected


@pytest.mark.parametrize("pattern", ["A=(a* a*)* b", "A=a ([]* b)?", "A=a !([]* b)", "a { dep: A=[] }"])  # fmt: skip
def test_time_is_linear_in_a_sentence(pattern):
    size = 3000
    doc = sw.Doc.from_words(["a"] * size, head=range(size), deprel=["dep"] * size)
    started = time.process_time()
    SlotPatterns(f"x: {pattern}").matches(doc)
    assert time.process_time() - started < 4

"""CRF++ and Wapiti templates, against an oracle that expands them to strings."""

import re
import string
from collections import Counter

import numpy as np
import pytest
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.arrays import bounds_of
from spanwright.features.attributes import Attributes
from spanwright.features.expressions import Expression
from spanwright.features.extract import Extraction
from spanwright.features.plan import Plan
from spanwright.features.recipe import read_templates
from spanwright.features.templates import parse_templates
from spanwright.strings import Strings
from spanwright.unicode import prepare

CLASSES = {
    "a": string.ascii_letters,
    "d": string.digits,
    "l": string.ascii_lowercase,
    "p": string.punctuation,
    "s": string.whitespace,
    "u": string.ascii_uppercase,
    "w": string.ascii_letters + string.digits,
}
ROWS = "we P B-NP\nrun V B-VP\n\na D B-NP\nrun N I-NP\n\n" * 3


def first_match(pattern, word):
    """Wapiti's search, by Python's: a star takes as few characters as it can."""

    def python(found):
        text = found[0]
        if text[1:].lower() in CLASSES:
            return f"[{'^' * text[1].isupper()}{re.escape(CLASSES[text[1].lower()])}]"
        anchors = (text, found.start()) in (("^", 0), ("$", len(pattern) - 1))
        return "*?" if text == "*" else text if anchors or text in ".?" else re.escape(text[-1])

    return re.search(re.sub(r"\\?.", python, pattern), word)


def expanded(line, sentence, t):
    def value(macro):
        command, absolute, row, column, pattern = macro.groups()
        at = t + int(row) if not absolute else int(row) + (len(sentence) if "-" in row else -1)
        if not 0 <= at < len(sentence):
            distance = at if at < 0 else at - len(sentence) + 1
            return f"_B{np.sign(distance) if pattern or absolute else distance:+}"
        cell = sentence[at][int(column)]
        if pattern:
            found = first_match(pattern, cell)
            cell = str(bool(found)) if command in "tT" else found[0] if found else ""
        return cell.lower() if command in "XM" else cell

    macros = r'%(\w)\[ *(@?)([-+]?\d+),(\d+)(?:,"((?:\\.|[^"])*)")?]'
    return line[0].lower() + re.sub(macros, value, line[1:])


def matrix(features):
    """How often each token has each feature, and a bias."""
    names = sorted(set().union(*features))
    return np.array([[1, *map(Counter(some).__getitem__, names)] for some in features], float)


def translated(features):
    return list(map(str, read_templates(features, {}, "word[0]")))


@pytest.mark.parametrize(
    "text",
    [
        "U00:%x[0,0]\nU01:%x[-1,1]\nU02:%x[1,0]",
        "U:%x[-3,0]\nU1:%x[2,1]\nB:%x[-2,1]",
        "U05:%x[-1,0]/%x[0,0]\nU06:%x[-2,1]/%x[0,1] and %x[3,1]\nB7:%x[-3,0]/%x[-2,1]",
        "U:%x[-2,0]/%x[-2,1]\nU\nB9",
        "U:%x[-2,0]\nU:%x[-1,0]\nu:%x[1,0]\n*:%x[0,0]",
        "U:%x[-1,0]/%x[0,1]\nU:%x[1,0]/%x[0,1]",
        "U:%x[-1,0]/%x[0,0]\nU:%x[0,0]/%x[1,0]",
        "*:%x[0,0]\n*:%x[1,1]\n*:%X[-1,0]",
        "U:%x[0,0]/%x[0,1]\nU:%x[1,0]-%x[1,1]",
        "u:%X[ 0,0]\nb:%X[+1,1]",
        "u1:%x[@1,0]\nu2:%x[@-1,1]/%x[0,1]\nb3:%x[@3,1]\nu4:%x[@-4,0]\nu5:%x[@0,0]",
        "u:%x[@1,0]\nu:%x[@2,0]\nu:%x[0,0]",
        '*:%t[0,0,"^\\u"]\nu:%T[-1,0,"^\\l*$"]/%m[0,1,".$"]',
        'u:%m[0,0,"^.?"]\nu2:%M[1,0,"\\a"]\nu3:%t[-2,0,"[#&|\\"]"]',
        'u:%t[0,0,"\\d"]\nu:%t[0,0,"\\p"]',
    ],
)
def test_the_features_can_say_what_the_strings_can_and_no_more(text):
    rng, words, tags = np.random.default_rng(0), ["a", "A", "ab", "B2", "c.", '[#&|"]'], ["a", "Nb"]
    sentences = [
        [(words[rng.integers(6)], tags[rng.integers(2)]) for _ in range(length)]
        for length in rng.integers(1, 8, 150)
    ]
    positions, types = Strings.of(
        *zip(*(row for s in sentences for row in s), strict=True)
    ).distinct()
    templates, bounds = read_templates(text, {}, ""), bounds_of(map(len, sentences))
    assert parse_templates(map(str, templates)) == templates
    for pairwise, starts in (False, "uU*"), (True, "bB*"):
        lines = [line for line in text.splitlines() if line[0] in starts]
        theirs = matrix(
            [[expanded(x, s, t) for x in lines] for s in sentences for t in range(len(s))]
        )
        plan = Plan([t for t in templates if t.pairwise == pairwise], {}, ["2"])
        completed = plan.attributes.complete(types)
        found = Extraction(plan, completed, positions, bounds, bounds[-1], 10**6, min_joint=1)
        ours = matrix(found.features.tolist())
        ranks = set(map(np.linalg.matrix_rank, (ours, theirs, np.hstack([ours, theirs]))))
        assert len(ranks) == 1
        assert ranks.pop() < len(ours) / 2


ITEMS = [*"ab.+", r"\.", r"\*", r"\\", r"\$", r"\^", *(f"\\{c}" for c in "adlpsuwADLPSUW")]


@given(
    st.sampled_from(["", "^"]),
    st.lists(st.tuples(st.sampled_from(ITEMS), st.sampled_from(["", "*", "?"])), max_size=5),
    st.sampled_from(["", "$", "$a", "a^"]),
    st.lists(st.text("aabB1 .*+$^\\_", max_size=7), min_size=1),
)
def test_patterns_match_as_in_wapiti(start, steps, end, words):
    pattern, strings = start + "".join(map("".join, steps)) + end, Strings.of(words)
    prepare(*strings)
    found = Expression(pattern).search(strings)
    for word, span, first in zip(words, found, strings.offsets[:, 0], strict=True):
        match = first_match(pattern, word)
        assert tuple(span) == (tuple(first + match.span()) if match else (-1, -1))


@pytest.mark.parametrize(
    ("attribute", "word", "value"),
    [
        (r'test("^\u\l*$")', "Éte\u0301", "true"),
        (r'test("^\a*$")', "हिन्दी", "true"),
        (r'test("\p")', "北京", "false"),
        (r'match("\p")', "a€", "€"),
        (r'match(".?.?$")', "x" * 500 + "né", "né"),
        (r'match("^..").lower', "ÉTÉ", "ét"),
        (r'match("\d\d*")', "a123", "1"),
        (r'match("\d")', "abc", ""),
        (f'test("{"a*a?" * 90}b")', "a" * 100_000, "false"),
    ],
    ids=lambda text: text[:20],
)
def test_patterns_read_characters_and_never_backtrack(attribute, word, value):
    (template,) = parse_templates([f"{attribute}[0]"])
    attributes, zero = Attributes([template.atoms[0].attribute], {}), np.zeros(1, np.int64)
    assert attributes.spell(attributes.complete(Strings.of([word])), zero, zero).column() == [value]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["B"], ["bias"]),
        (["*"], ["bias"]),
        (["U00:%x[0,0]\n", "B\n"], ["word[0]"]),
        (["\ufeffU:%x[0,1]  # not %x[1,0]", "", " # %x[9,9]"], ["$2[0]"]),
        (["U#1:%x[0,0]#%x[0,1]"], ["word[0] & $2[0]"]),
        (["u:%x[0,0]#%x[0,1]"], ["word[0]"]),
        (["U:%x[-1,0]", "U:%x[1,0]", "U:%x[1,0]"], ["word{-1,1}"]),
        (["U:%x[-2,0]", "U1:%x[-1,0]"], ["word[-2]", "word[-1]"]),
        (["*:%X[@-1,0]"], ["lower[@-1]", "transition & lower[@-1]"]),
        (["default", "bias", "shape[1] # 5%", "B:%x[0,1]"],
         ["word[0]", "bias", "shape[1]", "transition & $2[0]"]),
        (['test("%x[0,0]")[0]', "bias # U:%x[0,0]"], ['test("%x[0,0]")[0]', "bias"]),
    ],
)  # fmt: skip
def test_translations(lines, expected):
    assert translated(lines) == expected


def test_files_from_windows(file):
    path = file("\ufeff# Unigram\r\nU00:%x[0,0] \r\n\r\nB\r\n", "template")
    assert translated(path) == translated("U00:%x[0,0]") == ["word[0]"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("U:%x[0,2]", "column 2 holds the labels.* use 0, 1"),
        ("U:%x[0,3]", "no column 3: the data has 3 columns"),
        ("U:%x[0]", r"cannot read '%x\[0]'"),
        ("U:%x[0,-1]", "cannot read"),
        ("U:%y[0,0]", "cannot read"),
        ("U:%t[0,0]", "cannot read"),
        ('U:%x[0,0,"a"]', "cannot read"),
        ('U:%m[0,0,"a]', "cannot read"),
        ("U100%:%x[0,0]", "Each % starts a macro"),
        ("T:%x[0,0]", "Start it with U"),
        ("Template", "cannot read 'Template'"),
        ('U:%t[0,0,"a**"]', "nothing to repeat"),
        (f'U:%t[0,0,"{"a" * 201}"]', "at most 200"),
        ("U:%x[51,0]", "too far"),
        ("B:" + "%x[0,0]" * 9, "9 macros, but the limit is 8"),
        ("word[0] | word[1] & word[2]", "equally many parts"),
        ("word[0] | word[1..2]", "one template"),
    ],
)
def test_errors_name_the_line(line, message, file):
    with pytest.raises(sw.TemplateError, match=f"template:3: .*{message}"):
        sw.train("spans", file(ROWS), features=file(f"B\nU0:%x[0,0]\n{line}\n", "template"))


def test_the_limit_counts_labels_and_pairs_apart():
    lines = [f"*{n}:%x[0,{n}]" for n in range(501)]
    assert len(translated(lines[:500])) == 1000
    with pytest.raises(sw.TemplateError, match=r"features:501: .*more than 500"):
        translated(lines)


def test_likely_surprises_are_told(file):
    with pytest.warns(sw.DataWarning, match="no B line"):
        sw.train("tag", file(ROWS), features="U:%x[0,0]")
    sw.train("tag", file(ROWS), features="U:%x[0,0]", learner="logistic")
    for pattern in r"^\d+$", "[A-Z]", r"\d{4}", "(Mr|Ms)":
        with pytest.warns(sw.DataWarning, match=r"features:1: .*plain characters"):
            translated([f'u:%t[0,0,"{pattern}"]'])


def templates_of(model):
    (annotator,) = model.annotators.values()
    return list(map(str, annotator.network.recipe.templates))


def test_columns_count_as_the_file_has_them(file):
    features = ["U:%x[0,1]/%x[0,2]", "B"]
    numbered = file("".join(f"1 we P B-NP\n2 {x} V B-VP\n3 it P B-NP\n\n" for x in "abc"))
    assert templates_of(sw.train("spans", numbered, features=features)) == ["word[0] & $3[0]"]
    stream = iter(sw.read(numbered))
    assert sw.train("spans", stream, features=features).info["tokens"] == 9
    with pytest.raises(sw.TemplateError, match=r"column 2 holds the labels.* use 0, 1, 3"):
        sw.train("tag", numbered, features=features, label=3)
    treebank = file("1\tran\trun\tVERB\tVBD\t_\t0\troot\t_\t_\n\n", "in.conllu")
    assert templates_of(sw.train("tag", treebank, features=features)) == ["word[0] & $lemma[0]"]
    words, columns = [["run"]] * 4, {"case": [["x"]] * 4, "pos": [["V"], ["N"]] * 2}
    model = sw.train("tag", words, [["A"], ["B"]] * 2, columns=columns, features=features)
    assert model.predict(words, columns=columns) == [["A"], ["B"]] * 2
    assert sw.compare("spans", numbered, features=features, folds=3, learners=["crf"], ablate=True)


def test_a_saved_model_needs_nothing_else(tmp_path):
    features = ["*:%X[0,0]", 'u1:%M[0,0,".?.?$"]', 'b:%t[0,0,"^\\d"]', 'u:%t[@1,0,"#"]']
    features += ["U2:%x[-1,0]/%x[0,0]", "U2:%x[0,0]/%x[1,0]", "U3:%x[-2,0]", "U4:%x[@-1,0]"]
    model = sw.train("spans", EXAMPLES / "train.conll", features=features)
    model.save(tmp_path / "m.sw")
    loaded, words = sw.load(tmp_path / "m.sw"), [["2", "cups", "plain", "flour"], [], ["salt"]]
    assert templates_of(loaded) == templates_of(model)
    assert loaded.predict(words)[0] == ["B-AMOUNT", "B-UNIT", "B-FOOD", "I-FOOD"]
    for ours, theirs in zip(loaded.marginals(words), model.marginals(words), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    named = {e.name for d in loaded.explain("2 cups plain flour").decisions for e in d.evidence}
    assert 'match(".?.?$").lower[0]=ps' in named
    assert "the recall setting" not in named  # The features account for the whole margin.


def test_other_tasks_take_the_same_attributes():
    features = ['match(".$"){-9..9}', "lower[@1]", "lower[-1] | lower[1]", 'test("\\d")[0]']
    texts, labels = ["a bass sings", "the bass swims 2"] * 3, ["music", "fish"] * 3
    for task, items in ("classify", texts), ("sense", [(text, "bass") for text in texts]):
        assert sw.train(task, items, labels, features=features).predict(items) == labels


def test_the_usual_chunking_template_is_as_accurate_as_in_crfpp(data):
    shapes = [(0, 1, range(-2, 3)), (0, 2, (-1, 0)), *((1, n, range(-2, 4 - n)) for n in (1, 2, 3))]
    bodies = [
        "/".join(f"%x[{first + n},{column}]" for n in range(size))
        for column, size, firsts in shapes
        for first in firsts
    ]
    features = [*(f"U{n:02}:{body}" for n, body in enumerate(bodies)), "B"]
    model = sw.train("spans", data / "conll2000/train.txt.gz", features=features)
    assert sw.evaluate(model, data / "conll2000/test.txt.gz").score > 0.937

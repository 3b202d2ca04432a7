"""Gazetteers, regular expressions, word vectors and clusters."""

import json
import pickle
import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import spanwright as sw
from spanwright.features.matching import WordList
from spanwright.features.vector_files import read_vectors
from spanwright.strings import Strings


def found(model, text):
    return [(span.text, span.label) for span in model(text).spans]


def test_rules_need_no_training(file):
    cities = file(
        "\ufeffNew York\r\nNew York Times\tORG\n\n# a remark\nSt. John's \nZürich\nUS\n", "city.txt"
    )
    patterns = file("\\d{5}(-\\d{4})?\tZIP\nno\\. (?P<span>\\d+)\tNUMBER\n", "p.txt")
    model = pickle.loads(pickle.dumps(sw.rules(gazetteer=cities, patterns=patterns)))
    text = "The New  York Times, New York-based, tells us: St. John's 10001-1234, no. 7, 1234567, Zu\u0308rich"
    assert found(model, text) == [
        ("New  York Times", "ORG"), ("New York", "city"), ("St. John's", "city"),
        ("10001-1234", "ZIP"), ("7", "NUMBER"), ("Zu\u0308rich", "city"),
    ]  # fmt: skip
    assert model.predict([[], ["in", "New", "York"]]) == [[], ["O", "B-city", "I-city"]]
    assert found(sw.rules(gazetteer={"FOOD": ["olive oil"]}), "Olive OIL") == [
        ("Olive OIL", "FOOD")
    ]
    assert sw.evaluate(model, [["US", "x"]], [["B-city", "B-city"]]).total == (1, 1, 2)


def test_entries_keep_their_words_apart_and_take_any_quotes():
    model = sw.rules(gazetteer={"X": ["a part", "McDonald's", "U.S. A"]})
    assert found(model, "apart, a  part, McDonald’s, U.S.A") == [
        ("a  part", "X"),
        ("McDonald’s", "X"),
        ("U.S.A", "X"),
    ]
    with pytest.raises(sw.SpanwrightError, match="does not take once"):
        model.using(once="X")
    with pytest.raises(sw.CorpusError, match="must be a string"):
        sw.rules(patterns={"X": re.compile("a", re.IGNORECASE)})


def test_clusters_tell_cases_apart(file):
    clusters, words = file("00\tus\n11\tUS\n11\tOslo\n", "c.txt"), [["us"], ["US"]]
    model = sw.train("tag", words, [["A"], ["B"]], vectors=clusters, features=["cluster[0]"])
    assert model.predict([*words, ["Us"], ["oslo"]]) == [["A"], ["B"], ["A"], ["B"]]


PHRASES = st.lists(st.sampled_from(["a", "B", "-", "cd"]), min_size=1, max_size=3)


@given(
    st.lists(PHRASES, min_size=1, max_size=5),
    st.lists(st.sampled_from(["a", "b", "-", "CD", "x"]), max_size=9),
)
def test_a_gazetteer_takes_the_longest_match_from_the_left(entries, words):
    known, expected, start = {" ".join(entry).lower() for entry in entries}, [], 0
    while start < len(words):
        ends = [
            end
            for end in range(start + 1, len(words) + 1)
            if " ".join(words[start:end]).lower() in known
        ]
        expected += [(start, end, "X") for end in ends[-1:]]
        start = max([start + 1, *ends])
    gazetteer = WordList.of(list(map(" ".join, entries)), ["X"] * len(entries))
    assert gazetteer.match(Strings.of(words), np.array([0, len(words)]), True).listed() == expected


def test_a_million_entries():
    model = sw.rules(gazetteer={"X": (f"item {n} b" for n in range(1_000_000))})
    assert found(model, "item 999999 b, item 1000000 b") == [("item 999999 b", "X")]


RNG = random.Random(0)
NONSENSE = ["".join(RNG.choices("abcdefgh", k=7)) for _ in range(240)]
LABELS = [["B-X" if n % 2 else "O"] for n in range(240)]


def vector_lines():
    rng = np.random.default_rng(0)
    return "".join(
        f"{w} {n % 2 - 0.5} {rng.normal(0, 0.2):.3f} {rng.normal(0, 0.2):.3f} \n"
        for n, w in enumerate(NONSENSE)
    )


@pytest.mark.parametrize(
    ("option", "content", "learner"),
    [
        *(
            ("vectors", vector_lines(), learner)
            for learner in ("crf", "crf-lbfgs", "perceptron", "memm")
        ),
        ("vectors", "240 3\n" + vector_lines().replace("\n", "\r\n"), "crf"),
        (
            "vectors",
            "".join(f"{n % 2}01{n % 3 // 2}\t{w}\t5\n" for n, w in enumerate(NONSENSE)),
            "crf",
        ),
        ("gazetteer", "\n".join(NONSENSE[1::2]), "crf"),
        ("patterns", "|".join(NONSENSE[1::2]), "bayes"),
    ],
    ids=lambda value: value[:12],
)
def test_a_saved_model_knows_words_that_training_never_saw(file, option, content, learner):
    path, words = file(content, "resource.txt"), [[word] for word in NONSENSE]
    model = sw.train("spans", words[:200], LABELS[:200], learner=learner, **{option: path})
    path.unlink()
    model = pickle.loads(pickle.dumps(model))
    assert sw.evaluate(model, words[200:], LABELS[200:]).score > 92
    (decision,) = model.explain(NONSENSE[201]).decisions
    assert sum(item.difference for item in decision.evidence) == pytest.approx(
        decision.margin, abs=2e-3
    )


@pytest.mark.parametrize(
    "tokenizer",
    [
        {
            "model": {
                "continuing_subword_prefix": "##",
                "vocab": {"Oslo": 0, "play": 1, "##ing": 2, "é": 3},
            }
        },
        {
            "model": {"vocab": [["▁Oslo", 0], ["▁play", 0], ["ing", 0], ["▁é", 0]]},
            "pre_tokenizer": None,
        },
        {
            "model": {"vocab": {"ĠOslo": 0, "Ġplay": 1, "ing": 2, "ĠÃ©": 3, "Ã": 4}},
            "pre_tokenizer": {"type": "ByteLevel"},
        },
    ],
)
def test_a_words_vector_is_the_mean_of_its_pieces(file, tokenizer):
    folder = file(json.dumps(tokenizer), "tokenizer.json").parent
    save_file(
        {"m.word_embeddings.weight": np.eye(5, dtype=np.float16)}, folder / "model.safetensors"
    )
    table, words = read_vectors(folder), ["Oslo", "oslo", "PLAY", "playing", "é", "zz"]
    out = np.zeros((len(words), table.size), np.float32)
    table.embed(Strings.of(words), out)
    a, b, c, d = table.matrix * table.scale
    np.testing.assert_allclose(out, [a, a, b, (b + c) / 2, d, 0 * a], atol=1e-6)


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("vectors", "a 1 2\nb 1\n", "r.txt:2: expected a word and 2 numbers"),
        ("vectors", "a 1 2\nb 1 nan\n", "r.txt:2: expected"),
        ("vectors", "a,1,2\n", "r.txt:1: expected a word and some numbers"),
        ("vectors", "", "there are no vectors"),
        ("gazetteer", "a\tX\t1\n", "r.txt:1: .*more than two columns"),
        ("vectors", "a 1 2\nb 2 1 5\n", "r.txt:2: expected"),
        ("gazetteer", "Oslo,LOC\nRome,LOC\n", "follow a comma"),
        ("gazetteer", '"Oslo"\t"LOC"\n', "in quotes"),
        ("gazetteer", "LOC\tOslo\nLOC\tRome\nORG\tAcme\n", "come first"),
        ("gazetteer", "\n", "is empty"),
        ("patterns", "a\n(b\tX\n", r"r.txt:2: '\(b' is not a regular expression"),
    ],
)
def test_errors_name_the_line(file, option, content, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.train("spans", [["a"]], [["B-X"]], **{option: file(content, "r.txt")})

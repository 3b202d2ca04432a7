"""Templates, attributes and scores, against a slow and obvious feature function."""

from itertools import product

import numpy as np
import pytest

import spanwright as sw
from spanwright.arrays import bounds_of
from spanwright.features import scorer
from spanwright.features.attributes import Attributes
from spanwright.features.extract import Extraction
from spanwright.features.plan import Plan
from spanwright.features.templates import Attribute, parse_templates
from spanwright.strings import Strings
from spanwright.weights import Weights

FUNCTIONS = {"vowels": lambda word: sum(c in "aeiou" for c in word)}
TEMPLATES = """bias
word[0]
lower[-2..2]
suffix2[-1,1] & prefix1[0]
lower{-3..-1}
lower{1,2} & word[0]
lower[1] & prefix1[1]
edge[-1]
edge[1] & $pos[0]
$pos.lower[-1]
vowels[0] & $pos.vowels[1]"""
ORACLES = {
    **FUNCTIONS,
    "word": str,
    "lower": str.lower,
    "suffix2": lambda word: word.lower()[-2:],
    "prefix1": lambda word: word.lower()[:1],
    "edge": lambda word: "",
}


def attribute(name, word):
    attributes = Attributes([Attribute(name)], {})
    zero = np.zeros(1, np.int64)
    return attributes.spell(attributes.complete(Strings.of([word])), zero, zero).column()[0]


@pytest.mark.parametrize(
    ("name", "word", "value"),
    [
        ("word", "Cafe\u0301", "Café"),
        ("lower", "ÉCOLE", "école"),
        ("lower", "N’T", "n't"),
        ("lower", "ΟΔΟΣ", "οδοσ"),
        ("lower", "x" * 500, "x" * 100),
        ("prefix3", "Да", "да"),
        ("suffix3", "x" * 500 + "ING", "ing"),
        ("shape", "McDonald's", "XxXx'x"),
        ("shape", "€1,200", "$d,d"),
        ("shape", "東京タワーへ", "字アあ"),
        ("shape", "हिन्दी", "o"),
        ("pattern", "Chicago-2027", "Xxxxx-dddd"),
        ("case", "Oslo", "Xx"),
        ("case", "NATO", "XX"),
        ("case", "iPhone", "xM"),
        ("case", "@bob", "xx"),
        ("case", "42", "--"),
        ("hyphen", "well‐known", "1"),
        ("hyphen", "well", "0"),
        ("digits", "B2B", "1"),
        ("digits", "٣.١٤", "2"),
        ("digits", "pi", "0"),
        ("length", "four", "04"),
        ("length", "x" * 50, "20"),
        ("shape", "", ""),
    ],
)
def test_attributes(name, word, value):
    assert attribute(name, word) == value


def names_at(templates, sentence, t):
    def value(atom, offset):
        if not 0 <= t + offset < len(sentence):
            return "<s>" if offset < 0 else "</s>"
        name, column = atom.attribute
        return ORACLES[name](sentence[t + offset][bool(column)])

    return [
        (" & ".join(f"{a}={value(a, o)}" for a, o in zip(atoms, offsets, strict=True)) or "bias", f"{template} (unknown)")
        for template in templates
        for atoms in [template.atoms]
        for offsets in product(*(atom.offsets for atom in atoms))
    ]  # fmt: skip


def sample(rng, count):
    words, tags = ["a", "The", "the", "Oslo", "ran", "", "né", "x\0y", "so"], ["N", "Ve", "n"]
    lengths = rng.integers(0, 7, count)
    sentences = [
        [(words[rng.integers(9)], tags[rng.integers(3)]) for _ in range(n)] for n in lengths
    ]
    columns = [[token[i] for sentence in sentences for token in sentence] for i in range(2)]
    return sentences, Strings.of(*columns), bounds_of(lengths)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("cache_bytes", "labels"), [(1, 1), (1, 17), (1 << 20, 20)])
def test_training_and_tagging_see_the_named_features(seed, cache_bytes, labels, monkeypatch):
    monkeypatch.setattr(scorer, "CACHE_BYTES", cache_bytes)
    rng, templates = np.random.default_rng(seed), parse_templates(TEMPLATES.splitlines(), FUNCTIONS)
    sentences, tokens, bounds = sample(rng, 12)
    positions, types = tokens.distinct()
    plan = Plan(templates, FUNCTIONS)
    found = Extraction(plan, plan.attributes.complete(types), positions, bounds, bounds[12], 10**6)
    table = found.table(np.ones(len(found.counts), bool))
    row_of = {name: row for row, name in enumerate(map(table.name, range(table.row_count)))}

    def expected(sentences):
        return [
            sorted(row_of.get(name, row_of[unknown]) for name, unknown in names_at(templates, s, t))
            for s in sentences
            for t in range(len(s))
        ]

    assert len(row_of) == table.row_count
    assert np.sort(found.features).tolist() == expected(sentences)
    assert {f"word[0]={word}" for sentence in sentences for word, _ in sentence} <= set(row_of)

    weights = rng.integers(-9, 9, (table.row_count, labels)).astype(np.float32)
    model = scorer.Scorer(Plan(templates, FUNCTIONS), table, Weights.rounded(weights, labels))
    for _ in range(4):
        sentences, tokens, bounds = sample(rng, 8)
        scores = model.score(tokens, bounds)
        sums = np.array([weights[chosen].sum(axis=0) for chosen in expected(sentences)])
        np.testing.assert_array_equal(scores[:, :labels] - scores[:, :1], sums - sums[:, :1])
        assert np.sort(model.evidence(tokens, bounds)[0]).tolist() == expected(sentences)
        assert np.isneginf(scores[:, labels:]).all()


def test_too_many_features_lose_the_rarest():
    positions, types = Strings.of(["a"] * 9 + ["b"] * 5 + ["c", "d", "e"]).distinct()
    plan = Plan(parse_templates(["word[0]"]), {})
    found = Extraction(
        plan, plan.attributes.complete(types), positions, np.array([0, 17]), 17, max_rows=3
    )
    table = found.table(np.ones(len(found.counts), bool))
    assert list(map(table.name, range(1, table.row_count))) == ["word[0]=a", "word[0]=b"]


def test_templates_expand_and_print():
    lines = [
        "# a comment",
        "",
        " lower[-1..0] & $2[+1]  # why",
        "lower{-2..-1, 2}",
        "default",
        "bias",
    ]
    printed = list(map(str, parse_templates(lines, default="bias")))
    assert printed == ["lower[-1] & $2[1]", "lower[0] & $2[1]", "lower{-2..-1,2}", "bias"]
    printed += ["transition & gazetteer[0]", "cluster.prefix4[1]", "vector[-1]"]
    assert list(map(str, parse_templates(printed))) == printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lowr[0]", "Did you mean 'lower'"),
        ("suffix[0]", "Did you mean 'suffix3'"),
        ("lower", "cannot read 'lower'"),
        ("lower[2..1]", "rising range"),
        ("lower[51]", "-50 to 50"),
        ("lower[]", "as an offset"),
        ("vector[0] & word[0]", "stands alone"),
        ("lower[0] &", "cannot read ''"),
        (" & ".join(["word[0]"] * 9), "at most 8"),
        (" & ".join(["word{-50..50}"] * 8), "more than 500"),
        (" & ".join(["word[-50..50]"] * 8), "more than 500"),
    ],
)
def test_template_errors_name_the_line(line, message):
    with pytest.raises(sw.TemplateError, match=f"my.features:2: .*{message}"):
        parse_templates(["bias", line], source="my.features")

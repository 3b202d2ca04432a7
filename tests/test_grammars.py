"""Users' grammars: the notation, CKY against enumeration and NLTK, and generation."""

import math
import random
from collections import Counter
from itertools import combinations, pairwise, product

import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.trees import Tree


@pytest.fixture(scope="module")
def english():
    return sw.Grammar(EXAMPLES / "english.pcfg")


def random_rules(seed):
    """Long rules, words among categories, and unary chains without cycles."""
    chance, rules = random.Random(seed), {}
    for place, parent in enumerate("SAB"):
        sides = {
            (chance.choice("xy"),),
            *((c,) for c in "SAB"[place + 1 :] if chance.random() < 0.6),
        }
        sides |= {tuple(chance.choices("SABxy", k=chance.choice([2, 2, 3, 4]))) for _ in range(3)}
        weights = {side: chance.randint(1, 3) for side in sorted(sides)}
        rules[parent] = {side: weight / sum(weights.values()) for side, weight in weights.items()}
    lines = [
        f"{a} -> {' '.join(repr(x) if x.islower() else x for x in side)} [{p}]"
        for a in rules
        for side, p in rules[a].items()
    ]
    return rules, "\n".join(lines)


def enumerated(rules, symbol, words):
    if symbol not in rules:
        yield from [(symbol, 1)] * (words == (symbol,))
        return
    for side, p in rules[symbol].items():
        for cuts in combinations(range(1, len(words)), len(side) - 1):
            parts = [words[a:b] for a, b in pairwise((0, *cuts, len(words)))]
            for children in product(
                *(enumerated(rules, x, part) for x, part in zip(side, parts, strict=True))
            ):
                yield (
                    f"({symbol} {' '.join(t for t, _ in children)})",
                    p * math.prod(q for _, q in children),
                )


@pytest.mark.parametrize("seed", range(15))
def test_parsing_matches_enumeration(seed):
    rules, text = random_rules(seed)
    grammar = sw.Grammar(text)
    for words in (w for n in range(1, 5) for w in product(grammar.words, repeat=n)):
        trees = dict(enumerated(rules, "S", words))
        ranked = grammar.nbest(words, 100_000)
        assert grammar.count(words) == len(trees) == len(ranked)
        assert {str(x.tree): x.probability for x in ranked} == pytest.approx(trees)
        assert [x.probability for x in ranked] == pytest.approx(
            sorted(trees.values(), reverse=True)
        )
        assert grammar.probability(words) == pytest.approx(sum(trees.values()))


def test_parsing_matches_nltk(english):
    nltk = pytest.importorskip("nltk")
    theirs = nltk.PCFG.fromstring((EXAMPLES / "english.pcfg").read_text())
    assert sw.Grammar("\n".join(map(str, theirs.productions()))).rules == english.rules
    for words in english.generate(20, seed=1, max_words=12):
        (best,) = nltk.ViterbiParser(theirs).parse(words)
        assert english.nbest(words, 1)[0].probability == pytest.approx(best.prob())
        assert set(english.parse_all(words)) == {
            Tree.parse(str(t)) for t in nltk.ChartParser(theirs).parse(words)
        }


def test_garden_paths_and_centre_embedding(english):
    assert "(VP (V raced))" in str(english.parse("the horse raced past the barn"))
    (tree,) = english.parse_all("the horse raced past the barn fell")
    assert "(RC (Part raced)" in str(tree)
    assert english.count("the cat " + "that the dog " * 30 + "chased " * 30 + "fell") == 1
    assert english.count("the cat " + "that the dog " * 30 + "chased " * 29 + "fell") == 0


def test_counts_are_exact_and_ties_are_cheap():
    grammar = sw.Grammar("S -> S S | 'a'")
    assert grammar.count(["a"] * 41) == math.comb(80, 40) // 41
    assert len({x.tree for x in grammar.nbest(["a"] * 41, 50)}) == 50
    assert grammar.nbest("a")[0].probability is None
    with pytest.raises(sw.SpanwrightError, match="over 100,000 trees"):
        grammar.parse_all(["a"] * 20)
    with pytest.raises(sw.SpanwrightError, match="no probabilities"):
        grammar.probability("a")


def test_unary_cycles():
    grammar = sw.Grammar("S -> A [0.5] | 'a' [0.25] | 'b' [0.25]\nA -> S [0.8] | 'c' [0.2]")
    assert grammar.probability("a") == pytest.approx(0.25 / (1 - 0.4))
    assert [x.probability for x in grammar.nbest("a", 3)] == pytest.approx([0.25, 0.1, 0.04])
    assert str(grammar.nbest("c", 2)[1].tree) == "(S (A (S (A c))))"
    assert grammar.count("a") == math.inf
    with pytest.raises(sw.SpanwrightError, match="endlessly many"):
        grammar.parse_all("a")
    assert str(sw.Grammar("S -> S | A\nA -> S | 'a'").parse("a")) == "(S (A a))"
    assert sw.Grammar("S -> 'a' | A 'b'\nA -> A | 'a'").count("a") == 1


def test_long_sentences():
    grammar = sw.Grammar("S -> 'a' S [0.01] | 'b' [0.99]")
    assert grammar.log_probability(["a"] * 400 + ["b"]) == pytest.approx(
        400 * math.log(0.01) + math.log(0.99)
    )
    with pytest.raises(sw.SpanwrightError, match="5,000 words is too long"):
        grammar.parse(["a"] * 5000)


def test_no_parse_and_unknown_words(english):
    with pytest.raises(sw.CorpusError, match=r"no parse as S.*\[NP the dog\] \[Det the\]"):
        english.parse("the dog the")
    assert (
        english.parse_all("dog"),
        english.nbest("dog"),
        english.probability("dog"),
        english.count(""),
    ) == ([], [], 0, 0)
    with pytest.raises(sw.CorpusError, match=r"no rule for the word 'The'\. It has 'the'"):
        english.count("The dog fell")


def test_notation(file):
    text = "\ufeff# a comment\r\n%start S\r\nN->'#'|\"it's\" # more\r\nS -> N \\\r\n VP/NP | N VP/NP\r\nVP/NP -> 'New York' '|' '->'"
    grammar = sw.Grammar(file(text, "g.cfg"))
    assert grammar.count(["it's", "New York", "|", "->"]) == 1
    assert sw.Grammar(str(grammar)).rules == grammar.rules
    assert sw.Grammar("S -> 'a' [0.5] | 'a' [5e-1] | 'b' [0]").probability("a") == 1
    with pytest.warns(sw.DataWarning, match=":2: the category dog has no rules"):
        sw.Grammar("S -> N\nN -> dog | 'cat'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "no rules"),
        ("S -> A\nA 'a'", ":2: .* does not start with one category"),
        ("S -> 'a", ":1: .* never closed"),
        ("S -> A\n\nA -> 'a' |", ":3: A has an empty rule"),
        ("S -> ''", "empty rule"),
        ("S -> 'a' -> 'b'", "out of place"),
        ("S -> 'a' [nan]", "not a probability"),
        ("S -> A [1]\nA -> 'a' [0.5] | 'b' [0.3]", ":2: the probabilities of A sum to 0.8"),
        ("S -> A [1]\nA -> 'a'", ":2: A -> 'a' has no probability"),
        ("%start T\nS -> 'a'", ":1: the start symbol T"),
        ("S -> S [1] | 'a' [0.001]", "from S back to S"),
        ("absent.cfg", "cannot read"),
    ],
)
def test_mistakes_in_a_grammar(text, message):
    with pytest.raises(sw.CorpusError, match=message):
        sw.Grammar(text)


def test_generation(english):
    assert english.generate(9, seed=3) == english.generate(9, seed=3) != english.generate(9, seed=4)
    drawn = Counter(
        map(" ".join, sw.Grammar("S -> 'a' S [0.25] | 'b' [0.75]").generate(4000, seed=0))
    )
    assert drawn["a b"] / 4000 == pytest.approx(0.1875, abs=0.02)
    assert (
        max(map(len, sw.Grammar("S -> S S S | S S | 'a'").generate(50, seed=0, max_words=9))) <= 9
    )
    with pytest.raises(sw.SpanwrightError, match="no sentence of at most"):
        sw.Grammar("S -> 'a' S").generate()


def test_a_grammar_as_a_model(english, tmp_path):
    sw.rules(grammar=EXAMPLES / "english.pcfg").save(tmp_path / "m.sw")
    model, text = sw.load(tmp_path / "m.sw"), "she saw the dog with a telescope"
    assert model(text).trees == model.predict([text.split()]) == [english.parse(text)]
    assert model("").trees == []
    (ranked,) = model.using(nbest=5)(text).meta["constituents_nbest"]
    assert [x["probability"] for x in ranked] == pytest.approx([2 / 3, 1 / 3])
    (decision,) = model.explain(text).decisions
    assert decision.margin == pytest.approx(math.log(2))
    with pytest.warns(sw.DataWarning, match="no rule for the word 'cow'"):
        assert str(model("the cow fell").trees[0]) == "(NO-PARSE the cow fell)"
    assert model.nbest([["cow"], [], ["dog"]]) == [[], [], []]

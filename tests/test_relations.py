"""Open tuples: what each rule gives, and what must never be lost or made up."""

import time
from functools import partial
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.doc import Doc
from spanwright.facts.syntax import MAX_WORDS

extract = partial(sw.extract, kinds="relation", coref=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana opened a school in Porto.", ["(Ana; opened; a school; in Porto)"]),
        ("Ana was born in Lima.", ["(Ana; was born in; Lima)"]),
        ("Ana tried to open the door.", ["(Ana; tried to open; the door)"]),
        ("Maria Lopez, the mayor of Porto, opened a school.", ["(Maria Lopez; opened; a school)", "(Maria Lopez; be; the mayor of Porto)"]),
        ("The former senator, who lives in Lima, bought a car.", ["(The former senator; lives in; Lima)", "(The former senator; bought; a car)"]),
        ("Maria Lopez, whose brother runs a shop, is not a doctor.", ["(Maria Lopez's brother; runs; a shop)", "(Maria Lopez; is not; a doctor) [negated]"]),
        ("They sold a bridge built in 1920.", ["(They; sold; a bridge built in 1920)", "(a bridge; be built in; 1920)"]),
        ("Ana bought apples and pears.", ["(Ana; bought; apples)", "(Ana; bought; pears)"]),
        ("Ana bought the mill and sold the farm.", ["(Ana; bought; the mill)", "(Ana; sold; the farm)"]),
        ("There was a fire in the mill.", ["(There; was; a fire in the mill)"]),
        # Not entailed, and so not split
        ("Ana and Bo met in Oslo.", ["(Ana and Bo; met in; Oslo)"]),
        ("Ana and Bo bought a house.", ["(Ana and Bo; bought; a house)"]),
        ("Ana bought apples or pears.", ["(Ana; bought; apples or pears)"]),
        ("Ana did not buy apples and pears.", ["(Ana; did not buy; apples and pears) [negated]"]),
        ("Nobody stopped and waited.", ["(Nobody; stopped; and waited) [negated]"]),
        ("No student who cheated passed the exam.", ["(No student who cheated; passed; the exam) [negated]"]),
        ("She wants a car that flies.", ["(She; wants; a car that flies)"]),
        # Not simply asserted
        ("Did Acme buy the mill?", ["(Acme; Did buy; the mill) [question]"]),
        ("Acme will buy the mill or sell the farm.", ["(Acme; will buy; the mill) [alternative will]", "(Acme; will sell; the farm) [alternative will]"]),
        ("If it rains, the match will be cancelled.", ["(it; rains) [hypothetical]", "(the match; will be cancelled) [will] [condition: If it rains]"]),
        ("According to Reuters, the bank may not survive.", ["(the bank; may not survive) [negated] [may] [attribution: According to Reuters]"]),
        ("Bo refused to say that the plan had failed.", ["(Bo; refused to say; that the plan had failed)", "(the plan; had failed) [attribution: Bo refused to say]"]),
        ("He rejected the claim that the plan had failed.", ["(He; rejected; the claim that the plan had failed)", "(the plan; had failed) [attribution: He rejected the claim]"]),
        ("The firm, she said, has never made a profit.", ["(she; said; The firm has never made a profit)", "(The firm; has never made; a profit) [negated] [attribution: she said]"]),
    ],
)  # fmt: skip
def test_tuples(en, text, expected):
    assert list(map(str, extract(text, en))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana bought a red car in Quito.", ["(Ana; bought; a car)"]),
        ("The old bridge fell.", ["(The bridge; fell)"]),
        ("Ana did not buy a red car in Quito.", []),
        ("Ana rarely buys red cars.", []),
        ("Ana bought a fake gun.", []),
        ("Ana is a former senator.", []),
        ("Ana bought the largest red car.", []),
        ("All red cars have brakes.", []),
        ("Few people bought red cars.", []),
        ("Hungry dogs bite.", []),
        ("Did Ana buy a red car?", []),
        ("Bo denied that Ana bought a red car.", []),
        ("Ana wants a red car.", []),
        ("Ana had a bad day.", []),
    ],
)
def test_only_entailed_forms_are_shortened(en, text, expected):
    assert [str(x) for x in extract(text, en, short=True) if "short" in x.rule] == expected


class Node(NamedTuple):
    word: str
    tags: str
    before: tuple = ()
    after: tuple = ()

    def adding(self, before=(), after=()):
        return self._replace(before=(*before, *self.before), after=(*self.after, *after))


def parsed(root):
    """The Doc of a tree, whose children are (relation, Node)."""
    rows = []

    def walk(node, relation):
        children = [walk(child, name) for name, child in node.before]
        rows.append(row := [node.word, *node.tags.split(), "0", relation])
        place = len(rows)
        for child in children + [walk(child, name) for name, child in node.after]:
            child[3] = str(place)
        return row

    walk(root, "root")
    words, *layers = zip(*rows, strict=True)
    return Doc.from_words(
        words, **dict(zip(("upos", "xpos", "head", "deprel"), layers, strict=True))
    )


def name(word):
    return Node(word, "PROPN NNP")


COMMA, THAT = ("punct", Node(",", "PUNCT ,")), ("mark", Node("that", "SCONJ IN"))
AND, RED = ("cc", Node("and", "CCONJ CC")), ("amod", Node("red", "ADJ JJ"))


@st.composite
def claims(draw):
    """A clause about selling, the words that must stay with it, and its modal and negation."""
    modal = draw(st.sampled_from([None, "may", "could", "must"]))
    negative = draw(st.sampled_from([None, "not", "never"]))
    before = [
        ("nsubj", name("Ana")),
        ("aux", Node(modal or "did", "AUX MD" if modal else "AUX VBD")),
    ]
    before += [("advmod", Node(negative, "PART RB"))] * bool(negative)
    cars = Node("cars", "NOUN NNS", (RED,))
    if draw(st.booleans()):
        cars = cars.adding(after=[("conj", Node("vans", "NOUN NNS", (AND,)))])
    node = Node("sell", "VERB VB", tuple(before), (("obj", cars),))
    if draw(st.booleans()):
        joint = ("cc", Node(draw(st.sampled_from(["and", "or"])), "CCONJ CC"))
        node = node.adding(
            after=[("conj", Node("rent", "VERB VB", (joint,), (("obj", name("Elm")),)))]
        )
    kept = []
    for number, kind in enumerate(draw(st.lists(st.sampled_from("tsqaic"), max_size=3))):
        who, verb = f"Bo{number}", draw(st.sampled_from(["said", "denied", "believes"]))
        teller = Node(verb, "VERB VBD", (("nsubj", name(who)),))
        if kind == "t":
            node = teller.adding(after=[("ccomp", node.adding([THAT]))])
        elif kind == "s":
            denial = ("aux", Node("did", "AUX VBD")), ("advmod", Node("not", "PART RB"))
            verb = "did not say"
            node = Node("say", "VERB VB", (*teller.before, *denial), (("ccomp", node),))
        elif kind == "q":
            node = node.adding(after=[("parataxis", teller.adding([COMMA]))])
        elif kind == "a":
            to = Node("according", "VERB VBG", (), (("fixed", Node("to", "ADP IN")),))
            node, verb = (
                node.adding([("obl", name(who).adding([("case", to)], [COMMA]))]),
                "according to",
            )
        elif kind == "i":
            condition = Node("left", "VERB VBD", (("mark", Node("if", "SCONJ IN")), *teller.before))
            node, verb = node.adding([("advcl", condition)]), "if"
        else:
            claim = Node("claim", "NOUN NN", (), (("acl", node.adding([THAT])),))
            node = teller.adding(after=[("obj", claim)])
        kept.append((who, verb))
    return parsed(node), kept, modal, negative


@given(claims())
def test_negation_modality_and_attribution_are_never_dropped(claim):
    doc, kept, modal, negative = claim
    facts = [x for x in extract(doc, short=True) if x.subject == "Ana"]
    assert facts
    for fact in facts:
        assert fact.negated == bool(negative)
        assert not negative or negative in fact.relation
        assert not modal or (modal in fact.modality and modal in fact.relation)
        context = [x.text for x in fact.parts if x.role in ("attribution", "condition")]
        assert all(any(who in x and verb in x for x in context) for who, verb in kept)
    if negative and "vans" in doc.text:
        assert facts[0].object == "red cars and vans"


WORDS = ["and", "or", "not", "no", "if", "that", "who", "whose", "said", "to", ",", "(", "?", "x", "in", "there", "may", "according"]  # fmt: skip
RELATIONS = ["nsubj", "obj", "obl", "conj", "cc", "ccomp", "xcomp", "advcl", "acl", "acl:relcl", "appos", "parataxis", "punct", "cop", "aux", "mark", "case", "nmod", "nmod:poss", "csubj", "expl", "advmod", "compound", "flat", "root"]  # fmt: skip


@given(st.randoms(use_true_random=True))
def test_any_tree_gives_parts_that_are_in_the_text(random):
    docs = []
    for count in range(1, 15):
        order, heads = random.sample(range(count), count), ["0"] * count
        for place, word in enumerate(order[1:], 1):
            heads[word] = str(random.choice(order[:place]) + 1)
        layers = {
            "upos": ["VERB", "NOUN", "PROPN", "AUX", "ADJ"],
            "xpos": ["VBD", "VBN", "NN"],
            "deprel": RELATIONS,
        }
        chosen = {key: random.choices(values, k=count) for key, values in layers.items()}
        docs.append(Doc.from_words(random.choices(WORDS, k=count), head=heads, **chosen))
    for fact in extract(docs, short=True, explain=True):
        text = docs[int(fact.document)].text
        assert fact.subject
        assert fact.relation
        for part in fact.parts:
            assert part.text
            assert all(text[a:b] in part.text for a, b in part.pieces or [(part.start, part.end)])


def test_time_is_linear_and_a_huge_sentence_is_reported():
    node = Node("left", "VERB VBD", (("nsubj", name("Ana")),))
    for _ in range(MAX_WORDS // 2 - 1):
        node = Node("said", "VERB VBD", node.before, (("ccomp", node),))
    started = time.process_time()
    assert len(list(extract(parsed(node)))) == MAX_WORDS // 2
    count = 100_000
    layers = {"upos": ["VERB"] * count, "xpos": ["VB"] * count, "deprel": ["ccomp"] * count}
    huge = Doc.from_words(["said"] * count, head=list(map(str, range(count))), **layers)
    with pytest.warns(sw.DataWarning, match="1 sentence of over 400 words"):
        assert not list(extract(huge))
    assert time.process_time() - started < 5


def test_a_cycle_of_heads_is_an_error():
    doc = Doc.from_words(
        ["a", "b"], upos=["X", "X"], xpos=["X", "X"], head=["2", "1"], deprel=["dep", "dep"]
    )
    with pytest.raises(sw.CorpusError, match="do not lead to a root"):
        list(extract(doc))

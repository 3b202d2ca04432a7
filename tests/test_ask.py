"""Questions, asked of passages whose frames are given or come from a tiny model."""

import json
import re

import pytest
from conftest import EXAMPLES
from test_cli import run

import spanwright as sw

SOLD = "sell.01 sold: ARG0 Ana, ARG1 the car"


@pytest.fixture(scope="module")
def model():
    return sw.train("roles", EXAMPLES / "roles.gold_conll")


@pytest.fixture
def passage(file):
    """A Doc with frames written as "roleset word: ROLE words, ...", and any one cluster."""

    def make(text, *frames, cluster=()):
        def place(words):
            return re.search(rf"\b{re.escape(words)}\b", text).span()

        def span(key, label, words):
            return {key: label, "start": place(words)[0], "end": place(words)[1]}

        record = {"text": text, "frames": []}
        for frame in frames:
            predicate, arguments = frame.split(": ")
            name, word = predicate.split()
            elements = [span("role", *x.split(" ", 1)) for x in arguments.split(", ")]
            record["frames"].append({"frame": name, "target": [place(word)], "elements": elements})
        if cluster:
            record["coref"] = [span("label", "e1", words) for words in cluster]
        return sw.read(file(json.dumps(record), "in.jsonl"))[0]

    return make


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Who sold a melon?", "The baker"),
        ("What did Omar buy?", "the soup"),
        ("What was sold to Omar?", "a melon"),
        ("Who did the baker sell a melon to?", "Omar"),
        ("To whom did the baker sell a melon?", "Omar"),
        ("Who was a melon sold by?", "The baker"),
        ("When did the baker sell a melon?", "yesterday"),
        ("What did Mei cut the bread with?", "a knife"),
        ("With what was the bread cut?", "a knife"),
        ("Where did Omar buy the soup?", "in the market"),
        ("Who did Mei cut the bread with?", None),
        ("Where did the baker sell a melon?", None),
        ("What did Omar sell?", None),
        ("Who sold the bread?", None),
        ("Who ate a melon?", None),
        ("Who did not sell a melon?", None),
    ],
)
def test_questions_about_raw_text(model, question, expected):
    text = "The baker sold a melon to Omar yesterday. Mei cut the bread with a knife. Omar bought the soup in the market."
    answer = sw.ask(question, text, model)
    assert (answer and answer.text) == expected
    if answer:
        assert text[answer.start : answer.end] == expected
        assert answer.predicate.text in answer.sentence
        assert 0 < answer.score <= 1
        assert not answer.caveats


@pytest.mark.parametrize(
    ("text", "frames", "caveats"),
    [
        ("Ana sold the car.", [SOLD], ()),
        ("Ana sold the car.", ["sell.01 sold: A0 Ana, A1 the car"], ()),
        ("Ana never sold the car.", [SOLD], None),
        ("Ana almost sold the car.", [SOLD], None),
        ("Nobody sold the car.", ["sell.01 sold: ARG0 Nobody, ARG1 the car"], None),
        ("Ana sold the car keys.", [SOLD + " keys"], None),
        ("Ana sold off the car.", [SOLD.replace("sell", "sell_off")], None),
        ("Ben denied that Ana sold the car.", [SOLD], None),
        ("If Ana sold the car, Ben is rich.", [SOLD], ("If",)),
        ("Ana sold the car, said Ben.", [SOLD], ("said",)),
        ("Ana may have sold the car.", [SOLD], ("may",)),
        ("Ana wants to sell the car.", [SOLD.replace("sold", "sell"), "want.01 wants: ARG0 Ana, ARG1 to sell the car"], ("wants",)),
        ("Ben knew that Ana sold the car.", [SOLD, "know.01 knew: ARG0 Ben, ARG1 that Ana sold the car"], ()),
        ("Ben did not meet Ana, who sold the car.", [SOLD + ", R-ARG0 who", "meet.01 meet: ARG0 Ben, ARG1 sold the car"], ()),
        ("Ana's sale of the car surprised us.", ["sell.01 sale: ARG0 Ana's, ARG1 of the car"], ()),
    ],
)  # fmt: skip
def test_only_what_is_asserted_passes_as_a_fact(model, passage, text, frames, caveats):
    answer = sw.ask("Who sold the car?", passage(text, *frames), model)
    assert (answer and (answer.text, answer.caveats)) == (caveats if caveats is None else ("Ana", caveats))  # fmt: skip


def test_an_instrument_inside_the_object(model, passage):
    frame = "cut.01 cut: ARG0 Mei, ARG1 the bread with a knife"
    doc = passage("Mei cut the bread with a knife.", frame)
    answer = sw.ask("What did Mei cut the bread with?", doc, model)
    assert (answer.text, answer.score) == ("a knife", 0.5)
    assert sw.ask("Who did Mei cut the bread with?", doc, model) is None
    frame = "cut.01 cut: ARG0 The man with a hat, ARG1 the bread"
    doc = passage("The man with a hat cut the bread.", frame)
    assert sw.ask("What did the man cut the bread with?", doc, model) is None


def test_a_fact_beats_a_claim(model, passage):
    claim = passage("Ana may have sold the car.", SOLD)
    fact = passage("Ben sold the car.", SOLD.replace("Ana", "Ben"))
    assert sw.ask("Who sold the car?", [claim, fact], model).text == "Ben"


def test_pronouns_and_names_stand_for_each_other(model, passage):
    text, frame = "Ana Lopez left. She sold the car.", SOLD.replace("Ana", "She")
    doc = passage(text, frame, cluster=["Ana Lopez", "She"])
    answer = sw.ask("Who sold the car?", doc, model)
    assert (answer.text, answer.entity) == ("She", "Ana Lopez")
    assert sw.ask("What did Ana sell?", doc, model).text == "the car"
    assert sw.ask("What did Ana sell?", passage(text, frame), model) is None
    assert not doc.token_layers


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("Did Ana sell the car?", "yes-or-no"),
        ("How many cars did Ana sell?", "'how many'"),
        ("Whose car was sold?", "'whose'"),
        ("What car did Ana sell?", "'what' and a noun"),
        ("What did Ana do?", "whole event"),
        ("Who?", "without a verb"),
        ("What time?", "without a verb"),
        ("?", "this form"),
        (" ", "the question is"),
        (None, "the question is"),
        ("Who " * 99, "Shorten"),
    ],
)
def test_unsupported_questions_are_named(model, question, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.ask(question, "Ana sold the car.", model)


def test_unusable_passages_and_models(model, passage, recipes, tmp_path):
    assert sw.ask("Who left?", "", model) is None
    for wrong in 7, {"text": "Ana left."}:
        with pytest.raises(sw.CorpusError, match="Give a text"):
            sw.ask("Who left?", wrong, model)
    with pytest.raises(sw.SpanwrightError, match="FrameNet"):
        sw.ask("Who left?", passage("Ana left.", "Departing left: Theme Ana"), model)
    recipes.save(tmp_path / "m.sw")
    for other in recipes, tmp_path / "m.sw":
        with pytest.raises(sw.SpanwrightError, match="no layer of roles"):
            sw.ask("Who left?", "Ana left.", other)


@pytest.mark.process
def test_the_command(model, file, tmp_path):
    model.save(tmp_path / "m.sw")
    ask = "ask", "Who sold a melon?", "-m", tmp_path / "m.sw"
    path = file("Mei ate a cake.\n\nOmar sold\na melon.\n", "in.txt")
    answer = json.loads(run(*ask, path, "--json").stdout)["answer"]
    assert (answer["text"], answer["role"], answer["source"]) == ("Omar", "ARG0", f"{path}:3")
    assert "[b]" in run(*ask, "--text", "Omar sold a melon yesterday \x1b [b].").stdout
    assert run(*ask, input="Mei ate a cake.").stdout == "No answer.\n"
    assert "not both" in run(*ask, path, "--text", "x", status=1).stderr


def test_the_bundled_model(en):
    for question, text, expected in [
        ("Who is the mayor?", "Rosa Diaz is the mayor. The mayor's son is a pilot.", "Rosa Diaz"),
        ("Who is Rosa Diaz?", "Rosa Diaz is the mayor.", "the mayor"),
        ("Where are the keys?", "The keys are in the drawer.", "in the drawer"),
        ("Who did Tom pick up?", "Tom picked the kids up at noon.", "the kids"),
        ("What did Omar give Lena?", "Omar gave Lena a book.", "a book"),
        ("When was the sale of the car?", "Ana sold the car on Monday.", "on Monday"),
        ("Who sold the car?", "Ana did not sell the car.", None),
    ]:
        answer = sw.ask(question, text)
        assert (answer and answer.text) == expected, question

"""The built-in slot patterns, with the bundled model."""

import pytest

import spanwright as sw
from spanwright.facts.slots import SlotPatterns


@pytest.fixture(scope="module")
def found():
    people = SlotPatterns("people")
    model = sw.load("en", layers=people.layers)
    return lambda text: [
        (match.name, *(match.slots[slot].text for slot in ("NAME", "TITLE", "ORGANIZATION")))
        for match in people.matches(model(text))
    ]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Maria Lopez, the president of Microsoft, spoke first.", "president"),
        ("Maria Lopez, 54, a senior analyst at Microsoft, disagreed.", "senior analyst"),
        ("Maria Lopez, the former chief executive of Microsoft, spoke.", "former chief executive"),
        ("Maria Lopez, Microsoft's chief financial officer, spoke.", "chief financial officer"),
        ("Maria Lopez, a Microsoft spokeswoman, declined to comment.", "spokeswoman"),
        ("Maria Lopez, vice president of sales at Microsoft, agreed.", "vice president of sales"),
        (
            "Maria Lopez, co-founder and chairwoman of Microsoft, agreed.",
            "co-founder and chairwoman",
        ),
        ("Microsoft's president, Maria Lopez, spoke first.", "president"),
        ("He met Microsoft spokeswoman Maria Lopez.", "spokeswoman"),
        ("He met former Microsoft president Maria Lopez.", "former Microsoft president"),
        ("The president of Microsoft, Maria Lopez, spoke first.", "president"),
        ("The president of Microsoft is Maria Lopez.", "president"),
        ("Maria Lopez is the president of Microsoft.", "president"),
        ("Maria Lopez, who is now the treasurer of Microsoft, agreed.", "treasurer"),
        ("Maria Lopez, born in Spain, is the president of Microsoft.", "president"),
        ("Maria Lopez is a possible president of Microsoft.", "possible president"),
        ("Maria Lopez was named acting director of Microsoft.", "acting director"),
        ("Microsoft has appointed Maria Lopez as its new treasurer.", "new treasurer"),
        ("Maria Lopez joined Microsoft in 2019 as an engineer.", "engineer"),
    ],
)
def test_ways_to_hold_a_post(found, text, title):
    assert found(text) == [("position", "Maria Lopez", title, "Microsoft")]


@pytest.mark.parametrize("verb", ["was", "served as", "stepped down as"])
def test_past_posts(found, verb):
    assert found(f"Maria Lopez {verb} president of Microsoft.") == [
        ("past_position", "Maria Lopez", "president", "Microsoft")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Maria Lopez is not the president of Microsoft.",
        "Maria Lopez isn't the president of Microsoft.",
        "Maria Lopez is no longer the president of Microsoft.",
        "Maria Lopez was never the president of Microsoft.",
        "Maria Lopez could be the president of Microsoft.",
        "Is Maria Lopez the president of Microsoft?",
        "Maria Lopez is the president of Microsoft?",
        "If Maria Lopez is the president of Microsoft, I will leave.",
        "They denied that Maria Lopez is the president of Microsoft.",
        "Maria Lopez met the president of Microsoft.",
        "Maria Lopez, a daughter of the president of Microsoft, spoke.",
        "The brother of Maria Lopez is the president of Microsoft.",
        "According to Maria Lopez, the president of Microsoft has left.",
        "According to the president of Microsoft, Maria Lopez has left.",
        "The president of Microsoft is Maria Lopez's brother.",
    ],
)
def test_what_names_no_post(found, text):
    assert found(text) == []

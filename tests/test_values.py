"""Dates, times, amounts and addresses."""

import datetime
import json
import pickle
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.facts.values import find_values

WEDNESDAY = datetime.date(2021, 3, 10)


@pytest.mark.parametrize(
    ("marked", "label", "value"),
    [
        ("on <March 3, 2019>.", "DATE", "2019-03-03"),
        ("<Tue., Sept. 3rd 2019>", "DATE", "2019-09-03"),
        ("the <3rd of may 2019>", "DATE", "2019-05-03"),
        ("<March 3-5, 2019>", "DATE", "2019-03-03/2019-03-05"),
        ("<February 30, 2019>", "DATE", None),
        ("<2019-03-04>", "DATE", "2019-03-04"),
        ("<2019-03-04T10:00:00Z>", "DATE", "2019-03-04T10:00:00Z"),
        ("<25/04/2021>", "DATE", "2021-04-25"),
        ("<04/25/2021>", "DATE", "2021-04-25"),
        ("<04/04/2021>", "DATE", "2021-04-04"),
        ("<03/04/2021>", "DATE", None),
        ("<8-February-2006>", "DATE", "2006-02-08"),
        ("İİ in <July 1977>", "DATE", "1977-07"),
        ("since <1999>,", "DATE", "1999"),
        ("the <1990s>", "DATE", "199X"),
        ("at <3:30 p.m.> sharp", "TIME", "15:30"),
        ("<12am>", "TIME", "00:00"),
        ("<17:05 UTC>", "TIME", "17:05Z"),
        ("at <3:30>", "TIME", None),
        ("open <9-5pm>", "TIME", None),
        ("<10:00 GMT>", "TIME", "10:00Z"),
        ("by <noon>", "TIME", "12:00"),
        ("<$1,200.50>.", "MONEY", "1200.5 USD"),
        ("<£3bn>", "MONEY", "3000000000 GBP"),
        ("<1.234,56 €>", "MONEY", "1234.56 EUR"),
        ("<€1.234>", "MONEY", None),
        ("<CHF 20>", "MONEY", "20 CHF"),
        ("<$5-10 million>", "MONEY", "5000000..10000000 USD"),
        ("<two hundred and five dollars>", "MONEY", "205 USD"),
        ("half <a million dollars>", "MONEY", None),
        ("<60 cents>", "MONEY", "0.6 USD"),
        ("a loss of <-2.5%>", "PERCENT", "-2.5%"),
        ("<Seventy-five per cent>", "PERCENT", "75%"),
        ("<(212) 555-0142>", "PHONE", "2125550142"),
        ("<+44 (0)20 7946 0958>.", "PHONE", "+442079460958"),
        ("call <555-0142>", "PHONE", "5550142"),
        ("(<Ana.B@Example.org>).", "EMAIL", "Ana.B@example.org"),
        ("(see <https://Example.org/A_(b)?on=2019-03-04>).", "URL", "https://example.org/A_(b)?on=2019-03-04"),
        ("at <example.com>, too", "URL", "example.com"),
    ],
)  # fmt: skip
def test_values_that_need_no_document_date(marked, label, value):
    start, end = marked.index("<"), marked.index(">") - 1
    text = marked.replace("<", "").replace(">", "")
    assert find_values(text) == [(text[start:end], start, end, label, value)]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("yesterday", "2021-03-09"), ("the day after tomorrow", "2021-03-12"),
        ("last Tuesday", "2021-03-09"), ("last Wednesday", "2021-03-03"),
        ("next Monday", "2021-03-15"), ("Friday last week", "2021-03-05"),
        ("She said on Friday", "2021-03-05"), ("She will speak on Friday", "2021-03-12"),
        ("It was moved to Friday", None), ("every Friday", None),
        ("three weeks ago", "2021-W07"), ("10 days ago", "2021-02-28"), ("a decade ago", "2011"),
        ("It will open in two days", "2021-03-12"),
        ("several days ago", None), ("9000 years ago", None), ("next month", "2021-04"),
        ("March 3", "2021-03-03"), ("December 24", "2020-12-24"),
        ("It will open on December 24", "2021-12-24"), ("last March", "2020-03"),
        ("in May", "2021-05"), ("12/25/99", "1999-12-25"),
    ],
)  # fmt: skip
def test_relative_dates_count_only_from_the_document_date(text, value):
    assert [x.value for x in find_values(text, WEDNESDAY)] == [value]
    assert [x.value for x in find_values(text)] == [None]


@pytest.mark.parametrize(
    "text",
    [
        "These 3 may fail, and the 2nd may too.", "They march 20 miles.", "He sat in the sun.",
        "Theresa May met April in August Street.", "Python 3.11.12, v2.10.2019 and 10.1.20.19",
        "ISBN 978-0-306-40615-7 or ISBN 0-306-40615-2", "John 3:16", "open 24/7, 1/2 cup",
        "in 1500 cases, by 2000 votes", "It weighs 5 pounds.", "USA Today",
        "It was built in two weeks.", "ASP.NET and a@b",
        "31/31/2021", "the one I am", "rub 2 sticks", "order no. 212-555-0142", "",
    ],
)  # fmt: skip
def test_what_only_looks_like_a_value(text):
    assert find_values(text, WEDNESDAY) == []


PIECES = "1 03 2021 ٣ ² - / . , : $ % + ( ) @ a one million may March ago days pm www. .com İ last"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", "\n"])).map("".join), st.dates())
def test_values_are_in_order_and_apart(text, date):
    done = 0
    for value in find_values(text, date):
        assert done <= value.start < value.end
        assert text[value.start : (done := value.end)] == value.text


@pytest.mark.parametrize("unit", ["1", "1,", "1 ", "a.", "a@", "a@b.", ".com", "www.", " ", "one ", "+1", "http://a)"])  # fmt: skip
def test_repetitive_text_takes_linear_time(unit):
    started = time.process_time()
    find_values(unit * 10_000)
    assert time.process_time() - started < 3


def test_a_dash_between_amounts_is_no_minus():
    assert [x.value for x in find_values("5%-10%")] == ["5%", "10%"]


def test_a_date_must_be_a_date():
    assert find_values("today", datetime.datetime(2021, 3, 10, 9))[0].value == "2021-03-10"
    with pytest.raises(sw.SpanwrightError, match=r"like datetime\.date"):
        find_values("today", "2021-03-10")


def test_values_as_a_layer(written):
    model = pickle.loads(pickle.dumps(sw.rules(values=True)))
    doc = model(sw.Doc("Paid $5 yesterday.", meta={"date": "2021-03-10"}))
    assert [span.label for span in doc.spans] == ["MONEY", "DATE"]
    assert [x["value"] for x in json.loads(written([doc], "jsonl"))["values"]] == [
        "5 USD",
        "2021-03-09",
    ]
    words, tags = [["Paid", "$", "5"]], [["O", "B-MONEY", "I-MONEY"]]
    assert model.predict(words) == tags
    assert sw.evaluate(model, words, tags).score == 100
    assert "a percentage: 5%" in repr(model.explain("Up 5%."))

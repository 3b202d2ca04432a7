"""CaRB's measure, and its files."""

import pytest

import spanwright as sw
from spanwright import facts
from spanwright.metrics.tuples import Extraction, match, tuple_report

GOLD = (
    "Ana opened a school .\topened\tAna\ta school\n"
    "Bo said Acme sold the mill . It paid well .\tsold\tAcme\tthe mill\tC: Bo said\n"
)


def one(text, confidence=1.0, sentence="S"):
    subject, relation, *others = text.split("; ")
    return Extraction(sentence, relation, (subject, *others), confidence)


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("Ana; opened; a school; in May", "Ana; opened; a school in May", (1, 1)),
        ("Ana; opened; a school", "Ana; opened; a a school", (4 / 5, 1)),
        ("Ana; opened; a school", "Ana; built; a school", (0, 0)),
        ("Ana; opened; a school", "Ana; opened", (0, 0)),
        ("Ana; left", "Ana; left; early today", (1, 1)),
        ("Ana; was; mayor", "Ana; be; mayor", (1, 1)),
        ("Ana; be; mayor", "Ana; was; mayor", (0, 0)),
        ("Ana; said; it rained", "it rained; said; Ana", (1, 1)),
        ("Ana; wrote; it rained", "it rained; wrote; Ana", (1 / 4, 1 / 4)),
    ],
)
def test_match(gold, predicted, expected):
    assert match(one(gold), one(predicted)) == pytest.approx(expected)


def test_precision_pairs_one_to_one_and_recall_does_not():
    gold = [one("a; r; b"), one("a; r; c")]
    report = tuple_report(gold, [one("a; r; b c")])
    assert (report.precision, report.recall) == (75, 100)
    assert tuple_report(gold[:1], gold[:1] * 2).precision == 50


def test_the_best_threshold_and_the_area():
    gold = [one("a; r; b", sentence="S -LRB- 1 -RRB-"), one("c; r; d", sentence="T")]
    given = [one("a; r; b", 0.9, "S (1)"), one("x; y; z", 0.2, "T"), one("c; r; d", 0.2, "other")]
    report = tuple_report(gold, given)
    figures = report.threshold, report.score, report.f1_of_all, report.auc
    assert figures == pytest.approx((0.9, 200 / 3, 50, 50))
    assert tuple_report(gold, []).score == 0


def test_evaluate_equals_extract_then_score(en, file, tmp_path):
    gold = file(GOLD, "gold.tsv")
    report = sw.evaluate(en, gold)
    assert (report.task, report.recall) == ("extract", 100)
    found = list(sw.extract([line.split("\t")[0] for line in GOLD.splitlines()], en))
    for name in "a.jsonl", "a.csv":
        facts.write(found, tmp_path / name)
        assert sw.score("extract", gold, tmp_path / name).to_dict() == report.to_dict()
    assert sw.score("extract", gold, gold).score == 100
    assert (
        sw.score(
            "extract", gold, file("Ana opened a school .\t0.5\topened\tAna\ta school\n")
        ).recall
        == 50
    )
    assert sw.score("extract", gold, file("")).score == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [("Ana left\n", ":1: .* not a tuple"), ('{"text": "a"}\n', ":1: this is not a fact"), ("a b\tr\ta\n", "none of its sentences")],
)  # fmt: skip
def test_wrong_predictions(file, content, message):
    with pytest.raises(sw.CorpusError, match=message):
        sw.score("extract", file(GOLD, "gold.tsv"), file(content))


def test_carb(en, data):
    assert sw.evaluate(en, data / "carb/dev.tsv.gz").score > 54

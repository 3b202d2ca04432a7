"""The HTML reports of `evaluate` and `compare`."""

import html
import re

import numpy as np
import pytest
from conftest import EXAMPLES
from typer.testing import CliRunner

import spanwright as sw
from spanwright.cli import app
from spanwright.evaluation import scored
from spanwright.reports import mistakes
from spanwright.reports.analysis import Piece, mismatches
from spanwright.reports.studies import analysed
from spanwright.review import bootstrap


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def text_of(path):
    body = path.read_text("utf-8").split("</style>", 1)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def noisy(count, labels=3, seed=0, word="w"):
    """Sentences whose tags mostly follow from their words."""
    rng = np.random.default_rng(seed)
    ids = rng.integers(labels, size=(count, 6))
    tags = np.where(rng.random(ids.shape) < 0.2, rng.integers(labels, size=ids.shape), ids)
    return [[f"{word}{n}" for n in row] for row in ids], [
        [f"{word.upper()}{n}" for n in row] for row in tags
    ]


def texts(count, seed, multiple):
    words, tags = noisy(count, 4, seed)
    return [" ".join(row[:2]) for row in words], [
        sorted(set(row[:2])) if multiple else row[0] for row in tags
    ]


def senses(count, seed):
    words, tags = noisy(count, 3, seed)
    return [(f"bass {row[0]}", 0, 4) for row in words], [row[0] for row in tags]


def spans(count, seed):
    words, tags = noisy(count, 4, seed)
    names = {"W0": "O", "W1": "B-A", "W2": "I-A", "W3": "B-B"}
    return words, [[names[tag] for tag in row] for row in tags]


CASES = {
    "tag": ("tag", lambda n, seed: noisy(n, seed=seed), {"learner": "perceptron", "features": ["word[0]"]}),
    "hmm": ("tag", lambda n, seed: noisy(n, seed=seed), {"learner": "hmm"}),
    "spans": ("spans", spans, {}),
    "classify": ("classify", lambda n, seed: texts(n, seed, False), {"learner": "bayes"}),
    "multilabel": ("classify", lambda n, seed: texts(n, seed, True), {}),
    "sense": ("sense", senses, {"seed": 3}),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_a_full_report_explains_each_error_against_gold(case, path):
    task, make, options = CASES[case]
    train, test = make(150, 0), make(40, 1)
    model = sw.train(task, *train, **options)
    report = sw.evaluate(model, *test, report=path, train=train)
    assert report == sw.evaluate(model, *test)
    assert report.outcomes is None
    text = text_of(path)
    for part in f"{report.score:.2f}", "Confusions", "calibration error", "score as the model does":
        assert part in text

    analysis = analysed(scored(model, *test), model.tokenizer)
    assert tuple(analysis.counts().sum(axis=0)) == report.total
    assert sum(analysis.right) == report.total.correct
    low, high = analysis.interval(report.metric)
    assert low < report.score < high
    assert (
        sum(x.gold is not None for x in analysis.mistakes)
        == report.total.gold - report.total.correct
    )
    decisions = [(x, x.show().decision) for x in analysis.mistakes]
    assert sum(d is not None for _, d in decisions) > 0.9 * len(decisions)
    for mistake, decision in ((x, d) for x, d in decisions if d):
        assert decision.margin >= -1e-3
        assert sum(e.difference for e in decision.evidence) == pytest.approx(
            decision.margin, abs=0.01
        )
        assert mistake.gold is None or mistake.gold in decision.runner_up


@pytest.mark.parametrize(
    ("task", "name", "options"),
    [
        ("spans", "train.conll", {}), ("classify", "tickets.csv", {}), ("sense", "bass.csv", {}),
        ("lemma", "treebank.conllu", {}), ("pipeline", "treebank.conllu", {}),
        ("segment", "treebank.conllu", {}), ("constituents", "trees.ptb", {}),
        ("roles", "roles.gold_conll", {}), ("coref", "stories.conllu", {}), ("lm", "kitchen.txt", {}),
        ("link", "links.jsonl", {"kb": EXAMPLES / "entities.csv"}), ("extract", "", {}),
    ],
)  # fmt: skip
def test_the_page_has_every_figure_that_is_printed(task, name, options, path, file):
    model, gold = "en", file("Ana sold the car .\tsold\tAna\tthe car\n", "gold.tsv")
    if name:
        model, gold = path.with_suffix(".sw"), EXAMPLES / name
        sw.train(task, gold, **options).save(model)
    arguments = ["evaluate", str(model), str(gold), "--report", str(path)]
    printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    figures = re.findall(r"\d+\.\d\d", printed)
    assert figures
    assert set(figures) <= set(re.findall(r"\d+\.\d\d", text_of(path)))
    assert ("--train FILE" in text_of(path)) == (task in ("spans", "classify", "sense"))
    assert str(EXAMPLES) not in text_of(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [("treebank.conllu", {}), ("treebank.conllu", {"raw": False}), ("treebank.conllu", {"label": "lemma"}), ("trees.ptb", {})],
)  # fmt: skip
def test_the_errors_of_structures_add_up_to_their_scores(name, options, en):
    report = scored(en, EXAMPLES / name, **options)
    analysis = analysed(report, en.tokenizer)
    assert tuple(analysis.counts().sum(axis=0)) == report.total
    assert all(x.show().text for x in analysis.mistakes)


@pytest.mark.parametrize("case", ["spans", "multilabel", "sense"])
def test_compare_reports_the_reference_learner(case, path):
    task, make, _ = CASES[case]
    found = sw.compare(task, make(60, 0), folds=2, ablate=False, report=path)
    text, (usual,) = text_of(path), [x for x in found.learners if x.name == found.reference]
    assert all(f"{x.name} {x.score:.2f}" in text for x in found.learners if not x.refused)
    assert f"30 {usual.score:.2f} {usual.interval[0]:.2f}" in text  # The curve's last point
    assert " over " in text


def test_kinds_of_mismatch():
    gold = [Piece(0, 2, "A"), Piece(3, 5, "A"), Piece(6, 8, "A"), Piece(9, 10, "A")]
    given = [Piece(0, 2, "B"), Piece(3, 4, "A"), Piece(7, 8, "B"), Piece(10, 11, "A")]
    kinds = [kind for kind, *_ in mismatches(gold, given)]
    assert kinds == [
        "Wrong label",
        "Wrong boundary",
        "Wrong boundary and label",
        "Missed",
        "Spurious",
    ]


def test_drawing_equal_examples_together_gives_the_same_interval():
    counts = np.sort(np.random.default_rng(0).integers(4, size=(500, 3)))
    correct, predicted, gold = bootstrap.resampled_totals(counts[counts.any(axis=1)], 500).T
    quick = bootstrap.interval(200 * correct / (predicted + gold))
    assert quick == pytest.approx(bootstrap.interval(bootstrap.resampled(counts, 0)), abs=0.7)


def test_a_large_test_set_makes_a_small_page(path):
    model = sw.train("tag", *noisy(300, 150), features=["word[0]"], learner="bayes")
    report = sw.evaluate(model, *noisy(5000, 150, 1), report=path)
    shown = path.read_text("utf-8").count("<article")
    assert shown <= mistakes.SHOWN
    assert f"Showing {shown} of {report.total.gold - report.total.correct:,} errors" in text_of(
        path
    )
    assert path.stat().st_size < 800_000


def test_a_curve_takes_the_training_data_in_another_format(recipes, path, file, written):
    train = file(written(sw.read(EXAMPLES / "train.conll"), "jsonl"), "train.jsonl")
    sw.evaluate(recipes, EXAMPLES / "test.conll", report=path, train=train)
    assert "they score as the model does" in text_of(path)


def test_a_curve_that_cannot_be_faithful_says_so(recipes, path):
    test = EXAMPLES / "test.conll"
    few = sw.read(EXAMPLES / "dev.conll")[:3]
    sw.evaluate(recipes, test, report=path, train=few)
    assert "it had other data" in text_of(path)
    with pytest.warns(sw.DataWarning, match="no learning curve"):
        sw.evaluate(sw.rules(gazetteer={"FOOD": ["flour"]}), test, report=path, train=test)
    assert "Missed" in text_of(path)


def test_a_report_never_replaces_an_input_or_is_half_written(recipes, path, file, monkeypatch):
    before = (EXAMPLES / "test.conll").read_text("utf-8")
    gold = file(before)
    path.symlink_to(gold)
    for data, more in (
        (gold, {}),
        (sw.stream(gold), {}),
        (EXAMPLES / "dev.conll", {"train": [gold]}),
    ):
        with pytest.raises(sw.SpanwrightError, match="also an input"):
            sw.evaluate(recipes, data, report=path, **more)
    with pytest.raises(sw.SpanwrightError, match="also an input"):
        sw.compare("spans", EXAMPLES / "train.conll", gold, report=path)
    with pytest.raises(sw.SpanwrightError, match=r"ends in \.html"):
        sw.evaluate(recipes, EXAMPLES / "dev.conll", report=gold)
    with pytest.raises(sw.SpanwrightError, match="Add --report"):
        sw.evaluate(recipes, gold, train=gold)
    monkeypatch.setattr("os.fsync", lambda _: open("/"))  # noqa: PTH123, SIM115
    with pytest.raises(sw.SpanwrightError, match="Nothing was changed"):
        sw.evaluate(recipes, EXAMPLES / "dev.conll", report=path)
    assert gold.read_text("utf-8") == before
    assert len(list(path.parent.iterdir())) == 2

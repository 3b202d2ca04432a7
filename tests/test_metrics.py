"""Scores against conlleval and seqeval, and against sums done by hand."""

import json
import random

import conlleval
import pytest
from seqeval.metrics import accuracy_score, classification_report

import spanwright as sw


@pytest.mark.parametrize("prefixes", ["BI", "IE", "BIES"])
@pytest.mark.parametrize("seed", range(20))
def test_span_scores_equal_the_official_ones(prefixes, seed):
    rng = random.Random(seed)
    tags = ["O"] * 3 + [f"{prefix}-{label}" for prefix in prefixes for label in ("X", "Y")]
    gold = [rng.choices(tags, k=rng.randint(1, 8)) for _ in range(30)]
    given = [[tag if rng.random() < 0.8 else rng.choice(tags) for tag in row] for row in gold]

    report = sw.score("spans", gold, given)

    theirs = classification_report(gold, given, output_dict=True, zero_division=0)
    for label, counts in {**report.labels, "micro avg": report.total}.items():
        expected = [100 * theirs[label][key] for key in ("precision", "recall", "f1-score")]
        assert [counts.precision, counts.recall, counts.f1] == pytest.approx(expected)
        assert counts.gold == theirs[label]["support"]
    lines = [
        x for a, b in zip(gold, given, strict=True) for x in [*map("w {} {}".format, a, b), ""]
    ]
    stats = conlleval.evaluate(lines)["overall"]["chunks"]["stats"]
    assert report.total == (stats["correct"], stats["pred"], stats["gold"])
    assert sw.score("tag", gold, given).score == pytest.approx(100 * accuracy_score(gold, given))


def test_span_confusions():
    report = sw.score("spans", [["B-X", "B-Y", "O", "B-X"]], [["B-Y", "O", "B-X", "B-X"]])
    assert set(report.confusions) == {("X", "Y", 1), ("Y", None, 1), (None, "X", 1)}
    assert (report.token_accuracy, report.sentence_accuracy) == (25, 0)


def test_known_words_baseline_and_a_label_never_seen():
    model = sw.train("tag", [["a", "b"], ["a", "a"]], [["A", "B"], ["A", "A"]])
    report = sw.evaluate(model, [["a", "b"], ["a", "new"]], [["A", "B"], ["A", "Z"]])
    assert (report.score, report.baseline, report.sentence_accuracy) == (75, 75, 50)
    assert (report.known_accuracy, report.unknown_accuracy, report.unknown_tokens) == (100, 0, 1)
    assert report.labels["Z"] == (0, 0, 1)
    assert json.loads(json.dumps(report.to_dict()))["score"] == 75


@pytest.mark.parametrize("format", ["conll", "conllu", "jsonl", None])
@pytest.mark.parametrize("source", ["conll", "conllu", "jsonl"])
@pytest.mark.parametrize(
    ("task", "tags"),
    [("tag", ["PROPN", "NOUN", "ADP", "ADJ"]), ("spans", ["B-PER", "O", "O", "B-ORG"])],
)
def test_score_never_takes_the_gold_labels_for_the_predictions(
    en, tmp_path, source, format, task, tags
):
    gold, predicted = tmp_path / "gold", tmp_path / "predicted"
    layer = "upos" if (source, task) == ("conllu", "tag") else "tags"
    sw.write(sw.Doc.from_words(["Maria", "flew", "to", "Berlin"], **{layer: tags}), gold, "jsonl")
    sw.write(sw.read(gold), gold, source)
    docs = list(en.pipe(sw.read(gold)))
    if format:
        sw.write(docs, predicted, format)
    assert sw.score(task, gold, predicted if format else docs).score == 50
    assert sw.evaluate(en, gold).score == 50


def test_score_finds_the_field_that_changed_or_is_told(file, en):
    line = "1\tflew\t_\tVERB\t{}\t_\t_\t_\t_\t_\n"
    report = sw.score("tag", file(line.format("VBD"), "gold"), file(line.format("NN"), "p"))
    assert (report.score, report.gold_layer, report.predicted_layer) == (0, "xpos", "xpos")
    assert (
        sw.score("tag", file("a X\n", "gold"), file("a X Y\n", "p"), predicted_label=2).score == 100
    )
    assert sw.evaluate(en, file("the DT B-NP\n"), label=2).predicted_layer == "xpos"
    with pytest.warns(sw.DataWarning, match="none in common"):
        sw.score("tag", (["A"] * 20,), (["B"] * 20,))


def test_the_dev_score_is_what_evaluate_gives(file):
    path = file('{"text": "take 5mg now", "spans": [[5, 6, "X"]]}')
    with pytest.warns(sw.DataWarning, match="inside a token"):
        model = sw.train("spans", path, dev=path)
    assert model.info["dev_score"] == sw.evaluate(model, path).score == 0


def test_character_spans_must_match_exactly(file):
    def path(name, *spans):
        return file(json.dumps({"text": "Bank of Oslo", "spans": spans}), name)

    gold = path("gold.jsonl", [0, 12, "ORG"], [8, 12, "LOC"])
    assert sw.score("spans", gold, path("p.jsonl", [0, 12, "ORG"], [8, 11, "LOC"])).total == (
        1,
        2,
        2,
    )


@pytest.mark.parametrize("format", ["conll", "conllu", "jsonl"])
@pytest.mark.parametrize(
    ("task", "label"), [("spans", None), ("spans", 2), ("tag", None), ("tag", 2)]
)
def test_scoring_annotated_output_equals_evaluate(tmp_path, format, task, label):
    from conftest import EXAMPLES

    model, gold = sw.train(task, sw.read(EXAMPLES / "train.conll")[:5]), EXAMPLES / "test.conll"
    sw.write(model.pipe(sw.read(gold)), tmp_path / "predicted", format)
    expected = sw.evaluate(model, gold).score
    assert 0 < expected < 100
    assert sw.score(task, gold, tmp_path / "predicted", label=label).score == expected


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ("a O\nc O\n", "gold:2 has 'b', but .*p:2 has 'c'"),
        ("a O\n", "only 1 word in the predictions"),
    ],
)
def test_files_that_do_not_line_up(file, predicted, message):
    for task in "tag", "spans":
        with pytest.raises(sw.CorpusError, match=message):
            sw.score(task, file("a O\nb O\n", "gold"), file(predicted, "p"))

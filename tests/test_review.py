"""`check` and `compare`."""

import json
import random

import numpy as np
import pytest
from conftest import EXAMPLES
from test_cli import run

import spanwright as sw
from spanwright.features.recipe import read_templates
from spanwright.formats import Reading
from spanwright.review import bootstrap
from spanwright.review.examples import LabelledData
from spanwright.review.folds import split
from spanwright.review.groups import grouped
from spanwright.tasks import TASKS

TRAIN, DEV = EXAMPLES / "train.conll", EXAMPLES / "dev.conll"


def columns(*sentences):
    """'a/X b/Y' as CoNLL."""
    return "".join(s.replace(" ", "\n").replace("/", "\t") + "\n\n" for s in sentences)


def test_sizes_ambiguity_and_overlap(file):
    train = file(columns("a/D run/N", "we/P run/V", "a/D run/N", "a/d cat/N"))
    test = file(columns("a/D dog/Z", "we/P run/N"), "test.conll")
    found = sw.check(train, against=test)
    assert (found.task, found.sentences, found.tokens, found.types) == ("tag", 4, 8, 4)
    assert (found.repeated_sentences, found.ambiguous_types, found.ambiguous_tokens) == (1, 2, 6)
    assert found.labels == {"N": 3, "D": 2, "P": 1, "V": 1, "d": 1}
    assert found.most_tags == {"a": {"D": 2, "d": 1}, "run": {"N": 2, "V": 1}}
    assert found.similar_labels == [["D", "d"]]
    assert found.to_dict()["overlap"] == {
        "sentences": 2, "tokens": 4, "unknown_tokens": 1, "unseen_labels": {"Z": 1},
        "repeats": [{"where": f"{test}:4", "original": f"{train}:4", "same_labels": False}],
    }  # fmt: skip


def test_a_tag_sets_own_labels_are_not_similar():
    tags = [*sw.tagset("penn").tags, "nn"]
    found = sw.check(([tags], [tags]))
    assert (found.tagset, found.similar_labels, found.suspects) == ("penn", [["NN", "nn"]], [])


@pytest.mark.parametrize(
    ("sentences", "scheme", "faults"),
    [
        (["a/B-X b/I-X", "c/B-X", "d/O e/I-X"], "iob2", [(7, "I-X stands where IOB2 needs B-X")]),
        (["a/B-X b/I-Y", "c/B-X"], "iob2", [(2, "I-Y stands where IOB2 needs B-Y")]),
        (["a/B-X b/PER", "c/B-X"], "iob2", [(2, "'PER' is not a span tag")]),
        (["a/S-X b/B-X c/E-X", "d/B-X e/O"], "bioes", [(5, "B-X stands where BIOES needs S-X")]),
        (["a/I-X b/B-X", "c/I-X d/O e/I-X f/I-X"], "iob1", []),
        (["a/B-X b/M-X c/E-X", "d/S-X"], "bioes", []),
        (["a/O", "b/O"], "iob2", []),
    ],
)
def test_tags_that_break_their_scheme(file, sentences, scheme, faults):
    path = file(columns(*sentences))
    found = sw.check(path)
    assert (found.task, found.scheme) == ("spans", scheme)
    listed = [(fault.where, fault.problem) for fault in found.broken_spans]
    assert listed == [(f"{path}:{line}", problem) for line, problem in faults]


def test_every_broken_character_span_is_listed(file):
    spans = [[[0, 4, "P"]], [[0, 2, "P"]], [[0, 8, "P"], [5, 8, "Q"]], [[4, 5, "P"]], [[1, 4, "P"]]]
    lines = (json.dumps({"text": f"Anna Lee ate {n}", "spans": s}) for n, s in enumerate(spans))
    path = file("\n".join(lines), "in.jsonl")
    found = sw.check(path)
    assert [(fault.where[-1], fault.kind, fault.text) for fault in found.broken_spans] == [
        ("2", "cut", "An"), ("3", "overlap", "Lee"), ("4", "blank", " "), ("5", "cut", "nna"),
    ]  # fmt: skip
    assert found.labels == {"P": 4}
    with pytest.warns(sw.DataWarning):
        assert sw.compare("spans", path, ablate=False, learners="crf").examples == 5


@pytest.mark.parametrize(
    ("right", "wrong", "word", "given", "suggested"),
    [
        ("to/P New/N York/N", "to/P New/V York/N", "New", "V", "N"),
        ("to/O New/B-L York/I-L", "to/O New/O York/O", "New York", "O O", "B-L I-L"),
    ],
)
def test_a_planted_mistake_comes_first(file, right, wrong, word, given, suggested):
    path = file(columns(*(f"{n}/O {wrong if n == 10 else right}" for n in range(40))))
    (first,) = sw.check(path).suspects
    assert (first.where, first.position, first.word) == (f"{path}:53", 2, word)
    assert (first.given, first.suggested) == (given, suggested)
    assert first.context.startswith(f"10 to [{word}]")
    assert 0.9 < first.confidence <= 1


def test_noise_rises_to_the_top_of_a_real_corpus(data):
    docs, rng = sw.read(data / "ud-english-ewt/dev.conllu.gz"), random.Random(0)
    planted = set()
    for doc in docs:
        tags = doc.token_layers["upos"]
        for token in (t for t in range(len(tags)) if rng.random() < 0.02):
            tags[token] = rng.choice(sorted(sw.tagset("universal17").tags.keys() - {tags[token]}))
            planted.add(doc.where(token))
    suspects = sw.check(docs, folds=3).suspects
    assert sum(suspect.where in planted for suspect in suspects[:100]) >= 85


@pytest.mark.parametrize(
    ("call", "text", "message"),
    [
        (lambda p: sw.check(p), "", "in.conll: there are no examples"),
        (lambda p: sw.check(p), "a\t_\n", "in.conll:1: every label in column2 is '_'"),
        (lambda p: sw.check(p, task="spans"), "a\tDT\n", "in.conll:1: 'DT' is not a span tag"),
        (lambda p: sw.check(p, task="span"), "a\tDT\n", "Did you mean 'spans'"),
        (lambda p: sw.check(p, label="pos"), "a\tDT\n", "no column 'pos'"),
        (lambda p: sw.check(p, folds=1), "a\tDT\n", "at least 2 folds"),
        (lambda p: sw.compare("tag", p), "a\tDT\n", "at least 2 different examples"),
        (lambda p: sw.compare("tag", p, learners=["cfr"]), "a\tDT\n", "no learner 'cfr'"),
        (lambda p: sw.compare("tag", p, features=["$2[0]"]), "a\tDT\n", "holds the labels"),
        (lambda p: sw.compare("spans", p), "a\tB-X\nb\tPER\n", "in.conll:2: 'PER' is not a span"),
        (lambda p: sw.compare("spans", p, p, learners="crf"), "a\tO\n", "has no spans"),
    ],
)
def test_errors(file, call, text, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        call(file(text))


def test_folds_hold_each_sentence_out_once_and_keep_copies_and_documents_together(file):
    text = "".join("-DOCSTART-\tO\n\n" + columns(f"a{n}/X", "same/X") for n in range(20))
    examples = LabelledData(file(text), "tag", None, Reading()).examples
    for by_document, key in (True, lambda e: id(e.doc)), (False, lambda e: e.words[0]):
        folds = split(examples, 4, 0, by_document)
        assert sorted(id(e) for fold in folds for e in fold.test) == sorted(map(id, examples))
        for train, test in folds:
            assert len(train) + len(test) == 40
            assert not set(map(key, train)) & set(map(key, test))


def test_the_interval_matches_the_normal_approximation():
    counts = np.array([[1, 1, 1]] * 800 + [[0, 1, 1]] * 200)
    radius = 196 * (0.8 * 0.2 / 1000) ** 0.5
    found = bootstrap.interval(bootstrap.resampled(counts, 0))
    assert found == pytest.approx((80 - radius, 80 + radius), abs=0.3)


def test_spans_are_counted_in_their_own_sentences():
    gold, predicted = [["B-X", "I-X"], ["O"], ["B-X"]], [["B-X", "B-X"], ["O"], ["B-X"]]
    counts = bootstrap.example_counts("spans", gold, predicted)
    assert counts.tolist() == [[0, 2, 1], [0, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize("task", ["tag", "spans"])
def test_scores_on_dev_data_are_those_of_evaluate(task):
    found = sw.compare(
        task, TRAIN, DEV, learners=["crf"], features=["word[0]", "suffix1[0]"], seed=3
    )
    full, without_word, _ = *found.learners, *found.ablations
    for result, features in (full, ["word[0]", "suffix1[0]"]), (without_word, ["suffix1[0]"]):
        model = sw.train(task, TRAIN, features=features, seed=3)
        assert result.score == pytest.approx(sw.evaluate(model, DEV).score)
        assert result.interval[0] < result.score < result.interval[1]
    assert without_word.change == without_word.score - full.score
    assert (found.folds, full.change_interval) == (None, (0, 0))


def test_only_the_group_that_holds_the_answer_matters(file):
    pairs = random.Random(0).choices(["x/a/A", "x/b/B"], k=100)
    path = file(columns(*(f"{n}/c/C {pair}" for n, pair in enumerate(pairs))))
    found = sw.compare("tag", path, learners="crf", features=["bias", "$2[0]", "shape[0]"])
    column, shapes = found.ablations
    assert (found.folds, found.examples, found.learners[0].score) == (5, 100, 100)
    assert (column.name, shapes.name, shapes.change_interval) == ("$2", "shapes", (0, 0))
    assert column.change_interval[1] < -10


def test_options_reach_every_learner_and_a_refusal_is_a_row():
    found = sw.compare(
        "spans", TRAIN, DEV, learners=["hmm", "crf"], patterns={"N": "[0-9]+"}, iterations=3
    )
    refused, trained = found.learners
    assert "does not take patterns" in refused.refused
    assert trained.score == pytest.approx(
        sw.evaluate(sw.train("spans", TRAIN, patterns={"N": "[0-9]+"}, iterations=3), DEV).score
    )
    assert "regex" in {result.name for result in found.ablations if result.score}


def test_template_groups():
    expected = {
        "the word": "lower[0]", "neighbouring words": "word[-1]", "affixes": "suffix3[1]",
        "shapes": "case[0]", "bags": "lower{1..2}", "conjunctions": "lower[0] & shape[1]",
        "$pos": "lower[0] & $pos[0]", "is_unit": "is_unit[0]",
    }  # fmt: skip
    templates = read_templates(
        ["bias", *expected.values()], {"is_unit": bool}, TASKS["tag"].default_templates
    )
    assert {name: str(only) for name, (only,) in grouped(templates).items()} == expected


@pytest.mark.process
def test_commands(file):
    path = file(columns("a/B-X b/B-X", "c/O [red]\x1b/I-X", "d/B-x"))
    shown = run("check", path, "--against", path).stdout
    assert f"{path}:5  [red]�  I-X stands where IOB2 needs B-X" in shown
    assert "'X' and 'x'" in shown
    assert "3 sentences (100.0%)" in shown
    assert json.loads(run("check", path, "--json").stdout)["labels"] == {"X": 3, "x": 1}
    compare = "compare", "spans", TRAIN, "--dev", DEV, "--learner", "crf"
    assert "neighbouring words" in run(*compare).stdout
    found = json.loads(run(*compare, "--no-ablate", "--json").stdout)
    assert (found["metric"], found["ablations"], found["learners"][0]["name"]) == ("f1", [], "crf")


def test_labels_come_from_one_field_as_in_training(file):
    path = file('{"tokens": ["a"], "tags": ["X"]}\n{"tokens": ["b"], "pos": ["V"]}', "a.jsonl")
    for review in lambda: sw.check(path), lambda: sw.compare("tag", path):
        with pytest.raises(sw.CorpusError, match=r"a.jsonl:2: there is no column 'tags'"):
            review()

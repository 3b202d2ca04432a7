"""Teaching: what the student learns, what the teacher is asked, and what is kept."""

import json
import random
import re
from dataclasses import dataclass, field

import numpy as np
import pytest
from conftest import EXAMPLES
from test_cli import run

import spanwright as sw
from spanwright.doc import SpanLayer
from spanwright.tasks.base import Annotator
from spanwright.teaching import teacher as asking

NAMES = {"Ana": "PER", "Bo": "PER", "Cy": "PER", "Oslo": "LOC", "Rome": "LOC", "Lima": "LOC"}
FRAMES = ["We saw {} today.", "I like {} a lot.", "They know {} well.", "Nobody forgets {}."]
RAW = [f"{frame.format(name)[:-1]} {n}." for name in NAMES for frame in FRAMES for n in range(5)]


def labelled(*names):
    words = [frame.format(name).replace(".", " .").split() for name in names for frame in FRAMES]
    return words, [[f"B-{NAMES[x]}" if x in NAMES else "O" for x in some] for some in words]


GOLD, TEST = labelled("Ana", "Oslo"), labelled("Bo", "Cy", "Rome", "Lima")


@dataclass
class Oracle(Annotator):
    """Marks names by character, as a model with tokens of its own does, and notes each text."""

    names: dict = field(default_factory=NAMES.copy)
    asked: list = field(default_factory=list)
    patience: float = np.inf
    task, kind, layer = "spans", "oracle", "spans"

    def __post_init__(self):
        self.labels = ["O", *sorted(f"B-{x}" for x in set(self.names.values()))]
        self.info, self.functions = {"learner": "oracle"}, {}
        self.model = sw.Model(sw.Tokenizer(), [self])

    def annotate(self, batch, layer):
        for doc in batch.docs:
            if doc.forms is not None:  # Timing gives raw text.
                if len(self.asked) >= self.patience:
                    raise KeyboardInterrupt
                self.asked.append(doc.text)
            found = [x for x in self.names if x in doc.text]
            places = [(doc.text.index(x), doc.text.index(x) + len(x)) for x in found]
            doc.span_layers[layer] = SpanLayer(
                np.array(places, np.int64).reshape(-1, 2),
                [self.names[x] for x in found],
                np.array([0.6 if x == "Cy" else 0.9 for x in found]),
            )

    def save(self, folder):
        return self.names

    predict = load = None


def found(lesson, text):
    return [(span.text, span.label) for span in lesson.student(text).spans]


def test_the_student_learns_what_gold_lacks_and_says_who_taught_it(tmp_path):
    lesson = sw.teach(Oracle().model, RAW, gold=GOLD, test=TEST, credits="Some text.")
    scores = {name: row.scores["test"] for name, row in lesson.rows.items()}
    assert scores["teacher"] == scores["student"] == lesson.score == 100 > scores["gold"]
    assert scores["gold"] == sw.evaluate(sw.train("spans", *GOLD), *TEST).score
    assert all(row.words_per_second > 0 for row in lesson.rows.values())
    lesson.student.save(tmp_path / "s.sw")
    student = sw.load(tmp_path / "s.sw")
    assert student.credits[0] == "Some text."
    assert "model-labelled by a model (oracle)" in student.credits[-1]
    assert student.info["taught"]["words"] == lesson.counts["taught_words"] > 0


def test_without_labelled_data_agreement_is_on_text_that_was_not_learned():
    lesson = sw.teach(Oracle().model, RAW)
    assert list(lesson.rows) == ["teacher", "student"]
    assert lesson.rows["student"].scores == {"agreement": 100}
    assert lesson.student.info["tokens"] == lesson.counts["taught_words"]
    assert 0.9 <= lesson.counts["taught_words"] / lesson.counts["raw_words"] < 1


def test_repeats_and_labelled_sentences_are_left_out_however_they_are_written(tmp_path):
    words, tags = "Bo ca n't go . Rome is far .", "B-PER O O O O B-LOC O O O"
    test = [words.split()], [tags.split()]
    raw = ["BO can't go.", "Rome is far!", "We saw Ana today. Cy left.", "Cy  left .", "Lima won."]
    lesson = sw.teach(Oracle().model, raw, gold=GOLD, test=test, keep=tmp_path / "k.jsonl")
    assert {doc.text for doc in sw.read(tmp_path / "k.jsonl")} == {"Cy left.", "Lima won."}
    assert (lesson.counts["repeated"], lesson.counts["in_labelled"]) == (1, 3)
    with pytest.raises(sw.SpanwrightError, match="all of the raw text is in the labelled"):
        sw.teach(Oracle().model, raw[:2], test=test)


def test_all_share_the_tokens_of_the_gold_data(tmp_path):
    words = [["to", "Oslo,", "Norway."], ["by", "Ana,", "p.2"], ["isn't", "(it)"]]
    tags = [["O", "B-LOC", "O"], ["O", "B-PER", "O"], ["O", "O"]]
    with pytest.warns(sw.DataWarning, match="grew to whole tokens"):
        lesson = sw.teach(
            Oracle().model, ["to Rome, Italy."], gold=(words, tags), keep=tmp_path / "k.jsonl"
        )
    (doc,) = sw.read(tmp_path / "k.jsonl")
    assert doc.words == lesson.student(doc.text).words == ["to", "Rome,", "Italy."]
    assert [span.text for span in doc.spans] == ["Rome,"]


def test_gold_outweighs_the_teacher():
    wrong = Oracle(NAMES | {"Ana": "LOC"}).model
    raw = [f"{n} We saw Ana today." for n in range(12)] + RAW[20:]
    light, heavy = (sw.teach(wrong, raw, gold=GOLD, gold_weight=n) for n in (1, 30))
    assert found(light, "0 We saw Ana today.") == [("Ana", "LOC")]
    assert found(heavy, "We saw Ana today.") == [("Ana", "PER")]


def test_other_labels_must_be_mapped():
    oracle = Oracle({"Ana": "PERSON", "Bo": "PERSON", "Oslo": "LOC", "today": "DATE"})
    with pytest.raises(sw.SpanwrightError, match=r"lacks: DATE, PERSON\..*--map DATE="):
        sw.teach(oracle.model, RAW, gold=GOLD)
    assert not oracle.asked
    for rest, more in ({"DATE": None}, []), ({"*": ""}, []), ({"*": "*"}, ["B-DATE"]):
        student = sw.teach(oracle.model, RAW, gold=GOLD, map={"PERSON": "PER"} | rest).student
        assert student.labels == [*more, "B-LOC", "B-PER", "O"]
    with pytest.warns(sw.DataWarning, match="has DATE, PER, PERSON, which will count as errors"):
        sw.teach(oracle.model, RAW, test=TEST)


def test_a_type_that_the_teacher_lacks_is_not_unlearned():
    places = Oracle({"Oslo": "LOC", "Rome": "LOC", "Lima": "LOC"}).model
    with pytest.warns(sw.DataWarning, match="never gives PER"):
        lesson = sw.teach(places, RAW, gold=GOLD, gold_weight=1)
    assert found(lesson, RAW[0]) == [("Ana", "PER")]
    assert found(lesson, RAW[-1]) == [("Lima", "LOC")]


def test_the_silence_of_rules_teaches_nothing():
    lesson = sw.teach(sw.rules(gazetteer={"PER": ["Ana", "Bo"]}), RAW)
    assert lesson.counts["taught_words"] < 0.4 * lesson.counts["labelled_words"]
    assert found(lesson, "We saw Cy today.") == [("Cy", "PER")]
    rules = sw.rules(gazetteer={"PER": ["Bo"], "LOC": ["Rome"]})
    assert found(sw.teach(rules, RAW, gold=GOLD, gold_weight=1), RAW[0]) == [("Ana", "PER")]
    with pytest.raises(sw.CorpusError, match="gave no label"):
        sw.teach(sw.rules(gazetteer={"PER": ["Zed"]}), RAW)


def test_confidence_leaves_out_doubtful_sentences():
    lesson = sw.teach(Oracle().model, RAW, test=TEST, confidence=0.7)
    assert 6 * lesson.counts["taught_words"] == 5 * lesson.counts["labelled_words"]


def test_a_budget_goes_to_doubtful_sentences_and_a_larger_one_extends_it(tmp_path):
    shuffle, usual = random.Random(0).sample, re.findall(r"\w+", " ".join(FRAMES[:3]))
    dull = [" ".join(shuffle(usual, 5)) + "." for _ in range(200)]
    gold = GOLD[0] + [x[:-1].split() for x in dull[:50]], GOLD[1] + [["O"] * 5] * 50
    oracle, new = Oracle(), ["We saw Bo today.", "I like Rome a lot.", "They know Lima well."]
    options = {"gold": gold, "test": (gold[0][:1], gold[1][:1]), "keep": tmp_path}
    lesson = sw.teach(oracle.model, dull + new, most=18, **options)
    assert set(oracle.asked[:-1]) == set(new)
    assert lesson.counts["labelled_words"] == 16
    assert sw.teach(oracle.model, dull + new, most=99, **options).counts["reused_words"] == 16


def test_an_interrupted_run_loses_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(asking, "BATCH_CHARACTERS", 300)
    oracle, keep = Oracle(patience=50), tmp_path / "k.jsonl"
    with pytest.raises(KeyboardInterrupt):
        sw.teach(oracle.model, RAW, test=TEST, keep=keep)
    keep.write_bytes(keep.read_bytes()[:-20])  # Half a line
    whole = keep.read_bytes().count(b"\n")
    oracle.asked, oracle.patience = [], np.inf
    first = sw.teach(oracle.model, RAW, test=TEST, keep=keep)
    assert whole > 40
    assert len(oracle.asked) == len(RAW) + len(TEST[0]) - whole
    assert len(sw.read(keep)) == len(RAW)
    oracle.patience = 0
    again = sw.teach(oracle.model, RAW, test=TEST, keep=keep)
    assert (
        again.student.__reduce__()[1][0].getvalue() == first.student.__reduce__()[1][0].getvalue()
    )


def test_a_file_of_anything_else_is_left_alone(file, tmp_path):
    sw.teach(Oracle().model, RAW, keep=tmp_path / "other.jsonl")
    changed = Oracle(NAMES | {"Di": "PER"})
    mine = [file('{"text": "mine"}\n', "a.jsonl"), file('{"text": "mine"}', "b.jsonl")]
    for path in tmp_path / "other.jsonl", *mine:
        before = path.read_bytes()
        with pytest.raises(sw.SpanwrightError, match=r"jsonl:1: this is not an answer of"):
            sw.teach(changed.model, RAW, keep=path)
        assert path.read_bytes() == before
    path = tmp_path / "other.jsonl"
    path.write_text(path.read_text().replace('"tags": ["O", ', '"tags": [', 1))
    with pytest.raises(sw.SpanwrightError, match="damaged"):
        sw.teach(Oracle().model, RAW, keep=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["nonsense[0]"]}, "nonsense"),
        ({"features": ["$pos[0]"]}, "pos"),
        ({"vectors": "missing.txt"}, "missing.txt"),
        ({"test": "missing.conll"}, "missing.conll"),
        ({"gold": EXAMPLES / "train.conll", "label": "nope"}, "no column 'nope'"),
        ({"layer": "span"}, "Did you mean 'spans'"),
        ({"map": {"PERS": "X"}}, "Did you mean 'PER'"),
        ({"map": {"PER": "PERR"}, "gold": GOLD}, "gold data has no label 'PERR'"),
        ({"map": {"*": None}}, "leaves out every label"),
        ({"most": 2}, "too few words"),
        ({"gold_weight": 0}, "gold_weight"),
        ({"confidence": 90}, "from 0 to 1"),
        ({"keep": "labels.conll"}, "ends in .jsonl"),
        ({"keep": "no/such/folder.jsonl"}, "no folder"),
    ],
)
def test_errors_come_before_the_slow_work(options, message, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    oracle = Oracle()
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.teach(oracle.model, RAW, **options)
    assert not oracle.asked


def test_a_tagger_teaches_one_of_its_layers(en):
    texts, gold = EXAMPLES / "kitchen.txt", EXAMPLES / "treebank.conllu"
    with pytest.raises(sw.SpanwrightError, match="--layer: upos, xpos"):
        sw.teach(en, texts)
    lesson = sw.teach(en, texts, gold=gold, label="upos", map={"*": "*"})
    assert lesson.student.layers == ["upos"]
    assert lesson.rows["student"].scores["agreement"] >= lesson.rows["gold"].scores["agreement"]
    assert set(en.credits) < set(lesson.student.credits)


def test_classes_keep_their_values_and_unmatched_texts_are_left_out(file):
    rules = sw.rules(conditions=file("place: oslo OR rome\nperson: ana OR bo\n", "rules.txt"))
    gold = ["Ana is here", "Oslo is cold"], [0, 1]
    lesson = sw.teach(rules, RAW, gold=gold, test=gold, map={"person": 0, "place": 1})
    assert lesson.student.predict(["I like Rome", "I like Bo"]) == [1, 0]
    assert 6 * lesson.counts["taught_words"] == 4 * lesson.counts["labelled_words"]
    with pytest.raises(sw.CorpusError, match="only the label place"):
        sw.teach(rules, RAW[60:])


def test_several_labels_and_a_budget():
    texts, labels = ["Ana Oslo", "Bo", "Rome", "none"] * 3, [["p", "l"], ["p"], ["l"], []] * 3
    teacher = sw.train("classify", texts, labels)
    lesson = sw.teach(teacher, RAW, gold=(texts, labels), dev=(texts, labels), most=100)
    assert (lesson.metric, lesson.student.info["multilabel"]) == ("micro_f1", True)
    assert 90 < lesson.counts["labelled_words"] <= 100


@pytest.mark.process
def test_the_command(recipes, file, tmp_path):
    recipes.save(tmp_path / "teacher.sw")
    command = ["teach", tmp_path / "teacher.sw", EXAMPLES / "kitchen.txt", "-o", tmp_path / "s.sw"]
    command += ["--gold", EXAMPLES / "dev.conll", "--test", EXAMPLES / "test.conll"]
    assert "Gold alone" in run(*command).stdout
    report = json.loads(run(*command, "--json").stdout)
    assert report["counts"]["reused_words"] == report["counts"]["labelled_words"]
    assert report["score"] == sw.evaluate(tmp_path / "s.sw", EXAMPLES / "test.conll").score
    assert str(tmp_path) not in str(sw.load(tmp_path / "s.sw").credits)
    assert "also an input" in run(*command[:4], tmp_path / "teacher.sw", status=1).stderr

"""CRFsuite's data files: reading, training, and the models that come of it."""

from pathlib import Path

import pycrfsuite
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.features.listed_lines import read_lines

DATA = "B-X\tw=a\tn:2\tt=10\\:30\nO\tw=b\tn:-1\n\nO\tw=b\tbias\n\n"


def item(attributes):
    names, values, _, _ = read_lines([attributes], None)
    return list(zip(names.strings(), values.tolist(), strict=True))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for split in "train", "test":
        lines = []
        for doc in sw.read(EXAMPLES / f"{split}.conll"):
            words, (tags,) = ["", *doc.words], doc.token_layers.values()
            lines += [f"{tag}\tw={w}\tbefore={b}\tlength:{len(w) / 10}" for tag, b, w in zip(tags, words, words[1:], strict=False)]  # fmt: skip
            lines.append("")
        (folder / split).write_text("\n".join(lines), "utf-8")
    return folder / "train", folder / "test"


@pytest.mark.parametrize(
    ("attributes", "features"),
    [
        ("a\t\tb c", [("a", 1), ("b c", 1)]),
        ("a:2\ta\tb:\tc:-1e-2", [("a", 2), ("a", 1), ("b", 1), ("c", -0.01)]),
        (r"a\:b:2" "\t" r"c\\:3" "\t" r"d\e", [("a:b", 2), ("c\\", 3), ("d\\e", 1)]),
        ("\t:2\té\0\\", [("", 2), ("é\x1a\\", 1)]),
    ],
)
def test_attributes(attributes, features):
    assert item(attributes) == features


@pytest.mark.parametrize(
    "saved",
    [
        DATA,
        "\ufeff" + DATA.replace("\n", "\r\n"),
        "\n" + DATA.replace("\n\n", "\t\n\t\n\n").strip(),
    ],
)
def test_a_file_is_recognised_and_written_back(saved, file, written):
    docs = sw.read(file(saved, "data.txt"))
    assert [doc.token_layers["tags"] for doc in docs] == [["B-X", "O"], ["O"]]
    assert docs[0].words == ["a", "b"]
    assert written(docs, "crfsuite") == DATA


def test_a_weight_line_weighs_its_sequence(file, written):
    text = "A\tw=a\tbias\n\n" * 2 + "@weight:9\nB\tw=a\tbias\n\n"
    docs = sw.read(file(text, "data"))
    assert written(docs, "crfsuite") == text
    assert sw.train("tag", docs, learner="crf-lbfgs")(docs[0]).tags == ["B"]


def test_words_with_features_are_not_a_data_file(file):
    (doc,) = sw.read(file("a\tCase=Nom\nb\tCase=Nom\nc\tCase=Acc\n"))
    assert doc.words == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("line", "message"),
    [("O\tw=a\tt=10:3a", r"data:7: an attribute has the value '3a'"), ("O\tw=a\tn:nan", "data:7: .*'nan'"), ("O w=a n:1", "data:7: this line has no tab"), ("\tw=a", "data:7: .* has no label")],
)  # fmt: skip
def test_errors_name_the_line(line, message, file):
    with pytest.raises(sw.CorpusError, match=message):
        sw.train("tag", file(f"{DATA}O\tw=a\tn:1\n{line}\n", "data"))


@pytest.mark.parametrize("learner", ["crf", "crf-lbfgs", "perceptron"])
@pytest.mark.parametrize("task", ["tag", "spans"])
def test_train_save_evaluate_and_explain(task, learner, files, tmp_path):
    sw.train(task, files[0], dev=files[1], learner=learner).save(tmp_path / "m.sw")
    model, docs = sw.load(tmp_path / "m.sw"), sw.read(files[1])
    assert 60 < sw.evaluate(model, files[1]).score == pytest.approx(model.info["dev_score"])
    sw.write(model.pipe(docs), tmp_path / "out", "crfsuite")
    assert sw.score(task, files[1], tmp_path / "out").score == pytest.approx(
        model.info["dev_score"]
    )
    for decision in model.explain(docs[0]).decisions:
        assert sum(e.difference for e in decision.evidence) == pytest.approx(
            decision.margin, abs=1e-3
        )
    assert sw.evaluate(sw.train(task, files[1], start=model), files[1]).score > 90
    with pytest.raises(sw.CorpusError, match="attributes"):
        model("Raw text has no features.")


def test_a_crfsuite_model_is_a_model(files, tmp_path):
    sw.train("tag", files[0]).save(tmp_path / "m.crfsuite")
    tagger, docs = pycrfsuite.Tagger(), sw.read(files[1])
    tagger.open(str(tmp_path / "m.crfsuite"))
    for doc, tagged in zip(docs, sw.load(tmp_path / "m.crfsuite").pipe(docs), strict=True):
        assert tagged.token_layers["tags"] == tagger.tag(
            dict(item(x)) for x in doc.token_layers["attributes"]
        )


def test_a_stored_model_gives_its_recorded_output(file):
    model = sw.load(Path(__file__).parent / "stored/listed/version1.sw")
    (doc,) = model.pipe(
        sw.read(file("O\tw=2\tlength:0.1\nO\tw=cups\tbefore=2\nO\tw=rice\tbefore=cups\n"))
    )
    assert [(span.text, span.label) for span in doc.spans] == [
        ("2", "AMOUNT"),
        ("cups", "UNIT"),
        ("rice", "FOOD"),
    ]


def test_what_does_not_fit_is_refused(files, recipes, tmp_path):
    for call, message in (
        (lambda: recipes.save(tmp_path / "m.crfsuite"), r"End the name in \.sw"),
        (lambda: sw.train("tag", files[0], features=["word[0]"]), "Leave features out"),
        (lambda: sw.compare("tag", files[0]), "lists its own features"),
        (lambda: sw.train("tag", files[0], learner="hmm"), "use crf or"),
        (lambda: sw.train("spans", files[0], start=recipes), "not trained on CRFsuite"),
        (
            lambda: sw.train("tag", EXAMPLES / "dev.conll", start=sw.train("tag", files[0])),
            "attributes",
        ),
    ):
        with pytest.raises(sw.SpanwrightError, match=message):
            call()

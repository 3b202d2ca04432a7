"""The task `sense`, and the models that correct plain text."""

import json
import pickle

import numpy as np
import pytest
from conftest import EXAMPLES

import spanwright as sw

BASS = EXAMPLES / "bass.csv"
UNSEEN = [("We caught a bass from the lake", "bass"), ("He plays bass guitar", "bass")]
GLOSSES = {
    "bank": {
        "money": "a firm that keeps money and gives loans",
        "river": "sloping land beside water",
    },
    "bass": {"fish": "a perch with spiny fins", "music": "the lowest notes; a cello"},
}


@pytest.fixture(scope="module")
def bass():
    return sw.train("sense", BASS)


@pytest.mark.parametrize("learner", ["svm", "logistic", "bayes", "decision-list"])
def test_each_learner_learns_saves_and_explains(learner):
    model = pickle.loads(pickle.dumps(sw.train("sense", BASS, learner=learner)))
    assert model.predict([*UNSEEN, ("a pike", "pike")]) == ["fish", "music", None]
    row = model.marginals(UNSEEN)[0]
    assert model.labels == ["bird", "fish", "machine", "music"]
    assert (row[0], row[2], row.sum()) == (0, 0, pytest.approx(1))
    (decision,) = model.explain(UNSEEN[0][0]).decisions
    assert decision[1:5] == ("bass", 12, 16, "fish")
    assert decision.margin == pytest.approx(np.log(row[1] / row[3]), abs=1e-3)
    assert "marsh" in str(model.explain(word="crane", top=99))
    assert "marsh" not in str(model.explain(word="bass", top=99))


def test_the_baseline_is_each_words_most_frequent_sense():
    examples = [("a x", "x")] * 3 + [("a y", "y")] * 3
    model = sw.train("sense", examples, list("ppqpqq"), learner="baseline")
    assert model.predict([("x", "x"), ("y", "y")]) == ["p", "q"]
    report = sw.evaluate(model, examples, list("ppqpqq"))
    assert report.score == report.baseline == pytest.approx(400 / 6)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("a.csv", "{text},{sense},{start},{end}"),
        ("a.tsv", "{text}\t{sense}\t{word}\t{b0}\t{b1}"),
        ("a.jsonl", '{{"tokens": {tokens}, "index": {index}, "lemma": "{word}", "sense": "{sense}"}}'),
        ("a.jsonl", '{{"text": "{text}", "spans": [[{start}, {end}, "{sense}"]]}}'),
        ("a.conll", "{column}\n"),
    ],
)  # fmt: skip
def test_every_way_of_marking_gives_the_same_model(file, name, row):
    rows, examples = (
        {
            "a.csv": ["text,sense,start,end"],
            "a.tsv": ["sentence\twordid\thomograph\tstart\tend"],
        }.get(name, []),
        [],
    )
    for doc in sw.read(BASS):
        word, sense, tokens = doc.meta["word"], doc.meta["sense"], ["Olé", *doc.text[:-1].split()]
        text, index = " ".join(tokens), tokens.index(word)
        start, column = (
            text.index(word),
            "\n".join(f"{t} {sense if t == word else '_'}" for t in tokens),
        )
        end = start + len(word)
        rows.append(
            row.format(**locals() | {"tokens": json.dumps(tokens), "b0": start + 1, "b1": end + 1})
        )
        examples.append(((tokens, index), sense))
    path = file("\n".join(rows), name)
    model, expected = (
        sw.train("sense", path),
        sw.train("sense", *map(list, zip(*examples, strict=True))),
    )
    assert model.marginals(UNSEEN).tolist() == expected.marginals(UNSEEN).tolist()
    assert sw.evaluate(model, path).score == 100
    sw.write(model.pipe(sw.read(path)), path.with_name("out.jsonl"))
    assert sw.score("sense", path, path.with_name("out.jsonl")).score == 100


def test_lists_give_the_same_in_every_shape(bass):
    text = "We caught a bass in the lake"
    shapes = [
        (text, 12, 16),
        (text, "bass"),
        (text.split(), 3),
        (text, np.int64(12), 16, "BASS"),
        (sw.Doc(text), 12, 16),
    ]
    rows = [bass.marginals([shape])[0].tolist() for shape in shapes] + bass.marginals(
        shapes
    ).tolist()
    assert rows == [rows[0]] * 10


def test_raw_text_gets_spans_and_a_row_gets_a_label(bass, written):
    doc = bass("The Crane lifted a steel bass guitar.")
    assert [(span.text, span.label) for span in doc.spans] == [
        ("Crane", "machine"),
        ("bass", "music"),
    ]
    assert bass("Nothing here.").spans == bass("").spans == []
    header, first, *_ = written(bass.pipe(sw.read(BASS)), None).splitlines()
    assert header == "word,sense,text,predicted_sense,predicted_sense_probability"
    assert first.split(",")[3] == "fish"


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (("a bass", 2, 99), "does not fit"),
        (("a bass", 2, 5), "not a whole word"),
        (("a bass", -4, 0), "does not fit"),
        (("a bass", "pike"), "'pike' is not in"),
        ((["a", "bass"], 2), "there are 2 words"),
        ((["a", 5], 0), "list of words"),
        ("a bass", "must be"),
    ],
)
def test_bad_marks_are_named(bass, item, message):
    with pytest.raises(sw.CorpusError, match=message):
        bass.predict([item])


def test_the_window_is_fifty_words():
    def at(distance, cue):
        return ["w"] + ["x"] * (distance - 1) + [cue], 0

    model = sw.train("sense", [at(30, "north"), at(30, "south")], ["n", "s"])
    assert model.predict([at(50, "south"), at(50, "north")]) == ["s", "n"]
    assert (
        len({tuple(row) for row in model.marginals([at(51, "south"), at(51, "north")]).tolist()})
        == 1
    )


def test_words_share_senses_that_are_named_alike():
    words = "record", "object", "permit", "refuse"
    examples = [
        ((f"{cue} {w}", w), f"{w}_{pos}")
        for w in words[:3]
        for cue, pos in (("to", "verb"), ("the", "noun"))
    ]
    examples += [
        (("we refuse", "refuse"), "refuse_verb"),
        (("some refuse", "refuse"), "refuse_noun"),
    ]
    model = sw.train("sense", *map(list, zip(*examples, strict=True)))
    assert model.predict([("to refuse", "refuse"), ("the refuse", "refuse")]) == [
        "refuse_verb",
        "refuse_noun",
    ]


def test_a_tagger_travels_with_the_model(tmp_path):
    tagger = sw.train(
        "tag",
        [[w, "x"] for w in ("red", "big", "run", "eat")],
        [[t, "X"] for t in "AAVV"],
        credits="Tags",
    )
    sw.train(
        "sense", [("red x", "x"), ("run x", "x")], ["a", "v"], tagger=tagger, features="tag[-1]"
    ).save(tmp_path / "m.sw")
    model = sw.load(tmp_path / "m.sw")
    assert (model.predict([("eat x", "x"), ("big x", "x")]), model.credits) == (
        ["v", "a"],
        ["Tags"],
    )


def test_verbs_are_told_apart_by_their_objects(file):
    def sentence(sense, first, second, head):
        rows = [
            ("serve", 0, "root", sense),
            (first, 1, "obj" if head else "obl", "_"),
            (second, 1, "obl" if head else "obj", "_"),
        ]
        return (
            "".join(
                f"{n}\t{w}\t_\t_\t{s}\t_\t{h}\t{r}\t_\t_\n"
                for n, (w, h, r, s) in enumerate(rows, 1)
            )
            + "\n"
        )

    path = file(
        sentence("food", "tea", "time", True) + sentence("jail", "tea", "time", False), "a.conllu"
    )
    model = sw.train("sense", path, label="xpos", features="relations")
    assert sw.evaluate(model, path, label="xpos").score == 100
    assert "object.lower[0]=tea" in str(model.explain(word="serve"))


def test_glosses_alone_and_as_a_feature(file, tmp_path):
    rows = "".join(f'{w};{s};"{g}"\n' for w, senses in GLOSSES.items() for s, g in senses.items())
    sw.rules(inventory=file("Word;Sense;Definition\n" + rows, "senses.csv")).save(tmp_path / "m.sw")
    examples = [
        ("the water rose up the bank", "bank"),
        ("a loans desk at the bank", "bank"),
        ("bank", "bank"),
    ]
    assert sw.load(tmp_path / "m.sw").predict(examples) == ["river", "money", "money"]
    seen = [("bass with fins", "bass"), ("bass and cello", "bass")]
    model = sw.train("sense", seen, ["fish", "music"], inventory=GLOSSES)
    assert model.predict(examples[:2]) == ["river", "money"]  # It has no example of this word.
    assert "overlap with the gloss of river" in str(model.explain(examples[0][0]))


def test_compare_and_check():
    assert [r.refused for r in sw.compare("sense", BASS, folds=2).learners] == [None] * 5
    found = sw.check(BASS)
    assert (found.task, found.labels["bird"]) == ("sense", 3)


FRENCH = [
    "Il habite à côté de la gare.", "La côte est très belle en été.", "Elle a mangé à côté de nous.",
    "Il a vu la côte à midi.", "L’élève a un vélo.", "Il va à Paris, à côté du musée.",
]  # fmt: skip


def test_accents_come_back(tmp_path, file, written):
    sw.train("sense", FRENCH * 2, restore="accents").save(tmp_path / "m.sw")
    model = sw.load(tmp_path / "m.sw")
    assert model.predict(["L’ELEVE a vu la cote,  a cote de la gare."]) == [
        "L’ÉLÈVE a vu la côte,  à côté de la gare."
    ]
    assert model.predict(["la côté", "la co\u0302te\u0301", ""]) == [
        "la côté",
        "la co\u0302te\u0301",
        "",
    ]
    path = file("\nun velo\n\n\nun musee\n", "a.txt")
    assert written(model.pipe(sw.read(path)), None) == "\nun vélo\n\n\nun musée\n"
    assert written(model.pipe(sw.read(file("id,text\n1,un velo\n", "a.csv"))), None).endswith(
        "un velo,un vélo\n"
    )
    report = sw.evaluate(model, FRENCH)
    assert report.score == 100 > report.baseline


def test_capitals_come_back():
    texts = [
        "We flew to Turkey with my iPhone.",
        "We ate a turkey.",
        "They flew to Turkey.",
        "They ate the turkey in the USA.",
    ]
    model = sw.train("sense", texts * 2, restore="capitals")
    assert model.predict(["THEY FLEW TO TURKEY.", "we ate a turkey with my IPHONE in the usa."]) == [
        "They flew to Turkey.", "We ate a turkey with my iPhone in the USA.",
    ]  # fmt: skip
    assert model.predict(["zebras ate."]) == ["Zebras ate."]


def test_capitals_start_later_sentences_and_spare_what_is_not_prose():
    model = sw.train(
        "sense",
        [f"{w} left early." for w in ("Ana", "Dogs", "Someone", "We", "Birds", "They")],
        restore="capitals",
    )
    assert model.predict(["we left. everyone left."]) == ["We left. Everyone left."]
    for text in (
        "We https://YouTu.be/dQw4",
        "We Jo.Li@Example.com",
        "We /usr/Local/A.md",
        "We getUserName",
        "We Москва США",
        "µg left.",
    ):
        assert model.predict([text]) == [text]


@pytest.mark.parametrize(
    "text", ["Ο κόσμος είναι καλός.", "Bu ırmak ve kapı açık.", "Die Straße ist’s."]
)
def test_capitals_change_no_letter(text):
    model, shouted = (
        sw.train("sense", [text] * 6, restore="capitals"),
        text.replace("ß", "ẞ").upper(),
    )
    assert model.predict([text, shouted]) == [text, text]


def test_confusable_words_keep_their_own_spelling():
    texts = [
        f"{n} {line}"
        for n in range(40)
        for line in ("then I went home", "she saw me there", "so it's raining", "and its tail")
    ]
    model = sw.train("sense", texts, confusable=[["I", "me"], ["its", "it's"]])
    found = model.using(recall=3).predict(
        ["then me went home", "she saw I there", "so it’s raining"]
    )
    assert found == ["then I went home", "she saw me there", "so it’s raining"]
    (decision,) = model.explain("its").decisions
    assert (decision.label, "as written" in [e.name for e in decision.evidence]) == ("its", True)


def test_marks_that_miss_their_word_are_refused(file):
    rows = "".join(
        f"{n},{' '.join(f'w{k}' for k in range(20))} bass,bass,{'ab'[n % 2]}\n" for n in range(20)
    )
    with pytest.raises(sw.CorpusError, match="marks of 'bass' fall on 'w0'"):
        sw.train("sense", file("index,text,word,sense\n" + rows, "a.csv"))


def test_a_named_word_may_have_an_ending_or_be_decomposed():
    examples = [
        ("the banker robbed the banks", "bank"),
        ("river bank", "bank"),
        ("la côte", "côte"),
        ("he is serving", "serve"),
    ]
    model = sw.train("sense", examples, list("abcd"))
    assert [span.text for span in model("banker banks serving").spans] == ["banks", "serving"]
    assert model.predict([("la co\u0302te", 3, 8)]) == ["c"]


def test_corrections_of_several_models_add_up():
    models = [sw.train("sense", FRENCH * 2, restore=kind) for kind in ("accents", "capitals")]
    assert sw.Model.chain(*models)("il va a paris, a cote du musee.").corrected == FRENCH[-1]


def test_confusable_words_change_only_with_good_reason(file):
    texts = [
        f"{n} {line}"
        for n in range(40)
        for line in ("they sent foreign aid today", "a senior aide said so")
    ]
    model = sw.train("sense", texts, confusable=file("aid, aide\n", "sets.txt"))
    wrong = ["they sent foreign aide today", "a senior AID said so", "aid", "aide"]
    assert model.predict(wrong) == [
        "they sent foreign aid today",
        "a senior AIDE said so",
        "aid",
        "aide",
    ]
    assert model.using(recall=-50).predict(wrong) == wrong


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"restore": "accents"}, "has no accents"),
        ({"restore": "commas"}, "no way to restore"),
        ({"restore": "capitals", "label": "x"}, "does not take label"),
        ({"confusable": [["aid"]]}, "two or more"),
        ({"confusable": [["aid", "aide"]]}, "none of the confusable"),
        ({"learner": "lesk"}, "--inventory"),
    ],
)
def test_errors(options, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.train("sense", ["Some plain text."], **options)


def test_homographs(data):
    docs = sw.read(data / "wikipedia-homographs/train.tsv.gz")
    model = sw.train("sense", [doc for n, doc in enumerate(docs) if n % 10])
    assert sw.evaluate(model, docs[::10]).score > 95

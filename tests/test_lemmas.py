"""Lemmas and morphological features: edits, the ranker, and the two tasks."""

import io
import pickle
import random
import zipfile
from collections import Counter
from itertools import product

import numpy as np
import pytest
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.errors import CorpusError, ModelError, SpanwrightError
from spanwright.features.edits import Edits, edits_between
from spanwright.learn import ranking
from spanwright.pipeline import read_model
from spanwright.simd import LANES, rows
from spanwright.strings import Strings
from spanwright.tasks import tagged

TREEBANK = EXAMPLES / "treebank.conllu"
TEXT = "The children saw two Zorbs. They stirred it."


@pytest.fixture(scope="module", params=["lemma", "feats"])
def model(request):
    return sw.train("lemma" if request.param == "lemma" else "tag", TREEBANK, label=request.param)


def edited(word, lemma, other):
    edits = Edits.of(edits_between(Strings.of([word]), Strings.of([lemma])))
    return edits.apply(Strings.of([other]), np.zeros(1, np.int32)).column()[0]


LETTERS = st.text("abABäßİıσςΣǅ’\u0301\0\uffff字", max_size=6)


@given(LETTERS, LETTERS.filter(len), LETTERS)
def test_an_edit_makes_its_lemma_and_erases_no_word(word, lemma, other):
    if "\uffff" not in word + lemma:
        assert edited(word, lemma, word) == lemma
    assert edited(word, lemma, other) or not other


@pytest.mark.parametrize(
    "case",
    [
        "Cities city Ponies pony",
        "Texans Texan McCoys McCoy",
        "OSLO Oslo ÉVORA Évora",
        "Bäume Baum Gäste Gast",
        "gesagt sagen gelacht lachen",
        "went go underwent undergo",
        "λόγοι λόγος δρόμοι δρόμος",
        "книги книга Реки река",
        "cities city Cats Cats",
    ],
)
def test_edits_carry_over(case):
    *arguments, wanted = case.split()
    assert edited(*arguments) == wanted


@pytest.mark.parametrize("seed", range(10))
def test_menus_and_choices_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    keys, labels = rng.integers(12, size=30, dtype=np.int32), rng.integers(6, size=30)
    tallies = ranking.Tallies.of(keys, labels, np.ones(30, np.int64), 14, 3)
    asked = rng.integers(14, size=(20, 3), dtype=np.int32)
    menus = ranking.propose(tallies, asked, 6, 1)
    parts = np.where(rng.random((6, 1)) < [1, 0.5], rng.integers(16, size=(6, 2)), -1)
    weights, trust = rows(9, 32), rows(1, LANES)
    weights[:], trust[:] = rng.normal(size=(9, 32)), rng.normal(size=LANES)
    items = ranking.Items(rng.integers(9, size=(20, 4), dtype=np.int32), np.arange(20))
    chosen = ranking.choose(items, menus, ranking.Ranking(parts.astype(np.int32), weights, trust))
    for mine, features, entry, chance in zip(asked, items.features, *chosen, strict=True):
        seen = [Counter(sorted(labels[keys == key])) for key in mine]
        sums, scores = weights[features].sum(axis=0), Counter({0: 0.0})
        for k, counts in enumerate(seen):
            for label, count in counts.most_common(3):
                scores[label] += (trust[0, k] + sums[16 + k]) * (
                    count / (counts.total() + 1)
                ) ** 0.5
        odds = {x: np.exp(s + sums[parts[x][parts[x] >= 0]].sum()) for x, s in scores.items()}
        odds = dict.fromkeys(seen[0], 1) if len(seen[0]) == 1 else odds
        assert menus.labels[entry] == max(odds, key=odds.get)
        assert chance == pytest.approx(max(odds.values()) / sum(odds.values()), rel=1e-3)


def stems(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices("bdfglmnprtv", k=5)) for _ in range(count)]


@pytest.mark.parametrize("has_tags", [False, True])
def test_context_decides_for_known_and_for_new_words(has_tags):
    def data(some):
        words = [[cue, f"{x}ing"] for x in some for cue in ("the", "is")]
        return words, [[cue, word if cue == "the" else word[:-3]] for cue, word in words]

    columns = {"pos": [["DET", "N"], ["AUX", "V"]] * 100} if has_tags else None
    model = sw.train("lemma", *data(stems(0, 100)), columns=columns, dev=data(stems(1, 9)))
    report = sw.evaluate(model, *data(stems(0, 5) + stems(2, 5)))
    assert report.known_accuracy == report.unknown_accuracy == model.info["dev_score"] == 100
    assert (report.baseline, report.unknown_tokens) == (75, 10)


def test_thousands_of_combinations_are_learned_and_stay_whole():
    def docs(seed, count):
        endings = list(product("abcdefghijklmno", repeat=3)) * count
        random.Random(seed).shuffle(endings)
        words = [x + "".join(e) for x, e in zip(stems(seed, len(endings)), endings, strict=True)]
        return [sw.Doc.from_words(words, feats=["A={}|B={}|C={}".format(*e) for e in endings])]

    model = sw.train("tag", docs(0, 3), label="feats")
    assert len(model.labels) == 15**3
    assert sw.evaluate(model, docs(1, 1)).score > 95
    assert set(model.predict([stems(3, 50)])[0]) <= set(model.labels)


def test_a_list_of_distinct_words_is_remembered():
    pairs = {f"{x}s": x for x in stems(0, 300)} | {"mice": "mouse", "bus": "bus", "is": "be"}
    words, lemmas = ([[x] for x in side] for side in (pairs, pairs.values()))
    assert sw.train("lemma", words, lemmas).predict(words) == lemmas


def test_a_tagger_s_option_gives_a_chain():
    assert sw.train("tag", TREEBANK, label="feats", learner="crf").marginals([["a"]])


def test_every_way_in_agrees_and_survives_saving(model):
    doc, (layer,) = model(TEXT), model.layers
    words = [[token.text for token in sentence.tokens] for sentence in doc.sentences]
    for one in model, pickle.loads(pickle.dumps(model)):
        assert [x for some in one.predict(words) for x in some] == doc.token_layers[layer]
        assert one(TEXT).token_scores[layer].tolist() == doc.token_scores[layer].tolist()
    again = sw.train(model.task, TREEBANK, label=layer, threads=3)
    assert pickle.dumps(again) == pickle.dumps(pickle.loads(pickle.dumps(model)))


def test_evaluate_equals_score_and_udapi(model, tmp_path):
    udapi, (layer,) = pytest.importorskip("udapi"), model.layers
    gold = tmp_path / "gold.conllu"
    text = TREEBANK.read_text("utf-8").replace("\tsoup\tsoup", "\tsoup\t_")
    gold.write_text(text.replace("\tdog\tdog", "\tgeese\tgoose").replace("# text", "# t"), "utf-8")
    sw.write(model.pipe(sw.read(gold)), tmp_path / "ours.conllu")
    sides = udapi.Document(), udapi.Document()
    for side, path in zip(sides, (gold, tmp_path / "ours.conllu"), strict=True):
        side.from_conllu_string(path.read_text("utf-8"))
    pairs = zip(*(side.nodes for side in sides), strict=True)
    right = [
        a.lemma in ("_", b.lemma) if layer == "lemma" else str(a.feats) == str(b.feats)
        for a, b in pairs
    ]
    scored = sw.score(model.task, gold, tmp_path / "ours.conllu", label=layer).score
    assert sw.evaluate(model, gold).score == scored == pytest.approx(100 * np.mean(right))


def test_explanations_add_up(model):
    doc, decisions = model(TEXT), model.explain(TEXT).decisions
    assert [d.label for d in decisions] == doc.token_layers[model.layers[0]]
    contested = [d for d in decisions if d.runner_up]
    assert contested
    for d in contested:
        assert d.runner_up != d.label
        assert d.margin > -1e-4
        assert d.probability <= 1 / (1 + np.exp(-d.margin)) + 1e-4
    assert model.explain().strongest


def test_a_shared_tagger_runs_once(model, monkeypatch):
    both = sw.Model(model.tokenizer, [*model._last.taggers, model._last])
    monkeypatch.setattr(tagged, "tag_ids", None)
    assert pickle.loads(pickle.dumps(both))(TEXT).token_layers.keys() == {"upos", *model.layers}
    assert sw.evaluate(both, TREEBANK, label=4).predicted_layer == "upos"


def test_odd_input(model):
    assert model.predict([]) == []
    assert model.predict([[]]) == [[]]
    assert model("").token_layers == model(" ").token_layers == {model.layers[0]: []}
    words = ["", "\0", "e\u0301s", "\ud800", "a" * 100_000 + "s", *["dogs"] * 40_000]
    assert list(map(len, model.predict([[], words, ["a"]]))) == [0, len(words), 1]
    with pytest.raises(CorpusError, match="must be a list with an item"):
        model.predict(["dogs"])
    with pytest.raises(SpanwrightError, match="does not take"):
        model.predict([["a"]], force=[["a"]])
    with pytest.raises(SpanwrightError, match="no marginals"):
        model.marginals([["a"]])


@pytest.mark.parametrize("text", ["cats\tcat\n", "word\tlemma\tpos\ncats\tcat\tA\n"])
def test_one_word_in_columns(file, tmp_path, text):
    model = sw.train("lemma", file(text))
    gold = file(
        text + "\n" + text.splitlines()[-1].replace("cats\tcat", "mice\tmouse"), "gold.conll"
    )
    sw.write(model.pipe(sw.read(gold)), tmp_path / "ours.conll")
    assert sw.score("lemma", gold, tmp_path / "ours.conll").score == sw.evaluate(model, gold).score
    assert model.predict([["cats"]]) == [["cat"]]


def test_bad_data_is_refused(file):
    blank = file("1\tcats\t_\tNOUN\t_\t_\t0\troot\t_\t_\n", "blank.conllu")
    for call in lambda: sw.train("lemma", blank), lambda: sw.score("lemma", blank, blank):
        with pytest.raises(CorpusError, match=r"blank.conllu, column lemma: .* no lemmas"):
            call()
    for lemmas, message in (
        ([["_"]], "no lemmas"),
        ([[""]], r"\[0\]\[0\] is empty"),
        ([[]], "0 items"),
    ):
        with pytest.raises(CorpusError, match=message):
            sw.train("lemma", [["cats"]], lemmas)


def test_damage_gives_an_error_or_a_model_that_runs(model, tmp_path):
    model.save(tmp_path / "m.sw")
    with zipfile.ZipFile(tmp_path / "m.sw") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name in [x for x in members if x.startswith("0/") and "tag1" not in x]:
        data = members[name]
        for damaged in data[:-4], b"\x7f" * len(data), b"\xff" * len(data), bytes(len(data)):
            with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
                for member, content in (members | {name: damaged}).items():
                    archive.writestr(member, content)
            try:
                read_model(file, "m.sw", {})(TEXT)
            except ModelError:
                continue


@pytest.mark.parametrize(
    ("task", "label", "least"), [("lemma", "lemma", 98.4), ("tag", "feats", 96.2)]
)
def test_french(data, task, label, least):
    train, dev = (data / f"ud-french-sequoia/{split}.conllu.gz" for split in ("train", "dev"))
    assert sw.train(task, train, label=label, dev=dev).info["dev_score"] > least

"""What every learner must do, and each option of training and decoding."""

import json
import pickle
import random
from itertools import product

import numpy as np
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.learn import LEARNERS

TRAIN, DEV, TEST = (sw.read(EXAMPLES / f"{name}.conll") for name in ("train", "dev", "test"))
WORDS, TAGS = [doc.words for doc in TRAIN], [doc.tags for doc in TRAIN]
SETUPS = [
    *((task, {"learner": name}) for name in LEARNERS for task in ("tag", "spans")),
    ("tag", {"learner": "hmm", "trigrams": False}),
    ("spans", {"features": ["default", "transition & shape[0]"]}),
    ("spans", {"features": ["default", "elsewhere[0]"], "skip_chain": True}),
    ("spans", {"pairs": "seen"}),
    ("spans", {"learner": "crf-lbfgs", "pairs": "all", "l1": 0.1}),
    ("spans", {"gazetteer": {"HERB": ["thyme", "bay leaves"]}, "patterns": {"N": r"\d+( \d/\d)?"}}),
]


@pytest.fixture(scope="module", params=SETUPS, ids=str)
def model(request):
    task, options = request.param
    return sw.train(task, TRAIN, dev=DEV, **options)


def test_it_learns_reloads_and_takes_any_input(model):
    assert sw.evaluate(model, TRAIN).score > 85
    assert sw.evaluate(model, DEV).score == pytest.approx(model.info["dev_score"])
    sentences, copy = [[], *(doc.words for doc in TEST), []], pickle.loads(pickle.dumps(model))
    assert copy.predict(sentences[::-1])[::-1] == model.predict(sentences)
    for ours, theirs in zip(model.marginals(sentences), copy.marginals(sentences), strict=True):
        np.testing.assert_array_equal(ours, theirs)
        np.testing.assert_allclose(ours.sum(axis=1), 1, atol=1e-4)
    assert (model.predict([]), model("").words, model.explain("").decisions) == ([], [], [])


def test_nbest_lists_every_labelling_with_its_probability(model):
    words = ["2", "xyz"]
    (found,) = model.nbest([words], 1000)
    chances = [item.probability for item in found]
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1, abs=1e-3)
    assert len({tuple(item.labels) for item in found}) == len(found)
    assert model.nbest([words], 1)[0][0].labels == model.predict([words])[0]
    for label, marginal in zip(model.labels, model.marginals([words])[0][1], strict=True):
        assert sum(p for labels, p in found if labels[1] == label) == pytest.approx(
            marginal, abs=1e-3
        )


def test_the_evidence_adds_up_to_the_margin_over_the_runner_up(model):
    doc = sw.Doc.from_words(["2", "cups", "olive", "xyz"])
    ranked, decisions = model.nbest([doc.words], 2)[0], model.explain(doc).decisions
    for decision in decisions:
        assert sum(item.difference for item in decision.evidence) == pytest.approx(
            decision.margin, abs=2e-3
        )
        named = all(
            "=" in e.name or "→" in e.name or "(unknown)" in e.name or e.name == "bias"
            for e in decision.evidence
        )
        assert named or model.info["learner"] == "memm"
    if model.task == "tag":
        gap = (
            np.log(ranked[0].probability / ranked[1].probability)
            * model.annotators["tags"].temperature
        )
        assert min(decision.margin for decision in decisions) == pytest.approx(gap, abs=1e-2)


def test_explanations_name_the_features(recipes):
    (decision,) = (d for d in recipes.explain("2 tsp salt").decisions if d.text == "tsp")
    assert (decision.label, decision.start, decision.end) == ("UNIT", 2, 5)
    assert "lower[0]=tsp" in {item.name for item in decision.evidence if item.difference > 0}
    strongest = {item.label: item.features for item in recipes.explain(top=3).strongest}
    assert "shape[0]=d" in dict(strongest["B-AMOUNT"])
    assert "tsp is UNIT" in repr(recipes.explain("2 tsp salt"))


def test_forced_and_forbidden_labels(recipes, file):
    words = ["2", "cups", "rice"]
    (ranked,) = recipes.nbest([words], 1000)
    for force, forbid in product(
        [None, "B-FOOD", "PREP", ["O", "I-AMOUNT"]], [None, "UNIT", "B-FOOD"]
    ):

        def has(tag, item):
            return bool({tag, tag[2:]} & set(item if isinstance(item, list) else [item]))

        best = next(
            y for y, _ in ranked if (not force or has(y[1], force)) and not has(y[2], forbid)
        )
        assert recipes.predict(
            [words], force=[[None, force, "_"]], forbid=[[None, None, forbid]]
        ) == [best]
    (doc,) = recipes.using(force="2").pipe(sw.read(file("2 _\ncups B-FOOD\n")))
    assert (doc.spans[-1].text, doc.spans[-1].label) == ("cups", "FOOD")
    line = '{"tokens": ["2", "cups"], "f": [null, ["FOOD"]]}'
    assert recipes.using(force="f")(sw.read(file(line))[0]).spans[-1].label == "FOOD"
    with pytest.raises(sw.CorpusError, match=r"sentences\[0\]\[0\]: no labelling"):
        recipes.predict([words], force=[["O", "I-FOOD", None]])
    with pytest.raises(sw.CorpusError, match=r"sentences\[0\]\[2\]: the model has no label 'FOD'"):
        recipes.predict([words], force=[[None, None, "FOD"]])


@pytest.mark.parametrize("task", ["tag", "spans"])
def test_at_most_one_of_a_type(task, tmp_path):
    model, words = sw.train(task, TRAIN), ["1", "tablespoon", "honey", "or", "maple", "syrup"]
    types = ["B-AMOUNT", "B-FOOD"] if task == "tag" else ["AMOUNT", "FOOD"]

    def obeys(y):
        starts = [b for a, b in zip([None, *y], y, strict=False) if task == "spans" or a != b]
        return starts.count("B-AMOUNT") <= 1 and starts.count("B-FOOD") <= 1

    assert not obeys(model.predict([words])[0])
    expected = [y for y, _ in model.nbest([words], 1000)[0] if obeys(y)][:3]
    model.using(once=types).save(tmp_path / "m.sw")
    limited = sw.load(tmp_path / "m.sw")
    assert limited.predict([["2"], words])[1] == expected[0]
    assert [y for y, _ in limited.nbest([words], 3)[0]] == expected


def test_the_recall_dial_and_the_beam(recipes):
    covered = [
        sum(tag != "O" for tags in recipes.using(recall=x).predict(WORDS) for tag in tags)
        for x in (-30, 0, 30)
    ]
    assert covered[0] < covered[1] < covered[2] == sum(map(len, WORDS))
    assert recipes.using(beam=50).predict(WORDS) == recipes.predict(WORDS)
    assert sw.evaluate(recipes.using(beam=1), TRAIN).score > 50


@pytest.mark.parametrize(
    ("task", "learner"), [("spans", "crf"), ("spans", "crf-lbfgs"), ("tag", "crf"), ("tag", "hmm")]
)
def test_partly_labelled_data(task, learner, file):
    rng = random.Random(0)
    partial = [
        [tag if rng.random() < 0.5 or "I-" in "".join(tags) else "?" for tag in tags]
        for tags in TAGS
    ]
    text = "\n".join(
        "".join(map("{} {}\n".format, *pair)) for pair in zip(WORDS, partial, strict=True)
    )
    model = sw.train(task, file(text), unknown="?", learner=learner)
    assert "?" not in model.labels
    assert sw.evaluate(model, TRAIN).score > 88
    assert sw.train(task, WORDS, partial, unknown="?", learner=learner).predict(
        WORDS
    ) == model.predict(WORDS)


@pytest.mark.parametrize("learner", ["crf", "crf-lbfgs", "logistic"])
def test_example_weights(learner, file):
    words, labels = [["a"]] * 4, [["X"], ["X"], ["X"], ["Y"]]
    assert sw.train("tag", words, labels, learner=learner).predict([["a"]]) == [["X"]]
    assert sw.train("tag", words, labels, learner=learner, weights=[0.1, 0.1, 0, 1]).predict(
        [["a"]]
    ) == [["Y"]]
    lines = [
        json.dumps({"tokens": ["a"], "tags": tags, "w": 9 if tags == ["Y"] else 1})
        for tags in labels
    ]
    for text in "\n".join(lines), "a X\n\n" * 3 + "# w = 9\na Y\n":
        assert sw.train("tag", file(text), learner=learner, weights="w").predict([["a"]]) == [["Y"]]


@pytest.mark.parametrize("learner", ["crf", "perceptron"])
def test_only_the_ratios_of_weights_count(learner):
    small, large = (
        sw.train("spans", WORDS, TAGS, learner=learner, weights=[x] * 60) for x in (2**-12, 2**12)
    )
    np.testing.assert_array_equal(*(model.marginals(WORDS)[0] for model in (small, large)))


def test_unknown_labels_in_dev_data_and_inside_spans():
    words, tags = [doc.words for doc in DEV], [doc.tags for doc in DEV]
    whole = sw.train("spans", WORDS, TAGS, dev=(words, tags))
    part = sw.train(
        "spans", WORDS, TAGS, dev=(words * 2, tags + [["?"] * len(x) for x in tags]), unknown="?"
    )
    assert part.info["dev_score"] == whole.info["dev_score"]
    assert part.annotators["spans"].temperature == whole.annotators["spans"].temperature
    labels = [["B-X", "?", "I-X"]] * 9 + [["B-X", "I-X", "I-X"]]
    assert (
        sw.train("spans", [["a", "b", "c"]] * 10, labels, unknown="?").predict([["a", "b", "c"]])
        == labels[-1:]
    )


@pytest.mark.parametrize("learner", ["crf", "crf-lbfgs", "perceptron"])
def test_continued_training_adds_words_and_labels_and_keeps_the_rest(recipes, learner):
    words = [["bake", "for", str(n), "minutes"] for n in (5, 10, 45)]
    model = sw.train(
        "spans", words, [["O", "O", "B-TIME", "I-TIME"]] * 3, start=recipes, learner=learner
    )
    assert model.predict([["bake", "for", "20", "minutes"]]) == [["O", "O", "B-TIME", "I-TIME"]]
    assert sw.evaluate(pickle.loads(pickle.dumps(model)), TRAIN).score > 85
    assert sw.evaluate(model, TRAIN).unknown_tokens == 0


def test_two_layers_are_learned_jointly(file):
    kinds = [["NUM" if word[0].isdigit() else "WORD" for word in words] for words in WORDS]
    text = "\n".join(
        "".join(map("{} {} {}\n".format, *rows)) for rows in zip(WORDS, kinds, TAGS, strict=True)
    )
    model = pickle.loads(pickle.dumps(sw.train("spans", file(text), label=[2, 3])))
    doc = model("2 cups rice")
    assert (doc.tags, [span.label for span in doc.spans]) == (
        ["NUM", "WORD", "WORD"],
        ["AMOUNT", "UNIT", "FOOD"],
    )
    assert pickle.loads(pickle.dumps(model["spans"]))("2 cups rice").spans == doc.spans
    assert sw.train("spans", WORDS, {"kind": kinds, "parts": TAGS}).layers == ["kind", "spans"]


@pytest.mark.parametrize(
    "options", [{"skip_chain": True}, {"features": ["default", "elsewhere[0]"]}], ids=str
)
def test_the_rest_of_the_document_settles_a_word(file, options):
    """'X came' is a name only if the document also has 'Mr X'; otherwise it has 'a x' or 'a X'."""
    rng, text = random.Random(0), ""
    other = str if "skip_chain" in options else str.lower
    for _ in range(200):
        word, is_name = "".join(rng.choices("abcdef", k=6)).title(), rng.random() < 0.5
        tag = "B-PER" if is_name else "O"
        text += f"-DOCSTART- O\n\n{word} {tag}\ncame O\n\n{'Mr' if is_name else 'a'} O\n{word if is_name else other(word)} {tag}\n\n"
    docs = sw.read(file(text))
    assert sw.evaluate(sw.train("spans", docs[:150]), docs[150:]).score < 85
    assert sw.evaluate(sw.train("spans", docs[:150], **options), docs[150:]).score > 92


def test_transitions_that_depend_on_the_input():
    """'flip' changes the label and 'keep' does not: no fixed transitions can say that."""
    rng = random.Random(0)
    words = [["go", *rng.choices(["flip", "keep"], k=4)] for _ in range(400)]
    labels = [["AB"[sentence[: t + 1].count("flip") % 2] for t in range(5)] for sentence in words]
    plain = ["word[0]", "edge[-1,1]", "shape[-1,1]", "case[-1,1]"]
    assert sw.evaluate(sw.train("tag", words, labels, features=plain), words, labels).score < 90
    assert (
        sw.train("tag", words, labels, features=[*plain, "transition & word[0]"]).predict(words)
        == labels
    )


@pytest.mark.parametrize("learner", ["crf", "crf-lbfgs", "perceptron"])
def test_seen_pairs_only(learner):
    words, labels = [["a"], ["b"], ["c"]] * 5, [["X"], ["Y"], ["Z"]] * 5
    sizes = {
        pairs: sw.train("tag", words, labels, features=["word[0]"], pairs=pairs, learner=learner).annotators["tags"].model.scorer.weights.sizes[1:].max()
        for pairs in ("seen", "all")
    }  # fmt: skip
    assert sizes["seen"] == 1 < sizes["all"]


def test_baum_welch_learns_from_unlabelled_text(file):
    text = file(
        "the cat sleeps\na dog runs\nthe dog sleeps\nthe run sleeps\na cat runs\nthe wug runs\n"
        * 5,
        "a.txt",
    )
    dictionary = file(
        "the DET\na DET\ncat NOUN\ndog NOUN VERB\nsleeps VERB\nruns NOUN VERB\nrun NOUN VERB\nthey PRON\n",
        "d.txt",
    )
    model = sw.train("tag", text, learner="hmm", dictionary=dictionary)
    assert (
        model.predict([["the", "dog", "runs"], ["a", "wug", "sleeps"]])
        == [["DET", "NOUN", "VERB"]] * 2
    )
    assert model.predict([["they", "runs"]])[0][0] == "PRON"  # Though the text lacks it
    seed = [["the", "cat", "sleeps"]], [["DET", "NOUN", "VERB"]]
    assert sw.train("tag", *seed, learner="hmm", unlabelled=text).predict([["dog", "runs"]]) == [
        ["NOUN", "VERB"]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "hmm", "features": ["word[0]"]}, "hmm does not take features. Use bayes"),
        ({"l1": 0.1}, "crf does not take l1. Use crf-lbfgs"),
        (
            {"learner": "memm", "features": ["transition & word[0]"]},
            "does not take transition templates",
        ),
        ({"learner": "hmm", "trigrams": True}, "trigrams cannot be combined with the task spans"),
        ({"features": ["gazetteer[0]"]}, "Give it with --gazetteer"),
        ({"features": ["word[0]"], "patterns": {"N": "a"}}, "no template reads regex"),
        ({"weights": "wieght"}, "no example has .*'wieght'"),
        ({"trigrams": False}, "crf does not take trigrams"),
        ({"learner": "hmm", "iterations": 3}, "only counts"),
        ({"label": [2, "2"]}, "one column twice"),
        ({"pairs": "sen"}, "Did you mean 'seen'"),
        ({"iterations": 0}, "iterations is 0"),
    ],
)
def test_options_are_never_ignored(options, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.train("spans", TRAIN, **options)


@pytest.mark.parametrize("path", ["uner-english-ewt/{}.iob2.gz", "conll2002-es/{}.txt.gz"])
def test_of_the_spans_scored_nine_tenths_about_that_many_are_right(data, path):
    model, gold = sw.train("spans", data / path.format("train")), sw.read(data / path.format("dev"))
    found = [
        (s.score, s[:4] in {g[:4] for g in doc.spans})
        for doc, ours in zip(gold, model.pipe(gold), strict=True)
        for s in ours.spans
    ]
    assert np.mean([right for score, right in found if 0.85 <= score <= 0.95]) == pytest.approx(
        0.9, abs=0.05
    )

"""Recurrent language models are proper distributions, and are counted as n-gram models are."""

import json
import pickle
import random
import zipfile

import numpy as np
import pytest
import torch
from conftest import EXAMPLES
from test_modelfile import changed
from typer.testing import CliRunner

import spanwright as sw
from spanwright.cli.making import app
from spanwright.neural import language, softmax
from spanwright.ngrams.vocabulary import END, START, UNKNOWN
from spanwright.pipeline import read_model
from spanwright.tasks import neural_lm


def sentences(count, seed):
    """The last word agrees with the first, which is too far back for a trigram."""
    rng, pairs = random.Random(seed), [("if", "then"), ("either", "or"), ("both", "and")]
    return [[a, *rng.choices("xy", k=2), b] for a, b in rng.choices(pairs, k=count)]


RARE = [[f"w{n}"] for n in range(12)]
TRAIN, TEST = sentences(200, 0) + RARE, sentences(30, 1)


def train(data=TEST, learner="lstm", iterations=1, **more):
    return sw.train("lm", data, learner=learner, iterations=iterations, threads=1, **more)


@pytest.fixture(scope="module", autouse=True)
def small():
    """So that a few words fill several groups."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language, "_WIDTH", 32)
        patch.setattr(softmax, "_HEAD", 8)
        patch.setattr(softmax, "_TAIL", 6)
        yield


@pytest.fixture(scope="module", params=["lstm", "gru"])
def model(request, small):
    return train(TRAIN, request.param, 8, rate=0.03, dev=TEST)


def test_it_learns_what_a_trigram_cannot(model):
    score = sw.evaluate(model, TEST).score
    assert score == model.info["dev_score"] < 0.9 * sw.evaluate(sw.train("lm", TRAIN), TEST).score


@pytest.mark.parametrize("data", [TRAIN, [["a"]], [["<unk>", "<s>", "</s>"], []], RARE])
@pytest.mark.parametrize("history", [[START], [START, 3, UNKNOWN]])
def test_probabilities_sum_to_one_and_are_those_that_score_a_text(data, history):
    annotator = train(data).annotators["lm"]
    scores = annotator.continuation()(history)
    assert (10.0**scores).sum() == pytest.approx(1, abs=1e-5)
    assert np.flatnonzero(~np.isfinite(scores)).tolist() == [START]
    for word in [UNKNOWN, *range(END, len(scores))]:
        tokens = np.array([*history, word] + [END] * (word != END), np.int32)
        assert annotator.token_scores(tokens)[len(history)] == pytest.approx(scores[word], abs=1e-5)


def test_an_unknown_word_costs_as_much_as_a_rare_one(model):
    scores = [
        model.explain(word).decisions[0].probability for word in ("new", *(x for (x,) in RARE))
    ]
    assert 0.3 < scores[0] / np.mean(scores[1:]) < 3


def test_a_text_that_holds_unk_teaches_it():
    model = train([["a", "<unk>"]] * 30, iterations=8, rate=0.03)
    assert model.explain("a new").decisions[1].probability > 0.8


def test_the_report_counts_what_the_ngram_report_does():
    data, test = EXAMPLES / "kitchen.txt", EXAMPLES / "recipe.txt"
    models = train(data), sw.train("lm", data)
    a, b = (
        (r.tokens, r.sentences, r.unknown_tokens) for r in (sw.evaluate(x, test) for x in models)
    )
    assert a == b
    assert len({frozenset(x.annotators["lm"].vocabulary.names) for x in models}) == 1
    assert models[0].tokenizer == models[1].tokenizer


def test_every_call_gives_the_same_score(model):
    text = "if x new then"
    (score,), decisions = model.predict([text]), model.explain(text).decisions
    assert [d.label for d in decisions] == ["known", "known", "unknown", "known", "known"]
    assert [
        model(text).meta["lm_log10"],
        model.predict([[], text.split(), ["x"] * 9])[1],
        sw.evaluate(model, [text]).log10_probability,
        sum(np.log10(d.probability) for d in decisions),
        sum(e.chosen for d in decisions for e in d.evidence),
    ] == pytest.approx([score] * 5, abs=1e-4)
    assert model.predict([]) == []
    assert model.predict([""]) == model.predict([[]]) == [model("").meta["lm_log10"]]
    assert model.explain("").decisions == []


def test_a_long_sentence_is_read_in_parts_that_change_nothing(model, monkeypatch):
    words = [word for sentence in TEST for word in sentence]
    whole = model.predict([words]), sw.sample(model, text=words, seed=0)
    monkeypatch.setattr(language, "_ROOM", 7)
    sizes = []
    with model.annotators["lm"].net.register_forward_pre_hook(lambda _, x: sizes.append(x[0].size)):
        assert model.predict([words]) == pytest.approx(whole[0], abs=1e-3)
        assert sw.sample(model, text=words, seed=0) == whole[1]
    assert max(sizes) == 7


def test_training_cuts_long_sentences_and_loses_no_token():
    starts, lengths = language._pieces(np.array([0, 2, 131]), np.array([1, 128, 300]))
    assert starts.tolist() == [0, 2, 131, 259, 387]
    assert lengths.tolist() == [1, 128, 128, 128, 44]
    assert train([["a", "b"] * 200]).info["tokens"] == 400


def test_sampling(model):
    assert sw.sample(model, 2, text="either x y", temperature=0) == [["either", "x", "y", "or"]] * 2
    drawn = sw.sample(model, 60, seed=1)
    assert drawn == sw.sample(model, 60, seed=1) != sw.sample(model, 60, seed=2)
    assert sum(words in TRAIN for words in drawn) > 40
    assert len(sw.sample(model, text=["if"], max_words=1, temperature=0)[0]) == 2


def test_a_seed_gives_one_model_and_leaves_the_programs_own_alone():
    state = torch.random.get_rng_state()
    a, b = (pickle.dumps(train(seed=0)) for _ in range(2))
    assert a == b
    assert pickle.loads(a).predict(TEST) != train(seed=1).predict(TEST)
    assert torch.equal(state, torch.random.get_rng_state())


def test_a_file_gives_the_same_model_or_says_that_it_is_damaged(model, tmp_path):
    model.save(path := tmp_path / "m.sw")
    assert sw.load(path).predict(TRAIN) == model.predict(TRAIN)
    assert sw.load(path).info == model.info
    with zipfile.ZipFile(path) as archive:
        record = json.loads(archive.read("0/net.json"))
    size = sum(record["groups"])
    wrong = [{"cell": "rnn"}, {"width": 10**6}, {"width": -1}]
    wrong += [{"groups": x} for x in ([], [size - 1], [size, 0], [1, size - 1], [float(size)])]
    for member, change in [
        *(("net.json", lambda _, x=x: json.dumps(record | x).encode()) for x in wrong),
        ("counts.u32", lambda data: bytes(len(data))), ("counts.u32", lambda data: data[4:]),
        ("words.txt", lambda data: data.replace(b"y", b"x")),
        ("parameters/words.vectors.i16", lambda data: data[2:]),
        ("parameters/words.biases.i16", lambda data: b"\xc0\x7f" + data[2:]),
    ]:  # fmt: skip
        with pytest.raises(sw.ModelError, match="damaged"):
            read_model(changed(path, f"0/{member}", change), "m.sw", {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 3}, "lstm does not take order"), ({"crf": True}, "crf is for tag"),
        ({"pooling": "max"}, "pooling is for"), ({"freeze": True}, "not take freeze"),
        ({"encoder": "x"}, "not take encoder"), ({"label": "x"}, "not take label"),
        ({"rate": 2}, "rate must"), ({"learner": "bilstm"}, "lstm"),
        ({"learner": None}, "only counts"), ({"learner": None, "rate": 0.1}, "lstm, gru"),
    ],
)  # fmt: skip
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        train(**options)


def test_vectors_and_too_many_words_are_refused(file, monkeypatch):
    with pytest.raises(sw.SpanwrightError, match="not take vectors"):
        train(vectors=file("a 0.5 1.5\nb 1.5 0.5\n"))
    monkeypatch.setattr(neural_lm, "MAX_WORDS", 11)
    with pytest.raises(sw.SpanwrightError, match="12 distinct words"):
        train(RARE)


def test_arpa_is_refused(model, tmp_path):
    with pytest.raises(sw.SpanwrightError, match="neural language model has none"):
        model.save(tmp_path / "m.arpa")
    assert not list(tmp_path.iterdir())


def test_the_command_refuses_arpa_before_it_reads_any_data(tmp_path):
    arguments = ["train", "lm", "none.txt", "--learner", "gru", "-o", str(tmp_path / "m.arpa")]
    assert "neural language model has none" in str(CliRunner().invoke(app, arguments).exception)

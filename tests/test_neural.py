"""Tiny neural models learn, and behave as the linear ones do."""

import json
import pickle
import random
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st
from test_modelfile import changed

import spanwright as sw
from spanwright.neural import hardware, hub
from spanwright.neural.sequences import BETWEEN, Sequences, by_length
from spanwright.neural.transformer import Marks, Transformer, windows
from spanwright.pipeline import read_model


def sentences(count, seed):
    """After "at", the word "x" is a place. So its label depends on its neighbour."""
    rng, words = random.Random(seed), ["at", "x", "x", "by", "7"]
    found = [rng.choices(words, k=rng.randint(1, 6)) for _ in range(count)]
    tags = [["B-LOC" if pair == ("at", "x") else "B-NUM" if pair[1] == "7" else "O" for pair in zip(["", *s], s, strict=False)] for s in found]  # fmt: skip
    return found, tags


def texts(count, seed):
    rng, labels = random.Random(seed), [["sun", "rain", "fog"][n % 3] for n in range(count)]
    return [" ".join(rng.sample([label, "a", "day", "of"], 4)) for label in labels], labels


TRAIN, TEST = sentences(150, 0), sentences(40, 1)


@pytest.fixture(scope="module")
def options(encoder):
    def of(learner, passes=6, **more):
        own = {"encoder": encoder, "rate": 0.004} if learner == "transformer" else {}
        return {"learner": learner, "iterations": passes, "threads": 1, **own, **more}

    return of


@pytest.fixture(scope="module", params=["bilstm", "transformer"])
def finder(request, options):
    return sw.train("spans", *TRAIN, dev=TEST, **options(request.param, 40 if request.param == "transformer" else 12))  # fmt: skip


@pytest.mark.parametrize(
    ("task", "learner", "crf"),
    [("tag", "window", False), ("spans", "cnn", True), ("tag", "bigru", True), ("spans", "lstm", False)],
)  # fmt: skip
def test_each_encoder_learns_from_context(options, task, learner, crf):
    model = sw.train(task, *TRAIN, **options(learner, 10, crf=crf))
    assert sw.evaluate(model, *TEST).score > 95
    learned = np.nan_to_num(model.annotators[model.layers[0]].model.transitions, neginf=0)
    assert learned.any() == crf


def test_a_model_learns_and_is_the_same_from_its_file(finder, tmp_path):
    assert finder.info["dev_score"] == sw.evaluate(finder, *TEST).score > 90
    finder.save(tmp_path / "m.sw")
    for again in sw.load(tmp_path / "m.sw"), pickle.loads(pickle.dumps(finder)):
        for a, b in zip(again.marginals(TEST[0]), finder.marginals(TEST[0]), strict=True):
            np.testing.assert_array_equal(a, b)
    assert b"pytest-of" not in pickle.dumps(finder.info)
    with zipfile.ZipFile(tmp_path / "m.sw") as archive:
        assert {x.rpartition(".")[2] for x in archive.namelist()} <= {"json", "txt", "i16", "u16", "u32", "f32"}  # fmt: skip


def test_a_stored_model_of_every_kind_gives_its_recorded_output(written):
    path = Path(__file__).parent / "stored/neural/version1.sw"
    lines = path.with_suffix(".jsonl").read_text().splitlines()
    expected = [
        json.loads(x, parse_float=lambda x: pytest.approx(float(x), abs=0.05)) for x in lines
    ]
    found = written(sw.load(path).pipe(record["text"] for record in expected), "jsonl")
    assert list(map(json.loads, found.splitlines())) == expected


def test_a_sentence_gets_the_same_scores_alone_and_in_a_batch(finder):
    for words, together in zip(TEST[0][:10], finder.marginals(TEST[0]), strict=False):
        np.testing.assert_allclose(finder.marginals([words])[0], together, atol=0.02)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(finder.predict, [TEST[0]] * 4)) == [finder.predict(TEST[0])] * 4


def test_odd_words_and_long_sentences_keep_their_places(finder):
    odd = ["", "\u200b", "[SEP]", "北京", "\ud800", "a" * 500, "7"]
    found = finder.predict([[], odd, ["by"] * 300])
    assert list(map(len, found)) == [0, 7, 300]
    assert finder.predict([]) == []
    assert finder("").spans == []


def test_the_decoders_options_apply(finder):
    assert finder.predict([["at", "x"]], forbid=[[None, "LOC"]]) != [["O", "B-LOC"]]
    best, second = finder.nbest([["at", "x"]], 2)[0]
    assert best.labels == ["O", "B-LOC"]
    assert 1 >= best.probability + second.probability > 0.5


def test_an_explanation_names_the_words_that_mattered(finder):
    (decision,) = (d for d in finder.explain("by at x by").decisions if d.label == "LOC")
    assert sum(e.difference for e in decision.evidence) == pytest.approx(decision.margin, abs=0.01)
    effects = {e.name: e.difference for e in decision.evidence if e.token == "x"}
    if finder.info["learner"] != "transformer":  # Ours has never met a hidden word.
        assert max(effects["the word at"], effects["the word x"]) > abs(effects["the word by"])
    assert not finder.explain().strongest


def test_a_damaged_model_gives_an_error_or_runs(finder, tmp_path):
    finder.save(path := tmp_path / "m.sw")
    with zipfile.ZipFile(path) as archive:
        (name,) = (x for x in archive.namelist() if x.endswith("/net.json"))
        record, parameter = json.loads(archive.read(name)), next(x for x in archive.namelist() if x.endswith("output.weight.i16"))  # fmt: skip
    huge = {**record, "heads": [{"kind": "chain", "design": {"size": 10**5, "crf": True}}]}
    for member, data in [
        (name, json.dumps(huge).encode()), (name, b"{}"), (parameter, b"\0\0"),
        (name, json.dumps({**record, "encoder": {"kind": "hub"}}).encode()),
    ]:  # fmt: skip
        with pytest.raises(sw.ModelError, match="damaged"):
            read_model(changed(path, member, lambda _, data=data: data), "m.sw", {})
    with pytest.raises(sw.ModelError, match="too large"):
        read_model(changed(path, parameter, lambda data: b"\xc0\x7f" + data[2:]), "m.sw", {})


def test_a_seed_gives_one_model_and_leaves_the_programs_own_alone(options):
    state, threads = torch.random.get_rng_state(), torch.get_num_threads()
    a, b, c = (pickle.dumps(sw.train("tag", *TEST, **options("cnn", 1), seed=n).marginals([["x"]])) for n in (0, 0, 1))  # fmt: skip
    assert a == b != c
    assert torch.equal(state, torch.random.get_rng_state())
    assert threads == torch.get_num_threads()


def test_layers_share_one_encoder_that_reads_a_text_once(options, tmp_path):
    kinds = [["digit" if word == "7" else "letter" for word in words] for words in TRAIN[0]]
    sw.train("spans", TRAIN[0], {"kind": kinds, "names": TRAIN[1]}, **options("window", 15)).save(tmp_path / "m.sw")  # fmt: skip
    model, calls = sw.load(tmp_path / "m.sw"), []
    model.annotators["kind"].model.scorer.shared.net.encoder.register_forward_hook(lambda *_: calls.append(1))  # fmt: skip
    doc = model("at x 7")
    assert doc.token_layers["kind"] == ["letter", "letter", "digit"]
    assert [span.label for span in doc.spans] == ["LOC", "NUM"]
    assert len(calls) == 1


@pytest.mark.parametrize("crf", [True, False])
def test_unknown_labels_and_weights_of_0_teach_nothing(options, crf):
    words, tags = TRAIN[0] * 2, [["?" if n % 3 == 0 else x for n, x in enumerate(s, 1)] for s in TRAIN[1]]  # fmt: skip
    wrong = [["B-NUM"] * len(s) for s in tags]
    model = sw.train("spans", words, tags + wrong, unknown="?", weights=[1] * 150 + [0] * 150, **options("window", 4, crf=crf))  # fmt: skip
    assert sw.evaluate(model, *TEST).score > 90


@pytest.mark.parametrize("freeze", [True, False])
def test_vectors_carry_labels_to_words_that_training_never_saw(options, file, freeze):
    rng, rows = np.random.default_rng(0), [f"w{n}" for n in range(60)]
    lines = (f"{w} " + " ".join(map(str, rng.normal(n % 2 * 2 - 1, 0.3, 8))) for n, w in enumerate(rows))  # fmt: skip
    path, labels = file("\n".join(lines), "v.txt"), ["even", "odd"] * 30
    model = sw.train("classify", rows[:40], labels[:40], vectors=path, **options("average", 20, freeze=freeze))  # fmt: skip
    assert model.predict(rows[40:]) == labels[40:]
    assert model.annotators["label"].shared.net.encoder.words.weight.any() != freeze


@pytest.mark.parametrize(
    ("learner", "pooling"),
    [("average", None), ("cnn", None), ("gru", "mean"), ("bilstm", "attention"), ("transformer", None)],
)  # fmt: skip
def test_classifiers_learn(options, tmp_path, learner, pooling):
    sw.train("classify", *texts(90, 0), dev=texts(9, 1), **options(learner, 25 if learner == "transformer" else 10, pooling=pooling)).save(tmp_path / "m.sw")  # fmt: skip
    model = sw.load(tmp_path / "m.sw")
    assert sw.evaluate(model, *texts(30, 2)).score == model.info["dev_score"] == 100
    assert model.marginals(["", "fog " * 300]).sum(axis=1) == pytest.approx(1)
    (decision,) = model.explain("a day of rain").decisions
    assert sum(e.difference for e in decision.evidence) == pytest.approx(decision.margin)
    effects = {e.name: e.difference for e in decision.evidence}
    if learner != "transformer":  # Ours has never met a hidden word.
        assert effects["the word rain"] > max(0, effects["the word of"])


def test_several_labels_and_pairs(options):
    words, labels = texts(90, 0)
    sets = [[x] + ["wet"] * (x != "sun") for x in labels]
    model = sw.train("classify", words, sets, **options("average", 30))
    assert list(map(sorted, model.predict(words[:3]))) == sets[:3]
    pairs = [("a", "b c"), ("a b", "c")] * 20  # Only where they are parted tells them apart.
    for learner in "cnn", "transformer":
        model = sw.train("classify", pairs, ["first", "second"] * 20, **options(learner, 25))
        assert model.predict(pairs[:2]) == ["first", "second"]


@pytest.mark.parametrize("learner", ["window", "transformer"])
def test_senses(options, tmp_path, learner):
    uses = [(["a", cue, word], 2) for cue in "xy" for word in ("bass", "bow")] * 15
    senses = ["fish", "knot", "voice", "front"] * 15
    sw.train("sense", uses, senses, **options(learner, 25)).save(tmp_path / "m.sw")
    model = sw.load(tmp_path / "m.sw")
    assert model.predict([*uses[:4], (["other"], 0)]) == [*senses[:4], None]
    assert [span.label for span in model("a y bow").spans] == ["front"]
    (decision,) = model.explain("a x bass").decisions
    assert (decision.label, decision.runner_up) == ("fish", "voice")


@given(st.lists(st.integers(1, 90), min_size=1, max_size=5), st.integers(1, 30))
def test_windows_give_each_piece_once_and_with_context(sizes, room):
    spans = windows(np.array(sizes), room).tolist()
    assert [t for *_, a, b in spans for t in range(a, b)] == list(range(sum(sizes)))
    edges = np.cumsum([0, *sizes]).tolist()
    for start, end, first, last in spans:
        assert start <= first <= last <= end <= start + room
        assert not any(start < edge < end for edge in edges)
        assert start in edges or first - start >= room // 8


@given(st.lists(st.integers(0, 40)), st.integers(1, 100))
def test_batches_hold_each_sequence_once(sizes, room):
    sizes = np.array(sizes, np.int64)
    batches = list(by_length(sizes, room, np.random.default_rng(0)))
    assert sorted(n for batch in batches for n in batch) == np.flatnonzero(sizes).tolist()
    assert all(len(x) == 1 or len(x) * sizes[x].max() <= room for x in batches)


def test_pieces_are_those_of_the_models_own_tokenizer(options, encoder, monkeypatch):
    monkeypatch.setattr("spanwright.neural.transformer.precision", lambda: torch.float32)
    model = sw.train("classify", *texts(6, 0), **options("transformer", 1, freeze=True))
    ours, tokenizer = model.annotators["label"].shared.net.encoder, hf.AutoTokenizer.from_pretrained(encoder)  # fmt: skip
    sequences = Sequences.of_lists([["It's", "é", BETWEEN, "[SEP]", "ok"], ["a"]])
    found = ours(sequences, ours.look_up(sequences.types)[0])
    given = tokenizer(["It's", "é"], ["[SEP]", "ok"], is_split_into_words=True, split_special_tokens=True, return_tensors="pt")  # fmt: skip
    expected = hf.AutoModel.from_pretrained(encoder).eval()(**given.to(hardware.device()))[0][0]
    torch.testing.assert_close(found.pieces[: found.sizes[0]], expected[1:-1], atol=0.03, rtol=0)
    torch.testing.assert_close(found.words[:5], found.pieces[[0, 4, 5, 6, 11]])
    long = Sequences.of_lists([list("abcdefghij" * 10)])  # Its last window is its last 28 pieces.
    last = Sequences.of_lists([list("abcdefghij" * 10)[-28:]])
    whole, end = (ours(x, ours.look_up(x.types)[0]).words for x in (long, last))
    torch.testing.assert_close(whole[-5:], end[-5:])


def altered(encoder, folder, **settings):
    shutil.copytree(encoder, folder, dirs_exist_ok=True)
    config = json.loads((encoder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))
    return folder


def test_an_encoder_that_would_learn_from_noise_is_refused(encoder, tmp_path):
    def refuses(message):
        with pytest.raises(sw.ModelError, match=message):
            sw.train("tag", *TEST, encoder=tmp_path)

    altered(encoder, tmp_path, num_hidden_layers=2)
    refuses("the weights lack encoder.layer.1")
    hf.BertModel(hf.BertConfig.from_pretrained(encoder, vocab_size=50)).save_pretrained(tmp_path)
    refuses("pieces that the model lacks")
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    refuses("there is no tokenizer")


def test_no_model_makes_transformers_fetch_code(encoder, options, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it used the network"))
    folder = altered(encoder, tmp_path / "e", attn_implementation="someone/kernel")
    sw.train("tag", *TEST, **options("transformer", 1, encoder=folder)).save(path := tmp_path / "m.sw")  # fmt: skip
    with zipfile.ZipFile(path) as archive:
        (name,) = (x for x in archive.namelist() if x.endswith("/net.json"))
    for family in "mra", "detr", "timm_wrapper":
        assert not hub.is_self_contained(family)
        damaged = changed(path, name, lambda x, new=family: x.replace(b'"bert"', json.dumps(new).encode()))  # fmt: skip
        with pytest.raises(sw.ModelError, match="the family is wrong"):
            read_model(damaged, "m.sw", {})
    with pytest.raises(sw.ModelError, match="download code"):
        sw.train("tag", *TEST, encoder=altered(encoder, folder, model_type="mra"))


@pytest.mark.parametrize("family", ["deberta", "xlnet", "xlm-roberta", "modernbert"])
def test_other_families_train_and_load(options, encoder, tmp_path, monkeypatch, family):
    """The tokenizer has one piece more than the model, as CamemBERT's may."""
    monkeypatch.setattr("spanwright.neural.transformer.precision", lambda: torch.bfloat16)
    (tokenizer := hf.AutoTokenizer.from_pretrained(encoder)).save_pretrained(tmp_path)
    config = hf.AutoConfig.for_model(
        family, vocab_size=len(tokenizer) - 1, hidden_size=16, num_hidden_layers=1,
        num_attention_heads=2, intermediate_size=16, d_head=8, d_inner=16, pad_token_id=0,
    )  # fmt: skip
    hf.AutoModel.from_config(config).save_pretrained(tmp_path)
    words, tags = [["a9", "b"], ["c"]], [["A", "B"], ["B"]]
    model = sw.train("tag", words, tags, **options("transformer", 1, encoder=tmp_path))
    model.save(tmp_path / "m.sw")
    np.testing.assert_array_equal(sw.load(tmp_path / "m.sw").marginals(words)[0], model.marginals(words)[0])  # fmt: skip


def test_marks_in_a_text_are_never_marks(encoder):
    def pieces(transformer, words):
        return transformer.look_up(words)[0].pieces.tolist()

    bert = Transformer.fetch(hf.AutoModel, encoder)
    assert len(pieces(pickle.loads(pickle.dumps(bert)), ["[SEP]"])) == 5
    names = "<s>", "<pad>", "</s>", "<unk>", "▁", "a", "<mask>"
    unigram = hf.XLMRobertaTokenizer([(name, -1.0) for name in names])
    xlm = Transformer(bert.body, unigram.backend_tokenizer, Marks.of(unigram), 30)
    assert pieces(xlm, ["a", "</s>", "<pad>"]) == [4, 5, 4, 6, 4, 6]


def test_only_a_pair_has_a_second_text(encoder):
    known, _ = Transformer.fetch(hf.AutoModel, encoder).look_up(["\n", BETWEEN])
    assert known.parts_pair.tolist() == [False, True]
    names, copies = Sequences.of_lists([["a"] * 200 + [BETWEEN] + ["b"] * 200]).hiding(0)
    assert (copies.tokens == 1).sum() == 1 + len(names)
    assert BETWEEN not in "".join(names)


def test_a_recurrent_layer_carries_its_memory_through_a_long_text(options, monkeypatch):
    model, words = sw.train("tag", *TEST, **options("bilstm", 1)), [["at", "x", "7"] * 9]
    whole = model.marginals(words)[0]
    monkeypatch.setattr("spanwright.neural.contexts._STEPS", 4)
    np.testing.assert_allclose(model.marginals(words)[0], whole, atol=1e-5)


def test_a_lack_of_memory_is_no_fault_of_the_model():
    with pytest.raises(MemoryError), hardware.with_memory():
        torch.empty(1 << 60, dtype=torch.uint8)


def test_a_long_document_is_learned_to_its_end(options, monkeypatch):
    monkeypatch.setattr("spanwright.neural.transformer._AT_ONCE", 64)
    long = ["a " * 70 + end for end in "xy"]
    model = sw.train("classify", long * 4, ["x", "y"] * 4, **options("transformer", 12, pooling="max"))  # fmt: skip
    assert model.predict(long) == ["x", "y"]


def test_compare_and_reports_take_neural_learners(tmp_path):
    found = sw.compare("tag", TEST, TEST, learners=["window", "baseline"], report=tmp_path / "r.html", threads=1)  # fmt: skip
    assert found.learners[0].score > found.learners[1].score
    assert (found.reference, found.ablations) == ("window", [])


@pytest.mark.parametrize(
    ("task", "given", "message"),
    [
        ("tag", {"crf": False}, "crf is for neural learners"),
        ("lemma", {"rate": 0.1}, "lemma has none"),
        ("lm", {"encoder": "x"}, "lm does not take encoder"),
        ("tag", {"learner": "cnn", "features": ["bias"]}, "does not take features"),
        ("tag", {"learner": "cnn", "encoder": "x"}, "encoder is for the learner transformer"),
        ("tag", {"learner": "cnn", "freeze": True}, "nothing to freeze"),
        ("tag", {"learner": "cnn", "pooling": "max"}, "pooling is for classify"),
        ("tag", {"learner": "cnn", "rate": 5}, "between 0 and 1"),
        ("tag", {"learner": "cnn", "iterations": 0}, "iterations"),
        ("classify", {"learner": "window", "iterations": 2}, "window is not for classify"),
        ("tag", {"encoder": ""}, "Give a model's name or its folder"),
        ("tag", {"learner": "bilsmt"}, "bilstm"),
        ("tag", {"encoder": EXAMPLES}, "cannot open this Hugging Face model"),
    ],
)
def test_options_that_would_be_ignored_are_refused(task, given, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.train(task, *TEST, **given)


def test_what_needs_a_linear_model_says_so(finder, tmp_path):
    with pytest.raises(sw.SpanwrightError, match="a neural model cannot be trained further"):
        sw.train("spans", *TEST, start=finder)
    with pytest.warns(sw.DataWarning, match="a neural model is slow to train"):
        sw.evaluate(finder, TEST[0][:2], TEST[1][:2], report=tmp_path / "r.html", train=TRAIN)


def test_without_the_extra_the_error_says_what_to_install(finder, tmp_path, monkeypatch):
    finder.save(tmp_path / "m.sw")
    monkeypatch.setattr("spanwright.neural.find_spec", lambda name: None)
    for call in lambda: sw.load(tmp_path / "m.sw"), lambda: sw.train("tag", *TEST, learner="cnn"):
        with pytest.raises(sw.SpanwrightError, match=r"\[neural\]"):
            call()


@pytest.mark.process
def test_the_core_never_imports_torch():
    code = "import sys, spanwright as sw, spanwright.cli; [getattr(sw, x) for x in sw.__all__]; sw.train('tag', [['a']], [['b']])('a'); print({'torch', 'transformers'} & set(sys.modules))"  # fmt: skip
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

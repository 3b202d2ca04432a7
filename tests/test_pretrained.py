"""Hugging Face models as annotators and as commands: tiny random ones, and one from the hub."""

import json
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
import transformers as hf
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import spanwright as sw
from spanwright import schemes
from spanwright.cli import app
from spanwright.neural import hub, transformer
from spanwright.pretrained import answering, functions, sources
from spanwright.pretrained.writer import Writer
from spanwright.web.app import create_app

IOB = "O", "B-X", "I-X", "B-Y", "I-Y"
NLI = "contradiction", "neutral", "entailment"
TEXT = "Al met Bo in Rio."
TASKS = {"translation_en_to_de": {"prefix": "translate English to German: "}}


@pytest.fixture(autouse=True)
def _exact(monkeypatch):
    monkeypatch.setattr(transformer, "precision", lambda: torch.float32)


@pytest.fixture(scope="module")
def tokenizer(encoder):
    return hf.AutoTokenizer.from_pretrained(encoder)


@pytest.fixture(scope="module")
def saved(tmp_path_factory, tokenizer):
    def save(model):
        """Its weights are those that a model file can hold."""
        folder, model = tmp_path_factory.mktemp("model"), model.bfloat16().float().eval()
        with hub.quiet():
            model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder, model

    return save


@pytest.fixture(scope="module")
def bert(encoder, saved):
    @cache
    def make(head, labels=("a", "b"), **settings):
        config = hf.AutoConfig.from_pretrained(
            encoder, id2label=dict(enumerate(labels)), initializer_range=0.3, **settings
        )
        torch.manual_seed(1)
        return saved(getattr(hf, f"BertFor{head}")(config))

    return make


@pytest.fixture(scope="module")
def t5(saved, tokenizer):
    config = hf.T5Config(
        vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2,
        n_positions=80, decoder_start_token_id=0, eos_token_id=3, task_specific_params=TASKS,
    )  # fmt: skip
    return saved(hf.T5ForConditionalGeneration(config))[0]


@pytest.fixture(scope="module")
def gpt(saved, tokenizer):
    torch.manual_seed(0)
    config = hf.GPT2Config(
        vocab_size=len(tokenizer), n_embd=16, n_layer=1, n_head=2, n_positions=32,
        bos_token_id=2, eos_token_id=3, initializer_range=0.5,
    )  # fmt: skip
    return saved(hf.GPT2LMHeadModel(config))


@pytest.fixture
def asked(monkeypatch):
    """In place of writing, a model shouts each part back. Each must fit."""
    parts = []

    def write(self, texts, most, advice, prefix="", **settings):
        assert all(len(self.prompt(prefix + text)) <= self.room(most) for text in texts)
        parts.extend(prefix + text for text in texts)
        return [text.upper() for text in texts]

    monkeypatch.setattr(Writer, "write", write)
    return parts


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options).stdout  # fmt: skip


def logits(model, tokenizer, *texts):
    with torch.no_grad():
        return model(**tokenizer(*texts, return_tensors="pt")).logits[0]


@pytest.mark.parametrize("labels", [IOB, ("I-X", "O", "I-Y", "B-Y"), ("O", "PER", "LOC")])
def test_spans_are_as_likely_as_all_the_tags_that_spell_them(bert, tokenizer, labels):
    """By conlleval's reading, which is right for both IOB1 and IOB2."""
    folder, theirs = bert("TokenClassification", labels)
    chances = logits(theirs, tokenizer, "Al b cd e")[[1, 3, 4, 6]].softmax(dim=1).numpy()
    wanted, tags = Counter(), [x if x == "O" or "-" in x else f"I-{x}" for x in labels]
    for path in product(range(len(labels)), repeat=4):
        spans = schemes.decode([tags[k] for k in path], np.array([0, 4])).listed()
        wanted[tuple(schemes.encode(spans, [0, 4]))] += chances[range(4), path].prod()
    (found,) = sw.load(folder).nbest([["Al", "b", "cd", "e"]], 20)
    assert [tuple(x.labels) for x in found] == [x for x, _ in wanted.most_common(20)]
    assert [x.probability for x in found] == pytest.approx([p for _, p in wanted.most_common(20)], abs=1e-4)  # fmt: skip


def test_tags_that_close_spans_are_read_too(bert):
    model = sw.load(bert("TokenClassification", ("O", "B-X", "I-X", "E-X", "S-X"))[0])
    assert model.labels == ["B-X", "I-X", "O"]
    assert model.predict([["a", "b"]], force=[["B-X", "I-X"]]) == [["B-X", "I-X"]]


def test_tags_are_those_of_each_words_first_piece(bert, tokenizer):
    folder, theirs = bert("TokenClassification", ("N", "O", "V"))
    model, wanted = sw.load(str(folder)), logits(theirs, tokenizer, "Al b cd")[[1, 3, 4]]
    assert model.task == "tag"
    assert model.marginals([["Al", "b", "cd"]])[0] == pytest.approx(wanted.softmax(1).numpy(), abs=1e-4)  # fmt: skip


def test_a_finder_works_wherever_a_model_does(bert, recipes, tmp_path):
    model = sw.load(bert("TokenClassification", IOB)[0])
    text = "😀 [SEP] and \u00ad " + "so on " * 40
    doc = model(text)
    assert all(text[x.start : x.end] == x.text and 0 < x.score <= 1 for x in doc.spans)
    assert doc.spans[-1].end > 200
    assert model.explain(TEXT).decisions
    assert sw.Model.chain(recipes, model).layers == ["spans", "spans2"]
    gold = model.predict([doc.words])
    report = sw.evaluate(model, [doc.words], gold, report=tmp_path / "r.html")
    assert (report.score, report.baseline) == (100, None)
    model.save(tmp_path / "m.sw")
    assert list(sw.load(tmp_path / "m.sw")(text).spans) == list(doc.spans)
    assert str(tmp_path.parent) not in repr([model.info, model.credits])
    client = TestClient(create_app(model), base_url="http://localhost")
    assert client.post("/annotate", json={"texts": [TEXT]}).json()["docs"][0]["spans"]


@pytest.mark.parametrize("problem", [None, "multi_label_classification"])
def test_a_classifier_agrees_with_transformers(bert, tokenizer, problem):
    folder, theirs = bert("SequenceClassification", ("a", "b", "c"), problem_type=problem)
    model, texts = sw.load(folder), [TEXT, "", "no"]
    wanted = torch.stack([logits(theirs, tokenizer, text) for text in texts])
    wanted = wanted.sigmoid() if problem else wanted.softmax(dim=1)
    assert model.marginals(texts) == pytest.approx(wanted.numpy(), abs=1e-4)
    assert isinstance(model.predict(texts)[0], list if problem else str)
    assert model.predict([]) == []
    assert all(model.explain(text).decisions for text in texts)


def test_a_classifier_reads_to_the_end_and_reads_marks_as_text(bert):
    model = sw.load(bert("SequenceClassification")[0])
    long, other, mark, spaced, _ = model.marginals(["a b " * 30 + "c", "a b " * 30 + "d", "[SEP]", "[ SEP ]", "\ud800"])  # fmt: skip
    assert abs(long - other).max() > 1e-5
    assert mark == pytest.approx(spaced, abs=1e-5)


def test_entailment_labels_pairs(bert, tokenizer):
    folder, theirs = bert("SequenceClassification", NLI)
    model, wanted = sw.load(folder), logits(theirs, tokenizer, TEXT, "He did.").softmax(dim=0)
    assert model.marginals([(TEXT, "He did.")])[0] == pytest.approx(wanted.numpy(), abs=1e-4)
    assert model((TEXT * 9, "He did.")).choices["label"].label in NLI
    (decision,) = model.explain((TEXT, "He did.")).decisions
    assert decision.probability == pytest.approx(float(wanted.max()), abs=1e-4)
    assert len(decision.evidence) == 8
    with pytest.raises(sw.CorpusError, match="--labels"):
        model(TEXT)
    with pytest.raises(sw.CorpusError, match=r"second text .* Shorten it"):
        model((TEXT, TEXT * 3))


@pytest.mark.parametrize("multiple", [False, True])
def test_zero_shot_agrees_with_transformers(bert, tokenizer, multiple, tmp_path):
    folder, theirs = bert("SequenceClassification", NLI)
    labels, options = ["x", "yy", "z"], {"hypothesis": "Of {}.", "multilabel": multiple}
    model = sw.load(folder, labels=labels, **options)
    oracle = hf.pipeline("zero-shot-classification", theirs, tokenizer=tokenizer)
    oracle.model.config.label2id = {name: n for n, name in enumerate(NLI)}
    found = oracle(TEXT, labels, hypothesis_template="Of {}.", multi_label=multiple)
    wanted = [found["scores"][found["labels"].index(label)] for label in labels]
    assert model.marginals([TEXT])[0] == pytest.approx(wanted, abs=1e-4)
    assert model.explain(TEXT).decisions
    assert pickle.loads(pickle.dumps(model))(TEXT * 5).choices == model(TEXT * 5).choices
    sw.evaluate(model, [TEXT, "b"], ["x", "z"], report=tmp_path / "r.html")


def test_commands_take_labels(bert, file):
    folder, table = bert("SequenceClassification", NLI)[0], file("text,label\na,x\nb,y\n", "t.csv")
    own = "--labels", "x, y", "--hypothesis", "Of {}."
    assert json.loads(run("annotate", "-m", folder, "--text", TEXT, *own))["label"] in ("x", "y")
    assert "the word Bo" in run("explain", "-m", folder, "--text", TEXT, *own)
    assert json.loads(run("evaluate", folder, table, "--json", *own))
    pairs = file("premise,hypothesis\na,b\n", "pairs.csv")
    assert any(label in run("annotate", "-m", folder, pairs) for label in NLI)


@pytest.mark.parametrize(("options", "message"), [
    ({"labels": "a,b"}, "must be a list"),
    ({"labels": ["a", " "]}, "none of them empty"),
    ({"labels": ["a"], "hypothesis": "It is."}, "no place for the label"),
    ({"hypothesis": "{}"}, "Give labels"),
    ({"labels": ["a", "b"]}, "only a model of entailment"),
    ({"layers": ["spans"]}, "no layer"),
])  # fmt: skip
def test_wrong_options_are_refused(bert, options, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.load(bert("SequenceClassification")[0], **options)


def test_a_model_for_another_job_is_refused(bert, encoder, gpt, t5, tmp_path):
    headless = bert("TokenClassification", ("p", "q"))[0]
    hf.AutoModel.from_pretrained(encoder).save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").replace(headless / "model.safetensors")
    bert("SequenceClassification")[1].save_pretrained(tmp_path)
    for work, message in [
        (lambda: sw.load(encoder), "--encoder"),
        (lambda: sw.load(bert("QuestionAnswering")[0]), "`answer`"),
        (lambda: sw.load(bert("SequenceClassification", ("score",))[0]), "gives a number"),
        (lambda: sw.load(headless), "weights lack classifier"),
        (lambda: sw.load(tmp_path), "tokenizer"),
        (lambda: sw.answer("Who?", TEXT, t5), "not trained to find answers"),
        (lambda: sw.complete(TEXT, encoder), "not trained to write"),
        (lambda: sw.summarise(TEXT, gpt[0]), "only continues"),
        (lambda: sw.summarise(TEXT, "en"), "not a Hugging Face model"),
    ]:
        with pytest.raises(sw.ModelError, match=message):
            work()


@pytest.mark.parametrize("name", ["models/ner.sw", "models/lm.crfsuite", "here/ner", "./a/b", "a/b/c", "ner", "/a/b", "here"])  # fmt: skip
def test_a_mistyped_path_stays_off_the_network(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(hub, "fetch")
    (tmp_path / "here").mkdir()
    with pytest.raises(sw.ModelError, match="cannot read the model"):
        sw.load(name)
    assert sources.is_pretrained("Qwen/Qwen2.5-0.5B")


def test_the_best_span_is_in_the_passage_and_in_order():
    starts, ends = np.log([[0.1, 9, 0.1, 0.2, 0.6], [0.2, 9, 0.5, 0.2, 0.1]])
    assert answering.best_span(starts, ends, 2, 3) == pytest.approx((0.06, 2, 2, 0.02))


def test_answers_come_from_any_window_or_from_none(bert, file, monkeypatch, tokenizer):
    folder, passage = str(bert("QuestionAnswering")[0]), "é  b\n" * 40 + "is xZy."
    assert passage[slice(*(found := sw.answer("Who?", passage, folder))[1:3])] == found.text

    def point(input_ids, **others):
        """At Z, or else at the first mark."""
        logits = 20.0 * (input_ids == tokenizer.vocab["##Z"]) + 9 * (input_ids == tokenizer.cls_token_id)  # fmt: skip
        return {"start_logits": logits, "end_logits": logits}

    monkeypatch.setattr(functions._answerer(folder).reader.body, "forward", point)
    assert sw.answer("Who?", ["no", passage, ""], folder)[:3] == ("xZy", 203, 206)
    assert sw.answer("aZ?", "a b " * 40, folder) is None
    found = json.loads(run("answer", "Who?", file(passage, "p.txt"), "-m", folder, "--json"))[
        "answer"
    ]
    assert (found["start"], found["end"], found["source"][-7:]) == (203, 206, "p.txt:1")
    assert run("answer", "Who?", "-m", folder, input="a b") == "No answer.\n"
    with pytest.raises(sw.CorpusError, match=r"question .* Shorten it"):
        sw.answer("Who? " * 9, passage, folder)


def test_a_long_text_is_summarised_in_parts(t5, asked):
    text = "The cat sat on a mat. " * 12 + "on and " * 30 + "x" * 90
    lines = sw.summarize(text, t5).split("\n")
    assert "".join("".join(lines).split()) == "".join(text.upper().split())
    assert lines[0].endswith("MAT.")
    assert sw.summarise(" ", t5) == ""


def test_translation_keeps_what_lies_between_sentences(t5, asked, file, tmp_path):
    text = " It is\nhere.  Go on!\n\n1 + 2\n\nMilk\nEggs\n"
    assert sw.translate(text, t5, target="German") == text.upper().replace("IS\n", "IS ")
    assert asked[0] == "translate English to German: It is here."
    table = file("id,text,translation\n7,Go.,Geh.\n", "t.csv")
    run("translate", table, "-m", t5, "--target", "de", "--json", "-o", tmp_path / "out")
    assert json.loads((tmp_path / "out").read_text()) == {"id": "7", "text": "Go.", "translation": "Geh.", "predicted_translation": "GO."}  # fmt: skip
    for options in {}, {"target": "es"}, {"target": "de", "source": "fr"}:
        with pytest.raises(sw.SpanwrightError, match="Choose from"):
            sw.translate(text, t5, **options)


def test_generation_agrees_with_transformers_and_says_when_it_is_stopped(gpt, t5, tokenizer):
    folder, theirs = gpt
    ids = tokenizer("ab", return_tensors="pt").input_ids
    wanted = tokenizer.decode(theirs.generate(ids, max_new_tokens=6)[0], skip_special_tokens=True)
    with pytest.warns(sw.DataWarning, match="stopped after 6"):
        assert "ab" + sw.complete("ab", folder, max_tokens=6) == wanted
    with pytest.warns(sw.DataWarning):
        a, b, c = (sw.complete("ab", folder, max_tokens=6, temperature=2, seed=x) for x in (0, 0, 1))  # fmt: skip
    assert a == b != c
    with pytest.raises(sw.CorpusError, match="has 30 pieces, but"):
        sw.complete(TEXT + TEXT + "ab", folder, max_tokens=6)
    with pytest.warns(sw.DataWarning):
        assert sw.summarise(TEXT * 9, t5, max_tokens=3).count("\n") == 1


def test_a_prompt_cannot_speak_for_the_template(gpt):
    plain = Writer.open(str(gpt[0]))
    assert plain.prompt("a [SEP] b") == plain.prompt("a [ SEP ] b")
    plain.tokenizer.chat_template = "[CLS] {{ messages[0].content }} [SEP] :"
    chat = Writer("chat", plain.body, plain.tokenizer)
    assert chat.prompt("a [SEP] b") == chat.prompt("a [ SEP ] b")
    assert chat.prompt("a [SEP] b").count(plain.tokenizer.sep_token_id) == 1


@pytest.mark.process
def test_threads_do_not_share_the_options_of_a_tokenizer(gpt):
    writer, texts = Writer.open(str(gpt[0])), ["a [SEP] b " * 50, "a b"] * 200
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(writer.prompt, texts)) == list(map(writer.prompt, texts))


def test_a_missing_extra_is_named_and_nothing_heavy_is_imported_before():
    code = "import sys; sys.modules['torch'] = None; from spanwright.cli import main; main()"
    command = [sys.executable, "-c", code, "annotate", "-m", "owner/name", "--text", "a"]
    assert "[neural]" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_model_from_the_hub():
    try:
        model = sw.load("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    except sw.ModelError as error:
        if "cannot open" not in str(error):
            raise
        pytest.skip("the Hugging Face hub cannot be reached")
    assert model.predict(["A lovely film.", "A dull film."]) == ["POSITIVE", "NEGATIVE"]


def test_no_command_hides_another():
    apps = [app, *(group.typer_instance for group in app.registered_groups)]
    names = [x.name or x.callback.__name__ for some in apps for x in some.registered_commands]
    assert {"complete", "generate"} <= set(names)
    assert len(names) == len(set(names))

"""Language models: against the definition, against KenLM, and on files as others write them."""

import json
import math
import pickle
import random
import subprocess
import sys
import zipfile
from collections import Counter
from itertools import product

import numpy as np
import pytest
from conftest import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.ngrams import arpa, arpa_rows
from spanwright.strings import encode

KITCHEN = EXAMPLES / "kitchen.txt"
AWKWARD = ["<s>", "</s>", "<UNK>", "10 000", "10␠000", "10_000", "", "␛", "␛<s>", "a\tb\r\n", "\0", "\xa0", "\\end\\", "é😀"]  # fmt: skip
# Pruned: "b c" is missing under "a b c". There is no <unk>.
ARPA = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=2

\\1-grams:
-99\t<s>\t-0.5
-0.7\t</s>
-0.6\ta\t-0.25
-0.8\tb\t-1.5e-01
-0.9\tc

\\2-grams:
-0.3\t<s> a\t-0.1
-0.4\ta b\t0.05
-0.2\tc </s>

\\3-grams:
-0.11\t<s> a b
-0.12\ta b c

\\end\\
"""
ABC = [list(words) for n in range(5) for words in product("abcz", repeat=n)]


def corpus(seed, count=300, words=80):
    rng, weights = random.Random(seed), [1 / (1 + i) ** 1.4 for i in range(words)]
    names = [f"w{i}" for i in range(words)]
    return [rng.choices(names, weights, k=rng.randint(0, 7)) for _ in range(count)]


def kneser_ney(sentences, order):
    """p(word, context), straight from the definition."""
    framed = [("<s>", *words, "</s>") for words in sentences]
    raw = Counter(s[i:j] for s in framed for i in range(len(s)) for j in range(i + 1, min(i + order, len(s)) + 1))  # fmt: skip
    del raw["<s>",]
    before = Counter(gram[1:] for gram in raw)
    counts = {g: c if len(g) == order or g[0] == "<s>" else before[g] for g, c in raw.items()}
    size = len({word for s in framed for word in s[1:]} | {"<unk>"})
    discounts = {}
    for length in range(1, order + 1):
        n = Counter(count for gram, count in counts.items() if len(gram) == length)
        d = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] if n[1] * n[2] * n[3] else 0 for k in (1, 2, 3)]  # fmt: skip
        discounts[length] = [0, *d] if min(d) > 0 else [0, 0.5, 1, 1.5]

    def p(word, context):
        lower = p(word, context[1:]) if context else 1 / size
        seen = {gram[-1]: count for gram, count in counts.items() if gram[:-1] == context}
        if not seen:
            return lower
        d, own = discounts[len(context) + 1], seen.get(word, 0)
        taken = sum(d[min(count, 3)] for count in seen.values())
        return (own - d[min(own, 3)] + taken * lower) / sum(seen.values())

    return p


def distribution(model, prefix):
    """The probability of each next word, by way of the scorer."""
    table = model.annotators["lm"].table
    names = table.vocabulary.names
    history = [1, *map(names.index, prefix)]
    return {
        name: 10 ** float(table.scores(np.array([*history, word], np.int32))[-1])
        for word, name in enumerate(names)
        if word != 1
    }


@pytest.fixture(scope="module")
def kitchen():
    return sw.train("lm", KITCHEN)


@pytest.mark.parametrize(("order", "count"), [(1, 300), (2, 300), (3, 300), (5, 150), (3, 3), (12, 4)])  # fmt: skip
def test_scores_follow_the_definition_and_sum_to_one(order, count):
    sentences = [*corpus(order, count), ["w1", "<unk>"] * (order % 2)]
    model, p = sw.train("lm", sentences, order=order), kneser_ney(sentences, order)
    known = {word for words in sentences for word in words}
    tests = sentences[:8] + corpus(99, 8, 200)
    for words, score in zip(tests, model.predict(tests), strict=True):
        s = ("<s>", *(word if word in known else "<unk>" for word in words), "</s>")
        terms = (p(s[i], s[max(0, i - order + 1) : i]) for i in range(1, len(s)))
        assert score == pytest.approx(sum(map(math.log10, terms)), abs=1e-5)
        for end in range(1, min(len(s), 4)):
            assert sum(distribution(model, s[1:end]).values()) == pytest.approx(1, abs=1e-5)
    assert count < 300 or [0.5, 1, 1.5] not in model.info["discounts"][1:]


def test_perplexity_with_and_without_unknown_words(file):
    report = sw.evaluate(file(ARPA, "m.arpa"), [["a", "z"], ["c"]])
    known = -0.3 - 0.7 + (-0.5 - 0.9) - 0.2
    assert (report.tokens, report.sentences, report.unknown_tokens) == (3, 2, 1)
    assert report.known_perplexity == pytest.approx(10 ** (-known / 4))
    assert report.to_dict()["score"] == pytest.approx(10 ** ((100.35 - known) / 5), rel=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_kenlm_gives_the_export_the_same_scores(order, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    model = sw.train("lm", [*corpus(0), AWKWARD, ["<unk>", "w1"]], order=order, credits="A\nB")
    model.save(tmp_path / "m.arpa")
    peer = kenlm.Model(str(tmp_path / "m.arpa"))
    tests = [*corpus(0, 50), *corpus(1, 50, 200), AWKWARD]
    texts = [" ".join(w if w == "<unk>" else arpa_rows.escaped(w) for w in s) for s in tests]
    assert model.predict(tests) == pytest.approx(list(map(peer.score, texts)), abs=1e-4)


def test_kenlm_agrees_on_a_pruned_file(file, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    # One more bigram leaves room in its table for the one that it fills in.
    path = file(ARPA.replace("2=3", "2=4").replace("c </s>", "c </s>\n-1\tb a"), "m.arpa")
    model, texts = sw.load(path), list(map(" ".join, ABC))
    model.save(tmp_path / "again.arpa")
    for name in path, tmp_path / "again.arpa":
        wanted = list(map(kenlm.Model(str(name)).score, texts))
        assert model.predict(texts) == pytest.approx(wanted, abs=1e-4)


def test_any_pruning_scores_by_the_back_off_rule(file, tmp_path, monkeypatch):
    monkeypatch.setattr(arpa, "_BLOCK", 7)
    rng = random.Random(0)
    grams = {
        gram: (-round(rng.random() * 2, 3), -round(rng.random(), 3) * (n < 4))
        for n in range(1, 5)
        for gram in product(["<s>", "</s>", "<unk>", "a", "b", "c"], repeat=n)
        if n == 1 or rng.random() < 0.3
    }
    sections = [[f"{p} {' '.join(g)} {b}\n" for g, (p, b) in grams.items() if len(g) == n] for n in range(1, 5)]  # fmt: skip
    text = "\\data\\\n" + "".join(f"ngram {n}={len(s)}\n" for n, s in enumerate(sections, 1))
    text += "".join(f"\\{n}-grams:\n{''.join(s)}" for n, s in enumerate(sections, 1)) + "\\end\\"

    def score(gram):
        return grams[gram][0] if gram in grams else grams.get(gram[:-1], (0, 0))[1] + score(gram[1:])  # fmt: skip

    framed = [("<s>", *(w.replace("z", "<unk>") for w in words), "</s>") for words in ABC]
    wanted = [sum(score(s[max(0, i - 3) : i + 1]) for i in range(1, len(s))) for s in framed]
    sw.load(file(text, "m.arpa")).save(tmp_path / "m.sw")
    assert sw.load(tmp_path / "m.sw").predict(ABC) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("name", ["m.sw", "m.arpa", "M.ARPA.gz", "m.lm"])
@pytest.mark.parametrize("order", [1, 4])
def test_round_trips_are_exact_and_keep_awkward_words_apart(name, order, tmp_path):
    sentences = corpus(0) + [[word] * (n + 1) for n, word in enumerate(AWKWARD)]
    model = sw.train("lm", sentences, order=order, credits=["Ours"])
    model.save(tmp_path / name)
    loaded = sw.load(tmp_path / name)
    assert loaded.predict(sentences) == model.predict(sentences)
    assert pickle.loads(pickle.dumps(loaded)).predict(sentences) == model.predict(sentences)
    assert (loaded.credits, loaded.info["ngrams"]) == (["Ours"], model.info["ngrams"])
    assert sw.evaluate(loaded, [AWKWARD]).unknown_tokens == 0
    plain = [[f"x{AWKWARD.index(w)}" if w in AWKWARD else w for w in s] for s in sentences]
    assert sw.train("lm", plain, order=order).predict(plain) == model.predict(sentences)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"), ("\t", "  "), ("\n", " \n\n "), ("\\data", "\ufeffMade by a tool\n-1 a\n\n\\data"),
        ("ngram 2=3", "ngram  2=     3"), ("-99", "-inf"), ("-0.7", "-.7E+0"), ("\tc\n", "\tc\t0\n"),
        ("\\end\\\n", "\\end\\\nThe end"), ("a b c", "a b c\t-0.5"),
    ],
)  # fmt: skip
def test_other_spellings_of_a_file_score_alike(old, new, file):
    wanted = sw.load(file(ARPA, "m.arpa")).predict(ABC)
    assert sw.load(file(ARPA.replace(old, new), "m.lm")).predict(ABC) == wanted


def test_an_empty_section_still_backs_off(file, tmp_path):
    text = ARPA.replace("3=2", "3=0").replace("-0.11\t<s> a b\n-0.12\ta b c\n", "")
    sw.load(file(text, "m.arpa")).save(tmp_path / "m.sw")
    assert sw.load(tmp_path / "m.sw").predict(["a b"]) == pytest.approx([-0.3 - 0.5 - 0.8])


@pytest.mark.parametrize("number", ["-0", "-1e-45", "-12345.678", "-3.1415927", "-5.", "-1E2", "-0.000012345678901234567890"])  # fmt: skip
def test_numbers_are_read_as_python_reads_them(number):
    rows = arpa_rows.parse(encode(f"{number} a +{number[1:]}\n"), 0, 1, 1)
    assert rows.numbers.tolist() == [[np.float32(number), -np.float32(number)]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (ARPA, "", r":1: the file has no line \\data"),
        (ARPA[ARPA.index("-0.12") :], "", r":19: expected \\end\\, but found the end of the file"),
        ("ngram 2=3", "ngram 4=3", ":3: expected 'ngram 2=COUNT'"),
        ("ngram 2=3", "ngram 2=999999999999", ":18: .* has 3 2-grams, but the header says 999,"),
        ("\\3-grams:", "\\4-grams:", r":18: expected \\3-grams:, but found '\\4-grams:'"),
        *[("-0.4\t", f"{bad}\t", ":15: .* is not a 2-gram") for bad in ("0.4", "-0,4", "nan", "-", "-1e", "-1e99", "-1.2.3")],
        ("0.05", "x", ":15: .* is not a 2-gram"),
        ("c </s>", "c", ":16: .* is not a 2-gram"),
        ("a b c", "a b d", ":20: 'd' is not among the 1-grams"),
        ("c </s>", "a b", ":16: this n-gram is also on line 15"),
        ("\tc\n", "\ta\n", ":11: this n-gram is also on line 9"),
        ("\t</s>\n", "\td\n", ":13: .* lack </s>"),
    ],
)  # fmt: skip
def test_a_damaged_arpa_file_is_named_with_its_line(old, new, message, file):
    with pytest.raises(sw.ModelError, match=f"m.arpa{message}"):
        sw.load(file(ARPA.replace(old, new), "m.arpa"))


def test_a_damaged_model_file_is_refused(kitchen, tmp_path):
    kitchen.save(tmp_path / "m.sw")
    with zipfile.ZipFile(tmp_path / "m.sw") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changes = [(name, data[:-4]) for name, data in members.items()]
    changes += [(name, data[:-4] + fill) for name, data in members.items() for fill in (b"\xff" * 4, b"\0\0\0\x7f") if name.endswith("32")]  # fmt: skip
    changes += [("0/2/words.i32", bytes(len(members["0/2/words.i32"])))]
    manifest = json.loads(members["model.json"])
    for sizes in [], [0], [-1], ["a"], [kitchen.info["ngrams"][0], 0], None:
        manifest["annotators"][0]["ngrams"] = sizes
        changes.append(("model.json", json.dumps(manifest)))
    for changed, data in changes:
        with zipfile.ZipFile(tmp_path / "bad.sw", "w") as archive:
            for name, member in {**members, changed: data}.items():
                archive.writestr(name, member)
        with pytest.raises(sw.ModelError, match="damaged"):
            sw.load(tmp_path / "bad.sw")


@pytest.mark.parametrize(("prefix", "temperature"), [([], 1), (["w0", "w1"], 1), (["w2"], 0.5), (["w0", "<unk>"], 3)])  # fmt: skip
def test_samples_have_the_frequencies_of_the_model(prefix, temperature):
    model, n = sw.train("lm", corpus(0, 30, 6)), 4000
    drawn = sw.sample(model, n, text=prefix, temperature=temperature, max_words=1, seed=0)
    counts = Counter([*words, "</s>"][len(prefix)] for words in drawn)
    weights = {word: p ** (1 / temperature) for word, p in distribution(model, prefix).items()}
    assert counts.keys() <= weights.keys()
    for word, weight in weights.items():
        expected = n * weight / sum(weights.values())
        assert abs(counts[word] - expected) < 4 * expected**0.5 + 1


def test_sampling_is_seeded_limited_and_goes_on_from_a_text(kitchen):
    assert sw.sample(kitchen, 9, seed=1) == sw.sample(kitchen, 9, seed=1) != sw.sample(kitchen, 9, seed=2)  # fmt: skip
    assert max(map(len, sw.sample(kitchen, 50, max_words=4, seed=0))) == 4
    (words,) = sw.sample(kitchen, text="Zap it. Season with", temperature=0, max_words=1)
    assert words == ["Zap", "it", ".", "Season", "with", "salt"]


def test_every_kind_of_source_gives_the_same_model(kitchen, tmp_path, file):
    texts = KITCHEN.read_text("utf-8").splitlines()
    docs = list(kitchen.pipe(texts))
    lists = [[token.text for token in s.tokens] for doc in docs for s in doc.sentences]
    sw.write(docs, tmp_path / "k.conllu")
    tokenised = file("\n".join(map(" ".join, lists)), "k.txt")
    for source in texts, iter(texts), docs, lists, iter(lists), [str(KITCHEN)], tokenised, tmp_path / "k.conllu":  # fmt: skip
        assert sw.train("lm", source).predict(lists) == kitchen.predict(lists)
    for source in texts, lists, tokenised:
        assert sw.evaluate(kitchen, source).score == pytest.approx(sw.evaluate(kitchen, docs).score)
    assert sw.train("lm", texts, dev=lists).info["dev_score"] == sw.evaluate(kitchen, lists).score


def test_tokenised_text_keeps_its_tokens(kitchen, file):
    path = file("it 's $5 in c++ . Really , yes .\nthe <unk> can't go\n", "t.txt")
    model = sw.train("lm", path)
    assert (model.info["sentences"], model.info["tokens"]) == (2, 14)
    assert (sw.evaluate(model, path).unknown_tokens, sw.evaluate(kitchen, path).tokens) == (1, 14)
    with pytest.warns(sw.DataWarning, match="full of <s>"):
        sw.train("lm", ["<s> a b </s>", "<s> b </s>"])


def test_texts_docs_and_explanations_agree(kitchen):
    texts = ["", "Add the zest. Stir well.", " ", "Heat the oil", ""]
    first, second, third, empty = kitchen.predict([["Add", "the", "zest", "."], ["Stir", "well", "."], ["Heat", "the", "oil"], []])  # fmt: skip
    wanted = pytest.approx([empty, first + second, empty, third, empty])
    assert kitchen.predict(texts) == wanted
    assert [doc.meta["lm_log10"] for doc in kitchen.pipe(texts)] == wanted
    assert kitchen.predict([]) == kitchen.explain("").decisions == []
    decisions = kitchen.explain(texts[1]).decisions
    assert [d.label for d in decisions[:3]] == ["a 2-gram", "a 3-gram", "unknown"]
    assert sum(e.chosen for d in decisions for e in d.evidence) == pytest.approx(first + second)
    assert math.prod(d.probability for d in decisions) == pytest.approx(10 ** (first + second))


@given(st.lists(st.text("ab \t\n\0\xa0\u2028é", max_size=6), max_size=4))
def test_the_one_pass_over_spaced_text_agrees_with_the_tokenizer(texts):
    model = sw.train("lm", ["a b ab é", "a a b", "b"])
    assert model.predict(texts) == [doc.meta["lm_log10"] for doc in model.pipe(texts)]
    if texts:
        wanted = sw.evaluate(model, [texts, []]).log10_probability
        assert sum(model.predict([texts, []])) == pytest.approx(wanted)


def test_batches_and_a_long_sentence(kitchen):
    (one,), (long,) = kitchen.predict(["Add the oil."]), kitchen.predict([["the"] * 100_000])
    assert kitchen.predict(["Add the oil."] * 20_000) == [one] * 20_000
    assert kitchen.predict([["Add", "the", "oil", "."]] * 20_000) == [one] * 20_000
    assert -1e6 < long < -1e4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: sw.train("lm", []), "no examples"),
        (lambda m: sw.train("lm", [[]]), "no examples"),
        (lambda m: sw.train("lm", ["absent.txt"]), "absent.txt: cannot read"),
        (lambda m: sw.train("lm", [["a"], ["b", 1]]), r"sentences\[1\]\[1\] is 1"),
        (lambda m: sw.train("lm", KITCHEN, order=0), "from 1 to 32"),
        (lambda m: sw.train("lm", KITCHEN, learner="hmm"), "kneser-ney, lstm, gru"),
        (lambda m: sw.train("tag", KITCHEN, order=2), "order"),
        (lambda m: m.predict("a text"), "must be a list"),
        (lambda m: m.marginals([["a"]]), "no labels"),
        (lambda m: m.using(beam=2), "does not take beam"),
        (lambda m: sw.sample(m, temperature=-1), "temperature is -1"),
        (lambda m: sw.sample(sw.rules(patterns={"X": ["a"]})), "needs a language model"),
    ],
)
def test_mistakes_are_explained(call, message, kitchen):
    with pytest.raises(sw.SpanwrightError, match=message):
        call(kitchen)


@pytest.mark.process
def test_the_command_trains_to_arpa_over_an_old_file_and_evaluates(kitchen, file):
    path = file(ARPA, "m.arpa")
    for arguments in ["train", "lm", KITCHEN, "-o", path], ["evaluate", path, "-", "--json"]:
        command = [sys.executable, "-m", "spanwright", *arguments]
        done = subprocess.run(command, input=b"Add the zest .", capture_output=True, check=True)
    assert json.loads(done.stdout) == sw.evaluate(kitchen, ["Add the zest."]).to_dict()

"""Word vectors from a user's own text: counts, PPMI, SVD, neighbours and files."""

import json
import math
import random
from collections import Counter

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy import sparse
from typer.testing import CliRunner

import spanwright as sw
from spanwright.arrays import bounds_of
from spanwright.cli import app, terminal
from spanwright.jobs import words as module
from spanwright.learn import cooccurrence
from spanwright.strings import Strings

ANIMALS, FOODS = (
    [a + b + c for a in "bdg" for b in vowels for c in "klmn"] for vowels in ("ae", "ou")
)
_random = random.Random(0)
SENTENCES = [["the", _random.choice(ANIMALS), "eats", _random.choice(FOODS)] for _ in range(400)]
TEXTS = list(map(" ".join, SENTENCES))


def conllu(sentences, heads=(2, 3, 0, 3), relations=("det", "nsubj", "root", "obj")):
    return "".join(
        "".join(f"{i + 1}\t{word}\t_\t_\t_\t_\t{heads[i]}\t{relations[i]}\t_\t_\n" for i, word in enumerate(words)) + "\n"
        for words in sentences
    )  # fmt: skip


@pytest.fixture(scope="module")
def vectors():
    return sw.train_vectors(SENTENCES)


@pytest.mark.parametrize("window", [1, 3, 20, None])
def test_counts_match_a_counter(window, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_BUFFER", 10)  # Many merges
    rng, tally, expected = np.random.default_rng(0), cooccurrence.Tally(), Counter()
    rows, columns = np.array([-1, 2, 0, 0, -1, 1, 3]), np.array([0, 1, 2, 2, 3, 4, 3])
    for _ in range(12):
        sentences = [rng.integers(1, 7, size).tolist() for size in rng.integers(1, 7, 3)]
        heads = [rng.integers(-1, len(words) + 1, len(words)) for words in sentences]
        kinds = [rng.integers(0, 3, len(words)) for words in sentences]
        flat = np.concatenate(sentences), bounds_of(map(len, sentences))
        if window:
            tally.add(cooccurrence.window_links(*flat, window))
        else:
            tally.add(cooccurrence.dependency_links(*flat, *map(np.concatenate, (heads, kinds))))
        for words, its_heads, its_kinds in zip(sentences, heads, kinds, strict=True):
            edged = [0, *words, 0]
            if window:
                links = [(a, b, j - i) for i, a in enumerate(edged) for j, b in enumerate(edged) if 0 < j - i <= window]  # fmt: skip
            else:
                links = [(a, edged[h], k) for a, h, k in zip(words, its_heads, its_kinds, strict=True) if h >= 0]  # fmt: skip
            for a, b, kind in links:
                expected.update(
                    [(rows[a], (0, kind, columns[b])), (rows[b], (1, kind, columns[a]))]
                )
    contexts = sorted({context for row, context in expected if row >= 0})
    table = [[expected[row, context] for context in contexts] for row in range(4)]
    assert tally.matrix(rows, columns).toarray().tolist() == table


def test_ppmi_matches_its_definition():
    counts = np.random.default_rng(0).choice([0, 0, 1, 2, 30], (9, 12)).astype(np.float32)
    counts[4] = 0
    smoothed, expected = counts.sum(axis=0) ** 0.75, np.zeros(counts.shape)
    for w, c in zip(*counts.nonzero(), strict=True):
        ratio = (counts[w, c] / counts[w].sum()) / (smoothed[c] / smoothed.sum())
        expected[w, c] = max(0, math.log(ratio))
    assert np.allclose(cooccurrence.ppmi(sparse.csr_array(counts)).toarray(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "rank", "size"), [((90, 200), 60, 8), ((200, 40), 40, 8), ((30, 50), 3, 10), ((4, 9), 4, 99)]
)  # fmt: skip
def test_svd_matches_the_dense_one(shape, rank, size):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(shape[0], rank)) * 0.85 ** np.arange(rank)
    dense = dense @ rng.normal(size=(rank, shape[1]))
    found, values = cooccurrence.truncated_svd(sparse.csr_array(dense.astype(np.float32)), size, 0)
    left, expected, _ = np.linalg.svd(dense)
    size = min(size, rank)
    assert np.allclose(values, expected[:size], rtol=1e-3)
    assert np.allclose(abs(found.T @ left[:, :size]), np.eye(size), atol=1e-2)


@pytest.mark.parametrize("context", ["window", "dependency"])
def test_neighbours_play_the_same_part(context, file):
    made = sw.train_vectors(file(conllu(SENTENCES), "a.conllu"), context=context)
    assert made.words[:2] == ["the", "eats"]
    for group in ANIMALS, FOODS:
        near = made.nearest(group[0].upper(), len(group) - 1)
        assert {word for word, _ in near} == set(group[1:])


def test_every_kind_of_input_gives_the_same_vectors(vectors, file, monkeypatch):
    monkeypatch.setattr(module, "_TOKENS", 50)
    text = file("\n".join(TEXTS), "a text")
    for data in (
        text, str(text), [str(text)], iter(TEXTS), map(str.upper, TEXTS), ["\n\n".join(TEXTS)],
        map(sw.Doc.from_words, SENTENCES), [[], *TEXTS[:9], "", *map(tuple, SENTENCES[9:])],
    ):  # fmt: skip
        made = sw.train_vectors(data)
        assert made.words == vectors.words
        assert np.array_equal(made.matrix, vectors.matrix)


def test_the_tokenizer_is_the_users_and_their_docs_are_left_alone():
    docs = [sw.Doc("l'eau de l'île")]
    assert "eau" in sw.train_vectors(docs, min_count=1, tokenizer=sw.Tokenizer(elisions=True)).words
    assert docs[0].offsets is None


def test_a_file_trains_the_same_model_which_labels_new_words(vectors, tmp_path):
    vectors.save(tmp_path / "w.vec.gz")
    seen, labels = [[word] for word in ANIMALS[:9] + FOODS[:9]], [["A"]] * 9 + [["F"]] * 9
    for name, given in ("a", vectors), ("b", tmp_path / "w.vec.gz"):
        model = sw.train("tag", seen, labels, vectors=given, features=["vector[0]"])
        assert model.predict([[ANIMALS[-1]], [FOODS[-1]]]) == [["A"], ["F"]]
        model.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_odd_words_survive_a_file(tmp_path):
    odd = ["10 000", "New\tYork", "e\u0301", "\u00e9", "", " ", "%s", "a\0b", "北京", "7"]
    made = sw.train_vectors([[*odd, "10\xa0000"], odd[::-1]])
    assert made.words == ["é", "10 000", "new york", "%s", "a\0b", "北京", "7"]
    made = sw.Embeddings(made.words[1:], made.matrix[1:])  # The first line decides the size.
    made.save(tmp_path / "w.vec")
    lines = (tmp_path / "w.vec").read_text("utf-8").splitlines()
    assert {len(line.split(" ")) for line in lines[1:]} == {made.matrix.shape[1] + 1}
    back, table = sw.Embeddings.read(tmp_path / "w.vec"), sw.read_vectors(tmp_path / "w.vec")
    assert back.words == made.words
    assert np.array_equal(back.matrix, made.matrix)
    out = np.zeros((3, table.size), np.float32)
    table.embed(Strings.of(["10 000", "10\xa0000", "New York"]), out)
    assert out.any(axis=1).all()


def test_gensim_opens_the_file(vectors, tmp_path):
    models = pytest.importorskip("gensim.models")
    vectors.save(tmp_path / "w.vec")
    theirs = models.KeyedVectors.load_word2vec_format(tmp_path / "w.vec")
    assert theirs.index_to_key == vectors.words
    assert np.array_equal(theirs.vectors, vectors.matrix)


def test_neighbours_in_any_file_are_by_cosine(file):
    table = sw.Embeddings.read(file("Oslo 2 0\nb 3 4\nc -1 0\nz 0 0\nb 1 0\n", "glove.txt"))
    assert table.nearest("oslo", 99) == [("b", 0.6), ("z", 0), ("c", -1)]
    with pytest.raises(sw.SpanwrightError, match=r"'Osloo' has no vector\. Did you mean 'Oslo'"):
        table.nearest("Osloo")
    with pytest.raises(sw.SpanwrightError, match="n is 0"):
        table.nearest("b", 0)
    with pytest.raises(sw.CorpusError, match="Brown clusters"):
        sw.Embeddings.read(file("01\ta\n", "paths"))


def test_a_models_words_are_the_pieces_that_begin_one(file):
    model = {"continuing_subword_prefix": "##", "vocab": {"play": 0, "##ing": 1, "run": 2}}
    folder = file(json.dumps({"model": model}), "tokenizer.json").parent
    save_file({"wte.weight": np.ones((3, 2), np.float16)}, folder / "model.safetensors")
    assert sw.Embeddings.read(folder).nearest("play") == [("run", 1)]


def test_tiny_texts_give_vectors_or_a_message():
    rng, made = random.Random(0), 0
    for _ in range(100):
        text = [rng.choices("abC", k=rng.randrange(4)) for _ in range(rng.randrange(4))]
        try:
            found = sw.train_vectors(text, min_count=1)
        except sw.CorpusError:
            continue
        assert np.allclose(np.linalg.norm(found.matrix, axis=1), 1, atol=1e-3)
        made += found.reduced().size > 0
    assert made > 20


PARSED = {"context": "dependency"}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "in 0 tokens.*Give more text"),
        (["one small text"], {}, "in 3 tokens.*lower --min-count"),
        (["cat", "dog"] * 2, {}, "every sentence has one word"),
        ("no such file", {}, "cannot read it"),
        (["missing.txt"], {}, "missing.txt: cannot read it"),
        (5, {}, "item 0 of the data is 5"),
        ([["a", 1]], {}, r"expected a list of words, but got \['a', 1\]"),
        (TEXTS, {"context": "windows"}, "Did you mean 'window'"),
        (TEXTS, {"window": 0}, "window is 0.*from 1 to 50"),
        (TEXTS, {"dimensions": 2.5}, "dimensions is 2.5"),
        (TEXTS, {"seed": -1}, "seed is -1"),
        (TEXTS, {"tokenizer": "en"}, "model.tokenizer"),
        (TEXTS, {**PARSED, "window": 3}, "no window"),
        (TEXTS, PARSED, "no heads and relations"),
        (SENTENCES, PARSED, "no heads and relations"),
        (sw.Doc.from_words(["a", "b"], head=[0, 3], deprel="xy"), PARSED, "the head '3'"),
        (sw.Doc.from_words(["a", "b"], head=[0, -1], deprel="xy"), PARSED, "the head '-1'"),
        ([sw.Doc.from_words(["a", "b"], head="__", deprel="__")] * 2, PARSED, "no word has another"),
    ],
)  # fmt: skip
def test_bad_input_is_explained(data, options, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.train_vectors(data, **options)


def test_the_commands(file, tmp_path):
    def run(*arguments):
        terminal.console.cache_clear()
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    text, output = file("\n".join(TEXTS).encode("utf-16"), "a.txt"), tmp_path / "w.vec"
    make = "vectors", text, "--encoding", "utf-16", "--from", "text", "--seed", 3, "-o"
    assert "50 words" in run(*make, output)
    assert run(*make, "-") == output.read_text()
    found = json.loads(run("nearest", output, ANIMALS[0], FOODS[0], "-n", 2, "--json"))
    assert [near["word"] in FOODS for near in found[FOODS[0]]] == [True, True]
    assert found[ANIMALS[0]][0]["word"] in run("nearest", output, ANIMALS[0])
    with pytest.raises(sw.SpanwrightError, match="also an input"):
        run(*make, text)
    terminal.console.cache_clear()

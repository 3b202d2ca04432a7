"""Trained segmenters, multiword tokens, and the raw text of treebanks."""

import io
import json
import pickle
import random
import zipfile
from itertools import pairwise, product

import conllu
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.formats.surface import BLANKS, token_bounds, token_forms
from spanwright.pipeline import read_model
from spanwright.tokenizer import units
from spanwright.tokenizer.multiwords import Plans
from spanwright.tokenizer.raw import raw_docs
from spanwright.tokenizer.reader import pieces_of


def treebank(*sentences):
    """In a sentence, ~ joins two tokens, _ is a space inside one, and du=de+le is two words."""
    lines = []
    for sentence in sentences:
        *comments, text = sentence.split("\n")
        lines, count = [*lines, *comments], 0
        for token in text.replace("~", "~ ").split():
            form, _, words = token.rstrip("~").replace("_", " ").partition("=")
            misc, words = "SpaceAfter=No" if token[-1] == "~" else "_", words.split("+")
            if words[1:]:
                lines.append(f"{count + 1}-{count + len(words)}\t{form}" + "\t_" * 7 + f"\t{misc}")
            for word in words if words[1:] else [form]:
                count += 1
                lines.append(
                    f"{count}\t{word}\t_\tX" + "\t_" * 5 + f"\t{'_' if words[1:] else misc}"
                )
        lines.append("")
    return "\n".join([*lines, ""])


MIXED = treebank(
    *[
        "Il parle du=de+le chat~.", "Il mange des pommes~.", "Il parle des=de+les chats~.",
        "Du=De+le pain coûte 10_000 euros~.", "We don't=do+n't know~.", "It isn't=is+n't here~.",
        "Viens~-tu ?", "Un porte-clés~.",
    ] * 4
)  # fmt: skip


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("segment") / "train.conllu"
    path.write_text(MIXED, "utf-8")
    return sw.train("segment", path, dev=path)


def test_multiword_tokens_keep_true_offsets(model):
    plain, doc = model.pipe(["Il mange des pommes.", "Il parle des chats. DU pain hasn't"])
    assert plain.words == ["Il", "mange", "des", "pommes", "."]
    assert plain.multiwords is None
    assert doc.words == ["Il", "parle", "de", "les", "chats", ".", "DE", "LE", "pain", "has", "n't"]
    assert [doc.text[a:b] for a, b in doc.offsets[[2, 3, 9, 10]]] == ["des", "des", "has", "n't"]
    assert doc.multiwords.tolist() == [[2, 4], [6, 8], [9, 11]]
    assert doc.bounds.tolist() == [0, 6, 11]
    assert model.info["dev_score"] == 100


def test_conllu_and_jsonl_keep_multiword_tokens(model, written, file):
    doc = model("Il parle du chat.\n\nWe don't, Du pain coûte 10\n000 euros.")
    text = written([doc], "conllu")
    first, second = conllu.parse(text)
    assert [token["id"] for token in first] == [1, 2, (3, "-", 4), 3, 4, 5, 6]
    assert [token["misc"] for token in second[1:4]] == [{"SpaceAfter": "No"}, None, None]
    assert second[-3]["form"] == "10 000"
    for name, content in ("a.conllu", text), ("a.jsonl", written([doc], "jsonl")):
        (back,) = sw.read(file(content, name))
        assert (back.words, back.multiwords.tolist()) == (doc.words, doc.multiwords.tolist())
        assert written([back], "conllu") == text


def test_udapi_rebuilds_the_text(model, written):
    read = pytest.importorskip("udapi").Document()
    read.from_conllu_string(written([model("Il parle du, chat. We don't.")], "conllu"))
    assert all(tree.compute_text() == tree.text for tree in read.trees)


def test_annotators_see_the_forms(model):
    tagger = sw.train("tag", [["de", "le", "du"]] * 5, [["ADP", "DET", "WRONG"]] * 5)
    chained = pickle.loads(pickle.dumps(sw.Model.chain(model, tagger)))
    assert chained("Il parle du chat.").tags[2:4] == ["ADP", "DET"]
    assert sw.Model(model.tokenizer, [])("Viens-tu ?").forms == ["Viens", "-tu", "?"]


FRAGMENTS = [
    "du",
    "Des",
    "don't",
    "10",
    "000",
    "A",
    "-",
    ".",
    "字",
    "ก่",
    "\u0301",
    "İ",
    "😀",
    "\ud800",
]
TEXTS = st.lists(st.sampled_from([*FRAGMENTS, *"   \n\r\t\0\xa0\u200b"]), max_size=14).map("".join)


@given(st.lists(TEXTS, max_size=4))
def test_any_text_is_covered_and_batches_do_not_matter(model, texts):
    for text, doc in zip(texts, model.pipe(texts), strict=True):
        alone = model(text)
        assert (doc.words, doc.bounds.tolist()) == (alone.words, alone.bounds.tolist())
        assert BLANKS.sub("", "".join(token_forms(doc, token_bounds(doc)))) == BLANKS.sub("", text)
        assert all(word and word == BLANKS.sub(" ", word).strip() for word in doc.words)
        assert not any("\n\n" in sentence.text for sentence in doc.sentences)


def test_a_very_long_sentence(model):
    assert len(model("il parle du chat " * 5000).words) == 25_000
    assert model("字" * 20_000).words


@pytest.fixture(scope="module")
def unspaced():
    rng = random.Random(0)
    letters = [chr(0x4E00 + n) for n in range(40)]
    words = ["".join(rng.choices(letters, k=rng.randint(2, 3))) for _ in range(50)]
    docs = [sw.Doc.from_words([*rng.choices(words, k=8), "。"]) for _ in range(330)]
    return sw.train("segment", docs[:300]), docs[300:]


def test_a_script_without_spaces(unspaced):
    model, gold = unspaced
    assert " " not in raw_docs(gold)[0].text
    report = sw.evaluate(model, gold)
    assert report.score > 95
    assert report["Sentences"].f1 == 100


def test_margins_match_enumeration(unspaced):
    model, gold = unspaced
    reader = model.tokenizer.learned.reader
    costs = dict(zip(reader.words.column(), reader.facts[1:, units.COST].tolist(), strict=True))
    for text in (raw_docs([doc])[0].text[1:9] for doc in gold):
        best = np.full((len(text), 2), np.inf)  # For each gap, without a cut and with one
        for cuts in product((0, 1), repeat=len(text) - 1):
            edges = [0, *np.flatnonzero(cuts) + 1, len(text)]
            total = sum(
                costs.get(text[a:b]) or (units.UNKNOWN_COST if b == a + 1 else np.inf)
                for a, b in pairwise(edges)
            )
            for gap, cut in enumerate(cuts, 1):
                best[gap, cut] = min(best[gap, cut], total)
        expected = [9 if a == np.inf else np.clip((a - b) // 4, -8, 8) for a, b in best[1:]]
        found = reader.pieces(*pieces_of(sw.Tokenizer().tokens([text])[0], False), reader.facts)
        assert found[1:, units.MARGIN].tolist() == expected


def test_tokens_may_end_between_latin_letters(file):
    model = sw.train("segment", file(treebank(*["wa~ktb al~qlm", "wa~qlm al~ktb"] * 9), "a.conllu"))
    assert model("waktb alktb").words == ["wa", "ktb", "al", "ktb"]


def test_affixes_split_new_tokens():
    uses = [("bela", ["be", "la"]), ("beko", ["be", "ko"]), ("I'll", ["I", "'ll"])]
    plans = Plans.learn(uses, ["bela", "beko", "i'll", "sola", "mola"])
    for token, words in ("Bemi", ["Be", "mi"]), ("We’ll", ["We", "’ll"]):
        assert plans.plans[plans.find(token.lower().replace("’", "'")) - 1].apply(token) == words
    assert not any(map(plans.find, ["be", "'ll", "tola"]))


@pytest.mark.parametrize(
    ("sentences", "texts"),
    [
        (["a~.", "b"], ["a. b"]),
        (["# newdoc\n# newpar\na", "b", "# newpar id = 2\nc", "# newdoc\nd"], ["a b\n\nc", "d"]),
        (["du=de+le~,", "x"], ["du, x"]),
        (["北京 大学 。", "好 。"], ["北京大学。好。"]),
        (["北京~大学~。~", "好~ A B"], ["北京大学。好A B"]),
        (["กิน ข้าว", "นอน"], ["กินข้าว นอน"]),
    ],
)
def test_raw_text(sentences, texts, file):
    assert [doc.text for doc in raw_docs(sw.read(file(treebank(*sentences), "a.conllu")))] == texts


def test_line_breaks_are_spaces_unless_the_data_says_otherwise(model, file):
    lines = treebank(*["a b~"] * 5).replace("SpaceAfter=No", r"SpacesAfter=\n")
    by_line = sw.train("segment", file(lines, "a.conllu"))
    assert [len(one("il parle\nil mange").sentences) for one in (model, by_line)] == [1, 2]


def saved(model):
    file = io.BytesIO()
    model._write(file)
    return file.getvalue()


def test_the_same_data_gives_the_same_file(model, file):
    path = file(MIXED, "a.conllu")
    assert saved(sw.train("segment", path, dev=path, threads=1)) == saved(model)
    assert saved(read_model(io.BytesIO(saved(model)), "m", {})) == saved(model)


@pytest.mark.parametrize(
    ("member", "content"),
    [
        ("facts.u8", b"\0"),
        ("words.u32", b""),
        ("tokens/doubts.u8", b"\1"),
        ("tokens/features.i32", b"\0" * 4),
        ("sentences/weights.f32", b""),
        ("tokens/judge.json", json.dumps({"templates": ["word[9]"]})),
        ("tokens/judge.json", json.dumps({"templates": ["colour[0]"]})),
        ("plans.json", json.dumps({"plans": [{"place": "suffix", "form": "a", "words": [""]}]})),
    ],
)
def test_damage_is_refused(model, member, content):
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved(model))) as old, zipfile.ZipFile(damaged, "w") as new:
        for name in old.namelist():
            new.writestr(name, content if name == f"tokenizer/{member}" else old.read(name))
    with pytest.raises(sw.ModelError, match="damaged"):
        read_model(damaged, "m", {})


def test_unusable_data_is_refused_and_odd_data_is_not(file):
    with pytest.raises(sw.CorpusError, match="has no tokens"):
        sw.train("segment", file('{"text": "a b"}\n', "a.jsonl"))
    with pytest.raises(sw.SpanwrightError, match="does not take labels"):
        sw.train("segment", [["a"]], [["X"]])
    with pytest.raises(sw.CorpusError, match="heads and relations"):
        sw.score("dependencies", *[file(MIXED, "a.conllu")] * 2)
    for words in ["a"], ["", "a", "\u200b", " ", "b c", ""], ["\u0301", "\0"]:
        assert sw.train("segment", [sw.Doc.from_words(words)] * 3)("a").words == ["a"]


@pytest.mark.parametrize(
    ("corpus", "words", "sentences"),
    [("ud-french-sequoia", 99.2, 88), ("ud-thai-tud", 89, 25), ("ud-chinese-gsd-v1", 92, 98)],
)
def test_treebanks(corpus, words, sentences, data):
    train, dev = (data / corpus / f"{split}.conllu.gz" for split in ("train", "dev"))
    scores = sw.train("segment", train, dev=dev).info["dev_scores"]
    assert scores["Words"] > words
    assert scores["Sentences"] > sentences

"""Readers and writers, on files as people really bring them."""

import bz2
import gzip
import json
import lzma
import warnings
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright import files, schemes
from spanwright.arrays import bounds_of


def rows(docs):
    return [[(t.text, t.tag) for t in s.tokens] for doc in docs for s in doc.sentences]


def spans(docs):
    return [(span.text, span.label) for doc in docs for span in doc.spans]


def conllu(*lines):
    """Rows given as 'ID FORM [HEAD [MISC]]', padded to ten columns."""

    def full(line):
        if not line or line[0] == "#":
            return line
        given = line.split()
        number, form, head, misc = given + ["_"] * (4 - len(given))
        return "\t".join([number, form, "_", "X", "_", "_", head, "_", "_", misc])

    return "\n".join(map(full, lines)) + "\n\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#\tO\n5\tO\n\n#sunny\tB-X\n", [[("#", "O"), ("5", "O")], [("#sunny", "B-X")]]),
        ("# # O\n5 CD O\n", [[("#", "O"), ("5", "O")]]),
        ("# id = 1\n# text = # a\n#\tO\na\tO\n", [[("#", "O"), ("a", "O")]]),
        ("# id = 1\n# made for a test\na O\nb O\n", [[("a", "O"), ("b", "O")]]),
        ("10 000\tNUM\n", [[("10 000", "NUM")]]),
        ("10\u00a0000 NUM\n", [[("10\u00a0000", "NUM")]]),
        ("a\tO\n\u00ad\tO\nb\tO\n", [[("a", "O"), ("\u00ad", "O"), ("b", "O")]]),
        ("a\tO\n\u00a0\tO\n \tO\n\u2028\tO\n", [[("a", "O"), ("\u00a0", "O"), (" ", "O"), ("\u2028", "O")]]),
        ("\na\tO\n\t\n\n\nb\tO", [[("a", "O")], [("b", "O")]]),
        ('"\tO\na\tO\n', [[('"', "O"), ("a", "O")]]),
        ("null\tNA\nNone\tnan\n", [[("null", "NA"), ("None", "nan")]]),
        ("\ufeffa\tX\r\nb\tY\r\n\r\n", [[("a", "X"), ("b", "Y")]]),
        ("a\tX\rb\tY\r", [[("a", "X"), ("b", "Y")]]),
        ("a   X \n  b  Y\nc\tZ\n", [[("a", "X"), ("b", "Y"), ("c", "Z")]]),
        ("c\t\tZ\t\nd \t W\n", [[("c", "Z"), ("d", "W")]]),
        ("Token\tLabel\na\tX\n", [[("a", "X")]]),
        ("tag word\n\nX a\n", [[("a", "X")]]),
        ("Text NOUN\nme PRON\n", [[("Text", "NOUN"), ("me", "PRON")]]),
        ("1\ta\tB-X\t-\tbob\n2\tb\tO\t-\t-\n", [[("a", "B-X"), ("b", "O")]]),
        ("# global.columns = ID FORM NER X\n1\ta\tO\t_\n", [[("a", "O")]]),
        ("1 a X\n2 b Y\n4 c X\n5 d X\n", [[("a", "X"), ("b", "Y"), ("c", "X"), ("d", "X")]]),
        ("1 a X\n2 b Y\n\n3 c X\n", [[("a", "X"), ("b", "Y")], [("c", "X")]]),
        ("1\ta\n2\tb\n3\tc\n", [[("a", None), ("b", None), ("c", None)]]),
        ("1 NUM\n2 NUM\n3 NUM\n", [[("1", "NUM"), ("2", "NUM"), ("3", "NUM")]]),
        ("B-X\ta\nO\tb\n", [[("a", "B-X"), ("b", "O")]]),
        ("a O\n#a=b O\n", [[("a", "O"), ("#a=b", "O")]]),
        ("", []),
    ],
)  # fmt: skip
def test_columns(file, text, expected):
    assert rows(sw.read(file(text))) == expected


@pytest.mark.parametrize(
    "marker", ["-DOCSTART- O\n\n", "-DOCSTART- -X- O O\n\n", "-docstart-\n", "# newdoc\n"]
)
def test_document_markers(file, written, marker):
    text = f"{marker}A O\n\nB O\n\n{marker}C O\n\n"
    docs = sw.read(file(text))
    assert [doc.words for doc in docs] == [["A", "B"], ["C"]]
    assert written(docs, "conll") == text


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("I-X I-X B-X O I-Y", "iob1"),
        ("B-X I-X B-X O B-Y", "iob2"),
        ("B_X I_X B_X O B_Y", "iob2"),
        ("I-X E-X I-X O I-Y", "ioe1"),
        ("I-X E-X E-X O E-Y", "ioe2"),
        ("B-X E-X S-X O S-Y", "bioes"),
        ("B-X L-X U-X O U-Y", "bilou"),
    ],
)
def test_schemes_are_read_recognised_and_written(file, written, tags, scheme):
    def text(tags):
        return "".join(f"{w}\t{t}\n" for w, t in zip("abcde", tags.split(), strict=True)) + "\n"

    path = file(text(tags))
    assert spans(sw.read(path)) == [("a b", "X"), ("c", "X"), ("e", "Y")]
    assert sw.train("spans", path).info["scheme"] == scheme
    iob2 = sw.read(file(text("B-X I-X B-X O B-Y")))
    assert written(iob2, "conll", scheme=scheme) == text(tags.replace("_", "-"))


@given(
    st.lists(st.lists(st.sampled_from(["O", "B-X", "I-X", "I-Y", "E-X", "U-Y", "B"]), max_size=6))
)
def test_every_scheme_keeps_every_span(sentences):
    bounds = bounds_of(map(len, sentences))
    found = schemes.decode([tag for tags in sentences for tag in tags], bounds).listed()
    for scheme in schemes.SCHEMES:
        assert (
            schemes.decode(schemes.encode(found, bounds.tolist(), scheme), bounds).listed() == found
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a B-ARGM-TMP\nb I-ARGM-TMP\n", [("a b", "ARGM-TMP")]),
        ("a B\nb I\nc O\n", [("a b", "")]),
        ("a NOUN\nb NOUN\nc VERB\n", []),
        ("a S\nb O\nc E\n", []),
        ("a B-X\n\nb I-X\n", [("a", "X"), ("b", "X")]),
        ("a B-NP B-X\nb I-NP O\n", [("a", "X")]),
    ],
)
def test_span_tags(file, text, expected):
    assert spans(sw.read(file(text))) == expected


FRENCH = conllu(
    "# text = Du  vin, don't", "0.1 e", "1-2 Du", "1 De 3", "2 le 3", "2.1 e",
    "3 vin 0 SpaceAfter=No", "4 , 3", "5-6 don't", "5 do 3", "6 n't 5", "6.1 e",
)  # fmt: skip


def test_multiword_tokens_and_empty_nodes(file, written):
    (doc,) = sw.read(file(FRENCH + "# the end\n", "a.conllu"))
    assert doc.text == "Du  vin, don't"
    assert doc.words == ["De", "le", "vin", ",", "do", "n't"]
    assert [doc.text[t.start : t.end] for t in doc.tokens] == ["Du", "Du", "vin", ",", "do", "n't"]
    assert written(doc, "conllu") == FRENCH + "# the end\n"


def test_trailing_spaces_do_not_reach_the_labels(file):
    assert spans(sw.read(file(conllu("1 a 0 NER=B-X").replace("\n", " \n")))) == [("a", "X")]


def test_text_is_rebuilt_without_a_comment(file):
    assert sw.read(file(FRENCH.split("\n", 1)[1]))[0].text == "Du vin, don't"


def test_annotating_conllu_changes_only_its_layers(file, written, en):
    import conllu as peer

    (before,), (after,) = map(
        peer.parse, (FRENCH, written(en["upos"].pipe(sw.read(file(FRENCH))), "conllu"))
    )
    assert after.metadata == before.metadata
    for old, new in zip(before, after, strict=True):
        assert [new[k] for k in ("id", "form", "head")] == [old[k] for k in ("id", "form", "head")]
        assert (new["upos"] != "X") == isinstance(new["id"], int) or new["form"] in ("De", "le")
    assert after[5]["misc"]["SpaceAfter"] == "No"


def test_raw_text_survives_every_format(file, written, en):
    doc = en("Maria Lopez isn't in Berlin. Go!")
    for name in "conllu", "jsonl":
        text = written(doc, name)
        (back,) = sw.read(file(text, "back"))
        assert (back.text, back.words, back.tags) == (doc.text, doc.words, doc.tags)
        assert spans([back]) == [("Maria Lopez", "PER"), ("Berlin", "LOC")]
        assert len(back.sentences) == 2
        assert written(back, name) == text
    assert spans(sw.read(file(written(doc, "conll")))) == spans([doc])


def test_annotating_columns_adds_one_and_keeps_the_rest(file, written, recipes):
    docs = sw.read(file("word tag\n-DOCSTART- O\n\n# id = 1\n2 X\ncups Y\n"))
    expected = "word tag spans\n\n-DOCSTART- O O\n\n# id = 1\n2 X B-AMOUNT\ncups Y B-UNIT\n\n"
    assert written(recipes.pipe(docs), "conll") == expected


def test_a_named_gold_column_survives_annotation(file, written):
    model = sw.train("tag", file("word\ttag\na\tX\n"))
    expected = "word\ttag\tpredicted_tag\na\tY\tX\n\n"
    assert written(model.pipe(sw.read(file("word\ttag\na\tY\n"))), "conll") == expected


def test_converting_keeps_names_tags_and_comments(file, written):
    lines = '{"tokens":["a"],"tags":["B-X"],"pos":["N"]}\n{"tokens":["b"],"pos":["V"],"tags":["O"]}'
    expected = "# global.columns = word tags pos\na\tB-X\tN\n\nb\tO\tV\n\n"
    assert written(sw.read(file(lines)), "conll") == expected
    assert sw.read(file(written(sw.read(file(FRENCH)), "conll")))[0].tags == ["X"] * 6
    docs = sw.read(file("# sent_id = s7\n北\tB\n京\tE\n好\tS\n"))
    record = json.loads(written(docs, "jsonl"))
    assert (record["tags"], record["comments"]) == (["B", "E", "S"], [["# sent_id = s7"]])
    assert json.loads(written(docs, "jsonl", scheme="iob2"))["tags"] == ["B", "I", "B"]
    assert written(docs, "conllu").startswith("# sent_id = s7\n# text = 北 京 好\n1\t")
    with pytest.raises(sw.CorpusError, match=r"in.conll:3: '0' is not a span tag"):
        written(sw.read(file("a B-X\n\nb 0\n")), "conll", scheme="bilou")


def test_jsonl_keeps_unknown_fields(file, written, recipes):
    record = {
        "text": "2 eggs", "spans": [{"start": 2, "end": 6, "label": "X", "score": 0.123456, "by": 1}],
        "id": 10**30, "meta": {"a": [None]}, "tokens": 2, "entities": {"urls": []},
    }  # fmt: skip
    docs = sw.read(file(json.dumps(record), "a.jsonl"))
    assert json.loads(written(docs, "jsonl")) == record
    annotated = json.loads(written(recipes.pipe(docs), "jsonl"))
    assert {**annotated, "spans": None} == {**record, "spans": None}


@pytest.mark.parametrize(
    "record",
    [
        {"text": "to Oslo", "spans": [{"start": 3, "end": 7, "label": "LOC"}]},
        {"text": "to Oslo", "spans": [{"start": "3", "end": 7.0, "label": "LOC", "text": "Oslo"}]},
        {"text": "to Oslo", "entities": [[3, 7, "LOC"]]},
        {"tokens": ["to", "Oslo"], "tags": ["O", "B-LOC"]},
        {
            "text": "to  Oslo",
            "words": ["to", "Oslo"],
            "ner_tags": ["O", "U-LOC"],
            "pos": ["P", "N"],
        },
    ],
)
def test_jsonl_spans(file, written, record):
    docs = sw.read(file(f"\n{json.dumps(record)}\n", "no-extension"))
    assert spans(docs) == [("Oslo", "LOC")]
    assert spans(sw.read(file(written(docs, "conllu")))) == [("Oslo", "LOC")]


@pytest.mark.parametrize(
    ("unit", "text", "start"),
    [("utf16", "😀 in Oslo", 6), ("utf16", "😀 in Oslo now", 6), ("bytes", "på ny Oslo i", 7)],
)
def test_other_units_of_offsets(file, unit, text, start):
    path = file(json.dumps({"text": text, "spans": [[start, start + 4, "LOC"]]}), "a.jsonl")
    assert spans(sw.read(path, offsets=unit)) == [("Oslo", "LOC")]
    with pytest.raises(sw.CorpusError, match=f"a.jsonl:1: .*'Oslo'.*--offsets {unit}"):
        sw.read(path)


@pytest.mark.parametrize(
    ("text", "given", "tags", "warning"),
    [
        ("buy tea, now", [(4, 7)], "O B-X O O", None),
        ("buy tea now", [(3, 8), (3, 8)], "O B-X O", None),
        ("at Yahoo! Labs", [(3, 14)], "O B-X I-X I-X", None),
        ("to Oslo", [(3, 6)], "O B-X", "1 span started or ended inside a token.*exclude the end.*:1: 3 to 6 is 'Osl'"),
        ("Bank of Oslo", [(0, 12), (8, 12)], "B-X I-X I-X", "1 span overlapped a longer"),
        ("a  b", [(1, 2)], "O O", "1 span held no token"),
    ],
)  # fmt: skip
def test_fitting_spans_to_tokens(file, written, text, given, tags, warning):
    path = file(json.dumps({"text": text, "spans": [[*pair, "X"] for pair in given]}), "a.jsonl")
    docs = sw.read(path)
    assert len(docs[0].spans) == len(given)
    if warning:
        with pytest.warns(sw.DataWarning, match=warning):
            output = written(docs, "conll")
        if "B-X" in tags:
            with pytest.warns(sw.DataWarning, match=warning):
                sw.train("spans", path)
    else:
        output = written(docs, "conll")
    assert output.split()[1::2] == tags.split()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "a NN O\nb O\n", "a.conll:2: 'b O' has 2 columns, but the other lines have 3"),
        ("a.tsv", "a\tO\nb\tO\tx\nc\tO\n", "a.tsv:2: .*has 3 columns"),
        ("a.conll", "Address data\na\tX\nb\tY\n", "a.conll:1: 'Address data' has 1 column"),
        ("a.conll", "a N O\n# O\nb N O\n", "a.conll:2: '# O' has 2 columns"),
        ("a.tsv", '"a"\t"O"\n', "every field is in quotes"),
        ("a.conll", "a\nb O\nc O\n", "a.conll:1: 'a' has 1 column"),
        ("a.conll", b"a O\n" * 30_000 + b"Espa\xf1a O\n", "a.conll:30001: .*--encoding"),
        ("a.conll", "a O\n".encode("utf-16"), "a.conll:1: .*--encoding"),
        ("a.conll", "a O\n".encode("utf-16-le"), "a.conll:1: .*--encoding utf-16-le"),
        ("a.conll.gz", gzip.compress(b"a O\n", mtime=0)[:-9], "a.conll.gz: cannot read it"),
        ("a.conll.gz", b"a O\n", "a.conll.gz: cannot read it: Not a gzipped"),
        ("a.conllu", conllu("1-2 du", "1 de"), "a.conllu:1: the range 1-2"),
        ("a.conllu", conllu("1 a", "3 b"), "a.conllu:2: ID is '3', but 2 comes next"),
        ("a.conllu", conllu("1 a", "", "# x", "1 a 0", "2 b 3"), "a.conllu:5: HEAD is '3'"),
        ("a.conllu", conllu("1 a 0", "2 b 3", "3 c 2"), "a.conllu:2: following HEAD"),
        ("a.conllu", "1 a a X\n", "a.conllu:1: .*CoNLL-U has 10"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "a.jsonl:2: this is not JSON"),
        ("a.jsonl", "[" * 100_000, "a.jsonl:1: .*too deeply nested"),
        ("a.json", '[{"text": "a"}]', "a.json:1: expected an object"),
        ("a.jsonl", '{"Txt": "a"}', "needs \"text\".*'Txt'"),
        ("a.jsonl", '{"tokens": ["a"], "tags": []}', '"tags" has 0 values'),
        ("a.jsonl", '{"text": "a", "tokens": ["b"]}', "do not spell out"),
        ("a.jsonl", '{"text": "a", "spans": [[0, 2, "X"]]}', "does not fit the text"),
        ("a.jsonl", '{"text": "a", "spans": [{"start": 0}]}', "cannot read .* as a span"),
        ("a.jsonl", '{"text": "ab", "spans": [{"start": 0, "end": 1, "label": "X", "text": "b"}]}', "says 'b'"),
    ],
    ids=lambda value: str(value)[:30],
)  # fmt: skip
def test_errors_name_the_place_and_the_cause(file, name, content, message):
    with pytest.raises(sw.CorpusError, match=message):
        sw.read(file(content, name))


def test_encodings(file):
    assert sw.read(file(b"Espa\xf1a O\n"), encoding="latin-1")[0].words == ["España"]
    assert sw.read(file("é O\n".encode("utf-16")), encoding="utf-16")[0].words == ["é"]
    with pytest.raises(sw.SpanwrightError, match="no text encoding 'klingon'"):
        sw.read(file("a O\n"), encoding="klingon")


def test_an_endless_line_is_refused(file, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE", 100_000)
    with pytest.raises(sw.CorpusError, match=r"a.txt:2: .*over 100,000 characters"):
        sw.read(file("a\n" + "b" * 1_000_000, "a.txt"))


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(file, tmp_path, suffix, codec):
    sw.write(
        sw.stream(file(codec.compress(b"a O\n\n"), f"a.conll.{suffix}")), tmp_path / f"b.{suffix}"
    )
    assert codec.decompress((tmp_path / f"b.{suffix}").read_bytes()) == b"a O\n\n"


@pytest.mark.parametrize(
    ("text", "count", "is_text"),
    [
        ("Maria Lopez\nJohn Smith\n", 2, True),
        ("12 Elm St\n9 Oak Rd\n\n3 Ash Ave\n", 3, True),
        ("1\tHello there\n2\tBye now\n", 2, True),
        ("{a} b\n\n\nc\n", 2, True),
        ("Maria Lopez\nJohn Smith\n\nAcme Corp\nNew York\n", 4, True),
        ("Vitamin B\nPlan B\n", 2, True),
        ("Ana flew home.\tpos\n", 1, True),
        ("in O\nOslo B-LOC\n", 1, False),
        ("the DT\ncat NN\n\na DT\ndog NN\n", 2, False),
        ("the\tDT\ncat\tNN\n", 1, False),
    ],
)
def test_a_txt_file_is_told_by_its_lines(file, text, count, is_text):
    docs = sw.read(file(text, "a.txt"))
    assert (len(docs), docs[0].offsets is None) == (count, is_text)


def test_paragraphs(file):
    docs = sw.read(file("a\nb\n \nc\n", "a.txt"), "paragraphs")
    assert [(doc.text, doc.line) for doc in docs] == [("a\nb", 1), ("c", 4)]


def test_what_columns_cannot_hold_is_refused(written):
    with pytest.raises(sw.CorpusError, match="holds a tab"):
        written(sw.Doc.from_words(["a\tb"]), "conll")
    with pytest.raises(sw.CorpusError, match="same layers"):
        written([sw.Doc.from_words(["a"]), sw.Doc.from_words(["a"], tags=["X"])], "conll")


@given(st.data())
def test_a_mangled_file_gives_docs_or_a_clear_error(tmp_path_factory, choose):
    name, text = choose.draw(st.sampled_from([
        ("a.conllu", FRENCH),
        ("a.conll", "word\ttag\n-DOCSTART-\tO\n\n# a = b\na\tB-X\nb\tI-X\n"),
        ("a.jsonl", '{"text":"é b","tokens":["é","b"],"offsets":[[0,1],[2,3]],"sentences":[[0,2]],"spans":[[0,1,"X"]]}'),
    ]))  # fmt: skip
    for _ in range(choose.draw(st.integers(1, 3))):
        at = choose.draw(st.integers(0, len(text)))
        text = (
            text[:at]
            + choose.draw(st.text("\t\n #-.029_[]", max_size=2))
            + text[at + choose.draw(st.integers(0, 3)) :]
        )
    folder = tmp_path_factory.mktemp("mangled")
    (folder / name).write_text(text, "utf-8")
    with warnings.catch_warnings(action="ignore"), suppress(sw.CorpusError):
        docs = sw.read(folder / name)
        assert all(0 <= t.start <= t.end <= len(doc.text) for doc in docs for t in doc.tokens)
        for format in "jsonl", "conllu", "conll":
            sw.write(docs, folder / "out", format)


@pytest.mark.parametrize(
    ("path", "sentences", "tokens"),
    [
        ("ud-english-ewt/dev.conllu.gz", 2001, 25_147),
        ("ud-french-sequoia/dev.conllu.gz", 412, 9_999),
        ("ud-thai-tud/dev.conllu.gz", 362, 7_521),
        ("ud-chinese-gsd-v1/dev.conllu.gz", 500, 12_663),
        ("gum/dev.conllu.gz", 1575, 28_119),
        ("uner-english-ewt/dev.iob2.gz", 2001, 25_149),
        ("conll2000/test.txt.gz", 2012, 47_377),
        ("twitter-pos/train.conll.gz", 1000, 14_619),
        ("usaddress/train.conll.gz", 1190, 8_355),
    ],
)
def test_public_corpora_round_trip_byte_for_byte(data, written, path, sentences, tokens):
    docs = sw.read(data / path)
    assert sum(len(doc.bounds) - 1 for doc in docs) == sentences
    assert sum(len(doc.words) for doc in docs) == tokens
    assert written(docs, None).encode() == gzip.decompress((data / path).read_bytes())

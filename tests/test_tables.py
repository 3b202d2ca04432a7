"""CSV, TSV, fastText's lines and folders, as people save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwright as sw
from spanwright.formats.cells import split_rows

CLEAN = [("good, very good", "pos"), ("bad", "neg"), ('say "no"', "neg"), ("null", "NA")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"good, very good",pos\nbad,neg\n"say ""no""",neg\nnull,NA\n'),
        ("a.csv", '\ufeffText;Label\r\ngood, very good;pos\r\nbad;neg\r\n"say ""no""";neg\r\nnull;NA'),
        ("a.csv", 'Survey, 2026\n,\n text , label,\n"good, very good",pos,\n\n,,\nbad, neg ,\nsay "no",neg,\nnull,NA,\n'),
        ("a.csv", 'sep=;\nlabel;text\npos;good, very good\nneg;bad\nlabel;text\nneg;say "no"\nNA;null\n'),
        ("a.csv", 'class, review\npos, "good, very good"\nneg,bad\nneg,say "no"\nNA,null\n'),
        ("a.csv", ',id,body,category\n0,7,"good, very good",pos\n1,8,bad,neg\n2,9,say "no",neg\n3,10,null,NA\n'),
        ("a.tsv", 'text\tlabel\ngood, very good\tpos\nbad\tneg\nsay "no"\tneg\nnull\tNA\n'),
        ("a.tsv", '"text"\t"label"\n"good, very good"\t"pos"\n"bad"\t"neg"\n"say ""no"""\t"neg"\n"null"\t"NA"\n'),
        ("a.txt", 'text\tlabel\ngood, very good\tpos\nbad\tneg\nsay "no"\tneg\nnull\tNA\n'),
        ("a.txt", '__label__pos good, very good\n\n__label__neg bad\nsay "no" __label__neg\n__label__NA\tnull\n'),
        ("a.jsonl", '{"sentence": "good, very good", "label": "pos"}\n{"sentence": "bad", "label": "neg"}\n{"sentence": "say \\"no\\"", "label": "neg"}\n{"sentence": "null", "label": "NA"}'),
    ],
)  # fmt: skip
def test_every_way_of_saving_gives_the_same_model(file, name, content):
    model = sw.train("classify", file(content, name))
    clean = sw.train("classify", *map(list, zip(*CLEAN, strict=True)))
    texts = [text for text, _ in CLEAN]
    assert model.labels == clean.labels
    assert model.marginals(texts).tolist() == clean.marginals(texts).tolist()


def test_a_table_needs_no_header(file):
    path = file("ham\tsee you at six\nspam\twin a prize now\nham\tcall your mother\n", "sms")
    model = sw.train("classify", path)
    assert (model.labels, model.layers, model.info["examples"]) == (["ham", "spam"], ["label"], 3)


def test_stray_quotes_in_tsv_do_not_swallow_rows(file):
    docs = sw.read(file('label\ttext\na\t"Hi there\nb\tso long"\nc\t"one\ntwo"\n', "a.tsv"), "tsv")
    assert [(d.label, d.text, d.line) for d in docs] == [
        ("a", '"Hi there', 2),
        ("b", 'so long"', 3),
        ("c", "one\ntwo", 4),
    ]


@given(
    st.lists(
        st.lists(st.text('a ,;"\n', max_size=5), min_size=3, max_size=3), min_size=1, max_size=4
    )
)
def test_rows_are_split_as_the_csv_module_wrote_them(rows):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    assert [row.cells for row in split_rows(out.getvalue()[:-1].split("\n"), ",", 3, "")] == rows


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\ngood, very good,pos\nbad,neg\n", {}, r"a.csv:2: .* 3 cells.* double quotes"),
        ("text,label\n", {}, "no examples"),
        ("id,label\n1,a\n2,b\n", {}, "seems to hold texts"),
        ("text,label\n,a\n,b\n", {}, "every text in text is empty"),
        ("text\ngood\nbad\n", {}, "cannot tell the label"),
        ("id,text\n1,good\n2,bad\n", {}, "cannot tell the label"),
        ("text,a,b\ngood,1,x\nbad,2,y\n", {}, "--label: a, b"),
        ("text,label\ngood,a\nbad,b\n", {"label": "lable"}, "Did you mean 'label'"),
        ("text,label\ngood,a\nbad,b\n", {"text_column": "body"}, "no column 'body'"),
        ("text,label\ngood,a\nbad,b\n", {"label": 1}, "both the text and the label"),
        ("text,label\ngood,a\nbad,a\n", {}, "every text has the label 'a'"),
        ("text,label\ngood,\nbad,\n", {}, "a.csv:2: nothing has a label"),
        ("text,label\n" + "".join(f"t,{n}\n" for n in range(99)), {}, "its own.*--label"),
    ],
)  # fmt: skip
def test_errors_name_the_cause(file, content, options, message):
    with pytest.raises(sw.CorpusError, match=message):
        sw.train("classify", file(content, "a.csv"), **options)


def test_rows_without_a_label_and_labels_in_two_cases_are_reported(file):
    with pytest.warns(sw.DataWarning, match=r"left out 2 examples .*a.csv:3"):
        model = sw.train("classify", file("text,label\ngood,a\nmeh,\nso so\nbad,b\n", "a.csv"))
    assert model.info["examples"] == 2
    with pytest.warns(sw.DataWarning, match="'Spam.' as 'spam'"):
        model = sw.train(
            "classify", list("tuvwxyz"), ["spam", "spam", "Spam.", "thé", "the\u0301", "A", "a"]
        )
    assert model.labels == ["A", "a", "spam", "thé"]


@pytest.mark.parametrize("cell", ["a|b", "a; b", '"a, b"', "\"['a', 'b']\"", "['a' 'b']"])
def test_several_labels_in_a_cell(file, cell):
    model = sw.train("classify", file(f"text,label\none,a\ntwo,b\nboth,{cell}\nnone,\n", "a.csv"))
    assert (model.labels, model.info["multilabel"], model.info["examples"]) == (["a", "b"], True, 4)


def test_a_label_with_a_comma_stays_whole(file):
    path = file('text,label\none,"Home, Garden"\ntwo,Toys\n', "a.csv")
    assert sw.train("classify", path).labels == ["Home, Garden", "Toys"]
    assert sw.train("classify", path, multilabel=True).labels == ["Garden", "Home", "Toys"]


def test_annotating_keeps_columns_rows_and_delimiter(file, written):
    model = sw.rules(conditions={"yes": "good", "no": "OTHERWISE"})
    path = file('Report;;\nid;Text;label\n007;"good; ""so""\ngood";x\n;;\n8;;y\n', "a.csv")
    assert written(model.pipe(sw.read(path)), None) == (
        'Report;;\nid;Text;label;predicted_label;predicted_label_probability\n007;"good; ""so""\ngood";x;yes;\n;;;;\n8;;y;no;\n'
    )


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-2+3", "@SUM(A1)", " =A1", "-cmd|x", "\t=1"])
def test_formulas_stay_text(text, written, file):
    table = written([sw.Doc(text, meta={"label": "-1", "user": "@ana hi"})], "csv")
    assert table == f"text,label,user\n'{text},-1,@ana hi\n"
    assert sw.read(file(table, "a.csv"))[0].text == text


def test_a_table_refuses_what_it_cannot_hold(en, written, file):
    docs = list(en.pipe(sw.read(file("text,id\nin Oslo,1\n", "a.csv"))))
    assert '"id": "1"' in written(docs, None)
    with pytest.raises(sw.CorpusError, match="cannot hold the layer"):
        written(docs, "csv")


def test_fasttext_round_trips(file, written):
    lines = "__label__a __label__b one two\n__label__a three\n"
    docs = sw.read(file(lines, "a.txt"))
    assert [(doc.labels, doc.text) for doc in docs] == [(["a", "b"], "one two"), (["a"], "three")]
    assert written(docs, "fasttext") == lines
    assert sw.train("classify", docs).info["multilabel"]


def test_a_folder_for_each_label(tmp_path):
    for name, text in {
        "pos/1.txt": "good\nfilm",
        "pos/old/2.txt": "fine",
        "neg/1.txt": "bad",
        "neg/.DS_Store": "\0",
    }.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(text)
    found = [(doc.label, doc.text) for doc in sw.read(tmp_path / "data")]
    assert found == [("neg", "bad"), ("pos", "good\nfilm"), ("pos", "fine")]
    with pytest.raises(sw.CorpusError, match="only more folders"):
        sw.train("classify", tmp_path)
    (tmp_path / "data/README").write_text("about")
    with pytest.warns(sw.DataWarning, match="README"):
        assert sw.train("classify", tmp_path / "data").predict(["bad"]) == ["neg"]


def test_columns_of_words_are_still_conll(file):
    (doc,) = sw.read(file("text\tlabel\nNew York\tB-LOC\nis\tO\nbig\tO\n", "a.tsv"))
    assert doc.words == ["New York", "is", "big"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Dear John, thanks for it\nSend the review, text, and all\nI will call, maybe, on Monday\nSee you, then, soon\n"),
        ("a.txt", "Paris\tB-LOC\ntext\tO\nNew York\tB-LOC\nSan Jose\tB-LOC\nSan Juan\tB-LOC\n"),
        ("a.tsv", "Hà Nội\tNp\nlà\tV\nthủ đô\tN\nViệt Nam\tNp\n\nhọc sinh\tN\nđi học\tV\n"),
    ],
)  # fmt: skip
def test_prose_and_short_corpora_are_not_tables(file, name, content):
    assert not any(doc.sheet for doc in sw.read(file(content, name)))


BODY = "".join(f"some text number {n},{'ab'[n % 2]}\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("not yet labelled,\nnor this one,\n" + BODY, 14),
        ("my parcel is late\nI was charged\nreview\nit crashes\n", 4),
        ("one more text,a\nplease send a text,review\n" + BODY, 14),
        ("T-100,Late parcel\nT-101,I was charged twice\n", 2),
        ("Late parcel,delivery\nCharged twice,billing\n", 2),
        ("What did you think of our service today?,Team\n" + BODY, 12),
        ("0,1\n" + BODY, 12),
        ("Export,\nv1,v2\n" + BODY, 12),
        ("id,What did you think?\n1,it was fine\n2,not so good\n", 2),
    ],
)
def test_headers_and_titles_are_told_from_data(file, content, rows):
    assert len(sw.read(file(content, "a.csv"))) == rows


def test_each_file_has_its_own_columns(file):
    swapped = "".join(",".join(line.split(",")[::-1]) + "\n" for line in BODY.splitlines())
    paths = [file(BODY, "a.csv"), file(swapped, "b.txt"), file("review,category\n" + BODY, "c.csv")]
    model = sw.train("classify", paths)
    assert (model.labels, model.info["examples"]) == (["a", "b"], 36)


def test_columns_are_remembered_and_named_by_number(file, tmp_path):
    path = file("good,the same long story,x,p\nbad,the same long story,y,q\n", "a.csv")
    model = sw.train("classify", path, text_column=1, label=[3, 4])
    assert [sw.evaluate(model, path, label=n).predicted_layer for n in (3, 4)] == [
        "label",
        "label2",
    ]
    assert sw.evaluate(model, path, label=4).score == 100


def test_numbers_are_compared_by_value_and_never_split_in_silence(file):
    with pytest.warns(sw.DataWarning, match="'1.0' as '1'"):
        assert sw.train("classify", list("wxyz"), ["1", "1", "1.0", "0"]).labels == ["0", "1"]
    assert sw.train("classify", ["x", "y"], ["[0, 10]", "[10, 20]"]).labels == [
        "[0, 10]",
        "[10, 20]",
    ]
    assert sw.train("classify", ["x", "y"], ["[0, 10]", "[20]"]).labels == [0, 10, 20]
    with pytest.raises(sw.CorpusError, match="--no-multilabel"):
        sw.train("classify", file("text;label\na;1\nb;5\nc;1,5\n", "a.csv"))


def test_fasttext_gets_the_labels_that_training_would(file, written):
    docs = sw.read(file("body,mood\nso so,a|b\ngood,a\nbad,b\nfine,a\n", "a.csv"))
    assert written(docs, "fasttext").startswith("__label__a __label__b so so\n")

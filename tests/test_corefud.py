"""Mentions and links in CoNLL-U."""

import pytest
from conftest import EXAMPLES

import spanwright as sw


def conllu(fields, *sentences):
    """A word is `form` or `form=MISC`. A form such as 1.1 makes an empty node."""
    lines = [f"# global.Entity = {fields}"] if fields else []
    for sentence in sentences:
        number = 0
        for form, _, misc in (word.partition("=") for word in sentence.split()):
            number += not form[0].isdigit()
            name = form if form[0].isdigit() else str(number)
            lines.append("\t".join([name, form, *"_" * 7, f"Entity={misc}" if misc else "_"]))
        lines.append("")
    return "\n".join([*lines, ""])


def texts(doc):
    return sorted([span.text for span in cluster] for cluster in doc.clusters)


LINKED = conllu(
    "GRP-etype-identity",
    "Her=(2-person(1-person-Ana_%28cook%29) son=2) left=(3-event)|Bridge=2<3",
    "She=(1-person-Ana_%28cook%29) stayed",
)
AWKWARD = conllu(
    "eid-etype",
    "A=(e1[1/2]-person man=e1[1/2]) came who=(e1[2/2]-person sang=e1[2/2])",
    "0.1=(e1-person) Took 1.1=(e2-thing hat=e2) his=(e3(e1) coat 4.1=e3)",
)


def test_mentions_have_fields_and_links_but_are_not_spans(file):
    (doc,) = sw.read(file(LINKED))
    assert texts(doc) == [["Her", "She"], ["Her son"], ["left"]]
    assert doc.span_layers["coref"].extras[0] == {"etype": "person"}
    assert [(x.text, x.label) for x in doc.links] == [("Her", "Ana_(cook)"), ("She", "Ana_(cook)")]
    assert doc.spans == []


def test_discontinuous_mentions_and_empty_nodes(file):
    (doc,) = sw.read(file(AWKWARD))
    assert texts(doc) == [["A man came who sang", "his"], ["hat"], ["his coat"]]
    assert doc.span_layers["coref"].extras[0]["parts"] == [[0, 5], [11, 19]]


@pytest.mark.parametrize("text", [LINKED, AWKWARD, conllu("", "Ana=(e1-person) left")])
def test_round_trips(text, file, written):
    docs = sw.read(file(text))
    assert written(docs, "conllu") == text
    assert "B-" not in written(docs, "conll")
    again = sw.read(file(written(sw.read(file(written(docs, "jsonl"), "a.jsonl")), "conllu")))
    for ours, theirs in zip(docs, again, strict=True):
        assert texts(ours) == texts(theirs)
        assert ours.links == theirs.links
        assert ours.span_layers["coref"].extras == theirs.span_layers["coref"].extras


def test_changed_links_are_written_and_the_rest_is_kept(file, written):
    (doc,) = sw.read(file(LINKED))
    doc.span_layers["links"] = doc.span_layers["links"]._replace(labels=["A-B|C", "100%25"])
    text = written([doc], "conllu")
    assert "Bridge=2<3" in text
    assert "(2-person(1-person-A%2DB%7CC)" in text
    assert [x.label for x in sw.read(file(text))[0].links] == ["A-B|C", "100%25"]


def test_changed_clusters_leave_nothing_stale(file, written):
    for text in LINKED, AWKWARD:
        (doc,) = sw.read(file(text))
        layer = doc.span_layers["coref"]
        doc.span_layers["coref"] = layer._replace(labels=["x"] * len(layer.labels))
        text = written([doc], "conllu")
        assert "Bridge" not in text
        assert text.count("global.Entity") == 1
        (cluster,) = sw.read(file(text))[0].clusters
        assert [x[:3] for x in cluster] == [x[:3] for x in doc.clusters[0]]


def test_a_later_document_alone_gets_the_header(written):
    assert "# global.Entity" in written(sw.read(EXAMPLES / "stories.conllu")[3:], "conllu")


def test_udapi_reads_what_is_written(file, written):
    udapi = pytest.importorskip("udapi")
    docs = sw.read(file(written(sw.read(EXAMPLES / "stories.conllu"), "conll2012")))
    linked = sw.read(file(written(sw.read(file(LINKED)), "jsonl"), "a.jsonl"))
    (document := udapi.Document()).from_conllu_string(written(linked, "conllu"))
    assert len(document.coref_entities) == 3
    document = udapi.Document()
    document.from_conllu_string(written(docs, "conllu"))
    theirs = document.coref_entities
    found = ([" ".join(word.form for word in m.words) for m in e.mentions] for e in theirs)
    assert sorted(found) == sorted(cluster for doc in docs for cluster in texts(doc))


@pytest.mark.parametrize(
    ("words", "message"),
    [("a b=(e1 c", r":3: the mention \(e1 is never closed"), ("a=e1)", ":2: cannot read")],
)
def test_broken_brackets_name_their_line(words, message, file):
    with pytest.raises(sw.CorpusError, match=message):
        sw.read(file(conllu("eid", words)))


def test_other_tasks_ignore_mentions():
    model = sw.train("tag", EXAMPLES / "stories.conllu")
    assert sw.evaluate(model, EXAMPLES / "stories.conllu").gold_layer == "upos"

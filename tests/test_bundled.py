"""The bundled `en` as a whole: its many layers in each format, and which of them is scored."""

import json

import pytest
from conftest import EXAMPLES
from test_cli import on_terminal, run

import spanwright as sw

TEXT = "Maria Lopez sold her car (today). She left."
ROLES, STORIES = EXAMPLES / "roles.gold_conll", EXAMPLES / "stories.conllu"


@pytest.mark.filterwarnings("ignore:.*coreference or links")
@pytest.mark.parametrize("format", ["conll", "conllu", "conll2012", "jsonl"])
def test_every_format_of_words_takes_all_layers_and_empty_texts(en, file, written, format):
    text = written(en.pipe(["", TEXT, " "]), format)
    assert "sell.01" in text or "sell\t01" in text
    back = sw.read(file(text, "back"), format)
    assert [span.text for doc in back for span in doc.spans] == ["Maria Lopez"]


def test_entities_get_a_column_in_the_layout_of_propbank(en, file, written):
    source = "d 0 0 Maria NNP (TOP(S(NP*) - - (ARG0*)\nd 0 1 left VBD (VP*))) leave leave.11 (V*)\n"
    text = written(en["spans"].pipe(sw.read(file(source, "in.gold_conll"))), "conll2012")
    (doc,) = sw.read(file(text, "out.gold_conll"))
    assert ([x.text for x in doc.spans], doc.frames[0].predicate.label) == (["Maria"], "leave.11")


def test_options_choose_among_the_layers_that_a_file_has(en, file, written):
    assert sw.evaluate(en, STORIES).task == "coref"
    assert sw.evaluate(en, STORIES, raw=False).task == "dependencies"
    both = file(written(en(TEXT), "conll2012"), "in.gold_conll")
    assert sw.evaluate(en, both).task == "roles"
    assert sw.evaluate(en, both, given="mentions").task == "coref"


def test_roles_of_another_scheme_are_pointed_out(en, file):
    elements = [{"role": "Theme", "start": 0, "end": 3}]
    frames = [{"frame": "Departing", "target": [[4, 8]], "elements": elements}]
    gold = file(f"{json.dumps({'text': 'Ana left.', 'frames': frames})}\n" * 20, "in.jsonl")
    with pytest.warns(sw.DataWarning, match="none in common"):
        sw.evaluate(en, gold)


def test_raw_text_is_scored_against_columns(en, file, written):
    doc = en["roles"](TEXT)
    raw, columns = file(written(doc, "jsonl"), "a.jsonl"), file(written(doc, "conll2012"), "b")
    assert sw.score("roles", raw, columns).score == 100
    with pytest.raises(sw.CorpusError, match=r"the same text\. Give"):
        sw.score("roles", raw, ROLES)


@pytest.mark.process
def test_recall_reaches_the_layer_that_is_scored():
    evaluate = "evaluate", "en", ROLES, "--json", "--recall", -30
    assert json.loads(run(*evaluate, "--label", "roles").stdout)["score"] == 0
    assert "--label roles" in run(*evaluate, status=1).stderr


@pytest.mark.process
def test_the_terminal_shows_frames_and_mentions():
    shown = on_terminal("annotate", "--text", TEXT)
    assert all(part in shown for part in ("sell.01:", "ARG0", "]1", "PER"))

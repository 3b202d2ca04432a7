"""The loop of correcting, without a browser."""

import errno
import json
import os
import sys
import threading

import pytest
from conftest import EXAMPLES, ROOT
from fastapi.testclient import TestClient

import spanwright as sw
from spanwright.correcting import scoring
from spanwright.correcting.journal import NotSavedError
from spanwright.correcting.opening import answers_beside, open_session
from spanwright.correcting.session import StaleError
from spanwright.web.app import create_app
from spanwright.web.correct import add_correcting

TEXTS = "Ana met Bo\nBo left Oslo\nOslo is cold\nAna met Bo\n\n\u200b\n\x00\n"


@pytest.fixture
def texts(file):
    return file(TEXTS, "texts.txt")


def give(session, *marks):
    session.answer(session.version, session.offer.number, marks)
    session.trainer.wait()
    assert session.trainer.problem is None


def offered(session):
    return session.pool[session.offer.number]


def saved(session):
    return [json.loads(line) for line in session.path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("task", ["spans", "tag", "classify"])
def test_from_nothing_to_a_file_that_train_reads(texts, task):
    with open_session(texts, task) as session:
        assert (len(session.pool), session.offer.marks) == (3, [])
        for label in "ABA":
            give(session, *[(n, n + 1, label) for n in range(3 if task == "tag" else 1)])
        assert session.offer is None
        assert session.status()["labels"] == ["A", "B"]
    assert sw.train(task, texts.with_name("texts.answers.jsonl")).task == task
    assert texts.read_text("utf-8") == TEXTS
    with open_session(texts, task) as again:
        assert [x.labels for x in again.answers] == [x.labels for x in session.answers]
        assert again.version == session.version


def test_offsets_count_code_points(file):
    with open_session(file("👩‍👩‍👧 😀 Zoe\u0308 in 𐐔𐐯𐑅", "t.txt"), "spans") as session:
        give(session, (2, 3, "PER"), (4, 5, "LOC"))
    assert [span.text for span in sw.read(session.path)[0].spans] == ["Zoe\u0308", "𐐔𐐯𐑅"]


def test_undo_takes_back_answers_and_skips_in_order_after_a_restart(texts):
    with open_session(texts, "spans") as session:
        first = offered(session).text
        give(session, (0, 1, "X"))
        second = offered(session).text
        session.skip(session.version, session.offer.number)
        third = offered(session).text
        give(session, (1, 3, "Y"))
    for text, marks, left in (
        (third, [(1, 3, "Y")], 1),
        (second, None, 1),
        (first, [(0, 1, "X")], 0),
    ):
        with open_session(texts, "spans") as session:
            session.undo(session.version)
            assert (offered(session).text, len(saved(session))) == (text, left)
            assert marks in (None, session.offer.marks)
    with (
        open_session(texts, "spans") as session,
        pytest.raises(sw.SpanwrightError, match="nothing"),
    ):
        session.undo(session.version)


def test_a_full_disk_changes_nothing(texts, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with open_session(texts, "spans") as session:
        give(session, (0, 1, "X"))
        before = session.path.read_bytes(), session.status(), set(texts.parent.iterdir())
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            for change in (
                give,
                lambda s: s.undo(s.version),
                lambda s: s.skip(s.version, s.offer.number),
            ):
                with pytest.raises(NotSavedError, match="No space left"):
                    change(session)
        assert (session.path.read_bytes(), session.status(), set(texts.parent.iterdir())) == before
        give(session)
        assert len(saved(session)) == 2


def test_a_second_server_and_another_program_lose_nothing(texts):
    with open_session(texts, "spans") as session:
        give(session)
        (link := texts.with_name("link.jsonl")).symlink_to(session.path)
        for output in None, link:
            with pytest.raises(sw.SpanwrightError, match="another server"):
                open_session(texts, "spans", output)
        session.path.write_text("edited")
        with pytest.raises(NotSavedError, match="another program"):
            give(session)
        assert session.path.read_text() == "edited"


def test_of_two_answers_at_once_only_one_is_taken(texts):
    refused = []

    def answer():
        try:
            session.answer(version, number, [])
        except StaleError as error:
            refused.append(error)

    with open_session(texts, "spans") as session:
        version, number = session.version, session.offer.number
        threads = [threading.Thread(target=answer) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert (len(saved(session)), len(refused)) == (1, 3)


def test_a_labelled_file_offers_its_mistake_first(file):
    rows = [f"{word} number {n},{word},{n}" for n in range(30) for word in ("spam", "ham")]
    rows[20] = "spam number 10,ham,10"
    with open_session(file("\n".join(["text,label,id", *rows]), "t.csv"), "classify") as session:
        offer = session.offer
        assert (offered(session).text, offer.reason) == ("spam number 10", "disputed")
        assert (offer.marks, offer.suggested) == ([(0, 1, "ham")], ["spam"])
        give(session, (0, 1, "spam"))
        whole = list(session.corpus())
    assert (len(whole), whole[20]) == (60, {"text": "spam number 10", "label": "spam", "id": "10"})


@pytest.mark.parametrize(("task", "name"), [("spans", "train.conll"), ("tag", "treebank.conllu"), ("tag", "trees.ptb"), ("classify", "tickets.csv")])  # fmt: skip
def test_accepting_a_files_labels_keeps_them(tmp_path, task, name):
    with open_session(EXAMPLES / name, task, tmp_path / "a.jsonl") as session:
        given = offered(session)
        give(session, *session.offer.marks)
    (back,) = session.task.read(sw.read(session.path))
    assert (back.text, back.doc.words, back.labels) == (given.text, given.doc.words, given.labels)


def test_seed_data_or_a_model_suggest_from_the_start(file, recipes):
    pool = file("2 cups of rice\n", "t.txt")
    for options in {"model": recipes}, {"seeds": [EXAMPLES / "train.conll"]}:
        with open_session(pool, "spans", dev=EXAMPLES / "dev.conll", **options) as session:
            assert session.offer.marks == [(0, 1, "AMOUNT"), (1, 2, "UNIT"), (3, 4, "FOOD")]
            assert session.dev_score.low < session.dev_score.score > 60


@pytest.fixture
def places(file):
    """Texts, and a model that takes each one's last word for a place."""
    words = [["to", name] for name in ("Oslo", "Rome", "Lima", "Bern")]
    model = sw.train("spans", words, [["O", "B-LOC"]] * 4)
    return file("".join(f"to Town{n}\n" for n in range(60)), "t.txt"), model


def test_a_given_model_suggests_until_the_answers_show_a_better_one(places):
    pool, model = places
    with open_session(pool, "spans", model=model) as session:
        while session.status()["kept"]:
            assert session.offer.marks == [(1, 2, "LOC")]
            give(session)
        assert len(session.answers) >= 2
        assert session.offer.marks == []
    with open_session(pool, "spans", model=model) as session:
        assert session.offer.marks == []
        session.undo(session.version)
        assert session.status()["kept"]


def test_a_given_model_yields_at_once_to_a_new_label_but_not_to_a_tie(places):
    pool, model = places
    with open_session(pool, "spans", model=model) as session:
        for _ in range(15):
            give(session, *session.offer.marks)
        assert session.status()["kept"]
        give(session, (1, 2, "TOWN"))
        assert not session.status()["kept"]


def test_a_given_classifier_votes_beside_the_new_one(texts):
    model = sw.train("classify", ["Oslo", "cold", "Ana", "met"], [1, 1, 2, 2])
    with open_session(texts, "classify", model=model) as session:
        assert set(session.offer.chances) == {"1", "2"}
        give(session, (0, 1, "new"))
        give(session, (0, 1, "1"))
        assert set(session._offer_of(session._chooser.pick([], 0)).chances) == {"1", "2", "new"}


def test_the_command_that_the_page_suggests_is_quoted(texts, recipes):
    with open_session(texts, "spans", texts.with_name("my answers.jsonl")) as session:
        add_correcting(app := create_app(recipes), session)
        page = TestClient(app, base_url="http://localhost").get("/correct").text
    assert "train spans &#39;my answers.jsonl&#39; -o" in page


def test_a_segmenter_gives_the_words(file):
    model = sw.train("segment", [sw.Doc.from_sentences([(["ไป", "บ้าน"], "ไปบ้าน")])] * 20)
    with open_session(file("ไปบ้าน", "t.txt"), "spans", model=model) as session:
        assert offered(session).doc.words == ["ไป", "บ้าน"]


def test_long_texts_come_by_sentence_and_empty_spans_are_no_labels(file):
    text = " ".join(f"This is number {n}." for n in range(100))
    with open_session(file(json.dumps({"text": text, "spans": []}), "t.jsonl"), "spans") as session:
        assert (len(session.pool), offered(session).labels) == (100, None)


def test_other_fields_never_pass_for_the_answer(file):
    pool = file("text,spans,review,label\nhello,x,y,\n", "t.csv")
    with open_session(pool, "classify") as session:
        give(session, (0, 1, "A"))
    with open_session(pool, "classify") as session:
        assert session.answers[0].doc.meta == {"input_spans": "x", "input_review": "y"}


def test_only_random_draws_are_scored_and_by_the_first_suggestion(file):
    pool = file("\n".join(f"{word} {n}" for n in range(40) for word in ("yes", "no")), "t.txt")
    with open_session(pool, "classify") as session:
        for _ in range(49):
            give(session, (0, 1, offered(session).text.split()[0]))
        before, offer = session.status(), session.offer
        assert offer.reason == "random"
        assert 9 <= before["draws"] < 15
        give(session, (0, 1, "other"))
        score = session.status()["score"]
        session.undo(session.version)
        give(session, (0, 1, "other"))
        assert session.status()["score"] == score
        assert score.texts == before["draws"] + 1
        assert score.score < 100


def test_a_few_right_answers_do_not_prove_perfection():
    assert scoring.score("classify", [["a"]] * 9, [["a"]] * 9) is None
    assert scoring.score("spans", [["O"]] * 20, [["O"]] * 20) is None
    assert scoring.score("classify", [["a"]] * 10, [["a"]] * 10) == pytest.approx((100, 72.2, 100, 10), abs=0.1)  # fmt: skip


@pytest.mark.parametrize(("task", "marks"), [
    ("spans", [(0, 2, "A"), (1, 3, "B")]), ("spans", [(2, 4, "A")]), ("spans", [(-1, 1, "A")]), ("spans", [(0, 1, " ")]),
    ("spans", [(0, 1, "a\nb")]), ("spans", [(0, 1, "\ud800")]), ("tag", [(0, 3, "A")]), ("tag", [(n, n + 1, "_") for n in range(3)]),
    ("classify", []), ("classify", [(0, 1, "['a']")]),
])  # fmt: skip
def test_marks_that_a_file_cannot_hold_are_refused(texts, task, marks):
    with open_session(texts, task) as session, pytest.raises(sw.SpanwrightError):
        give(session, *marks)
    assert not session.path.exists()


def test_what_cannot_be_opened(texts, file, recipes):
    gold = file('{"text": "a", "label": "x"}\n', "gold.jsonl")
    for arguments, options, message in [
        ((texts, "coref"), {}, "no task"), ((texts, "tag", texts), {}, "ends in .jsonl"), ((gold, "classify", gold), {}, "also an input"),
        ((texts, "classify", gold), {}, "gold.jsonl:1: this is not an answer"), ((texts, "tag"), {"model": recipes}, "no layer"),
        ((file("", "empty.txt"), "tag"), {}, "no examples"), ((gold, "classify"), {"label": "nope"}, "no labels in nope"),
        ((file('{"text": "a", "labels": ["x", "y"]}', "m.jsonl"), "classify"), {}, "2 labels"), (("-", "tag"), {}, "-o"),
    ]:  # fmt: skip
        with pytest.raises(sw.SpanwrightError, match=message):
            open_session(*arguments, **options)
    assert [answers_beside(x).name for x in ("a.b.TXT.gz", "texts")] == ["a.b.answers.jsonl", "texts.answers.jsonl"]  # fmt: skip


def test_the_routes_refuse_stale_tabs_and_other_sites(texts, recipes):
    app = create_app(recipes)
    with open_session(texts, "spans") as session, TestClient(app, "http://localhost") as client:
        add_correcting(app, session)
        state = client.get("/correct/state").json()
        body = {"version": state["version"], "number": state["offer"]["number"], "marks": []}

        def status(action, headers=None, **changes):
            return client.post(
                f"/correct/{action}", json=body | changes, headers=headers
            ).status_code

        assert status("answer", {"origin": "http://other.example"}) == 403
        assert [status("answer", number=-1), status("answer", marks=[[0, 9, "A"]])] == [409, 422]
        assert [status(action) for action in ("answer", "answer", "skip", "undo")] == [200, 409, 409, 409]  # fmt: skip
        assert len(saved(session)) == len(client.get("/correct/corrected.jsonl").text.splitlines()) == 1  # fmt: skip


def test_the_order_beats_random_on_a_real_corpus(data, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "benchmarks"), *sys.path])
    import active

    corpus = active.read(data, "trec-6", "dev")
    assert active.curve(*corpus, 0)[-1, 1] > active.at_random(*corpus, 0)[1]

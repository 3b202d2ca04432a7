"""The page for correcting, in headless Chromium."""

import json
import re
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

import httpx
import pytest
from playwright.sync_api import expect
from test_browser import MARKUP, browser, page, pytestmark  # noqa: F401

import spanwright as sw
from spanwright.correcting.opening import open_session
from spanwright.web.app import create_app
from spanwright.web.correct import add_correcting
from spanwright.web.server import running

# ruff: noqa: F811


@pytest.fixture
def url():
    return "about:blank"


@pytest.fixture
def correct(page, file, recipes):
    """Opens the page on some texts, and returns the session."""
    with ExitStack() as stack:

        def start(content, task, name="t.txt", **options):
            session = stack.enter_context(open_session(file(content, name), task, **options))
            add_correcting(app := create_app(recipes), session)
            page.goto(stack.enter_context(running(app)) + "/correct")
            expect(page.locator("#reason")).not_to_be_empty()
            return session

        yield start


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
        page.wait_for_selector("#correct:not([aria-busy=true])")


def name(page, label):
    press(page, "l")
    page.keyboard.insert_text(label)
    press(page, "Enter")


def spans(session):
    return [(span.text, span.label) for doc in sw.read(session.path) for span in doc.spans]


def test_spans_from_the_keyboard_with_emoji_marks_and_markup(page, correct):
    text = f"👩‍👩‍👧 😀 Zoe\u0308 Li {MARKUP}"
    session = correct(text, "spans", labels=["PER"])
    expect(page.locator("#text")).to_have_text(text)
    press(page, "1 Backspace ArrowRight ArrowRight Shift+ArrowRight 1 End ArrowLeft")
    name(page, "<img src=x>")
    assert not page.locator("main img, main script").count()
    press(page, "Enter")
    expect(page.locator("#status")).to_contain_text("Saved")
    assert spans(session) == [("Zoe\u0308 Li", "PER"), ("Berlin", "<img src=x>")]
    expect(page.locator("#finished")).to_be_visible()
    press(page, "u ArrowDown Delete Enter")
    assert spans(session) == [("Berlin", "<img src=x>")]


def test_right_to_left_by_arrows_and_by_mouse(page, correct):
    session = correct("سافرت ماريا لوبيز إلى مدينة القاهرة", "spans", labels=["PER", "LOC"])
    press(page, "ArrowLeft Shift+ArrowLeft 1")
    page.locator(".word").nth(4).drag_to(page.locator(".word").nth(5))
    page.click("#labels button[value=LOC]")
    page.click("#save")
    expect(page.locator("#answered")).to_have_text("1")
    assert spans(session) == [("ماريا لوبيز", "PER"), ("مدينة القاهرة", "LOC")]


def test_every_word_needs_a_tag(page, correct):
    session = correct("the cat sat", "tag", labels=["DET", "NOUN", "VERB"])
    press(page, "1 2 Home Enter")
    expect(page.locator("#error")).to_contain_text("every word")
    name(page, "ve")
    press(page, "Enter")
    assert sw.read(session.path)[0].tags == ["DET", "NOUN", "VERB"]


def test_classes_with_a_skip_and_a_stale_tab(page, correct):
    session = correct("one\ntwo\nthree\nfour", "classify", labels=["a", "b"])
    press(page, "2 s")
    session.answer(session.version, session.offer.number, [(0, 1, "a")])  # In another tab
    press(page, "2")
    expect(page.locator("#error")).to_contain_text("out of date")
    expect(page.locator("#status")).to_be_empty()
    expect(page.locator("#left")).to_have_text("1 left, 1 skipped")
    assert [doc.label for doc in sw.read(session.path)] == ["b", "a"]


def test_taking_the_models_side_in_a_labelled_file(page, correct):
    rows = [f"{word} number {n},{word}" for n in range(20) for word in ("spam", "ham")]
    session = correct("\n".join(["text,label", *rows, "spam too,ham"]), "classify", "t.csv")
    expect(page.locator("#opinion")).to_have_text("The model says: spam")
    press(page, "m Enter")
    assert [(doc.text, doc.label) for doc in sw.read(session.path)] == [("spam too", "spam")]


def test_a_killed_server_loses_nothing(page, file, recipes, tmp_path):
    pool = file("\n".join(f"Text {n} is here" for n in range(5000)), "t.txt")
    answers, confirmed = tmp_path / "t.answers.jsonl", []
    recipes.save(tmp_path / "m.sw")

    def serve(stack, port):
        options = ["--correct", pool, "--task", "spans", "--labels", "A", "-m", tmp_path / "m.sw"]
        command = [sys.executable, "-m", "spanwright", "serve", "--port", port, *options]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        return server, re.search(r"http://\S+:(\d+)/correct", server.stdout.readline())

    with ExitStack() as stack:
        server, address = serve(stack, "0")
        page.goto(address[0])
        expect(page.locator("#reason")).not_to_be_empty()
        press(page, "Enter")
        server.kill()
        server.wait()
        press(page, "Home Shift+End 1 Enter")
        expect(page.locator("#error")).to_contain_text("does not answer")
        expect(page.locator("#status")).to_be_empty()

        server, address = serve(stack, address[1])
        press(page, "Enter")  # The same tab, with its edits
        expect(page.locator("#answered")).to_have_text("2")
        assert [span.label for span in sw.read(answers)[1].spans] == ["A"]

        with (
            httpx.Client(base_url=address[0], trust_env=False) as client,
            suppress(httpx.HTTPError),
        ):
            state = client.get("state").json()
            threading.Timer(0.5, server.kill).start()
            while True:
                body = {
                    "version": state["version"],
                    "number": state["offer"]["number"],
                    "marks": [],
                }
                state = client.post("answer", json=body).json()
                confirmed.append(f"Text {body['number']} is here")
        server.wait()
    texts = [json.loads(line)["text"] for line in answers.read_text("utf-8").splitlines()]
    assert texts[2 : 2 + len(confirmed)] == confirmed
    with open_session(pool, "spans") as session:
        assert len(session.answers) == len(texts)
    assert not list(tmp_path.glob(".*.part"))

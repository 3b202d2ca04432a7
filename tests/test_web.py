"""The server: its API, its guards and its command."""

import importlib
import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.web import server, viewer
from spanwright.web.app import create_app
from spanwright.web.guards import MAX_BYTES

JSON = {"content-type": "application/json"}
STORY = "Maria Lopez sold her bakery. She flew to Berlin."


@pytest.fixture(scope="module")
def client(en):
    with (
        server.running(create_app(en, hosts=["NLP.example"])) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=300) as client,
    ):
        yield client


def test_docs_are_as_in_jsonl(client, en, written):
    texts = [STORY, "", "😀 <b>Oslo</b>\x00\n北京"]
    lines = written(en.pipe(texts), "jsonl").split("\n")[:-1]
    assert client.post("/annotate", json={"texts": texts}).json() == {
        "docs": list(map(json.loads, lines))
    }
    assert client.post("/annotate", json={"texts": []}).json() == {"docs": []}


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("{", 422, "not JSON at character 1"),
        ("[]", 422, "must be a JSON object"),
        ("{}", 422, "texts: Field required"),
        ('{"texts": "a"}', 422, "texts: Input should be a valid list"),
        ('{"texts": ["a", 1]}', 422, "texts[1]: "),
        ('{"texts": ["\\ud800"]}', 422, "texts[0]: "),
        ('{"texts": [], "model": "a.sw"}', 422, "model: Extra"),
        (json.dumps({"texts": [""] * 10_001}), 422, "over 10,000 items"),
        (json.dumps({"texts": ["a" * 1_000_001]}), 422, "texts[0] has over 1,000,000 characters"),
        ("[" * 100_000, 400, "parsing the body"),
        (" " * (MAX_BYTES + 1), 413, "over 4,000,000 bytes"),
        ([b" " * 100_000] * 41, 413, "over 4,000,000 bytes"),  # In chunks, of no stated length
    ],
    ids=range(12),
)
def test_errors_are_clear_json(client, body, status, message):
    response = client.post(
        "/annotate", content=iter(body) if isinstance(body, list) else body, headers=JSON
    )
    assert response.status_code == status
    assert message in response.json()["error"]


def test_other_mistakes(client):
    assert "Content-Type" in client.post("/annotate", data={"texts": "a"}).json()["error"]
    assert "/docs" in client.get("/annotate").json()["error"]
    assert client.get("/static/%2e%2e/app.py").status_code == 404
    assert "20,000 characters" in client.post("/view", json={"text": "a" * 20_001}).json()["error"]
    asked = {"text": "a", "layer": "span", "start": 0, "end": 1}
    assert "Did you mean 'spans'" in client.post("/why", json=asked).json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "nlp.example", "origin": "https://nlp.example"}, 200),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 403),
    ],
)
def test_host_and_origin(client, headers, status):
    response = client.post("/annotate", json={"texts": []}, headers=headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_a_long_request_holds_up_no_other(recipes):
    app, started, finish = create_app(recipes), threading.Event(), threading.Event()

    def records(texts):
        if texts:
            started.set()
            finish.wait(30)
        return []

    app.state.records = records
    with server.running(app) as url, ThreadPoolExecutor() as pool:
        slow = pool.submit(httpx.post, f"{url}/annotate", json={"texts": ["a"]}, trust_env=False)
        assert started.wait(30)
        assert httpx.post(f"{url}/annotate", json={"texts": []}, trust_env=False).is_success
        assert not slow.done()
        finish.set()
        assert slow.result().is_success


def test_explaining_one_place_agrees_with_explaining_all(en):
    roles = sw.train("roles", EXAMPLES / "roles.gold_conll")
    coref = sw.train("coref", EXAMPLES / "stories.conllu")
    for model in en, roles, coref:
        whole = model.explain(STORY).decisions
        for start, end in whole[0][2:4], whole[-1][2:4]:
            some = [x for x in whole if x.start < end and x.end > start]
            assert model.explain(STORY, at=(start, end)).decisions == some


def test_each_decision_on_the_page_has_its_reasons(en):
    doc = en(STORY)
    for layer, (start, end), label in [
        ("spans", doc.spans[-1][1:3], doc.spans[-1].label),
        ("upos", doc.offsets[2], doc.tags[2]),
        ("dependencies", doc.offsets[2], "root"),
    ]:
        asked = viewer.Question(text=STORY, layer=layer, start=start, end=end)
        assert viewer.decisions(en, asked)[-1].label == label


@pytest.mark.parametrize(
    ("task", "name", "options"),
    [("classify", "tickets.csv", {}), ("link", "links.jsonl", {"kb": EXAMPLES / "entities.csv"})],
)
def test_the_viewer_explains_other_tasks(task, name, options):
    model = sw.train(task, EXAMPLES / name, **options)
    text = sw.read(EXAMPLES / name)[0].text
    with (
        server.running(create_app(model)) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=300) as client,
    ):
        page = client.post("/view", json={"text": text}).json()["html"]
        layer, start, end = re.search(r'data-layer="(\w+)" data-at="(\d+) (\d+)"', page).groups()
        asked = {"text": text, "layer": layer, "start": start, "end": end}
        assert "behind by" in client.post("/why", json=asked).json()["html"]


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(sw.SpanwrightError, match=r"spanwright\[web\]"):
        importlib.reload(sys.modules["spanwright.web"])


@pytest.mark.process
def test_the_command_serves_refuses_a_used_port_and_stops(recipes, tmp_path):
    recipes.save(tmp_path / "m.sw")
    command = [sys.executable, "-m", "spanwright", "serve", "-m", tmp_path / "m.sw", "--port"]
    with subprocess.Popen(
        [*command, "0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url, port = re.search(r"http://127\.0\.0\.1:(\d+)", process.stdout.readline()).group(
                0, 1
            )
            answer = httpx.post(
                f"{url}/annotate", json={"texts": ["2 eggs"]}, trust_env=False, timeout=300
            )
            assert answer.json()["docs"][0]["spans"][0]["label"] == "AMOUNT"
            second = subprocess.run([*command, port], capture_output=True, text=True, timeout=60)
            assert second.returncode == 1
            assert second.stderr.startswith(f"error: port {port} is in use.")
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]

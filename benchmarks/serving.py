"""POST /annotate beside spaCy behind the same server: latency, and throughput on batches.

Each side runs in a process of its own, with the same guards, validation, threads and encoder. One
client on a kept connection sends EWT's sentences as raw text, each only once, and reads the bytes.
"""

import argparse
import http.client
import json
import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

from peers import load_spacy
from timing import heading, row

import spanwright as sw
from spanwright.web import server
from spanwright.web.app import create_app

_BATCH, _ROUNDS = 1000, 5
JOBS = {
    "Entities": ["spans"],
    "Tags, lemmas, parse, entities": ["upos", "xpos", "feats", "lemma", "dependencies", "spans"],
}


def _entities(doc) -> dict:
    spans = [{"start": e.start_char, "end": e.end_char, "label": e.label_} for e in doc.ents]
    return {"text": doc.text, "spans": spans}


def _everything(doc) -> dict:
    """Our fields, but for the probabilities, which spaCy does not give."""
    sentences = list(doc.sents)
    return _entities(doc) | {
        "tokens": [t.text for t in doc],
        "offsets": [(t.idx, t.idx + len(t)) for t in doc],
        "sentences": [(s.start, s.end) for s in sentences],
        "upos": [t.pos_ for t in doc],
        "xpos": [t.tag_ for t in doc],
        "feats": [str(t.morph) for t in doc],
        "lemma": [t.lemma_ for t in doc],
        "head": [0 if t.head == t else t.head.i - s.start + 1 for s in sentences for t in s],
        "deprel": [t.dep_ for t in doc],
    }


def _serve(listener, layers: list[str], peer: str | None) -> None:
    app = create_app(sw.load("en", layers=layers))
    if peer:
        import spacy

        nlp, record = (
            (spacy.load(peer), _everything) if layers[1:] else (load_spacy(peer), _entities)
        )
        app.state.records = lambda texts: map(record, nlp.pipe(texts))
    server.server_of(app).run([listener])


@contextmanager
def _served(layers: list[str], peer: str | None) -> Iterator[int]:
    with server.listen("127.0.0.1", 0) as listener:
        spawn = multiprocessing.get_context("spawn")
        process = spawn.Process(target=_serve, args=(listener, layers, peer))
        process.start()
        port = listener.getsockname()[1]
    try:
        yield port
    finally:
        process.terminate()
        process.join()


def _times(port: int, batches: list[list[str]]) -> list[float]:
    connection, times = http.client.HTTPConnection("127.0.0.1", port), []
    for texts in batches:
        body, started = json.dumps({"texts": texts}).encode(), time.perf_counter()
        connection.request("POST", "/annotate", body, {"content-type": "application/json"})
        response = connection.getresponse()
        answer = response.read()
        times.append(time.perf_counter() - started)
        assert response.status == 200, answer
    connection.close()
    return times


def serving(options: argparse.Namespace, scratch: Path) -> None:
    paths = sorted((options.data / "ud-english-ewt").glob("*.conllu*"))
    texts = (s.text for path in paths for doc in sw.stream(path) for s in doc.sentences)
    warming, *batches = (list(islice(texts, _BATCH)) for _ in range(_ROUNDS + 1))
    singles = [[text] for text in islice(texts, 200)]
    heading("Job", "Server", "One sentence, median ms", "95%", "Batches, words/s", "Ratio")
    for job, layers in JOBS.items():
        with _served(layers, None) as ours, _served(layers, options.spacy) as theirs:
            rates: dict[int, list[float]] = {ours: [], theirs: []}
            for port in rates:
                _times(port, [warming])
            for batch in batches:  # In turns, so that a drifting machine treats them alike
                words = sum(len(text.split()) for text in batch)
                for port, found in rates.items():
                    found.append(words / _times(port, [batch])[0])
            for name, port in ("Spanwright", ours), ("spaCy", theirs):
                waits, rate = [1000 * x for x in _times(port, singles)], median(rates[port])
                row(
                    job, name, f"{median(waits):.1f}", f"{quantiles(waits, n=20)[-1]:.1f}",
                    f"{rate:,.0f}", f"{rate / median(rates[theirs]):.1f}",
                )  # fmt: skip

"""Time Spanwright beside its peers on one thread, and print Markdown tables.

python benchmarks/run.py DATA_FOLDER [SECTION...] [--corpus NAME]... [--spacy MODEL]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path
from statistics import mean, median

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # Before NumPy loads

from active import active
from cky import cky
from classifiers import classify, classify_learners
from contexts import contexts
from coref import coreference
from corpora import CORPORA, GUM, Corpus, Split, score, train
from drop_in import drop_in
from facts import facts
from language import lm
from learners import calibration, graphs, hmm, learners, vectors
from lemmas import lemmas
from linking import linking
from neural import crf_layer, fine_tuning, nets
from neural_language import neural_lm
from neural_parsing import neural_parsing
from peers import SPACY_ANNOTATE, SPACY_LOAD, CRFsuite, load_spacy
from pretrained import pretrained
from roles import role_features, roles
from segmenting import segment
from senses import senses
from seqeval_side import seqeval
from serving import serving
from syntax import syntax
from teaching import teaching
from timing import added_memory, alternate, heading, in_fresh_process, row, seconds
from tree_files import tree_files

import spanwright as sw

CLI = [sys.executable, "-m", "spanwright"]
_ANNOTATE = ["annotate", "--text", "Maria Lopez flew from Chicago to Berlin."]
_ONE_TEXT = {
    "`annotate --layer spans --text`": [*_ANNOTATE, "--layer", "spans"],
    "`annotate --text`, all layers": _ANNOTATE,
}


def _train_side(side: str, corpus: Corpus, data: Path, path: Path) -> tuple[float, float]:
    """The seconds and megabytes that training and saving take, once the code is loaded."""

    def ours(split: Split) -> None:
        train(corpus, split).save(path)

    def theirs(split: Split) -> None:
        CRFsuite.train(*split, path)

    work, split, times = ours if side == "ours" else theirs, corpus.read(data, "train"), []
    work(Split(*(part and part[:50] for part in split)))
    memory = added_memory(lambda: times.append(seconds(work, split)))
    times += [seconds(work, split) for _ in range(4 if side == "ours" else 0)]
    return median(times), memory


def _predict_rates(ours: Path, theirs: Path, split: Split, singly: bool) -> str:
    """Each timing opens its model afresh, so neither side has any word cached."""

    def timed(predict, extra) -> float:
        if not singly:
            return seconds(predict, split.words, extra(split.tags))
        calls = [([w], extra(split.tags and [split.tags[i]])) for i, w in enumerate(split.words)]
        return seconds(lambda: [predict(*call) for call in calls])

    def our_side() -> float:
        model = sw.load(ours)
        return timed(lambda w, c: model.predict(w, columns=c), lambda tags: tags and {"2": tags})

    a, b = alternate(our_side, lambda: timed(CRFsuite(theirs).predict, lambda tags: tags))
    return f"{split.size / a / 1e6:.2f}; {split.size / b / 1e6:.2f} | **{b / a:.1f}x**"


def crfsuite(options: argparse.Namespace, scratch: Path) -> None:
    """Accuracy, training and prediction from lists of words."""
    accuracy, training, predicting = [], [], []
    unseen = GUM.read(options.data, "train")._replace(tags=None)
    for name in options.corpus or CORPORA:
        corpus, ours, theirs = CORPORA[name], scratch / "model.sw", scratch / "model.crfsuite"
        time_a, memory_a = in_fresh_process(_train_side, "ours", corpus, options.data, ours)
        time_b, memory_b = in_fresh_process(_train_side, "theirs", corpus, options.data, theirs)
        split, test = corpus.read(options.data, "train"), corpus.read(options.data, "test")
        scores = [score(train(corpus, split, seed), test) for seed in range(5)]
        peer = sw.score(corpus.task, test.labels, CRFsuite(theirs).predict(test.words, test.tags))
        spread = f"{mean(scores):.2f} ({min(scores):.2f} to {max(scores):.2f})"
        accuracy.append((name, f"**{scores[0]:.2f}**", spread, f"{peer.score:.2f}"))
        training.append((
            name, f"{split.size:,}", f"{time_a:.2f}; {time_b:.1f}", f"**{time_b / time_a:.0f}x**",
            f"{memory_a:.0f}; {memory_b:.0f}", f"**{memory_a / memory_b:.2f}**",
        ))  # fmt: skip
        rates = partial(_predict_rates, ours, theirs)
        large = rates(unseen, False) if name in ("uner", "ewt-upos", "ewt-xpos") else " | "
        predicting.append((name, rates(test, False), large, rates(test, True)))
    for columns, rows in (
        (("Corpus", "Spanwright", "Five seeds", "CRFsuite"), accuracy),
        (("Corpus", "Tokens", "Seconds", "Faster", "Added MB", "Share"), training),
        (("Corpus", "Test split", "Faster", "GUM", "Faster", "One a call", "Faster"), predicting),
    ):
        heading(*columns)
        for cells in rows:
            row(*cells)


def _run(*command: object, **options) -> float:
    return seconds(
        subprocess.run, list(map(str, command)), check=True, capture_output=True, **options
    )


def spacy(options: argparse.Namespace, scratch: Path) -> None:
    """Raw text to entities, with the entity layer of each side's English model."""
    model, news = scratch / "ner.sw", scratch / "news.txt"
    sw.load("en")["spans"].save(model)
    docs = sw.read(GUM.file(options.data, "train"))
    nlp, words = load_spacy(options.spacy), sum(len(doc.words) for doc in docs)
    heading("Raw text to entities", "Spanwright", "spaCy", "Faster")
    sentences = [sentence.text for doc in docs for sentence in doc.sentences]
    for name, texts in ("documents", [doc.text for doc in docs]), ("sentences", sentences):
        a, b = alternate(
            lambda t=texts: seconds(deque, (doc.spans for doc in sw.load(model).pipe(t)), 0),
            lambda t=texts: seconds(deque, (doc.ents for doc in nlp.pipe(t)), 0),
            rounds=3,
        )
        row(
            f"`pipe`, {name}, words/s",
            f"{words / a:,.0f}",
            f"{words / b:,.0f}",
            f"**{b / a:.0f}x**",
        )

    # The news stories are all different, so both sides keep meeting new words.
    stories = [
        " ".join(doc.text.split())
        for split in ("train", "test")
        for doc in sw.stream(options.data / f"reuters21578/{split}.jsonl.gz")
    ]
    for texts in stories[: len(stories) // 10], stories:
        news.write_text("\n".join(texts), "utf-8")
        a = median(
            _run(*CLI, "annotate", "-m", model, news, "-o", scratch / "a.jsonl") for _ in range(3)
        )
        b = _run(sys.executable, "-c", SPACY_ANNOTATE, options.spacy, news, scratch / "b.jsonl")
        size = len(sw.Tokenizer().split(texts).tokens.offsets)
        row(f"File to file, {size:,} words", f"{a:.2f} s", f"{b:.1f} s", f"**{b / a:.0f}x**")
    for name, arguments in _ONE_TEXT.items():
        a, b = alternate(
            partial(_run, *CLI, *arguments),
            partial(_run, sys.executable, "-c", SPACY_LOAD, options.spacy),
        )
        row(f"{name}; spaCy's import and load", f"{a:.2f} s", f"{b:.2f} s", f"**{b / a:.1f}x**")


def commands(options: argparse.Namespace, scratch: Path) -> None:
    """Whole processes: with an empty cache of compiled code, and then with a full one."""
    corpus, model = CORPORA["uner"], scratch / "ner.sw"
    data, dev, test = (corpus.file(options.data, split) for split in ("train", "dev", "test"))
    heading("Command", "First run", "Later runs")
    for number, (name, arguments) in enumerate({
        **_ONE_TEXT,
        "`train spans`, uner, with `--dev`": ["train", "spans", data, "--dev", dev, "-o", model],
        "`evaluate`, uner": ["evaluate", model, test],
    }.items()):  # fmt: skip
        cache = {**os.environ, "NUMBA_CACHE_DIR": str(scratch / f"cache{number}")}
        first, *later = (_run(*CLI, *arguments, env=cache) for _ in range(4))
        row(name, f"{first:.1f} s", f"{median(later):.2f} s")


def _train_copies(data: Path, copies: int) -> tuple[int, float, float]:
    corpus, times = CORPORA["conll2002-es"], []
    words, labels, _ = corpus.read(data, "train")
    train(corpus, Split(words[:50], labels[:50], None))
    # Each copy spells its longer words differently, so the vocabulary grows with the corpus.
    marks = [chr(0x250 + copy) for copy in range(copies)]
    words = [[w[:3] + m + w[3:] if len(w) > 5 else w for w in s] for m in marks for s in words]
    split = Split(words, labels * copies, None)
    memory = added_memory(lambda: times.append(seconds(train, corpus, split)))
    return split.size, times[0], memory


def scale(options: argparse.Namespace, scratch: Path) -> None:
    """Training on ever more tokens."""
    heading("Tokens", "Seconds", "Added MB")
    for copies in 1, 10, 40:
        size, time, memory = in_fresh_process(_train_copies, options.data, copies)
        row(f"{size:,}", f"{time:.2f}", f"{memory:,.0f}")


SECTIONS = {
    section.__name__: section
    for section in (
        crfsuite, spacy, commands, scale, learners, hmm, vectors, graphs, calibration,
        classify, classify_learners, senses, contexts, lm, segment, lemmas, tree_files,
        cky, syntax, drop_in, seqeval, roles, role_features, facts, coreference, linking, serving,
        active, nets, crf_layer, fine_tuning, neural_lm, neural_parsing, pretrained, teaching,
    )
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    parser.add_argument("--corpus", action="append", choices=CORPORA)
    parser.add_argument("--spacy", default="en_core_web_sm", help="the model's name or folder")
    parser.add_argument("--fasttext", default="python", help="a Python that has fastText")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for section in arguments.sections or SECTIONS:
            SECTIONS[section](arguments, Path(folder))

"""Word vectors from a corpus's own text, beside gensim's word2vec. See run.py."""

import argparse
import random
from pathlib import Path
from statistics import mean

from corpora import CORPORA, GUM, Corpus, Sentences, Split, score, train
from timing import added_memory, heading, in_fresh_process, row, seconds

import spanwright as sw

SEEDS = range(3)
SEQUOIA = Corpus("tag", "ud-french-sequoia/{}.conllu.gz", "upos")
# For each body of text: the corpora whose training splits it is, and the tasks that use it, each
# with the number of sentences that stands for few labels.
TRIALS = {
    "English": (
        [CORPORA["ewt-upos"], GUM],
        {"ewt-upos": (CORPORA["ewt-upos"], 500), "uner": (CORPORA["uner"], 2000)},
    ),
    "Spanish": ([CORPORA["conll2002-es"]], {"conll2002-es": (CORPORA["conll2002-es"], 800)}),
    "French": ([SEQUOIA], {"sequoia": (SEQUOIA, 200)}),
}


def _word2vec(text: Sentences, skip_gram: bool) -> sw.Embeddings:
    """With our window, size, least count and lower case; otherwise gensim's defaults."""
    from gensim.models import Word2Vec

    found = Word2Vec(text, vector_size=128, window=2, min_count=2, sg=skip_gram, workers=1).wv
    return sw.Embeddings(found.index_to_key, found.vectors)


def _make(text: Sentences) -> tuple[dict[str, sw.Embeddings], list[float]]:
    """Each side's vectors, and the seconds that it took."""
    lower, made = [[word.lower() for word in words] for words in text], {}
    sides = {
        "window": lambda: sw.train_vectors(text),
        "cbow": lambda: _word2vec(lower, False),
        "skip-gram": lambda: _word2vec(lower, True),
    }
    times = [seconds(lambda n: made.update({n: sides[n]()}), name) for name in sides]
    return made, times


def _sample(split: Split, size: int, seed: int) -> Split:
    chosen = random.Random(seed).sample(range(len(split.words)), size)
    return Split([split.words[i] for i in chosen], [split.labels[i] for i in chosen], None)


def _copies(data: Path, copies: int) -> tuple[int, int, float, float]:
    words, made, times = CORPORA["conll2002-es"].read(data, "train").words, [], []
    sw.train_vectors(words[:50])
    # Each copy spells its longer words differently, so the vocabulary grows with the text.
    marks = [chr(0x250 + copy) for copy in range(copies)]
    text = [[w[:3] + m + w[3:] if len(w) > 5 else w for w in s] for m in marks for s in words]
    memory = added_memory(
        lambda: times.append(seconds(lambda: made.append(sw.train_vectors(text))))
    )
    return sum(map(len, text)), len(made[0].words), times[0], memory


def contexts(options: argparse.Namespace, scratch: Path) -> None:
    """Seconds to make vectors; dev / test scores with them; and time on ten times the text."""
    _make([["a", "b", "c"], ["b", "a", "c"]] * 9)  # Imports and compiles.
    tables = {}
    heading("Text", "Tokens", "Seconds", "gensim CBOW", "gensim skip-gram")
    for language, (sources, _) in TRIALS.items():
        text = [words for corpus in sources for words in corpus.read(options.data, "train").words]
        made, times = _make(text)
        row(language, f"{sum(map(len, text)):,}", *(f"{time:.2f}" for time in times))
        paths = [corpus.file(options.data, "train") for corpus in sources]
        if all(".conllu" in path.suffixes for path in paths):  # Gold parses: a best case
            made["dependency"] = sw.train_vectors(paths, context="dependency")
        tables[language] = {"none": None} | {name: found.reduced() for name, found in made.items()}

    kinds = "none", "window", "dependency", "cbow", "skip-gram"
    heading("Corpus", "Labelled sentences", *kinds)
    for language, (_, tasks) in TRIALS.items():
        for name, (corpus, few) in tasks.items():
            whole, *held_out = (corpus.read(options.data, s) for s in ("train", "dev", "test"))
            for size in few, len(whole.words):
                cells, samples = {}, [_sample(whole, size, seed) for seed in SEEDS]
                for kind, table in tables[language].items():
                    models = [train(corpus, samples[s], s, vectors=table) for s in SEEDS]
                    means = (mean(score(model, split) for model in models) for split in held_out)
                    cells[kind] = " / ".join(f"{value:.2f}" for value in means)
                row(name, f"{size:,}", *(cells.get(kind, "") for kind in kinds))

    heading("Tokens", "Words", "Seconds", "Added MB")
    for copies in 1, 10:
        tokens, words, time, memory = in_fresh_process(_copies, options.data, copies)
        row(f"{tokens:,}", f"{words:,}", f"{time:.2f}", f"{memory:,.0f}")

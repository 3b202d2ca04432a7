"""How much labelling `serve --correct` saves against random order. The corpus gives the answers.

python benchmarks/active.py DATA_FOLDER [CORPUS...] [--split dev] [--seeds N]
"""

import argparse
from pathlib import Path

import numpy as np
from timing import heading, row

import spanwright as sw
from spanwright.correcting.choosing import Chooser
from spanwright.correcting.examples import Example, Task
from spanwright.correcting.student import Student
from spanwright.review.bootstrap import example_counts
from spanwright.tokenizer import Tokenizer

CORPORA = {
    "uner": ("spans", "uner-english-ewt/{}.iob2.gz", "3"),
    "conll2002-es": ("spans", "conll2002-es/{}.txt.gz", "3"),
    "conll2000": ("spans", "conll2000/{}.txt.gz", "3"),
    "ewt-upos": ("tag", "ud-english-ewt/{}.conllu.gz", "upos"),
    "french-upos": ("tag", "ud-french-sequoia/{}.conllu.gz", "upos"),
    "trec-6": ("classify", "trec/{}.csv.gz", "label"),
    "sst2": ("classify", "sst2/{}.csv.gz", "label"),
    "sms-spam": ("classify", "sms-spam/{}.csv.gz", "label"),
}
BUDGET = 1000  # Answers
# The server retrains after every answer. To save time, this does so after a quarter more.
STEPS = np.unique(np.geomspace(10, BUDGET, 21).round().astype(int)).tolist()


def read(data: Path, name: str, split: str) -> tuple[Task, list[Example], list[Example]]:
    """The distinct training texts, and those to score on. Without a dev split, a fifth is held."""
    kind, path, label = CORPORA[name]
    task = Task(kind, Tokenizer())
    found = task.read(sw.read(data / path.format("train")), label)
    pool = list({example.text: example for example in found}.values())
    if not (data / path.format(split)).exists():
        return task, [x for n, x in enumerate(pool) if n % 5], pool[::5]
    return task, pool, task.read(sw.read(data / path.format(split)), label)


def score(student: Student | None, test: list[Example]) -> float:
    if student is None:
        return 0.0
    counts = example_counts(student.task.name, [x.labels for x in test], student.predict(test))
    return 200 * counts[:, 0].sum() / counts[:, 1:].sum()


def curve(task: Task, gold: list[Example], test: list[Example], seed: int) -> np.ndarray:
    """The tokens read and the score, at each step of the server's order."""
    chooser = Chooser(task, [Example(example.doc) for example in gold], seed=seed)
    done, points = {}, []
    for step in STEPS:
        while len(done) < step:
            number = chooser.pick(done, len(done)).number
            done[number] = gold[number]
        chooser.learn(list(done.values()), done)
        points.append((size(list(done.values())), score(chooser.ranking.student, test)))
    return np.array(points)


def at_random(task: Task, gold: list[Example], test: list[Example], seed: int) -> tuple[int, float]:
    chosen = [gold[n] for n in np.random.default_rng(seed).permutation(len(gold))[:BUDGET]]
    return size(chosen), score(Student.trained(task, chosen, None), test)


def size(examples: list[Example]) -> int:
    return sum(len(x.doc.forms or x.text.split()) for x in examples)


def needed(costs: np.ndarray, scores: np.ndarray, target: float) -> float:
    """The cost from which the curve stays at the target or above; NaN if it ends below."""
    return np.interp(target, np.minimum.accumulate(scores[::-1])[::-1], costs, right=np.nan)


def compare(data: Path, names: list[str], split: str, seeds: int) -> None:
    heading(
        "Corpus", "Task", f"Score of {BUDGET:,} at random", f"Of {BUDGET:,} chosen",
        "Chosen to equal random", "Texts saved", "Tokens saved",
    )  # fmt: skip
    for name in names:
        task, gold, test = read(data, name, split)
        runs = range(seeds * (3 if task.whole else 1))  # Classifiers are quick, and vary more.
        spent, target = np.mean([at_random(task, gold, test, n) for n in range(5)], axis=0)
        tokens, scores = np.mean([curve(task, gold, test, seed) for seed in runs], axis=0).T
        texts, words = needed(np.array(STEPS), scores, target), needed(tokens, scores, target)
        saved = f"{texts:.0f}", f"{1 - texts / BUDGET:.0%}", f"{1 - words / spent:.0%}"
        cells = saved if texts == texts else (f"over {BUDGET:,}", "none", "")
        row(name, task.name, f"{target:.1f}", f"{scores[-1]:.1f}", *cells)


def active(options: argparse.Namespace, scratch: Path) -> None:
    """From no labels at all, on the test splits, as the mean of seeds."""
    compare(options.data, list(CORPORA), "test", 4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(CORPORA))
    parser.add_argument("--split", default="test")
    parser.add_argument("--seeds", type=int, default=4)
    arguments = parser.parse_args()
    compare(arguments.data, arguments.names, arguments.split, arguments.seeds)

"""Plant 2% label noise in a corpus, and see how much of the top of `check`'s list it is.

python benchmarks/noise.py DATA_FOLDER [CORPUS...] [--seed N]
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from corpora import CORPORA, Split

import spanwright as sw
from spanwright import schemes

RATE = 0.02
NAMES = ["ewt-upos", "twitter-pos", "uner", "conll2002-es", "wnut17"]
Planted = list[set[tuple[int, int]]]  # For each mistake, the (sentence, token) pairs it changed


def plant_tags(split: Split, rng: random.Random, plausible: bool) -> Planted:
    """Give 2% of tokens another tag: any other, or one that the same word has elsewhere."""
    places = [(s, t) for s, words in enumerate(split.words) for t in range(len(words))]
    options = defaultdict(set)
    for s, t in places:
        options[split.words[s][t] if plausible else None].add(split.labels[s][t])

    def others(s: int, t: int) -> list[str]:
        return sorted(options[split.words[s][t] if plausible else None] - {split.labels[s][t]})

    chosen = rng.sample([place for place in places if others(*place)], round(RATE * len(places)))
    for s, t in chosen:
        split.labels[s][t] = rng.choice(others(s, t))
    return [{place} for place in chosen]


def plant_spans(split: Split, rng: random.Random) -> Planted:
    """Remove, retype or shorten 2% of spans. The tags stay well formed."""
    spans = [
        (s, *span)
        for s, tags in enumerate(split.labels)
        for span in schemes.decode(tags, np.array([0, len(tags)])).listed()
    ]
    types, planted = {span[-1] for span in spans}, []
    for s, start, end, label in rng.sample(spans, round(RATE * len(spans))):
        size, old = end - start, split.labels[s][start:end]
        changes = [[], [(0, size, rng.choice(sorted(types - {label})))]]
        changes += [[(0, size - 1, label)]] * (size > 1)
        new = split.labels[s][start:end] = schemes.encode(rng.choice(changes), [0, size])
        planted.append({(s, start + i) for i in range(size) if old[i] != new[i]})
    return planted


def measure(task: str, split: Split, planted: Planted, seed: int) -> list[str]:
    """The planted share of the first 50, 100 and len(planted) rows, and the share listed at all."""
    changed, flagged = set().union(*planted), []
    for suspect in sw.check((split.words, split.labels), task=task, seed=seed).suspects:
        sentence = int(suspect.where.removeprefix("sentences[").removesuffix("]"))
        length = len(suspect.given.split(" "))
        flagged.append({(sentence, suspect.position + i) for i in range(length)})
    hits, listed = [bool(tokens & changed) for tokens in flagged], set().union(*flagged)
    shares = [np.mean(hits[:top]) for top in (50, 100, len(planted))]
    shares.append(np.mean([bool(tokens & listed) for tokens in planted]))
    return [f"{len(planted):,}", f"{len(flagged):,}", *(f"{share:.0%}" for share in shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Corpus | Noise | Planted | Listed | Top 50 | Top 100 | Top N | Found |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name in options.names:
        corpus = CORPORA[name]
        for noise in ("random", "plausible") if corpus.task == "tag" else ("spans",):
            split, rng = corpus.read(options.data, "train"), random.Random(options.seed)
            if noise == "spans":
                planted = plant_spans(split, rng)
            else:
                planted = plant_tags(split, rng, noise == "plausible")
            cells = [name, noise, *measure(corpus.task, split, planted, options.seed)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

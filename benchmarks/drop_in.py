"""`spanwright.crfsuite` against sklearn-crfsuite, from the same feature dicts."""

from pathlib import Path

from corpora import CORPORA

SETTINGS = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}


def _features(words: list[str]) -> list[dict]:
    """Dicts as people write them: strings, flags and a bias."""
    items = []
    for i, word in enumerate(words):
        lower = word.lower()
        item = {
            "bias": 1.0, "word": word, "lower": lower, "suffix2": lower[-2:], "suffix3": lower[-3:],
            "prefix3": lower[:3], "upper": word.isupper(), "title": word.istitle(),
            "digit": word.isdigit(),
        }  # fmt: skip
        for offset in -2, -1, 1, 2:
            if not 0 <= i + offset < len(words):
                item[f"{offset}:edge"] = True
                continue
            other = words[i + offset]
            item[f"{offset}:lower"], item[f"{offset}:title"] = other.lower(), other.istitle()
            if abs(offset) == 1:
                item[f"{offset}:suffix3"] = other[-3:].lower()
                item[f"{offset}:pair"] = f"{lower}|{other.lower()}"
        items.append(item)
    return items


def dicts(data: Path, name: str, split: str) -> tuple[list[list[dict]], list[list[str]]]:
    words, labels, _ = CORPORA[name].read(data, split)
    return list(map(_features, words)), labels

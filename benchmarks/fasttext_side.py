"""fastText's side of a benchmark. It needs NumPy 1, so it runs in a Python of its own.

It answers each line of input, a request in JSON, with one line. Texts are cleaned, and the
training file is written, off the clock.
"""

import json
import re
import sys
from pathlib import Path

import fasttext
from timing import added_memory, seconds


def cleaned(text: str) -> str:
    return " ".join(re.sub(r"([^\w\s])", r" \1 ", text.lower()).split())


def main(folder: Path) -> None:
    texts, labels, unseen, multiple = json.loads((folder / "corpus.json").read_text())
    lines = (
        " ".join([*(f"__label__{x}" for x in some), cleaned(text)])
        for text, some in zip(texts, labels, strict=True)
    )
    (folder / "train.txt").write_text("\n".join(lines) + "\n", "utf-8")
    unseen, models = list(map(cleaned, unseen)), []

    def train() -> None:
        options = {"dim": 50, "wordNgrams": 2, "epoch": 15, "lr": 0.7, "thread": 1, "verbose": 0}
        loss = "ova" if multiple else "softmax"
        models.append(fasttext.train_supervised(str(folder / "train.txt"), loss=loss, **options))

    def predict() -> list[list[str]]:
        return models[0].predict(unseen, k=-1 if multiple else 1, threshold=0.5 * multiple)[0]

    for request in map(str.strip, sys.stdin):
        if request in ("train", "memory"):
            models.clear()
            answer = seconds(train) if request == "train" else added_memory(train)
        elif request == "predict":
            answer = seconds(predict)
        elif request == "singly":
            answer = seconds(lambda: [models[0].predict(text) for text in unseen[:500]])
        else:  # The best label is always given.
            best = models[0].predict(unseen)[0]
            answer = [[x[9:] for x in a or b] for a, b in zip(predict(), best, strict=True)]
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""How segmenters and the CoNLL 2018 scores look."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, cast

from spanwright import figures
from spanwright.cli.terminal import console, plain
from spanwright.cli.views import show_table
from spanwright.errors import counted

if TYPE_CHECKING:
    from spanwright import Doc, Model, Report
    from spanwright.metrics.ud import UDReport

_MAIN = ("Tokens", "Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")


def show_report(given: "Report", as_json: bool) -> None:
    report = cast("UDReport", given)
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    header, *rows = figures.table(report)
    show_table(rows, header, numbers=1)
    print(figures.remark(report))


def show_training(model: "Model", path: str, seconds: float) -> None:
    info = model.info
    sizes = (
        counted(info[f"{unit}s"], unit)
        for unit in ("sentence", "token", "word")
        if f"{unit}s" in info
    )
    rows = [
        ("Data", ", ".join(sizes)),
        *[("Layers", ", ".join(model.layers))] * (model.task != "segment"),
        ("Tokenizer", str(model.tokenizer)),
        ("Training", f"{seconds:.2f} s with reading and saving"),
    ]
    if scores := info.get("dev_scores"):
        rows.append(
            ("Dev F1", ", ".join(f"{k} {f1:.2f}" for k, f1 in scores.items() if k in _MAIN))
        )
    show_table([*rows, ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB")])


def show_words(docs: Iterable["Doc"]) -> None:
    """A sentence on each line, with a bar between words."""
    for doc in docs:
        for sentence in doc.sentences:
            console().out(plain(" | ".join(token.text for token in sentence.tokens)))

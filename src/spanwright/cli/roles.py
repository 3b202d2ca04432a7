"""How semantic roles look: training, scores and frames."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

from spanwright import figures
from spanwright.cli.terminal import plain
from spanwright.cli.views import colour_of, show_labels, show_table
from spanwright.errors import counted

if TYPE_CHECKING:
    from rich.text import Text

    from spanwright import Doc, Model, Report
    from spanwright.metrics.roles import RoleReport


def show_training(model: "Model", path: str, seconds: float) -> None:
    info = model.info
    rows = [
        (
            "Data",
            f"{counted(info['predicates'], 'predicate')} in "
            f"{counted(info['sentences'], 'sentence')}",
        ),
        ("Labels", f"{info['names']:,} rolesets or frames, {counted(len(model.labels), 'role')}"),
        (
            "Parser",
            f"{info['learner']}, from the data's trees"
            if info["parser"] == "own"
            else "carried: that of --parser, or else of en",
        ),
        ("Tokenizer", str(model.tokenizer)),
        ("Training", f"{seconds:.2f} s with reading and saving"),
    ]
    if info["dev_score"] is not None:
        rows.append(("Dev F1", f"{info['dev_score']:.2f}"))
    show_table([*rows, ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB")])


def show_report(given: "Report", as_json: bool) -> None:
    report = cast("RoleReport", given)
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    show_table(figures.headline(report))
    print(figures.remark(report), end="\n\n" if report.given else "\n")
    show_labels(report)


def frame_lines(doc: "Doc") -> Iterator["Text"]:
    """A line for each predicate, with its arguments in the order of the text."""
    from rich.text import Text

    for predicate, arguments in doc.frames:
        line = Text(plain(f"{predicate.label}:"), "bold")
        line = Text().append(line)
        for span in sorted([predicate, *arguments], key=lambda span: span.start):
            if span is predicate:
                line.append(" ").append(plain(span.text), "bold")
            else:
                sure = "" if span.score is None else f" {span.score:.2f}"
                line.append(" [", colour_of(span.label)).append(plain(span.text))
                line.append(plain(f" {span.label}{sure}]"), colour_of(span.label))
        yield line

"""How coreference and its scores look."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, cast

from spanwright import figures
from spanwright.cli.views import show_table
from spanwright.errors import counted

if TYPE_CHECKING:
    from spanwright import Model, Report
    from spanwright.metrics.coref import CorefReport


def show_report(given: "Report", as_json: bool) -> None:
    report = cast("CorefReport", given)
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    header, *rows = figures.table(report)
    show_table(rows, header, numbers=1)
    print(figures.remark(report))


def show_training(model: "Model", path: str, seconds: float) -> None:
    info = model.info
    sizes = (counted(info[f"{unit}s"], unit) for unit in ("document", "token", "mention"))
    rows = [
        ("Data", ", ".join(sizes)),
        ("Singletons", "marked" if info["singletons"] else "not marked"),
        ("Parser", info["parser"]),
        ("Tokenizer", str(model.tokenizer)),
        ("Training", f"{seconds:.2f} s with reading and saving"),
    ]
    if info["dev_score"] is not None:
        rows.append(("Dev CoNLL F1", f"{info['dev_score']:.2f}"))
    show_table([*rows, ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB")])

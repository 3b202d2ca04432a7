"""How the CoNLL 2018 scores look."""

import json
from typing import TYPE_CHECKING, cast

from spanwright.cli.views import show_table

if TYPE_CHECKING:
    from spanwright import Report
    from spanwright.metrics.ud import UDReport

TASKS = ("segment", "pipeline", "dependencies")


def show_report(given: "Report", as_json: bool) -> None:
    report = cast("UDReport", given)
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    rows = []
    for name, score in report.metrics.items():
        if name not in report.absent:
            figures = score.precision, score.recall, score.f1, score.aligned_accuracy
            shown = ["" if figure is None else f"{figure:.2f}" for figure in figures]
            rows.append([name, *shown, f"{score.counts.gold:,}"])
    header = ["Metric", "Precision", "Recall", "F1", "Aligned", "Gold"]
    if not any(row[4] for row in rows):
        for row in header, *rows:
            del row[4]
    show_table(rows, header, numbers=1)

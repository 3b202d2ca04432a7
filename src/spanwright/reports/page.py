"""A report's sections, in one file."""

import os
from importlib import resources
from pathlib import Path
from typing import Any

from spanwright import __version__, figures, files
from spanwright.drawing.page import page
from spanwright.metrics import Report
from spanwright.reports import charts, mistakes
from spanwright.reports.analysis import Analysis, Interval
from spanwright.reports.curves import Curve
from spanwright.reports.markup import Html, anchor, chip, element, joined, note, section, table

MOST_LABELS, _FIRST_LABELS, _CONFUSIONS = 300, 20, 12
_OPEN_ENDED = ("lemma", "link")  # Their labels are too many to list.


def name_of(data: Any) -> str:
    """The names of its files, without their folders."""
    given = (getattr(x, "source", x) for x in (data if isinstance(data, list) else [data]))
    paths = [*dict.fromkeys(x for x in given if isinstance(x, str | os.PathLike))][:4]
    found = (x for x in paths if x == "-" or os.path.exists(x))  # noqa: PTH110
    names = [Path(files.display_name(x)).name for x in found]
    return ", ".join(names[:3]) + " and more" * (len(names) > 3) or "the given data"


def reference_of(comparison: Any) -> Any:
    return next(result for result in comparison.learners if result.name == comparison.reference)


def write(
    path: files.PathLike, report: Report, analysis: Analysis, curve: Curve | None, about: str,
    comparison: Any = None,
) -> None:  # fmt: skip
    title = f"{'Comparison' if comparison else 'Evaluation'}: {report.task}"
    parts = _compared(comparison) if comparison else {"Scores": _scores(report, analysis)}
    if report.pairs and report.task not in _OPEN_ENDED:
        parts["Labels"] = _labels(report, analysis)
    if report.confusions or "Labels" in parts:
        parts["Confusions"] = _confusions(report)
    curves = {"Calibration": _calibration(analysis), "Learning curve": _learning(report, curve)}
    curves = {name: part for name, part in curves.items() if part}
    errors = mistakes.render(analysis.mistakes) if analysis.size else Html()
    names = [*parts, *curves, *["Errors"] * bool(errors)]
    links = element("nav", *(element("a", name, href=f"#{anchor(name)}") for name in names))
    body = [
        element("header", element("h1", title), note(about), links if names[1:] else None),
        *(section(*item) for item in parts.items()),
        element("div.beside", *(section(*item) for item in curves.items())),
        errors,
        element("footer", note(f"Spanwright {__version__}")),
    ]
    css = (resources.files("spanwright.reports") / "report.css").read_text("utf-8")
    files.write_text(page(title, (part + "\n" for part in body), css), path)


def _range(interval: Interval | None) -> str:
    return "{:.2f} – {:.2f}".format(*interval) if interval else ""


def _scores(report: Report, analysis: Analysis) -> Html:
    intervals = analysis.intervals() if analysis.size else {}
    rows, grid = figures.headline(report), figures.table(report)
    if not rows:
        name = "CoNLL" if report.task == "coref" else report.metric
        rows = [(f"{name} F1", f"{report.score:.2f}")]
    if analysis.size:
        intervals[rows[0][0]] = analysis.interval(report.metric)
    tiles = []
    for name, value, *remarks in rows:
        figure, *more = value.strip().split(" ", 1)
        interval = element("span.interval", _range(intervals[name])) if name in intervals else None
        rest = element("span.sw-muted", " ".join(more + remarks))
        tiles.append(element("div", element("span", name), element("b", figure), interval, rest))
    remark = figures.remark(report)
    if analysis.size:
        remark += (
            f" Ranges are 95% intervals, from resampling the {analysis.size:,} {analysis.unit}s."
        )
    metrics = table(grid[0], grid[1:]) if grid else None
    return joined([element("div.tiles", *tiles), metrics, note(remark) if remark else None])


def _compared(comparison: Any) -> dict[str, Html]:
    reference, parts = comparison.reference, {}
    header = [
        figures.METRICS[comparison.metric],
        f"Against {reference}",
        "",
        "Train (s)",
        "Tokens/s",
    ]
    for title, results in ("Learners", comparison.learners), ("Ablations", comparison.ablations):
        done = [x for x in results if not x.refused]
        ends = [0, *(end for x in done for end in x.change_interval)]
        margin, rows = (max(ends) - min(ends)) / 20 or 1, []
        for x in done:
            name, score, change, *speed = figures.result_cells(x, x is reference_of(comparison))
            clear = ".sw-good" * (x.change_interval[0] > 0) + ".sw-bad" * (x.change_interval[1] < 0)
            mark = charts.whisker(
                x.change, x.change_interval, min(ends) - margin, max(ends) + margin
            )
            templates = "; ".join(comparison.groups.get(name, ())) if title == "Ablations" else ""
            named = element("b", name, title=templates or None)
            rows.append(
                [named, score, element(f"span{clear}", change or "reference"), mark, *speed]
            )
        first = "Learner" if title == "Learners" else f"{reference} without"
        refusals = (note(f"{x.name}: {x.refused}") for x in results if x.refused)
        if results:
            parts[title] = joined([table([first, *header], rows), *refusals])
    about = "A change is coloured if its interval leaves out 0. The labels, curves and errors below"
    parts["Learners"] = joined([parts["Learners"], note(f"{about} are those of {reference}.")])
    return parts


def _labels(report: Report, analysis: Analysis) -> Html:
    labels = sorted(report.labels.items(), key=lambda item: -item[1].gold)
    intervals = analysis.label_intervals(name for name, _ in labels[:MOST_LABELS])
    header = [
        "Label",
        "Precision",
        "Recall",
        "F1",
        "95% interval" * bool(intervals),
        "",
        "Gold",
        "Predicted",
    ]
    rows = [
        [
            chip(name), f"{x.precision:.2f}", f"{x.recall:.2f}", element("b", f"{x.f1:.2f}"),
            element("span.sw-muted", _range(intervals.get(name))),
            charts.whisker(x.f1, intervals.get(name)), f"{x.gold:,}", f"{x.predicted:,}",
        ]
        for name, x in labels[:MOST_LABELS]
    ]  # fmt: skip
    if len(rows) <= _FIRST_LABELS + 6:
        return table(header, rows)
    more = f"{len(rows) - _FIRST_LABELS} rarer labels"
    more += f"; --json has all {len(labels):,}" * (len(labels) > MOST_LABELS)
    rest = element("details", element("summary", more), table(header, rows[_FIRST_LABELS:]))
    return joined([table(header, rows[:_FIRST_LABELS]), rest])


def _confusions(report: Report) -> Html:
    most = min(_CONFUSIONS, len(report.labels) + 4)  # About as tall as the matrix
    rows = [(chip(a), chip(b), f"{n:,}") for a, b, n in report.confusions[:most]]
    commonest = table(("Gold", "Predicted", "Mistakes"), rows, 2) if rows else None
    if report.task in _OPEN_ENDED:
        return joined([commonest])
    about = None
    if report.metric == "micro_f1":
        about = note(
            "A missed label is paired with a spurious one of the same text, if it has one."
        )
    glance, whole = charts.confusion(report)
    return joined([element("div.confusions", element("div", about, glance), commonest), whole])


def _calibration(analysis: Analysis) -> Html:
    if not analysis.chances:
        return Html()
    bins, size = analysis.calibration(), len(analysis.chances)
    error = sum(x.size * abs(x.chance - x.right) for x in bins) / size
    rows = [(f"{x.chance:.2f}", f"{x.right:.2f}", f"{x.size:,}") for x in bins]
    about = (
        f"How often the {size:,} predictions are right, by their probability. Below the diagonal, "
        f"the model is too sure. The expected calibration error is {error:.2f} points."
    )
    numbers = _figures(table(("Probability", "Right", "Predictions"), rows, 0))
    return joined([charts.calibration(bins), note(about), numbers])


def _learning(report: Report, curve: Curve | None) -> Html:
    if curve is None or not curve.points:
        return element("div.absent", note(curve.note)) if curve else Html()
    metric = figures.METRICS[report.metric]
    rows = [(f"{x.size:,}", f"{x.score:.2f}", _range(x.interval)) for x in curve.points]
    numbers = _figures(table(("Examples", metric, "95% interval"), rows, 0))
    return joined([charts.learning(curve.points, metric), note(curve.note), numbers])


def _figures(numbers: Html) -> Html:
    return element("details", element("summary", "The figures"), numbers)

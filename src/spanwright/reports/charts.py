"""Curves, intervals and the confusion matrix."""

import math
from collections import Counter
from collections.abc import Sequence

from spanwright.metrics import Report
from spanwright.reports.analysis import Bin, Interval
from spanwright.reports.curves import Point
from spanwright.reports.markup import Html, element, joined, note, short

LABELS_AT_A_GLANCE, LABELS_IN_FULL = 20, 120
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 456, 14, 232
Ticks = Sequence[tuple[float, str]]  # Places from 0 to 1, and their names


def _at(x: float, y: float) -> tuple[float, float]:
    return _LEFT + float(x) * (_RIGHT - _LEFT), _BOTTOM - float(y) * (_BOTTOM - _TOP)


def _line(name: str, points: Sequence[tuple[float, float]]) -> Html:
    return element(name, points=" ".join("{:.1f},{:.1f}".format(*_at(*x)) for x in points))


def _dot(x: float, y: float, radius: float, title: str) -> Html:
    cx, cy = _at(x, y)
    return element("circle", element("title", title), cx=cx, cy=cy, r=radius)


def _chart(across: str, up: str, xs: Ticks, ys: Ticks, *marks: Html) -> Html:
    parts = [_line("polyline.grid", [(0, y), (1, y)]) for y, _ in ys]
    parts += [element("text.end", name, x=_LEFT - 8, y=_at(0, y)[1] + 4) for y, name in ys]
    parts += [element("text", name, x=_at(x, 0)[0], y=_BOTTOM + 18) for x, name in xs]
    parts.append(element("text", across, x=_at(0.5, 0)[0], y=_BOTTOM + 38))
    parts.append(element("text", up, transform=f"translate(11 {_at(0, 0.5)[1]}) rotate(-90)"))
    title = f"{up}, against {across.lower()}"
    return element("svg.chart", *parts, *marks, viewBox="0 0 480 278", role="img", aria_label=title)


def calibration(bins: Sequence[Bin]) -> Html:
    """A dot's area grows with its number of predictions."""
    ticks, most = [(n / 5, str(20 * n)) for n in range(6)], max(x.size for x in bins)
    places = [(x.chance / 100, x.right / 100) for x in bins]
    dots = (
        _dot(*place, 2.5 + 6 * math.sqrt(x.size / most), f"{x.right:.1f}% of {x.size:,} are right")
        for place, x in zip(places, bins, strict=True)
    )
    lines = _line("polyline.ideal", [(0, 0), (1, 1)]), _line("polyline.line", places)
    return _chart("The model's probability (%)", "Right (%)", ticks, ticks, *lines, *dots)


def learning(points: Sequence[Point], metric: str) -> Html:
    ranges = [x.interval or (x.score, x.score) for x in points]
    values = [x.score for x in points] + [end for both in ranges for end in both]
    step = next(n for n in (1, 2, 5, 10, 20) if max(values) - min(values) <= 5 * n)
    high = max(step, step * math.ceil(max(values) / step))
    low = min(high - step, step * math.floor(min(values) / step))
    xs = [(n + 0.3) / (len(points) - 0.4) for n in range(len(points))]  # Sizes double.
    middle, lows, highs = (
        [(x, (y - low) / (high - low)) for x, y in zip(xs, ys, strict=True)]
        for ys in ([x.score for x in points], *zip(*ranges, strict=True))
    )
    return _chart(
        "Training examples", metric, [(x, f"{p.size:,}") for x, p in zip(xs, points, strict=True)],
        [((y - low) / (high - low), str(y)) for y in range(low, high + 1, step)],
        _line("polygon.band", lows + highs[::-1]), _line("polyline.line", middle),
        *(_dot(*x, 4.0, f"{p.score:.2f}") for x, p in zip(middle, points, strict=True)),
    )  # fmt: skip


def whisker(value: float, interval: Interval | None, low: float = 0, high: float = 100) -> Html:
    """A dot on its interval, on a scale from `low` to `high`. A scale through 0 marks it."""
    start, end, at, zero = (
        f"{100 * (x - low) / (high - low or 1):.1f}%"
        for x in (*(interval or (value, value)), value, 0)
    )
    style = f"--from:{start};--to:{end};--at:{at}" + f";--zero:{zero}" * (low < 0)
    return element("span.whisker" + ".signed" * (low < 0), element("i"), style=style)


def confusion(report: Report) -> tuple[Html, Html | None]:
    """The matrix; or with many labels, that of those in most errors, and the whole folded away."""
    labels, errors = list(report.labels), Counter[str | None]()
    for gold, predicted, count in report.confusions:
        errors.update({gold: count, predicted: count})
    worst = sorted(labels, key=lambda label: -errors[label])
    about = "Rows are gold, and columns predicted. A deeper shade is a larger share of the row."
    if len(labels) <= LABELS_AT_A_GLANCE + 4:
        return joined([note(about), _matrix(report, labels)]), None
    first = f" These are the {LABELS_AT_A_GLANCE} labels in most errors, of {len(labels):,}."
    rest = f"All {len(labels)} labels"
    if len(labels) > LABELS_IN_FULL:
        rest = f"The {LABELS_IN_FULL} labels in most errors"
    whole = _matrix(report, sorted(worst[:LABELS_IN_FULL]))
    summary = element("summary", rest)
    glance = _matrix(report, worst[:LABELS_AT_A_GLANCE])
    return joined([note(about + first), glance]), element("details.whole", summary, whole)


def _matrix(report: Report, labels: list[str]) -> Html:
    number = {label: n for n, label in enumerate(labels)}
    others, none = len(labels), len(labels) + 1
    cells, totals = Counter[tuple[int, int]](), Counter[int]()
    for pair, count in report.pairs.items():
        row, column = (none if x is None else number.get(x, others) for x in pair)
        totals[row] += count
        if (row, column) != (others, others):  # That would mix right with wrong.
            cells[row, column] += count
    names = [*labels, "(others)", "(none)"]
    rows, columns = (sorted({*number.values(), *(x[n] for x in cells)}) for n in (0, 1))

    def heading(n: int, scope: str) -> Html:
        name = element("bdi", short(names[n], 28))
        return element("th", name, scope=scope, title=short(names[n], 200))

    def cell(row: int, column: int) -> Html:
        if not (count := cells[row, column]):
            return Html("<td class=same>" if row == column < others else "<td>")
        shade = f"--s:{8 + 50 * math.sqrt(count / totals[row]):.0f}%"
        return element("td.same" if row == column else "td", f"{count:,}", style=shade)

    head = element("tr", element("th"), *(heading(n, "col") for n in columns))
    body = (element("tr", heading(a, "row"), *(cell(a, b) for b in columns)) for a in rows)
    parts = element("thead", head), element("tbody", *body)
    size = ".few" * (len(columns) < 9)
    return element("div.sw-scroll", element(f"table.matrix{size}", *parts), tabindex=0)

"""The errors, by kind and by pair of labels: a sample of each, in context and explained."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePath

from spanwright import progress
from spanwright.errors import counted
from spanwright.explanation import Decision
from spanwright.reports.analysis import UNKNOWN, Mistake, Shown
from spanwright.reports.markup import Html, anchor, chip, element, joined, note, section, short

SHOWN, _SHOWN_OF_A_KIND = 240, 100
_PAIRS = 8  # Of a kind; the rest are one group.
_REST = 4  # That group's share of the sample, where the others have 1
_FEATURES = 6
_CONTEXT, _STRETCH = 90, 240  # Characters beside the marks, and between two of them
_KEY = note(
    "In a text, ", element("mark.gold", "gold"), " is underlined and ",
    element("mark.model", "the model's answer"), " is shaded. Features above 0 favour the model's "
    "answer, and those below 0 its rival.",
)  # fmt: skip
Pair = tuple[str | None, str | None] | None


def render(mistakes: Sequence[Mistake]) -> Html:
    by_kind = defaultdict[str, list[Mistake]](list)
    for mistake in mistakes:
        by_kind[mistake.kind].append(mistake)
    kinds = dict(sorted(by_kind.items(), key=lambda item: -len(item[1])))
    if unknown := [mistake for mistake in mistakes if mistake.unknown]:
        kinds[UNKNOWN] = unknown
    if not kinds:
        return section("Errors", note("There are none."))
    parts, bars, shown = [], [], set[int]()
    for number, (kind, some) in enumerate(kinds.items()):
        progress.report("Explaining errors", number, len(kinds))
        groups = _sampled(some, min(SHOWN // len(kinds), _SHOWN_OF_A_KIND))
        shown.update(id(mistake) for *_, sample in groups for mistake in sample)
        share = f"{100 * len(some) / len(mistakes):.0f}%"
        also = ", of all kinds" * (some is unknown)
        cells = element("a", kind, href=f"#{anchor(kind)}"), element("b", f"{len(some):,}")
        bars += [*cells, element("span.bar", style=f"--at:{share}"), element("span", share + also)]
        parts.append(element("h3", kind, element("small", f"{len(some):,}"), id=anchor(kind)))
        if some is unknown:
            parts.append(note("These have a word that training lacked, and also count above."))
        parts += [_group(*group, is_open=n == 0) for n, group in enumerate(groups)]
    about = f"Showing {len(shown):,} of {counted(len(mistakes), 'error')}"
    about += ", spread evenly through each group." if len(shown) < len(mistakes) else "."
    return section("Errors", note(about), element("div.kinds", *bars), _KEY, *parts)


def _sampled(mistakes: list[Mistake], most: int) -> list[tuple[Pair, int, list[Mistake]]]:
    """The commonest pairs of labels and then the rest, each with its size and a sample."""
    by_pair = defaultdict[Pair, list[Mistake]](list)
    for mistake in mistakes:
        by_pair[mistake.gold, mistake.predicted].append(mistake)
    groups = sorted(by_pair.items(), key=lambda item: -len(item[1]))
    if groups[_PAIRS + 1 :]:
        groups[_PAIRS:] = [(None, [x for _, some in groups[_PAIRS:] for x in some])]
    turns = sorted(
        (k / (_REST if pair is None else 1), n)
        for n, (pair, some) in enumerate(groups)
        for k in range(min(most, len(some)))
    )
    quotas = map([n for _, n in turns[:most]].count, range(len(groups)))
    return [
        (pair, len(some), [some[n * len(some) // quota] for n in range(quota)])
        for (pair, some), quota in zip(groups, quotas, strict=True)
    ]


def _group(pair: Pair, size: int, sample: list[Mistake], is_open: bool) -> Html:
    title: list[object] = ["Other labels" if pair is None else "Words"]
    if pair is not None and pair != (None, None):
        title = [chip(pair[0]), element("span.sw-muted", "→"), chip(pair[1])]
    count = counted(size, "error") + f", {len(sample)} shown" * (len(sample) < size)
    summary = element("summary", *title, element("span.sw-muted.count", count))
    return element("details.group", summary, *map(_error, sample), open="" if is_open else None)


def _error(mistake: Mistake) -> Html:
    shown = mistake.show()
    gold, predicted = (
        (element("bdi", short(x, 200)) for x in shown.answers)
        if shown.answers
        else (chip(mistake.gold), chip(mistake.predicted))
    )
    sure = (
        None
        if mistake.chance is None or shown.answers
        else element("span.sw-muted", f" {mistake.chance:.2f}")
    )
    sides = [("Gold", gold, None, shown.gold), ("Model", predicted, sure, shown.predicted)]
    rows = []
    for name, label, chance, place in sides:
        differs = place and shown.gold and shown.predicted and shown.gold != shown.predicted
        words = short(shown.text[slice(*place)]) if place and differs else None
        extent = words and element(f"bdi.{name.lower()}", words)
        rows += [element("dt", name), element("dd", label, chance, " ", extent)]
    where = element("p.where", short(PurePath(shown.where).name))  # Folders may be private.
    case = element("div", _context(shown), element("dl", *rows), where if shown.where else None)
    why = [shown.decision and _evidence(shown.decision), note(shown.note) if shown.note else None]
    return element("article.error", case, element("div", *why) if any(why) else None)


def _context(shown: Shown) -> Html:
    """The text around the error. Gold is underlined, and the model's answer shaded."""
    text = shown.text
    named = {"gold": shown.gold, "model": shown.predicted, "predicate": shown.anchor}
    marks = {name: place for name, place in named.items() if place}
    if not marks:
        return element("p.context", short(" ".join(text[:2000].split()), 500), dir="auto")
    edges = sorted({edge for place in marks.values() for edge in place})
    before, after = text[max(0, edges[0] - _CONTEXT) : edges[0]], text[edges[-1] :][:_CONTEXT]
    parts: list[object] = ["…" + before.split(" ", 1)[-1] if edges[0] > _CONTEXT else before]
    for start, end in pairwise(edges):
        piece, half = text[start:end], _STRETCH // 2
        piece = piece if len(piece) <= _STRETCH else f"{piece[:half]} … {piece[-half:]}"
        names = [name for name, (a, b) in marks.items() if a <= start and end <= b]
        parts.append(element(".".join(["mark", *names]), piece) if names else piece)
    parts.append(after.rsplit(" ", 1)[0] + "…" if edges[-1] + _CONTEXT < len(text) else after)
    return element("p.context", *parts, dir="auto")


def _evidence(decision: Decision) -> Html:
    """The weightiest features, and the sum of the rest."""
    shown = decision.evidence[:_FEATURES]
    several = bool({e.token for e in shown} - {decision.text})
    terms = [(e.difference, e.name, e.token * several) for e in shown]
    if rest := decision.evidence[_FEATURES:]:
        terms.append((sum(e.difference for e in rest), "", f"{len(rest):,} more"))
    most, cells = max((abs(weight) for weight, *_ in terms), default=0) or 1, []
    for weight, name, token in terms:
        side, style = ".against" * (weight < 0), f"--at:{100 * abs(weight) / most:.0f}%"
        cells += [element("span", f"{weight:+.2f}"), element(f"span.bar{side}", style=style)]
        place = element("bdi.sw-muted", " at " * bool(name), short(token, 40)) if token else None
        cells.append(element("span", element("code", short(name, 120)), place))
    title: list[object] = ["Why ", element("bdi", short(decision.label))]
    if decision.margin is not None:
        title += [
            ", by ",
            f"{decision.margin:.2f}",
            " over ",
            element("bdi", short(str(decision.runner_up))),
        ]
    return element("div.why", element("p", joined(title)), element("div.terms", *cells))

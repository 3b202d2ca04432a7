"""Elements of HTML, in which every plain string is escaped."""

from collections.abc import Iterable, Sequence

from spanwright.drawing.page import colour, escape

_LONGEST = 80  # Characters of a label or a feature


class Html(str):
    """Markup of our own."""


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(x if isinstance(x, Html) else escape(x) for x in parts if x is not None))


def element(name: str, *children: object, **attributes: object) -> Html:
    """`name` is a tag and its classes, as in "td.sw-number"."""
    tag, *classes = name.split(".")
    given = {"class": " ".join(classes) or None, **attributes}
    listed = "".join(
        f' {key.replace("_", "-")}="{escape(f"{x:.1f}" if isinstance(x, float) else x)}"'
        for key, x in given.items()
        if x is not None
    )
    return Html(f"<{tag}{listed}>{joined(children)}</{tag}>")


def short(text: str, most: int = _LONGEST) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def chip(label: str | None) -> Html:
    if label is None:
        return element("span.sw-chip.none", "none")
    return element(f"bdi.sw-chip.{colour(label)}", short(label or "(untyped)"))


def note(*text: object) -> Html:
    return element("p.sw-muted.note", *text)


def table(header: Sequence[object], rows: Iterable[Sequence[object]], numbers: int = 1) -> Html:
    """Columns from the `numbers`-th on are aligned to the end."""

    def row(tag: str, cells: Sequence[object]) -> Html:
        named = (element(tag + ".sw-number" * (n >= numbers), x) for n, x in enumerate(cells))
        return element("tr", *named)

    parts = element("thead", row("th", header)), element("tbody", *(row("td", x) for x in rows))
    return element("div.sw-scroll", element("table.sw-table", *parts))


def section(title: str, *children: object) -> Html:
    return element("section.sw-card", element("h2", title), *children, id=anchor(title))


def anchor(title: str) -> str:
    return title.lower().replace(" ", "-")

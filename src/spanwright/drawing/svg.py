"""Trees as SVG that needs no script, font or other file. Lengths are in pixels."""

from collections.abc import Callable, Iterator
from html import escape
from itertools import count
from typing import NamedTuple

from rich.cells import cell_len

from spanwright.drawing.layout import Arcs, is_right_to_left, placed, stacked
from spanwright.trees import Tree

Attributes = Callable[[int], str]  # Further markup for the element of a word, by its number

_MARGIN, _GAP = 20, 14
_LEVEL, _ARC_LEVEL, _LINE = 38, 24, 18  # Heights
_PORT, _CORNER = 7, 7  # Between the ends of arcs on a word, and the radius of their bends
_SMALL = 0.85  # The size of a tag's or a relation's letters, against a word's
_LIGHT = {
    "page": "fill:#fff", "word": "fill:#1f2328", "phrase": "fill:#0550ae;font-weight:600",
    "tag": "fill:#116329;font-size:12px",
    "relation": "fill:#0550ae;font-size:12px;stroke:#fff;stroke-width:4;paint-order:stroke",
    "line": "fill:none;stroke:#6e7781;stroke-width:1.2", "tip": "fill:#6e7781",
    "leader": "fill:none;stroke:#afb8c1;stroke-dasharray:2 3",
}  # fmt: skip
_DARK = {
    "page": "fill:#0d1117", "word": "fill:#e6edf3", "phrase": "fill:#79c0ff", "tag": "fill:#7ee787",
    "relation": "fill:#79c0ff;stroke:#0d1117", "line": "stroke:#9198a1", "tip": "fill:#9198a1",
    "leader": "stroke:#59636e",
}  # fmt: skip


class Figure(NamedTuple):
    width: int
    height: int
    elements: str


def _measure(text: str) -> int:
    """A generous guess, since the viewer chooses the font."""
    return 8 * cell_len(text) + 3 * sum(c.isupper() + 2 * (c in "mwMW@%") for c in text)


def _text(x: int, y: int, text: str, kind: str, more: str = "") -> str:
    return f'<text x="{x}" y="{y}" class="{kind}"{more}>{escape(text)}</text>\n' if text else ""


def _path(steps: list[str], kind: str) -> str:
    return f'<path class="{kind}" d="{"".join(steps)}"/>\n' if steps else ""


def _plain(word: int) -> str:
    return ""


def tree(root: Tree, attributes: Attributes = _plain) -> Figure:
    """Each node at its depth, and the words in one line at the foot."""
    nodes = placed(root, _measure, _GAP)
    width, foot = nodes[0].room - _GAP, _LINE + max(node.depth for node in nodes) * _LEVEL
    if is_right_to_left("".join(root.words)):
        for node in nodes:
            node.x = width - node.x
    texts, lines, leaders, words = [], [], [], count()
    for node in nodes:
        y = foot if node.kind == "word" else _LINE + node.depth * _LEVEL
        more = attributes(next(words)) if node.kind == "word" else ""
        texts.append(_text(node.x, y, node.text, node.kind, more))
        for child in node.children:
            top = y + _LEVEL - 15
            if node.kind == "phrase":
                lines.append(f"M{node.x} {y + 6}L{child.x} {top}")
            if child.kind == "word":
                leaders.append(f"M{child.x} {top if node.kind == 'phrase' else y + 6}V{foot - 15}")
    return Figure(width, foot + 6, _path(lines, "line") + _path(leaders, "leader") + "".join(texts))


def arcs(sentence: Arcs, attributes: Attributes = _plain) -> Figure:
    """The words in a line, with an arrow from each one's head. Shorter arrows lie lower."""
    pairs = [(word, head) for word, head in enumerate(sentence.heads) if head is not None]
    inner = sorted((pair for pair in pairs if pair[1] >= 0), key=lambda p: abs(p[0] - p[1]))
    levels = dict(zip(inner, stacked([(min(pair), max(pair)) for pair in inner]), strict=True))
    top = max(levels.values(), default=0) + 1
    ports, counts = _ports(pairs, levels, len(sentence.words))
    middles, width = _middles(sentence, pairs, counts)
    if is_right_to_left("".join(sentence.words)):
        middles, ports = [width - x for x in middles], {key: -x for key, x in ports.items()}
    foot = _LINE + top * _ARC_LEVEL
    parts: list[str] = []
    # Higher arcs come first, so that no line is drawn over a lower one's label.
    for word, head in sorted(pairs, key=lambda pair: -levels.get(pair, top)):
        end = middles[word] + ports[word, word]
        y = foot - levels.get((word, head), top) * _ARC_LEVEL
        start = end if head < 0 else middles[head] + ports[word, head]
        bend = _CORNER if start < end else -_CORNER
        over = f"{foot}V{y + _CORNER}q0 -{_CORNER} {bend} -{_CORNER}H{end - bend}"
        route = y if head < 0 else f"{over}q{bend} 0 {bend} {_CORNER}"
        parts += (
            f"<g{attributes(word)}>",
            _path([f"M{start} {route}V{foot - 5}"], "line"),
            _path([f"M{end} {foot + 1}l-3.5 -7h7z"], "tip"),
            _text((start + end) // 2, y - 5, sentence.relations[word], "relation"),
            "</g>",
        )
    for row, values in enumerate([sentence.words, *sentence.notes], 1):
        y, kind = foot + row * _LINE, "word" if row == 1 else "tag"
        parts += [_text(x, y, value, kind) for x, value in zip(middles, values, strict=True)]
    return Figure(width, foot + (1 + len(sentence.notes)) * _LINE + 6, "".join(parts))


def _ports(
    pairs: list[tuple[int, int]], levels: dict[tuple[int, int], int], length: int
) -> tuple[dict[tuple[int, int], int], list[int]]:
    """How far from a word's middle an arc meets it, by (dependent, word); and each word's count.

    Higher arcs end nearer the middle, so those that share a word do not cross.
    """
    ends: list[list[tuple[float, int]]] = [[] for _ in range(length)]
    for word, head in pairs:
        if head < 0:
            ends[word].append((0, word))
        else:
            side = (1 if head > word else -1) / levels[word, head]
            ends[word].append((side, word))
            ends[head].append((-side, word))
    ports = {
        (dependent, word): _PORT * (2 * place + 1 - len(meeting)) // 2
        for word, meeting in enumerate(ends)
        for place, (_, dependent) in enumerate(sorted(meeting))
    }
    return ports, list(map(len, ends))


def _middles(
    sentence: Arcs, pairs: list[tuple[int, int]], counts: list[int]
) -> tuple[list[int], int]:
    """Where each word stands, so that words and relations have room; and the whole width."""
    halves = [
        max(_PORT * ends, _measure(word), *(int(_SMALL * _measure(x)) for x in notes)) // 2
        for ends, word, *notes in zip(counts, sentence.words, *sentence.notes, strict=True)
    ]
    needs: list[list[tuple[int, int]]] = [[] for _ in halves]  # Distances from earlier words
    for word, head in pairs:
        label = int(_SMALL * _measure(sentence.relations[word]))
        if head < 0:
            halves[word] = max(halves[word], label // 2)
        else:
            distance = max(label, 2 * _CORNER) + _PORT * (counts[word] + counts[head]) // 2
            needs[max(word, head)].append((min(word, head), distance))
    middles: list[int] = []
    free = 0
    for half, wanted in zip(halves, needs, strict=True):
        middles.append(max([free + half, *(middles[other] + far for other, far in wanted)]))
        free = middles[-1] + half + _GAP
    return middles, free - _GAP


def _rules(styles: dict[str, str]) -> str:
    """Scoped, because a notebook shares its style sheets between outputs."""
    return "".join(f".spanwright .{kind}{{{style}}}\n" for kind, style in styles.items())


def document(figures: list[Figure]) -> Iterator[str]:
    """It has its own background, so it is legible whatever the colour of the page around it."""
    width = max((figure.width for figure in figures), default=0) + 2 * _MARGIN
    height = sum(figure.height + _MARGIN for figure in figures) + _MARGIN
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="spanwright" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" '
        f'font-size="14" text-anchor="middle">\n<style>\n{_rules(_LIGHT)}'
        f"@media (prefers-color-scheme:dark){{\n{_rules(_DARK)}}}\n</style>\n"
        f'<rect class="page" width="{width}" height="{height}"/>\n'
    )
    y = _MARGIN
    for figure in figures:
        yield f'<g transform="translate({_MARGIN} {y})">\n{figure.elements}</g>\n'
        y += figure.height + _MARGIN
    yield "</svg>\n"

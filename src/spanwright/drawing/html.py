"""A Doc as HTML, with every layer that it has. See docs/workbench.md."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice, pairwise, zip_longest

from spanwright.doc import COREF, LINKS, Choice, Doc, Span
from spanwright.drawing import svg
from spanwright.drawing.layout import arcs_of, has_heads
from spanwright.drawing.marks import Mark, described, direction, marked, paragraph, short
from spanwright.drawing.page import COLOURS, colour, escape, style
from spanwright.errors import CorpusError
from spanwright.trees import TRACE, Tree

__all__ = ["fits_notebook", "for_notebook", "fragment", "marked", "section"]

NOTEBOOK_CHARACTERS, NOTEBOOK_NODES = 3_000, 3_000
_TITLES = {"spans": "Entities", COREF: "Coreference", LINKS: "Links"}
_NOTHING = frozenset(("_", "SpaceAfter=No"))  # Labels that are not worth showing
_FIELDS = 12  # The most to show of a Doc's `meta`
_PAD = 12  # Pixels around a figure
_LEAST = 0.8  # A figure shrinks this far to fit, held open by an empty one, and then scrolls.


def section(title: str, pieces: Iterable[str], note: str = "") -> str:
    """One layer, which the reader can fold away; nothing if it is empty."""
    body = "".join(pieces)
    return body and (
        f'<details class="sw-layer" data-name="{short(title)}" open><summary>{short(title)}'
        f'<span class="sw-note">{short(note)}</span></summary>{body}</details>\n'
    )


def _figure(figure: svg.Figure, words: Iterable[str]) -> str:
    width, height, text = figure.width + 2 * _PAD, figure.height + _PAD, " ".join(words)
    return (
        f'<div class="sw-scroll sw-figure"{direction(text)}><div>'
        f'<svg width="{int(_LEAST * width)}" height="0" aria-hidden="true"></svg>'
        f'<svg width="{width}" height="{height}" viewBox="-{_PAD} 0 {width} {height}" '
        f'role="group" aria-label="{short(text)}">{figure.elements}</svg></div></div>'
    )


def _note(text: object) -> str:
    return f'<p class="sw-muted">{escape(text)}</p>'


def _field(name: str, markup: str) -> str:
    return f'<p><span class="sw-muted">{short(name)}</span> {markup}</p>'


class _View:
    """The layers of a Doc's first characters."""

    def __init__(self, doc: Doc, explained: Collection[str], limit: int | None) -> None:
        self.doc, self.explained, self.limit = doc, explained, limit
        self.text, self.words = doc.text[:limit], doc.words
        count = int(doc.token_offsets[:limit, 1].searchsorted(len(self.text), "right"))
        self.offsets = doc.token_offsets[:count].tolist()
        begun = [(a, b) for a, b in pairwise(doc.sentence_bounds.tolist()) if a < count]
        self.sentences = [(first, min(last, count)) for first, last in begun]
        self.whole_sentences = [(first, last) for first, last in begun if last <= count]

    def why(self, layer: str, start: int, end: int, label: object = "") -> str:
        """The attributes by which the workbench asks about a decision."""
        if layer not in self.explained:
            return ""
        return f' data-layer="{escape(layer)}" data-at="{start} {end}" data-label="{short(label)}"'

    def why_word(self, layer: str, token: int, label: str = "") -> str:
        start, end = self.offsets[token]
        return self.why(layer, start, end, label)

    def mark(self, layer: str, span: Span, classes: str = "", label: str = "") -> Mark:
        return Mark(span, classes, self.why(layer, span.start, span.end, label or span.label))

    def spans(self, layer: str) -> list[Span]:
        return [x for x in self.doc.spans_in(layer) if x.end <= len(self.text)][: self.limit]

    def classes(self) -> Iterator[str]:
        choices = self.doc.choices or {"label": Choice(self.doc.labels, None)}
        for name, (label, sure) in choices.items():
            labels, chances = (x if isinstance(x, list) else [x] for x in (label, sure))
            chips = [
                f'<span class="sw-chip {colour(str(one))}"{self.why(name, 0, len(self.text), one)}>'
                f"<bdi>{short(one)}</bdi>{'' if p is None else f' <small>{p:.0%}</small>'}</span>"
                for one, p in islice(zip_longest(labels, chances), self.limit)
                if one is not None
            ]
            if chips or self.doc.choices:
                yield _field(name, " ".join(chips) or "none")

    def fields(self) -> Iterator[str]:
        for name, value in islice(self.doc.meta.items(), _FIELDS):
            if self.doc.choices or value is not self.doc.label:
                yield _field(name, f"<bdi>{short(value)}</bdi>")

    def span_layers(self) -> Iterator[str]:
        for name in sorted(self.doc.span_layers, key=lambda name: name.startswith(COREF)):
            marks = (self.mark(name, span) for span in self.spans(name))
            body = self.chains(name) if name.startswith(COREF) else [paragraph(self.text, marks)]
            yield section(_TITLES.get(name, name.capitalize()), body)
        if not self.doc.span_layers:
            yield section("Text", [paragraph(self.text, ())])

    def chains(self, layer: str) -> Iterator[str]:
        """Chains are numbered as they start. A lone mention is only outlined."""
        spans = sorted(self.spans(layer), key=lambda span: span.start)
        sizes = Counter(self.doc.span_layers[layer].labels)
        numbers, marks = dict[str, int](), []
        for span in spans:
            if sizes[span.label] == 1:
                marks.append(self.mark(layer, span._replace(label=""), "sw-lone"))
                continue
            n = numbers.setdefault(span.label, len(numbers))
            mark = self.mark(layer, span._replace(label=str(n + 1)), f"sw-c{n % COLOURS}")
            marks.append(mark._replace(attributes=f'{mark.attributes} data-chain="{n}"'))
        is_shown = len(self.doc.span_layers) > 1  # The text, by another layer
        yield _note("No chains.") if is_shown and not marks else paragraph(self.text, marks)

    def frames(self) -> Iterator[str]:
        """A line for each, but one for all those without arguments."""
        alone = []
        for predicate, arguments in self.doc.frames[: self.limit]:
            marks = [self.mark("roles", predicate, "sw-predicate")]
            marks += [
                self.mark("roles", x, "", f"{x.label} of {predicate.text}") for x in arguments
            ]
            start, end = min(x.span.start for x in marks), max(x.span.end for x in marks)
            if end <= len(self.text):
                line = paragraph(self.text, marks, start, end)
                if arguments:
                    yield line
                else:
                    alone.append(line)
        if alone:
            yield f'<div class="sw-row">{"".join(alone)}</div>'

    def tag_layers(self) -> list[str]:
        """Those that say something, which no other section says. The main one leads."""
        doc = self.doc
        shown = {layer.column for layer in doc.span_layers.values()}
        shown |= {"head", "deprel"} if has_heads(doc) else set()
        names = [
            name
            for name, values in doc.token_layers.items()
            if name not in shown and not _NOTHING.issuperset(values)
        ]
        return sorted(names, key=lambda name: (name != doc.tag_layer, name in ("feats", "misc")))

    def tag(self, layer: str, token: int, leads: bool) -> str:
        label, scores = self.doc.token_layers[layer][token], self.doc.token_scores.get(layer)
        shown = "" if label in _NOTHING else label
        if layer == "feats":
            shown = " ".join(pair.rpartition("=")[2] for pair in shown.split("|"))
        classes = f"sw-tag sw-lead {colour(label)}" if leads else "sw-tag"
        about = described(classes, f"{layer}: {label}", None if scores is None else scores[token])
        why = self.why_word(layer, token, label) if shown else ""
        return f"<span{about}{why}>{short(shown)}</span>"

    def tags(self, layers: list[str]) -> Iterator[str]:
        for first, last in self.sentences:
            yield f'<div class="sw-words"{direction("".join(self.words[first:last]))}>'
            for token in range(first, last):
                tags = "".join(self.tag(name, token, name == layers[0]) for name in layers)
                yield f'<div class="sw-word"><bdi>{short(self.words[token])}</bdi>{tags}</div>'
            yield "</div>"

    def arcs(self) -> Iterator[str]:
        try:
            for (first, _), arcs in zip(self.whole_sentences, arcs_of(self.doc), strict=False):
                attributes = [
                    f' class="sw-arc {colour(relation.partition(":")[0])}"'
                    + self.why_word("dependencies", token)
                    for token, relation in enumerate(arcs.relations, first)
                ]
                yield _figure(svg.arcs(arcs, attributes.__getitem__), arcs.words)
        except CorpusError as error:
            yield _note(error)

    def trees(self) -> Iterator[str]:
        for (first, last), tree in zip(self.whole_sentences, self.doc.trees or (), strict=False):
            tokens = (self.why_word("constituents", token) for token in range(first, last))
            attributes = ["" if tag == TRACE else next(tokens, "") for tag in tree.tags]
            if self.limit is None or fits_notebook(tree):
                yield _figure(svg.tree(tree, attributes.__getitem__), tree.words)

    def sections(self, more: str) -> Iterator[str]:
        yield section("Classes", self.classes())
        yield from self.span_layers()
        yield section("Fields", self.fields())
        yield section("Dependencies", self.arcs() if has_heads(self.doc) else ())
        yield section("Roles", self.frames())
        yield more
        layers = self.tag_layers()
        if layers or not (self.doc.span_layers or self.doc.choices or self.doc.trees):
            yield section("Words", self.tags(layers), " · ".join(layers))
        yield section("Constituents", self.trees())
        if len(self.text) < len(self.doc.text):
            yield _note(
                f"These are the first {len(self.text):,} of {len(self.doc.text):,} characters. "
                'For all, use sw.write(doc, "doc.html").'
            )


def fragment(
    doc: Doc, *, explained: Collection[str] = (), limit: int | None = None, more: str = ""
) -> str:
    """One element, for a page that has `page.style()`.

    explained  the layers whose decisions carry their places, for a script to ask about
    limit      the most characters of text to show
    more       further sections, which follow the roles
    """
    sections = "".join(_View(doc, explained, limit).sections(more))
    return f'<article class="sw-doc sw-card">\n{sections}</article>\n'


def fits_notebook(tree: Tree) -> bool:
    nodes = (item for item in tree.walk() if item is not None)
    return next(islice(nodes, NOTEBOOK_NODES, None), None) is None


def for_notebook(item: Doc | Tree) -> str:
    """With its own style sheet, and of a bounded size."""
    if isinstance(item, Doc):
        body = fragment(item, limit=NOTEBOOK_CHARACTERS)
    elif fits_notebook(item):
        body = f'<div class="sw-card">{_figure(svg.tree(item), item.words)}</div>'
    else:
        body = _note(f'This tree has over {NOTEBOOK_NODES:,} nodes. Save tree.draw("svg") instead.')
    # The last two classes keep MathJax from reading "$5 or $6" as a formula.
    return f'<div class="sw tex2jax_ignore mathjax_ignore"><style>{style()}</style>{body}</div>'

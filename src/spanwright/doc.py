"""The Doc: untouched text, its tokens and sentences, and named layers of annotation."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Floats, Ints, bounds_of, unflatten
from spanwright.errors import CorpusError, quoted
from spanwright.trees import Tree


class Span(NamedTuple):
    """A labelled stretch of text. `score` is its probability, if a model found it."""

    text: str
    start: int
    end: int
    label: str
    score: float | None = None


class SpanLayer(NamedTuple):
    """Spans as parallel arrays. They may overlap, and need not sit on tokens."""

    offsets: Ints  # (N, 2) characters
    labels: list[str]
    scores: Floats | None = None  # NaN where a span has none
    tokens: Ints | None = None  # (N, 2) tokens, if the spans were made from tokens
    column: str | None = None  # The token layer whose tags spell these same spans
    extras: list[dict[str, Any]] | None = None  # Each span's other fields in a file


class Frame(NamedTuple):
    """A predicate, labelled with its roleset or frame, and its arguments, with their roles."""

    predicate: Span
    arguments: list[Span]


class FrameLayer(NamedTuple):
    """Predicate n has the arguments from bounds[n] to bounds[n + 1]."""

    predicates: SpanLayer
    arguments: SpanLayer
    bounds: Ints


@dataclass(frozen=True, slots=True)
class Token:
    """A view of one word of a Doc. `token["xpos"]` is its label in that layer."""

    doc: "Doc" = field(repr=False)
    index: int
    text: str
    start: int
    end: int

    def __getitem__(self, layer: str) -> str:
        return self.doc.token_layers[layer][self.index]

    @property
    def tag(self) -> str | None:
        layer = self.doc.tag_layer
        return self[layer] if layer else None

    @property
    def score(self) -> float | None:
        """The probability of `tag`, if a model chose it."""
        scores = self.doc.token_scores.get(self.doc.tag_layer or "")
        return None if scores is None else float(scores[self.index])


class Sentence(NamedTuple):
    text: str
    start: int
    end: int
    tokens: list[Token]


@dataclass(slots=True)
class Layout:
    """How a Doc stood in a file of columns: enough to write it back, and to name its lines."""

    format: str
    columns: tuple[str, ...]  # Layer names in the file's order; WORD marks the word's column
    label: str | None  # The column that holds the labels, unless the user names another
    span_column: str | None = None
    separator: str = "\t"
    # For each sentence: its first line's number, and each line that is not a word, with the
    # count of words before it.
    first_lines: list[int] = field(default_factory=list)
    other_lines: list[list[tuple[int, str]]] = field(default_factory=list)
    last_lines: list[str] = field(default_factory=list)  # After the file's last sentence
    entity_fields: tuple[str, ...] | None = None  # Of CorefUD's mentions; () if not declared


WORD = "word"
CORRECTIONS = "corrections"  # The span layer whose labels replace their spans' text
COREF = "coref"  # That of mentions, whose labels name their clusters
LINKS = "links"  # That of mentions whose labels are ids in a knowledge base
MENTIONS = (COREF, LINKS)  # Their spans nest and their labels are ids, so they make no tags.
Label = str | int | float | bool


@dataclass(frozen=True, slots=True)
class Sheet:
    """How a Doc stood in a table: enough to write it back."""

    delimiter: str
    names: tuple[str, ...]  # Of the columns
    header: tuple[str, ...] | None  # As it was written
    titles: tuple[str, ...]  # The lines above it
    blank_rows: int = 0  # Before this one


class Choice(NamedTuple):
    """What a model says of a whole Doc: a label, or a list of them with the likeliest first."""

    label: Label | list[Label] | None
    probability: float | list[float] | None

    def fields(self, name: str) -> dict[str, Any]:
        """As a file holds it."""
        sure = self.probability
        rounded = [round(p, 4) for p in sure] if isinstance(sure, list) else sure and round(sure, 4)
        return {name: self.label, f"{name}_probability": rounded}


@dataclass(slots=True, eq=False, repr=False)
class Doc:
    """One text and all that is known about it. Offsets count code points, end exclusive."""

    text: str
    offsets: Ints | None = None  # (T, 2) characters; None until the text is tokenised
    bounds: Ints | None = None  # Sentence s is tokens bounds[s] to bounds[s + 1]
    forms: list[str] | None = None  # The words, if the input gave them ("de", "le" for "du")
    token_layers: dict[str, list[str]] = field(default_factory=dict)
    token_scores: dict[str, Floats] = field(default_factory=dict)
    span_layers: dict[str, SpanLayer] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)  # Fields that we only pass on
    layout: Layout | None = None
    source: str = ""  # The file, or the example, that it came from
    line: int = 0
    choices: dict[str, Choice] = field(default_factory=dict)
    text_field: str = "text"  # What its file called the text
    sheet: Sheet | None = None
    trees: list[Tree] | None = None  # One for each sentence
    multiwords: Ints | None = None  # (M, 2) ranges of words that are written as one token
    frame_layer: FrameLayer | None = None

    @classmethod
    def from_words(cls, words: Sequence[str], **layers: Sequence[str]) -> "Doc":
        """One sentence, with any token layers: `Doc.from_words(["Hi"], tags=["INTJ"])`."""
        if isinstance(words, str) or not all(isinstance(word, str) for word in words):
            raise CorpusError(f"expected a list of words, but got {quoted(words)}.")
        for name, values in layers.items():
            if len(values) != len(words):
                raise CorpusError(
                    f"{name} has {len(values)} values for {len(words)} words. Give one for each."
                )
        doc = cls.from_sentences([(words, None)])
        doc.token_layers = {name: list(map(str, values)) for name, values in layers.items()}
        return doc

    @classmethod
    def from_sentences(cls, sentences: Iterable[tuple[Sequence[str], str | None]]) -> "Doc":
        """From each sentence's words and text. Without a text that fits, spaces part the words."""
        texts: list[str] = []
        forms: list[str] = []
        offsets: list[int] = []
        bounds, position = [0], 0
        for words, text in sentences:
            found = None if text is None else align(text, words, position)
            if text is None or found is None:
                text = " ".join(words)
                steps = [1] * (2 * len(words))  # A word's length, then a space
                steps[::2] = map(len, words)
                found = list(accumulate(steps, initial=position))[:-1]
            texts.append(text)
            forms += words
            offsets += found
            bounds += [len(forms)] if len(words) else []
            position += len(text) + 1
        return cls(" ".join(texts), pairs(offsets), np.array(bounds, np.int64), forms)

    @property
    def words(self) -> list[str]:
        if self.forms is not None:
            return self.forms
        return [self.text[start:end] for start, end in self.token_offsets.tolist()]

    @property
    def token_offsets(self) -> Ints:
        return pairs([]) if self.offsets is None else self.offsets

    @property
    def sentence_bounds(self) -> Ints:
        return bounds_of([]) if self.bounds is None else self.bounds

    @property
    def tokens(self) -> list[Token]:
        places = enumerate(zip(self.words, self.token_offsets.tolist(), strict=True))
        return [Token(self, index, word, start, end) for index, (word, (start, end)) in places]

    @property
    def sentences(self) -> list[Sentence]:
        tokens, sentences = self.tokens, []
        for first, last in pairwise(self.sentence_bounds.tolist()):
            start, end = tokens[first].start, tokens[last - 1].end
            sentences.append(Sentence(self.text[start:end], start, end, tokens[first:last]))
        return sentences

    @property
    def tag_layer(self) -> str | None:
        """The name of the token layer that `tags` shows."""
        layers, arcs = self.token_layers, ("head", "deprel") * ("head" in self.token_scores)
        scored = (name for name in self.token_scores if name not in arcs)
        for name in *scored, "tags", self.layout and self.layout.label, *TAG_NAMES:
            if name in layers:
                return name
        return None if self.layout else next(reversed(layers), None)

    @property
    def tags(self) -> list[str]:
        """Each token's label in the main token layer."""
        layer = self.tag_layer
        return self.token_layers[layer] if layer else []

    @property
    def span_column(self) -> str | None:
        """The token layer that may hold span tags."""
        return self.layout.span_column if self.layout else self.tag_layer

    @property
    def span_layer(self) -> str | None:
        """The name of the span layer that `spans` shows."""
        if "spans" in self.span_layers:
            return "spans"
        return next((name for name in self.span_layers if name not in MENTIONS), None)

    @property
    def spans(self) -> list[Span]:
        """The spans of the main span layer."""
        layer = self.span_layer
        return self.spans_in(layer) if layer else []

    def spans_in(self, name: str) -> list[Span]:
        return self._viewed(self.span_layers[name])

    def _viewed(self, layer: SpanLayer) -> list[Span]:
        if not layer.labels:
            return []
        scores = [np.nan] * len(layer.labels) if layer.scores is None else layer.scores.tolist()
        rows = zip(layer.offsets.tolist(), layer.labels, scores, strict=True)
        return [
            Span(self.text[start:end], start, end, label, score if score == score else None)
            for (start, end), label, score in rows
        ]

    @property
    def frames(self) -> list[Frame]:
        """Who did what to whom."""
        if self.frame_layer is None:
            return []
        predicates, arguments, bounds = self.frame_layer
        return list(
            map(Frame, self._viewed(predicates), unflatten(self._viewed(arguments), bounds))
        )

    @property
    def clusters(self) -> list[list[Span]]:
        """The mentions of each entity."""
        clusters: dict[str, list[Span]] = {}
        for span in self.spans_in(COREF) if COREF in self.span_layers else ():
            clusters.setdefault(span.label, []).append(span)
        return list(clusters.values())

    @property
    def links(self) -> list[Span]:
        """The mentions that have an id in a knowledge base, which is their label."""
        return self.spans_in(LINKS) if LINKS in self.span_layers else []

    @property
    def corrected(self) -> str:
        """The text, with the changes that a model proposes."""
        pieces, done = list[str](), 0
        for span in self.spans_in(CORRECTIONS) if CORRECTIONS in self.span_layers else ():
            pieces += self.text[done : span.start], span.label
            done = span.end
        return "".join([*pieces, self.text[done:]])

    @property
    def label(self) -> Any:
        """What a model chose for the whole text, or else the file's label: one, a list or None."""
        for choice in self.choices.values():
            return choice.label
        return next(
            (self.meta[key] for key in map(self.find_field, LABEL_NAMES) if key in self.meta), None
        )

    @property
    def labels(self) -> list[Label]:
        """The same, always as a list."""
        label = self.label
        return label if isinstance(label, list) else [] if label in (None, "") else [label]

    @property
    def score(self) -> float | list[float] | None:
        """The probability of `label`, if a model chose it."""
        return next((choice.probability for choice in self.choices.values()), None)

    @property
    def fields(self) -> dict[str, Any]:
        """The text, `meta`, and the first sentence's `# key = value` comments, by name."""
        lines = self.layout.other_lines[0] if self.layout and self.layout.other_lines else ()
        pairs = (line[1:].split("=", 1) for _, line in lines if line[:1] == "#" and "=" in line)
        comments = {key.strip(): value.strip() for key, value in pairs}
        return comments | {self.text_field: self.text} | self.meta

    def find_field(self, name: str) -> str | None:
        """The field that a user means by a name in any case, or by a column's number."""
        if name in self.meta:
            return name
        return find_name(name, self.sheet.names if self.sheet else self.fields, bool(self.sheet))

    def find_layer(self, label: str) -> str | None:
        """The token layer that a user means by a name in any case, or by a column's number."""
        if label in self.token_layers:
            return label
        if self.layout and label.isdecimal() and 1 <= int(label) <= len(self.layout.columns):
            label = self.layout.columns[int(label) - 1]
        spellings = label.lower(), f"column{label}"
        return next((name for name in self.token_layers if name.lower() in spellings), None)

    def where(self, token: int | None = None) -> str:
        """The place of this Doc, or of one of its tokens, for a message."""
        line = self.line
        if token is not None and self.layout and self.bounds is not None:
            sentence = bisect_right(self.bounds.tolist(), token) - 1
            position = token - int(self.bounds[sentence])
            others = sum(before <= position for before, _ in self.layout.other_lines[sentence])
            line = self.layout.first_lines[sentence] + position + others
        return f"{self.source}:{line}" if line else self.source or f"the text {quoted(self.text)}"

    def copy(self) -> "Doc":
        """A Doc that shares this one's arrays, and can take new layers without changing it."""
        return Doc(
            self.text, self.offsets, self.bounds, self.forms, dict(self.token_layers),
            dict(self.token_scores), dict(self.span_layers), dict(self.meta),
            self.layout, self.source, self.line, dict(self.choices), self.text_field, self.sheet,
            self.trees, self.multiwords, self.frame_layer,
        )  # fmt: skip

    def draw(self, format: str = "text", width: int = 80) -> str:
        """Its constituency and dependency trees, as "text" this many columns wide, or as "svg"."""
        from spanwright import drawing

        return drawing.draw(self, format, width)

    def _repr_html_(self) -> str:
        from spanwright.drawing import html

        return html.for_notebook(self)

    def __repr__(self) -> str:
        layers = [*self.token_layers, *self.span_layers, *self.choices]
        layers += ["frames"] * (self.frame_layer is not None)
        return f"Doc({quoted(self.text)}, layers={layers})"


# What people call a column or a field of labels, the likeliest first.
TAG_NAMES = ("tags", "tag", "labels", "label", "ner_tags", "ner", "upos", "pos_tags", "pos", "xpos")
# And a whole text's label, the text, and two texts that belong together
LABEL_NAMES = (
    "label", "labels", "gold_label", "class", "category", "categories", "sentiment", "intent",
    "topic", "topics", "target", "tags", "tag",
)  # fmt: skip
PAIR_NAMES = (
    ("premise", "hypothesis"), ("text", "text_pair"),
    *((f"{name}{a}", f"{name}{b}") for name in ("text", "sentence", "question")
      for a, b in (("1", "2"), ("_1", "_2"), ("_a", "_b"))),
)  # fmt: skip
TEXT_NAMES = (
    "text", *(first for first, _ in PAIR_NAMES), "sentence", "document", "content", "body",
    "review", "message", "tweet", "utterance", "question",
)  # fmt: skip


def find_name(wanted: str, names: Collection[str], by_number: bool = False) -> str | None:
    """The name that a user means: in any case, or perhaps by its place from 1."""
    if wanted in names:
        return wanted
    places = {str(number): name for number, name in enumerate(names, 1)} if by_number else {}
    folded = wanted.strip().lower()
    return next((name for name in names if name.lower() == folded), places.get(wanted))


def pairs(numbers: Sequence[Any]) -> Ints:
    """An (N, 2) array from N pairs, or from 2N numbers."""
    return np.array(numbers, np.int64).reshape(-1, 2)


def align(text: str, words: Iterable[str], shift: int = 0) -> list[int] | None:
    """The start and end of each word in turn, or None unless only white space is left over."""
    offsets: list[int] = []
    end = 0
    for word in words:
        start = text.find(word, end)
        if start != end and (start < 0 or not text[end:start].isspace()):
            return None
        end = start + len(word)
        offsets += start + shift, end + shift
    return None if text[end:].strip() else offsets

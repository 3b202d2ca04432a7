"""The texts to correct, from Docs and back to JSON.

An example's labels are a list for every task: IOB2 tags, plain tags, or its one class. An editor
sees them as marks on tokens, so it never counts characters.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import digits
from threading import Lock
from typing import Any

import numpy as np

from spanwright import schemes, spans
from spanwright.doc import LABEL_NAMES, PAIR_NAMES, Doc
from spanwright.errors import CorpusError, SpanwrightError, named, quoted
from spanwright.formats import jsonl
from spanwright.schemes import TokenSpan
from spanwright.tasks import gold
from spanwright.tasks.batch import tokenised
from spanwright.tasks.labels import Labels, column_of_labels
from spanwright.tokenizer import Tokenizer

TASKS = ("spans", "tag", "classify")
NOTE = "review"  # The field of an answer that says how it came about
_TAKEN = (NOTE, "label", "spans", "tags", "tokens", "words", "trees")  # Fields that have a meaning
MAX_LABEL = 80  # Characters
MAX_TOKENS = 5_000  # Of a sentence
_LONG = 1_000  # Characters. A longer text is offered a sentence at a time.
_TOKENISING = Lock()  # It changes Docs that threads share.


@dataclass(eq=False, slots=True)
class Example:
    doc: Doc
    labels: list[str] | None = None

    @property
    def text(self) -> str:
        return self.doc.text


def checked_label(label: str) -> str:
    label = unicodedata.normalize("NFC", label.strip())
    if not 0 < len(label) <= MAX_LABEL or {"Cc", "Cs"} & set(map(unicodedata.category, label)):
        raise SpanwrightError(
            f"{quoted(label)} cannot be a label. Use 1 to {MAX_LABEL} printable characters."
        )
    return label


@dataclass(frozen=True)
class Task:
    name: str
    tokenizer: Tokenizer

    def __post_init__(self) -> None:
        named("task to correct", self.name, dict.fromkeys(TASKS))

    @property
    def whole(self) -> bool:
        """Whether a label is of the whole text."""
        return self.name == "classify"

    def inputs(self, examples: Sequence[Example]) -> list[Any]:
        """What a model reads of each. A text is tokenised when it is first needed."""
        if self.whole:
            return [example.text for example in examples]
        with _TOKENISING:
            docs = list(tokenised((example.doc for example in examples), self.tokenizer))
        return [doc.words for doc in docs]

    def size(self, example: Example) -> int:
        """How many labels it takes."""
        return 1 if self.whole else len(self.inputs([example])[0])

    def types(self, labels: Iterable[str]) -> list[str]:
        """The distinct labels as a user knows them: PER for B-PER and I-PER."""
        distinct = list(dict.fromkeys(labels))
        return list(dict.fromkeys(label for _, _, label in self.marks(distinct)))

    def marks(self, labels: Sequence[str]) -> list[TokenSpan]:
        if self.name == "spans":
            return schemes.decode(labels, np.array([0, len(labels)])).listed()
        return [(place, place + 1, label) for place, label in enumerate(labels)]

    def labels(self, example: Example, marks: Iterable[TokenSpan]) -> list[str]:
        """The inverse of `marks`, which checks them."""
        size = self.size(example)
        given = sorted((first, last, checked_label(label)) for first, last, label in marks)
        done = 0
        for first, last, _ in given:
            if not done <= first < last <= size:
                raise SpanwrightError("the marks overlap or lie outside the text. Correct them.")
            done = last
        if self.name == "spans":
            return schemes.encode(given, [0, size])
        if len(given) != size:
            raise SpanwrightError("Choose a class." if self.whole else "Give every word a tag.")
        labels = [label for _, _, label in given]
        is_plain = not self.whole or Labels.read(labels, [example.doc], None).sets == [(*labels,)]
        if not is_plain or (set(labels) == {"_"} and not self.whole):
            raise SpanwrightError(f"a file cannot hold {quoted(labels[0])} as a label. Rename it.")
        return labels

    def record(self, example: Example) -> dict[str, Any]:
        """A labelled example as `train` reads it. Its other fields stay, such as an id."""
        old, labels = example.doc, example.labels or []
        meta = {f"input_{k}" if k.rstrip(digits) in _TAKEN else k: v for k, v in old.meta.items()}
        doc = Doc(old.text, meta={"label": labels[0]} | meta if self.whole else meta)
        if self.whole:
            return jsonl.to_record(doc)
        doc.offsets, doc.bounds, doc.forms = old.offsets, np.array([0, len(labels)]), old.forms
        if self.name == "tag":
            doc.token_layers["tags"] = labels
        else:
            marks = self.marks(labels)
            places = np.array([mark[:2] for mark in marks], np.int64).reshape(-1, 2)
            doc.span_layers["spans"] = spans.of_tokens(doc, places, [mark[2] for mark in marks])
        return jsonl.to_record(doc)

    def read(
        self, docs: Iterable[Doc], label: str | None = None, must: bool = False, split: bool = True
    ) -> list[Example]:
        """The examples in some Docs, with any labels that they have, or `must` have."""
        kept = [doc for doc in docs if any(map(str.isprintable, "".join(doc.text.split())))]
        if self.whole:
            return _with_classes(kept, label, must)
        if must and kept and not any(self._has_labels(doc, label) for doc in kept):
            gold.layer_name(kept[0], label, self.name == "spans")  # Says what there is.
        needed = (d for d in kept if len(d.text) > _LONG or self._has_labels(d, label))
        list(tokenised(needed, self.tokenizer))
        flattener = spans.Flattener()
        found = [Example(doc, self._given(doc, label, flattener)) for doc in kept]
        flattener.warn()
        return [part for example in found for part in _parts(example)] if split else found

    def _has_labels(self, doc: Doc, label: str | None) -> bool:
        if self.name == "spans" and (label or doc.span_layer) in doc.span_layers:
            return True
        if self.name == "spans" and not label:
            return False
        return bool(doc.find_layer(label) if label else doc.tag_layer)

    def _given(self, doc: Doc, label: str | None, flattener: spans.Flattener) -> list[str] | None:
        if not self._has_labels(doc, label):
            return None
        if self.name == "spans":
            return flattener.tags(doc, gold.span_layer(doc, label))
        tags = gold.tags(doc, label)[1]
        return None if set(tags) <= {"_"} else tags


def _parts(whole: Example) -> Iterator[Example]:
    """The example itself, or else its sentences if it is long or was read from columns."""
    doc, labels = whole.doc, whole.labels
    if not doc.layout and len(doc.text) <= _LONG:
        if doc.offsets is None or len(doc.offsets):
            yield whole
        return
    words, offsets = doc.words, doc.token_offsets
    for first, last in pairwise(doc.sentence_bounds.tolist()):
        if last - first > MAX_TOKENS:
            raise CorpusError(
                f"{doc.where(first)}: this sentence has {last - first:,} tokens, but the limit "
                f"for correcting is {MAX_TOKENS:,}. Split it."
            )
        start, end = offsets[first, 0], offsets[last - 1, 1]
        if doc.forms is None:
            bounds = np.array([0, last - first])
            part = Doc(doc.text[start:end], offsets[first:last] - start, bounds)
        else:
            part = Doc.from_sentences([(words[first:last], doc.text[start:end])])
        part.meta, part.source, part.line = doc.meta, doc.source, doc.line
        if doc.layout:
            part.source, part.line = doc.where(first), 0
        yield Example(part, labels and labels[first:last])


def _with_classes(docs: list[Doc], label: str | None, must: bool) -> list[Example]:
    if docs and any(all(map(docs[0].find_field, names)) for names in PAIR_NAMES):
        raise CorpusError(f"{docs[0].where()}: pairs cannot be corrected. Join each into one text.")
    sample = docs[:: 1 + len(docs) // 200]
    names = [label] if label else LABEL_NAMES
    if not docs or not (must or any(doc.find_field(x) for doc in sample for x in names)):
        return list(map(Example, docs))
    field, values = column_of_labels(docs, label, [docs[0].text_field], LABEL_NAMES)
    found = Labels.read(values, docs, None)
    for doc, classes in zip(docs, found.names(), strict=True):
        if classes[1:]:
            raise CorpusError(
                f"{doc.where()}: this text has {len(classes)} labels, but correcting gives each "
                "text one. Choose another column with --label."
            )
        doc.meta = {key: value for key, value in doc.meta.items() if key != field}
    return [Example(doc, [*some] or None) for doc, some in zip(docs, found.names(), strict=True)]

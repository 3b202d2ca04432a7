"""A pretrained classifier of texts or pairs; and zero-shot labels from a model of entailment."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spanwright import neural
from spanwright.arrays import Floats, batched, bounds_of
from spanwright.doc import PAIR_NAMES
from spanwright.errors import CorpusError, SpanwrightError, quoted
from spanwright.explanation import Decision
from spanwright.features.templates import Functions
from spanwright.learn.choice.odds import Odds
from spanwright.modelfile import Folder, field, require, strings
from spanwright.neural.sequences import BETWEEN, REST, Sequences, shares
from spanwright.pretrained.sources import ENTAILMENT, HYPOTHESIS
from spanwright.tasks.base import Annotator
from spanwright.tasks.chooser import decided
from spanwright.tasks.classify import ScoringClassifier, stored_labels
from spanwright.tasks.network import MAX_LABELS
from spanwright.tasks.texts import Text, texts_of

if TYPE_CHECKING:
    from spanwright.pretrained.reader import Reader

_CHUNK = 1 << 18  # Characters that the model reads, in batches by length
_WORD = re.compile(r"\s*\S+\s*")


def own_labels(config: Any) -> list[str]:
    """A model's labels, in the order of its logits."""
    return [str(config.id2label[number]) for number in range(config.num_labels)]


def _column(reader: "Reader", *starts: str) -> int | None:
    names = enumerate(own_labels(reader.body.config))
    return next((n for n, name in names if name.lower().startswith(starts)), None)


@dataclass(eq=False)
class PretrainedClassifier(ScoringClassifier):
    kind = "pretrained-classify"

    reader: "Reader"
    text_fields: tuple[str, ...]
    is_multiple: bool
    hypothesis: str | None = None  # If the labels are the user's

    def __post_init__(self) -> None:
        self.functions = {}
        self.entailed = _column(self.reader, "entail")
        self._denied = _column(self.reader, "contradict", "not_entail", "non_entail", "not entail")
        self._neutral = _column(self.reader, "neutral")

    @classmethod
    def of(cls, reader: "Reader", info: dict[str, Any]) -> Self:
        config = reader.body.config
        multiple = config.problem_type == "multi_label_classification"
        fields = ("text",) if _column(reader, "entail") is None else PAIR_NAMES[0]
        layer = "labels" if multiple else "label"
        return cls(layer, own_labels(config), info, reader, fields, multiple)

    @property
    def fields(self) -> tuple[str, ...]:
        return self.text_fields

    @cached_property
    def odds(self) -> Odds:
        ones = np.ones(len(self.labels), np.float32)
        thresholds = np.full_like(ones, 0.5) if self.is_multiple else None
        return Odds(ones, 0 * ones, thresholds, not self.is_multiple)

    def reading(self, fields: tuple[str, ...], offsets: str | None) -> Self:
        """Only entailment is known to need pairs, so any other model may be given them."""
        if not fields:
            return self
        is_free = self.entailed is None and len(fields) == 2
        return replace(self, text_fields=fields if is_free else self._fields(fields))

    def _texts(self, items: Sequence[Text]) -> list[tuple[str, ...]]:
        try:
            texts = iter(texts_of(items, self.fields))
        except CorpusError as error:
            if self.entailed is None or self.hypothesis:
                raise
            raise CorpusError(f"{error} For single texts, give labels: --labels A,B.") from None
        return list(zip(*[texts] * len(self.fields), strict=True))

    def _by_window(self, items: Sequence[tuple[str, ...]]) -> Iterator[Floats]:
        """For each text, or each pair, the model's logits in each window of the first text."""
        from spanwright.pretrained.reader import Row

        pieces = {text: self.reader.split(text)[0] for text in set().union(*items)}
        rows, counts = [], []
        for first, *rest in items:
            second = pieces[rest[0]] if rest else None
            spans = self.reader.windows(len(pieces[first]), second, "second text").tolist()
            rows += [Row(pieces[first][start:end], second) for start, end, _, _ in spans]
            counts.append(len(spans))
        found = np.empty((len(rows), self.reader.width), np.float32)
        for number, (logits,) in self.reader.outputs(rows):
            found[number] = logits
        return (found[start:end] for start, end in pairwise(bounds_of(counts).tolist()))

    def _pooled(self, logits: Floats) -> Any:
        """One of several labels may hold in any window; a single label holds of them all."""
        if self.hypothesis and self.is_multiple:
            denied = self._denied if self._denied is not None else -1 if self.entailed == 0 else 0
            logits = logits[:, self.entailed] - logits[:, denied]
        elif self.hypothesis:
            logits = logits[:, self.entailed]
        elif self.entailed is not None:  # The window that has most to say of the hypothesis
            chances = self.odds.probabilities(logits)
            says = (
                chances[:, self.entailed] if self._neutral is None else -chances[:, self._neutral]
            )
            return logits[says.argmax()]
        return logits.max(axis=0) if self.is_multiple else logits.mean(axis=0)

    def _scores(self, items: Sequence[tuple[str, ...]]) -> Iterator[Floats]:
        claims = [self.hypothesis.replace("{}", x) for x in self.labels] if self.hypothesis else []
        room = _CHUNK // (len(claims) or 1)
        for some in batched(items, lambda texts: 16 + sum(map(len, texts)), room):
            asked = [(text, claim) for text, *_ in some for claim in claims] or some
            pooled = list(map(self._pooled, self._by_window(asked)))
            yield np.array(pooled, np.float32).reshape(len(some), -1)

    def logits(
        self, items: Sequence[Text], shared: dict[object, Any] | None = None
    ) -> Iterator[Floats]:
        return self._scores(self._texts(items))

    def decisions(self, item: Text, about: Decision) -> Iterator[Decision]:
        """A hidden word is left out, since a classifier has met no blanks."""
        (texts,) = self._texts([item])
        spaced = [_WORD.findall(text) if text.strip() else [text] for text in texts]
        words = [word.strip() for some in spaced for word in (*some, "")][:-1]
        starts = bounds_of(len(some) + 1 for some in spaced)[:-1]
        if texts[1:]:
            words[starts[1] - 1] = BETWEEN
        whole = Sequences.of_lists([words])
        names, copies = whole.hiding(0)
        shortened = [
            tuple("".join(compress(x, kept[at:])) for x, at in zip(spaced, starts, strict=True))
            for kept in copies.tokens.reshape(-1, len(words)) == whole.tokens
        ]
        scores = self._joined(self._scores(shortened))
        return decided(self.odds, scores[:1], shares(scores), [REST, *names], self.labels, about)

    def save(self, folder: Folder) -> dict[str, Any]:
        return {
            "labels": self.labels, "fields": self.fields, "multiple": self.is_multiple,
            "net": folder.put_shared(self.reader, type(self.reader).store),
            "hypothesis": self.hypothesis, "training": self.info,
        }  # fmt: skip

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Self:
        neural.require(f"{where}: this neural model")
        from spanwright.pretrained.reader import Reader

        labels, fields = stored_labels(record), tuple(strings(record, "fields"))
        found = cls(
            field(record, "layer", str), labels, field(record, "training", dict),
            folder.get_shared(field(record, "net", int), Reader.stored), fields,
            field(record, "multiple", bool), record["hypothesis"],
        )  # fmt: skip
        if found.hypothesis is None:
            require(len(labels) == found.reader.width and len(fields) in (1, 2), "bad labels")
        else:
            require("{}" in field(record, "hypothesis", str), "the hypothesis is wrong")
            require(found.entailed is not None and len(fields) == 1, "the hypothesis is wrong")
            strings(record, "labels")
        return found


def zero_shot(
    annotators: Sequence[Annotator], labels: Iterable[str], hypothesis: str | None, multiple: bool
) -> list[Annotator]:
    """See `Model.zero_shot`."""
    given = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else []
    if not 0 < len(given) <= MAX_LABELS or not all(isinstance(x, str) and x.strip() for x in given):
        raise SpanwrightError(
            f"labels is {quoted(given or labels)}, but must be a list of 1 to {MAX_LABELS:,} "
            "names, none of them empty."
        )
    if hypothesis is not None and "{}" not in str(hypothesis):
        raise SpanwrightError(
            f"the hypothesis {quoted(hypothesis)} has no place for the label. Mark it with {{}}, "
            f"as in {HYPOTHESIS!r}"
        )
    names = list(dict.fromkeys(label.strip() for label in given))
    multiple = bool(multiple) or len(names) == 1  # One label can only hold or not.
    changed = [
        replace(
            x, layer="labels" if multiple else "label", labels=names, text_fields=("text",),
            is_multiple=multiple, hypothesis=hypothesis or x.hypothesis or HYPOTHESIS,
        )
        if isinstance(x, PretrainedClassifier) and x.entailed is not None
        else x
        for x in annotators
    ]  # fmt: skip
    if changed == list(annotators):
        raise SpanwrightError(
            f"only a model of entailment, such as {ENTAILMENT}, takes labels of your own. "
            "Choose one, or leave the labels out."
        )
    return changed

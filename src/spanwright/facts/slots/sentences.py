"""A Doc as patterns see it."""

from collections.abc import Set
from functools import cached_property
from itertools import pairwise

from spanwright import spans
from spanwright.doc import Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, quoted
from spanwright.facts.slots.nodes import Entity, Test, Words, folded
from spanwright.values import find_values

_MOST_PIECES = 7  # Tokens that one word of a pattern may match, as in "editor-in-chief"


def check_layers(doc: Doc, layers: Set[str], name: str) -> None:
    def has(layer: str) -> bool:
        if layer == "spans":
            return bool(doc.span_layers.keys() - {"values"})
        columns = ("head", "deprel") if layer == "dependencies" else (layer,)
        blank = () if layer == "feats" else ("_",)
        return all(any(x not in blank for x in doc.token_layers.get(c, ())) for c in columns)

    missing = [layer for layer in sorted(layers) if not has(layer)]
    if missing or doc.offsets is None:
        raise CorpusError(
            f"{doc.where()}: the patterns of {name} read {', '.join(missing) or 'tokens'}, which "
            'this Doc lacks. Annotate it first with a model that has them, such as sw.load("en").'
        )


def _case(word: str) -> str:
    if word[:1].isupper():
        return "upper" if word[1:].isupper() else "capital"
    return "lower" if word[:1].islower() else "none"


class Text:
    """A Doc's tokens, by their index in it."""

    def __init__(self, doc: Doc, with_entities: bool, with_values: bool) -> None:
        self.doc, self.offsets = doc, doc.token_offsets.tolist()
        self.columns = doc.token_layers | {"word": doc.words}
        self.columns["lower"] = list(map(folded, self.columns["word"]))
        self.columns.pop("case", None)
        self.columns["entity"] = [""] * len(self.offsets)
        self.entities: dict[int, list[tuple[str, int]]] = {}  # By first token: label and end
        self.around: dict[int, tuple[int, int]] = {}  # The entity that each token is in
        if with_values:
            found = find_values(doc.text)
            self._add(SpanLayer(pairs([(x.start, x.end) for x in found]), [x.label for x in found]))
        for layer in doc.span_layers:
            if with_entities and (layer.startswith("spans") or layer == doc.span_layer):
                self._add(doc.span_layers[layer])
        self._folded_lemmas = list(map(folded, self.columns.get("lemma", ())))

    def _add(self, layer: SpanLayer) -> None:
        for first, last, label in spans.token_spans(
            spans.covering_tokens(self.doc, layer), layer.labels
        ):
            if first < last:
                self.entities.setdefault(first, []).append((label, last))
                self.columns["entity"][first:last] = [label] * (last - first)
                self.around.update(dict.fromkeys(range(first, last), (first, last)))

    @cached_property
    def heads(self) -> list[int]:
        """-1 for a root."""
        heads: list[int] = []
        for first, last in pairwise(self.doc.sentence_bounds.tolist()):
            for token, head in enumerate(self.columns["head"][first:last], first):
                if not (head.isdecimal() and len(head) < 10 and int(head) <= last - first):
                    raise CorpusError(
                        f"{self.doc.where(token)}: the head is {quoted(head)}. "
                        f"Use 1 to {last - first}, or 0 for the root."
                    )
                heads.append(first + int(head) - 1 if int(head) else -1)
        return heads

    @cached_property
    def dependents(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for token, head in enumerate(self.heads):
            found.setdefault(head, []).append(token)
        return found

    def ends(self, step: Words | Test | Entity, start: int, limit: int) -> list[int]:
        """Where one step of a pattern can end, the furthest last."""
        if start >= limit:
            return []
        if isinstance(step, Words):
            return self._phrase_ends(step, start, limit)
        if isinstance(step, Entity):
            found = self.entities.get(start, ())
            return sorted(end for label, end in found if label in step.labels and end <= limit)
        fits = all(
            self._has(name, values, start) == holds for name, values, holds in step.conditions
        )
        return [start + 1] if fits else []

    def _has(self, attribute: str, values: frozenset[str], token: int) -> bool:
        if attribute == "case":
            return _case(self.columns["word"][token]) in values
        if attribute == "feats":
            return not values.isdisjoint(self.columns["feats"][token].split("|"))
        column = self._folded_lemmas if attribute == "lemma" else self.columns[attribute]
        return column[token] in values

    def _phrase_ends(self, words: Words, start: int, limit: int) -> list[int]:
        """A word of a pattern may be several tokens that no space parts."""
        lower, offsets, ends = self.columns["lower"], self.offsets, []
        waiting: list[tuple[tuple[str, ...], int]] = [((), start)]
        while waiting:
            before, first = waiting.pop()
            word = ""
            for token in range(first, min(limit, first + _MOST_PIECES)):
                if token > first and offsets[token][0] > offsets[token - 1][1]:
                    break
                word += lower[token]
                if (phrase := (*before, word)) in words.phrases:
                    ends.append(token + 1)
                if phrase in words.prefixes:
                    waiting.append((phrase, token + 1))
        return sorted(ends)

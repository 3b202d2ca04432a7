"""The scores of the CoNLL 2018 shared task on Universal Dependencies. See docs/segmenting.md."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from spanwright.doc import Doc
from spanwright.errors import CorpusError, counted, named, quoted
from spanwright.metrics.alignment import Place, Side, align_words
from spanwright.metrics.report import Counts, Report, span_report

METRICS = {  # And the layers that each one judges
    "Tokens": (), "Sentences": (), "Words": (),
    "UPOS": ("upos",), "XPOS": ("xpos",), "UFeats": ("feats",),
    "AllTags": ("upos", "xpos", "feats"), "Lemmas": ("lemma",),
    "UAS": ("head",), "LAS": ("head", "deprel"), "CLAS": ("head", "deprel"),
    "MLAS": ("head", "deprel", "upos"), "BLEX": ("head", "deprel", "lemma"),
}  # fmt: skip
_LAYERS = ("upos", "xpos", "feats", "lemma", "head", "deprel")
_FUNCTIONAL = {"aux", "case", "cc", "clf", "cop", "det", "mark"}
_CONTENT = {
    "acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep",
    "discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod", "nsubj",
    "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative", "xcomp",
}  # fmt: skip
_UNIVERSAL = {
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
}  # fmt: skip
_ROOT, _NO_HEAD, _UNALIGNED = -1, -2, -3


class Score(NamedTuple):
    counts: Counts
    aligned: int | None = None  # The gold words that were judged, having a predicted one

    @property
    def precision(self) -> float:
        return self.counts.precision

    @property
    def recall(self) -> float:
        return self.counts.recall

    @property
    def f1(self) -> float:
        return self.counts.f1

    @property
    def aligned_accuracy(self) -> float | None:
        return None if self.aligned is None else self.counts._replace(gold=self.aligned).recall

    def to_dict(self) -> dict[str, Any]:
        more = {"aligned": self.aligned, "aligned_accuracy": self.aligned_accuracy}
        return self.counts.to_dict() | ({} if self.aligned is None else more)


@dataclass(repr=False)
class UDReport(Report):
    """`score` is the F1 of `metric`, and `report["UPOS"]` any other. `labels` are relations."""

    metrics: dict[str, Score] = field(default_factory=dict)
    absent: tuple[str, ...] = ()  # The metrics of layers that one side leaves empty

    @property
    def score(self) -> float:
        return self[self.metric].f1

    @property
    def total(self) -> Counts:
        return self[self.metric].counts

    def __getitem__(self, metric: str) -> Score:
        return named("metric", metric, self.metrics)

    def to_dict(self) -> dict[str, Any]:
        metrics = {name: score.to_dict() for name, score in self.metrics.items()}
        record = super().to_dict() | {"metrics": metrics, "absent": list(self.absent)}
        for key in ["macro_f1"] if self.pairs else ["macro_f1", "labels", "confusions"]:
            del record[key]
        return record


class Words:
    """One side's layers, as the shared task reads them. Heads count all the side's words."""

    def __init__(self, side: Side) -> None:
        layers = {name: side.layer(name) for name in _LAYERS}
        self.filled = {name for name, values in layers.items() if set(values) - {"_"}}
        self.upos, self.xpos, self.lemmas = layers["upos"], layers["xpos"], layers["lemma"]
        universal = {
            feats: sorted(pair for pair in feats.split("|") if pair.partition("=")[0] in _UNIVERSAL)
            for feats in set(layers["feats"])
        }
        self.feats = [universal[feats] for feats in layers["feats"]]
        self.relations = [deprel.partition(":")[0] for deprel in layers["deprel"]]
        self.heads = _heads(side, layers["head"])
        self.content = sum(relation in _CONTENT for relation in self.relations)
        self.function_words: dict[int, list[int]] = {}
        for word, relation in enumerate(self.relations):
            if relation in _FUNCTIONAL:
                self.function_words.setdefault(self.heads[word], []).append(word)


def _heads(side: Side, given: list[str]) -> list[int]:
    heads = []
    for first, last in pairwise(side.bounds.tolist()):
        for word, head in enumerate(given[first:last], first):
            if head == "_":
                heads.append(_NO_HEAD)
            elif head.isdecimal() and len(head) < 10 and int(head) <= last - first:
                heads.append(first + int(head) - 1 if int(head) else _ROOT)
            else:
                raise CorpusError(
                    f"{side.where(word)}: the head is {quoted(head)}, but the sentence has "
                    f"{counted(last - first, 'word')}. Use 1 to {last - first}, or 0 for the root."
                )
    return heads


def _same_places(gold: list[Place], predicted: list[Place]) -> Score:
    return Score(Counts((Counter(gold) & Counter(predicted)).total(), len(predicted), len(gold)))


def _judge(gold: Words, given: Words, to_gold: dict[int, int]) -> Counter[str]:
    """How many of the aligned words each metric finds right."""

    def same_morphology(g: int, p: int) -> bool:
        return gold.upos[g] == given.upos[p] and gold.feats[g] == given.feats[p]

    def same_function_words(g: int, p: int) -> bool:
        ours, theirs = gold.function_words.get(g, []), given.function_words.get(p, [])
        return ours == [to_gold.get(word) for word in theirs] and all(
            gold.relations[a] == given.relations[b] and same_morphology(a, b)
            for a, b in zip(ours, theirs, strict=True)
        )

    right: Counter[str] = Counter()
    for p, g in to_gold.items():
        xpos, morphology = gold.xpos[g] == given.xpos[p], same_morphology(g, p)
        lemma = gold.lemmas[g] in ("_", given.lemmas[p])
        attached = gold.heads[g] == head_in_gold(given.heads[p], to_gold)
        labelled = attached and gold.relations[g] == given.relations[p]
        right["UPOS"] += gold.upos[g] == given.upos[p]
        right["XPOS"] += xpos
        right["UFeats"] += gold.feats[g] == given.feats[p]
        right["AllTags"] += xpos and morphology
        right["Lemmas"] += lemma
        right["UAS"] += attached
        right["LAS"] += labelled
        if labelled and gold.relations[g] in _CONTENT:
            right["CLAS"] += 1
            right["MLAS"] += morphology and same_function_words(g, p)
            right["BLEX"] += lemma
    return right


def head_in_gold(head: int, to_gold: dict[int, int]) -> int:
    return _ROOT if head == _ROOT else to_gold.get(head, _UNALIGNED)


def _relation_pairs(
    gold: Words, given: Words, to_gold: dict[int, int]
) -> Counter[tuple[str | None, str | None]]:
    """Arcs counted as labelled spans: a relation is only confused where the head is right."""
    ours = zip(enumerate(gold.heads), gold.relations, strict=True)
    theirs = (
        ((to_gold.get(word, ~word), head_in_gold(head, to_gold)), given.relations[word])
        for word, head in enumerate(given.heads)
    )
    return span_report(ours, theirs).pairs


def ud_report(
    gold: Iterable[Doc], predicted: Iterable[Doc], metric: str = "LAS", task: str = "pipeline"
) -> UDReport:
    """Score tokenised Docs of the same text, however each side divides it."""
    named("metric", metric, METRICS)
    ours, theirs = Side(list(gold) or [Doc("")]), Side(list(predicted) or [Doc("")])
    to_gold = {p: g for g, p in align_words(ours, theirs)}
    right, given = Words(ours), Words(theirs)
    correct, sizes = _judge(right, given, to_gold), (len(theirs.forms), len(ours.forms))
    metrics = {
        "Tokens": _same_places(ours.tokens, theirs.tokens),
        "Sentences": _same_places(ours.sentences, theirs.sentences),
        "Words": Score(Counts(len(to_gold), *sizes)),
    }
    for name in "UPOS", "XPOS", "UFeats", "AllTags", "Lemmas", "UAS", "LAS":
        metrics[name] = Score(Counts(correct[name], *sizes), len(to_gold))
    aligned = sum(right.relations[g] in _CONTENT for g in to_gold.values())
    for name in "CLAS", "MLAS", "BLEX":
        metrics[name] = Score(Counts(correct[name], given.content, right.content), aligned)
    filled = right.filled & given.filled
    absent = tuple(name for name, layers in METRICS.items() if not filled.issuperset(layers))
    pairs = Counter() if "LAS" in absent else _relation_pairs(right, given, to_gold)
    return UDReport(
        task, metric, pairs, tokens=len(ours.forms), sentences=len(ours.sentences),
        metrics=metrics, absent=absent,
    )  # fmt: skip

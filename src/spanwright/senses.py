"""Train, evaluate and score classifiers of words in context."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spanwright import files, options, unicode
from spanwright.arrays import Ints, numbered
from spanwright.classifying import predicted_values
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import LABEL_NAMES, Doc
from spanwright.errors import CorpusError, SpanwrightError, counted, named, quoted
from spanwright.features.bagger import Harvest
from spanwright.features.glosses import Glosses
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.resources import Resources
from spanwright.features.templates import Functions, parse_templates
from spanwright.formats import Reading
from spanwright.formats.conll import is_unnamed
from spanwright.learn import choice
from spanwright.learn.choice.problem import Problem
from spanwright.learn.problem import Settings
from spanwright.metrics import Report, class_report
from spanwright.pipeline import Model, load
from spanwright.simd import padded
from spanwright.tasks import marks as marking
from spanwright.tasks.chooser import MAX_WEIGHT_BYTES, Chooser
from spanwright.tasks.contexts import ContextReader, Uses, provided_columns
from spanwright.tasks.labels import Labels, label_field, values_in
from spanwright.tasks.lists import as_items
from spanwright.tasks.marks import WORD_NAMES, Mark, Pointer
from spanwright.tasks.pairing import same_texts
from spanwright.tasks.sense import SenseChooser, marked
from spanwright.tasks.tag import Tagger
from spanwright.tasks.targets import Targets
from spanwright.tokenizer import Tokenizer

Inventory = files.PathLike | Mapping[str, Mapping[str, str]]
LEARNER = "svm"
LEARNERS = {
    name: x._replace(weighting="binary") for name, x in choice.LEARNERS.items() if name != "knn"
}
TEMPLATES = """
word[0]
lower[-2,-1,1,2]
lower[-2] & lower[-1]
lower[-1] & lower[1]
lower[1] & lower[2]
shape[-1,1]
suffix2[-1,1]
lower{-3..-1}
lower{1..3}
prefix5{-25..-1,1..25}
"""
TAG_TEMPLATES = """
tag[-2..2]
tag[-1] & tag[0]
tag[0] & tag[1]
tag[-1] & tag[1]
"""
_SENSE_NAMES = "sense", "sense_id", *(name for name in LABEL_NAMES if name != "target")
_GLOSS_NAMES = "gloss", "definition", "description", "example", "examples"
_NEAR = 4  # A template that reads more offsets says what a text is about, which words do not share.
_MANY = 50_000  # From this many examples on, features that occur once are left out.


class Examples(NamedTuple):
    """Docs, the marked words of each, and a label for each mark in turn."""

    docs: list[Doc]
    marks: list[list[Mark]]
    labels: list[Any]
    column: str | None = None  # The field of the labels, if each Doc points at one word

    @classmethod
    def read(
        cls, data: Any, labels: Any, label: Any, reading: Reading, usual: str | None = None
    ) -> "Examples":
        data, labels = options.unpaired(data, labels)
        if labels is not None:
            found = [marking.from_item(x, n) for n, x in enumerate(as_items(data, "examples"))]
            docs, values = [doc for doc, _ in found], as_items(labels, "labels")
            require_examples(len(docs), None)
            if len(values) != len(docs):
                raise CorpusError(
                    f"there are {counted(len(docs), 'example')}, but {counted(len(values), 'label')}. Give one for each."
                )
            return cls._labelled(docs, [mark for _, mark in found], values, None)
        name, *others = options.listed(label) or [None]
        if others:
            raise SpanwrightError("the task sense learns one layer. Give one --label.")
        reading = replace(reading, documents=True, others=(*WORD_NAMES, *filter(None, [name])))
        docs = list(labelled_docs(data, reading))
        require_examples(len(docs), data)
        if pointer := Pointer.of(docs[0], name):
            key = label_field(docs, name, pointer.fields, (*filter(None, [usual]), *_SENSE_NAMES))
            marks = [pointer.mark(doc, reading.offsets) for doc in docs]
            return cls._labelled(docs, marks, values_in(docs, key), key)
        layers = [marking.in_layers(doc, name) for doc in docs]
        if not any(layer and layer[1] for layer in layers):
            raise CorpusError(
                f"{docs[0].where()}: no word is marked in {quoted(docs[0].text)}. Give start and "
                "end, or the word, beside the sense; or spans; or a column of senses. To learn "
                "from plain text, use --restore or --confusable."
            )
        senses = [sense for layer in layers if layer for sense in layer[2]]
        return cls(docs, [layer[1] if layer else [] for layer in layers], senses)

    @classmethod
    def _labelled(
        cls, docs: list[Doc], marks: list[Mark], values: list[Any], key: str | None
    ) -> "Examples":
        found = Labels.read(values, docs, False)
        found.warn_of_missing(docs, key or "labels")
        sets = [found.sets[n] for n in found.ids.tolist()]
        chosen = [[mark] * len(some) for mark, some in zip(marks, sets, strict=True)]
        return cls(docs, chosen, [sense for some in sets for sense in some], key)

    def each(self) -> Iterator[tuple[Doc, Mark]]:
        return (
            (doc, mark) for doc, some in zip(self.docs, self.marks, strict=True) for mark in some
        )


def read_inventory(given: Inventory, reading: Reading) -> list[tuple[str, str, str]]:
    """Each sense's word, name and gloss."""
    if isinstance(given, Mapping):
        if not all(isinstance(senses, Mapping) for senses in given.values()):
            raise CorpusError("an inventory is {word: {sense: gloss}}, or a file.")
        entries = [(w, s, str(g)) for w, senses in given.items() for s, g in senses.items()]
    else:
        names = *WORD_NAMES, *_SENSE_NAMES, *_GLOSS_NAMES
        entries = []
        for doc in labelled_docs(
            given, Reading(None, reading.encoding, None, True, True, None, _GLOSS_NAMES, names)
        ):
            word, sense, glosses = (
                [doc.fields[key] for key in map(doc.find_field, some) if key and doc.fields[key]]
                for some in (WORD_NAMES, _SENSE_NAMES, _GLOSS_NAMES)
            )
            if not (word and sense):
                raise CorpusError(
                    f"{doc.where()}: a sense inventory needs the columns word, sense and gloss, but this has {', '.join(k for k, v in doc.fields.items() if v)}."
                )
            parts = [
                str(x) for gloss in glosses for x in (gloss if isinstance(gloss, list) else [gloss])
            ]
            entries.append((str(word[0]), str(sense[0]).strip(), " ".join(parts)))
    require_examples(any(gloss.strip() for *_, gloss in entries), given)
    return [(unicode.fold(word.strip()), sense, gloss) for word, sense, gloss in entries]


def _tagger(given: Model | files.PathLike, functions: Functions) -> tuple[Model, Tagger]:
    model = given if isinstance(given, Model) else load(given, functions=functions)
    for annotator in reversed(model.annotators.values()):
        if isinstance(annotator, Tagger):
            return model, annotator
    raise SpanwrightError(
        f"the tagger's layers, {', '.join(model.layers)}, tag no words. Give a model of the task tag."
    )


def recipe_for(
    targets: Targets, features: Features | None, functions: Functions, default: str,
    resources: Resources, has_tagger: bool,
) -> Recipe:  # fmt: skip
    """Each template is joined with the word. Near ones also stand alone, if words share senses."""
    default += TAG_TEMPLATES * has_tagger + resources.default_templates()
    templates = read_templates(features, functions, default)
    lines = [f"target[0] & {t}" if t.atoms else "target[0]" for t in templates]
    lines += [str(t) for t in templates if targets.shared and len(list(t.placements())) <= _NEAR]
    recipe = Recipe(
        parse_templates(lines, functions), functions, resources, provided_columns(has_tagger)
    )
    options.check_resources(resources, recipe)
    return recipe


def learn(
    kind: type[SenseChooser], reader: ContextReader, chunks: Iterable[Uses], gold: Ints, keys: Ints,
    learner: str, settings: Settings, layer: str, column: str | None = None,
) -> SenseChooser:  # fmt: skip
    """`gold` is each use's column, or -1. The uses that have `keys` are for training."""
    allowed, passages = reader.targets.allowed, reader.passages(chunks)
    harvest = Harvest(
        reader.recipe, passages, len(keys), "binary", len(allowed),
        MAX_WEIGHT_BYTES // (4 * padded(allowed.shape[1])), 1 + (len(keys) > _MANY),
    )  # fmt: skip
    owners = np.flatnonzero(gold >= 0)
    labelled = (gold >= 0) | (np.arange(len(gold)) >= len(keys))
    problem = Problem(harvest.bags, harvest.row_count, owners, gold[owners], labelled, allowed)
    result = choice.learn(problem, LEARNERS[learner], keys, settings)
    del problem, harvest.bags
    bagger, kept = harvest.finish(result.head.used())
    info = {
        "learner": learner, "setting": result.setting, "seed": settings.seed, "examples": len(keys),
        "words": len(allowed), "column": column, "dev_score": None,
        "dev_score" if len(gold) > len(keys) else "held_out_score": result.score,
    }  # fmt: skip
    return kind(
        layer, reader, bagger, Chooser(result.head.keeping(kept), result.odds, allowed), info
    )


def _targets(examples: Examples, inventory: Sequence[tuple[str, str, str]]) -> Targets:
    counts: dict[str, Counter[Any]] = defaultdict(Counter)
    owners: dict[str, Counter[str]] = defaultdict(Counter)
    uses = ((marking.form_of(doc, mark), mark.word) for doc, mark in examples.each())
    for ((form, name), sense), count in Counter(zip(uses, examples.labels, strict=True)).items():
        word = unicode.fold(name) if name else form
        counts[word][sense] += count
        owners[form][word] += count
    for word, sense, _ in inventory:
        if str(sense) not in map(str, counts[word]):
            counts[word][sense] = 0
    forms = {word: word for word in counts} | {
        form: some.most_common(1)[0][0] for form, some in owners.items()
    }
    return Targets.of(counts, forms)


def _columns(targets: Targets, groups: Iterable[int], senses: Iterable[Any]) -> Ints:
    names = [{str(x): k for k, x in enumerate(row) if x is not None} for row in targets.senses]
    return np.array(
        [names[g].get(str(x), -1) for g, x in zip(groups, senses, strict=True)], np.int64
    )


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None, label: Any = None, text_column: Any = None, learner: str = LEARNER,
    features: Features | None = None, functions: Functions | None = None, gazetteer: Any = None,
    patterns: Any = None, inventory: Inventory | None = None, tagger: Any = None,
) -> Model:  # fmt: skip
    """With an inventory, `data` may be None."""
    named("learner of sense", learner, LEARNERS)
    if learner == "lesk" and inventory is None:
        raise SpanwrightError("the learner lesk compares with glosses. Give them with --inventory.")
    reading = replace(reading, text=next(iter(options.listed(text_column)), None))
    entries = [] if inventory is None else read_inventory(inventory, reading)
    examples = (
        Examples([Doc("")], [[]], [])
        if data is None and entries
        else Examples.read(data, labels, label, reading)
    )
    targets, glosses = _targets(examples, entries), None
    if not (targets.allowed.sum(axis=1) > 1).any():
        raise CorpusError(
            "no word has more than one sense. Add examples, or choose the column with --label."
        )
    if entries:
        words, senses, texts = zip(*entries, strict=True)
        groups = np.array([targets.numbers[word] for word in words])
        glosses = Glosses(list(texts), groups, _columns(targets, groups, senses))
    source, tags = (None, None) if tagger is None else _tagger(tagger, functions or {})
    tokenizer = source.tokenizer if source else Tokenizer(hyphens=True, elisions=True)
    resources = options.read_resources(gazetteer, patterns, None)
    reader = ContextReader(
        recipe_for(targets, features, functions or {}, TEMPLATES, resources, bool(tags)),
        targets,
        tags,
        glosses,
    )

    chunks, golds, keys = [], [], []
    parts = (
        [examples]
        if dev is None
        else [
            examples,
            Examples.read(
                dev, None, None if labels is not None else label, reading, examples.column
            ),
        ]
    )
    for part in parts:
        for uses, places in marked(part.docs, part.marks, targets, tokenizer):
            chunks.append(uses)
            golds.append(
                _columns(
                    targets, uses.groups.tolist(), map(part.labels.__getitem__, places.tolist())
                )
            )
            keys += [places] * (part is examples)
    copies, _ = numbered([doc.text for doc, _ in examples.each()])
    column = None if is_unnamed(examples.column or "") else examples.column
    annotator = learn(
        SenseChooser,
        reader,
        chunks,
        np.concatenate(golds),
        copies[np.concatenate(keys)],
        learner,
        settings,
        "senses",
        column,
    )
    return Model(tokenizer, [annotator], [*(source.credits if source else ()), *credits])


def report(gold: Sequence[Any], given: Sequence[Any]) -> Report:
    found = [() if sense is None else (str(sense),) for sense in given]
    return class_report([(str(sense),) for sense in gold], found, False, "sense")


def evaluate(
    model: Model, annotator: SenseChooser, data: Any, labels: Any, label: Any, reading: Reading
) -> Report:
    examples = Examples.read(data, labels, label, reading, annotator.info["column"])
    groups, chances = annotator.judge(examples.docs, examples.marks, model.tokenizer)
    found = report(examples.labels, annotator.senses(groups, chances.argmax(axis=1)))
    found.baseline = report(
        examples.labels, annotator.senses(groups, np.array(annotator.targets.usual)[groups])
    ).score
    found.gold_layer, found.predicted_layer = examples.column or "senses", annotator.layer
    return found


def score(gold: Any, predicted: Any, label: Any, predicted_label: Any, reading: Reading) -> Report:
    """Each gold word is compared with the prediction that starts where it does."""
    right = Examples.read(gold, None, label, reading)
    docs = list(labelled_docs(predicted, replace(reading, documents=True, others=WORD_NAMES)))
    require_examples(len(docs), predicted)
    same_texts(right.docs, docs)
    if right.column:
        name, values = predicted_values(docs, right.column, predicted_label)
        found = Labels.read(values, docs, False).names()
        given = [next(iter(x), None) for x, marks in zip(found, right.marks, strict=True) if marks]
    else:
        given, name = [], "senses"
        for doc, marks in zip(docs, right.marks, strict=True):
            wanted = predicted_label or ("senses" if "senses" in doc.span_layers else None)
            name, theirs, senses = marking.in_layers(doc, wanted and str(wanted)) or (name, [], [])
            by_start = {mark.start: sense for mark, sense in zip(theirs, senses, strict=True)}
            given += [by_start.get(mark.start) for mark in marks]
    result = report(right.labels, given)
    result.gold_layer, result.predicted_layer = right.column or "senses", name
    return result

"""Train, evaluate and score classifiers of whole texts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spanwright import options, unicode
from spanwright.arrays import bounds_of, ranges
from spanwright.bags import Bags
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import LABEL_NAMES, Doc, Label, find_name
from spanwright.errors import CorpusError, SpanwrightError, named
from spanwright.features.bagger import Harvest
from spanwright.features.conditions import read_conditions
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.resources import Resources
from spanwright.features.templates import Functions
from spanwright.formats import Reading
from spanwright.formats.conll import is_unnamed
from spanwright.jobs import neural_choices
from spanwright.jobs.labelled_texts import Examples, labels_to_learn, read_examples
from spanwright.learn import choice
from spanwright.learn.choice.problem import Problem
from spanwright.learn.problem import Settings
from spanwright.metrics import Report, class_report
from spanwright.metrics.report import Outcomes
from spanwright.neural.design import LEARNERS as NETS
from spanwright.neural.design import Design
from spanwright.pipeline import Model
from spanwright.tasks.chooser import Chooser, max_rows
from spanwright.tasks.classify import Classifier, TextAnnotator
from spanwright.tasks.labels import Labels, label_field, matching_labels, values_in
from spanwright.tasks.lists import as_items
from spanwright.tasks.neural_choices import NeuralClassifier, text_sequences
from spanwright.tasks.pairing import same_texts
from spanwright.tasks.texts import TextFeatures, TextReader, provided_columns, texts_of
from spanwright.tokenizer import Tokenizer

LEARNER = "svm"
LEARNERS = {name: learner for name, learner in choice.LEARNERS.items() if name != "lesk"}
_TEMPLATES = ["lower[0]", "prefix4[0]", "prefix4[0] & prefix4[1]"]
# In a sentence or two, it also matters how words look and which come first.
_SHORT_TEMPLATES = ["pattern[0]", "lower[-1] & shape[0]", "lower[0] & edge[-4]"]
_PAIR_TEMPLATES = [
    f"side[0] & {rest}"
    for rest in (
        "lower[0] & shared[0]", "prefix4[0]", "prefix4[0] & prefix4[1]", "shared[0] & shared[1]",
        "overlap[0]",
    )
]  # fmt: skip
_RESOURCE_TEMPLATES = {"cluster": "cluster.prefix10[0]"}
_NAME, _SHORT = 4, 50  # The mean words in a name, and in a short text
_SAMPLE = 300


def default_templates(texts: Sequence[str], is_pair: bool, resources: Resources) -> str:
    """Letters join the words where texts are as short as names, or their script has no spaces."""
    sample = [text[:1000] for text in texts[:: 1 + len(texts) // _SAMPLE]]
    (chars, offsets), *_ = Tokenizer().tokens(sample)
    unspaced = np.count_nonzero(
        unicode.TABLE[chars[offsets[:, 0]], unicode.CLASS] & unicode.UNSPACED
    )
    length = len(offsets) / len(sample)
    lines = _PAIR_TEMPLATES if is_pair else _TEMPLATES + _SHORT_TEMPLATES * (length < _SHORT)
    spelled = ["characters 1..4"] if length < _NAME or 3 * unspaced > len(offsets) else []
    given = [_RESOURCE_TEMPLATES.get(name, f"{name}[0]") for name in resources.given()]
    return "\n".join(lines + spelled + given)


class _Goal(NamedTuple):
    """One layer to learn: its labels by name, and those of the training and any dev items."""

    column: str
    labels: dict[str, Label]
    parts: list[Labels]

    def problem(self, bags: Bags, row_count: int) -> Problem:
        number = {name: k for k, name in enumerate(self.labels)}
        sizes, labels = [], []
        for part in self.parts:  # A dev label that training lacks is left out.
            sets = [[number[x] for x in map(str, some) if x in number] for some in part.sets]
            bounds, flat = bounds_of(map(len, sets)), [k for some in sets for k in some]
            sizes.append(np.diff(bounds)[part.ids])
            labels.append(np.array(flat, np.int64)[ranges(bounds[part.ids], sizes[-1])])
        labelled = np.concatenate([part.labelled for part in self.parts])
        owners = np.arange(len(labelled)).repeat(np.concatenate(sizes))
        allowed, multiple = np.ones((1, len(number)), np.bool_), self.parts[0].multiple
        return Problem(
            bags,
            row_count,
            owners,
            np.concatenate(labels),
            labelled,
            allowed,
            multiple,
        )

    def described(self, info: dict[str, Any]) -> tuple[str, list[Label], dict[str, Any]]:
        """A classifier's layer, labels and info."""
        gold, is_named = self.parts[0], self.column and not is_unnamed(self.column)
        info |= {
            "examples": int(gold.labelled.sum()), "column": self.column or None,
            "multilabel": gold.multiple, "most_frequent": gold.counts().most_common(1)[0][0],
        }  # fmt: skip
        layer = self.column if is_named else "labels" if gold.multiple else "label"
        return layer, list(self.labels.values()), info


def _goals(examples: Examples, dev: Examples | None, multilabel: bool | None) -> list[_Goal]:
    goals = []
    for place, (column, values) in enumerate(examples.values.items()):
        gold = Labels.read(values, examples.items, multilabel).respelled()
        goals.append(_Goal(column, labels_to_learn(gold, column, examples.items), [gold]))
        if dev:
            if len(dev.values) != len(examples.values):
                raise CorpusError("the dev data must have the same layers of labels. Give it each.")
            held = dev.values.get(column) or list(dev.values.values())[place]
            known = goals[-1].labels
            goals[-1].parts.append(
                Labels.read(held, dev.items, gold.multiple, known).respelled(known)
            )
            goals[-1].parts[-1].warn_of_missing(dev.items, column or "labels")
    return goals


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None, label: Any = None, text_column: Any = None, multilabel: bool | None = None,
    learner: str = LEARNER, weighting: str | None = None, features: Features | None = None,
    functions: Functions | None = None, vectors: Any = None, gazetteer: Any = None,
    patterns: Any = None, conditions: Any = None, design: Design | None = None,
) -> Model:  # fmt: skip
    named("learner of classify", learner, {**LEARNERS, **dict.fromkeys(NETS["classify"])})
    method, functions = LEARNERS[LEARNER if design else learner], functions or {}
    resources = options.read_resources(gazetteer, patterns, vectors)
    if resources.vector and method.weighting == "binary":
        raise SpanwrightError(f"the learner {learner} only counts, so it cannot use vectors.")
    examples = read_examples(data, labels, label, text_column, reading)
    (items, fields, values), held = examples, None
    if dev is not None:
        held = read_examples(dev, None, label, text_column, reading, fields, list(values))
    goals, texts = _goals(examples, held, multilabel), texts_of(items, fields)

    if not any(map(str.strip, texts)):
        raise CorpusError(
            f"every text in {fields[0]} is empty. Name their column with --text-column."
        )
    default = default_templates(texts, len(fields) > 1, resources)
    kept = ("text",) if is_unnamed(fields[0]) and text_column is None else fields
    if held:
        texts += texts_of(held.items, fields if held.fields[1:] != fields[1:] else held.fields)
    if design:
        return Model(Tokenizer(), _neural(design, settings, texts, examples, kept, goals), credits)
    templates = read_templates(features, functions, default)
    recipe = Recipe(templates, functions, resources, provided_columns(fields))
    options.check_resources(resources, recipe)
    if fields[1:] and recipe.columns:
        raise SpanwrightError(f"pairs have no column ${recipe.columns[0]}. Remove that template.")
    reader = TextReader(kept, Tokenizer(), recipe, conditions and read_conditions(conditions))
    passages = reader.passages(reader.chunks(items + (held.items if held else []), texts))
    room = max_rows(len(goal.labels) for goal in goals)
    harvest = Harvest(recipe, passages, len(items), weighting or method.weighting, 1, room)
    keys = passages.keys()[: len(items)]
    del passages
    problems = (goal.problem(harvest.bags, harvest.row_count) for goal in goals)
    results = [choice.learn(problem, method, keys, settings) for problem in problems]
    bagger, rows = harvest.finish(np.any([result.head.used() for result in results], axis=0))

    shared, annotators = TextFeatures(reader, bagger), []
    for goal, result in zip(goals, results, strict=True):
        info = result.info(learner, settings) | {"fields": list(fields)}
        chooser = Chooser(result.head.keeping(rows), result.odds)
        annotators.append(Classifier(*goal.described(info), shared, chooser))
    return Model(reader.tokenizer, annotators, credits)


def _neural(
    design: Design, settings: Settings, texts: list[str], examples: Examples,
    fields: tuple[str, ...], goals: list[_Goal],
) -> list[NeuralClassifier]:  # fmt: skip
    """`texts` are those of the examples, and then of any dev data."""
    sequences = text_sequences(texts, len(fields), design.is_pretrained)
    bags = neural_choices.no_features(np.zeros(len(texts) // len(fields), np.int32))
    problems = [goal.problem(bags, 0) for goal in goals]
    found = neural_choices.for_texts(design, settings, sequences, len(examples.items), problems)
    about = {"fields": list(examples.fields)}
    return [
        NeuralClassifier(*goal.described(info | about), found.shared, place, fields, odds)
        for place, (goal, odds, info) in enumerate(zip(goals, *found[1:], strict=True))
    ]


def _report(gold: Labels, given: Labels) -> Report:
    judged = np.flatnonzero(gold.labelled).tolist()
    right, found = gold.names(), given.names()
    return class_report([right[i] for i in judged], [found[i] for i in judged], gold.multiple)


def evaluate(
    model: Model, data: Any, labels: Any, label: Any, text_column: Any, reading: Reading
) -> Report:
    """Of several layers, this scores the one that `label` names, or else the first."""
    layers = {k: a for k, a in model.annotators.items() if isinstance(a, TextAnnotator)}
    columns = {name: annotator.info.get("column") or name for name, annotator in layers.items()}
    layer = find_name(str(label), layers) or next(iter(layers))
    wanted = (
        None
        if labels is not None
        else columns[layer]
        if label == layer and layers[layer].info.get("column")
        else label
    )
    usual = layers[layer].fields, [columns[layer]]
    items, fields, values = read_examples(data, labels, wanted, text_column, reading, *usual)
    name = layer if layer in values else next(iter(values))
    if label is not None and layers.keys() - {layer} and not find_name(str(label), layers):
        layer = named("layer for the column", name, {column: k for k, column in columns.items()})
    annotator, known = layers[layer], set(layers[layer].labels)
    gold = Labels.read(values[name], items, annotator.multiple, known).respelled(annotator.labels)
    gold.warn_of_missing(items, name or "labels")
    reader = annotator.reading(fields, None) if isinstance(items[0], Doc) else annotator
    chosen = reader.choose(items)
    report = _report(gold, given := Labels.read(chosen, items, annotator.multiple, known))
    report.outcomes = Outcomes(reader, [gold], [given], items)
    if commonest := annotator.info.get("most_frequent"):
        report.baseline = _report(gold, Labels(0 * gold.ids, [(commonest,)], gold.multiple)).score
    report.gold_layer, report.predicted_layer = name or "labels", layer
    return report


def score(gold: Any, predicted: Any, label: Any, predicted_label: Any, reading: Reading) -> Report:
    """Both sides are paths or Docs, or else both are lists of labels."""
    if options.are_labels(gold):
        items = ours = as_items(gold, "gold")
        name, found, theirs = "labels", "labels", matching_labels(predicted, ours)
    else:
        docs = list(labelled_docs(predicted, replace(reading, documents=True)))
        require_examples(len(docs), predicted)
        scored = [
            *docs[0].choices,
            *(key for key in docs[0].fields if f"{key}_probability" in docs[0].fields),
        ]
        usual = [key.removeprefix("predicted_") for key in scored]
        items, _, values = read_examples(gold, None, label, None, reading, (), usual)
        ((name, ours),) = values.items()
        same_texts(items, docs)
        found, theirs = predicted_values(docs, name, predicted_label)
    right = Labels.read(ours, items, None).respelled()
    right.warn_of_missing(items, name)
    report = _report(
        right, Labels.read(theirs, items, right.multiple, right.counts()).respelled(right.counts())
    )
    report.gold_layer, report.predicted_layer = name, found
    return report


def predicted_values(docs: Sequence[Doc], gold_name: str, wanted: Any) -> tuple[str, list[Any]]:
    """The predictions, in Docs that may still hold the gold labels too."""
    doc, wanted = docs[0], None if wanted is None else str(wanted)
    if doc.choices and (wanted is None or wanted in doc.choices):
        name = wanted or (gold_name if gold_name in doc.choices else next(iter(doc.choices)))
        return name, [other.choices[name].label for other in docs]
    if doc.sheet and doc.sheet.header is None and wanted is None:  # Ours: a label, a probability
        wanted = doc.sheet.names[-2] if doc.sheet.names[-2:-1] > (gold_name,) else gold_name
    scored = [key for key in doc.fields if f"{key}_probability" in doc.fields]
    usual = [f"predicted_{gold_name}", *sorted(scored, key=gold_name.__ne__)]
    usual += "predicted", "prediction", "pred", "predicted_label", gold_name, *LABEL_NAMES
    name = label_field(docs, wanted, (), usual)
    return name, values_in(docs, name)

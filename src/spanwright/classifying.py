"""Train, evaluate and score classifiers of whole texts."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spanwright import options, unicode
from spanwright.arrays import Ints, bounds_of, numbered, ranges
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import LABEL_NAMES, PAIR_NAMES, Doc, Label
from spanwright.errors import CorpusError, DataWarning, SpanwrightError, counted, named, quoted
from spanwright.features.bagger import Harvest
from spanwright.features.conditions import read_conditions
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.resources import Resources
from spanwright.features.templates import Functions
from spanwright.formats import Reading
from spanwright.formats.conll import is_unnamed
from spanwright.learn import choice
from spanwright.learn.choice.problem import Problem
from spanwright.learn.problem import Settings
from spanwright.metrics import Report, class_report
from spanwright.pipeline import Model
from spanwright.simd import padded
from spanwright.tasks.chooser import MAX_LABELS, MAX_WEIGHT_BYTES, Chooser
from spanwright.tasks.classify import Classifier, TextAnnotator
from spanwright.tasks.labels import Labels, label_field, values_in
from spanwright.tasks.lists import as_items
from spanwright.tasks.pairing import same_texts
from spanwright.tasks.texts import TextFeatures, TextReader, provided_columns, texts_of
from spanwright.tokenizer import Tokenizer

LEARNER = "svm"
LEARNERS = {name: learner for name, learner in choice.LEARNERS.items() if name != "lesk"}
TEMPLATES = """
words 1..2
prefix4[0]
pattern[0]
lower[-1] & shape[0]
lower[0] & edge[-4]
"""
_PAIR_TEMPLATES = """
side[0] & lower[0] & shared[0]
side[0] & prefix4[0]
side[0] & lower[0] & lower[1]
side[0] & shared[0] & shared[1]
side[0] & overlap[0]
"""
_SHORT, _SAMPLE = 4, 500  # Texts of fewer words than this, such as names, are spelled out.


class Examples(NamedTuple):
    """Texts, pairs or Docs; the fields that hold a Doc's texts; and each layer's raw labels."""

    items: list[Any]
    fields: tuple[str, ...]
    values: dict[str, list[Any]]

    @classmethod
    def read(
        cls, data: Any, labels: Any, label: Any, text_column: Any, reading: Reading,
        usual: Sequence[str] = (), usual_label: str | None = None,
    ) -> "Examples":  # fmt: skip
        """The `usual` texts and label are read if the user names none, and the data has them."""
        names, columns = options.listed(label), options.listed(text_column)
        if len(columns) > 2:
            raise SpanwrightError(
                "a classifier reads one text, or a pair. Name at most two columns."
            )
        if labels is None and (paired := options.unpaired(data, None))[1] is not None:
            (data, labels), names = paired, []
        if labels is not None:
            return cls._from_lists(as_items(data, "texts"), labels, names, columns or usual)
        first = columns[0] if columns else None
        reading = replace(
            reading,
            documents=True,
            text=first,
            usual_text=tuple(usual[:1]),
            others=(*names, *columns, *filter(None, [usual_label])),
        )
        docs = list(labelled_docs(data, reading))
        require_examples(len(docs), data)
        fields = _fields(docs[0], columns, usual)
        preferred = *[usual_label] * bool(usual_label and not is_unnamed(usual_label)), *LABEL_NAMES
        keys = [label_field(docs, name, fields, preferred) for name in names or [None]]
        return cls(docs, fields, {key: values_in(docs, key) for key in keys})

    @classmethod
    def _from_lists(
        cls, items: list[Any], labels: Any, names: list[str], columns: Sequence[str]
    ) -> "Examples":
        if names:
            raise SpanwrightError("label names a column of a file. With lists, leave it out.")
        require_examples(len(items), None)
        given = labels if isinstance(labels, Mapping) else {"": labels}
        values = {str(name): as_items(some, "labels") for name, some in given.items()}
        for some in values.values():
            if len(some) != len(items):
                raise CorpusError(
                    f"there are {counted(len(items), 'text')}, but {counted(len(some), 'label')}. "
                    "Give one for each."
                )
        if isinstance(items[0], Doc):
            return cls(items, _fields(items[0], columns, ()), values)
        return cls(
            items,
            PAIR_NAMES[1]
            if isinstance(items[0], tuple | list) and len(items[0]) == 2
            else ("text",),
            values,
        )


def _fields(doc: Doc, columns: Sequence[str], usual: Sequence[str]) -> tuple[str, ...]:
    if columns:
        return tuple(doc.find_field(name) or name for name in columns)
    for pair in [usual] if usual else PAIR_NAMES:
        if all(keys := tuple(map(doc.find_field, pair))):
            return tuple(map(str, keys))
    return tuple(usual) if usual[1:] else (doc.text_field,)


def default_templates(texts: Sequence[str], is_pair: bool, resources: Resources) -> str:
    """Letters join the words where texts are very short, or their script has no spaces."""
    sample = texts[:: 1 + len(texts) // _SAMPLE]
    words, bounds, _ = Tokenizer().tokens([text[:200] for text in sample])
    unspaced = unicode.TABLE[words.chars[words.offsets[:, 0]], unicode.CLASS] & unicode.UNSPACED
    spelled = bounds[-1] < _SHORT * len(sample) or 3 * np.count_nonzero(unspaced) > len(unspaced)
    extra = {
        "gazetteer": "gazetteer[0]",
        "regex": "regex[0]",
        "vector": "vector[0]",
        "cluster": "cluster.prefix10[0]",
    }
    lines = [_PAIR_TEMPLATES if is_pair else TEMPLATES, *map(extra.__getitem__, resources.given())]
    return "\n".join(lines + ["characters 1..4"] * bool(spelled))


def _checked_names(labels: Labels, column: str, items: Sequence[Any]) -> dict[str, Label]:
    """The labels to learn, by their names, in order."""
    labels.warn_of_missing(items, column or "labels")
    counts = labels.counts()
    is_unique = len(counts) > 50 and len(counts) > 0.9 * counts.total()
    if len(counts) > MAX_LABELS or is_unique:
        problem = "nearly every text has its own" if is_unique else f"the limit is {MAX_LABELS:,}"
        raise CorpusError(
            f"there are {len(counts):,} different labels, such as {quoted(next(iter(counts)))}, "
            f"but {problem}. If this is the wrong column, use --label."
        )
    if len(counts) < 2 - labels.multiple:
        raise CorpusError(
            f"every text has the label {quoted(''.join(counts))}. Add texts with another, or "
            "choose the column with --label."
        )
    spellings: dict[str, str] = {}
    for name, _ in counts.most_common():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            warnings.warn(
                f"the labels {quoted(other)} and {quoted(name)} differ only in case, and are "
                "learned apart. If they mean the same, spell them alike.",
                DataWarning,
                stacklevel=4,
            )
    values = {str(x): x for some in labels.sets for x in some if str(x) in counts}
    return dict(sorted(values.items(), key=lambda item: (isinstance(item[1], str), item[1])))


def _pairs(labels: Labels, names: Sequence[str], shift: int) -> tuple[Ints, Ints]:
    """Each item with each of its labels, as numbers. Labels that are not named are left out."""
    number = {name: k for k, name in enumerate(names)}
    sets = [[number[str(x)] for x in some if str(x) in number] for some in labels.sets]
    bounds, flat = bounds_of(map(len, sets)), np.array([k for some in sets for k in some], np.int64)
    sizes = np.diff(bounds)[labels.ids]
    return shift + np.arange(len(sizes)).repeat(sizes), flat[ranges(bounds[labels.ids], sizes)]


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None, label: Any = None, text_column: Any = None, multilabel: bool | None = None,
    learner: str = LEARNER, weighting: str | None = None, features: Features | None = None,
    functions: Functions | None = None, vectors: Any = None, gazetteer: Any = None,
    patterns: Any = None, conditions: Any = None,
) -> Model:  # fmt: skip
    method = named("learner of classify", learner, LEARNERS)
    if vectors is not None and method.weighting == "binary":
        raise SpanwrightError(
            f"the learner {learner} only counts, so it cannot use vectors. Use svm."
        )
    examples = Examples.read(data, labels, label, text_column, reading)
    fields, items, texts = (
        examples.fields,
        examples.items,
        texts_of(examples.items, examples.fields),
    )
    golds = {key: [Labels.read(x, items, multilabel)] for key, x in examples.values.items()}
    names = {key: _checked_names(gold, key, items) for key, (gold,) in golds.items()}
    keys, _ = numbered(list(zip(texts[::2], texts[1::2], strict=True)) if fields[1:] else texts)
    if dev is not None:
        held = Examples.read(
            dev,
            None,
            label or [key for key in golds if key and labels is None],
            text_column,
            reading,
            fields,
        )
        if len(held.values) != len(golds):
            raise CorpusError("the dev data must have the same layers of labels. Give it each.")
        for (key, found), values in zip(
            golds.items(),
            [held.values.get(k) for k in golds]
            if held.values.keys() == golds.keys()
            else held.values.values(),
            strict=True,
        ):
            found.append(Labels.read(values or [], held.items, found[0].multiple, names[key]))
        items, texts = items + held.items, texts + texts_of(held.items, held.fields)

    resources = options.read_resources(gazetteer, patterns, vectors)
    default = default_templates(texts[: len(keys) * len(fields)], bool(fields[1:]), resources)
    templates = read_templates(features, functions or {}, default)
    recipe = Recipe(templates, functions or {}, resources, provided_columns(fields))
    options.check_resources(resources, recipe)
    if fields[1:] and recipe.columns:
        raise SpanwrightError(
            f"pairs of texts have no column ${recipe.columns[0]}. Remove that template."
        )
    kept_fields = ("text",) if is_unnamed(fields[0]) and not fields[1:] else fields
    reader = TextReader(
        kept_fields,
        Tokenizer(),
        recipe,
        None if conditions is None else read_conditions(conditions),
    )
    width = sum(padded(len(some)) for some in names.values())
    harvest = Harvest(
        recipe, reader.passages(reader.chunks(items, texts)), len(keys),
        weighting or method.weighting, 1, MAX_WEIGHT_BYTES // (4 * width),
    )  # fmt: skip

    results = []
    for key, parts in golds.items():
        owners, numbers = map(
            np.concatenate,
            zip(
                *(_pairs(part, list(names[key]), n * len(keys)) for n, part in enumerate(parts)),
                strict=True,
            ),
        )
        labelled = np.concatenate([part.labelled for part in parts])
        allowed = np.ones((1, len(names[key])), np.bool_)
        problem = Problem(
            harvest.bags, harvest.row_count, owners, numbers, labelled, allowed, parts[0].multiple
        )
        results.append(choice.learn(problem, method, keys, settings))
    del problem, harvest.bags
    bagger, kept = harvest.finish(np.any([result.head.used() for result in results], axis=0))

    shared, annotators = TextFeatures(reader, bagger), []
    for (key, (gold, *_)), result in zip(golds.items(), results, strict=True):
        info = {
            "learner": learner, "setting": result.setting, "seed": settings.seed,
            "texts": int(gold.labelled.sum()), "fields": list(fields), "column": key or None,
            "multilabel": gold.multiple, "most_frequent": gold.counts().most_common(1)[0][0],
            "dev_score" if dev is not None else "held_out_score": result.score,
        }  # fmt: skip
        layer = key if key and not is_unnamed(key) else "labels" if gold.multiple else "label"
        chooser = Chooser(result.head.keeping(kept), result.odds)
        annotators.append(
            Classifier(
                layer, list(names[key].values()), shared, chooser, {"dev_score": None} | info
            )
        )
    return Model(reader.tokenizer, annotators, credits)


def _report(gold: Labels, given: Labels) -> Report:
    judged = np.flatnonzero(gold.labelled).tolist()
    right, found = gold.names(), given.names()
    return class_report([right[i] for i in judged], [found[i] for i in judged], gold.multiple)


def evaluate(
    model: Model, data: Any, labels: Any, label: Any, text_column: Any, reading: Reading
) -> Report:
    """Of several layers, this scores the one that `label` names, or else the first."""
    layers = {k: a for k, a in model.annotators.items() if isinstance(a, TextAnnotator)}
    layer = find_layer(layers, label)
    annotator, column = layers[layer], layers[layer].info.get("column")
    examples = Examples.read(
        data,
        labels,
        None if labels is not None else label,
        text_column,
        reading,
        annotator.fields,
        column,
    )
    (name, values), *_ = examples.values.items()
    known = set(annotator.labels)
    gold = Labels.read(values, examples.items, annotator.multiple, known)
    gold.warn_of_missing(examples.items, name or "labels")
    if isinstance(examples.items[0], Doc):
        annotator = annotator.reading(examples.fields, None)
    given = Labels.read(annotator.choose(examples.items), examples.items, annotator.multiple, known)
    report = _report(gold, given)
    if usual := annotator.info.get("most_frequent"):
        report.baseline = _report(gold, Labels(0 * gold.ids, [(usual,)], gold.multiple)).score
    report.gold_layer, report.predicted_layer = name or "labels", layer
    return report


def find_layer(layers: Mapping[str, TextAnnotator], label: Any) -> str:
    names = {name.lower(): name for name in layers}
    if label is not None and len(layers) > 1:
        return named("layer", str(label).lower(), names)
    return next(iter(layers))


def score(gold: Any, predicted: Any, label: Any, predicted_label: Any, reading: Reading) -> Report:
    """Both sides are paths or Docs, or else both are lists of labels."""
    if options.are_labels(gold):
        ours, theirs = (
            Examples.read([""] * len(side), side, None, None, reading)
            for side in (as_items(gold, "gold"), as_items(predicted, "predicted"))
        )
        if len(ours.items) != len(theirs.items):
            raise CorpusError(
                f"there are {len(ours.items):,} gold labels, but {len(theirs.items):,} predicted. Give one for each."
            )
        name, found, values = "", "", theirs.values[""]
    else:
        ours = Examples.read(gold, None, label, None, reading)
        (name,) = ours.values
        docs = list(
            labelled_docs(predicted, replace(reading, documents=True, usual_text=ours.fields[:1]))
        )
        require_examples(len(docs), predicted)
        same_texts(ours.items, docs)
        found, values = predicted_values(docs, name, predicted_label)
    right = Labels.read(ours.values[name], ours.items, None)
    right.warn_of_missing(ours.items, name or "labels")
    report = _report(right, Labels.read(values, ours.items, right.multiple, set(right.counts())))
    report.gold_layer, report.predicted_layer = name or "labels", found or "labels"
    return report


def predicted_values(docs: Sequence[Doc], gold_name: str, wanted: Any) -> tuple[str, list[Any]]:
    """The predictions, in Docs that may still hold the gold labels too."""
    doc = docs[0]
    if doc.choices and (wanted is None or wanted in doc.choices):
        name = wanted or (gold_name if gold_name in doc.choices else next(iter(doc.choices)))
        return name, [other.choices[name].label for other in docs]
    scored = [key for key in doc.fields if f"{key}_probability" in doc.fields]
    usual = (
        f"predicted_{gold_name}",
        *[gold_name] * (gold_name in scored),
        *scored,
        "predicted",
        "prediction",
        "pred",
        gold_name,
        *LABEL_NAMES,
    )
    name = label_field(docs, None if wanted is None else str(wanted), (), usual)
    return name, values_in(docs, name)

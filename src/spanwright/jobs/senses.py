"""Train, evaluate and score classifiers of words in context."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwright import files, options
from spanwright.arrays import Flags, Ints, numbered
from spanwright.bags import Bags
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, named, quoted
from spanwright.features.bagger import Harvest
from spanwright.features.glosses import Glosses
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.resources import Resources
from spanwright.features.templates import Atom, Attribute, Functions, Template, parse_templates
from spanwright.formats import Reading
from spanwright.formats.conll import is_unnamed
from spanwright.jobs import neural_choices
from spanwright.jobs.classifying import predicted_values
from spanwright.jobs.marked_words import Examples, Inventory, read_examples, read_inventory
from spanwright.learn import choice
from spanwright.learn.choice.problem import Problem
from spanwright.learn.problem import Settings
from spanwright.metrics import Report, class_report
from spanwright.metrics.report import Outcomes
from spanwright.neural.design import LEARNERS as NETS
from spanwright.neural.design import Design
from spanwright.pipeline import Model, load
from spanwright.tasks.chooser import Chooser, max_rows
from spanwright.tasks.contexts import ContextReader, provided_columns
from spanwright.tasks.labels import Labels
from spanwright.tasks.marked import Marked, Uses
from spanwright.tasks.marks import WORD_NAMES, in_layers
from spanwright.tasks.neural_choices import NeuralSenses, column_counts, use_sequences
from spanwright.tasks.pairing import same_texts
from spanwright.tasks.sense import SenseChooser, Senses
from spanwright.tasks.tag import Tagger
from spanwright.tasks.targets import Targets
from spanwright.tokenizer import Tokenizer

LEARNER = "svm"
LEARNERS = {name: learner for name, learner in choice.LEARNERS.items() if name != "knn"}
LEARNERS["svm"] = LEARNERS["svm"]._replace(tries=(2.0,))  # Its cost matters little here.
TEMPLATES = """
word[0]
lower[-2,-1,1,2]
lower[-2] & lower[-1]
lower[-1] & lower[1]
lower[1] & lower[2]
word[0] & lower[-1,1]
shape[-1,1]
suffix2[-1,1]
lower{-3..-1}
lower{1..3}
prefix5{-50..-1,1..50}
"""
_TAG_TEMPLATES = """
tag[-2..2]
tag[-1] & tag[0]
tag[0] & tag[1]
tag[-1] & tag[1]
"""
_NEAR = 4  # A bag of more offsets says what a text is about, which words' senses do not share.
_FORMS = 12  # More than an irregular word has
_MANY = 2_000  # From this many examples on, features that occur once are left out.


def _tagger(given: Model | files.PathLike, functions: Functions) -> tuple[Model, Tagger]:
    model = given if isinstance(given, Model) else load(given, functions=functions)
    for annotator in reversed(model.annotators.values()):
        if isinstance(annotator, Tagger) and not annotator.columns:
            return model, annotator
    raise SpanwrightError(
        f"none of the tagger's layers ({', '.join(model.layers)}) tags plain words. Give a model "
        "of the task tag."
    )


def default_templates(usual: str, resources: Resources, has_tagger: bool) -> str:
    return usual + _TAG_TEMPLATES * has_tagger + resources.default_templates()


def recipe_for(
    targets: Targets, templates: list[Template], functions: Functions, resources: Resources,
    has_tagger: bool = False,
) -> Recipe:  # fmt: skip
    """Each template is joined with the word. Near ones also stand alone, if words share senses."""
    word = Atom(Attribute("word", "@target"), (0,))
    lines = [
        str(Template((word, *t.atoms), t.pairwise, tuple((word, *atoms) for atoms in t.others)))
        for t in templates
    ]
    lines += [str(t) for t in templates if targets.shared and len(list(t.placements())) <= _NEAR]
    provided = provided_columns(has_tagger)
    recipe = Recipe(parse_templates(lines, functions), functions, resources, provided)
    options.check_resources(resources, recipe)
    return recipe


def learn(
    kind: type[SenseChooser], reader: ContextReader, parts: Sequence[tuple[Uses, Ints]],
    held_out: Sequence[tuple[Uses, Ints]], learner: str, settings: Settings,
) -> SenseChooser:  # fmt: skip
    """Beside each batch of uses are their right columns, or -1 for a sense that has none."""
    allowed, trained = reader.targets.allowed, sum(len(gold) for _, gold in parts)
    passages = reader.passages(uses for uses, _ in (*parts, *held_out))
    room, least = max_rows([allowed.shape[1]]), 1 + (trained > _MANY)
    harvest = Harvest(reader.recipe, passages, trained, "binary", len(allowed), room, least)
    problem = _problem(harvest.bags, harvest.row_count, [*parts, *held_out], trained, allowed)
    result = choice.learn(problem, LEARNERS[learner], passages.keys()[:trained], settings)
    del problem
    bagger, rows = harvest.finish(result.head.used())
    info = result.info(learner, settings) | {"examples": trained, "words": len(allowed)}
    chooser = Chooser(result.head.keeping(rows), result.odds, allowed)
    return kind(kind.default_layer, info | {"column": None}, reader, bagger, chooser)


def _problem(
    bags: Bags, row_count: int, parts: Sequence[tuple[Uses, Ints]], trained: int, allowed: Flags
) -> Problem:
    gold = np.concatenate([gold for _, gold in parts])
    owners, labelled = np.flatnonzero(gold >= 0), (gold >= 0) | (np.arange(len(gold)) >= trained)
    return Problem(bags, row_count, owners, gold[owners], labelled, allowed)


def _neural(
    targets: Targets, parts: Sequence[tuple[Uses, Ints]], held_out: Sequence[tuple[Uses, Ints]],
    design: Design, settings: Settings,
) -> NeuralSenses:  # fmt: skip
    every, trained = [*parts, *held_out], sum(len(gold) for _, gold in parts)
    bags = neural_choices.no_features(np.concatenate([uses.groups for uses, _ in every]))
    shared, (odds,), (info,) = neural_choices.for_senses(
        design, settings, use_sequences(uses for uses, _ in every), trained,
        _problem(bags, 0, every, trained, targets.allowed), column_counts(targets),
    )  # fmt: skip
    info |= {"examples": trained, "words": len(targets.words)}
    return NeuralSenses(NeuralSenses.default_layer, info, targets, shared, odds)


def _check_forms(owners: Mapping[str, Counter[str]]) -> None:
    """Marks that miss their word fall on many forms that look nothing like it."""
    unlike, like = defaultdict[str, Counter[str]](Counter), Counter[str]()
    for form, words in owners.items():
        for word, count in words.items():
            if form[:2] == word[:2] or word[:3] in form:
                like[word] += count
            else:
                unlike[word][form] += count
    for word, forms in unlike.items():
        if len(forms) > _FORMS and forms.total() > like[word]:
            raise CorpusError(
                f"the marks of {quoted(word)} fall on {', '.join(map(quoted, list(forms)[:4]))} "
                "and other words. Check the index or the offsets, which count from 0."
            )


def _targets(
    marked: list[Marked], senses: list[Any], entries: list[tuple[str, str, str]]
) -> Targets:
    counts: dict[str, Counter[Any]] = defaultdict(Counter)
    owners: dict[str, Counter[str]] = defaultdict(Counter)
    words = (chunk.words[kind] for chunk in marked for kind in chunk.kinds.tolist())
    for ((form, name), sense), count in Counter(zip(words, senses, strict=True)).items():
        counts[name or form][sense] += count
        owners[form][name or form] += count
    _check_forms(owners)
    for word, sense, _ in entries:
        if str(sense) not in map(str, counts[word]):
            counts[word][sense] = 0
    if all(len(some) < 2 for some in counts.values()):
        raise CorpusError(
            "no word has more than one sense. Add examples, or choose the column with --label."
        )
    forms = {form: some.most_common(1)[0][0] for form, some in owners.items()}
    return Targets.of(counts, {word: word for word in counts} | forms)


def _with_gold(
    marked: Iterable[Marked], senses: list[Any], targets: Targets
) -> list[tuple[Uses, Ints]]:
    (ids, distinct), parts, done = numbered(senses), [], 0
    for chunk in marked:
        uses, places = chunk.uses(targets.numbers)
        cells = uses.groups * np.int64(len(distinct)) + ids[done + places]
        pairs, which = np.unique(cells, return_inverse=True)
        found = (divmod(pair, len(distinct)) for pair in pairs.tolist())
        columns = [targets.column(group, distinct[sense]) for group, sense in found]
        parts.append((uses, np.array(columns, np.int64)[which]))
        done += len(chunk.tokens)
    return parts


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None, label: Any = None, text_column: Any = None, learner: str = LEARNER,
    features: Features | None = None, functions: Functions | None = None, gazetteer: Any = None,
    patterns: Any = None, inventory: Inventory | None = None, tagger: Any = None,
    design: Design | None = None,
) -> Model:  # fmt: skip
    """With an inventory, `data` may be None."""
    named("learner of sense", learner, {**LEARNERS, **dict.fromkeys(NETS["sense"])})
    if learner == "lesk" and inventory is None:
        raise SpanwrightError("the learner lesk compares with glosses. Give them with --inventory.")
    reading, functions = options.with_text(reading, text_column), functions or {}
    entries = [] if inventory is None else read_inventory(inventory, reading.encoding)
    source, tags = (None, None) if tagger is None else _tagger(tagger, functions)
    tokenizer = source.tokenizer if source else Tokenizer(hyphens=True, elisions=True)
    resources = options.read_resources(gazetteer, patterns, None)
    default = default_templates(TEMPLATES, resources, bool(tags))
    templates = read_templates(features, functions, default)
    columns = Recipe(templates, functions, resources, provided_columns(bool(tags))).columns

    examples = Examples([Doc("")], [[]], [])
    if data is not None or not entries:
        examples = read_examples(data, labels, label, reading)
    marked = list(examples.marked(tokenizer, columns))
    targets, glosses, held_out = _targets(marked, examples.senses, entries), None, []
    if entries:
        groups = [targets.numbers[word] for word, *_ in entries]
        places = [targets.column(g, entry[1]) for g, entry in zip(groups, entries, strict=True)]
        glosses = Glosses([gloss for *_, gloss in entries], np.array(groups), np.array(places))
    if dev is not None:
        held = read_examples(dev, None, label, reading, examples.column)
        held_out = _with_gold(held.marked(tokenizer, columns), held.senses, targets)
    recipe = recipe_for(targets, templates, functions, resources, bool(tags))
    parts = _with_gold(marked, examples.senses, targets)
    reader = ContextReader(recipe, targets, tags, glosses)
    annotator = (
        _neural(targets, parts, held_out, design, settings)
        if design
        else learn(SenseChooser, reader, parts, held_out, learner, settings)
    )
    annotator.info["column"] = None if is_unnamed(examples.column or "") else examples.column
    return Model(tokenizer, [annotator], [*(source.credits if source else ()), *credits])


def report(gold: Sequence[Any], given: Sequence[Any]) -> Report:
    found = [() if sense is None else (str(sense),) for sense in given]
    return class_report([(str(sense),) for sense in gold], found, False, "sense")


def evaluate(
    model: Model, annotator: Senses, data: Any, labels: Any, label: Any, reading: Reading
) -> Report:
    examples = read_examples(data, labels, label, reading, annotator.info["column"])
    groups, chances = annotator.judge(examples.marked(model.tokenizer, annotator.columns))
    usual = annotator.senses(groups, np.array(annotator.targets.usual)[groups])
    found = report(examples.senses, given := annotator.senses(groups, chances.argmax(axis=1)))
    found.outcomes = Outcomes(
        annotator, examples.senses, given, examples, known=groups >= 0, chances=chances.max(axis=1)
    )
    found.baseline = report(examples.senses, usual).score
    found.gold_layer, found.predicted_layer = examples.column or "senses", annotator.layer
    return found


def score(gold: Any, predicted: Any, label: Any, predicted_label: Any, reading: Reading) -> Report:
    """Each gold word is compared with the prediction for its row, or that starts where it does."""
    right = read_examples(gold, None, label, reading)
    docs = list(labelled_docs(predicted, replace(reading, documents=True, others=WORD_NAMES)))
    require_examples(len(docs), predicted)
    same_texts(right.items, docs)
    given: list[str | None] = []
    if right.column:
        name, values = predicted_values(docs, right.column, predicted_label)
        rows = zip(Labels.read(values, docs, False).names(), right.marks or (), strict=True)
        given = [next(iter(found), None) for found, marks in rows if marks]
    else:
        for doc, marks in zip(docs, right.marks or (), strict=True):
            wanted = predicted_label or ("senses" if "senses" in doc.span_layers else None)
            name, theirs, senses = in_layers(doc, wanted and str(wanted)) or ("senses", [], [])
            by_start = {mark.start: sense for mark, sense in zip(theirs, senses, strict=True)}
            given += [by_start.get(mark.start) for mark in marks]
    result = report(right.senses, given)
    result.gold_layer, result.predicted_layer = right.column or "senses", name
    return result

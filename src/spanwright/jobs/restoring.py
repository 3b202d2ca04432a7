"""Train and evaluate models that restore accents or capitals, or correct confusable words."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from spanwright import files, options, unicode
from spanwright.arrays import Ints, batched, numbered
from spanwright.corpora import raw_items, require_examples
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, named, quoted
from spanwright.features.recipe import Features, read_templates
from spanwright.features.templates import Functions
from spanwright.formats import Reading
from spanwright.jobs import senses
from spanwright.learn.problem import Settings
from spanwright.metrics import Report
from spanwright.pipeline import Model
from spanwright.tasks.batch import BATCH_CHARACTERS, Batch
from spanwright.tasks.contexts import ContextReader
from spanwright.tasks.marked import Uses
from spanwright.tasks.restore import TOKENIZER, Restorer
from spanwright.tasks.restorers import Accents, Capitals, Confusables
from spanwright.tasks.targets import Targets

Sets = files.PathLike | Iterable[Iterable[str]]
_JOINED, _ENDS_SENTENCE = 3, re.compile(r"[.!?…][\"'”’»)]*\s*$")


def _read_sets(given: Sets) -> list[list[str]]:
    """A file has a set on each line, its words parted by spaces, commas or slashes."""
    if isinstance(given, str | os.PathLike):
        name, lines = f"{given}:", files.read_lines(given)
    else:
        name, lines = "set ", (x if isinstance(x, str) else " ".join(x) for x in given)
    sets: dict[str, list[str]] = {}  # By each of its words
    for number, line in enumerate(lines, 1):
        folded = unicode.fold(unicodedata.normalize("NFC", line.partition("# ")[0]))
        words = list(dict.fromkeys(re.findall(r'[^\s,;/|"]+', folded)))
        are_single = len(TOKENIZER.tokens(words)[0].offsets) == len(words)
        if len(words) == 1 or not are_single or any(sets.get(w, words) != words for w in words):
            raise CorpusError(
                f"{name}{number}: cannot use {quoted(line)}. A set has two or more single words, "
                "and a word belongs to one set."
            )
        sets |= dict.fromkeys(words, words)
    require_examples(len(sets), given)
    return [words for word, words in sets.items() if word == words[0]]


def _sentences(item: Doc | Sequence[str]) -> list[str]:
    if not isinstance(item, Doc):
        return [" ".join(item)]
    return [item.text] if item.bounds is None else [s.text for s in item.sentences]


def _running(texts: Iterable[str]) -> Iterator[str]:
    """Join a few lines at a time where one ends a sentence, so that some start in mid-text."""
    run: list[str] = []
    for text in texts:
        run.append(text)
        if len(run) == _JOINED or not _ENDS_SENTENCE.search(text[-5:]):
            yield " ".join(run)
            run = []
    yield from [" ".join(run)] * bool(run)


class _Passage(NamedTuple):
    """Some correct texts, worn down, and each of their tokens as it was written."""

    worn: Batch
    words: list[str]


def _passages(kind: type[Restorer], data: Any, reading: Reading) -> list[_Passage]:
    """A corpus gives its sentences, as plain text gives its lines."""
    items = raw_items(data, replace(reading, labelled=False))
    texts = (unicodedata.normalize("NFC", text) for item in items for text in _sentences(item))
    passages = []
    for some in batched(_running(texts), lambda text: len(text) + 16, BATCH_CHARACTERS):
        worn, whole = kind.worn(list(map(Doc, some))), "\0".join(some)
        passages.append(_Passage(worn, [whole[a:b] for a, b in worn.words.offsets.tolist()]))
    require_examples(len(passages), data)
    return passages


def _with_gold(kind: type[Restorer], targets: Targets, passage: _Passage) -> tuple[Uses, Ints]:
    """The uses of words that have several forms, and the column of each."""
    inputs, focus, groups = kind.uses(passage.worn, targets).uses
    has_choice = (targets.allowed.sum(axis=1) > 1)[groups]
    focus, groups = focus[has_choice], groups[has_choice]
    written = map(passage.words.__getitem__, focus.tolist())
    numbers, distinct = numbered(list(zip(groups.tolist(), written, strict=True)))
    columns = [kind.column(targets.senses[group], word) for group, word in distinct]
    return Uses(inputs, focus, groups), np.array(columns, np.int64)[numbers]


def _as_unknown(parts: list[tuple[Uses, Ints]]) -> Iterator[tuple[Uses, Ints]]:
    """Words that occur once also show how to treat those that never did."""
    once = np.bincount(np.concatenate([uses.groups for uses, _ in parts])) == 1
    for (inputs, focus, groups), gold in parts:
        rare = once[groups] & (gold < Capitals.mixed)
        yield Uses(inputs, focus[rare], 0 * groups[rare]), gold[rare]


def train(
    data: Any, *, reading: Reading, settings: Settings, credits: Iterable[str], dev: Any = None,
    restore: str | None = None, confusable: Sets | None = None, text_column: Any = None,
    learner: str = senses.LEARNER, features: Features | None = None,
    functions: Functions | None = None, gazetteer: Any = None, patterns: Any = None,
) -> Model:  # fmt: skip
    if restore is not None and confusable is not None:
        raise SpanwrightError("restore cannot be combined with confusable. Train a model for each.")
    named(
        "learner for plain text", learner, dict.fromkeys(x for x in senses.LEARNERS if x != "lesk")
    )
    kinds: dict[str, type[Restorer]] = {"accents": Accents, "capitals": Capitals}
    kind = Confusables if restore is None else named("way to restore", restore, kinds)
    reading, functions = options.with_text(reading, text_column), functions or {}
    sets = [] if confusable is None else _read_sets(confusable)
    resources = options.read_resources(gazetteer, patterns, None)
    templates = read_templates(features, functions, kind.templates + resources.default_templates())

    passages = _passages(kind, data, reading)
    counts = Counter(word for passage in passages for word in passage.words)
    if restore and not any(word.translate(kind.wear) != word for word in counts):
        raise CorpusError(f"the text has no {restore} to learn from. Give text that has them.")
    targets = kind.targets_of(counts, sets)
    recipe = senses.recipe_for(targets, templates, functions, resources)
    if recipe.columns:
        raise SpanwrightError(
            f"plain text has no column ${recipe.columns[0]}. Remove that template."
        )
    parts = [_with_gold(kind, targets, passage) for passage in passages]
    if sets and not any(len(gold) for _, gold in parts):
        raise CorpusError("the text has none of the confusable words. Give text that uses them.")
    parts += list(_as_unknown(parts)) if kind is Capitals else []
    held = [] if dev is None else _passages(kind, dev, reading)
    held_out = [_with_gold(kind, targets, passage) for passage in held]
    reader = ContextReader(recipe, targets, None, None)
    annotator = cast(Restorer, senses.learn(kind, reader, parts, held_out, learner, settings))
    annotator.info.pop("held_out_score", None)  # It counts only the words with several forms.
    annotator.info["restores"] = kind.kind
    annotator.info["dev_score"] = _evaluate(annotator, held).score if held else None
    return Model(TOKENIZER, [annotator], credits)


def _outcome(kind: str, form: str, right: str, worn: str) -> str:
    """A label for a report, which a list of every word would swamp."""
    if kind == Confusables.kind:
        return unicode.fold(form)
    return f"no {kind}" if form == worn else kind if form == right else f"other {kind}"


def _evaluate(annotator: Restorer, passages: Iterable[_Passage]) -> Report:
    """Over all words with letters; for confusable words, over those alone, with each one hidden."""
    sides: tuple[list[str], ...] = [], [], []  # Gold, predicted and most frequent
    for batch, words in passages:
        uses, worn = annotator.uses(batch, annotator.targets).uses, batch.words.column()
        focus, groups = uses.focus.tolist(), uses.groups.tolist()
        lettered = [t for t, word in enumerate(words) if any(map(str.isalpha, word))]
        judged = focus if isinstance(annotator, Confusables) else lettered
        chosen, usual = annotator.chances(uses).argmax(axis=1).tolist(), annotator.targets.usual
        versions = [words, list(worn), list(worn)]
        for t, group, column in zip(focus, groups, chosen, strict=True):
            versions[1][t] = annotator.spelled(group, column, worn[t])
            versions[2][t] = annotator.spelled(group, usual[group], worn[t])
        for side, forms in zip(sides, versions, strict=True):
            side.extend(_outcome(annotator.kind, forms[t], words[t], worn[t]) for t in judged)
    require_examples(len(sides[0]), None)
    report = senses.report(sides[0], sides[1])
    report.baseline = senses.report(sides[0], sides[2]).score
    report.gold_layer, report.predicted_layer = "text", annotator.layer
    return report


def evaluate(annotator: Restorer, data: Any, reading: Reading) -> Report:
    """Wear correct text down, restore it, and compare."""
    return _evaluate(annotator, _passages(type(annotator), data, reading))

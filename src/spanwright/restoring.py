"""Train and evaluate models that restore accents or capitals, or correct confusable words."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwright import files, options, senses, unicode
from spanwright.arrays import Ints, batched, numbered
from spanwright.corpora import raw_items, require_examples
from spanwright.doc import CORRECTIONS, Doc
from spanwright.errors import CorpusError, SpanwrightError, named, quoted
from spanwright.features.recipe import Features
from spanwright.features.templates import Functions
from spanwright.formats import Reading
from spanwright.learn.problem import Settings
from spanwright.metrics import Report
from spanwright.pipeline import Model
from spanwright.tasks.batch import BATCH_CHARACTERS
from spanwright.tasks.contexts import ContextReader, Uses
from spanwright.tasks.restore import TOKENIZER, Accents, Capitals, Confusables, Restorer
from spanwright.tasks.sense import Found
from spanwright.tasks.targets import Targets

Sets = files.PathLike | Iterable[Iterable[str]]


def _read_sets(given: Sets) -> list[list[str]]:
    """A file has a set on each line, its words parted by spaces, commas or slashes."""
    if isinstance(given, str | os.PathLike):
        lines = [
            (f"{given}:{n}", x)
            for n, x in enumerate(files.read_lines(given), 1)
            if not x.startswith("# ")
        ]
    else:
        lines = [
            (f"confusable[{n}]", x if isinstance(x, str) else " ".join(x))
            for n, x in enumerate(given)
        ]
    sets, seen = [], set()
    for where, line in lines:
        words = list(
            dict.fromkeys(
                re.findall(r'[^\s,;/|"]+', unicode.fold(unicodedata.normalize("NFC", line)))
            )
        )
        whole = len(TOKENIZER.tokens(words)[0].offsets) == len(words)
        if len(words) == 1 or not whole or (seen.intersection(words) and words not in sets):
            raise CorpusError(
                f"{where}: cannot use {quoted(line)}. A set has two or more single words, and a "
                "word belongs to one set."
            )
        sets += [words] * bool(words and words not in sets)
        seen.update(words)
    require_examples(len(sets), given)
    return sets


def _texts(data: Any, reading: Reading) -> list[list[Doc]]:
    """Plain text, a batch at a time. A corpus gives its sentences."""

    def each() -> Iterator[str]:
        for item in raw_items(data, reading):
            if not isinstance(item, Doc):
                yield " ".join(item)
            elif item.bounds is None:
                yield item.text
            else:
                yield from (sentence.text for sentence in item.sentences)

    docs = (Doc(unicodedata.normalize("NFC", text)) for text in each())
    found = list(batched(docs, lambda doc: len(doc.text) + 16, BATCH_CHARACTERS))
    require_examples(len(found), data)
    return found


def _words(kind: type[Restorer], docs: Sequence[Doc]) -> list[str]:
    """Every token, as it is written."""
    batch = kind.worn(docs)
    everything = np.arange(len(batch.offsets))
    return kind.written(
        docs, Found(Uses(batch, everything, everything.astype(np.int32)), batch.offsets)
    )


def _examples(
    kind: type[Restorer], targets: Targets, batches: Iterable[list[Doc]]
) -> Iterator[tuple[Uses, Ints, list[str]]]:
    """The uses of words that have several forms, with the column and the text of each."""
    has_choice = targets.allowed.sum(axis=1) > 1
    for docs in batches:
        found = kind.uses(kind.worn(docs), targets)
        batch, focus, groups = found.uses
        numbers, distinct = numbered(
            list(zip(groups.tolist(), kind.written(docs, found), strict=True))
        )
        gold = np.array([kind.column(targets.senses[g], word) for g, word in distinct], np.int64)[
            numbers
        ]
        open = has_choice[groups]
        owners = batch.doc_bounds.searchsorted(focus[open], "right") - 1
        yield (
            Uses(batch, focus[open], groups[open]),
            gold[open],
            [docs[n].text for n in owners.tolist()],
        )


def train(
    data: Any, *, reading: Reading, settings: Settings, credits: Iterable[str], dev: Any = None,
    restore: str | None = None, confusable: Sets | None = None, text_column: Any = None,
    learner: str = senses.LEARNER, features: Features | None = None,
    functions: Functions | None = None, gazetteer: Any = None, patterns: Any = None,
) -> Model:  # fmt: skip
    if restore is not None and confusable is not None:
        raise SpanwrightError("restore cannot be combined with confusable. Train a model for each.")
    named(
        "learner for plain text", learner, {k: x for k, x in senses.LEARNERS.items() if k != "lesk"}
    )
    kinds: dict[str, type[Restorer]] = {"accents": Accents, "capitals": Capitals}
    kind = Confusables if restore is None else named("way to restore", restore, kinds)
    reading = replace(reading, labelled=False, text=next(iter(options.listed(text_column)), None))
    sets, batches = [] if confusable is None else _read_sets(confusable), _texts(data, reading)
    counts = Counter(word for docs in batches for word in _words(kind, docs))
    if kind is not Confusables and all(word.translate(kind.wear) == word for word in counts):
        raise CorpusError(
            f"the text has no {restore} to learn from. Give text that is written with them."
        )
    targets = kind.targets_of(counts, sets)
    resources = options.read_resources(gazetteer, patterns, None)
    recipe = senses.recipe_for(targets, features, functions or {}, kind.templates, resources, False)

    parts = list(_examples(kind, targets, batches))
    if kind is Capitals:  # Words that occur once also show how to treat those that never did.
        once = np.bincount(np.concatenate([uses.groups for uses, *_ in parts])) == 1
        for (batch, focus, groups), gold, texts in list(parts):
            rare = np.flatnonzero(once[groups] & (gold < 3))
            parts.append(
                (Uses(batch, focus[rare], 0 * groups[rare]), gold[rare], [texts[n] for n in rare])
            )
    keys, _ = numbered([text for *_, texts in parts for text in texts])
    if kind is Confusables and not len(keys):
        raise CorpusError("the text has none of the confusable words. Give text that uses them.")
    held = [] if dev is None else _texts(dev, reading)
    parts += _examples(kind, targets, held)
    annotator = senses.learn(
        kind, ContextReader(recipe, targets, None, None), [uses for uses, *_ in parts],
        np.concatenate([gold for _, gold, _ in parts]), keys, learner, settings, CORRECTIONS,
    )  # fmt: skip
    assert isinstance(annotator, Restorer)
    annotator.info |= {
        "restores": kind.kind,
        "dev_score": _evaluate(annotator, held).score if held else None,
    }
    annotator.info.pop("held_out_score", None)  # It would count only the ambiguous words.
    return Model(TOKENIZER, [annotator], credits)


def _evaluate(annotator: Restorer, batches: Iterable[list[Doc]]) -> Report:
    """Over all words with letters; for confusable words, over those alone, with each one hidden."""
    gold, given, usual = [], [], []
    for docs in batches:
        kind, words = type(annotator), _words(type(annotator), docs)
        found = kind.uses(kind.worn(docs), annotator.targets)
        focus, groups = found.uses.focus.tolist(), found.uses.groups.tolist()
        worn = [word.translate(kind.wear) for word in words]
        judged = (
            focus
            if kind is Confusables
            else [t for t, word in enumerate(words) if any(map(str.isalpha, word))]
        )
        columns = annotator.chances(found.uses).argmax(axis=1).tolist()
        for side, chosen in (given, columns), (usual, [annotator.targets.usual[g] for g in groups]):
            restored = list(worn)
            for t, group, column in zip(focus, groups, chosen, strict=True):
                restored[t] = annotator.spelled(group, column, worn[t])
            side += [_outcome(restored[t], words[t], worn[t], kind) for t in judged]
        gold += [_outcome(words[t], words[t], worn[t], kind) for t in judged]
    require_examples(len(gold), None)
    report = senses.report(gold, given)
    report.baseline = senses.report(gold, usual).score
    report.gold_layer, report.predicted_layer = "text", annotator.layer
    return report


def _outcome(form: str, right: str, worn: str, kind: type[Restorer]) -> str:
    """A label for a report, which a list of every word would swamp."""
    if kind is Confusables:
        return unicode.fold(form)
    return (
        f"no {kind.kind}" if form == worn else kind.kind if form == right else f"other {kind.kind}"
    )


def evaluate(annotator: Restorer, data: Any, reading: Reading) -> Report:
    """Wear correct text down, restore it, and compare."""
    return _evaluate(annotator, _texts(data, replace(reading, labelled=False)))

"""Train the annotators of lemmas and of morphological features, given taggers for them to read."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.errors import CorpusError
from spanwright.features.extract import Extraction
from spanwright.features.plan import Plan
from spanwright.index import Index
from spanwright.jobs.jackknife import Sentences
from spanwright.jobs.lemma_scores import BLANK, report, require_values
from spanwright.learn.problem import Settings
from spanwright.learn.ranking import NO_PART, Items, Menus, Ranking, Schedule, Tallies, fit, propose
from spanwright.simd import LANES, padded, rows
from spanwright.strings import Strings
from spanwright.tasks import lists
from spanwright.tasks.base import Lists
from spanwright.tasks.inventories import Inventory, with_tags
from spanwright.tasks.lookup import Lookup, Tagged, plan_of
from spanwright.tasks.ranker import ENOUGH, FeatureTagger, Lemmatiser, Ranker
from spanwright.tasks.tag import Tagger
from spanwright.weights import MAX_WEIGHT_BYTES, Weights

R = TypeVar("R", bound=Ranker)

# The keys that propose labels. {first} joins the first tagger's tag, and {all} those of all.
_WORD_KEYS = ("word[0]{all}", "word[0]", "lower[0]{first}", "lower[0]")
_ENDING_KEYS = (
    "suffix4[0]{first}", "suffix3[0]{all}", "suffix2[0]{first}", "suffix1[0]{all}", "suffix3[0]",
    "prefix2[0] & suffix1[0]{first}", "case[0]{all}",
)  # fmt: skip
_TEMPLATES = """
bias
lower[-2..2]
shape[-1..1]
prefix2[0]
suffix1[0]
suffix2[0]
suffix3[0]
suffix4[0]
lower[0]{first}
case[0]{all}
suffix2[0]{first}
case[0] & case[-1]{first}
lower[-1] & lower[0]
lower[0] & lower[1]
"""
_MORE_TEMPLATES = {
    "lemma": """
suffix5[0]
pattern[0]{first}
case[0] & length[0]
case[0] & case[1]{first}
case[-2] & case[-1] & case[0]
case[0] & case[1] & case[2]
""",
    "feats": """
lower[-3]
lower[-1]{all}
suffix1[-2,-1,1]
suffix2[-1,1]
""",
}
_TAG_TEMPLATES = """
$tag1[-1] & $tag1[0]
$tag1[0] & $tag1[1]
lower[0] & $tag1[1]
${last}[-2,-1,1,2]
"""
_LISTED = 8  # Labels that a key proposes
_COLUMNS = {"lemma": 48, "feats": 80}  # For parts. The rarer parts share the second half.
_SCHEDULE = Schedule(passes=6, rate=0.08, hint_rate=0.5, dropout=0.3, trust_share=0.5)
_LEAST = 3  # Rarer features count as unknown.
_TRUST = 3.0, 0.5  # The first weights of the hints of words, and of endings
_FOLDS = 10
_STEP = 1 / 32


def lemmatiser(
    words: Sentences, lemmas: Sentences, taggers: Sequence[Tagger], tags: Sequence[Ids],
    settings: Settings, dev: tuple[Sentences, Sentences] | None = None,
) -> Lemmatiser:  # fmt: skip
    """`tags` has each tagger's jackknifed tags of all the words. The coarsest tagger comes first.

    Words whose lemma is blank are only context. `dev` is only scored.
    """
    return _train(Lemmatiser, words, lemmas, taggers, tags, settings, dev)


def feature_tagger(
    words: Sentences, feats: Sentences, taggers: Sequence[Tagger], tags: Sequence[Ids],
    settings: Settings, dev: tuple[Sentences, Sentences] | None = None,
) -> FeatureTagger:  # fmt: skip
    """The same for values such as `Case=Nom|Number=Plur`, of which a blank is one."""
    return _train(FeatureTagger, words, feats, taggers, tags, settings, dev)


def _plans(kind: str, taggers: int) -> tuple[Plan, Plan]:
    """Those of the keys and of the features."""
    joined = [f" & $tag{number + 1}[0]" for number in range(taggers)]
    names = {"first": "".join(joined[:1]), "all": "".join(joined), "last": f"tag{taggers}"}
    keys = [key.format(**names) for key in _WORD_KEYS + _ENDING_KEYS]
    features = _TEMPLATES + _TAG_TEMPLATES * bool(taggers) + _MORE_TEMPLATES[kind]
    if not taggers:  # A template counts once, and the word alone must be the second key.
        keys[0] = "word[0] & length[0]"
    return plan_of(keys, taggers), plan_of(features.format(**names).splitlines(), taggers)


def _are_words(keys: Plan) -> list[bool]:
    return [t.atoms[0].attribute.name in ("word", "lower") for t in keys.templates]


class _Cases(NamedTuple):
    """Each distinct type and value in each fold: a run of the corpus."""

    words: Strings
    tags: Ids
    values: Strings
    labels: Ints
    keys: Ids  # (cases, K)
    amounts: Ints  # (cases, K) what each counts for with each of its keys
    folds: Ints

    def take(self, which: Flags) -> "_Cases":
        some = np.flatnonzero(which)
        return _Cases(
            self.words.take(some), self.tags[some], self.values.take(some), self.labels[some],
            self.keys[some], self.amounts[some], self.folds[some],
        )  # fmt: skip

    def tallies(self, key_count: int) -> Tallies:
        labels = self.labels.repeat(self.keys.shape[1])
        return Tallies.of(self.keys.ravel(), labels, self.amounts.ravel(), key_count, _LISTED)


def _cases(
    kind: type[Ranker], plan: Plan, tagged: Tagged, places: Ints, values: Strings
) -> tuple[_Cases, Ints, Inventory, Lookup]:
    """From the tokens at `places`: the cases, which one each token is, the labels and the keys."""
    folds, types = np.arange(len(places)) * _FOLDS // len(places), tagged.tokens[places]
    ids, first = Index(len(tagged.tags)).add(with_tags(with_tags(values.hashes(), types), folds))
    case_of, types = ids - np.int64(1), types[first]
    words, values = tagged.words.take(types).packed(), values.take(first).packed()
    inventory, labels = kind.inventory_class.learn(words, values)
    found = Extraction(plan, tagged.types, types, np.array([0, len(types)]), len(types), 1 << 31)
    keys = Lookup(plan, found.table(np.ones(len(found.counts), np.bool_)))
    # Whole words count every use. Endings count each case once, as new words are rare ones.
    amounts = np.where(_are_words(plan), np.bincount(case_of)[:, None], 1)
    cases = _Cases(words, tagged.tags[types], values, labels, found.features, amounts, folds[first])
    return cases, case_of, inventory, keys


def _menus(cases: _Cases, inventory: Inventory, key_count: int) -> Menus:
    """Each fold gets its menus from the others, so they are as wrong as on new text."""
    parts = []
    for fold in np.unique(cases.folds).tolist():
        mine, rest = cases.take(cases.folds == fold), cases.take(cases.folds != fold)
        menus = propose(rest.tallies(key_count), mine.keys, len(inventory), ENOUGH)
        parts.append(inventory.knowing(rest.values, rest.tags).vetted(menus, mine.words, mine.tags))
    return Menus.joined(parts)


def _columns(parts: list[list[str]], labels: Ints, most: int) -> tuple[Ids, list[str]]:
    """Each label's columns, and the names of the parts that have one to themselves."""
    uses = Counter[str]()
    for names, count in zip(parts, np.bincount(labels, minlength=len(parts)).tolist(), strict=True):
        uses.update(dict.fromkeys(names, count))
    ranked, own = [name for name, _ in uses.most_common()], most // 2
    column = {name: n if n < most else own + n % (most - own) for n, name in enumerate(ranked)}
    table = np.full((len(parts), max(map(len, parts))), NO_PART, np.int32)
    for row, names in zip(table, parts, strict=True):
        row[: len(names)] = [column[name] for name in names]
    return table, ranked[:own]


def _prior(keys: Plan) -> Floats:
    """Hints are trusted from the start: in a list of distinct words, no fold shows their worth."""
    trust = rows(1, LANES)
    trust[0, : len(keys.templates)] = np.where(_are_words(keys), *_TRUST)
    return trust


def _fit(
    plan: Plan, tagged: Tagged, focus: Ints, gold: Ints, menus: Menus, parts: Ids, trust: Floats,
    seed: int,
) -> tuple[Lookup, Weights]:  # fmt: skip
    """Teach the tokens in `focus` to prefer their `gold` entries. `trust` learns in place."""
    columns = padded(int(parts.max()) + 1) + LANES
    found = Extraction(
        plan, tagged.types, tagged.tokens, tagged.bounds, len(focus),
        MAX_WEIGHT_BYTES // (4 * columns), _LEAST, focus,
    )  # fmt: skip
    kept: Flags = np.bincount(found.features.ravel(), minlength=len(found.counts)) >= _LEAST
    kept[: len(plan.templates)] = True
    renumbered = np.cumsum(kept, dtype=np.int32) - 1
    features = np.where(kept[found.features], renumbered[found.features], found.fallbacks)
    ranking = Ranking(parts, rows(int(kept.sum()), columns), trust)
    fit(Items(features, menus.owners[gold]), gold, found.fallbacks, menus, ranking, _SCHEDULE, seed)
    weights, used = Weights.rounded(ranking.weights, columns, _STEP).pruned(len(plan.templates))
    kept[kept.copy()] = used
    return Lookup(plan, found.table(kept)), weights


def _checked(words: Sentences, values: Sentences, name: str) -> tuple[Strings, Strings, Ints]:
    sentences = lists.as_lists(words, "sentences")
    tokens, bounds = lists.to_tokens(sentences, None, ())
    given = lists.to_strings({name: lists.matching(values, name, sentences)}, bounds)
    for token in np.flatnonzero(np.diff(given.offsets) == 0)[:1].tolist():
        raise CorpusError(f"{lists.place(name, bounds, token)} is empty. Write {BLANK!r} for none.")
    return tokens, given, bounds


def _train(
    kind: type[R], sentences: Sentences, values: Sentences, taggers: Sequence[Tagger],
    tags: Sequence[Ids], settings: Settings, dev: tuple[Sentences, Sentences] | None,
) -> R:  # fmt: skip
    words, given, bounds = _checked(sentences, values, "labels")
    require_values(chain(*values), "lemmas" if kind is Lemmatiser else "features", "the labels")
    key_plan, plan = _plans(kind.kind, len(taggers))
    tagged = Tagged.of(words, bounds, tags, [Strings.of(t.states) for t in taggers], key_plan)

    is_blank = (given.hashes() == Strings.of([BLANK]).hashes()) & (kind is Lemmatiser)
    places = np.flatnonzero(~is_blank)
    cases, case_of, inventory, keys = _cases(kind, key_plan, tagged, places, given.take(places))
    menus = _menus(cases, inventory, keys.table.row_count)

    # Tokens have something to teach if their menu has the right entry, and others.
    owners, gold = menus.owners, np.full(len(cases.labels), -1)
    offered = inventory.spell(cases.words.take(owners), menus.labels)
    right = offered.hashes() == cases.values.hashes()[owners]
    gold[owners[right]] = np.flatnonzero(right)
    teaches = ((gold >= 0) & (menus.sizes > 1))[case_of]
    parts, names = _columns(inventory.parts(), cases.labels, _COLUMNS[kind.kind])
    trust = _prior(key_plan)
    features, weights = _fit(
        plan, tagged, places[teaches], gold[case_of[teaches]], menus, parts, trust, settings.seed
    )
    info = {
        "seed": settings.seed, "sentences": int(np.count_nonzero(np.diff(bounds))),
        "tokens": int(bounds[-1]), "labels": len(inventory), "passes": _SCHEDULE.passes,
        "tags": [tagger.layer for tagger in taggers], "column": kind.default_layer,
        "scheme": None, "dev_score": None,
    }  # fmt: skip
    ranker = kind(
        kind.default_layer, list(taggers), inventory.knowing(cases.values, cases.tags), keys,
        cases.tallies(keys.table.row_count), features, parts, names, weights, trust, info,
    )  # fmt: skip
    if dev is not None:
        _, wanted, edges = _checked(*dev, "dev labels")
        predicted = list(chain(*ranker.predict(Lists(dev[0]))))
        info["dev_score"] = report(kind.task, wanted.column(), predicted, edges).score
    return ranker

"""Learn a Resolver from parsed text and its gold mentions."""

from collections import Counter
from dataclasses import replace

import numpy as np

from spanwright.arrays import Flags, Floats, Ints, runs
from spanwright.features.known_tuples import KnownTuples
from spanwright.learn.candidate_scorer import CandidateScorer
from spanwright.learn.candidates import Schedule, add_up, fit
from spanwright.parsing.words import Words
from spanwright.tasks.batch import Batch
from spanwright.tasks.coref import mentions, templates
from spanwright.tasks.coref.annotator import Gold
from spanwright.tasks.coref.meanings import Meanings
from spanwright.tasks.coref.mentions import Edges, Heads
from spanwright.tasks.coref.pairs import NEW, Pairs
from spanwright.tasks.coref.resolver import LEAST_CHANCE, Resolver
from spanwright.tasks.coref.text import MAX_PRONOUNS, Syntax, Text, Vocabulary
from spanwright.tasks.parser import Parser

_HEADS = Schedule(passes=3, rate=0.05, dropout=0.1, least=3, refusing=True)
_EDGES = Schedule(passes=4, rate=0.05, dropout=0.2, least=3)
_PAIRS = Schedule(passes=4, rate=0.05, dropout=0.2, least=5)
_FALSE_NEW, _FALSE_LINK, _WRONG_LINK = 2.0, 0.1, 1.0  # What each mistake costs
_CLUSTERS, _HARDLY = 15, 0.02
_FOLDS = 4
_PASSAGES = 200  # A word's frequency is the number of these parts of the data that it is in.
_ENOUGH = 5000  # Groups that a pass should have; less data gets more passes.


def _passages(batch: Batch) -> Ints:
    """Each word's. They are whole documents, if there are enough of those."""
    bounds = batch.doc_bounds if len(batch.docs) >= 20 else batch.bounds
    owners = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
    return owners * min(_PASSAGES, len(bounds) - 1) // (len(bounds) - 1)


def _vocabulary(parser: Parser, batch: Batch, syntax: Syntax, gold: Gold, seed: int) -> Vocabulary:
    """Words that recur in one passage only would teach nothing about other texts."""
    passages, forms = _passages(batch), batch.words.distinct()[0]
    once = np.unique(forms * _PASSAGES + passages, return_index=True)[1]
    words = Words.of(batch.words.take(np.sort(once)))
    ids, alone = (
        words.ids(batch.words)[0].astype(np.int64),
        gold.starts[gold.ends - gold.starts == 1],
    )
    spread = np.unique(ids[alone] * _PASSAGES + passages[alone]) // _PASSAGES
    uses, lone, spread = (np.bincount(x, minlength=words.count) for x in (ids, ids[alone], spread))
    spread *= (4 * lone > uses) & (spread >= max(2, spread.max() // 20))
    spread[:2] = spread[2 + len(words.words.offsets) :] = 0  # Unknown words
    pronouns = np.argsort(-spread, kind="stable")[: min(MAX_PRONOUNS, np.count_nonzero(spread))]
    meanings = Meanings.learn(parser, batch.words.take(gold.ends - 1).distinct()[1], seed)
    plain = Vocabulary(parser, words, pronouns, meanings, 0)
    return replace(plain, joining=_joining(Text(batch, syntax, plain), gold))


def _joining(text: Text, gold: Gold) -> int:
    """The relation that most often parts two mentions with one head, or 0."""
    heads = mentions.heads_of(text, gold.starts, gold.ends).words
    order, counts = np.lexsort((gold.ends, heads)), Counter[int]()
    for n in np.flatnonzero(np.diff(heads[order]) == 0).tolist():
        added = slice(*gold.ends[order[n : n + 2]])
        direct = (text.heads[added] == heads[order[n]]) & (text["content"][added] > 0)
        counts.update(text["relation"][added][direct][:1].tolist())
    return counts.most_common(1)[0][0] if counts else 0


def _clashes(text: Text, gold: Gold) -> Flags:
    """The pronouns that are each in many clusters, but hardly ever in the same one."""
    held = np.zeros((gold.clusters.max() + 1, len(text.vocabulary.pronouns) + 1), np.float32)
    alone = gold.ends - gold.starts == 1
    held[gold.clusters[alone], text["pronoun"][gold.starts[alone]]], held[:, 0] = 1, 0
    together = held.T @ held
    fewer = np.minimum.outer(together.diagonal(), together.diagonal())
    return np.array((fewer >= _CLUSTERS) & (together <= _HARDLY * fewer))


def _paced(schedule: Schedule, groups: int) -> Schedule:
    if groups >= _ENOUGH:
        return schedule
    return schedule._replace(passes=schedule.passes * min(10, _ENOUGH // max(groups, 1)), least=1)


def _matched(heads: Heads, right: Heads, gold: Gold) -> Ints:
    """The gold mention on each head, or -1. Of several, it is the longest."""
    order, found = np.argsort(gold.ends - gold.starts, kind="stable"), np.full(len(heads.words), -1)
    places = (2 * heads.words + heads.wide).searchsorted(2 * right.words + right.wide)
    found[places[order]] = order
    return found


def _learn_heads(
    text: Text, heads: Heads, costs: Floats, folds: Ints, seed: int
) -> tuple[CandidateScorer, Floats]:
    """With each head's chance under weights that were learned without its fold."""
    tuples, atoms = text.vocabulary.tuples(templates.HEADS), mentions.head_atoms(text, heads)
    schedule, bounds = _paced(_HEADS, len(atoms)), np.arange(len(atoms) + 1)
    known, scores = KnownTuples.of(tuples, atoms, schedule.least), np.zeros_like(costs)
    rows = known.rows(atoms)
    for fold in range(_FOLDS):
        rest, held = folds != fold, np.empty(np.count_nonzero(folds == fold), np.float32)
        weights = fit(
            rows[rest], known.row_count, bounds[: rest.sum() + 1], costs[rest], schedule, seed
        )
        add_up(rows[~rest], weights, held)
        scores[~rest] = held
    scorer = CandidateScorer.learn(tuples, atoms, bounds, costs, schedule, seed)
    return scorer, mentions.chances_of(scores)


def _learn_edges(text: Text, heads: Heads, starts: Ints, ends: Ints, seed: int) -> CandidateScorer:
    edges, tuples = Edges.of(text, heads), text.vocabulary.tuples(templates.EDGES)
    right = np.stack([starts, ends - 1], 1).ravel().repeat(np.diff(edges.bounds))
    costs, schedule = (edges.words != right).astype(np.float32), _paced(_EDGES, 2 * len(starts))
    return CandidateScorer.learn(tuples, edges.atoms, edges.bounds, costs, schedule, seed)


def _learn_antecedents(text: Text, pairs: Pairs, clusters: Ints, seed: int) -> CandidateScorer:
    """A mention in the cluster 0 is not in the gold data."""
    is_new, tuples = pairs.earlier == NEW, text.vocabulary.tuples(templates.PAIRS)
    right = (
        ~is_new & (clusters[pairs.later] == clusters[pairs.earlier]) & (clusters[pairs.later] > 0)
    )
    has_antecedent = np.logical_or.reduceat(right, pairs.bounds[:-1])[pairs.later]
    costs = np.select(
        [right, is_new, has_antecedent], [0, _FALSE_NEW * has_antecedent, _WRONG_LINK], _FALSE_LINK
    ).astype(np.float32)
    atoms = np.empty((len(costs), len(text.vocabulary.sizes(templates.PAIRS))), np.int32)
    for first, last in runs(pairs.bounds, 1 << 14):
        atoms[pairs.bounds[first] : pairs.bounds[last]] = pairs.atoms(first, last)
    schedule = _paced(_PAIRS, len(clusters))
    return CandidateScorer.learn(tuples, atoms, pairs.bounds, costs, schedule, seed)


def learn(
    parser: Parser, batch: Batch, syntax: Syntax, gold: Gold, singletons: bool, seed: int
) -> Resolver:
    vocabulary = _vocabulary(parser, batch, syntax, gold, seed)
    text = Text(batch, syntax, vocabulary)
    heads = mentions.possible_heads(text)
    matched = _matched(heads, mentions.heads_of(text, gold.starts, gold.ends), gold)
    real, folds = matched >= 0, _passages(batch)[heads.words] % _FOLDS
    of_heads, chances = _learn_heads(text, heads, np.float32(1e-6) * ~real, folds, seed)
    starts, ends = gold.starts[matched[real]], gold.ends[matched[real]]
    of_edges = _learn_edges(text, heads.take(real), starts, ends, seed)
    likely = (chances > LEAST_CHANCE) | (real & (len(matched) < _ENOUGH))
    found = mentions.with_edges(text, heads.take(likely), chances[likely], of_edges)
    order = found.order()
    clusters = np.append(gold.clusters, 0)[matched[likely][order]]
    of_pairs = _learn_antecedents(text, Pairs(text, found.take(order)), clusters, seed)
    return Resolver(vocabulary, of_heads, of_edges, of_pairs, _clashes(text, gold), singletons)

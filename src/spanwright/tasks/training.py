"""From a corpus to trained annotators: find the features, run a learner, and keep its weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from spanwright.arrays import Flags, Floats, Ids, Ints
from spanwright.errors import CorpusError
from spanwright.features.extract import MIN_JOINT_COUNT, Extraction
from spanwright.features.plan import Plan
from spanwright.features.recipe import Recipe
from spanwright.features.scorer import Scorer
from spanwright.learn import LEARNERS
from spanwright.learn.graph import Skips, graph_crf
from spanwright.learn.linear import Items
from spanwright.learn.problem import UNKNOWN, Features, Fit, Problem, Settings
from spanwright.neural.design import Design
from spanwright.strings import Strings
from spanwright.tasks import neural_training
from spanwright.tasks.calibration import calibrated
from spanwright.tasks.corpus import Corpus
from spanwright.tasks.lexicon import Lexicon
from spanwright.tasks.network import MAX_LABELS, MAX_PAIRWISE_LABELS, Layer, Network, skip_edges
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.weights import MAX_WEIGHT_BYTES, Weights, dense_width

_PROBES = 50
_NEURAL_TEMPERATURES = 1.5, 1.9
_Trained = tuple[list[Layer], list[Floats], int]  # With their ties, and the passes


@dataclass
class Goal:
    """One layer to learn. All the goals of a job have the same tokens."""

    kind: type[SequenceAnnotator]
    corpus: Corpus
    dev: Corpus | None


@dataclass
class Job:
    goals: list[Goal]
    recipe: Recipe
    learner: str
    settings: Settings
    skip_chain: bool = False
    start: SequenceAnnotator | None = None
    dictionary: Mapping[str, Sequence[str]] | None = None
    design: Design | None = None  # Of a neural learner


def train(job: Job) -> list[SequenceAnnotator]:
    known = (
        job.start.states
        if job.start
        else sorted({x for tags in (job.dictionary or {}).values() for x in tags})
    )
    golds, states = zip(*(goal.kind.encode(goal.corpus, known) for goal in job.goals), strict=True)
    limit = MAX_PAIRWISE_LABELS if job.recipe.pair_plan or job.settings.trigrams else MAX_LABELS
    if len(most := max(states, key=len)) > limit:
        raise CorpusError(
            f"there are {len(most):,} different labels, such as {', '.join(most[-3:])}, "
            f"but the limit is {limit:,}. If this is the wrong column, use --label."
        )
    return assembled(job, golds, states, (_neural if job.design else _linear)(job, golds, states))


def assembled(
    job: Job, golds: Sequence[Ids], states: Sequence[list[str]], trained: _Trained
) -> list[SequenceAnnotator]:
    """An annotator for each of the trained layers."""
    (layers, ties, passes), corpus = trained, job.goals[0].corpus
    positions, words = corpus.types.only(0).distinct()
    probes = words.take(slice(None, None, 1 + len(words.offsets) // _PROBES))
    network, annotators = Network(job.recipe, layers, ties, probes), []
    for place, (goal, gold, names) in enumerate(zip(job.goals, golds, states, strict=True)):
        lexicon = Lexicon.count(words, positions[corpus.tokens], gold)
        if job.start:
            lexicon = lexicon.extended(job.start.lexicon, _places(job.start.states, names))
        info = about(job.learner, job.settings, goal.corpus, passes)
        info |= job.design.info() if job.design else {}
        layer = (goal.kind.task == "tag" and goal.corpus.layer) or goal.kind.default_layer
        usual = _NEURAL_TEMPERATURES if job.design else LEARNERS[job.learner].temperatures
        temperature = usual[goal.kind.task == "spans"]
        annotator = goal.kind(
            job.start.layer if job.start else layer,
            names,
            network,
            place,
            lexicon,
            info,
            temperature,
        )
        annotator.decoding = job.start.decoding if job.start else annotator.decoding
        annotators.append(calibrated(annotator, goal.dev) if goal.dev else annotator)
    return annotators


def _linear(job: Job, golds: Sequence[Ids], states: Sequence[list[str]]) -> _Trained:
    found, pairs, fits = _learn(job, golds, states)
    layers = [
        Layer(
            _scorer(job.recipe.plan, found, fit, len(names), job.start, names),
            fit.transitions, fit.local, trigrams=fit.trigrams,
        )
        for fit, names in zip(fits, states, strict=True)
    ]  # fmt: skip
    if pairs and job.recipe.pair_plan and (weights := fits[0].pair_weights) is not None:
        layers[0].pair_scorer = _scorer(
            job.recipe.pair_plan, pairs, replace(fits[0], weights=weights), len(states[0]) ** 2
        )
    return layers, fits[-1].ties, fits[-1].passes


def _neural(job: Job, golds: Sequence[Ids], states: Sequence[list[str]]) -> _Trained:
    assert job.design
    goals = [
        neural_training.Goal(goal.kind.allowed(names), gold, _judge(goal, names))
        for goal, gold, names in zip(job.goals, golds, states, strict=True)
    ]
    corpus, dev = job.goals[0].corpus, job.goals[0].dev
    layers, passes = neural_training.learn(job.design, job.settings, corpus, dev, goals)
    return layers, [], passes


def about(learner: str, settings: Settings, corpus: Corpus, passes: int) -> dict[str, Any]:
    """What a model records of its training."""
    return {
        "learner": learner,
        "settings": {k: v for k, v in asdict(settings).items() if k != "threads"},
        "sentences": len(corpus.bounds) - 1,
        "tokens": len(corpus.tokens),
        "passes": passes,
        "column": corpus.column,
        "scheme": corpus.scheme,
        "dev_score": None,
    }


def _earlier(start: SequenceAnnotator) -> Scorer:
    if not isinstance(start.model.scorer, Scorer):
        raise CorpusError("the model to start from reads CRFsuite data files. Give it those.")
    return start.model.scorer


def _places(some: list[str], states: list[str]) -> Ints:
    return np.array(list(map(states.index, some)))


def _learn(
    job: Job, golds: Sequence[Ids], states: Sequence[list[str]]
) -> tuple[Extraction, Extraction | None, list[Fit]]:
    corpus, dev = job.goals[0].corpus, job.goals[0].dev
    whole = corpus.followed_by(dev) if dev else corpus
    types, tokens = whole.types, whole.tokens
    if job.recipe.derives:
        tokens, types = job.recipe.complete(
            types.take(tokens), whole.bounds, whole.doc_bounds
        ).distinct()

    def extract(plan: Plan, width: int) -> tuple[Extraction, Features]:
        found = Extraction(
            plan, plan.attributes.complete(types), tokens, whole.bounds, len(corpus.tokens),
            MAX_WEIGHT_BYTES // (4 * width), 1 if job.start else MIN_JOINT_COUNT,
        )  # fmt: skip
        items = Items(found.features, found.vector_ids, found.vectors)
        del found.features  # The largest array: it goes when the learner is done.
        return found, Features(items, found.counts, found.fallbacks)

    found, features = extract(job.recipe.plan, sum(dense_width(len(names)) for names in states))
    # Only the ratios of weights count: the learners' rates and penalties suit a mean of 1.
    importance = corpus.importance / corpus.importance[corpus.importance > 0].mean()
    problems = [
        Problem(
            features, corpus.bounds, gold, importance, goal.kind.allowed(names),
            goal.kind.costs(names, gold), dev.bounds if dev else None, _judge(goal, names),
        )
        for goal, gold, names in zip(job.goals, golds, states, strict=True)
    ]  # fmt: skip
    last, pairs, skips = problems[-1], None, None
    if job.recipe.pair_plan:
        pairs, last.pair_features = extract(job.recipe.pair_plan, last.labels**2)
    if job.start:
        last.start = _starting_point(job.start, found, states[-1], last)
    if job.dictionary:
        last.options = _options(job.dictionary, types, states[-1])[tokens[: len(last.gold)]]
    if job.skip_chain:
        earlier = skip_edges(types.only(0).take(tokens), whole.doc_bounds)
        skips = Skips(corpus.bounds.searchsorted(corpus.doc_bounds), earlier)
    if job.learner == "crf" and (pairs or skips or problems[1:] or (last.gold == UNKNOWN).any()):
        return found, pairs, graph_crf(problems, job.settings, skips)
    return found, pairs, [LEARNERS[job.learner].fit(last, job.settings)]


def _judge(goal: Goal, states: list[str]) -> Callable[[Ids], float] | None:
    dev = goal.dev
    return (lambda path: goal.kind.check(dev, path, states)[-1]) if dev else None


def _options(dictionary: Mapping[str, Sequence[str]], types: Strings, states: list[str]) -> Flags:
    """The labels that each word may have: those listed for it, or for its lower case, or all."""
    options = np.ones((len(types.offsets), len(states)), np.bool_)
    for row, word in zip(options, types.column(), strict=True):
        if listed := dictionary.get(word) or dictionary.get(word.lower()):
            row[:] = [state in listed for state in states]
    return options


def _relabelled(weights: Floats, old: list[str], states: list[str]) -> Floats:
    """Weights for the old states, in the columns of the new ones."""
    wider = np.zeros((len(weights), len(states)), np.float32)
    wider[:, _places(old, states)] = weights
    return wider


def _starting_point(
    start: SequenceAnnotator, found: Extraction, states: list[str], problem: Problem
) -> Fit:
    scorer = _earlier(start)
    rows = found.table(np.ones(len(found.counts), np.bool_)).rows_in(scorer.table)
    weights = (
        _relabelled(scorer.weights.to_array()[rows], start.states, states) * (rows >= 0)[:, None]
    )
    vectors = (
        np.zeros((0, len(start.states)), np.float32)
        if scorer.vector_weights is None
        else scorer.vector_weights
    )
    transitions = np.zeros((len(states),) * 2, np.float32)
    places = _places(start.states, states)
    transitions[np.ix_(places, places)] = np.nan_to_num(start.model.transitions[:-1, :-1], neginf=0)
    vectors = _relabelled(vectors.reshape(-1, len(start.states)), start.states, states)
    return Fit(weights, vectors, problem.transitions(transitions))


def _scorer(
    plan: Plan, found: Extraction, fit: Fit, labels: int, start: SequenceAnnotator | None = None,
    states: Sequence[str] = (),
) -> Scorer:  # fmt: skip
    """Keep the features that have weights, and those of an earlier model that were not seen."""
    weights = (
        Weights.exact(fit.weights, labels) if fit.exact else Weights.rounded(fit.weights, labels)
    )
    fit.weights = fit.weights[:0].copy()  # Frees them.
    weights, used = weights.pruned(len(plan.templates))
    table = found.table(used)
    if start:
        old = _earlier(start)
        table, rows = table.union(old.table)
        both = np.concatenate(
            [weights.to_array(), _relabelled(old.weights.to_array(), start.states, list(states))]
        )
        weights = Weights.exact(both[rows], labels)
    if plan.vectors is None:
        return Scorer(plan, table, weights)
    vector_weights = Weights.exact(fit.vector_weights, labels).to_array()
    return Scorer(plan, table, weights, vector_weights.reshape(-1, plan.vectors.size, labels))

"""Take a chain's decisions apart into named features and transitions."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from spanwright.arrays import Floats, Ids, Ints, bounds_of
from spanwright.decode.automaton import NO_PAIRS
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.explanation import Decision, Evidence, Strongest
from spanwright.features.listed import Listing
from spanwright.features.listed_scorer import ListedScorer
from spanwright.features.scorer import Scorer
from spanwright.schemes import TokenSpan
from spanwright.tasks.batch import Batch
from spanwright.tasks.network import Inputs, Scores
from spanwright.tasks.neural_scorer import NeuralScorer, NeuralTerms

if TYPE_CHECKING:
    from spanwright.tasks.sequence import SequenceAnnotator

MAX_SENTENCE = 1000  # Tokens. Each decision searches its sentence again.
_DOUBT = 0.9  # A word outside all spans is explained if the model is less sure than this.


class _Terms:
    """The named terms that a Scorer adds up at each token."""

    def __init__(self, scorer: Scorer, inputs: Inputs) -> None:
        self._scorer, self._starts = scorer, bounds_of(scorer.weights.sizes)
        self._rows, self._vectors = scorer.evidence(inputs.tokens, inputs.bounds)

    def at(self, token: int) -> Iterator[tuple[str, Floats]]:
        scorer, plan = self._scorer, self._scorer.plan
        for row in self._rows[token].tolist():
            yield scorer.table.name(row), scorer.weights.row(self._starts[row], row)
        for place, added in zip(plan.vector_places, self._vectors[token], strict=True):
            yield f"vector[{plan.offsets[place]}]", added


class _ListedTerms:
    """The same, for a ListedScorer."""

    def __init__(self, scorer: ListedScorer, listing: Listing) -> None:
        self._scorer, self._listing, self._names = scorer, listing, listing.names.strings()
        self._attributes = scorer.find(listing)

    def at(self, token: int) -> Iterator[tuple[str, Floats]]:
        for k in range(*self._listing.starts[token : token + 2]):
            name, value = self._names[k], self._listing.values[k]
            weights = self._scorer.row(self._attributes[k]) * value
            yield name if value == 1 else f"{name} × {value:g}", weights.astype(np.float32)


Terms = _Terms | _ListedTerms | NeuralTerms


def _terms(scorer: Scorer | ListedScorer | NeuralScorer, inputs: Inputs) -> Terms:
    if isinstance(scorer, NeuralScorer):
        return NeuralTerms(scorer, inputs.tokens, inputs.bounds)
    if isinstance(scorer, ListedScorer):
        return _ListedTerms(scorer, scorer.read(inputs.tokens))
    return _Terms(scorer, inputs)


def _check_length(bounds: Ints) -> None:
    if np.diff(bounds).max(initial=0) > MAX_SENTENCE:
        raise SpanwrightError(
            f"a sentence to explain has at most {MAX_SENTENCE:,} tokens. Split it."
        )


def _all_terms(annotator: "SequenceAnnotator", inputs: Inputs) -> list[Terms]:
    completed = inputs._replace(tokens=annotator.network.recipe.complete(*inputs))
    scorers = annotator.model.scorer, annotator.model.pair_scorer
    return [_terms(scorer, completed) for scorer in scorers if scorer]


def against(
    annotator: "SequenceAnnotator", batch: Batch, first: int, states: list[str]
) -> Decision | None:
    """The best path against the best that has these states from token `first` on, if any can."""
    _check_length(batch.bounds)
    inputs, bans = annotator.read(batch)
    chunk = next(x for x in annotator.scores(inputs, bans) if first < x.first + len(x.emit))
    sentence = chunk.sentence(int(chunk.bounds.searchsorted(first - chunk.first, "right")) - 1)
    start, end = first - sentence.first, first - sentence.first + len(states)
    if end > len(sentence.emit) or not set(states) <= set(annotator.states):
        return None
    forced, wanted = sentence.copy(), np.array(list(map(annotator.states.index, states)))
    forced.emit[start:end][np.arange(forced.emit.shape[1]) != wanted[:, None]] = -np.inf
    try:
        (rival,), (total,) = annotator.search(forced, 1)
    except CorpusError:
        return None
    path, words = annotator.best_path(sentence), batch.words.column()[sentence.first :]
    if np.array_equal(path, rival):
        return None
    margin, terms = _total(annotator, sentence, path) - float(total), _all_terms(annotator, inputs)
    evidence = _evidence(annotator, terms, sentence.first, words, path, rival)
    ours, theirs = (_described(annotator, words, x, start, end) for x in (path, rival))
    return Decision(
        annotator.layer, " ".join(words[start:end]), first, first + len(states), ours, None,
        theirs, margin, _balanced(annotator, evidence, margin, words[start]),
    )  # fmt: skip


def decisions(annotator: "SequenceAnnotator", batch: Batch, layer: str) -> Iterator[Decision]:
    _check_length(batch.bounds)
    if not len(batch.offsets):
        return
    (inputs, bans), words = annotator.read(batch), batch.words.column()
    terms = _all_terms(annotator, inputs)
    for chunk in annotator.scores(inputs, bans):
        for sentence in map(chunk.sentence, range(len(chunk.bounds) - 1)):
            if not batch.in_focus(sentence.first, sentence.first + len(sentence.emit)):
                continue
            for found in _decisions(annotator, terms, sentence, words, layer, batch.in_focus):
                start, end = (
                    int(batch.offsets[found.start, 0]),
                    int(batch.offsets[found.end - 1, 1]),
                )
                yield found._replace(text=batch.docs[0].text[start:end], start=start, end=end)


def listed_decisions(
    annotator: "SequenceAnnotator", scorer: ListedScorer, listing: Listing, words: list[str]
) -> list[Decision]:
    """For one sequence of listed features. Starts and ends count tokens."""
    _check_length(listing.bounds)
    sentence = Scores(0, scorer.of_listing(listing), listing.bounds, NO_PAIRS)
    terms: list[Terms] = [_ListedTerms(scorer, listing)]
    return list(_decisions(annotator, terms, sentence, words, annotator.layer))


def _decisions(
    annotator: "SequenceAnnotator", terms: list[Terms], sentence: Scores, words: list[str],
    layer: str, is_wanted: Callable[[int, int], bool] = lambda first, last: True,
) -> Iterator[Decision]:  # fmt: skip
    path, mine = annotator.best_path(sentence), words[sentence.first :][: len(sentence.emit)]
    for (first, last, label), probability in _units(annotator, sentence, path):
        place = " ".join(mine[first:last]), sentence.first + first, sentence.first + last
        if not is_wanted(*place[1:]):
            continue
        about = layer, *place, label, probability
        rival, margin = _runner_up(annotator, sentence, path, first, last)
        if rival is None:
            yield Decision(*about, None, None, [])
            continue
        evidence = _evidence(annotator, terms, sentence.first, mine, path, rival)
        evidence = _balanced(annotator, evidence, margin, mine[first])
        yield Decision(*about, _described(annotator, mine, rival, first, last), margin, evidence)


def _balanced(
    annotator: "SequenceAnnotator", evidence: list[Evidence], margin: float, word: str
) -> list[Evidence]:
    """With whatever else makes up the margin, and the weightiest first."""
    if abs(rest := margin - sum(e.difference for e in evidence)) > 1e-3 * max(1, margin / 100):
        source = (
            "other labels' messages"
            if annotator.network.ties
            else "normalisation"
            if annotator.model.local
            else "the recall setting"
        )
        evidence = [*evidence, Evidence(word, source, rest, 0.0)]
    return sorted(evidence, key=lambda e: -abs(e.difference))


def _units(
    annotator: "SequenceAnnotator", sentence: Scores, path: Ids
) -> list[tuple[TokenSpan, float]]:
    units = list(
        zip(annotator.units(path), annotator.probabilities(sentence, path).tolist(), strict=True)
    )
    if annotator.task == "spans":
        sure = annotator.posterior(sentence, path).of_tokens().tolist()
        units += [((t, t + 1, "O"), p) for t, p in enumerate(sure) if path[t] == 0 and p < _DOUBT]
    return sorted(units)


def _runner_up(
    annotator: "SequenceAnnotator", sentence: Scores, path: Ids, first: int, last: int
) -> tuple[Ids | None, float]:
    """The best path that differs somewhere in [first, last), and by how much it trails."""
    rival, best = None, -np.inf
    for token in range(first, last):
        banned = sentence.copy()
        banned.emit[token, path[token]] = -np.inf
        with suppress(CorpusError):  # No other label is allowed here.
            paths, totals = annotator.search(banned, 1)
            if totals[0] > best:
                rival, best = paths[0], totals[0]
    return rival, _total(annotator, sentence, path) - float(best)


def _total(annotator: "SequenceAnnotator", sentence: Scores, path: Ids) -> float:
    only = sentence._replace(
        emit=np.where(np.arange(sentence.emit.shape[1]) == path[:, None], sentence.emit, -np.inf)
    )
    return float(annotator.search(only, 1)[1][0])


def _described(
    annotator: "SequenceAnnotator", words: list[str], rival: Ids, first: int, last: int
) -> str:
    """What the runner-up has in place of a decision."""
    others = [unit for unit in annotator.units(rival) if unit[0] < last and unit[1] > first]
    named = [
        label if (start, end) == (first, last) else f"{label} for {' '.join(words[start:end])}"
        for start, end, label in others
    ]
    return ", ".join(named) or "no span"


def _evidence(
    annotator: "SequenceAnnotator",
    terms: list[Terms],
    shift: int,
    words: list[str],
    path: Ids,
    rival: Ids,
) -> list[Evidence]:
    model, size, names = annotator.model, len(annotator.states), [*annotator.states, "edge"]
    evidence = []
    for t in np.flatnonzero(path != rival).tolist():
        evidence += [
            Evidence(words[t], name, float(weights[path[t]]), float(weights[rival[t]]))
            for name, weights in terms[0].at(shift + t)
        ]
    table = model.transitions if model.trigrams is None else model.trigrams
    ours, theirs = (
        [size] * (table.ndim - 1) + labels.tolist() + [size] for labels in (path, rival)
    )
    for t in range(len(path) + 1):
        a, b = (tuple(labels[t : t + table.ndim]) for labels in (ours, theirs))
        if a != b:
            word, steps = (
                words[min(t, len(path) - 1)],
                (" → ".join(names[i] for i in x) for x in (a, b)),
            )
            evidence.append(Evidence(word, ", not ".join(steps), float(table[a]), float(table[b])))
            for name, weights in terms[1].at(shift + t) if terms[1:] and 0 < t < len(path) else ():
                chosen, other = (float(weights[i * size + j]) for i, j in (a, b))
                evidence.append(Evidence(word, f"transition & {name}", chosen, other))
    return [item for item in evidence if item.chosen or item.rival]


def strongest(annotator: "SequenceAnnotator", layer: str, top: int) -> list[Strongest]:
    scorer = annotator.model.scorer
    if isinstance(scorer, NeuralScorer):
        return []
    if isinstance(scorer, ListedScorer):
        weights, name = scorer.to_array(), scorer.name
    else:
        weights, name = scorer.weights.to_array(), scorer.table.name
        weights[[row for row, t in enumerate(scorer.table.templates) if not t.atoms]] = 0  # Unread
    weights -= weights.mean(axis=1, keepdims=True)
    found = []
    for label in annotator.labels:
        best = weights[:, annotator.shown == label].max(axis=1)
        rows = np.argsort(-best, kind="stable")[:top].tolist()
        features = [(name(row), float(best[row])) for row in rows if best[row] > 0]
        found.append(Strongest(layer, label, features))
    return found

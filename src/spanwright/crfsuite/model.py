"""An open model: what `Tagger` and `CRF` both decode with. Threads may share it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwright.arrays import Floats, Ints, bounds_of, unflatten
from spanwright.decode.automaton import NO_PAIRS, Automaton
from spanwright.decode.chain import Chain, Posterior
from spanwright.errors import CorpusError, counted
from spanwright.explanation import Explanation
from spanwright.features.listed import read, read_all, steady
from spanwright.features.listed_scorer import ListedScorer
from spanwright.formats import crfsuite_model
from spanwright.formats.crfsuite_model import Tables

if TYPE_CHECKING:
    from spanwright.tasks.base import Alternative
    from spanwright.tasks.sequence import SequenceAnnotator

_NARROW = 20.0  # Transitions that differ by more could outweigh what float32 inference drops.

Scored = tuple[Floats, Ints]  # Tokens' scores, and the bounds of their sequences


def one(_: int) -> str:
    return "xseq"


@dataclass
class ParsedDump:
    """A model's contents. Weights are rounded to six decimals."""

    header: dict[str, str]
    labels: dict[str, str]  # Each one's number, as a string
    attributes: dict[str, str]
    transitions: dict[tuple[str, str], float]
    state_features: dict[tuple[str, str], float]


class Model:
    def __init__(self, tables: Tables, data: bytes | None = None) -> None:
        self.tables, self.labels = tables, tables.labels
        self._shown = np.array(self.labels, object)
        self.chain = Chain(tables.chain_transitions())
        if data is not None:
            self.data = data

    @classmethod
    def decode(cls, data: bytes, where: str) -> "Model":
        return cls(crfsuite_model.decode_usable(data, where), data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.decode, (self.data, "the pickled model")

    @cached_property
    def data(self) -> bytes:
        """Its file."""
        return crfsuite_model.encode(self.tables)

    @cached_property
    def scorer(self) -> ListedScorer:
        return ListedScorer(self.tables)

    @cached_property
    def _annotator(self) -> "SequenceAnnotator":
        from spanwright.tasks import listed  # Plain tagging does without these imports.

        return listed.annotator(self.scorer)

    @cached_property
    def _wide(self) -> Automaton | None:
        is_wide = np.ptp(self.tables.transitions) > _NARROW
        return Automaton.of_transitions(self.chain.transitions) if is_wide else None

    def score(self, sequences: Iterable[Any], force: Any, forbid: Any) -> Iterator[Scored]:
        """A few sequences at a time, with the labels that are ruled out at -inf."""
        if force is None and forbid is None:
            for listing in read(steady(sequences), "X[{}]".format):
                yield self.scorer.of_listing(listing), listing.bounds
            return
        from spanwright.tasks import constraints

        listings = list(read(steady(sequences), "X[{}]".format))
        tokens = [range(n) for listing in listings for n in np.diff(listing.bounds).tolist()]
        bans = constraints.from_lists(
            self._annotator, tokens, bounds_of(map(len, tokens)), force, forbid, "X"
        )
        assert bans is not None
        for listing in listings:
            emit = self.scorer.of_listing(listing)
            emit[:, : len(self.labels)][bans[: len(emit)]] = -np.inf
            bans = bans[len(emit) :]
            yield emit, listing.bounds

    def score_one(self, sequence: Any, force: Any = None, forbid: Any = None) -> Scored:
        if force is None and forbid is None:
            listing = read_all(sequence, one)
            return self.scorer.of_listing(listing), listing.bounds
        return next(self.score([sequence], *(x if x is None else [x] for x in (force, forbid))))

    def tags(self, emit: Floats, bounds: Ints) -> list[list[str]]:
        """Overwrites the scores."""
        return unflatten(self._shown.take(self.chain.best_path(emit, bounds)).tolist(), bounds)

    def infer(self, emit: Floats, bounds: Ints) -> Posterior:
        """May overwrite the scores."""
        if self._wide:
            return self._wide.infer(emit, bounds, floor=1e-250)
        return self.chain.infer(emit, bounds)

    def marginals(self, emit: Floats, bounds: Ints) -> list[list[dict[str, float]]]:
        rows = np.minimum(self.infer(emit, bounds).marginals, np.float32(1)).tolist()
        return unflatten(list(map(dict, map(zip, repeat(self.labels), rows))), bounds)

    def nbest(self, emit: Floats, bounds: Ints, n: int) -> list[list["Alternative"]]:
        from spanwright.tasks.network import Scores

        return list(self._annotator.alternatives([Scores(0, emit, bounds, NO_PAIRS)], n))

    def explain(self, sequence: Any, words: Sequence[str] | None, top: int) -> Explanation:
        from spanwright.tasks import explain

        if sequence is None:
            return Explanation([], self._annotator.strongest(self._annotator.layer, top))
        listing = read_all(sequence, one)
        length = len(listing.starts) - 1
        shown = [f"token {t}" for t in range(length)] if words is None else list(map(str, words))
        if len(shown) != length:
            raise CorpusError(
                f"xseq has {counted(length, 'item')}, but there are "
                f"{counted(len(shown), 'word')}. Give one for each."
            )
        return Explanation(
            explain.listed_decisions(self._annotator, self.scorer, listing, shown), []
        )

    def info(self) -> ParsedDump:
        tables, attributes = self.tables, np.array(self.tables.attributes.strings(), object)
        sources, targets = np.nonzero(tables.transitions)

        def weighted(first: Any, second: Any, weights: Any) -> dict[tuple[str, str], float]:
            pairs = zip(first.tolist(), self._shown[second].tolist(), strict=True)
            return dict(zip(pairs, weights.round(6).tolist(), strict=True))

        return ParsedDump(
            crfsuite_model.header(self.data),
            {name: str(number) for number, name in enumerate(self.labels)},
            {name: str(number) for number, name in enumerate(attributes)},
            weighted(self._shown[sources], targets, tables.transitions[sources, targets]),
            weighted(attributes[tables.owners()], tables.targets, tables.weights),
        )

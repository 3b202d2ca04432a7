"""Labels that are forced or forbidden at a token, and types that may occur only once."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwright.arrays import Flags, Ids, Ints
from spanwright.decode.automaton import Automaton
from spanwright.doc import Doc
from spanwright.errors import CorpusError, choices, quoted
from spanwright.simd import padded
from spanwright.spans import locate
from spanwright.tasks import lists
from spanwright.tasks.batch import Batch
from spanwright.tasks.network import Scores

if TYPE_CHECKING:
    from spanwright.tasks.sequence import SequenceAnnotator

FREE = (None, "", "_")


def _bans(
    annotator: "SequenceAnnotator", force: Iterable[Any], forbid: Iterable[Any], bounds: Ints,
    where: Callable[[int], str],
) -> Flags:  # fmt: skip
    """The states that each token may not take. An item is a label, a type, or several."""
    types = np.array(annotator.types, object)

    @cache
    def states(label: str) -> Flags:
        found: Flags = (annotator.shown == label) | (types == label)
        return found

    bans = np.zeros((bounds[-1], len(types)), np.bool_)
    for is_forced, items in (True, force), (False, forbid):
        for token, item in enumerate(items):
            if item is None or (isinstance(item, str) and item in FREE):
                continue
            named = np.zeros(len(types), np.bool_)
            for label in item if isinstance(item, list | tuple | set | frozenset) else [item]:
                if not states(str(label)).any():
                    raise CorpusError(
                        f"{where(token)}: the model has no label {quoted(label)}. "
                        f"{choices(str(label), annotator.labels)}"
                    )
                named |= states(label)
            bans[token] |= named != is_forced
    emit = np.full((len(bans), padded(len(types))), -np.inf, np.float32)
    emit[:, : len(types)][~bans] = 0
    for sentence in np.flatnonzero(np.isneginf(annotator.model.automaton.search(emit, bounds)[1])):
        raise CorpusError(
            f"{where(int(bounds[sentence]))}: no labelling of this sentence has all the forced "
            "labels and none of the forbidden ones. Loosen one."
        )
    return bans


def from_lists(
    annotator: "SequenceAnnotator",
    sentences: list[Any],
    bounds: Ints,
    force: Any,
    forbid: Any,
    called: str = "sentences",
) -> Flags | None:
    if force is None and forbid is None:
        return None
    forced, forbidden = (
        () if given is None else chain.from_iterable(lists.matching(given, name, sentences))
        for given, name in ((force, "force"), (forbid, "forbid"))
    )
    return _bans(annotator, forced, forbidden, bounds, lambda t: lists.place(called, bounds, t))


def _column(doc: Doc, name: str) -> list[Any]:
    """A token layer, or a JSONL list that also holds nulls or lists."""
    items = doc.token_layers.get(doc.find_layer(name) or "", doc.meta.get(name))
    if not isinstance(items, list) or len(items) != len(doc.token_offsets):
        raise CorpusError(
            f"{doc.where()}: there is no column {quoted(name)} of labels to force or forbid. "
            "Give input with tokens, and an item for each in that column or field."
        )
    return items


def from_docs(
    annotator: "SequenceAnnotator", batch: Batch, force: str | None, forbid: str | None
) -> Flags | None:
    if not force and not forbid:
        return None

    def where(token: int) -> str:
        doc, position = locate(batch.docs, batch.doc_bounds, token)
        return doc.where(position)

    forced, forbidden = (
        [item for doc in batch.docs for item in _column(doc, name)] if name else []
        for name in (force, forbid)
    )
    return _bans(annotator, forced, forbidden, batch.bounds, where)


def repeating(begins: Sequence[Flags], path: Ids, bounds: Ints) -> list[int]:
    """The sentences in which the path starts one of these types twice."""
    before = np.roll(path, 1)
    before[bounds[bounds < len(path)]] = -1
    counts = [np.diff(np.append(0, flags[before, path].cumsum())[bounds]) for flags in begins]
    return list(np.flatnonzero(np.max(counts, axis=0) > 1).tolist())


def search(
    automaton: Automaton, begins: Sequence[Flags], sentence: Scores, n: int, beam: int
) -> tuple[Ids, np.ndarray]:
    """The n best paths that start each of these types at most once, and their scores.

    Each type doubles the states, so one is added only when some best path repeats it.
    """
    while True:
        paths, (totals,) = automaton.search(*sentence[1:], n, beam)
        paths, totals = paths[totals > -np.inf], totals[totals > -np.inf]
        if not len(paths) and beam:
            beam = 0
            continue
        if not len(paths):
            raise CorpusError(
                "the forced labels repeat a type that may occur only once. Loosen one."
            )
        bounds = np.arange(len(paths) + 1) * paths.shape[1]
        repeated = next(
            (flags for flags in begins if repeating([flags], paths.ravel(), bounds)), None
        )
        if repeated is None:
            return paths, totals
        automaton = automaton.at_most_once(repeated)

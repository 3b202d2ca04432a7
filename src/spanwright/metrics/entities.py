"""From lists of tags to entities and their counts, with seqeval's errors and warnings."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from spanwright.arrays import Ints
from spanwright.errors import CorpusError, DataWarning, counted, quoted
from spanwright.metrics import walks
from spanwright.metrics.readings import Lenient, Reading, detect, steps_of
from spanwright.metrics.walks import PREFIXES, Numbers

Sentences = Iterable[list[str]]
_Sides = dict[str, list[list[Any]]]  # Sentences, by the name of the argument that held them
_FLAT = ""  # The name of a side that was given as one flat list

_COMPILED_FROM = 2000  # Tokens on one side


class NotATagError(TypeError, AttributeError):
    """A tag is not a string. seqeval raises one base or the other, depending on the mode."""


def _sizes(name: str, sentences: list[Any]) -> list[int]:
    """The length of each sentence, if all are lists."""
    try:
        return list(map(list.__len__, sentences))
    except TypeError:
        row = next(i for i, item in enumerate(sentences) if not isinstance(item, list))
        raise TypeError(
            f"{name}[{row}] is {quoted(sentences[row])}, but must be a list of tags. "
            "Give a list for each sentence."
        ) from None


def _sentence(name: str, row: int) -> str:
    return "seq" if name == _FLAT else f"{name}[{row}]"


def _places(sides: _Sides, tags: Iterable[Any]) -> Iterator[tuple[Any, str, int]]:
    """Each of these tags in order of arrival, with the sentence and token where it arrives."""
    pending = set(tags)
    for name, sentences in sides.items():
        for row, sentence in enumerate(sentences):
            if not pending.isdisjoint(sentence):
                for token, tag in enumerate(sentence):
                    if tag in pending:
                        pending.remove(tag)
                        yield tag, _sentence(name, row), token
                if not pending:
                    return


def _not_a_tag(tag: object, sentence: str, token: int) -> NotATagError:
    return NotATagError(
        f"{sentence}[{token}] is {quoted(tag)}, but must be a string such as 'B-PER' or 'O'."
    )


def _number(name: str, sentences: list[list[Any]], numbers: dict[Any, int]) -> list[int]:
    """The number of each tag, and of an O after each sentence."""
    ids: list[int] = []
    for row, sentence in enumerate(sentences):
        try:
            ids += map(numbers.__getitem__, sentence)
        except TypeError:
            token = next((i for i, tag in enumerate(sentence) if not isinstance(tag, Hashable)), 0)
            raise _not_a_tag(sentence[token], _sentence(name, row), token) from None
        ids.append(0)
    return ids


@lru_cache(maxsize=4096)
def _parse(tag: Any, reading: type[Reading], suffix: bool) -> tuple[int, str, type | None]:
    """A tag's position in PREFIXES, its type, and the error or warning that it calls for."""
    if not isinstance(tag, str):
        return 0, "", NotATagError
    if not tag:
        return 0, "", IndexError
    prefix, label = reading.split(tag, suffix)
    problem: type | None = None
    if reading is Lenient:
        joint = tag[-2:-1] if suffix else tag[1:2]
        if tag != "O" and not (prefix in "BIES" and joint in "-"):
            problem = DataWarning
    elif prefix not in reading.allowed:
        problem = CorpusError if prefix in "BIESLU" else KeyError
    return PREFIXES.index(prefix if prefix in PREFIXES else "?"), label, problem


def _complain(sides: _Sides, problems: dict[Any, Any], allowed: str, suffix: bool) -> None:
    """Warn once of each doubtful tag, or raise for the first sentence that has a wrong one."""
    places = list(_places(sides, problems))
    wrong = [place for place in places if problems[place[0]] is not DataWarning]
    if not wrong:
        for tag, sentence, token in places:
            message = f"{tag} seems not to be NE tag. It is first at {sentence}[{token}]."
            warnings.warn(message, DataWarning, stacklevel=2)
        return
    # Within a sentence, a tag of no scheme comes before a tag of another scheme.
    together = (place for place in wrong if place[1] == wrong[0][1])
    tag, sentence, token = min(together, key=lambda place: problems[place[0]] is CorpusError)
    if problems[tag] is NotATagError:
        raise _not_a_tag(tag, sentence, token)
    advice = f"A tag must {'end' if suffix else 'start'} with one of: {', '.join(allowed)}."
    raise problems[tag](
        f"{sentence}[{token}] is {quoted(tag)}. {advice if tag else 'Use O outside entities.'}"
    )


def _detect(sides: _Sides, suffix: bool) -> type[Reading]:
    gold = {"y_true": sides["y_true"]}
    prefixes, problems = set(), {}
    for tag in set().union(*gold["y_true"]):
        prefix, _, problem = _parse(tag, Lenient, suffix)
        prefixes.add(PREFIXES[prefix])
        if problem in (NotATagError, IndexError) or PREFIXES[prefix] in ".?":
            problems[tag] = CorpusError if problem is DataWarning else problem
    if problems:
        tag, _, _ = next(_places(gold, problems))
        _complain(gold, {tag: problems[tag]}, "BIESLUO", suffix)
    return detect(prefixes)


def _find(
    sides: _Sides, sizes: list[int], reading: type[Reading] | None, suffix: bool
) -> tuple[list[Numbers], list[str]]:
    """Each side's entities as `walks.find` gives them, and the names of the types.

    They are arrays if the input is large, and else lists. With no reading, a scheme is detected.
    """
    tokens = sum(sizes)
    if large := tokens >= _COMPILED_FROM:
        from spanwright.metrics import compiled

    numbers = defaultdict(count(1).__next__, O=0)
    numbered: list[Numbers] = []
    for name, sentences in sides.items():
        ids = compiled.number(sentences, tokens + len(sizes), numbers) if large else None
        numbered.append(_number(name, sentences, numbers) if ids is None else ids)

    reading = reading or _detect(sides, suffix)
    prefixes, types, problems = [], [], {}
    labels: dict[str, int] = {}
    for tag in numbers:
        prefix, label, problem = _parse(tag, reading, suffix)  # type: ignore[arg-type]
        prefixes.append(prefix)
        types.append(labels.setdefault(label, len(labels)))
        if problem:
            problems[tag] = problem
    if problems:
        _complain(sides, problems, reading.allowed, suffix)

    steps, entities = steps_of(reading), []  # type: ignore[arg-type]
    for ids in numbered:
        if large:
            entities.append(compiled.find(np.asarray(ids, np.int32), prefixes, types, steps))
        else:
            found: Numbers = [0] * (3 * tokens)
            entities.append(found[: walks.find(ids, prefixes, types, steps, found)])
    return entities, list(labels)


def get_entities(
    seq: Iterable[str] | Sentences, suffix: bool = False
) -> list[tuple[str, int, int]]:
    """The type, first token and last token of each entity, read leniently.

    Given several sentences, positions run on through them, with one left out after each.
    """
    items: list[Any] = [seq] if isinstance(seq, str) else list(seq)
    if isinstance(seq, str) or (items and isinstance(items[0], list)):
        sides, sizes = {"seq": items}, _sizes("seq", items)
    else:
        sides, sizes = {_FLAT: [items]}, [len(items)]
    [found], labels = _find(sides, sizes, Lenient, suffix)
    if not isinstance(found, list):
        found = found.tolist()
    return list(zip(map(labels.__getitem__, found[::3]), found[1::3], found[2::3], strict=True))


def count_entities(
    y_true: Sentences, y_pred: Sentences, reading: type[Reading] | None, suffix: bool
) -> tuple[list[str], Ints]:
    """The sorted types that occur, and (3, types) counts: correct, predicted and gold."""
    sides = {"y_true": list(y_true), "y_pred": list(y_pred)}
    sizes, others = (_sizes(*side) for side in sides.items())
    if not sizes and not others:
        raise TypeError("y_true and y_pred are empty. Give a list of tags for each sentence.")
    if sizes != others:
        raise CorpusError(f"{_difference(sizes, others)}. Give a prediction for each token.")
    (gold, predicted), labels = _find(sides, sizes, reading, suffix)
    if isinstance(gold, list):
        counts = [0] * (3 * len(labels))
        walks.match(gold, predicted, counts)
    else:
        from spanwright.metrics import compiled

        counts = compiled.match(gold, predicted, len(labels)).tolist()
    rows = {label: counts[3 * i : 3 * i + 3] for i, label in enumerate(labels)}
    names = sorted(label for label in labels if any(rows[label]))
    return names, np.array([rows[name] for name in names], np.int64).reshape(-1, 3).T.copy()


def _difference(gold: list[int], predicted: list[int]) -> str:
    if len(gold) != len(predicted):
        return f"y_true has {counted(len(gold), 'sentence')}, but y_pred has {len(predicted):,}"
    row = next(i for i, size in enumerate(gold) if size != predicted[i])
    return f"y_true[{row}] has {counted(gold[row], 'tag')}, but y_pred[{row}] has {predicted[row]}"

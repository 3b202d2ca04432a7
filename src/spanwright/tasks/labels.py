"""The labels of whole texts, as people write them: find their field, and read its values."""

import ast
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ints
from spanwright.doc import LABEL_NAMES, Doc, Label
from spanwright.errors import CorpusError, DataWarning, choices, counted, quoted
from spanwright.tasks.lists import as_items

_SEPARATORS = "|;,"
_IDENTIFIER = re.compile(r"(.*[_ ])?(id|index|idx|file|date|url)", re.IGNORECASE)
_LIST = re.compile(r"\s*\[\s*(['\"].*|\d+)?]\s*")
_SAMPLE = 200


def label_field(
    docs: Sequence[Doc],
    wanted: str | None,
    taken: Collection[str],
    usual: Sequence[str] = LABEL_NAMES,
) -> str:
    """The field that the user names; or one with a usual name; or the only one that could be it."""
    sample, doc = docs[:: 1 + len(docs) // _SAMPLE], docs[0]
    for name in [wanted] if wanted else usual:
        for key in filter(None, (other.find_field(name) for other in sample)):
            if key not in taken:
                return key
            if wanted:
                raise CorpusError(
                    f"{doc.where()}: {quoted(key)} cannot be both the text and the label. Name the "
                    "text with --text-column, and the label with --label."
                )
    names = [name for name in doc.fields if name not in taken and name != doc.text_field]
    if wanted and names:
        where = doc.source or doc.where()
        raise CorpusError(f"{where}: there is no column {quoted(wanted)}. {choices(wanted, names)}")
    values = {
        name: [str(x) for x in values_in(sample, name) if x not in (None, "")] for name in names
    }
    filled = [x for x in names if 2 * len(values[x]) > len(sample) and not _IDENTIFIER.fullmatch(x)]
    repeating = [name for name in filled if 1 < len(set(values[name])) < 0.9 * len(values[name])]
    if len(found := repeating or filled) == 1 and not doc.layout:
        return found[0]
    advice = (
        f"Choose its column with --label: {', '.join(names)}"
        if names
        else "Add a column or a field named label"
    )
    raise CorpusError(f"{doc.where()}: cannot tell the label of {quoted(doc.text)}. {advice}.")


def values_in(docs: Sequence[Doc], name: str) -> list[Any]:
    """Each Doc's value of a field, or None."""
    return [
        doc.meta[name] if name in doc.meta else doc.fields.get(doc.find_field(name) or "")
        for doc in docs
    ]


def column_of_labels(
    docs: Sequence[Doc], wanted: str | None, taken: Collection[str], usual: Sequence[str]
) -> tuple[str, list[Any]]:
    """The first file's field of labels, and every Doc's value. Files may differ in their layout."""
    files = [list(some) for _, some in groupby(docs, lambda doc: doc.source if doc.line else "")]
    names = [label_field(files[0], wanted, taken, usual)]
    for some in files[1:]:
        others = {some[0].text_field, *list(taken)[1:]} if docs[0].text_field in taken else taken
        names.append(label_field(some, wanted, others, (names[0], *usual)))
    return names[0], list(chain.from_iterable(map(values_in, files, names)))


def matching_labels(labels: Any, items: Sequence[Any]) -> list[Any]:
    values = as_items(labels, "labels")
    if getattr(labels, "ndim", 1) == 2 and labels.shape[1] > 1 and np.isin(labels, (0, 1)).all():
        values = [np.flatnonzero(row).tolist() for row in values]  # An indicator matrix
    if len(values) != len(items) or not items:
        raise CorpusError(
            f"there are {counted(len(items), 'example')} and {counted(len(values), 'label')}. "
            "Give some examples, and a label for each."
        )
    return values


def _plain(value: Any) -> Label | None:
    """One label, or None for a missing one. Raises TypeError for anything else."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip()) or None
    if type(value).__name__ == "NAType":  # pandas
        return None
    if value is not None and not isinstance(value, int | float):
        raise TypeError(value)
    return value if value == value else None


def _listed(value: Any, of_numbers: bool) -> Any:
    """A list for what spells one, as pandas saves it: ['a', 'b']. [0, 10] may be one label."""
    if isinstance(value, str) and (_LIST.fullmatch(value) or (of_numbers and value[:1] == "[")):
        with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
            return ast.literal_eval(re.sub(r"'\s+'", "', '", value.strip()))
    return value.tolist() if isinstance(value, np.ndarray) else value


def _parsed(value: Any, multiple: bool | None) -> Label | list[Label] | None:
    """One label, a list, or None. Raises TypeError for anything else."""
    value = (
        value if multiple is False and isinstance(value, str) else _listed(value, bool(multiple))
    )
    if not isinstance(value, list | tuple | set):
        return _plain(value)
    if multiple is False and len(value) > 1:
        raise TypeError(value)
    return [label for label in map(_plain, value) if label is not None]


def _parts(label: Label | list[Label] | None, separator: str | None) -> list[Label]:
    if separator is not None and isinstance(label, str):
        return [part.strip() for part in label.split(separator) if part.strip()]
    return label if isinstance(label, list) else [] if label is None else [label]


def _separator(labels: Collection[Label], is_sure: bool) -> str | None:
    """The mark between several labels in a cell. Unless we are sure, its parts must occur alone."""
    for mark in _SEPARATORS + " " * is_sure:
        parts = [p for x in labels if isinstance(x, str) and mark in x for p in _parts(x, mark)]
        if parts and (is_sure or sum(part in labels for part in parts) >= 0.8 * len(parts)):
            return mark
    return None


def _spelling(name: str) -> str:
    """In a code as short as 'Tb', case may matter."""
    name = {"true": "1", "false": "0"}.get(name.lower(), re.sub(r"^(-?\d+)\.0+$", r"\1", name))
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".") if name[2:] else name


class Labels(NamedTuple):
    """Item i has the labels sets[ids[i]]. An empty set is missing, unless items have `multiple`."""

    ids: Ints
    sets: list[tuple[Label, ...]]
    multiple: bool

    @classmethod
    def read(
        cls,
        values: Sequence[Any],
        docs: Sequence[Any],
        multiple: bool | None,
        known: Collection[Label] = (),
    ) -> "Labels":
        """`docs` name the places of the values. A `known` label is never split."""
        keys = values if set(map(type, values)) <= {str} else list(map(repr, values))
        first = dict(zip(keys[::-1], range(len(keys) - 1, -1, -1), strict=True))
        number, parsed = {key: n for n, key in enumerate(first)}, []
        for place in first.values():
            try:
                parsed.append(_parsed(values[place], multiple))
            except TypeError:
                wanted = "one label" if multiple is False else "a string, a number or a list"
                found = f"the label is {quoted(values[place])}, but must be {wanted}"
                raise CorpusError(f"{place_of(docs, place)}: {found}.") from None
        if multiple is None and any(isinstance(x, list) for x in parsed):
            return cls.read(values, docs, True, known)
        has_lists, mark = any(isinstance(x, list) for x in parsed), None
        cells = {x for x in parsed if isinstance(x, str) and x not in known}
        if multiple is not False and not has_lists:
            mark = _separator(cells, is_sure=bool(multiple))
        if multiple is None and mark == "," and all(re.fullmatch(r"\d+(,\d+)?", x) for x in cells):
            raise CorpusError(
                f"a label such as {max(cells, key=len)} may be one number or two labels. Say "
                "which, with --no-multilabel or --multilabel."
            )
        split = (_parts(x, mark if isinstance(x, str) and x in cells else None) for x in parsed)
        sets = [tuple(dict.fromkeys(labels)) for labels in split]
        ids = np.fromiter(map(number.__getitem__, keys), np.int64, len(keys))
        return cls(ids, sets, bool(mark) if multiple is None else multiple)

    @property
    def labelled(self) -> Flags:
        has_label: Flags = np.array([self.multiple or bool(some) for some in self.sets])[self.ids]
        return has_label

    def counts(self) -> Counter[str]:
        """How many items have each label, by its name."""
        counts: Counter[str] = Counter()
        for labels, count in zip(
            self.sets, np.bincount(self.ids, minlength=len(self.sets)).tolist(), strict=True
        ):
            counts.update(dict.fromkeys(map(str, labels), count))
        return +counts

    def names(self) -> list[tuple[str, ...]]:
        """Each item's labels as strings, which is how they are compared."""
        named = [tuple(map(str, labels)) for labels in self.sets]
        return [named[number] for number in self.ids.tolist()]

    def respelled(self, known: Iterable[object] = ()) -> "Labels":
        """Spam, SPAM and spam. all become the known spelling, or else the commonest."""
        usual: dict[str, str] = {}
        for name in *map(str, known), *(name for name, _ in self.counts().most_common()):
            usual.setdefault(_spelling(name), name)
        exact = set(map(str, known))
        changes = {
            x: to for x in self.counts() if (to := usual[_spelling(x)]) != x and x not in exact
        }
        if not changes:
            return self
        shown = ", ".join(
            f"{quoted(old)} as {quoted(new)}" for old, new in list(changes.items())[:5]
        )
        warnings.warn(f"read the label {shown}.", DataWarning, stacklevel=4)
        sets = [tuple(dict.fromkeys(changes.get(str(x), x) for x in some)) for some in self.sets]
        return self._replace(sets=sets)

    def warn_of_missing(self, docs: Sequence[Any], name: str) -> None:
        if len(missing := np.flatnonzero(~self.labelled)) == len(self.ids):
            raise CorpusError(f"{place_of(docs, 0)}: nothing has a label in {name}. Label some.")
        if len(missing):
            warnings.warn(
                f"left out {counted(len(missing), 'example')} with no label in {name}, the first "
                f"at {place_of(docs, int(missing[0]))}.",
                DataWarning,
                stacklevel=4,
            )


def place_of(items: Sequence[Any], number: int) -> str:
    item = items[number]
    return item.where() if isinstance(item, Doc) else f"example {number}"

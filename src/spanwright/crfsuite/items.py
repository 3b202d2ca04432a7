"""`ItemSequence`: features that have been read once."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from spanwright.features.listed import read_all


class ItemSequence:
    """One sequence's features, checked and flattened, for use in place of its list of items."""

    def __init__(self, pyseq: Iterable[Any]) -> None:
        listing = read_all(pyseq, lambda _: "xseq", zeros=True)
        names, values = listing.names.strings(), listing.values.tolist()
        self._items: list[dict[str, float]] = []
        for start, end in pairwise(listing.starts.tolist()):
            item = dict(zip(names[start:end], values[start:end], strict=True))
            if len(item) < end - start:
                item = dict.fromkeys(item, 0.0)
                for k in range(start, end):
                    item[names[k]] += values[k]
            self._items.append(item)

    def items(self) -> list[dict[str, float]]:
        """Each token's attributes, under the names that a model knows them by."""
        return list(map(dict, self._items))

    def __iter__(self) -> Iterator[dict[str, float]]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"

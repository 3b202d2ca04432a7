"""Give the parts that say when their normalised dates."""

import datetime
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from spanwright.facts.fact import Part
from spanwright.values import Value, explained_values


@dataclass
class Dates:
    """A whole document is read, since "Monday" needs its verb's tense, and "1990" its "in"."""

    text: str
    date: datetime.date | None

    @cached_property
    def values(self) -> list[tuple[Value, str]]:
        """Values of all types, each with the name of its form."""
        return list(explained_values(self.text, self.date))

    def dated(self, part: Part) -> Part:
        """The part with the first date that it names, or else the first time."""
        found: dict[str, str] = {}
        for start, end in part.pieces or [(part.start, part.end)]:
            place = bisect_right(self.values, start, key=lambda pair: pair[0].end)
            while place < len(self.values) and (value := self.values[place][0]).start < end:
                if value.value:
                    found.setdefault(value.label, value.value)
                place += 1
        return part._replace(value=found.get("DATE") or found.get("TIME"))

"""Facts from text: tuples, slots, values and events. See docs/extracting.md."""

from spanwright.facts.extraction import extract
from spanwright.facts.fact import COLUMNS, KINDS, Fact, Merged, Part, merge
from spanwright.facts.tables import write

__all__ = ["COLUMNS", "KINDS", "Fact", "Merged", "Part", "extract", "merge", "write"]

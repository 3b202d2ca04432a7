"""Tasks: what an item is, and how Docs become arrays and back."""

from spanwright.errors import SpanwrightError, choices, quoted
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tasks.span import SpanFinder
from spanwright.tasks.tag import Tagger

Annotator = SequenceAnnotator
TASKS: dict[str, type[Annotator]] = {"tag": Tagger, "spans": SpanFinder}


def task_named(name: str) -> type[Annotator]:
    if not isinstance(name, str) or name not in TASKS:
        raise SpanwrightError(f"there is no task {quoted(name)}. {choices(str(name), TASKS)}")
    return TASKS[name]

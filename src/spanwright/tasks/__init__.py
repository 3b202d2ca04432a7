"""Tasks: what an item is, and how Docs become arrays and back."""

from spanwright.errors import named
from spanwright.tasks.base import Annotator
from spanwright.tasks.lm import LanguageModel
from spanwright.tasks.rules import RuleAnnotator
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tasks.span import SpanFinder
from spanwright.tasks.tag import Tagger

TASKS: dict[str, type[SequenceAnnotator]] = {"tag": Tagger, "spans": SpanFinder}
KINDS: dict[str, type[Annotator]] = {**TASKS, "rules": RuleAnnotator}  # As model files name them
KINDS["lm"] = LanguageModel


def task_named(name: str) -> type[SequenceAnnotator]:
    return named("task", name, TASKS)

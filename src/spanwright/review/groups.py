"""Feature templates, grouped by what they read."""

import os
from collections.abc import Iterable

from spanwright import files
from spanwright.features.templates import Functions, Template, parse_templates
from spanwright.tasks import task_named

Features = files.PathLike | Iterable[str] | None
_SHAPES = ("shape", "pattern", "case", "hyphen", "digits", "length")


def read_templates(task: str, features: Features, functions: Functions) -> list[Template]:
    """The templates that `train` would use."""
    source, lines = "features", ["default"]
    if isinstance(features, str) and ("\n" in features or features.endswith(("]", "}"))):
        lines = features.splitlines()
    elif isinstance(features, str | os.PathLike):
        source, lines = files.display_name(features), list(files.read_lines(features))
    elif features is not None:
        lines = list(map(str, features))
    return parse_templates(lines, functions, task_named(task).default_templates, source)


def group_of(template: Template) -> str:
    """A column, or any other attribute, is a group of its own, with the templates that join it."""
    for atom in template.atoms:
        name = atom.attribute.name
        if atom.attribute.column:
            return f"${atom.attribute.column}"
        if name not in ("word", "lower", *_SHAPES) and not _is_affix(name):
            return name
    if len(template.atoms) > 1:
        return "conjunctions"
    (atom,) = template.atoms
    if len(atom.offsets) > 1:
        return "bags"
    if _is_affix(atom.attribute.name):
        return "affixes"
    if atom.attribute.name in _SHAPES:
        return "shapes"
    return "the word" if atom.offsets == (0,) else "neighbouring words"


def _is_affix(name: str) -> bool:
    return name.startswith(("prefix", "suffix")) and name[len("prefix") :].isdecimal()


def grouped(templates: Iterable[Template]) -> dict[str, list[Template]]:
    """The bias reads nothing, and is in no group."""
    groups: dict[str, list[Template]] = {}
    for template in templates:
        if template.atoms:
            groups.setdefault(group_of(template), []).append(template)
    return groups

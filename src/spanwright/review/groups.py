"""Feature templates, grouped by what they read."""

from collections.abc import Iterable

from spanwright.features.templates import Attribute, Template

_SHAPES = ("shape", "pattern", "case", "hyphen", "digits", "length", "edge")


def group_of(template: Template) -> str:
    """A column, or any other attribute, is a group of its own, with the templates that join it."""
    if template.pairwise:
        return "transitions"
    if template.reads_characters:
        return "characters"
    for atom in (a for a in template.atoms if a.attribute.column != "@side"):
        name = atom.attribute.name
        if atom.attribute.column:
            return str(Attribute("word", atom.attribute.column))
        if atom.attribute.search:
            return "regular expressions"
        if name not in ("word", "lower", *_SHAPES) and not _is_affix(name):
            return name
    if len(template.atoms) > 1:
        return "conjunctions"
    (atom,) = template.atoms
    if len(atom.offsets) > 1 or template.others:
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

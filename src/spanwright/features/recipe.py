"""Everything that says how tokens become features: templates, functions and resources."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from spanwright import files
from spanwright.arrays import Ints
from spanwright.errors import ModelError, TemplateError, quoted
from spanwright.features.attributes import call
from spanwright.features.foreign import Table, is_foreign, translate
from spanwright.features.plan import Plan, WindowPlan
from spanwright.features.relations import PARSE_COLUMNS, parse_column
from spanwright.features.resources import KINDS, Resources
from spanwright.features.templates import (
    CHARACTER,
    TASK_COLUMNS,
    Attribute,
    Functions,
    Template,
    is_shorthand,
    parse_numbered,
    parse_templates,
)
from spanwright.modelfile import Folder, field, strings
from spanwright.strings import Strings, side_by_side

Features = files.PathLike | Iterable[str]  # A file of templates, or their lines


def read_templates(
    features: Features | None,
    functions: Functions,
    default: str,
    table: Callable[[], Table] = Table,
) -> list[Template]:
    """`table` is asked about the data only for CRF++ and Wapiti templates, which count columns."""
    source, lines = "features", ["default"]
    if isinstance(features, str) and (
        "\n" in features or features.endswith(("]", "}")) or is_shorthand(features)
    ):
        lines = features.splitlines()
    elif isinstance(features, str | os.PathLike):
        source, lines = files.display_name(features), list(files.read_lines(features))
    elif features is not None:
        lines = list(map(str, features))
    lines = [line.removeprefix("\ufeff") for line in lines]
    numbered = translate(lines, source, table()) if is_foreign(lines) else enumerate(lines, 1)
    return parse_numbered(numbered, functions, default, source)


class Recipe:
    """`plan` scores labels, and `pair_plan` pairs of labels. Both read the same rows of tokens.

    `character_plan` reads letters. `provided` names the TASK_COLUMNS that the task works out.
    """

    def __init__(
        self,
        templates: list[Template],
        functions: Functions,
        resources: Resources,
        provided: Collection[str] | None = None,
    ) -> None:
        read = list(dict.fromkeys(atom.attribute for t in templates for atom in t.all_atoms))
        names = {attribute.name for attribute in read}
        self.templates = templates
        self.functions = {name: call for name, call in functions.items() if name in names}
        for name in self.functions:
            if Attribute(name).code or name in KINDS:
                raise TemplateError(f"{name} is a built-in attribute. Rename your function.")
        columns = list(dict.fromkeys(attribute.column for attribute in read if attribute.column))
        self._derived = [name[1:] for name in columns if name[0] == "@"]
        for name in sorted(TASK_COLUMNS.keys() & set(self._derived) - set(provided or ())):
            raise TemplateError(f"only {TASK_COLUMNS[name]} can read {name}. Remove that template.")
        if provided is not None and any(template.pairwise for template in templates):
            raise TemplateError("only tag and spans have transitions. Remove that template.")
        self._derived = [name for name in self._derived if f"@{name}" != CHARACTER]
        columns += [needed for name in self._derived for needed in PARSE_COLUMNS.get(name, ())]
        self.columns = [
            x for x in dict.fromkeys(columns) if x[0] != "@"
        ]  # The input must have them.
        needed = [name for name in KINDS if name in (*names, *self._derived)]
        for name in needed:
            if name not in resources.given():
                raise TemplateError(f"the templates read {name}. Give it with {KINDS[name][1]}.")
        self.resources = Resources(**{name: resources.given()[name] for name in needed})
        ordered = [*self.columns, *(f"@{name}" for name in self._derived)]
        letters = [t for t in templates if t.reads_characters]
        wide = [t for t in templates if "target" in self._derived and WindowPlan.suits(t)]
        words = [t for t in templates if t not in letters + wide]
        single, pairwise = ([t for t in words if t.pairwise == flag] for flag in (False, True))
        self.plan = Plan(single, self.functions, ordered, self.resources.vector)
        self.pair_plan = Plan(pairwise, self.functions, ordered) if pairwise else None
        self.character_plan = Plan(letters, self.functions, [CHARACTER]) if letters else None
        windows = (WindowPlan(template, self.functions, ordered) for template in wide)
        self.bag_plans = [self.plan, *windows, *filter(None, [self.character_plan])]

    @property
    def derives(self) -> bool:
        return bool(self._derived)

    def complete(
        self, tokens: Strings, bounds: Ints, doc_bounds: Ints, provided: Mapping[str, Strings] = {}
    ) -> Strings:
        """Add the derived columns to rows of a word and its `columns`."""
        if not self._derived:
            return tokens
        words, added = tokens.only(0), []
        for name in self._derived:
            if name in PARSE_COLUMNS:
                given = {x: tokens.only(1 + self.columns.index(x)) for x in PARSE_COLUMNS[name]}
                added.append(parse_column(name, words, given, bounds))
            elif name in provided:
                added.append(provided[name])
            else:
                added.append(self.resources.column(name, words, bounds, doc_bounds))
        return side_by_side([tokens, *added])

    def save(self, folder: Folder, words: Strings) -> dict[str, Any]:
        """No code is stored: only each function's answers for some words, to know it again."""
        probes = words.column() if self.functions else []
        of_words = {
            a.attribute.name for t in self.templates for a in t.all_atoms if not a.attribute.column
        }
        return {
            "templates": list(map(str, self.templates)),
            "functions": {
                name: {
                    word: call(self.functions, name, word) for word in probes if name in of_words
                }
                for name in self.functions
            },
            "resources": self.resources.save(folder),
        }

    @classmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str,
        provided: Collection[str] | None = None,
    ) -> "Recipe":  # fmt: skip
        probes = field(record, "functions", dict)
        for name, samples in probes.items():
            if name not in functions:
                raise ModelError(
                    f"{where}: this model was trained with your function {quoted(name)}, and a "
                    "model file holds no code. Pass it again, with --functions or functions={...}."
                )
            for word, value in samples.items():
                if (now := call(functions, name, word)) != value:
                    raise ModelError(
                        f"{where}: your function {name} gave {quoted(value)} for {quoted(word)} in "
                        f"training, but now gives {quoted(now)}. Restore it, or train again."
                    )
        resources = Resources.load(field(record, "resources", dict), folder)
        try:
            lines = strings(record, "templates")  # A neural net has none.
            templates = parse_templates(lines, probes) if lines else []
            return cls(templates, {name: functions[name] for name in probes}, resources, provided)
        except TemplateError as error:
            raise ValueError(error) from error

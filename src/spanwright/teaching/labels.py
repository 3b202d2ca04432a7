"""From the teacher's labels to the gold data's: rename them, and fill in what it cannot say."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from spanwright import schemes
from spanwright.arrays import bounds_of, unflatten
from spanwright.errors import SpanwrightError, choices, quoted
from spanwright.pipeline import Model
from spanwright.teaching.examples import Example

REST = "*"  # In a map: every label that has no match, or that label itself
Renaming = Mapping[str, str | None]


def types_of(task: str, labels: Iterable[object]) -> set[str]:
    """The tags or classes; or the types of the spans."""
    names = set(map(str, labels))
    return set(schemes.Decoder(list(names)).labels) if task == "spans" else names


def types_in(task: str, examples: Iterable[Example]) -> set[str]:
    return types_of(task, chain.from_iterable(example.labels for example in examples))


def full_map(own: Collection[str], wanted: Collection[str], given: Renaming) -> Renaming:
    """The new name of each of the teacher's `own` labels; None leaves it out."""
    for name in sorted(given.keys() - {*own, REST}):
        raise SpanwrightError(
            f"--map: the teacher has no label {quoted(name)}. {choices(name, sorted(own))}"
        )
    found: dict[str, str | None] = {}
    for name in own:
        if name in given:
            found[name] = given[name] or None
        elif name in wanted or not (wanted or REST in given):
            found[name] = name
        elif REST in given:
            found[name] = name if given[REST] == REST else given[REST] or None
    if unmatched := sorted(set(own) - found.keys()):
        first = unmatched[0]
        raise SpanwrightError(
            f"the teacher has labels that the gold data lacks: {', '.join(unmatched)}. The gold "
            f"data has {', '.join(sorted(wanted))}. Rename one with --map {first}=NAME, leave it "
            f"out with --map {first}= or keep it with --map {first}={first}. For all the rest, "
            "give --map '*=' or --map '*=*'."
        )
    for name, new in given.items():
        if wanted and new and new != name and new not in wanted:
            raise SpanwrightError(
                f"--map: the gold data has no label {quoted(new)}. {choices(new, sorted(wanted))}"
            )
    if not any(new is not None for new in found.values()):
        raise SpanwrightError("--map leaves out every label of the teacher. Rename or keep some.")
    return found


def renamed(task: str, examples: Sequence[Example], names: Renaming) -> list[Example]:
    """A span that is left out becomes O, a tag becomes "", and a class goes."""
    table = {}
    for label in set(chain.from_iterable(example.labels for example in examples)):
        prefix, name = (task == "spans" and schemes.split_tag(label)) or ("", label)
        if prefix != "O" and name not in names:
            raise SpanwrightError(
                f"the teacher gave {quoted(name)}, which is not among its labels."
            )
        if task != "spans":
            table[label] = names[name] or ""
        else:
            new = None if prefix == "O" else names[name]
            table[label] = "O" if new is None else schemes.join_tag(prefix, new)

    def translated(example: Example) -> Example:
        labels = [table[label] for label in example.labels]
        return example._replace(labels=labels if example.words else sorted(set(labels) - {""}))

    return list(map(translated, examples))


def predictions(model: Model, examples: Sequence[Example]) -> list[list[str]]:
    found = model.predict([example.input for example in examples])
    if model.task != "classify":
        return found
    return [list(map(str, some if isinstance(some, list) else [some])) for some in found]


def completed(examples: Sequence[Example], model: Model, types: Collection[str]) -> list[Example]:
    """With the model's labels of these types, where the teacher's silence would deny them."""
    ours, theirs = predictions(model, examples), [example.labels for example in examples]
    if model.task == "spans":
        bounds = bounds_of(map(len, ours))
        tags, guessed = list(chain.from_iterable(theirs)), list(chain.from_iterable(ours))
        for start, end, label in schemes.decode(guessed, bounds).listed():
            if label in types and set(tags[start:end]) == {"O"}:
                tags[start:end] = guessed[start:end]
        labels = unflatten(tags, bounds)
    elif model.task == "tag":
        labels = [
            [a if a in types or not b else b for a, b in zip(*pair, strict=True)]
            for pair in zip(ours, theirs, strict=True)
        ]
    else:
        multiple, labels = model.info["multilabel"], []
        for guesses, given in zip(ours, theirs, strict=True):
            added = [x for x in guesses if x in types]
            labels.append(sorted({*given, *added}) if multiple else added or list(given))
    return [example._replace(labels=some) for example, some in zip(examples, labels, strict=True)]

"""From the files that a user names to a Session."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from spanwright import files, formats
from spanwright.corpora import require_examples
from spanwright.correcting.examples import Example, Task, checked_label
from spanwright.correcting.session import Material, Session
from spanwright.correcting.student import starting_model
from spanwright.errors import CorpusError, DataWarning, SpanwrightError, counted
from spanwright.formats import Reading
from spanwright.pipeline import Model
from spanwright.tasks.network import MAX_LABELS
from spanwright.tokenizer import Tokenizer

MAX_TEXTS = 1_000_000
_USUAL = Reading()


def answers_beside(source: files.PathLike) -> Path:
    """texts.answers.jsonl for texts.txt or texts.txt.gz"""
    if source == "-":
        raise SpanwrightError("standard input has no name for the answers. Give one with -o.")
    path = Path(source)
    path = path if path.name not in ("", "..") else path.resolve()
    end = path.name.lower().rfind(files.extension(path))
    return path.with_name(f"{path.name[:end]}.answers.jsonl")


def open_session(
    source: files.PathLike, task: str, output: files.PathLike | None = None, *,
    labels: Iterable[str] = (), model: Model | None = None, seeds: Sequence[files.PathLike] = (),
    dev: files.PathLike | None = None, label: str | None = None, reading: Reading = _USUAL,
) -> Session:  # fmt: skip
    """Begin correcting a file, or go on from its answers. The options are those of `serve`."""
    path = answers_beside(source) if output is None else Path(output)
    if path.suffix.lower() != ".jsonl" or (path.exists() and not path.is_file()):
        raise SpanwrightError(f"{path}: answers go in a file whose name ends in .jsonl. Name one.")
    if path.resolve().is_relative_to(Path(source).resolve()):
        raise SpanwrightError(f"{path}: this is also an input. Write to another file.")
    # A span must end where a token does, and may end at a hyphen.
    kind = Task(task, Tokenizer(hyphens=task == "spans"))
    kind = replace(kind, tokenizer=model.tokenizer) if model else kind
    only_splits = model is None or {model[layer].task for layer in model} == {"segment"}
    start = starting_model(model, task, label) if model and not only_splits else None

    def read(name: files.PathLike, how: Reading) -> list[Example]:
        docs = []
        for doc in formats.read(name, replace(how, documents=kind.whole)):
            docs.append(doc)
            if len(docs) > MAX_TEXTS:
                raise CorpusError(f"{name}: the limit is {MAX_TEXTS:,} texts. Give a sample.")
        found = kind.read(docs, label, must=how.labelled)
        require_examples(len(found), name)
        return found

    def labelled(name: files.PathLike) -> list[Example]:
        how = replace(reading, format=None, labelled=True)
        if not (found := [example for example in read(name, how) if example.labels]):
            raise CorpusError(f"{name}: nothing in it has labels for the task {task}. Add some.")
        return found

    held = labelled(dev) if dev else []
    known = _without([x for name in seeds for x in labelled(name)], held)
    pool = _distinct(_without(read(source, reading), [*held, *known]))
    if not pool:
        raise CorpusError(f"{source}: every text is in the seed or dev data too. Give others.")
    if task == "spans" and not any(set(example.labels or ()) - {"O"} for example in pool):
        pool = [Example(example.doc) for example in pool]  # Empty lists are waiting to be filled.
    if label and not (known or held or start or any(example.labels for example in pool)):
        raise CorpusError(f"{source}: there are no labels in {label}. Correct --label, or omit it.")
    if len(found := kind.types(x for example in pool for x in example.labels or ())) > MAX_LABELS:
        raise CorpusError(f"{source}: there are {len(found):,} labels. Choose them with --label.")
    return Session(Material(kind, pool, known, held, start, [*map(checked_label, labels)]), path)


def _without(examples: list[Example], others: list[Example]) -> list[Example]:
    taken = {other.text for other in others}
    return [example for example in examples if example.text not in taken]


def _distinct(examples: list[Example]) -> list[Example]:
    """The first copy of each text, or the first with labels."""
    first: dict[str, Example] = {}
    differing = []
    for example in examples:
        kept = first.setdefault(example.text, example)
        if not kept.labels:
            first[example.text] = example if example.labels else kept
        elif example.labels not in (None, kept.labels):
            differing.append(example)
    if differing:
        warnings.warn(
            f"left out {counted(len(differing), 'repeated text')} whose labels differ from those "
            f"of the first copy; the first is at {differing[0].doc.where()}.",
            DataWarning,
            stacklevel=3,
        )
    return list(first.values())

"""The commands `check`, `compare` and `tags`, and how their results look."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt
from spanwright.cli import terminal
from spanwright.cli.views import show_table
from spanwright.errors import counted, quoted

if TYPE_CHECKING:
    from spanwright.review import Comparison, Findings
    from spanwright.review.checking import Overlap
    from spanwright.review.comparing import Result

app = Typer()

Folds = Annotated[int, Option(metavar="N", help="Folds of cross-validation.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same folds and models.")]


@app.command()
def check(
    files: opt.Files,
    against: Annotated[
        str | None, Option(metavar="FILE", help="Test data: find what it shares with the rest.")
    ] = None,
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="tag or spans. Usually recognised.")
    ] = None,
    label: opt.Label = None,
    top: Annotated[int, Option(metavar="N", min=1, help="Rows to show of each list.")] = 10,
    folds: Folds = 5,
    seed: Seed = 0,
    as_json: opt.Json = False,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Describe a corpus, and find broken spans and likely labelling mistakes."""
    with terminal.progress_bars():
        findings = sw.check(
            files, against=against, task=task, label=label, folds=folds, seed=seed,
            format=format, encoding=encoding, offsets=offsets,
        )  # fmt: skip
    if as_json:
        print(json.dumps(findings.to_dict()))
    else:
        _show_findings(findings, top)


@app.command()
def compare(
    task: opt.Task,
    files: opt.Files,
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Data to score on. Default: cross-validation.")
    ] = None,
    learner: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat for several. Default: all.")
    ] = None,
    ablate: Annotated[bool, Option(help="Also train without each group of templates.")] = True,
    label: opt.Label = None,
    features: opt.Features = None,
    vectors: opt.Vectors = None,
    gazetteer: opt.Gazetteer = None,
    patterns: opt.Patterns = None,
    functions: opt.FunctionsFile = None,
    folds: Folds = 5,
    seed: Seed = 0,
    as_json: opt.Json = False,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Compare learners, and measure what each group of templates is worth."""
    with terminal.progress_bars():
        comparison = sw.compare(
            task, files, dev, learners=learner, ablate=ablate, folds=folds, label=label,
            features=Path(features) if features else None, functions=opt.load_functions(functions),
            vectors=vectors, gazetteer=gazetteer, patterns=patterns,
            seed=seed, format=format, encoding=encoding, offsets=offsets,
        )  # fmt: skip
    if as_json:
        print(json.dumps(comparison.to_dict()))
    else:
        _show_comparison(comparison)


@app.command()
def tags(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A tag set. Default: list them.")
    ] = None,
    as_json: opt.Json = False,
) -> None:
    """Describe the tags of a well-known tag set."""
    from spanwright.tagsets import TAGSETS

    one = None if name is None else sw.tagset(name)
    if as_json:
        print(json.dumps(asdict(one) if one else {k: asdict(v) for k, v in TAGSETS.items()}))
    elif one:
        maps = one.coarser.values()
        rows = [(tag, *(to[tag] for to in maps), text) for tag, text in one.tags.items()]
        show_table(rows, ("Tag", *one.coarser, "Meaning"))
    else:
        rows = [(k, str(len(v.tags)), v.title, ", ".join(v.coarser)) for k, v in TAGSETS.items()]
        show_table(rows, ("Name", "Tags", "Tag set", "Maps to"))


def mapped(docs: Iterator["sw.Doc"], mapping: str | None, label: str | None) -> Iterator["sw.Doc"]:
    """The Docs after `convert --map`."""
    if mapping is None:
        if label is not None:
            raise sw.SpanwrightError("--label names the column to map. Add --map, or remove it.")
        return docs
    fine, _, coarse = mapping.partition(":")
    if not (fine and coarse):
        raise sw.SpanwrightError(
            f"--map is {quoted(mapping)}, but takes two tag sets, as in penn:universal12. "
            "`spanwright tags` lists them."
        )
    return sw.tagset(fine).convert(docs, coarse, label=label)


def _share(part: int, whole: int, noun: str) -> str:
    return f"{counted(part, noun)} ({part / whole:.1%})"


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{label or '(untyped)'} {count:,}" for label, count in counts.items())


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], top: int) -> None:
    if rows:
        print(f"\n{title}" + f" (the first {top:,} of {len(rows):,})" * (len(rows) > top))
        show_table(rows[:top], header)


def _overlap_rows(overlap: "Overlap") -> list[tuple[str, str]]:
    return [
        (
            "Test data",
            f"{counted(overlap.sentences, 'sentence')}, {counted(overlap.tokens, 'token')}",
        ),
        ("Also in training", _share(len(overlap.repeats), overlap.sentences, "sentence")),
        ("Unknown words", _share(overlap.unknown_tokens, overlap.tokens, "token")),
        ("Unseen labels", _tally(overlap.unseen_labels) or "none"),
    ]


def _show_findings(found: "Findings", top: int) -> None:
    origin = ", ".join(filter(None, [found.column, (found.scheme or "").upper(), found.tagset]))
    sizes = {"document": found.documents, "sentence": found.sentences, "token": found.tokens}
    types = _share(found.ambiguous_types, found.types, "type")
    alike = "; ".join(" and ".join(map(quoted, group)) for group in found.similar_labels)
    summary = [
        ("Task", found.task + (f" (from {origin})" if origin else "")),
        (
            "Data",
            ", ".join(counted(n, noun) for noun, n in (sizes | {"type": found.types}).items()),
        ),
        ("Repeated", _share(found.repeated_sentences, found.sentences, "sentence")),
        ("Ambiguous", f"{types}, {_share(found.ambiguous_tokens, found.tokens, 'token')}"),
        ("Similar labels", alike or "none"),
    ]
    if found.task == "spans":
        summary.append(("Broken spans", f"{len(found.broken_spans):,}"))
    show_table(summary + (_overlap_rows(found.overlap) if found.overlap else []))

    meanings = sw.tagset(found.tagset).tags if found.tagset else {}
    total, header = sum(found.labels.values()), ["Label", "Count", "Share"]
    rows: list[Sequence[str]] = [
        [name or "(untyped)", f"{n:,}", f"{n / total:.1%}"]
        + [meanings.get(name, f"(not a {found.tagset} tag)")] * bool(meanings)
        for name, n in found.labels.items()
    ]
    _section("Labels", header + ["Meaning"] * bool(meanings), rows, max(top, 100))
    rows = [(word, _tally(counts)) for word, counts in found.most_tags.items()]
    _section("Words with the most tags", ("Word", "Tags"), rows[:top], top)
    rows = [(fault.where, fault.text, fault.problem) for fault in found.broken_spans]
    _section("Broken spans", ("Where", "Text", "Problem"), rows, top)
    rows = [
        (repeat.where, repeat.original, "same" if repeat.same_labels else "different")
        for repeat in (found.overlap.repeats if found.overlap else ())
    ]
    _section("Test sentences that are in training", ("Test", "Training", "Labels"), rows, top)
    rows = [
        (one.where, one.given, one.suggested, f"{one.confidence:.4f}", one.context)
        for one in found.suspects
    ]
    _section("Likely mistakes", ("Where", "Given", "Suggested", "Confidence", "Context"), rows, top)


def _cells(result: "Result", is_reference: bool) -> list[str]:
    if result.interval is None or result.change_interval is None:
        return [result.name, "refused"]
    (low, high), (least, most) = result.interval, result.change_interval
    return [
        result.name,
        f"{result.score:.2f} ({low:.2f}, {high:.2f})",
        "" if is_reference else f"{result.change:+.2f} ({least:+.2f}, {most:+.2f})",
        f"{result.train_seconds:.2f}",
        f"{result.tokens_per_second:,.0f}",
    ]


def _show_comparison(found: "Comparison") -> None:
    how = f"by {found.folds}-fold cross-validation" if found.folds else "of dev data"
    print(f"Scored on {counted(found.sentences, 'sentence')} {how}, with 95% intervals")
    metric = "F1" if found.task == "spans" else "Accuracy"
    header = metric, f"Against {found.reference}", "Train (s)", "Tokens/s"
    tables = {"Learner": found.learners, f"{found.reference} without": found.ablations}
    for title, results in tables.items():
        if results:
            print()
            rows = (_cells(r, title == "Learner" and r.name == found.reference) for r in results)
            show_table(rows, (title, *header), numbers=1)
        if refusals := [(f"{r.name}:", r.refused) for r in results if r.refused]:
            print()
            show_table(refusals)

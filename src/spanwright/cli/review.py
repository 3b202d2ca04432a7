"""The commands `check`, `compare` and `tags`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt
from spanwright.cli import terminal
from spanwright.cli.findings import show_choice_findings, show_comparison, show_findings
from spanwright.cli.views import show_table
from spanwright.errors import quoted
from spanwright.files import check_page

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
        str | None, Option("--task", metavar="TASK", help="Usually recognised.")
    ] = None,
    label: opt.Label = None,
    text_column: opt.TextColumn = None,
    top: Annotated[int, Option(metavar="N", min=1, help="Rows to show of each list.")] = 10,
    folds: Folds = 5,
    seed: Seed = 0,
    as_json: opt.Json = False,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Describe a corpus, and find broken spans and likely labelling mistakes."""
    from spanwright.review import Findings

    with terminal.progress_bars():
        findings = sw.check(
            files, against=against, task=task, label=label, folds=folds, seed=seed,
            text_column=text_column,
            format=format, encoding=encoding, offsets=offsets,
        )  # fmt: skip
    if as_json:
        print(json.dumps(findings.to_dict()))
    elif isinstance(findings, Findings):
        show_findings(findings, top)
    else:
        show_choice_findings(findings, top)


@app.command()
def compare(
    task: opt.Task,
    files: opt.Files,
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Data to score on. Default: cross-validation.")
    ] = None,
    learner: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Repeat for several. Default: all that are not neural."),
    ] = None,
    ablate: Annotated[bool, Option(help="Also train without each group of templates.")] = True,
    label: opt.Label = None,
    text_column: opt.TextColumn = None,
    features: opt.Features = None,
    vectors: opt.Vectors = None,
    gazetteer: opt.Gazetteer = None,
    patterns: opt.Patterns = None,
    conditions: opt.Conditions = None,
    inventory: opt.Inventory = None,
    parser: opt.Parser = None,
    encoder: opt.Encoder = None,
    functions: opt.FunctionsFile = None,
    folds: Folds = 5,
    seed: Seed = 0,
    as_json: opt.Json = False,
    report: opt.ReportFile = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Compare learners, and measure what each group of templates is worth."""
    more: dict[str, Any] = {"conditions": conditions, "inventory": inventory, "parser": parser}
    more["encoder"] = encoder
    if report is not None:
        check_page(report, functions)
    with terminal.progress_bars():
        comparison = sw.compare(
            task, files, dev, learners=learner, ablate=ablate, folds=folds, label=label,
            features=Path(features) if features else None, functions=opt.load_functions(functions),
            vectors=vectors, gazetteer=gazetteer, patterns=patterns, report=report,
            text_column=text_column, seed=seed, format=format, encoding=encoding, offsets=offsets,
            **{name: value for name, value in more.items() if value},
        )  # fmt: skip
    if as_json:
        print(json.dumps(comparison.to_dict()))
    else:
        show_comparison(comparison)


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
        return docs
    fine, _, coarse = mapping.partition(":")
    if not (fine and coarse):
        raise sw.SpanwrightError(
            f"--map is {quoted(mapping)}, but takes two tag sets, as in penn:universal12. "
            "`spanwright tags` lists them."
        )
    return sw.tagset(fine).convert(docs, coarse, label=label)

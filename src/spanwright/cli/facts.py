"""The command `extract`, and how facts and their scores look."""

import json
import sys
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt
from spanwright.cli.views import show_table
from spanwright.figures import headline

if TYPE_CHECKING:
    from spanwright.facts import Fact, Merged
    from spanwright.metrics.tuples import TupleReport

app = Typer()
_PAGE = 200  # Rows of a table on the terminal


@app.command()
def extract(
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE...]", help="Text or corpora. - is standard input."),
    ] = None,
    model: opt.Models = None,
    text: Annotated[str | None, Option(metavar="TEXT", help="Extract from this text.")] = None,
    kind: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="relation, slots, value or event. May repeat."),
    ] = None,
    slots: Annotated[
        str | None, Option(metavar="FILE", help="Fill slots by these patterns, or by: people.")
    ] = None,
    date: Annotated[
        str | None, Option(metavar="DATE", help="The day of writing, as 2024-05-31.")
    ] = None,
    date_field: Annotated[
        str | None, Option(metavar="FIELD", help="The field with each document's own date.")
    ] = None,
    short: Annotated[bool, Option("--short", help="Add shortened tuples.")] = False,
    coref: Annotated[bool, Option(help="Use coreference and links, where there are any.")] = True,
    merge: Annotated[
        bool, Option("--merge", help="One row for each distinct fact, with its sources.")
    ] = False,
    explain: Annotated[bool, Option("--explain", help="Show each fact's rule and arcs.")] = False,
    to: Annotated[
        str | None, Option(metavar="FORMAT", help="csv, jsonl or sqlite; table to read.")
    ] = None,
    output: opt.Output = "-",
    text_column: opt.TextColumn = None,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Turn text into a table of facts: relations, slots, values and events."""
    from spanwright import facts
    from spanwright.cli import terminal
    from spanwright.facts.slots import SlotPatterns

    paths = files or (["-"] if text is None else [])
    if not files and text is None and sys.stdin.isatty():
        raise sw.SpanwrightError("there is nothing to extract from. Give a file, or --text '...'.")
    opt.check_output(output, [*paths, *(model or []), slots])
    if output != "-" and any(Path(x).resolve() in Path(output).resolve().parents for x in paths):
        raise sw.SpanwrightError(f"{output}: this is in a folder of inputs. Write to another one.")
    patterns = None if slots is None else SlotPatterns(slots)
    column = text_column[0] if text_column else None
    streams = [
        sw.stream(path, format, encoding=encoding, offsets=offsets, text_column=column)
        for path in paths
    ]
    found = sw.extract(
        chain([] if text is None else [text], *streams), model or None,
        kinds=",".join(kind).split(",") if kind else None, slots=patterns, date=date,
        date_field=date_field, short=short, coref=coref, explain=explain,
    )  # fmt: skip
    rows: Iterable[Fact | Merged] = found
    if merge:  # Lazily, so that a wrong output is refused before any work.
        rows = chain.from_iterable(map(facts.merge, [found]))
    if output == "-" and (to == "table" or (to is None and sys.stdout.isatty())):
        _show(rows, explain)
        return
    with terminal.progress_bars(output):
        facts.write(rows, output, to, slot_names=patterns.slot_names if patterns else ())


def _show(items: Iterable["Fact | Merged"], explain: bool) -> None:
    from spanwright.facts import Fact

    rest, header = iter(items), ["Document", "Kind", "Fact"]
    is_empty = True
    while page := list(islice(rest, _PAGE)):
        rows, is_empty = [], False
        for item in page:
            sources = [item] if isinstance(item, Fact) else item.sources
            fact, documents = sources[0], dict.fromkeys(x.document for x in sources)
            rows.append([", ".join(documents), fact.kind, str(fact)])
            rows += [["", "", f"  by {fact.rule}: {' '.join(fact.arcs)}".rstrip(": ")]] * explain
        show_table(rows, header)
    if is_empty:
        print("No facts.")


def show_report(given: "sw.Report", as_json: bool) -> None:
    report = cast("TupleReport", given)
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    show_table(headline(report))

"""Results as a person wants to read them."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from spanwright import figures
from spanwright.cli.terminal import console, plain
from spanwright.errors import counted

if TYPE_CHECKING:
    from rich.text import Text

    from spanwright import Doc, Model, Report
    from spanwright.explanation import Explanation

_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")
_SHOWN = 8  # Labels or confusions in a list


# The modules of tasks that show their training, or their reports, in their own way
_OWN = {
    "lm": "language",
    "lemma": "lemma",
    "roles": "roles",
    "link": "link",
    "coref": "coref",
    "extract": "facts",
    "constituents": "grammars",
    **dict.fromkeys(("segment", "pipeline", "dependencies"), "ud"),
}


def of_task(task: str, function: str) -> Callable[..., None]:
    """A task's own `show_training` or `show_report`, or else the usual one."""
    module = import_module(f"spanwright.cli.{_OWN.get(task, 'views')}")
    show: Callable[..., None] = getattr(module, function, globals()[function])
    return show


def show_table(
    rows: Iterable[Sequence[str]], header: Sequence[str] = (), numbers: int = 99
) -> None:
    """Columns from the `numbers`-th on are aligned right."""
    from rich.table import Table

    table = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*map(plain, row))
    for column in table.columns[numbers:]:
        column.justify = "right"
    with console().capture() as captured:
        console().print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _some(names: Sequence[object]) -> str:
    more = f" and {len(names) - _SHOWN:,} more" * (len(names) > _SHOWN)
    return ", ".join(map(str, names[:_SHOWN])) + more


def _sequence_rows(model: "Model") -> list[tuple[str, str]]:
    info, labels = model.info, model.labels
    if model.task == "spans":
        labels = sorted({label[2:] or "(untyped)" for label in labels if label != "O"})
    origin = ", ".join(filter(None, [info["column"], (info["scheme"] or "").upper()]))
    return [
        ("Data", f"{counted(info['sentences'], 'sentence')}, {counted(info['tokens'], 'token')}"),
        ("Labels", _some(labels) + (f" (from {origin})" if origin else "")),
        ("Tokenizer", str(model.tokenizer)),
    ]


def _choice_rows(model: "Model") -> list[tuple[str, str]]:
    info = model.info
    if model.task == "sense":
        return [("Data", f"{counted(info['examples'], 'use')} of {counted(info['words'], 'word')}")]
    rows = [("Data", f"{counted(info['examples'], 'text')} (from {' and '.join(info['fields'])})")]
    for one in map(model.__getitem__, model.layers):
        kind = "Any of" if one.info["multilabel"] else "One of"
        rows.append((kind, f"{_some(one.labels)} (from {one.info['column']})"))
    return rows


def show_training(model: "Model", path: str, seconds: float) -> None:
    info, is_sequence = model.info, model.task in ("tag", "spans")
    rows = _sequence_rows(model) if is_sequence else _choice_rows(model)
    how = (
        f"{info['passes']:,} pass{'es' * (info['passes'] != 1)}" if is_sequence else info["learner"]
    )
    rows.append(("Training", f"{how}; {seconds:.2f} s with reading and saving"))
    for layer in model.layers:
        info, which = model[layer].info, f" ({layer})" * (len(model.layers) > 1)
        metric = (
            "F1"
            if model[layer].task == "spans"
            else "micro F1"
            if info.get("multilabel")
            else "accuracy"
        )
        for title, key in ("Dev", "dev_score"), ("Held-out", "held_out_score"):
            if info.get(key) is not None:
                rows.append((f"{title} {metric}", f"{info[key]:.2f}{which}"))
    show_table([*rows, ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB")])


def show_report(report: "Report", as_json: bool) -> None:
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    show_table(figures.headline(report))
    if report.task == "constituents":
        print()
        show_labels(report)
        return
    print(
        plain(f"Compared {report.predicted_layer} with the gold {report.gold_layer}."), end="\n\n"
    )
    if report.task == "lemma":
        rows = ((str(a), str(b), f"{n:,}") for a, b, n in report.confusions[:_SHOWN])
        show_table(rows, ("Gold", "Predicted", "Mistakes") * bool(report.confusions), numbers=2)
        return
    show_labels(report)


def show_labels(report: "Report") -> None:
    show_table(
        (
            (name, f"{c.precision:.2f}", f"{c.recall:.2f}", f"{c.f1:.2f}", f"{c.gold:,}")
            for name, c in report.labels.items()
        ),
        ("Label", "Precision", "Recall", "F1", "Gold"),
        numbers=1,
    )
    show_confusions(report)


def show_confusions(report: "Report") -> None:
    if confusions := report.confusions[:_SHOWN]:
        print()
        rows = (
            ("(none)" if a is None else a, "(none)" if b is None else b, f"{count:,}")
            for a, b, count in confusions
        )
        show_table(rows, ("Gold", "Predicted", "Mistakes"), numbers=2)


def show_explanation(explanation: "Explanation", top: int, as_json: bool) -> None:
    if as_json:
        print(json.dumps(explanation.to_dict()))
        return
    for line in explanation.lines(top) or [
        "There is nothing to explain. Try a --text, or another one."
    ]:
        style = "bold" if line[0] != " " else "red" if line.lstrip()[0] == "-" else "green"
        console().print(plain(line), style=style)


def colour_of(label: str) -> str:
    return _COLOURS[zlib.crc32(label.encode(errors="replace")) % len(_COLOURS)]


def _marked(doc: "Doc", layer: str) -> "Text":
    """The text, with each span coloured and followed by its label and probability."""
    from rich.text import Text

    spans = sorted(doc.spans_in(layer), key=lambda span: (span.start, -span.end))
    # At one place, spans close from the inside, and then open from the outside. Empty ones go last.
    edges = [(span.start, 1, n) for n, span in enumerate(spans)]
    edges += [(span.end, 2 * (span.start == span.end), ~n) for n, span in enumerate(spans)]
    text, done, colours = Text(), 0, list[str]()
    for place, _, n in sorted(edges):
        span = spans[max(n, ~n)]
        text.append(plain(doc.text[done:place]), f"bold {colours[-1]}" if colours else "")
        colour, done = colour_of(span.label), place
        sure = "" if span.score is None else f" {span.score:.2f}"
        text.append("[" if n >= 0 else plain(f" {span.label}{sure}]"), colour)
        colours = [*colours, colour] if n >= 0 else colours[:-1]
    return text.append(plain(doc.text[done:]))


def _mentions(doc: "Doc", layer: str) -> "Text":
    """The text, with each mention in brackets that have its cluster's colour and number."""
    from rich.text import Text

    marks = []
    for n, span in enumerate(doc.spans_in(layer)):
        colour = f"bold {colour_of(span.label)}"
        marks += [(span.start, 1, n, "[", colour), (span.end, 0, -n, f"]{span.label}", colour)]
    text, done = Text(), 0
    for place, _, _, mark, colour in sorted(marks):
        text.append(plain(doc.text[done:place])).append(plain(mark), colour)
        done = place
    return text.append(plain(doc.text[done:]))


def _aligned(doc: "Doc", layers: list[str]) -> Iterator["Text"]:
    """Each sentence's words with their labels beneath, wrapped to the terminal."""
    from rich.cells import cell_len, set_cell_size
    from rich.text import Text

    columns = [
        list(map(plain, values))
        for values in (doc.words, *map(doc.token_layers.__getitem__, layers))
    ]
    for start, end in pairwise(doc.sentence_bounds.tolist()):
        lines: list[Text] = []
        for token in range(start, end):
            width = max(cell_len(column[token]) for column in columns) + 1
            if lines and lines[0].cell_len + width > console().width:
                yield from (*lines, Text())
                lines = []
            lines = lines or [Text() for _ in columns]
            for row, (line, column) in enumerate(zip(lines, columns, strict=True)):
                line.append(
                    set_cell_size(column[token], width), colour_of(column[token]) if row else ""
                )
        yield from (*lines, Text())


def _chosen(doc: "Doc") -> "Text":
    """Each label and its probability, and then the text."""
    from rich.text import Text

    line = Text()
    for label, sure in doc.choices.values():
        labels, chances = (x if isinstance(x, list) else [x] for x in (label, sure))
        for name, chance in zip_longest(map(str, labels or [None]), chances):
            line.append(
                plain(name) + ("" if chance is None else f" {chance:.2f}"),
                f"bold {colour_of(name)}",
            )
            line.append("  ")
    return line.append(plain(doc.text))


def _drawings(doc: "Doc", layers: list[str], tagged: list[str]) -> Iterator[list[str]]:
    """The lines of each tree that the model made. A dependency tree has the tags beside it."""
    from spanwright.drawing import layout, text

    if "dependencies" in layers and "head" in doc.token_layers:
        notes = sorted(tagged or ["upos"], key=lambda layer: layer == "feats")  # It may wrap.
        yield from (text.arcs(arcs, console().width) for arcs in layout.arcs_of(doc, notes))
    if "trees" in layers:
        yield from (text.tree(tree, console().width) for tree in doc.trees or ())


def show_docs(docs: Iterable["Doc"], layers: list[str]) -> None:
    """What the model's `layers` hold, but not what the input had."""
    from rich.text import Text

    from spanwright.cli.roles import frame_lines

    for doc in docs:
        others = {"head", "deprel", *doc.span_layers, *doc.choices} - doc.token_scores.keys()
        tagged = [name for name in layers if name in doc.token_layers and name not in others]
        drawings = list(_drawings(doc, layers, tagged))
        frames = list(frame_lines(doc)) if "roles" in layers else []
        only_words = not (drawings or frames or doc.choices or doc.span_layers.keys() & layers)
        if doc.choices:
            console().print(_chosen(doc))
        for layer in filter(doc.span_layers.__contains__, layers):
            mark = _mentions if layer.startswith("coref") else _marked
            shown = plain(doc.corrected) if layer == "corrections" else mark(doc, layer)
            console().print(shown, end="\n\n" if tagged else "\n")
        if only_words or (tagged and "dependencies" not in layers):
            for line in _aligned(doc, tagged):
                console().print(line)
        for line in frames + [Text()] * bool(frames):
            console().print(line)
        for lines in drawings:
            drawing = Text("\n".join(lines) + "\n")
            drawing.highlight_regex("[─-┼]+", "cyan")
            console().print(drawing, soft_wrap=True)

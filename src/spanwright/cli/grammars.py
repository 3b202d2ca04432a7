"""The commands and options of grammars, and how a trained parser is described."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt
from spanwright.cli import terminal
from spanwright.cli.views import show_table
from spanwright.errors import counted

app = Typer()

GrammarFile = Annotated[
    str | None, Option(metavar="FILE", help="A CFG or PCFG in NLTK's notation, to parse with.")
]
Vertical = Annotated[
    int | None,
    Option(
        metavar="N",
        help="pcfg: 1 is plain, 2 (default) adds parents and head tags, 3 grandparents.",
        rich_help_panel="Learning",
    ),
]
Horizontal = Annotated[
    int | None,
    Option(
        metavar="N",
        help="pcfg: the siblings that a child depends on. Default: 1.",
        rich_help_panel="Learning",
    ),
]


@app.command()
def generate(
    grammar: Annotated[str, Argument(metavar="GRAMMAR", help="A CFG or PCFG in NLTK's notation.")],
    n: Annotated[int, Option("-n", metavar="N", help="How many sentences.")] = 5,
    max_words: Annotated[int, Option(metavar="N", help="The most words in each.")] = 100,
    seed: Annotated[
        int | None, Option(metavar="N", help="The same seed gives the same sentences.")
    ] = None,
    encoding: opt.Encoding = None,
) -> None:
    """Draw sentences from a grammar, one on each line."""
    for words in sw.Grammar(grammar, encoding=encoding).generate(n, seed=seed, max_words=max_words):
        terminal.console().out(terminal.plain(" ".join(words)))


def show_training(model: "sw.Model", path: str, seconds: float) -> None:
    info = model.info
    rows = [
        ("Data", f"{counted(info['sentences'], 'tree')}, {counted(info['tokens'], 'token')}"),
        ("Tokenizer", str(model.tokenizer)),
        ("Training", f"{info['learner']}; {seconds:.2f} s with reading and saving"),
        ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB"),
    ]
    if "rules" in info:
        orders = f"vertical order {info['vertical']}, horizontal {info['horizontal']}"
        rows.insert(1, ("Grammar", f"{counted(info['rules'], 'rule')}; {orders}"))
    if info["dev_score"] is not None:
        rows.insert(-1, ("Dev F1", f"{info['dev_score']:.2f}"))
    show_table(rows)

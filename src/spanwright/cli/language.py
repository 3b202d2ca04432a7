"""The commands of language models, and how their results look."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt
from spanwright.cli import terminal
from spanwright.cli.views import show_table
from spanwright.errors import counted
from spanwright.figures import headline

app = Typer()

Order = Annotated[
    int | None,
    Option(metavar="N", help="lm: the longest n-grams. Default: 3.", rich_help_panel="Learning"),
]


@app.command()
def sample(
    model: Annotated[str, Option("-m", "--model", metavar="MODEL", help="A language model.")],
    n: Annotated[int, Option("-n", metavar="N", help="How many sentences.")] = 5,
    text: Annotated[str, Option(metavar="PREFIX", help="Begin each with this.")] = "",
    temperature: Annotated[
        float, Option(metavar="X", help="Below 1 favours likely words; 0 takes the likeliest.")
    ] = 1.0,
    max_words: Annotated[int, Option(metavar="N", help="The most words to add to each.")] = 100,
    seed: Annotated[
        int | None, Option(metavar="N", help="The same seed gives the same sentences.")
    ] = None,
) -> None:
    """Draw sentences from a language model, one on each line."""
    drawn = sw.sample(model, n, text=text, temperature=temperature, max_words=max_words, seed=seed)
    for words in drawn:
        terminal.console().out(terminal.plain(" ".join(words)))


@app.command()
def convert_lm(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file, or an ARPA file.")],
    output: opt.Output,
    encoding: opt.Encoding = None,
) -> None:
    """Write a language model as ARPA (-o NAME.arpa), or an ARPA file as a model file."""
    from spanwright.tasks import lm

    opt.check_output(output, [model], is_model=True)
    with terminal.progress_bars():
        loaded = (
            sw.Model(*lm.read_arpa(model, encoding)) if lm.holds_arpa(model) else sw.load(model)
        )
        lm.among(loaded.annotators, "convert-lm")
        loaded.save(output)


def as_paths(names: list[str]) -> list[str | Path]:
    """So that no name is taken for a text to train on."""
    return [name if name == "-" else Path(name) for name in names]


def check_output(task: str, learner: str | None, output: str) -> None:
    """Refuse now what could not be saved after training."""
    from spanwright.neural.design import LEARNERS
    from spanwright.tasks import lm

    if task == "lm" and learner in LEARNERS[task] and lm.names_arpa(output):
        raise lm.has_no_ngrams(output)


def _ngram_rows(info: dict[str, Any]) -> list[tuple[str, str]]:
    from spanwright.ngrams.smoothing import FALLBACK

    sizes = (counted(size, f"{order}-gram") for order, size in enumerate(info["ngrams"], 1))
    fixed = [str(n) for n, found in enumerate(info["discounts"], 1) if tuple(found) == FALLBACK]
    note = f"; default discounts for order {', '.join(fixed)}" if fixed else ""
    return [("N-grams", ", ".join(sizes)), ("Smoothing", f"modified Kneser-Ney{note}")]


def _neural_rows(info: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        ("Vocabulary", counted(info["words"], "word")),
        ("Learner", f"{info['learner']}, after pass {info['passes']}"),
    ]


def show_training(model: "sw.Model", path: str, seconds: float) -> None:
    from spanwright.tasks.lm import names_arpa

    info = model.info
    rows = [
        ("Data", f"{counted(info['sentences'], 'sentence')}, {counted(info['tokens'], 'token')}"),
        *(_ngram_rows if "ngrams" in info else _neural_rows)(info),
        ("Tokenizer", f"{model.tokenizer}{' (not kept in an ARPA file)' * names_arpa(path)}"),
        ("Training", f"{seconds:.2f} s with reading and saving"),
        ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB"),
    ]
    if info["dev_score"] is not None:
        rows.insert(-1, ("Dev perplexity", f"{info['dev_score']:,.2f}"))
    show_table(rows)


def show_report(report: "sw.Report", as_json: bool) -> None:
    if as_json:
        print(json.dumps(report.to_dict()))
    else:
        show_table(headline(report))

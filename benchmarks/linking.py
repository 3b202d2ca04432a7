"""Linking on GUM, beside the most frequent entity of each alias; and with a large base."""

import argparse
import random
from functools import partial
from pathlib import Path

from timing import alternate, heading, row, seconds

import spanwright as sw

_LARGE = 1_000_000


def _rate(model: sw.Model, docs: list[sw.Doc], rounds: int = 5) -> str:
    texts = [doc.text for doc in docs]
    (took,) = alternate(lambda: seconds(lambda: list(model.pipe(texts))), rounds=rounds)
    return f"{sum(len(doc.words) for doc in docs) / took / 1000:,.0f}k"


def _write_large(path: Path, docs: list[sw.Doc]) -> None:
    """A hard case: nearly every word of the text is an alias of dozens of entities."""
    words = sorted({word.lower() for doc in docs for word in doc.words if word.isalpha()})
    draw = partial(random.Random(0).choices, words)
    with path.open("w", encoding="utf-8") as file:
        file.write("id\tname\taliases\tdescription\tcount\n")
        for n in range(_LARGE):
            name, alias, description = (" ".join(draw(k=k)) for k in (2, 1, 9))
            file.write(f"Q{n}\t{name.title()}\t{alias.title()}\t{description}\t{n % 97}\n")


def linking(options: argparse.Namespace, scratch: Path) -> None:
    """F1 on the test split, with the baseline's in brackets."""
    train, dev, test = (
        sw.read(options.data / f"gum/{split}.conllu.gz") for split in ("train", "dev", "test")
    )
    every = sorted({link.label for doc in (*train, *dev, *test) for link in doc.links})
    titles = [{"id": title} for title in every]
    heading(
        "Base", "Links", "From words", "Given mentions", "Given clusters",
        "Mentions, no pronouns", "Training", "Words/s",
    )  # fmt: skip
    for name, make in (
        ("The training mentions", partial(sw.train, "link", train, threads=1)),
        ("All titles", partial(sw.train, "link", train, kb=titles, threads=1)),
        ("All titles, untrained", partial(sw.rules, kb=titles)),
    ):
        model = make()
        reports = [sw.evaluate(model, test, given=x) for x in ("words", "mentions", "clusters")]
        row(
            name,
            f"{reports[0].total.gold:,}",
            *(f"{report.score:.1f} ({report.baseline:.1f})" for report in reports),
            f"{reports[1].without_pronouns:.1f}",
            f"{seconds(make):.2f} s",
            _rate(model, test),
        )
    table, saved = scratch / "large.tsv", scratch / "large.sw"
    _write_large(table, train)
    building = seconds(lambda: sw.rules(kb=table).save(saved))
    heading("Entities", "Building", "Model", "Loading", "Words/s")
    row(
        f"{_LARGE:,}",
        f"{building:.0f} s",
        f"{saved.stat().st_size / 1e6:.0f} MB",
        f"{seconds(sw.load, saved):.1f} s",
        _rate(sw.load(saved), test, rounds=3),
    )

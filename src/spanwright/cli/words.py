"""The commands `vectors` and `nearest`."""

import json
import time
from itertools import chain
from typing import Annotated

from typer import Argument, Option, Typer

import spanwright as sw
from spanwright.cli import options as opt
from spanwright.cli import terminal
from spanwright.cli.views import show_table
from spanwright.errors import counted

app = Typer()


@app.command()
def vectors(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Text or corpora. - is standard input.")
    ],
    output: opt.Output,
    context: Annotated[
        str, Option(metavar="KIND", help="window, or dependency for parses in CoNLL-U.")
    ] = "window",
    window: Annotated[
        int | None, Option(metavar="N", help="Words of context on each side. Default: 2.")
    ] = None,
    dimensions: Annotated[int, Option(metavar="N", help="Numbers for each word.")] = 128,
    min_count: Annotated[int, Option(metavar="N", help="Rarer words get no vector.")] = 2,
    tokenizer: Annotated[
        str | None, Option(metavar="MODEL", help="Split raw text as this model does.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same vectors.")] = 0,
    format: opt.From = None,
    encoding: opt.Encoding = None,
) -> None:
    """Make word vectors from your own text, for train --vectors."""
    opt.check_output(output, [*files, tokenizer])
    started = time.perf_counter()
    with terminal.progress_bars(output):
        made = sw.train_vectors(
            chain.from_iterable(sw.stream(path, format, encoding=encoding) for path in files),
            context=context, window=window, dimensions=dimensions, min_count=min_count, seed=seed,
            tokenizer=sw.load(tokenizer).tokenizer if tokenizer else None,
        )  # fmt: skip
        made.save(output)
    if output != "-":
        count, size = made.matrix.shape
        fewer = " (all that this text supports)" * (size < dimensions)
        rows = [
            ("Vectors", f"{counted(count, 'word')}, {counted(size, 'dimension')}{fewer}"),
            ("File", f"{output}; {time.perf_counter() - started:.2f} s with reading and saving"),
        ]
        show_table(rows)


@app.command()
def nearest(
    vectors: Annotated[
        str, Argument(metavar="VECTORS", help="Word vectors as text, or a Hugging Face model.")
    ],
    words: Annotated[list[str], Argument(metavar="WORD...", help="The words to look up.")],
    n: Annotated[int, Option("-n", metavar="N", min=1, help="Neighbours of each word.")] = 10,
    as_json: opt.Json = False,
) -> None:
    """Show the words whose vectors are most like a word's."""
    with terminal.progress_bars():
        table = sw.Embeddings.read(vectors)
    found = {word: table.nearest(word, n) for word in words}
    if as_json:
        print(json.dumps({word: [x._asdict() for x in near] for word, near in found.items()}))
        return
    rows = (
        ("" if place else word, other, f"{similarity:.3f}")
        for word, near in found.items()
        for place, (other, similarity) in enumerate(near)
    )
    show_table(rows, ("Word", "Neighbour", "Similarity"), numbers=2)

"""What training a lemmatiser prints."""

from pathlib import Path
from typing import TYPE_CHECKING

from spanwright.cli.views import show_table
from spanwright.errors import counted

if TYPE_CHECKING:
    from spanwright import Model


def show_training(model: "Model", path: str, seconds: float) -> None:
    info = model.info
    rows = [
        ("Data", f"{counted(info['sentences'], 'sentence')}, {counted(info['tokens'], 'token')}"),
        ("Lemmas", f"{counted(info['labels'], 'edit')} (from {info['column']})"),
        ("Tags", ", ".join(info["tags"]) or "none in the data"),
        ("Tokenizer", str(model.tokenizer)),
        ("Training", f"{info['passes']} passes; {seconds:.2f} s with reading and saving"),
    ]
    if info["dev_score"] is not None:
        rows.append(("Dev accuracy", f"{info['dev_score']:.2f}"))
    show_table([*rows, ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB")])

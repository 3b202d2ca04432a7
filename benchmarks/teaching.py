"""Teaching on UNER, as for the bundled model. It shares that teacher and its labels, in build/."""

import argparse
import sys
from pathlib import Path

from timing import heading, row

import spanwright as sw

sys.path.append(str(Path(__file__).parent.parent / "scripts"))

import en_spans

MODELS = {"teacher": "Teacher", "student": "Student", "gold": "Gold alone"}


def teaching(options: argparse.Namespace, scratch: Path) -> None:
    vectors = sw.read_vectors("FacebookAI/roberta-base")
    rows = en_spans.teach(options.data, vectors, threads=1).rows
    heading("Model", "Dev F1", "Test F1", "Words/s", "Speed")
    for name, one in rows.items():
        speed = one.words_per_second
        row(
            MODELS[name], f"{one.scores['dev']:.2f}", f"**{one.scores['test']:.2f}**",
            f"{speed:,.0f}", f"{speed / rows['teacher'].words_per_second:,.0f}x",
        )  # fmt: skip

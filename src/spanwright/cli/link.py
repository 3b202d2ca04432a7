"""What training and scoring a linker print."""

from pathlib import Path
from typing import TYPE_CHECKING

from spanwright import figures
from spanwright.cli import views
from spanwright.errors import counted

if TYPE_CHECKING:
    from spanwright import Model
    from spanwright.jobs.link_scores import LinkReport


def show_training(model: "Model", path: str, seconds: float) -> None:
    info = model.info
    links = f"{counted(info['links'], 'link')} in {counted(info['documents'], 'document')}"
    rows = [
        ("Data", f"{links}, and {counted(info['unlinked'], 'mention')} of none"),
        ("Entities", f"{info['entities']:,}"),
        ("Tokenizer", str(model.tokenizer)),
        ("Training", f"{seconds:.2f} s with reading and saving"),
    ]
    if "dev_score" in info:
        rows.append(("Dev F1", f"{info['dev_score']:.2f}"))
    views.show_table([*rows, ("Model", f"{path}, {Path(path).stat().st_size / 1000:,.0f} kB")])


def show_report(report: "LinkReport", as_json: bool) -> None:
    if as_json:
        views.show_report(report, as_json)
        return
    views.show_table(figures.headline(report))
    if remark := figures.remark(report):
        print(remark)
    views.show_confusions(report)

"""How the results of `check` and `compare` look."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import spanwright as sw
from spanwright.cli.views import show_table
from spanwright.errors import counted, quoted
from spanwright.figures import METRICS, result_cells, scored_on

if TYPE_CHECKING:
    from spanwright.review import ChoiceFindings, Comparison, Findings
    from spanwright.review.checking import Overlap


def _share(part: int, whole: int, noun: str) -> str:
    return f"{counted(part, noun)} ({part / whole:.1%})"


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{label or '(untyped)'} {count:,}" for label, count in counts.items())


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], top: int) -> None:
    if rows:
        print(f"\n{title}" + f" (the first {top:,} of {len(rows):,})" * (len(rows) > top))
        show_table(rows[:top], header)


def _overlap_rows(overlap: "Overlap") -> list[tuple[str, str]]:
    return [
        (
            "Test data",
            f"{counted(overlap.sentences, 'sentence')}, {counted(overlap.tokens, 'token')}",
        ),
        ("Also in training", _share(len(overlap.repeats), overlap.sentences, "sentence")),
        ("Unknown words", _share(overlap.unknown_tokens, overlap.tokens, "token")),
        ("Unseen labels", _tally(overlap.unseen_labels) or "none"),
    ]


def show_findings(found: "Findings", top: int) -> None:
    origin = ", ".join(filter(None, [found.column, (found.scheme or "").upper(), found.tagset]))
    sizes = {"document": found.documents, "sentence": found.sentences, "token": found.tokens}
    types = _share(found.ambiguous_types, found.types, "type")
    summary = [
        ("Task", found.task + (f" (from {origin})" if origin else "")),
        (
            "Data",
            ", ".join(counted(n, noun) for noun, n in (sizes | {"type": found.types}).items()),
        ),
        ("Repeated", _share(found.repeated_sentences, found.sentences, "sentence")),
        ("Ambiguous", f"{types}, {_share(found.ambiguous_tokens, found.tokens, 'token')}"),
        ("Similar labels", _alike(found.similar_labels)),
    ]
    if found.task == "spans":
        summary.append(("Broken spans", f"{len(found.broken_spans):,}"))
    show_table(summary + (_overlap_rows(found.overlap) if found.overlap else []))

    _show_labels(found.labels, found.tagset, top)
    rows: list[Sequence[str]]
    rows = [(word, _tally(counts)) for word, counts in found.most_tags.items()]
    _section("Words with the most tags", ("Word", "Tags"), rows[:top], top)
    rows = [(fault.where, fault.text, fault.problem) for fault in found.broken_spans]
    _section("Broken spans", ("Where", "Text", "Problem"), rows, top)
    _show_copies_and_mistakes(found, top)


def _alike(groups: Sequence[Sequence[str]]) -> str:
    return "; ".join(" and ".join(map(quoted, group)) for group in groups) or "none"


def _show_labels(labels: Mapping[str, int], tagset: str | None, top: int) -> None:
    meanings = sw.tagset(tagset).tags if tagset else {}
    total, header = sum(labels.values()), ["Label", "Count", "Share"]
    rows = [
        [name or "(untyped)", f"{n:,}", f"{n / total:.1%}"]
        + [meanings.get(name, f"(not a {tagset} tag)")] * bool(meanings)
        for name, n in labels.items()
    ]
    _section("Labels", header + ["Meaning"] * bool(meanings), rows, max(top, 100))


def _show_copies_and_mistakes(found: "Findings | ChoiceFindings", top: int) -> None:
    rows: list[Sequence[str]] = [
        (repeat.where, repeat.original, "same" if repeat.same_labels else "different")
        for repeat in (found.overlap.repeats if found.overlap else ())
    ]
    _section("Test examples that are in training", ("Test", "Training", "Labels"), rows, top)
    rows = [
        (one.where, one.given, one.suggested, f"{one.confidence:.4f}", one.context)
        for one in found.suspects
    ]
    _section("Likely mistakes", ("Where", "Given", "Suggested", "Confidence", "Context"), rows, top)


def show_choice_findings(found: "ChoiceFindings", top: int) -> None:
    kind = found.task + ", multi-label" * found.multilabel
    summary = [
        ("Task", kind + (f" (from {found.column})" if found.column else "")),
        ("Data", f"{counted(found.examples, 'example')}; {found.empty:,} of them empty"),
        ("Without a label", f"{found.unlabelled:,}"),
        ("Repeated", _share(len(found.repeats), found.examples, "example")),
        ("Similar labels", _alike(found.similar_labels)),
    ]
    if overlap := found.overlap:
        summary += [
            ("Also in training", _share(len(overlap.repeats), overlap.examples, "test example")),
            ("Unseen labels", _tally(overlap.unseen_labels) or "none"),
        ]
    show_table(summary)
    _show_labels(found.labels, None, top)
    rows = [(one.where, one.original) for one in found.repeats if not one.same_labels]
    _section("Copies with other labels", ("Where", "First"), rows, top)
    _show_copies_and_mistakes(found, top)


def show_comparison(found: "Comparison") -> None:
    print(scored_on(found))
    header = METRICS[found.metric], f"Against {found.reference}", "Train (s)", "Tokens/s"
    tables = {"Learner": found.learners, f"{found.reference} without": found.ablations}
    for title, results in tables.items():
        if results:
            print()
            rows = (
                result_cells(r, title == "Learner" and r.name == found.reference) for r in results
            )
            show_table(rows, (title, *header), numbers=1)
        if refusals := [(f"{r.name}:", r.refused) for r in results if r.refused]:
            print()
            show_table(refusals)

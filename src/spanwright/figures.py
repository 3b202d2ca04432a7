"""The figures of a Report or a Comparison in words, the same in the terminal and in a page."""

from typing import Any

from spanwright.errors import counted

Figure = tuple[str, float | None, str]  # A name, a value and a note
METRICS = {"accuracy": "Accuracy", "f1": "F1", "micro_f1": "Micro F1"}
UD_TASKS = ("segment", "pipeline", "dependencies")
_GIVEN = {
    "predicates": "The model was given the predicates' places.",
    "trees": "The model was given the trees, and the predicates' places.",
    "words": "The model found the predicates itself.",
}


def headline(report: Any) -> list[tuple[str, ...]]:
    """Rows of a name, a value and perhaps a note. Tasks that have a `table` have none."""
    if report.task in (*UD_TASKS, "coref"):
        return []
    if report.task == "lm":
        return _of_language(report)
    if report.task == "extract":
        return _of_tuples(report)
    own = {"constituents": _of_brackets, "roles": _of_roles, "link": _of_links}
    figures = own.get(report.task, _of_labels)(report)
    return [(name, f"{value:6.2f}", note) for name, value, note in figures if value is not None]


def table(report: Any) -> list[list[str]]:
    """A header and then a row for each metric, if the task has several."""
    if report.task == "coref":
        return _of_clusters(report)
    return _of_analyses(report) if report.task in UD_TASKS else []


def remark(report: Any) -> str:
    if report.task in UD_TASKS:
        return f"The score is {report.metric} F1."
    if report.task == "coref" and report.singletons:
        return (
            "Singletons count, as the gold data has them. Without them, CoNLL F1 is "
            f"{report.without_singletons:.2f}."
        )
    if report.task == "coref":
        return "Singletons are left out, as the gold data does not mark them."
    if report.task == "link" and report.outside:
        return f"The answer is none for {counted(report.outside, 'more link')}, outside the base."
    return _GIVEN.get(report.given or "", "") if report.task == "roles" else ""


def _of_labels(report: Any) -> list[Figure]:
    is_spans, is_f1, total = report.task == "spans", report.metric != "accuracy", report.total
    unknown = counted(report.unknown_tokens or 0, "token")
    unit = {"tag": "token", "spans": "span", "classify": "text", "sense": "word"}.get(
        report.task, "word"
    )
    usual = {"classify": "the most frequent label", "sense": "each word's most frequent sense"}
    usual["lemma"] = "each word's most frequent lemma, or else the word"
    return [
        (
            METRICS[report.metric],
            report.score,
            f"of {counted(report.examples or total.gold, unit)}",
        ),
        ("Baseline", report.baseline, usual.get(report.task, "each word's most frequent tag")),
        ("Precision", total.precision if is_f1 else None, ""),
        ("Recall", total.recall if is_f1 else None, ""),
        ("Macro F1", report.macro_f1 if report.task == "classify" else None, ""),
        ("Whole sets", report.exact_match, ""),
        ("Token accuracy", report.token_accuracy if is_spans else None, ""),
        ("Known words", report.known_accuracy, ""),
        ("Unknown words", report.unknown_accuracy, f"of {unknown}"),
        ("Whole sentences", report.sentence_accuracy, f"of {report.sentences or 0:,}"),
    ]


def _of_brackets(report: Any) -> list[Figure]:
    total, tokens = report.total, counted(report.tokens or 0, "token")
    return [
        ("F1", report.score, f"of {counted(total.gold, 'bracket')}"),
        ("Precision", total.precision, ""),
        ("Recall", total.recall, ""),
        (
            "Complete match",
            report.complete_match,
            f"of {counted(report.sentences or 0, 'sentence')}",
        ),
        ("No crossing", report.no_crossing, ""),
        ("Average crossing", report.average_crossing, "brackets in a sentence"),
        ("Tagging accuracy", report.token_accuracy, f"of {tokens}, without punctuation"),
    ]


def _of_roles(report: Any) -> list[Figure]:
    total = report.total
    return [
        ("F1", report.score, f"of {counted(total.gold, 'argument')}"),
        ("Precision", total.precision, ""),
        ("Recall", total.recall, ""),
        ("Whole predicates", report.exact_match or 0, f"of {report.examples or 0:,}"),
        ("Predicates found", report.predicate_f1, "F1"),
        ("Rolesets or frames", report.name_accuracy, "of those found"),
        ("Strict F1", report.strict_f1, "with the roleset or frame right too"),
    ]


def _of_links(report: Any) -> list[Figure]:
    total, given = report.total, f", given the {report.given}" * bool(report.given)
    return [
        ("F1", report.score, f"of {counted(total.gold, 'link')}{given}"),
        ("Baseline", report.baseline, "each alias's most frequent entity, or none"),
        ("Precision", total.precision, ""),
        ("Recall", total.recall, ""),
        ("Without pronouns", report.without_pronouns, ""),
        ("By document", report.by_document, "F1 of each document's set of entities"),
    ]


def _of_language(report: Any) -> list[tuple[str, ...]]:
    size = f"{counted(report.tokens, 'word')} in {counted(report.sentences, 'sentence')}"
    unknown = counted(report.unknown_tokens, "unknown word")
    return [
        ("Perplexity", _perplexity(report.score), f"of {size}"),
        ("Known words", _perplexity(report.known_perplexity), f"leaving out {unknown}"),
    ]


def _perplexity(value: float) -> str:
    return f"{value:,.2f}" if value < 1e9 else f"{value:.2e}"


def _of_tuples(report: Any) -> list[tuple[str, ...]]:
    cut = "" if report.threshold is None else f" at a confidence of {report.threshold:g} or more"
    return [
        ("Tuples", f"{report.predicted:,} predicted, {report.gold:,} gold"),
        ("Precision", f"{report.precision:.2f}"),
        ("Recall", f"{report.recall:.2f}"),
        ("F1", f"{report.f1:.2f}{cut}; {report.f1_of_all:.2f} with all tuples"),
        ("AUC", f"{report.auc:.2f}"),
    ]


def _of_analyses(report: Any) -> list[list[str]]:
    rows = []
    for name, score in report.metrics.items():
        if name not in report.absent:
            figures = score.precision, score.recall, score.f1, score.aligned_accuracy
            shown = ["" if figure is None else f"{figure:.2f}" for figure in figures]
            rows.append([name, *shown, f"{score.counts.gold:,}"])
    header = ["Metric", "Precision", "Recall", "F1", "Aligned", "Gold"]
    if not any(row[4] for row in rows):
        for row in header, *rows:
            del row[4]
    return [header, *rows]


def _of_clusters(report: Any) -> list[list[str]]:
    rows = [
        [name, *(f"{figure:.2f}" for figure in (x.precision, x.recall, x.f1))]
        for name, x in report.metrics.items()
    ]
    rows.insert(-1, ["CoNLL", "", "", f"{report.score:.2f}"])
    return [["Metric", "Precision", "Recall", "F1"], *rows]


def scored_on(found: Any) -> str:
    unit = {"classify": "text", "sense": "word", "roles": "predicate"}.get(found.task, "sentence")
    how = f"by {found.folds}-fold cross-validation" if found.folds else "of dev data"
    return f"Scored on {counted(found.examples, unit)} {how}, with 95% intervals"


def result_cells(result: Any, is_reference: bool) -> list[str]:
    if result.interval is None or result.change_interval is None:
        return [result.name, "refused"]
    (low, high), (least, most) = result.interval, result.change_interval
    return [
        result.name,
        f"{result.score:.2f} ({low:.2f}, {high:.2f})",
        "" if is_reference else f"{result.change:+.2f} ({least:+.2f}, {most:+.2f})",
        f"{result.train_seconds:.2f}",
        f"{result.tokens_per_second:,.0f}",
    ]

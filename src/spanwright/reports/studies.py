"""Choose the analysis that suits an evaluation."""

from spanwright.figures import UD_TASKS
from spanwright.metrics import Report
from spanwright.reports import choices, sequences, structures
from spanwright.reports.analysis import Analysis
from spanwright.tokenizer import Tokenizer

UNITS = {"classify": "text", "sense": "word", "roles": "predicate"}


def analysed(report: Report, tokenizer: Tokenizer, found: Analysis | None = None) -> Analysis:
    """It is empty for a task that has only scores. Folds add to what was `found` before."""
    task, outcomes = report.task, report.outcomes
    found = found or Analysis(UNITS.get(task, "sentence"))
    if outcomes is None:
        return found
    if task == "spans":
        sequences.add_spans(found, outcomes, by_tokens=report.tokens is not None)
    elif task == "classify":
        choices.add_texts(found, outcomes)
    elif task == "sense":
        choices.add_senses(found, outcomes, tokenizer)
    elif task == "constituents":
        structures.add_brackets(found, outcomes)
    elif task == "roles":
        structures.add_roles(found, outcomes)
    elif task in UD_TASKS:
        structures.add_words(found, outcomes, report.metric)
    else:
        sequences.add_tags(found, outcomes, task == "lemma")
    return found

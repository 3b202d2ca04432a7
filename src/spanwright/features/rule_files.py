"""Read gazetteers and regular expressions, from files or from a mapping."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from spanwright import files
from spanwright.errors import CorpusError, TemplateError, quoted
from spanwright.features.matching import Patterns, WordList

# Files, or a mapping from each label to its entries or patterns
Rules = files.PathLike | Sequence[files.PathLike] | Mapping[str, str | Iterable[str]]
_SAMPLE = 100


def labelled_rules(rules: Rules) -> Iterator[tuple[str, str, str]]:
    """Each rule's label, text and place. A line without a label takes its file's name."""
    if isinstance(rules, Mapping):
        for label, texts in rules.items():
            for text in [texts] if isinstance(texts, str | re.Pattern) else texts:
                if not isinstance(text, str):
                    raise CorpusError(
                        f"{label}: {quoted(text)} must be a string. Write a pattern's flags in "
                        "it, as in (?i)."
                    )
                yield label, text, label
        return
    for path in [rules] if isinstance(rules, str | os.PathLike) else rules:
        name = Path(path).name.partition(".")[0]
        for number, line in enumerate(files.read_lines(path), 1):
            text, _, label = line.strip().partition("\t")
            if "\t" in label.strip():
                raise CorpusError(
                    f"{path}:{number}: {quoted(line)} has more than two columns. Write an entry or "
                    "a pattern on each line, and after a tab its label."
                )
            if text and not text.startswith("# "):
                yield label.strip() or name, text.strip(), f"{path}:{number}"


def read_gazetteer(rules: Rules) -> WordList:
    entries, labels = [], []
    for label, text, _ in labelled_rules(rules):
        entries.append(text)
        labels.append(label)
    if not entries:
        raise CorpusError(f"the gazetteer {quoted(rules)} is empty. Put an entry on each line.")
    _refuse_tables(entries[:_SAMPLE], labels[:_SAMPLE], rules)
    return WordList.of(entries, labels)


def _refuse_tables(entries: list[str], labels: list[str], rules: Rules) -> None:
    """A table that was saved another way would match nothing, in silence."""
    tails = [match[1] for entry in entries if (match := re.search(r"[,;]([^\W\d]\S*)$", entry))]
    if len(tails) == len(entries) > len(set(tails)):
        problem = "its labels seem to follow a comma or a semicolon"
    elif all(entry[0] == entry[-1] == '"' for entry in entries if entry):
        problem = "its entries are in quotes"
    elif len(set(labels)) == len(labels) > max(len(set(entries)), 2):
        problem = "its labels seem to come first"
    else:
        return
    raise CorpusError(
        f"the gazetteer {quoted(rules)} begins {quoted(entries[0])}: {problem}. Write an entry on "
        "each line, without quotes, and after a tab its label."
    )


def read_patterns(rules: Rules) -> Patterns:
    patterns = Patterns([], [])
    for label, text, where in labelled_rules(rules):
        try:
            patterns.expressions.append(re.compile(text))
        except (re.error, RecursionError, OverflowError) as error:
            raise TemplateError(
                f"{where}: {quoted(text)} is not a regular expression: {error}. Correct it."
            ) from None
        patterns.labels.append(label)
    if not patterns.labels:
        raise CorpusError(f"there are no patterns in {quoted(rules)}. Put one on each line.")
    return patterns

"""`check`: what is in a corpus, and what looks wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from spanwright import tagsets
from spanwright.corpora import are_lists, labelled_docs, require_examples
from spanwright.errors import CorpusError, named, quoted
from spanwright.formats import Reading
from spanwright.options import with_text
from spanwright.review import choices
from spanwright.review.broken import BrokenSpan
from spanwright.review.check_choices import ChoiceFindings, check_choices
from spanwright.review.examples import Data, LabelledData, spans_of
from spanwright.review.folds import check_options, split
from spanwright.review.labels import Repeat, similar
from spanwright.review.suspects import Suspect, find_suspects
from spanwright.tasks import TASKS

_WORDS = 20  # Of those with the most tags


@dataclass(frozen=True)
class Overlap:
    """How a test set stands to the training data."""

    sentences: int
    tokens: int
    unknown_tokens: int  # Whose exact word is not in the training data
    unseen_labels: dict[str, int]
    repeats: list[Repeat]


@dataclass(frozen=True)
class Findings:
    """What `check` found. See docs/review.md."""

    task: str
    column: str | None
    scheme: str | None
    tagset: str | None
    documents: int
    sentences: int
    repeated_sentences: int
    tokens: int
    types: int
    ambiguous_types: int
    ambiguous_tokens: int
    labels: dict[str, int] = field(repr=False)
    most_tags: dict[str, dict[str, int]] = field(repr=False)
    similar_labels: list[list[str]] = field(repr=False)
    broken_spans: list[BrokenSpan] = field(repr=False)
    overlap: Overlap | None = field(repr=False)
    suspects: list[Suspect] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def check(
    data: Data,
    *,
    against: Data | None = None,
    task: str | None = None,
    label: str | int | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    folds: int = 5,
    seed: int = 0,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
) -> Findings | ChoiceFindings:
    """Describe labelled data, and find what is broken or probably mislabelled in it.

    data     paths, Docs, or (sentences, labels)
    against  test data, to find what it shares with `data`
    task     "tag", "spans", "classify" or "sense"; by default, what the labels look like
    folds    how many models to train, each judging the sentences that it has not seen
    label, text_column, seed, format, encoding, offsets  as for `train`
    """
    check_options(folds, seed)
    reading = Reading(format, encoding, offsets, True)
    if task is not None:
        named("task to check", task, dict.fromkeys((*TASKS, *choices.TASKS)))
    elif text_column is not None:
        task = "classify"
    elif are_lists(data):
        first: Any = next(iter(data[0]), None)  # type: ignore[index]
        task = "classify" if isinstance(first, str) else None
    else:
        docs = list(labelled_docs(data, reading))  # type: ignore[arg-type]
        require_examples(len(docs), data)
        data, task = docs, choices.recognise(docs[0], None if label is None else str(label))
    if task in choices.TASKS:
        ours = choices.Choices.read(task, data, label, text_column, reading)
        theirs = None
        if against is not None:
            theirs = choices.Choices.read(task, against, label, text_column, reading, ours.multiple)
        return check_choices(ours, theirs, folds, seed)
    corpus = LabelledData(data, task, label, with_text(reading, text_column))
    examples, labels = corpus.examples, _label_counts(corpus)
    if list(labels) in (["_"], ["-"]):
        raise CorpusError(
            f"{examples[0].where()}: every label in {corpus.column} is "
            f"{quoted(examples[0].tags[0])}. Choose another column with --label."
        )
    overlap = None
    if against is not None:
        test = LabelledData(against, corpus.task, label, reading, corpus.tokenizer)
        overlap = _overlap(corpus, test)
    words = _tags_by_word(corpus)
    ambiguous = [(word, tags) for word, tags in words.items() if len(tags) > 1]
    ambiguous.sort(key=lambda item: (-len(item[1]), -item[1].total()))
    known = tagsets.recognise(labels) if corpus.task == "tag" else None
    distinct = len({tuple(example.words) for example in examples})
    dealt = split(examples, folds, seed, by_document=False) if distinct > 1 else []
    return Findings(
        task=corpus.task,
        column=corpus.column,
        scheme=corpus.scheme,
        tagset=known.name if known else None,
        documents=len(corpus.docs),
        sentences=len(examples),
        repeated_sentences=len(examples) - distinct,
        tokens=sum(len(example.words) for example in examples),
        types=len(words),
        ambiguous_types=len(ambiguous),
        ambiguous_tokens=sum(tags.total() for _, tags in ambiguous),
        labels=labels,
        most_tags={word: dict(tags.most_common()) for word, tags in ambiguous[:_WORDS]},
        similar_labels=similar(labels, known.tags if known else {}),
        broken_spans=corpus.broken,
        overlap=overlap,
        suspects=find_suspects(corpus.task, dealt, seed),
    )


def _label_counts(corpus: LabelledData) -> dict[str, int]:
    """Tokens for each tag, or spans for each type, the commonest first."""
    sentences = [example.tags for example in corpus.examples]
    if corpus.task == "spans":
        return dict(Counter(label for _, _, label in spans_of(sentences)).most_common())
    return dict(Counter(tag for tags in sentences for tag in tags).most_common())


def _tags_by_word(corpus: LabelledData) -> dict[str, Counter[str]]:
    """For spans, a word's tag is its span's type: B-PER and I-PER are no ambiguity."""
    words: dict[str, Counter[str]] = defaultdict(Counter)
    for example in corpus.examples:
        for word, tag in zip(example.words, example.tags, strict=True):
            words[word][tag if corpus.task == "tag" or tag == "O" else tag[2:]] += 1
    return words


def _overlap(train: LabelledData, test: LabelledData) -> Overlap:
    first = {tuple(example.words): example for example in reversed(train.examples)}
    vocabulary, labels = {word for words in first for word in words}, _label_counts(train)
    words = [word for example in test.examples for word in example.words]
    return Overlap(
        sentences=len(test.examples),
        tokens=len(words),
        unknown_tokens=sum(word not in vocabulary for word in words),
        unseen_labels={name: n for name, n in _label_counts(test).items() if name not in labels},
        repeats=[
            Repeat(example.where(), original.where(), example.tags == original.tags)
            for example in test.examples
            if (original := first.get(tuple(example.words)))
        ],
    )

"""From a user's data to a model of lemmas or of morphological features, with its own tagger."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from spanwright import options
from spanwright.arrays import unflatten
from spanwright.corpora import are_lists, labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import SpanwrightError
from spanwright.formats import Reading
from spanwright.jobs.jackknife import Tagged
from spanwright.jobs.lemma_scores import BLANK, column_of, require_values, values_of
from spanwright.jobs.ranking import feature_tagger, lemmatiser
from spanwright.learn.problem import Settings
from spanwright.pipeline import Model
from spanwright.spans import sentence_bounds
from spanwright.tasks import lists
from spanwright.tasks.ranker import Ranker
from spanwright.tokenizer import choose

_TAG_NAMES = ("upos", "pos", "pos_tags", "xpos", "tag", "tags")  # The coarsest first
_MAX_TAGS = 200  # A tagger with more takes far longer to train than all the rest.


class _Examples(NamedTuple):
    words: list[Any]
    values: list[Any]
    tags: dict[str, list[Any]]
    sample: list[str]
    column: str | None = None


def _from_lists(sentences: Any, labels: Any, columns: lists.Columns | None = None) -> _Examples:
    words = lists.as_lists(sentences, "sentences")
    require_examples(sum(map(len, words)), words)
    if not isinstance(columns, Mapping | None):
        raise SpanwrightError('columns must name its lists of tags: {"upos": [[...], ...]}.')
    tags = {k: lists.matching(v, f"columns[{k!r}]", words) for k, v in (columns or {}).items()}
    lists.to_tokens(words, tags, list(tags))  # Checks that all are strings.
    sample = list(map(" ".join, words[: choose.SAMPLE]))
    return _Examples(words, lists.matching(labels, "labels", words), tags, sample)


def _tags(docs: list[Doc], column: str) -> dict[str, list[Any]]:
    """The first usable column of tags: a second would double the time, for next to no gain."""
    for name in filter(None, map(docs[0].find_layer, _TAG_NAMES)):
        if name != column and all(name in doc.token_layers for doc in docs):
            values = values_of(docs, name)
            if 1 < len(set(values) - {BLANK}) <= _MAX_TAGS:
                return {name: unflatten(values, sentence_bounds(docs)[0])}
    return {}


def _read(data: Any, label: str | None, reading: Reading, what: str) -> _Examples:
    if are_lists(data):
        return _from_lists(*data)
    docs = list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    column = column_of(docs[0], label)
    values, bounds = values_of(docs, column), sentence_bounds(docs)[0]
    require_values(values, what, f"{docs[0].source or 'the data'}, column {column}")
    words = unflatten([word for doc in docs for word in doc.words], bounds)
    sample = [s.text for s in islice(chain.from_iterable(d.sentences for d in docs), choose.SAMPLE)]
    return _Examples(words, unflatten(values, bounds), _tags(docs, column), sample, column)


def _train(
    learn: Callable[..., Ranker], what: str, data: Any, labels: Any = None, *, reading: Reading,
    settings: Settings, credits: Iterable[str], dev: Any = None, label: Any = None,
    columns: lists.Columns | None = None,
) -> Model:  # fmt: skip
    """With lists, `columns` has any tags to learn from. New text needs none."""
    names = options.listed(label)
    if names[1:] or (names and labels is not None):
        raise SpanwrightError("label names one column of a file. With lists, leave it out.")
    if labels is None and columns is not None:
        raise SpanwrightError("columns are for lists of words. A file's own tags are used.")
    read = partial(_read, label=names[0] if names else None, reading=reading, what=what)
    found = read(data) if labels is None else _from_lists(data, labels, columns)
    held_out = None if dev is None else read(dev)[:2]

    taggers, tags = [], []
    for layer, values in found.tags.items():
        tagger, ids = Tagged.learn(found.words, values, settings)
        tagger.layer = layer
        taggers.append(tagger)
        tags.append(ids)
    annotator = learn(found.words, found.values, taggers, tags, settings, held_out)
    annotator.info["column"] = found.column

    return Model(choose.for_words(chain(*found.words), found.sample), [annotator], credits)


train = partial(_train, lemmatiser, "lemmas")
train_features = partial(_train, feature_tagger, "features")


def asks_for_features(given: Mapping[str, Any]) -> bool:
    """Whether these options of the task `tag` name the column feats, and none needs a chain."""
    is_feats = [name.lower() for name in options.listed(given.get("label"))] == ["feats"]
    return is_feats and given.keys() <= {"label", "dev"}

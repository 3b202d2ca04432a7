"""Make a linker, from linked text or from a knowledge base alone."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from spanwright import options, spans
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import LINKS, Doc
from spanwright.errors import CorpusError, quoted
from spanwright.formats import Reading
from spanwright.jobs import link_scores
from spanwright.jobs.knowledge import Knowledge, read_knowledge
from spanwright.learn.problem import Settings
from spanwright.pipeline import Model
from spanwright.tasks.batch import Batch, tokenised
from spanwright.tasks.link import training
from spanwright.tokenizer import Tokenizer, choose

_TOKENIZER = Tokenizer(hyphens=True, elisions=True)


def from_knowledge(kb: Knowledge, encoding: str | None = None) -> Model:
    entries = read_knowledge(kb, encoding)
    if not any(entry.aliases or not any(map(str.isdigit, entry.id)) for entry in entries):
        raise CorpusError(
            f"no entity of the knowledge base has a name, and ids such as {quoted(entries[0].id)} "
            "spell none. Call the column of names name or aliases."
        )
    return Model(_TOKENIZER, [training.untrained(entries)])


def _linked_docs(data: Any, reading: Reading) -> list[Doc]:
    docs = list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    link_scores.require_links(docs)
    return docs


def _tokenizer(docs: list[Doc]) -> Tokenizer:
    if any(doc.offsets is None for doc in docs):
        return _TOKENIZER
    sample = islice((sentence.text for doc in docs for sentence in doc.sentences), choose.SAMPLE)
    return choose.for_words(chain.from_iterable(doc.words for doc in docs), list(sample))


def _warn_of_misfits(docs: list[Doc]) -> None:
    problems = spans.Flattener()
    for doc in docs:
        if (layer := doc.span_layers.get(LINKS)) and layer.tokens is None:
            edges, tokens = doc.token_offsets, spans.covering_tokens(doc, layer).tolist()
            for (first, last), (start, end) in zip(tokens, layer.offsets.tolist(), strict=True):
                if first >= last:
                    problems.note("blank", doc, start, end)
                elif edges[first, 0] < start or edges[last - 1, 1] > end:
                    problems.note("cut", doc, start, end)
    problems.warn()


def train(
    data: Any, *, reading: Reading, settings: Settings, credits: Iterable[str], dev: Any = None,
    kb: Knowledge | None = None, text_column: Any = None,
) -> Model:  # fmt: skip
    reading = options.with_text(reading, text_column)
    entries = None if kb is None else read_knowledge(kb, reading.encoding)
    docs = _linked_docs(data, reading)
    held_out = None if dev is None else _linked_docs(dev, reading)
    if entries:
        link_scores.require_shared(docs, {entry.id for entry in entries})
    tokenizer = _tokenizer(docs)
    batch = Batch(list(tokenised(docs, tokenizer)), tokenizer)
    _warn_of_misfits(batch.docs)
    linker = training.learn(batch, entries, settings.seed)
    model = Model(tokenizer, [linker], credits)
    if held_out:
        linker.info["dev_score"] = link_scores.evaluate(model, linker, held_out, "words").score
    return model

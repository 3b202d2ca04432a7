"""From a treebank to a dependency parser or a whole pipeline, and how well they do."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

from spanwright import options
from spanwright.arrays import unflatten
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, named, quoted, whole_number
from spanwright.formats import Reading
from spanwright.formats.conllu import check_heads
from spanwright.jobs import neural_parsing, ranking
from spanwright.jobs.analyses import analysed_docs, evaluate
from spanwright.jobs.jackknife import Sentences, Tagged, jackknifed
from spanwright.jobs.lemma_scores import BLANK
from spanwright.jobs.parsers import train_parser
from spanwright.learn.problem import Settings
from spanwright.neural.design import LEARNERS, Design
from spanwright.pipeline import Model
from spanwright.spans import sentence_bounds
from spanwright.tasks.base import Annotator
from spanwright.tasks.dependencies import DependencyParser
from spanwright.tasks.segment_training import learn_segmenter
from spanwright.tasks.tag import Tagger
from spanwright.tokenizer import Tokenizer, choose

_LEARNER, _TAGS = "perceptron", ("upos", "xpos")
_MAX_TAGS = 150  # More are features of words, and far too slow for a chain.


class _Treebank(NamedTuple):
    docs: list[Doc]
    words: list[list[str]]

    def column(self, name: str) -> list[list[str]] | None:
        """Sentence by sentence; None if the data leaves it blank."""
        layers = (doc.token_layers.get(doc.find_layer(name) or "") for doc in self.docs)
        values = [
            x or [BLANK] * len(words.token_offsets)
            for x, words in zip(layers, self.docs, strict=True)
        ]
        flat = [value or BLANK for value in chain(*values)]
        return None if set(flat) == {BLANK} else unflatten(flat, sentence_bounds(self.docs)[0])

    def columns(self, *names: str) -> dict[str, Sentences]:
        """Those that the data fills in."""
        return {name: values for name in names if (values := self.column(name))}

    def tags(self) -> dict[str, Sentences]:
        """The columns that a chain can learn."""
        return {k: x for k, x in self.columns(*_TAGS).items() if len(set(chain(*x))) <= _MAX_TAGS}


def _read(data: Any, labels: Any, columns: Any, reading: Reading) -> _Treebank:
    docs = analysed_docs(data, labels, columns, reading)
    return _Treebank(
        docs, unflatten([w for doc in docs for w in doc.words], sentence_bounds(docs)[0])
    )


def _heads(doc: Doc) -> Iterable[list[int]]:
    """Each sentence's heads. Any roots after the first come to depend on it."""
    check_heads(doc)
    heads = doc.token_layers["head"]
    if BLANK in heads:
        token = heads.index(BLANK)
        raise CorpusError(
            f"{doc.where(token)}: {quoted(doc.words[token])} has no HEAD, though other words do. "
            "Give it one, or leave its sentence out."
        )
    for start, end in pairwise(doc.sentence_bounds.tolist()):
        mine = list(map(int, heads[start:end]))
        root = mine.index(0) + 1
        yield [head or root * (word != root) for word, head in enumerate(mine, 1)]


def _taggers(bank: _Treebank, settings: Settings, vectors: Any) -> dict[str, Tagged]:
    found = {}
    for name, tags in bank.tags().items():
        found[name] = Tagged.learn(
            bank.words, tags, replace(settings, iterations=None), vectors=vectors
        )
        found[name].tagger.layer = found[name].tagger.info["column"] = name
    return found


def _arcs(bank: _Treebank) -> tuple[list[list[int]], list[list[str]]]:
    """The heads and relations to learn."""
    for doc in bank.docs:
        if "head" not in doc.token_layers:
            raise CorpusError(
                f"{doc.where()}: this has no heads. Give CoNLL-U with HEAD and DEPREL."
            )
    heads = [some for doc in bank.docs for some in _heads(doc)]
    if all(len(some) == 1 for some in heads):
        raise CorpusError(
            f"{bank.docs[0].where()}: every sentence has one word, so there are no arcs to learn. "
            "Give longer ones."
        )
    relations = bank.column("deprel") or [["root"] * len(some) for some in heads]
    if any("root" in some for some in relations):  # It marks the one root, and nothing else.
        relations = [
            [
                ("dep" if x == "root" else x) if head else "root"
                for head, x in zip(*both, strict=True)
            ]
            for both in zip(heads, relations, strict=True)
        ]
    return heads, relations


def _parser(bank: _Treebank, tags: Sequence[Tagged], settings: Settings) -> DependencyParser:
    heads, relations = _arcs(bank)
    parser = train_parser(bank.words, heads, [relations], tags, settings)
    return DependencyParser(parser, {"learner": _LEARNER, "seed": settings.seed}, "dependencies")


def _neural(
    bank: _Treebank, dev: list[Doc] | None, design: Design, settings: Settings
) -> tuple[Sequence[Tagger], Annotator]:
    """The taggers and the parser, on one net."""
    data, held = neural_parsing.Sample(*bank, bank.tags()), None
    if dev:
        other = _read(dev, None, None, Reading())
        held = neural_parsing.Sample(*other, other.columns(*_TAGS, "head", "deprel"))

    def judge(parser: Annotator) -> float:
        return evaluate(Model(Tokenizer(), [parser]), dev, None, Reading(), False).score

    return neural_parsing.learn(design, settings, data, *_arcs(bank), held, judge)


def _require_heads(bank: _Treebank, more: str = "") -> None:
    if not bank.column("head"):
        raise CorpusError(
            f"{bank.docs[0].where()}: there are no heads. Give CoNLL-U with HEAD and DEPREL{more}."
        )


def _finished(model: Model, bank: _Treebank, dev: list[Doc] | None, reading: Reading) -> Model:
    sizes = {"sentences": len(bank.words), "tokens": sum(map(len, bank.words)), "dev_score": None}
    model.info.update(sizes)
    if dev:
        report = evaluate(model, dev, None, reading, None)
        model.info["dev_score"] = report.score
        model.info["dev_scores"] = {
            k: x.f1 for k, x in report.metrics.items() if k not in report.absent
        }
    return model


def _options(
    settings: Settings, learner: str, iterations: int | None, vectors: Any
) -> tuple[Settings, Any]:
    named("learner", learner, dict.fromkeys((_LEARNER, *LEARNERS["dependencies"])))
    resources = options.read_resources(None, None, vectors)
    if resources.cluster:
        raise SpanwrightError("a parser takes word vectors, and not clusters.")
    passes = None if iterations is None else whole_number("iterations", iterations, 1)
    return replace(settings, iterations=passes), resources.vector


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings, credits: Iterable[str],
    dev: Any = None, columns: Any = None, vectors: Any = None, iterations: int | None = None,
    learner: str = _LEARNER, design: Design | None = None,
) -> Model:  # fmt: skip
    """The parser, after a tagger for each of the data's tags."""
    settings, vectors = _options(settings, learner, iterations, vectors)
    bank = _read(data, labels, columns, reading)
    held_out = None if dev is None else analysed_docs(dev, None, None, reading)
    _require_heads(bank)
    if design:
        taggers, parser = _neural(bank, held_out, design, settings)
    else:
        tagged = list(_taggers(bank, settings, vectors).values())
        taggers, parser = [x.tagger for x in tagged], _parser(bank, tagged, settings)
    sample = [sentence.text for doc in bank.docs[:50] for sentence in doc.sentences]
    model = Model(choose.for_words(chain(*bank.words), sample), [*taggers, parser], credits)
    return _finished(model, bank, held_out, reading)


def train_pipeline(
    data: Any, *, reading: Reading, settings: Settings, credits: Iterable[str], dev: Any = None,
    vectors: Any = None, iterations: int | None = None,
    learner: str = _LEARNER, design: Design | None = None,
) -> Model:  # fmt: skip
    """A segmenter, and then every layer that the data has."""
    settings, vectors = _options(settings, learner, iterations, vectors)
    bank = _read(data, None, None, reading)
    held_out = None if dev is None else analysed_docs(dev, None, None, reading)
    if design:
        _require_heads(bank, ", or leave the learner out")
    segmenter, plain = learn_segmenter(bank.docs, settings), replace(settings, iterations=None)
    parser = None
    if design:  # Linear taggers stand in for the net, which is too slow to train on each fold.
        nets, parser = _neural(bank, held_out, design, settings)
        pairs = zip(nets, bank.tags().values(), strict=True)
        tagged = [Tagged(x, jackknifed(x, bank.words, gold, plain)) for x, gold in pairs]
    else:
        tagged = list(_taggers(bank, settings, vectors).values())
    taggers, tags = [x.tagger for x in tagged], [x.ids for x in tagged]
    annotators: list[Annotator] = [*taggers]
    if (xpos := bank.column("xpos")) and not any(x.layer == "xpos" for x in taggers):
        annotators.append(ranking.feature_tagger(bank.words, xpos, taggers, tags, plain))
        annotators[-1].layer = "xpos"
    for name, learn in ("feats", ranking.feature_tagger), ("lemma", ranking.lemmatiser):
        if values := bank.column(name):
            annotators.append(learn(bank.words, values, taggers, tags, plain))
    if bank.column("head"):
        annotators.append(parser or _parser(bank, tagged, settings))
    return _finished(Model(segmenter, annotators, credits), bank, held_out, reading)

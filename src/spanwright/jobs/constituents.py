"""Train constituency parsers, and make them from grammars."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, NamedTuple

from spanwright.errors import CorpusError, SpanwrightError, named, whole_number
from spanwright.files import PathLike
from spanwright.formats import Reading
from spanwright.grammars import reduction
from spanwright.grammars.grammar import Grammar
from spanwright.grammars.heads import Heads
from spanwright.grammars.treebank import HORIZONTAL, VERTICAL, TreebankGrammar
from spanwright.jobs.jackknife import Tagged, jackknifed, train_tagger
from spanwright.jobs.parsers import train_parser
from spanwright.jobs.treebanks import bare_trees, evaluate, tagged_trees
from spanwright.learn.problem import Settings
from spanwright.pipeline import Model
from spanwright.tasks.charts import GrammarParser, PcfgParser
from spanwright.tasks.constituents import TreeAnnotator
from spanwright.tasks.dependencies import ReducedParser
from spanwright.tasks.tag import Tagger
from spanwright.tokenizer import choose
from spanwright.trees import Tree

MAX_ORDER = 9


class Job(NamedTuple):
    """What a learner is given. The trees are bare, and each word has a tag."""

    trees: list[Tree]
    words: list[list[str]]
    tags: list[list[str]]
    tagger: Tagger  # Trained on those
    settings: Settings
    info: dict[str, Any]  # For the model to keep, with any options of the learner


def _pcfg(job: Job) -> TreeAnnotator:
    orders = job.info["vertical"], job.info["horizontal"]
    grammar = TreebankGrammar.of(job.trees, job.tagger.states, *orders)
    return PcfgParser(grammar, job.tagger, job.info | {"rules": len(grammar.rules.weights)})


def _perceptron(job: Job) -> TreeAnnotator:
    rules = Heads.of(job.trees)
    heads, *layers = zip(*(reduction.encode(tree, rules) for tree in job.trees), strict=True)
    tagged = Tagged(job.tagger, jackknifed(job.tagger, job.words, job.tags, job.settings))
    parser = train_parser(job.words, heads, layers, [tagged], job.settings)
    return ReducedParser(parser, job.info, "constituents")


LEARNERS: dict[str, Callable[[Job], TreeAnnotator]] = {"perceptron": _perceptron, "pcfg": _pcfg}


def train(
    data: Any, labels: Any = None, *, reading: Reading, settings: Settings,
    credits: Iterable[str], dev: Any = None, learner: str = "perceptron", vectors: Any = None,
    vertical: int | None = None, horizontal: int | None = None,
) -> Model:  # fmt: skip
    learn = named("learner of constituents", learner, LEARNERS)
    info: dict[str, Any] = {"learner": learner, "dev_score": None}
    if learner == "pcfg":
        vertical = VERTICAL if vertical is None else vertical
        horizontal = HORIZONTAL if horizontal is None else horizontal
        info["vertical"] = whole_number("vertical", vertical, 1, MAX_ORDER)
        info["horizontal"] = whole_number("horizontal", horizontal, 0, MAX_ORDER)
    elif vertical is not None or horizontal is not None:
        raise SpanwrightError("only the learner pcfg takes vertical and horizontal. Add it.")
    trees = tagged_trees(data, labels, reading)
    held_out = None if dev is None else [tree for tree, _ in bare_trees(dev, None, reading)]
    words, tags = [tree.words for tree in trees], [tree.tags for tree in trees]
    info |= {"sentences": len(trees), "tokens": sum(map(len, words))}
    tagger = train_tagger(words, tags, settings, vectors=vectors)
    parser = learn(Job(trees, words, tags, tagger, settings, info))
    if held_out:
        parser.info["dev_score"] = evaluate(parser, held_out, None, reading).score
    return Model(
        choose.for_words(chain(*words), list(map(" ".join, words[: choose.SAMPLE]))),
        [parser],
        credits,
    )


def from_grammar(source: Grammar | PathLike) -> Model:
    """What `sw.rules` does with a grammar."""
    grammar = source if isinstance(source, Grammar) else Grammar(source)
    if not grammar.words:
        raise CorpusError("the grammar has no words. Put them in quotes: N -> 'dog'.")
    return Model(choose.for_words(grammar.words), [GrammarParser(grammar)])

"""The commands that make a model."""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import spanwright as sw
from spanwright.cli import grammars, language, terminal, views
from spanwright.cli import options as opt

app = Typer()
_LEARNERS = (
    "logistic, bayes or baseline. For tag and spans: crf (default), crf-lbfgs, perceptron, memm, "
    "hmm. For classify and sense: svm (default), decision-list, knn (classify), lesk (sense). "
    "Neural: transformer, bilstm, bigru, lstm, gru, cnn, window, average (classify). "
    "For lm: kneser-ney (default), lstm, gru."
)


def _learning(metavar: str | None, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Learning")


def _neural(metavar: str | None, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Neural learners")


def _of_choices(metavar: str | None, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Texts and senses")


@app.command()
def train(
    task: opt.Task,
    files: opt.Files,
    output: opt.Output,
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Held-out data, for stopping and calibration.")
    ] = None,
    label: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A header, CoNLL-U field or number. May repeat."),
    ] = None,
    text_column: opt.TextColumn = None,
    features: opt.Features = None,
    functions: opt.FunctionsFile = None,
    vectors: opt.Vectors = None,
    gazetteer: opt.Gazetteer = None,
    patterns: opt.Patterns = None,
    conditions: opt.Conditions = None,
    inventory: opt.Inventory = None,
    kb: opt.Kb = None,
    tagger: Annotated[
        str | None,
        _of_choices("MODEL", "sense: carry this tagger; roles: this finder of entities."),
    ] = None,
    parser: opt.Parser = None,
    restore: Annotated[
        str | None, _of_choices("accents|capitals", "sense: learn from plain text.")
    ] = None,
    confusable: Annotated[
        str | None, _of_choices("FILE", "sense: likewise, for the words on each line.")
    ] = None,
    multilabel: Annotated[
        bool | None, _of_choices(None, "classify: any number of labels. Usually recognised.")
    ] = None,
    weighting: Annotated[
        str | None, _of_choices("binary|counts|tfidf", "classify: the features' values.")
    ] = None,
    learner: Annotated[str | None, _learning("NAME", _LEARNERS)] = None,
    start: Annotated[str | None, _learning("MODEL", "Go on training this model.")] = None,
    unknown: Annotated[
        str | None, _learning("LABEL", "The label of tokens that have none.")
    ] = None,
    weights: Annotated[
        str | None, _learning("FIELD", "The field or comment with each example's weight.")
    ] = None,
    skip_chain: Annotated[
        bool, _learning(None, "Tie a document's repeated names.", "--skip-chain")
    ] = False,
    pairs: Annotated[
        str | None, _learning("seen|all", "Which feature-label pairs get weights.")
    ] = None,
    l1: Annotated[float | None, _learning("X", "crf-lbfgs: the L1 penalty.")] = None,
    l2: Annotated[float | None, _learning("X", "crf-lbfgs: the L2 penalty.")] = None,
    iterations: Annotated[int | None, _learning("N", "Default: chosen from the data.")] = None,
    trigrams: Annotated[
        bool | None, _learning(None, "hmm: see two labels back. Usual for tags.")
    ] = None,
    unlabelled: Annotated[str | None, _learning("FILE", "hmm: more text, for Baum-Welch.")] = None,
    dictionary: Annotated[
        str | None, _learning("FILE", "hmm: each word's tags; FILE is then text.")
    ] = None,
    encoder: opt.Encoder = None,
    crf: Annotated[
        bool | None, _neural(None, "A CRF layer. Usual, but not on a transformer.")
    ] = None,
    freeze: Annotated[
        bool | None, _neural(None, "Keep the vectors or the transformer fixed.")
    ] = None,
    pooling: Annotated[
        str | None, _neural("mean|max|attention", "classify: from words to a text.")
    ] = None,
    rate: Annotated[float | None, _neural("X", "The highest learning rate.")] = None,
    order: language.Order = None,
    vertical: grammars.Vertical = None,
    horizontal: grammars.Horizontal = None,
    credit: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A credit for the data, kept in the model.")
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="The most threads to use.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    format: opt.From = None,
    encoding: opt.Encoding = None,
    offsets: opt.Offsets = None,
) -> None:
    """Train a model on labelled files."""
    inputs = [*files, *(gazetteer or []), *(patterns or []), vectors, unlabelled, dictionary]
    opt.check_output(
        output,
        [
            *inputs,
            *(conditions or []),
            inventory,
            kb,
            tagger,
            parser,
            confusable,
            dev,
            features,
            functions,
            start,
        ],
        is_model=True,
    )
    language.check_output(task, learner, output)
    started = time.perf_counter()
    with terminal.progress_bars():
        model = sw.train(
            task, language.as_paths(files), order=order, dev=dev, label=label, learner=learner,
            features=Path(features) if features else None, functions=opt.load_functions(functions),
            vectors=vectors, gazetteer=gazetteer, patterns=patterns, start=start, unknown=unknown,
            weights=weights, skip_chain=skip_chain, pairs=pairs, l1=l1, l2=l2,
            iterations=iterations, trigrams=trigrams, unlabelled=unlabelled, dictionary=dictionary,
            text_column=text_column, conditions=conditions, inventory=inventory, tagger=tagger,
            restore=restore, confusable=confusable, multilabel=multilabel, weighting=weighting,
            credits=credit or (), threads=threads, seed=seed, kb=kb,
            parser=parser, vertical=vertical, horizontal=horizontal,
            encoder=encoder, crf=crf, freeze=freeze, pooling=pooling, rate=rate,
            format=format, encoding=encoding, offsets=offsets,
        )  # fmt: skip
        model.save(output)
    show = views.of_task(task, "show_training")
    show(model, output, time.perf_counter() - started)


@app.command()
def rules(
    output: opt.Output,
    gazetteer: opt.Gazetteer = None,
    patterns: opt.Patterns = None,
    conditions: opt.Conditions = None,
    multilabel: Annotated[
        bool, Option("--multilabel", help="Give the label of every condition that holds.")
    ] = False,
    inventory: opt.Inventory = None,
    kb: opt.Kb = None,
    grammar: grammars.GrammarFile = None,
    encoding: opt.Encoding = None,
    values: Annotated[
        bool, Option("--values", help="Find dates, times, amounts, phone numbers and addresses.")
    ] = False,
) -> None:
    """Make a model from gazetteers, patterns, conditions, glosses, entities or a grammar."""
    inputs = [*(gazetteer or []), *(patterns or []), *(conditions or []), inventory, kb, grammar]
    opt.check_output(output, inputs, is_model=True)
    with terminal.progress_bars():
        sw.rules(
            gazetteer=gazetteer, patterns=patterns, conditions=conditions, multilabel=multilabel,
            inventory=inventory, kb=kb, grammar=grammar, encoding=encoding, values=values,
        ).save(output)  # fmt: skip

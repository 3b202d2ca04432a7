"""`compare`: every learner on the same data, and what each group of templates is worth."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from spanwright import files, progress
from spanwright.corpora import rereadable
from spanwright.errors import CorpusError, SpanwrightError, named
from spanwright.features.foreign import Table
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.resources import Resources
from spanwright.features.templates import TASK_COLUMNS, Functions, Template
from spanwright.formats import Reading, crfsuite_data
from spanwright.jobs import classifying, numbering, roles, senses
from spanwright.learn import LEARNERS
from spanwright.neural import design
from spanwright.options import read_resources, with_text
from spanwright.review import choices
from spanwright.review.bootstrap import interval
from spanwright.review.examples import Data, LabelledData
from spanwright.review.folds import Fold, check_options, deal, split
from spanwright.review.groups import grouped
from spanwright.review.role_trials import RoleTrials
from spanwright.review.trials import Lists, Trial, Trials, sequence_lists
from spanwright.roles import templates as role_templates
from spanwright.tasks import task_named
from spanwright.tasks.corpus import refuse_leak

_LEARNERS: dict[str, Mapping[str, object]] = {
    "tag": LEARNERS, "spans": LEARNERS, "classify": classifying.LEARNERS, "sense": senses.LEARNERS,
    "roles": {},
}  # fmt: skip
_RESOURCES = "gazetteer", "patterns", "vectors"


@dataclass(frozen=True)
class Result:
    """A learner, or a group of templates that was removed. If `refused` says why, no figures."""

    name: str
    score: float | None = None
    interval: tuple[float, float] | None = None
    change: float | None = None  # From the reference's score
    change_interval: tuple[float, float] | None = None
    train_seconds: float | None = None  # For one model
    tokens_per_second: float | None = None
    refused: str | None = None


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. See docs/review.md."""

    task: str
    metric: str
    folds: int | None  # None if there was dev data
    examples: int  # That were scored: sentences, texts or marked words
    tokens: int
    reference: str  # The learner that changes are counted from, and that loses templates
    learners: list[Result]
    ablations: list[Result]
    groups: dict[str, list[str]]  # The templates in each group

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def compare(
    task: str,
    data: Data,
    dev: Data | None = None,
    *,
    learners: Iterable[str] | None = None,
    ablate: bool = True,
    folds: int = 5,
    label: str | int | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    features: Features | None = None,
    functions: Functions | None = None,
    seed: int = 0,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    report: files.PathLike | None = None,
    **options: Any,
) -> Comparison:
    """Train and score learners side by side, with 95% confidence intervals.

    data      paths, Docs, or (sentences, labels)
    dev       the data to score on, which training never sees. Without it, cross-validation.
    learners  their names; by default, all but the neural ones
    ablate    whether to also train without each group of templates
    report    an HTML file to write, with the reference learner's errors and learning curve
    The other keywords, and any further ones, are those of `train`.
    """
    from spanwright.reports import compared

    check_options(folds, seed)
    if report is not None:
        data, dev = rereadable(data), rereadable(dev)
        files.check_page(report, data, dev, features, *options.values())
    known = named("task to compare", task, _LEARNERS)
    if task == "roles":
        unused = {
            "learners": learners,
            "label": label,
            "text_column": text_column,
            "features": features,
        }
        options |= {name: value for name, value in unused.items() if value is not None}
        reading = Reading(format, encoding, offsets, True)
        found, role_trials = _of_roles(data, dev, ablate, folds, seed, reading, options)
        if report is not None:
            compared.write_roles(report, found, role_trials.models(role_templates.ALL), data)
        return found
    nets = design.LEARNERS[task]
    names = _learners(learners, known, nets, options)
    of_nets = {name: options.pop(name) for name in design.OPTIONS if name in options}
    for option in options.keys() & {
        "weights",
        "unknown",
        "start",
        "dictionary",
        "columns",
        "restore",
        "confusable",
    }:
        raise SpanwrightError(f"compare does not take {option}. Use train and evaluate for that.")
    resources = read_resources(*(options.pop(key, None) for key in _RESOURCES))
    functions, reading = functions or {}, Reading(format, encoding, offsets, True)
    options |= {"functions": functions, "seed": seed}
    job = _Job(task, data, dev, folds, label, text_column, features, resources, reading, options)
    trials, templates, metric = _of_choices(job) if task in choices.TASKS else _of_sequences(job)
    groups = grouped(templates) if ablate else {}

    def recipe(learner: str, used: Sequence[Template] | None) -> dict[str, Any]:
        if learner == design.TRANSFORMER:
            return of_nets
        if learner in nets:
            return of_nets | {"encoder": None, "vectors": resources.vector}
        read = Recipe(
            list(used or templates),
            functions,
            resources,
            TASK_COLUMNS if task in choices.TASKS else None,
        ).resources
        parts = read.gazetteer, read.regex, read.vector or read.cluster
        lines = list(map(str, used)) if used else None
        return {"features": lines, **dict(zip(_RESOURCES, parts, strict=True))}

    def attempt(number: int, learner: str, used: Sequence[Template] | None) -> Trial | str:
        progress.report(f"Comparing {learner}", number, len(names) + len(groups))
        given = recipe(learner, used)
        try:
            return trials.run(learner, **given)
        except SpanwrightError as error:
            return str(error)

    usual = classifying.LEARNER if task in choices.TASKS else "crf"
    own = None if features is None else templates
    tried = {name: attempt(number, name, own) for number, name in enumerate(names)}
    trained = {name: trial for name, trial in tried.items() if isinstance(trial, Trial)}
    if not trained:
        raise SpanwrightError(tried.get(usual, tried[names[0]]))
    reference = usual if usual in trained else max(trained, key=lambda n: trained[n].score)
    ablated = {
        name: attempt(number, reference, rest)
        for number, (name, group) in enumerate(groups.items(), len(names))
        if reference not in nets and (rest := [x for x in templates if x not in group])
    }
    found = Comparison(
        task=task,
        metric=metric,
        folds=trials.fold_count if dev is None else None,
        examples=len(trials.gold),
        tokens=trials.tokens,
        reference=reference,
        learners=[_result(name, trial, trained[reference]) for name, trial in tried.items()],
        ablations=[_result(name, trial, trained[reference]) for name, trial in ablated.items()],
        groups={name: list(map(str, groups[name])) for name in ablated},
    )
    if report is not None:
        compared.write(report, found, trials, recipe(reference, own), data)
    return found


def _learners(
    wanted: Iterable[str] | None, known: Mapping[str, object], nets: Sequence[str],
    options: Mapping[str, Any],
) -> list[str]:  # fmt: skip
    """Neural learners are slow, so they take part only when they are asked for."""
    names = [wanted] if isinstance(wanted, str) else list(dict.fromkeys(wanted or ()))
    for name in names:
        named("learner", name, {**known, **dict.fromkeys(nets)})
    names = names or [name for name in known if name != "lesk" or "inventory" in options]
    if options.get("encoder") and design.TRANSFORMER not in names:
        names.append(design.TRANSFORMER)
    if not set(names).intersection(nets):
        for option in filter(options.__contains__, design.OPTIONS):
            raise SpanwrightError(f"{option} is for neural learners. Name one, such as bilstm.")
    return names


class _Job(NamedTuple):
    task: str
    data: Any
    dev: Any
    folds: int
    label: str | int | None
    text_column: Any
    features: Features | None
    resources: Resources
    reading: Reading
    options: dict[str, Any]

    def templates(self, default: str, table: Callable[[], Table] = Table) -> list[Template]:
        return read_templates(self.features, self.options["functions"], default, table)


def _of_sequences(job: _Job) -> tuple[Trials, list[Template], str]:
    how = job.task, job.label, with_text(job.reading, job.text_column)
    data, label = LabelledData(job.data, *how), None if job.label is None else str(job.label)
    if crfsuite_data.holds(data.docs[0]):
        raise SpanwrightError(
            "compare varies templates, but a CRFsuite data file lists its own features. Use train "
            "with --learner and --dev."
        )
    templates = job.templates(
        task_named(job.task).default_templates + job.resources.default_templates(),
        lambda: numbering.of_doc(data.docs[0], [data.column or label], not data.column),
    )
    columns = Recipe(templates, job.options["functions"], job.resources).columns
    corpus = _usable(data, columns)
    if job.dev is None:
        dealt = split(corpus.examples, job.folds, job.options["seed"], by_document=True)
    else:
        held_out = _usable(LabelledData(job.dev, *how, corpus.tokenizer), columns)
        dealt = [Fold(corpus.examples, held_out.examples)]

    tokens = sum(len(example.words) for _, test in dealt for example in test)
    trials = Trials(
        job.task, dealt, lambda some: sequence_lists(some, columns), tokens, job.options
    )
    return trials, templates, "f1" if job.task == "spans" else "accuracy"


def _of_choices(job: _Job) -> tuple[Trials, list[Template], str]:
    how = job.label, job.text_column, job.reading
    data = choices.Choices.read(job.task, job.data, *how, job.options.get("multilabel"))
    texts, options = [example.text for example in data.examples], dict(job.options)
    if job.dev is None:
        dealt = deal(data.examples, texts, job.folds, options["seed"])
    else:
        dealt = [
            Fold(
                data.examples, choices.Choices.read(job.task, job.dev, *how, data.multiple).examples
            )
        ]
    if job.task == "sense":
        default = senses.default_templates(senses.TEMPLATES, job.resources, "tagger" in options)
    else:
        options["multilabel"], is_pair = data.multiple, isinstance(data.examples[0].item, tuple)
        default = classifying.default_templates(texts, is_pair, job.resources)
    tokens = sum(len(example.text.split()) for _, test in dealt for example in test)
    trials = Trials(job.task, dealt, lambda some: Lists(*data.lists(some)), tokens, options)
    return trials, job.templates(default), "micro_f1" if data.multiple else "accuracy"


def _of_roles(
    data: Any, dev: Any, ablate: bool, folds: int, seed: int, reading: Reading,
    options: dict[str, Any],
) -> tuple[Comparison, RoleTrials]:  # fmt: skip
    """With gold predicates and the model's own parses."""
    options = {name: value for name, value in options.items() if value is not None}
    for name in sorted(options.keys() - {"parser", "tagger", "vectors", "threads"}):
        raise SpanwrightError(f"comparing roles does not take {name}. Leave it out.")
    docs = roles.read(data, reading)
    held_out = [] if dev is None else [Fold(docs, roles.read(dev, reading))]
    dealt = held_out or deal(docs, [doc.text for doc in docs], folds, seed)
    trials, groups = RoleTrials(dealt, seed, options), role_templates.GROUPS if ablate else {}
    whole, ablations = trials.run(role_templates.ALL), []
    for number, (name, group) in enumerate(groups.items()):
        progress.report(f"Comparing without {name}", number, len(groups))
        rest = [template for template in role_templates.ALL if template not in group]
        ablations.append(_result(name, trials.run(rest), whole))
    if ablate:
        ablations.append(
            _result("the sequence of roles", trials.run(role_templates.ALL, False), whole)
        )
    return Comparison(
        "roles", "f1", None if held_out else len(dealt), len(trials.gold), trials.tokens, "crf",
        [_result("crf", whole, whole)], ablations, dict(groups),
    ), trials  # fmt: skip


def _usable(corpus: LabelledData, columns: Sequence[str]) -> LabelledData:
    """Refuse, and warn of, the same data as training does."""
    for fault in corpus.broken:
        if fault.kind == "plain":
            raise CorpusError(
                f"{fault.where}: {fault.problem}. Correct it; `spanwright check` lists them all."
            )
    refuse_leak(corpus.docs[0], corpus.column, columns)
    corpus.fitter.warn()
    return corpus


def _result(name: str, trial: Trial | str, reference: Trial) -> Result:
    if isinstance(trial, str):
        return Result(name, refused=trial)
    return Result(
        name, trial.score, interval(trial.resampled),
        trial.score - reference.score, interval(trial.resampled - reference.resampled),
        trial.train_seconds, trial.tokens_per_second,
    )  # fmt: skip

"""`compare`: every learner on the same data, and what each group of templates is worth."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from spanwright import progress
from spanwright.errors import CorpusError, SpanwrightError, named
from spanwright.features.recipe import Features, Recipe, read_templates
from spanwright.features.templates import Functions, Template
from spanwright.formats import Reading
from spanwright.learn import LEARNERS
from spanwright.options import read_resources
from spanwright.review.bootstrap import interval
from spanwright.review.examples import Data, LabelledData
from spanwright.review.folds import Fold, check_options, split
from spanwright.review.groups import grouped
from spanwright.review.trials import Trial, Trials
from spanwright.tasks import task_named
from spanwright.tasks.corpus import refuse_leak

_DEFAULT = "crf"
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
    sentences: int  # That were scored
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
    features: Features | None = None,
    functions: Functions | None = None,
    seed: int = 0,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    **options: Any,
) -> Comparison:
    """Train and score learners side by side, with 95% confidence intervals.

    data      paths, Docs, or (sentences, labels)
    dev       the data to score on, which training never sees. Without it, cross-validation.
    learners  their names; by default, all
    ablate    whether to also train without each group of templates
    The other keywords, and any further ones, are those of `train`.
    """
    check_options(folds, seed)
    names = _learners(learners)
    for option in options.keys() & {"weights", "unknown", "start", "dictionary", "columns"}:
        raise SpanwrightError(f"compare does not take {option}. Use train and evaluate for that.")
    resources = read_resources(*(options.pop(key, None) for key in _RESOURCES))
    default = task_named(task).default_templates + resources.default_templates()
    templates = read_templates(features, functions or {}, default)
    columns = Recipe(templates, functions or {}, resources).columns
    reading = Reading(format, encoding, offsets, True)
    corpus = _usable(LabelledData(data, task, label, reading), columns)
    if dev is None:
        dealt = split(corpus.examples, folds, seed, by_document=True)
    else:
        held_out = _usable(LabelledData(dev, task, label, reading, corpus.tokenizer), columns)
        dealt = [Fold(corpus.examples, held_out.examples)]
    trials = Trials(task, dealt, columns, seed, {"functions": functions, **options})
    groups = grouped(templates) if ablate else {}

    def attempt(number: int, learner: str, used: Sequence[Template] | None) -> Trial | str:
        progress.report(f"Comparing {learner}", number, len(names) + len(groups))
        read = Recipe(list(used or templates), functions or {}, resources).resources
        given = dict(
            zip(_RESOURCES, (read.gazetteer, read.regex, read.vector or read.cluster), strict=True)
        )
        try:
            return trials.run(learner, features=used and list(map(str, used)), **given)
        except SpanwrightError as error:
            return str(error)

    own = None if features is None else templates
    tried = {name: attempt(number, name, own) for number, name in enumerate(names)}
    trained = {name: trial for name, trial in tried.items() if isinstance(trial, Trial)}
    if not trained:
        raise SpanwrightError(tried.get(_DEFAULT, tried[names[0]]))
    reference = _DEFAULT if _DEFAULT in trained else max(trained, key=lambda n: trained[n].score)
    ablated = {
        name: attempt(number, reference, rest)
        for number, (name, group) in enumerate(groups.items(), len(names))
        if (rest := [template for template in templates if template not in group])
    }
    return Comparison(
        task=task,
        metric="f1" if task == "spans" else "accuracy",
        folds=len(dealt) if dev is None else None,
        sentences=len(trials.gold),
        tokens=trials.tokens,
        reference=reference,
        learners=[_result(name, trial, trained[reference]) for name, trial in tried.items()],
        ablations=[_result(name, trial, trained[reference]) for name, trial in ablated.items()],
        groups={name: list(map(str, groups[name])) for name in ablated},
    )


def _learners(wanted: Iterable[str] | None) -> list[str]:
    names = [wanted] if isinstance(wanted, str) else list(dict.fromkeys(wanted or ()))
    for name in names:
        named("learner", name, LEARNERS)
    return names or list(LEARNERS)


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

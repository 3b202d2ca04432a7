"""`spanwright.metrics` against seqeval: values, text, errors and warnings."""

import inspect
import pickle
import random
import subprocess
import sys
import warnings
from itertools import product

import numpy as np
import pytest
import seqeval.scheme
from seqeval.metrics import sequence_labeling as oracle
from seqeval.metrics import v1

import spanwright as sw
from spanwright import metrics
from spanwright.metrics import entities

SCHEMES = {"IOB1": "IB", "IOB2": "IB", "IOE1": "IE", "IOE2": "IE", "IOBES": "BIES", "BILOU": "BILU"}
SCORES = ["precision_score", "recall_score", "f1_score"]
TYPES = ["PER", "LOC", "a-b", "-x-", "_", "北京", "a rather long name", *"cdefgh"]
ODD = ["NN", "VBZ", "ORG", "IN", ".", ".-X", "O-X", "B", "I", "E", "B-", "BX", "b-x", "-", "?", "U-X", "S-X", "I\0"]  # fmt: skip


@pytest.fixture(autouse=True, params=["lists", "compiled"])
def path(request, monkeypatch):
    monkeypatch.setattr(entities, "_COMPILED_FROM", 0 if request.param == "compiled" else 10**9)


def outcome(function, *arguments, **options):
    """The result or error, and the warnings without the places that ours add."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            return error, None
    kept = (w for w in caught if issubclass(w.category, UserWarning))
    return result, {str(w.message).split(" It is first at")[0] for w in kept}


def agree(name, *arguments, module=oracle, **options):
    want, expected = outcome(getattr(module, name), *arguments, **options)
    got, given = outcome(getattr(metrics, name), *arguments, **options)
    case = f"{name}{arguments} {options}: {got!r}, not {want!r}"
    if isinstance(want, Exception):
        assert isinstance(got, type(want)), case
    else:
        assert isinstance(got, type(want)) or isinstance(want, np.number), case
        np.testing.assert_equal(got, want, case)
        assert not isinstance(want, dict) or list(got) == list(want), case
        assert given == expected, case


def sample(rng, prefixes, suffix=False, odd=()):
    types = rng.sample(TYPES, rng.choice([1, 2, 3, len(TYPES)]))
    tags = [f"{t}-{p}" if suffix else f"{p}-{t}" for p in prefixes for t in types]
    tags += ["O"] * rng.choice([0, 1, len(tags), 40 * len(tags)]) + list(odd)
    gold = [rng.choices(tags, k=rng.randrange(12)) for _ in range(rng.choice([1, 2, 4, 12]))]
    noise = rng.choice([0, 0.2, 1])
    return gold, [[rng.choice(tags) if rng.random() < noise else t for t in s] for s in gold]


def compare_all(rng, pair, **options):
    options["zero_division"] = rng.choice(["warn", "warn", 0, 1])
    options["sample_weight"] = rng.choice([None, [2] * len(pair[0])])
    average = rng.choice([None, "micro", "macro", "weighted"])
    agree(rng.choice(SCORES), *pair, average=average, **options)
    digits, output_dict = rng.choice([0, 2, 4, 20]), rng.random() < 0.5
    agree("classification_report", *pair, digits=digits, output_dict=output_dict, **options)
    options |= {"average": average, "beta": rng.choice([0, 0.5, 1, 2, np.inf])}
    if not options.pop("mode", None):
        agree("precision_recall_fscore_support", *pair, **options)
    elif options["scheme"]:
        agree("precision_recall_fscore_support", *pair, module=v1, **options)


def test_the_default_mode():
    for rng in map(random.Random, range(200)):
        suffix, odd = rng.random() < 0.3, rng.sample([*ODD, ""], rng.choice([0, 0, 2, 6]))
        pair = sample(rng, rng.choice(list(SCHEMES.values())), suffix, odd)
        compare_all(rng, pair, suffix=suffix)
        agree("get_entities", pair[0], suffix)
        agree("get_entities", pair[1][0], suffix)


@pytest.mark.parametrize("name", SCHEMES)
def test_the_strict_mode(name):
    for rng in map(random.Random, range(50)):
        suffix, odd = rng.random() < 0.3, rng.sample([*ODD, ""], rng.choice([0, 0, 0, 1, 3]))
        scheme = rng.choice([getattr(seqeval.scheme, name)] * 3 + [None])
        pair = sample(rng, SCHEMES[name], suffix, odd)
        compare_all(rng, pair, suffix=suffix, mode="strict", scheme=scheme)


@pytest.mark.parametrize("name", SCHEMES)
def test_every_short_sentence_has_the_same_strict_entities(name):
    tags = ["O", *(f"{prefix}-{kind}" for prefix in SCHEMES[name] for kind in "XY")]
    sentences = list(map(list, product(tags, repeat=4 if len(tags) < 9 else 3)))
    for predicted in sentences, sentences[1:] + sentences[:1]:
        scheme = getattr(seqeval.scheme, name)
        agree("precision_recall_fscore_support", sentences, predicted, module=v1, scheme=scheme)


def test_schemes_are_detected_from_the_same_prefixes():
    for chosen in product(*([[], [prefix]] for prefix in "OBIESLU")):
        tags = [[f"{prefix}-X" for some in chosen for prefix in some]]
        agree("classification_report", tags, tags, mode="strict", output_dict=True)


@pytest.mark.parametrize("name", ["accuracy_score", "performance_measure"])
def test_scores_of_tokens(name):
    for rng in map(random.Random, range(60)):
        gold, predicted = sample(rng, "BI", odd=["NN", 3])
        agree(name, gold, predicted)
        agree(name, gold[0], predicted[0])
        agree(name, gold, predicted[1:])
        agree(name, gold[1:], predicted)
        agree(name, gold, list(map(tuple, predicted)))
        agree(name, gold, [np.array(tags, object) for tags in predicted])


def test_object_arrays_and_numpy_strings():
    gold = [["B-X", "I-X", "O"], [], ["B-Y"]] * 4
    predicted = [list(np.array(["B-X", "I-X", "B-Y"])), [], ["O"]] * 4
    pair = np.array(gold, object), np.array(predicted, object)
    for name in *SCORES, "classification_report", "accuracy_score", "performance_measure":
        agree(name, *pair)
    agree("get_entities", pair[1])


def test_unusable_input_raises_the_same_kind_of_error():
    good = [["B-X", "O"]]
    for gold, predicted in [
        ([], []), ([[]], [[]]), (good[0], good[0]), (good, [("B-X", "O")]), (good, good * 2),
        (good, [["O"]]), (good, [["O", 1]]), (good, [["O", None]]), (good, [["", "O"]]),
    ]:  # fmt: skip
        for options in {}, {"mode": "strict", "scheme": seqeval.scheme.IOB2}:
            agree("f1_score", gold, predicted, **options)
    agree("f1_score", good, good, average="samples")
    agree("precision_recall_fscore_support", good, good, beta=-1)
    for seq in [], "B-X", ["O", ["O"]], [["O"], "O"], [("O",)]:
        agree("get_entities", seq)


def test_messages_name_the_sentence_and_token():
    gold = [["O"], ["B-X", "I-X"]]
    for tag, error in ("E-X", sw.CorpusError), ("NN", KeyError), (7, TypeError), ([], TypeError):
        with pytest.raises(error, match=r"y_pred\[1\]\[1\] is "):
            metrics.f1_score(gold, [["O"], ["B-X", tag]], mode="strict", scheme="iob2")
    with pytest.raises(ValueError, match=r"y_true\[1\] has 2 tags, but y_pred\[1\] has 1"):
        metrics.f1_score(gold, [["O"], ["O"]])
    with pytest.warns(sw.DataWarning, match=r"NN seems not .* y_pred\[1\]\[0\]") as caught:
        metrics.f1_score(gold, [["O"], ["NN", "NN"]])
    assert len(caught) == 1


@pytest.mark.parametrize("name", SCHEMES)
def test_a_scheme_is_our_class_or_seqevals_or_a_name(name):
    pair, theirs = sample(random.Random(5), SCHEMES[name]), getattr(seqeval.scheme, name)
    options = {"mode": "strict", "zero_division": 0}
    want = oracle.classification_report(*pair, scheme=theirs, **options)
    for scheme in getattr(metrics, name), theirs, name, name.lower():
        assert metrics.classification_report(*pair, scheme=scheme, **options) == want
    for scheme in "iob3", int:
        with pytest.raises(sw.SpanwrightError, match="scheme"):
            metrics.f1_score(*pair, scheme=scheme, **options)


def test_either_undefined_metric_warning_can_be_filtered():
    for category in metrics.UndefinedMetricWarning, v1.UndefinedMetricWarning:
        with pytest.warns(category, match="Precision is ill-defined"):
            metrics.precision_score([["B-X"]], [["O"]])


def test_signatures_are_seqevals():
    others = "classification_report accuracy_score performance_measure get_entities"
    for name in *SCORES, *others.split(), "precision_recall_fscore_support":
        ours, theirs = (
            [(p.name, p.kind, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]
            for module in (metrics, oracle)
        )  # fmt: skip
        assert ours[: len(theirs)] == theirs
        assert pickle.loads(pickle.dumps(getattr(metrics, name))) is getattr(metrics, name)


def test_many_distinct_tags_leave_no_references_behind():
    gold = [[f"B-{i % 700}", "O", f"I-{i % 300}"] for i in range(1500)]
    predicted, tag = gold[1:] + gold[:1], gold[9][0]
    references = sys.getrefcount(tag), sys.getrefcount(gold[9])
    agree("f1_score", gold, predicted, average="weighted")
    entities._parse.cache_clear()
    after = sys.getrefcount(tag), sys.getrefcount(gold[9])
    assert after == references


@pytest.mark.process
def test_a_small_input_loads_neither_numba_nor_scikit_learn():
    code = (
        "import sys; from spanwright.metrics import f1_score; f1_score([['B-X']], [['B-X']]);"
        "assert not {'numba', 'scipy', 'seqeval', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

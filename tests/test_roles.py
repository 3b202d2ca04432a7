"""The task `roles`: its decoder and gradient, its files and scores, and whole models."""

import json
import os
import re
import subprocess
from itertools import pairwise, product

import numpy as np
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.learn.linear import Linear, Listed
from spanwright.metrics.roles import whole
from spanwright.roles import labelling, lattice
from spanwright.roles.labelling import NO_ROLE, Choices
from spanwright.roles.lattice import CLASSES, EDGE, PREDICATE, Lattice, Roles
from spanwright.simd import rows

CORPUS = EXAMPLES / "roles.gold_conll"


@pytest.fixture(scope="module")
def model():
    return sw.train("roles", CORPUS, dev=CORPUS)


def random_choice(seed, count=5, roles=3):
    rng = np.random.default_rng(seed)
    places = [sorted(rng.choice(side, 2, replace=False)) for side in rng.choice([range(4), range(4, 8)], count)]  # fmt: skip
    choices = Choices(np.array([0, count]), np.array(sorted(places)), np.array([3]), np.int32([0]), np.array([[0, roles]]), np.arange(roles))  # fmt: skip
    parts = np.int32([[0, 1 + role, -1] for role in range(roles)])
    sums, links = (
        rng.uniform(-1.5, 1.5, (count, 1 + roles)),
        rng.uniform(-1, 1, (1, CLASSES, CLASSES)),
    )
    return choices, np.float32(sums), Roles(parts, np.arange(roles) < roles - 1), np.float32(links)


def every_set(choices, sums, roles, links):
    """The score of each allowed way to give the candidates roles."""
    scores = {}
    for given in product(range(-1, len(roles.once)), repeat=len(sums)):
        used = [(*choices.places[c], c, role) for c, role in enumerate(given) if role >= 0]
        repeats = any(given.count(role) > 1 for role in np.flatnonzero(roles.once))
        if not repeats and all(a[1] <= b[0] for a, b in pairwise(used)):
            sides = ([x[3] for x in used if (x[0] >= 3) == after] for after in (False, True))
            line = [EDGE, *next(sides), PREDICATE, *next(sides), EDGE]
            scores[given] = sum(float(links[0][pair]) for pair in pairwise(line))
            scores[given] += sum(
                float(sums[c, 0]) + float(sums[c, 1 + role]) for _, _, c, role in used
            )
    return scores


@pytest.mark.parametrize("seed", range(40))
def test_the_decoder_matches_enumeration(seed):
    problem = random_choice(seed)
    scores = every_set(*problem)
    chosen, chances = labelling.choose(*problem)
    assert tuple(chosen) == max(scores, key=scores.get)
    total = np.exp(list(scores.values())).sum()
    for c in np.flatnonzero(chosen != NO_ROLE):
        mass = sum(np.exp(score) for given, score in scores.items() if given[c] == chosen[c])
        assert chances[c] == pytest.approx(mass / total, abs=1e-5)


def test_more_contested_roles_than_bits_still_never_repeat():
    roles, count = lattice.MAX_BITS + 3, 2 * (lattice.MAX_BITS + 3)
    places = np.arange(count)[:, None] + np.array([4, 5])
    choices = Choices(np.array([0, count]), places, np.array([3]), np.int32([0]), np.array([[0, roles]]), np.arange(roles))  # fmt: skip
    sums = np.float32(np.where(np.arange(count)[:, None] % roles == np.arange(roles), 3, -20))
    parts = np.int32([[role, -1, -1] for role in range(roles)])
    chosen, _ = labelling.choose(choices, sums, Roles(parts, np.ones(roles, bool)), np.zeros((1, CLASSES, CLASSES), np.float32))  # fmt: skip
    assert sorted(chosen[chosen != NO_ROLE]) == list(range(roles))


@pytest.mark.parametrize("seed", range(5))
def test_a_step_follows_the_gradient(seed):
    choices, sums, roles, links = random_choice(seed)
    gold = list(every_set(choices, sums, roles, links))[-1]

    def loss():
        scores = every_set(choices, sums, roles, links)
        return np.logaddexp.reduce(list(scores.values())) - scores[gold]

    weights, count = rows(len(sums), 16), len(sums)
    weights[:, :4] = sums
    listed = Listed(
        np.arange(count)[:, None] + np.array([0, 1, 1]), np.arange(count, dtype=np.int32)
    )
    linear = Linear(weights, rows(0, 16), np.full(count + 1, 1e6, np.float32), rows(0, 16))
    state = labelling._Links(links.copy(), np.exp(links, dtype=float), *np.zeros((2, *links.shape)))
    schedule = labelling.Schedule(rate=1e3, cost=0.0)
    labelling._sweep(np.array([0]), choices, np.int32(gold), listed, linear, state, roles, schedule, Lattice.empty(3), rows(count, 16))  # fmt: skip

    sums, links, steps = sums.astype(float), links.astype(float), sums - weights[:, :4]
    cells = [(sums, steps, cell) for cell in np.ndindex(sums.shape)]
    cells += [
        (links, state.slopes, (0, *pair)) for pair in product([0, 1, 2, PREDICATE, EDGE], repeat=2)
    ]
    for values, slopes, cell in cells:
        values[cell] += 1e-4
        above = loss()
        values[cell] -= 1e-4
        assert slopes[cell] == pytest.approx((above - loss()) / 1e-4, abs=6e-3)


# Files

WORDS = ["Ana NNP (TOP(S(NP*)", "wants VBZ (VP*", "to TO (S(VP*", "go VB (VP*))))))"]
ARGUMENTS = ["(ARG0*) (ARG0*)", "(V*) *", "(ARG1* *", "*) (V*)"]
LAYOUTS = {
    "2005": [f"{w} * {x} {a}" for w, x, a in zip(WORDS, ["- -", "01 want", "- -", "02 go"], ARGUMENTS, strict=True)],
    "propbank": [f"d 0 {n} {w} {x} {a}" for n, (w, x, a) in enumerate(zip(WORDS, ["- -", "want want.01", "- -", "go go.02"], ARGUMENTS, strict=True))],
    "2012": ["#begin document (d); part 000", *(f"d 0 {n} {w} {x} {a} {c}" for n, (w, x, a, c) in enumerate(zip(WORDS, ["- - - Bo (PERSON*)", "want 01 1 Bo *", "- - - Bo *", "go 02 - Bo *"], ARGUMENTS, ["(7)", "-", "-", "-"], strict=True))), "", "#end document"],
}  # fmt: skip


def shown(doc):
    return [(p.text, p.label, [(x.text, x.label) for x in some]) for p, some in doc.frames]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "habit", [str, lambda x: "\ufeff" + x.replace(" ", "   ").replace("\n", " \r\n")]
)
def test_each_layout_is_read_and_written_back(layout, habit, file, written):
    text = "\n".join(LAYOUTS[layout]) + "\n"
    (doc,) = sw.read(file(habit(text).replace("#begin   ", "#begin "), "data.txt"))
    assert shown(doc) == [
        ("wants", "want.01", [("Ana", "ARG0"), ("to go", "ARG1")]),
        ("go", "go.02", [("Ana", "ARG0")]),
    ]
    assert (
        str(doc.trees[0])
        == "(TOP (S (NP (NNP Ana)) (VP (VBZ wants) (S (VP (TO to) (VP (VB go)))))))"
    )
    assert written([doc], "conll2012").split() == text.split()
    (again,) = sw.read(file(written([doc], "jsonl"), "again.jsonl"))
    assert shown(sw.read(file(written([again], "conll2012"), "third"))[0]) == shown(doc)


def test_the_entities_of_ontonotes(file):
    text = "\n".join(LAYOUTS["2012"]).replace("(PERSON*)", "(PERSON)")
    (doc,) = sw.read(file(text, "a.v4_gold_conll"))
    assert [(x.text, x.label) for x in (*doc.spans, *doc.clusters[0])] == [
        ("Ana", "PERSON"),
        ("Ana", "7"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("*) (V*)", "* (V*)", r":3: \(ARG1 is never closed"),
        ("(ARG1* *", "(ARG1 *", r":3: cannot read '\(ARG1'"),
        ("(ARG1* *", "(ARG1*", ":3: this row has 9 columns, but the first of its sentence has 10"),
        ("go go.02", "- -", ":1: this sentence names 1 predicate, but has 2 columns"),
        ("(VP*))))))", "(VP*)))))", r":1: \(TOP is never closed"),
    ],
)
def test_errors_name_the_line(old, new, message, file):
    with pytest.raises(sw.CorpusError, match=message):
        sw.read(file("\n".join(LAYOUTS["propbank"]).replace(old, new), "a.gold_conll"))


def test_frames_in_jsonl_round_trip(file, written):
    frame = {"frame": "Give", "target": [[4, 8], [12, 14]], "lu": "give up.v", "elements": [{"role": "Donor", "start": 0, "end": 3, "note": 1}]}  # fmt: skip
    record = {"text": "Ana gave it up", "frames": [frame]}
    assert json.loads(written(sw.read(file(json.dumps(record), "a.jsonl")), "jsonl")) == record
    with pytest.raises(sw.CorpusError, match=r"a\.jsonl:1: cannot read .* as a frame"):
        sw.read(file(json.dumps({**record, "frames": [{**frame, "target": 4}]}), "a.jsonl"))


# Scores


def test_continuations_belong_to_their_argument():
    pieces = [(0, 1, "A1"), (2, 3, "C-V"), (4, 5, "C-A1"), (5, 6, "R-A1"), (7, 8, "C-A0")]
    assert whole(pieces) == {(((0, 1), (4, 5)), "A1"), (((5, 6),), "R-A1"), (((7, 8),), "A0")}


def test_files_of_propositions_alone_are_scored(file):
    gold = file("- (A0*)\ngo (V*)\n- (A1*\n- *)\n\n- \n", "gold.props")
    report = sw.score(
        "roles", gold, file("- (A0*)\ngo (V*)\n- (A1*)\n- (AM-TMP*)\n\n-\n", "ours.props")
    )
    assert (report.total, report.score, report.labels["A0"].f1) == ((1, 3, 2), 40, 100)
    with pytest.raises(sw.CorpusError, match="do not have the same text"):
        sw.score("roles", gold, CORPUS)


def test_scores_equal_the_official_scripts(data, tmp_path):
    if not (script := os.environ.get("SRL_EVAL")):
        pytest.skip("set SRL_EVAL to the path of CoNLL-2005's srl-eval.pl")
    gold, rng = sw.read(data / "propbank-ewt/dev.gold_conll.gz"), np.random.default_rng(0)
    predicted = [doc.copy() for doc in gold]
    for doc in predicted:
        labels = [x if rng.random() < 0.8 else rng.choice(["ARG0", "C-ARG1", "ARG1", "C-V"]) for x in doc.frame_layer.arguments.labels]  # fmt: skip
        doc.frame_layer = doc.frame_layer._replace(
            arguments=doc.frame_layer.arguments._replace(labels=labels)
        )
    for name, docs in ("gold", gold), ("ours", predicted):
        sw.write(docs, tmp_path / name, "conll2012")
        lines = (tmp_path / name).read_text("utf-8").split("\n")
        (tmp_path / name).write_text("\n".join(" ".join(line.split("\t")[7:]) for line in lines))
    printed = subprocess.check_output(
        ["perl", script, tmp_path / "gold", tmp_path / "ours"], text=True
    )
    theirs = {
        x[0]: tuple(map(int, x[1:]))
        for x in re.findall(r"(\S+) +(\d+) +(\d+) +(\d+) +\d+\.", printed)
    }
    report = sw.score("roles", tmp_path / "gold", tmp_path / "ours")
    del theirs["V"]
    assert theirs == {
        name: (c, p - c, g - c)
        for name, (c, p, g) in {"Overall": report.total, **report.labels}.items()
    }


# Models


def test_a_model_runs_from_raw_text_and_survives_saving(model, tmp_path):
    model.save(tmp_path / "m.sw")
    texts = ["Omar sold a melon to the baker.", "", "The soup was eaten by Mei."]
    for each in model, sw.load(tmp_path / "m.sw"):
        assert list(map(shown, each.pipe(texts))) == [
            [
                (
                    "sold",
                    "sell.01",
                    [("Omar", "ARG0"), ("a melon", "ARG1"), ("to the baker", "ARG2")],
                )
            ],
            [],
            [("was", "be.03", []), ("eaten", "eat.01", [("The soup", "ARG1"), ("by Mei", "ARG0")])],
        ]
    assert model.predict([[], ["Ana", "ate", "a", "cake", "."]]) == [
        [],
        [(1, 2, "eat.01", [(0, 1, "ARG0"), (2, 4, "ARG1")])],
    ]
    assert model("").frames == []


@pytest.mark.parametrize("given", ["predicates", "trees", "words"])
def test_evaluation_agrees_with_scoring_the_output(model, given, tmp_path):
    report = sw.evaluate(model, CORPUS, given=given)
    assert report.score > 90
    assert "V" not in report.labels
    if given == "predicates":
        sw.write(model.pipe(sw.read(CORPUS)), tmp_path / "out")
        assert (
            sw.score("roles", CORPUS, tmp_path / "out").score
            == report.score
            == model.info["dev_score"]
        )


def test_explanations_sum_to_margins_that_are_not_negative(model):
    decisions = model.explain("Ana cut the bread with a knife yesterday.").decisions
    assert [d.label for d in decisions] == [
        "cut.01",
        "ARG0 of cut",
        "ARG1 of cut",
        "ARG3 of cut",
        "ARGM-TMP of cut",
    ]
    for decision in decisions:
        assert 0 <= decision.margin == pytest.approx(sum(e.difference for e in decision.evidence))
    assert any("path=NP↑S↓VP↓" in e.name for e in decisions[1].evidence)
    assert all(item.features for item in model.explain(top=2).strongest)


def test_recall_finds_more_and_conllu_gets_comments(model, written):
    text = "Mei gave soup to guests in town today."
    few, many = (len(model.using(recall=x, beam=2)(text).frames[0].arguments) for x in (-30, 5))
    assert few == 0 < many
    assert '# frames = [[["eat.01", 2, 2], ["ARG0", 1, 1], ["ARG1", 3, 4]]]' in written(
        [model("Ana ate a cake.")], "conllu"
    )


def test_a_very_long_sentence(model):
    words = ["Ana", "sold", "the", "soup", ","] * 4000
    (found,) = model.predict([words])
    assert len(found) > 1000
    for _, _, _, arguments in found:
        assert all(a[1] <= b[0] for a, b in pairwise(arguments))
        assert [role for *_, role in arguments].count("ARG0") <= 1


def test_frames_without_trees_use_a_carried_parser(en, file, written):
    def record(who, what):
        text, at = f"{who} bought {what} today.", len(who) + 1
        spans = ("Buyer", 0, at - 1), ("Goods", at + 7, at + 7 + len(what))
        elements = [dict(zip(("role", "start", "end"), x, strict=True)) for x in spans]
        day = {"frame": "Day", "target": [[len(text) - 6, len(text) - 1]], "elements": [{"role": "Unit", "start": len(text) - 6, "end": len(text) - 1}]}  # fmt: skip
        return json.dumps({"text": text, "frames": [{"frame": "Buying", "target": [[at, at + 6]], "elements": elements}, day]})  # fmt: skip

    data = file("\n".join(map(lambda x: record(*x), product(["Ana", "My aunt", "We"], ["a car", "rice", "two old chairs"]))), "a.jsonl")  # fmt: skip  # noqa: C417
    model = sw.train("roles", data, parser=en, tagger=en)
    assert shown(model("The cook bought a lamp today.")) == [
        ("bought", "Buying", [("The cook", "Buyer"), ("a lamp", "Goods")]),
        ("today", "Day", [("today", "Unit")]),
    ]
    marked = sw.read(file(json.dumps({"text": "He purchased tea.", "frames": [{"frame": "?", "target": [3, 12]}]}), "b.jsonl"))  # fmt: skip
    assert shown(model(marked[0]))[0][:2] == ("purchased", "Buying")
    assert en.credits[0] in model.credits


def test_compare_has_a_row_for_each_group():
    found = sw.compare("roles", CORPUS, CORPUS)
    assert [x.name for x in found.ablations] == [*found.groups, "the sequence of roles"]
    assert {"governing category", "syntactic frame", "predicate cluster"} < set(found.groups)
    assert found.learners[0].score > 90


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: sw.train("roles", EXAMPLES / "trees.ptb"), "no predicates with arguments"),
        (lambda model: sw.train("roles", CORPUS, parser=model), "a trained layer of constituents"),
        (lambda model: sw.train("roles", CORPUS, learner="svm"), "Choose from: two-way, one-way"),
        (lambda model: sw.evaluate(model, CORPUS, given="all"), "Choose from: predicates"),
        (lambda model: model.marginals([["a"]]), "doc.frames"),
        (lambda model: model.using(once="ARG0"), "does not take once"),
    ],
)
def test_misuse_is_explained(call, message, model):
    with pytest.raises(sw.SpanwrightError, match=message):
        call(model)


def test_what_a_format_cannot_hold_is_refused(file, written):
    def docs(*elements, name="go.02"):
        found = [dict(zip(("start", "end", "role"), x, strict=True)) for x in elements]
        frames = [{"frame": name, "target": [[4, 8]], "elements": found}]
        return sw.read(file(json.dumps({"text": "Ana left now", "frames": frames}), "in.jsonl"))

    with pytest.raises(sw.CorpusError, match="partly over another"):
        written(docs((0, 8, "A"), (4, 12, "B")), "conll2012")
    with pytest.raises(sw.CorpusError, match="a table cannot hold"):
        written(docs(), "csv")
    (back,) = sw.read(file(written(docs((0, 3, "A\tB"), name="go\nout.02"), "conll2012")))
    predicate, (argument,) = back.frames[0]
    assert (predicate.label, argument.label) == ("go_out.02", "A_B")


def test_a_file_without_words_is_only_scored(model, file):
    path = file("- (A0*)\nsell (V*)\n", "in.props")
    assert sw.score("roles", path, path).score == 100
    for use in lambda: sw.evaluate(model, path), lambda: sw.train("roles", path):
        with pytest.raises(sw.CorpusError, match="no words here"):
            use()

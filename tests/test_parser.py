"""Dependency parsers, whole pipelines, and constituents by way of dependencies."""

import io
import itertools
import pickle
import random
import zipfile

import numpy as np
import pytest
from conftest import EXAMPLES
from numba import njit

import spanwright as sw
from spanwright.features.tuples import Tuples
from spanwright.parsing import atoms, beam, states, templates
from spanwright.parsing.states import LEFT, NONE, SHIFT, SWAP
from spanwright.pipeline import read_model

TREEBANK = EXAMPLES / "treebank.conllu"
TEXT = "Cooks don't sleep. The cook boils the rice."


@pytest.fixture(scope="module")
def pipeline():
    return sw.train("pipeline", TREEBANK)


def is_tree(heads):
    """Heads count from 1, with 0 for the one root."""
    reached, frontier = 0, [0]
    children = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head].append(word)
    while frontier:
        frontier += children[frontier.pop()]
        reached += 1
    return len(children[0]) == 1 and reached == len(heads) + 1


def replay(actions, count):
    stack, buffer, heads = [], list(range(count)), [NONE] * count
    for action in actions:
        if action == SHIFT:
            stack.append(buffer.pop(0))
        elif action == SWAP:
            assert stack[-2] < stack[-1]
            buffer.insert(0, stack.pop(-2))
        else:
            word = stack.pop(-2 if action == LEFT else -1)
            heads[word] = stack[-1]
    assert (len(stack), buffer) == (1, [])
    return heads


@pytest.mark.parametrize("count", range(1, 6))
def test_the_oracle_builds_every_tree(count):
    trees = [x for x in itertools.product(range(count + 1), repeat=count) if is_tree(x)]
    assert len(trees) == count ** (count - 1)
    for tree in trees:
        heads = [head - 1 for head in tree]
        assert replay(states.oracle(heads), count) == heads


# Only compiled code can call the parts of a kernel.
begin = njit(lambda table: states.begin(table, 0))
moves = njit(lambda table, state, count: states.moves(table, state, 0, count))
apply = njit(lambda table, state, action: states.apply(table, state, action, state + 1))
read = njit(
    lambda table, state, words, out: atoms.read_state(table, state, words, 0, len(words) - 1, out)
)


def derivations(words, tuples):
    """Every complete parse: its actions, and the features of the state before each."""
    count = len(words) - 1
    table = np.zeros((4 * count + 2, states.FIELDS), np.int32)
    begin(table)

    def extend(actions, features):
        state = len(actions)
        if not (allowed := moves(table, state, count)):
            yield actions, features
            return
        values = np.zeros((1, atoms.STATE_ATOMS), np.int32)
        read(table, state, words, values[0])
        for action in range(4):
            if allowed >> action & 1:
                apply(table, state, action)
                yield from extend([*actions, action], [*features, tuples.features(values)[0]])

    return list(extend([], []))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_wide_beam_equals_brute_force(count):
    rng = np.random.default_rng(count)
    sizes = atoms.sizes_of(atoms.STATE_WORDS, atoms.STATE_NUMBERS, [5] * len(atoms.ATTRIBUTES))
    tuples = Tuples(templates.STATES, sizes)
    words = rng.integers(1, 5, (count + 1, len(atoms.ATTRIBUTES)), np.int32)
    words[-1] = 0
    paths = derivations(words, tuples)
    features = np.unique(np.concatenate([np.ravel(seen) for _, seen in paths]))
    for _ in range(5):
        weights = rng.integers(-99, 100, (len(features), 4))
        scores = [weights[features.searchsorted(f), np.c_[a]].sum() for a, f in paths]
        model = beam.Model.of(tuples.layout, features, weights, True)
        found = beam.derive(model, words, len(paths), beam.Search(1 << 40))
        assert found.score == max(scores)
        assert found.heads.tolist() == replay(found.actions.tolist(), count)


def test_crossing_arcs_are_learned():
    words = ["a", "hearing", "is", "set", "on", "it", "today"]
    relations = ["det", "nsubj", "aux", "root", "case", "nmod", "obl"]
    arcs = list(zip([2, 4, 4, 0, 6, 2, 4], relations, strict=True))
    assert sw.train("dependencies", [words] * 30, [arcs] * 30).predict([words]) == [arcs]


@pytest.mark.parametrize("width", [1, 2, 16])
def test_any_words_get_one_root_and_a_tree(pipeline, width):
    rng, known = random.Random(width), [w for doc in sw.read(TREEBANK) for w in doc.words]
    sentences = [rng.choices([*known, "zzz"], k=n) for n in (*range(1, 40), 5_000)]
    for arcs in pipeline.using(beam=width).predict(sentences):
        assert is_tree([head for head, _ in arcs])
        assert all((head == 0) == (relation == "root") for head, relation in arcs)
    assert pipeline.predict([[]]) == [[]]


def test_a_sentence_too_long_for_the_beam_is_refused(pipeline):
    with pytest.raises(sw.SpanwrightError, match="narrow the --beam"):
        pipeline.using(beam=256).predict([["rice"] * 50_000])
    with pytest.raises(sw.SpanwrightError, match="beam"):
        pipeline.using(beam=257)


def test_a_pipeline_learns_its_treebank_and_writes_conllu(pipeline, written):
    assert pipeline.layers[-3:] == ["feats", "lemma", "dependencies"]
    assert sw.evaluate(pipeline, TREEBANK, raw=False).score > 90
    sentences = pytest.importorskip("conllu").parse(written([pipeline(TEXT)], "conllu"))
    assert [s.metadata["text"] for s in sentences] == [TEXT[:18], TEXT[19:]]
    for sentence in sentences:
        assert is_tree([word["head"] for word in sentence if isinstance(word["id"], int)])


def test_the_evidence_for_an_attachment_sums_to_its_margin(pipeline):
    doc = pipeline(TEXT)
    decisions = pipeline["dependencies"].explain(TEXT).decisions
    assert [d.label for d in decisions[1::2]] == doc.token_layers["deprel"]
    for decision, head in zip(decisions[::2], doc.token_layers["head"], strict=True):
        assert (decision.label == "the root") == (head == "0")
        assert sum(e.difference for e in decision.evidence) == pytest.approx(decision.margin)


def test_layers_load_alone_and_give_the_same(pipeline, tmp_path):
    pipeline.using(beam=3).save(tmp_path / "m.sw")
    whole = pipeline.using(beam=3)(TEXT).token_layers
    assert sw.load(tmp_path / "m.sw")(TEXT).token_layers == whole
    assert pickle.loads(pickle.dumps(pipeline))(TEXT).token_layers == pipeline(TEXT).token_layers
    alone = sw.load(tmp_path / "m.sw", layers=["dependencies"])(TEXT).token_layers
    assert alone == {name: whole[name] for name in ("head", "deprel")}
    with pytest.raises(sw.SpanwrightError, match="lemma"):
        sw.load(tmp_path / "m.sw", layers=["lemmas"])


def test_training_is_repeatable(pipeline, tmp_path):
    pipeline.save(tmp_path / "a.sw")
    sw.train("pipeline", TREEBANK, threads=1).save(tmp_path / "b.sw")
    assert (tmp_path / "a.sw").read_bytes() == (tmp_path / "b.sw").read_bytes()


@pytest.mark.parametrize(
    "member", ["feature_steps.i64", "action_weights.i16", "arc_features.i64", "allowed.u8"]
)
def test_a_damaged_parser_is_refused(pipeline, tmp_path, member):
    pipeline["dependencies"].save(tmp_path / "m.sw")
    damaged = io.BytesIO()
    with zipfile.ZipFile(tmp_path / "m.sw") as old, zipfile.ZipFile(damaged, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name) + b"\xff" * 8 * name.endswith(member))
    with pytest.raises(sw.ModelError, match="damaged"):
        read_model(damaged, "m", {})


@pytest.mark.parametrize(
    ("heads", "message"), [("2 1", "cycle|circle|root"), ("0 7", "7"), ("0 _", "has no HEAD")]
)
def test_heads_that_are_no_tree_are_refused(file, heads, message):
    lines = (f"{n}\tw\t_\tX\t_\t_\t{h}\tdep\t_\t_\n" for n, h in enumerate(heads.split(), 1))
    with pytest.raises(sw.CorpusError, match=message):
        sw.train("dependencies", file("".join(lines), "a.conllu"))


def test_the_bundled_model_parses(en):
    doc = en("The cook boils rice.")
    assert doc.token_layers["head"] == ["2", "3", "0", "3", "3"]
    assert doc.token_layers["lemma"] == ["the", "cook", "boil", "rice", "."]
    assert doc.trees[0].words == doc.words


def test_a_french_pipeline_from_raw_text(data):
    folder = data / "ud-french-sequoia"
    model = sw.train("pipeline", folder / "train.conllu.gz", iterations=3)
    assert sw.evaluate(model, folder / "dev.conllu.gz").score > 82


@pytest.mark.parametrize(
    ("text", "layer"),
    [("The DET\ncook NOUN\n", "upos"), ("The DT\ncook NN\n", "xpos"), ("Berlin B-LOC\n", "spans")],
)
def test_a_model_of_many_layers_is_scored_on_the_one_that_the_file_has(en, file, text, layer):
    assert sw.evaluate(en, file(text)).predicted_layer == layer


@pytest.mark.parametrize("label", ["head", "DEPREL"])
def test_either_column_of_an_arc_names_the_parser(pipeline, label):
    assert sw.evaluate(pipeline, TREEBANK, label=label).metric == "LAS"


def test_heads_without_relations_are_scored_by_uas(file):
    path = file("1\ta\t_\t_\t_\t_\t2\t_\t_\t_\n2\tb\t_\t_\t_\t_\t0\t_\t_\t_\n\n" * 9, "a.conllu")
    model = sw.train("dependencies", path)
    assert model.predict([["a", "b"]]) == [[(2, "dep"), (0, "root")]]
    report = sw.evaluate(model, path)
    assert (report.metric, report.score) == ("UAS", 100)


def test_sentences_of_one_word_teach_no_parser():
    with pytest.raises(sw.CorpusError, match="no arcs"):
        sw.train("dependencies", [["a"]], [[(0, "root")]])


def test_training_goes_on_from_the_named_layer(pipeline):
    assert "NN" in sw.train("tag", TREEBANK, label="xpos", start=pipeline).labels

"""Training and running models through the Python API."""

import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat

import numpy as np
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright import schemes

LINES = ["2 large courgettes, thinly sliced", "", "a pinch of salt. 1 egg", "  "]


def lists(name):
    docs = sw.read(EXAMPLES / f"{name}.conll")
    return [doc.words for doc in docs], [doc.tags for doc in docs]


def test_sixty_examples_are_enough(recipes):
    report = sw.evaluate(recipes, EXAMPLES / "test.conll")
    assert report.score > 85 > report.baseline
    assert [(s.text, s.start, s.end, s.label) for s in recipes("3 tbsp  olive oil").spans] == [
        ("3", 0, 1, "AMOUNT"), ("tbsp", 2, 6, "UNIT"), ("olive oil", 8, 17, "FOOD"),
    ]  # fmt: skip


@pytest.mark.parametrize("task", ["tag", "spans"])
def test_paths_docs_lists_and_threads_give_one_model(task, tmp_path):
    words, labels = lists("train")
    models = [
        sw.train(task, EXAMPLES / "train.conll", dev=EXAMPLES / "dev.conll"),
        sw.train(
            task,
            sw.stream(EXAMPLES / "train.conll"),
            dev=sw.read(EXAMPLES / "dev.conll"),
            threads=2,
        ),
        sw.train(task, iter([[], *words]), np.array([[], *labels], object), dev=lists("dev")),
    ]
    models[0].save(tmp_path / "m.sw")
    models += [sw.load(tmp_path / "m.sw"), pickle.loads(pickle.dumps(models[0]))]
    first, *others = (np.concatenate(model.marginals(lists("test")[0])) for model in models)
    for other in others:
        np.testing.assert_array_equal(other, first)
    assert models[3].info["dev_score"] == pytest.approx(sw.evaluate(models[3], *lists("dev")).score)
    reseeded = sw.train(task, words, labels, dev=lists("dev"), seed=1)
    assert (np.concatenate(reseeded.marginals(lists("test")[0])) != first).any()


def test_pipe_call_and_predict_agree(recipes):
    for doc, text in zip(recipes.pipe(LINES * 3000), LINES * 3, strict=False):
        alone = recipes(text)
        assert (doc.text, doc.spans, doc.words) == (text, alone.spans, alone.words)
        assert doc.bounds.tolist() == alone.bounds.tolist()
        tags = recipes.predict([[t.text for t in s.tokens] for s in doc.sentences])
        found = schemes.decode([tag for row in tags for tag in row], doc.bounds)
        assert [span[2] for span in found.listed()] == [span.label for span in doc.spans]


def test_pipe_streams_and_leaves_its_input_alone(recipes):
    gold = sw.read(EXAMPLES / "test.conll")[0]
    before = gold.spans
    assert len(list(islice(recipes.pipe(repeat(gold)), 5))) == 5
    assert gold.spans == before
    assert [doc.words for doc in recipes.pipe(["a,b", sw.Doc.from_words(["a,b"])])] == [
        ["a", ",", "b"],
        ["a,b"],
    ]


def test_spans_are_well_formed_and_their_probabilities_exact(recipes):
    """A span's probability is the share of all well-formed state sequences that hold it."""
    from itertools import product

    from spanwright.strings import Strings

    annotator, words = recipes.annotators["spans"], ["red", "xyz", "oil"]
    bounds, count = np.array([0, 3]), len(annotator.states)
    emit, trans = (
        annotator.model.scorer.score(Strings.of(words), bounds),
        annotator.model.transitions,
    )
    emit, trans = emit / annotator.temperature, trans / annotator.temperature
    mass, total = {}, 0
    for path in product(range(count), repeat=3):
        weight = np.exp(
            emit[range(3), path].sum(dtype=float) + trans[(-1, *path), (*path, -1)].sum()
        )
        tags = [annotator.states[i] for i in path]
        found = schemes.decode(tags, bounds).listed()
        assert (weight > 0) == (schemes.encode(found, [0, 3], "bilou") == tags)
        total += weight
        for span in found:
            mass[span] = mass.get(span, 0) + weight
    doc = recipes(sw.Doc.from_words(words))
    assert doc.spans
    for span, (start, end) in zip(doc.spans, doc.span_layers["spans"].tokens.tolist(), strict=True):
        assert span.score == pytest.approx(mass[start, end, span.label] / total, abs=1e-5)


def test_marginals_and_token_scores(en):
    model, words = en["upos"], ["Time", "flies", "."]
    (marginals,) = model.marginals([words])
    np.testing.assert_allclose(marginals.sum(axis=1), 1, atol=1e-5)
    for token, row in zip(model(sw.Doc.from_words(words)).tokens, marginals, strict=True):
        assert token.score == pytest.approx(row[model.labels.index(token.tag)])


def test_the_bundled_model(en):
    doc = en("Maria Lopez flew from Chicago to Berlin.")
    assert [(s.text, s.label) for s in doc.spans] == [
        ("Maria Lopez", "PER"),
        ("Chicago", "LOC"),
        ("Berlin", "LOC"),
    ]
    assert doc.tags[:4] == ["PROPN", "PROPN", "VERB", "ADP"]
    assert doc.tokens[2]["xpos"] == "VBD"
    assert any("CC BY-SA" in credit for credit in en.credits)
    assert en("Zoë’s café isn’t").tags == en("Zoe\u0308's cafe\u0301 isn't").tags


def test_chained_models_keep_their_layers_apart(recipes, en):
    doc = sw.Model.chain(recipes, en["spans"])("2 eggs from Berlin")
    assert doc.spans[0].label == "AMOUNT"
    assert [span.text for span in doc.spans_in("spans2")] == ["Berlin"]


def test_nothing_to_predict(recipes):
    assert recipes.predict([]) == []
    assert recipes.predict([[]]) == [[]]
    assert recipes.predict([[], [""], []])[::2] == [[], []]
    assert [m.shape for m in recipes.marginals([[], ["a"]])] == [
        (0, len(recipes.labels)),
        (1, len(recipes.labels)),
    ]
    assert recipes.marginals([]) == []
    assert recipes("").tokens == recipes("").spans == []


def test_one_very_long_sentence():
    words, labels = ["in", "New", "York", "now"] * 25_000, ["O", "B-X", "I-X", "O"] * 25_000
    model = sw.train("spans", [words], [labels])
    assert model.predict([words]) == [labels]
    assert all(0.9 < span.score <= 1 for span in model(sw.Doc.from_words(words)).spans)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("tag", [], []), "no examples"),
        (("tag", [[]], [[]]), "no examples"),
        (("tag", ["a", "b"], ["X", "Y"]), r"sentences\[0\] is 'a', but must be a list"),
        (("tag", [["a"]], []), "labels has 0 lists"),
        (("tag", [["a"], ["b", "c"]], [["X"], ["Y"]]), r"labels\[1\] has 1 item, but sentence 1 has 2"),
        (("tag", [["a", None]], [["X", "Y"]]), r"sentences\[0\]\[1\] is None"),
        (("tag", [["a"]], [[3]]), r"labels\[0\]\[0\] is 3, but must be a string"),
        (("tag", [["a"]]), "together with their labels"),
        (("spans", [["a", "b"]], [["O", "NOUN"]]), r"labels\[0\]\[1\]: 'NOUN' is not a span tag.*'tag'"),
        (("spans", [["a"]], [["O"]]), "no spans"),
        (("ner", [["a"]], [["O"]]), "no task 'ner'"),
        (("tag", [list(map(str, range(50_000)))], [list(map(str, range(50_000)))]), "50,000 different labels.*--label"),
    ],
)  # fmt: skip
def test_wrong_shapes_name_the_example(arguments, message):
    with pytest.raises(sw.SpanwrightError, match=message):
        sw.train(*arguments)


@pytest.mark.parametrize(
    ("task", "content", "options", "message"),
    [
        (
            "spans",
            "# a = b\na B-X\n\nb O\nc PER\nd B-X\n",
            {},
            "in.conll:5: 'PER' is not a span tag",
        ),
        ("tag", "a\nb\n", {}, "in.conll:1: .*no labels"),
        ("tag", "a\tX\nb\t\nc\tX\n", {}, "in.conll:2: 'b' has no label"),
        ("tag", "a X\n", {"label": "pos"}, "no column 'pos'.*column2"),
        ("tag", "a X\n", {"features": ["$2[0]"]}, "holds the labels"),
        ("tag", "\n", {}, "in.conll: there are no examples"),
        (
            "tag",
            '{"tokens": ["a"], "tags": [1]}',
            {},
            '"tags" is .1., but must be a list with a string',
        ),
        (
            "tag",
            '{"tokens": ["a"], "tags": ["X"]}\n{"tokens": ["b"], "pos": ["V"]}',
            {},
            ":2: there is no column 'tags'",
        ),
        ("spans", '{"text": "a"}', {}, "in.conll:1: 'a' has no labels"),
    ],
)
def test_unusable_training_files(file, task, content, options, message):
    with pytest.raises(sw.CorpusError, match=message):
        sw.train(task, file(content), **options)


def test_extra_columns_are_used_and_then_required(file):
    rng = random.Random(0)
    rows = [f"w {tag} {tag.upper()}\n\n" for tag in rng.choices("xy", k=60)]
    model = sw.train("tag", file("".join(rows)), features=["default", "$2[0]"])
    assert model.predict([["w"], ["w"]], columns={"2": [["y"], ["x"]]}) == [["Y"], ["X"]]
    assert [doc.tags for doc in model.pipe(sw.read(file("w y\n\nw x\n")))] == [["Y"], ["X"]]
    for attempt in lambda: model("w"), lambda: model.predict([["w"]]):
        with pytest.raises(sw.CorpusError, match=r"the column \$2"):
            attempt()


def test_a_column_of_predictions_is_never_read_as_a_feature(file):
    model = sw.train("tag", file("w x X\n\nw y Y\n"), features=["$2[0]"])
    assert sw.evaluate(model, file("w x X\n\nw y Y\n")).score == 100


def test_own_functions_are_never_stored(tmp_path):
    words = [[str(n)] for n in range(100, 200)]
    functions = {"third": lambda word: int(word) % 3}
    labels = [[f"R{int(word) % 3}"] for (word,) in words]
    sw.train("tag", words, labels, features=["third[0]"], functions=functions).save(
        tmp_path / "m.sw"
    )
    model = sw.load(tmp_path / "m.sw", functions=functions)
    for _ in range(2):  # A failure must not leave its words half-cached.
        with pytest.raises(sw.TemplateError, match="third failed on the word 'x'"):
            model.predict([["7000", "x"]])
    assert model.predict([["7000"], ["7001"]]) == [["R1"], ["R2"]]
    with pytest.raises(sw.ModelError, match=r"'third'.*holds no code"):
        sw.load(tmp_path / "m.sw")
    with pytest.raises(sw.ModelError, match="but now gives"):
        sw.load(tmp_path / "m.sw", functions={"third": len})


def test_threads_share_a_model(en):
    texts = [f"Agent {n}x flew to Oslo{n} on day {n}." for n in range(400)]
    expected = [(doc.tags, doc.spans) for doc in sw.load("en").pipe(texts)]
    with ThreadPoolExecutor(8) as pool:
        assert [(doc.tags, doc.spans) for doc in pool.map(en, texts)] == expected


@pytest.mark.process
def test_a_model_travels_to_another_process(recipes):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(recipes, (LINES[0],)).spans == recipes(LINES[0]).spans


@pytest.mark.parametrize(
    ("task", "path", "least"),
    [
        ("spans", "uner-english-ewt/{}.iob2.gz", 67),
        ("spans", "wnut17/{}.conll.gz", 27),
        ("spans", "conll2002-es/{}.txt.gz", 77),
        ("tag", "twitter-pos/{}.conll.gz", 88),
        ("tag", "ud-chinese-gsd-v1/{}.conllu.gz", 92),
    ],
)
def test_defaults_on_public_dev_sets(data, task, path, least):
    model = sw.train(task, data / path.format("train"))
    assert sw.evaluate(model, data / path.format("dev")).score > least

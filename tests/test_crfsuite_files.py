"""CRFsuite's model files, against python-crfsuite and the models that its clients ship."""

import struct
import tracemalloc
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanwright.arrays import bounds_of
from spanwright.errors import ModelError, SpanwrightError
from spanwright.formats import cqdb, crfsuite_model
from spanwright.formats.crfsuite_model import Tables, decode, dump, encode, header
from spanwright.names import Names, frozen

pycrfsuite = pytest.importorskip("pycrfsuite")

WORDS = ["", "é", "北京", "a b", "tab\t", *("x" * n for n in range(1, 40))]
CORPORA = {
    "words": [([[w, "bias"], [w + "!"], [w]], ["A", "Bé", "ABC"[i % 3]]) for i, w in enumerate(WORDS)],
    "small": [([["a"], ["b", "c"], ["a"]], ["A", "B", "C"])],
    "no attributes": [([[], []], ["A", "B"])],
    "no features": [([["a"]], ["A"])],
    "no labels": [],
}  # fmt: skip
SHIPPED = ["usaddress/usaddr", "probablepeople/generic_learned_settings"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The bytes that CRFsuite writes for one of CORPORA, or those of one of SHIPPED."""

    def find(name):
        if name in SHIPPED:
            package, stem = name.split("/")
            if not (spec := find_spec(package)):
                pytest.skip(f"{package} is not installed")
            return Path(spec.origin).with_name(f"{stem}.crfsuite").read_bytes()
        trainer, path = pycrfsuite.Trainer(verbose=False), tmp_path_factory.mktemp("crf") / "m"
        for items, labels in CORPORA[name]:
            trainer.append(items, labels)
        trainer.train(str(path))
        return path.read_bytes()

    return find


def opened(data, folder):
    (folder / "m").write_bytes(data)
    tagger = pycrfsuite.Tagger()
    tagger.open(str(folder / "m"))
    return tagger


def assert_same_dump(data, folder):
    tagger = opened(data, folder)
    (folder / "dump").unlink(missing_ok=True)
    tagger.dump(str(folder / "dump"))
    ours = "".join(dump(data, decode(data, "m")))
    assert ours.encode("utf-8", "surrogateescape") == (folder / "dump").read_bytes()


def random_tables(names, labels=5):
    rng = np.random.default_rng(0)
    present = rng.random((len(names), labels)) < 0.4
    targets = np.nonzero(present)[1].astype(np.int32)
    weights = rng.normal(size=len(targets)).round(1)  # Some are 0.
    transitions = rng.normal(size=(labels, labels)) * (rng.random((labels, labels)) < 0.7)
    starts, tags = bounds_of(present.sum(1)), [f"L{k}" for k in range(labels)]
    return Tables(tags, Names.of(names), starts, targets, weights, transitions)


def plain(tables):
    return [tables.labels, tables.attributes.strings(), *(a.tolist() for a in tables[2:])]


def assert_valid(tables):
    K = len(tables.labels)
    arrays = (*tables.attributes, *tables[2:])
    for array, dtype in zip(arrays, ("u1", "i8", "i8", "i4", "f8", "f8"), strict=True):
        assert array.dtype == dtype
        assert array.flags.carray
    assert len(set(tables.labels)) == K
    assert len(tables.starts) == len(tables.attributes.bounds)
    assert tables.starts[0] == 0
    assert (np.diff(tables.starts) >= 0).all()
    assert tables.starts[-1] == len(tables.targets) == len(tables.weights)
    assert ((tables.targets >= 0) & (tables.targets < K)).all()
    assert tables.transitions.shape == (K, K)
    assert (abs(np.append(tables.weights, tables.transitions)) <= 1e30).all()


def word(data, at):
    return struct.unpack_from("<I", data, at)[0]


def patched(data, at, *values, layout="I"):
    data = bytearray(data)
    struct.pack_into(f"<{len(values)}{layout}", data, at, *values)
    return bytes(data)


@given(st.lists(st.binary(max_size=6)), st.data())
def test_names_keep_any_bytes(raw, data):
    strings = [name.decode("utf-8", "surrogateescape") for name in raw]
    names = Names.of(strings)
    assert names.data.tobytes() == b"".join(raw)
    assert names.bounds.dtype == np.int64
    assert names.strings() == strings
    chosen = data.draw(st.lists(st.sampled_from(range(len(raw))))) if raw else []
    assert names.take(np.array(chosen, np.int64)).strings() == [strings[i] for i in chosen]


@pytest.mark.parametrize("name", [*CORPORA, *SHIPPED])
def test_crfsuite_files_are_read_dumped_and_rewritten_exactly(name, model, tmp_path):
    data = model(name)
    tables = decode(data, "m")
    assert_valid(tables)
    assert encode(tables) == data
    assert_same_dump(data, tmp_path)
    if name not in ("words", "usaddress/usaddr"):  # info() cannot parse some of their names.
        assert header(data) == opened(data, tmp_path).info().header


def test_crfsuite_finds_every_name_and_weight_that_we_write(tmp_path):
    names = [f"{'é' * (i % 19)}{i}" for i in range(3000)] + ["\udcff\udc80"]
    tables = random_tables(names)
    data = encode(tables)
    assert plain(decode(data, "m")) == plain(tables)
    assert_same_dump(data, tmp_path)
    tagger = opened(data, tmp_path)
    for a, name in enumerate(names):
        scores = tables.transitions.copy()
        run = slice(*tables.starts[a : a + 2])
        scores[:, tables.targets[run]] += tables.weights[run]
        tagger.set([[], [name.encode("utf-8", "surrogateescape")]])
        expected = np.exp(scores[1, a % 5]) / np.exp(scores).sum()
        assert tagger.probability(["L1", f"L{a % 5}"]) == pytest.approx(expected)


def test_an_old_file_opens_as_in_crfsuite(model, tmp_path):
    """It has a feature for the start of a sentence, unaligned lists, and junk in its tables."""
    data = model("small")
    features, labels, attributes, lists = (word(data, at) for at in (28, 32, 36, 40))
    count = word(data, features + 8)
    old = patched(data, attributes + 8, 0xBFFFF3A8, 0x62445371, 6) + b"\0"
    feat = patched(data[features:labels], 4, labels - features + 20, count + 1)
    old = patched(old, 28, len(old)) + feat + struct.pack("<3Id", 2, 0, 1, 9.0)
    at, size = len(old), word(data, lists + 4)
    moved = [word(data, lists + 12 + 4 * k) - lists + at for k in range(3)]
    lfrf = patched(data[lists : lists + size], 4, size + 12, 5, *moved, at + size, at + size + 8)
    old = patched(old, 40, at) + lfrf + struct.pack("<3I", 1, count, 0)
    old = patched(old, 4, len(old))
    assert plain(decode(old, "m")) == plain(decode(data, "m"))
    assert_same_dump(old, tmp_path)


def test_a_transition_that_weighs_nothing_is_dumped(model, tmp_path):
    data = model("small")
    assert_same_dump(patched(data, word(data, 32) - 8, 0.0, layout="d"), tmp_path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a CRFsuite model: it is empty"),
        (lambda data: b"PK" + data, "not a CRFsuite model: it starts with b'PK"),
        (lambda data: data[:100], "ends after 100 of its"),
        (lambda data: patched(data, 12, 101), "version 101"),
        (lambda data: patched(data, 24, 2**32 - 1), "table of attributes is inconsistent"),
        (lambda data: data.replace(b"\0B\0", b"\0A\0", 1), "labels do not match their hashes"),
        (lambda data: patched(data, 68, 3), "attribute number 0 and its features"),
        (lambda data: patched(data, 68, word(data, 88)), "attribute number 0 and its features"),
        (lambda data: patched(data, 72, np.nan, layout="d"), "weight that is NaN"),
        (lambda data: patched(data, 72, -1e31, layout="d"), "weight that is NaN or beyond"),
    ],
)
def test_damage_is_named(damage, message, model):
    with pytest.raises(ModelError, match=f"^m: .*{message}"):
        decode(damage(model("small")), "m")


def test_a_label_twice_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cqdb, "_repeated", lambda names, hashes: None)
        data = encode(random_tables(["a"], 2)._replace(labels=["A", "A"]))
    with pytest.raises(ModelError, match="the label 'A' twice"):
        decode(data, "m")


def test_a_small_file_cannot_ask_for_a_huge_matrix():
    empty = random_tables([], 0)._replace(labels=list(map(str, range(4097))))
    data = encode(empty._replace(transitions=np.broadcast_to(0.0, (4097, 4097))))
    with pytest.raises(ModelError, match="4,097 labels"):
        decode(data, "m")


def test_every_truncation_is_refused(model):
    data = model("small")
    for size in range(len(data)):
        with pytest.raises(ModelError):
            decode(data[:size], "m")


def test_a_changed_byte_is_refused_or_changes_only_a_weight_or_its_label(model):
    data = model("small")
    good, features = plain(decode(data, "m")), range(60, word(data, 32))
    for at, byte in enumerate(data):
        try:
            tables = decode(patched(data, at, byte ^ 1 << at % 7, layout="B"), "m")
        except ModelError:
            continue
        assert_valid(tables)
        assert plain(tables) == good or (at in features and (at - 60) % 20 >= 8)


def fuzz(data, seed, rounds):
    rng = np.random.default_rng(seed)
    places = np.flatnonzero(np.frombuffer(data, np.uint8)[:-4])  # A small file is mostly zeros.
    for _ in range(rounds):
        changed = data
        for at, other in rng.choice(places, (rng.integers(1, 4), 2)).tolist():
            near = (word(data, at) + int(rng.integers(-20, 21))) % 2**32
            values = [0, 1, 2**31, 2**32 - 1, len(data), near, near, word(data, other)]
            changed = patched(changed, at, values[rng.integers(len(values))])
        try:
            tables = decode(changed, "m")
        except ModelError:
            continue
        assert_valid(tables)
        assert plain(decode(encode(tables), "m"))[:5] == plain(tables)[:5]
        assert list(dump(changed, tables))


@pytest.mark.parametrize("name", CORPORA)
def test_any_damage_gives_an_error_or_a_valid_model(name, model):
    fuzz(model(name), 0, 1000)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": ["A", "B\0"]}, r"label 'B\\x00' holds a NUL"),
        ({"labels": ["A", "B\ud800"]}, r"'B\\ud800' holds a lone surrogate"),
        ({"attributes": Names.of(["", "\0b"])}, r"attribute '\\x00b' holds a NUL"),
        ({"attributes": Names.of(["a", "a"])}, "attribute 'a' is given twice"),
        ({"attributes": Names(np.broadcast_to(np.uint8(1), 2**32), np.array([0, 1, 2**32]))}, "4 GB"),
        ({"attributes": Names(np.ones(2, np.uint8), np.array([0, 3, 2]))}, "bounds of names"),
        ({"starts": np.array([0, 3, 2])}, "shapes"),
        ({"targets": np.array([0, 2], np.int32)}, "attribute 'b' has"),
        ({"targets": np.array([1, 1], np.int32)}, "attribute 'b' has"),
        ({"weights": np.array([0, np.inf])}, "NaN or beyond"),
        ({"transitions": np.full((2, 2), np.nan)}, "NaN or beyond"),
    ],
)  # fmt: skip
def test_what_cannot_be_written_is_refused(change, message):
    weights = np.array([0, 0, 2]), np.array([0, 1], np.int32), np.ones(2), np.eye(2)
    with pytest.raises(SpanwrightError, match=message):
        encode(Tables(["A", "B"], Names.of(["a", "b"]), *weights)._replace(**change))


def test_a_large_file_is_in_memory_once():
    tables = random_tables([f"word={i}" for i in range(200_000)])  # Some share a hash.
    assert len(np.unique(cqdb._hashes(tables.attributes))) < 200_000
    encode(tables)
    tracemalloc.start()
    data = encode(tables)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * len(data)
    assert plain(decode(data, "m")) == plain(tables)


def test_any_layout_of_arrays_meets_one_signature(model):
    data = model("small")
    tables = decode(bytearray(data), "m")
    for change in (lambda a: np.repeat(a, 2, -1)[..., ::2], lambda a: frozen(a, a.dtype)):
        names = Names(*map(change, tables.attributes))
        assert encode(Tables(tables.labels, names, *map(change, tables[2:]))) == data
        assert names.take(np.array([2, 0], np.int32)).strings() == ["c", "a"]
    for function in (*vars(cqdb).values(), *vars(crfsuite_model).values()):
        if "no_cpython_wrapper" not in getattr(function, "targetoptions", ["no_cpython_wrapper"]):
            assert len(function.signatures) == 1

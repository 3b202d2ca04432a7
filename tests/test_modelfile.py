"""Model files: what they hold, and what damage does."""

import io
import json
import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLES

import spanwright as sw
from spanwright.pipeline import read_model


@pytest.fixture(scope="module")
def saved(recipes, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.sw"
    recipes.save(path)
    return path


def changed(path, name, change):
    file = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(file, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return file


def test_the_same_data_and_seed_give_the_same_bytes(saved, tmp_path):
    sw.train("spans", EXAMPLES / "train.conll").save(tmp_path / "again.sw")
    sw.load(saved).save(tmp_path / "copy.sw")
    assert (
        (tmp_path / "again.sw").read_bytes()
        == (tmp_path / "copy.sw").read_bytes()
        == saved.read_bytes()
    )


def test_a_reader_written_from_the_documentation_gets_the_same_weights(saved, recipes):
    with zipfile.ZipFile(saved) as archive:
        record = json.loads(archive.read("model.json"))["annotators"][0]
        part = f"parts/{record['network']}"
        templates = json.loads(archive.read(f"{part}/network.json"))["templates"]
        text = archive.read(f"{part}/0/values.txt").decode()
        counts = np.frombuffer(archive.read(f"{part}/0/feature_counts.u32"), "<u4")
        lengths, ids, sizes, labels, numbers = (
            np.frombuffer(archive.read(f"{part}/0/{name}"), kind)
            for name, kind in [("values.u32", "<u4"), ("features.i32", "<i4"), ("row_sizes.u16", "<u2"), ("weight_labels.u16", "<u2"), ("weights.f32", "<f4")]
        )  # fmt: skip
    ends = lengths.cumsum().tolist()
    values = [
        None,
        "<s>",
        "</s>",
        *(text[end - n : end] for end, n in zip(ends, lengths.tolist(), strict=True)),
    ]
    stream, names = iter(ids), [f"{template} (unknown)" for template in templates]
    for template, count in zip(templates, counts, strict=True):
        for _ in range(count):
            atoms = [] if template == "bias" else template.split(" & ")
            names.append(" & ".join(f"{atom}={values[next(stream)]}" for atom in atoms) or "bias")
    weights = np.zeros((len(names), len(record["states"])))
    weights[np.repeat(np.arange(len(names)), sizes), labels] = numbers

    annotator = recipes.annotators["spans"]
    assert names == list(map(annotator.model.scorer.table.name, range(len(names))))
    np.testing.assert_array_equal(weights, annotator.model.scorer.weights.to_array())
    assert record["states"][weights[names.index("lower[0]=tsp")].argmax()] == "U-UNIT"


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "stored").glob("*.sw")), ids=lambda p: p.name
)
def test_models_of_every_format_version_give_their_recorded_output(path, written):
    def records(text):
        return [
            json.loads(line, parse_float=lambda x: pytest.approx(float(x), abs=1e-3))
            for line in text.splitlines()
        ]

    expected = records(path.with_suffix(".jsonl").read_text("utf-8"))
    found = written(sw.load(path).pipe(record["text"] for record in expected), "jsonl")
    assert list(map(json.loads, found.splitlines())) == expected


@pytest.mark.parametrize("content", [b"", b"a O\n", b"PK\x03\x04", b"PK\x05\x06" + bytes(18)])
def test_other_files_are_not_models(file, content):
    with pytest.raises(sw.ModelError, match="not a Spanwright model"):
        sw.load(file(content))


def test_missing_truncated_and_newer_files(saved, file):
    with pytest.raises(sw.ModelError, match=r"nowhere.sw: .*No such file"):
        sw.load("nowhere.sw")
    with pytest.raises(sw.ModelError, match="damaged"):
        sw.load(file(saved.read_bytes()[:-50]))
    newer = changed(saved, "model.json", lambda data: data.replace(b'"version": ', b'"version": 9'))
    with pytest.raises(sw.ModelError, match="Upgrade"):
        read_model(newer, "m", {})


@pytest.mark.parametrize("is_rich", [False, True])
def test_any_damage_gives_an_error_or_a_model_that_runs(saved, file, is_rich):
    if is_rich:
        sw.train(
            "spans", EXAMPLES / "dev.conll", gazetteer={"X": ["red lentils"]}, patterns={"N": r"\d+"},
            vectors=file("cups 1 0\nred 0 1\nof 1 1\n", "v.txt"), skip_chain=True,
        ).save(saved := file("", "rich.sw"))  # fmt: skip
    rng, refused = random.Random(0), 0
    with zipfile.ZipFile(saved) as archive:
        names = archive.namelist()

    def damage(data):
        at = rng.randrange(len(data) + 1)
        return data[:at] + rng.randbytes(rng.choice([1, 4])) + data[at + rng.choice([1, 4]) :]

    def replace_a_field(data):
        manifest = json.loads(data)
        parts = manifest.get("annotators") or manifest["layers"]
        record = rng.choice([manifest, manifest.get("tokenizer", manifest), parts[0]])
        holder, key = record, rng.choice(list(record))
        if isinstance(record[key], list) and record[key] and rng.random() < 0.7:
            holder, key = record[key], rng.randrange(len(record[key]))
        holder[key] = rng.choice([None, -1, 10**20, "", "B-X", "word[0]", [], {}, [[]], {"a": 1}])
        return json.dumps(manifest)

    for trial in range(600):
        name, change = (
            (rng.choice([x for x in names if "json" in x]), replace_a_field)
            if trial % 2
            else (rng.choice(names), damage)
        )
        try:
            model = read_model(changed(saved, name, change), "m", {})
        except sw.ModelError:
            refused += 1
        else:
            assert all(
                0 <= span.score <= 1 for span in model("2 cups of red lentils, rinsed").spans
            )
            assert 0 <= sw.evaluate(model, [["a"]], [["O"]]).score <= 100
    assert refused > 300


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file(recipes, file, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    path = file("old", "m.sw")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, sw.SpanwrightError)):
        recipes.save(path)
    assert [p.read_text() for p in path.parent.iterdir()] == ["old"]


def test_saving_keeps_links_and_permissions(recipes, file):
    target = file("old", "private.sw")
    target.chmod(0o600)
    (link := target.with_name("link.sw")).symlink_to(target)
    recipes.save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert sw.load(target).task == "spans"


@pytest.mark.parametrize("kinds", ["classifiers", "syntax", "meaning"])
def test_a_damaged_model_of_many_kinds_gives_an_error_or_runs(kinds):
    """Each member is cut short or has bytes changed."""
    path, rng = Path(__file__).parent / f"stored/version1-{kinds}.sw", random.Random(0)
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()

    def damage(data):
        data = bytearray(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.2 else data)
        for _ in range(rng.randrange(1, 3) if data else 0):
            data[rng.randrange(len(data))] = rng.choice(b"0129\x00\xff\x7f")
        return bytes(data)

    refused = 0
    for name in names * 2:
        try:
            model = read_model(changed(path, name, damage), "m.sw", {})
        except sw.ModelError:
            refused += 1
        else:
            assert model("The bass arrived late, a cote. Ana sold it in Paris for $5.").text
    assert refused > len(names) / 2

"""The command, in a process of its own."""

import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from conftest import EXAMPLES

pytestmark = pytest.mark.process
COMMAND = [sys.executable, "-m", "spanwright"]


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    return done


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    output = b""
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        with suppress(OSError):
            while block := os.read(ours, 4096):
                output += block
    os.close(ours)
    return output.decode()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "m.sw"
    printed = run(
        "train", "spans", EXAMPLES / "train.conll", "--dev", EXAMPLES / "dev.conll", "-o", path
    ).stdout
    assert "IOB2" in printed
    assert "Dev F1" in printed
    return path


def test_evaluate_equals_annotate_then_score(model, tmp_path):
    gold, predicted = EXAMPLES / "test.conll", tmp_path / "predicted.conll"
    report = json.loads(run("evaluate", model, gold, "--json").stdout)
    run("annotate", "-m", model, gold, "-o", predicted)
    assert (
        json.loads(run("score", "spans", gold, predicted, "--json").stdout)["score"]
        == report["score"]
    )
    assert f"{report['baseline']:.2f}" in run("evaluate", model, gold).stdout


def test_annotate_reads_standard_input_and_writes_jsonl(model):
    lines = run("annotate", "-m", model, input="2 cups\n\n1 crème brûlée\n").stdout.splitlines()
    docs = list(map(json.loads, lines))
    assert [doc["text"] for doc in docs] == ["2 cups", "1 crème brûlée"]
    assert [(s["start"], s["end"], s["label"]) for s in docs[0]["spans"]] == [
        (0, 1, "AMOUNT"),
        (2, 6, "UNIT"),
    ]


def test_convert_between_formats_and_schemes():
    jsonl = run("convert", EXAMPLES / "test.conll", "--to", "jsonl").stdout
    assert (
        run("convert", "-", "--to", "conll", input=jsonl).stdout
        == (EXAMPLES / "test.conll").read_text()
    )
    assert run("convert", "-", "--scheme", "BILOU", input="a\tB-X\n").stdout == "a\tU-X\n\n"


def test_own_features_and_functions(file, tmp_path):
    features, functions = (
        file("default\nvowels[0]\n", "my.features"),
        file("vowels = lambda w: w.count('e')", "my.py"),
    )
    model = tmp_path / "m.sw"
    run(
        "train",
        "tag",
        EXAMPLES / "train.conll",
        "--features",
        features,
        "--functions",
        functions,
        "-o",
        model,
    )
    assert "--functions" in run("annotate", "-m", model, "--text", "2 cups", status=1).stderr
    printed = run(
        "annotate", "-m", model, "--text", "2 cups", "--functions", functions, "--to", "conll"
    )
    assert printed.stdout == "2\tB-AMOUNT\ncups\tB-UNIT\n\n"


def test_explain_rules_and_decoding_options(model, file, tmp_path):
    assert "cups is UNIT" in run("explain", "-m", model, "--text", "2 cups rice").stdout
    assert (
        len(
            json.loads(run("explain", "-m", model, "--top", 2, "--json").stdout)["strongest"][0][
                "features"
            ]
        )
        == 2
    )
    doc = json.loads(
        run(
            "annotate", "-m", model, "--text", "2 salt or rice", "--nbest", 3, "--once", "FOOD"
        ).stdout
    )
    assert [item["labels"].count("B-FOOD") <= 1 for item in doc["spans_nbest"][0]] == [True] * 3
    run("rules", "--gazetteer", file("olive oil\n", "FOOD.txt"), "-o", tmp_path / "r.sw")
    printed = run(
        "annotate", "-m", tmp_path / "r.sw", "--text", "Olive oil", "--to", "conll"
    ).stdout
    assert printed == "Olive\tB-FOOD\noil\tI-FOOD\n\n"
    assert "FOOD]" in on_terminal("annotate", "-m", tmp_path / "r.sw", "--text", "Olive oil")


def test_a_terminal_gets_colour_and_text_stays_text():
    shown = on_terminal(
        "annotate", "--text", "Maria Lopez wrote [bold]x[/bold] :smile: \x1b]0;title\x07"
    )
    assert "\x1b[" in shown
    assert "PER" in shown
    assert "[bold]x[/bold] :smile:" in shown
    assert "\x1b]0" not in shown


def test_long_work_shows_progress_on_a_terminal(model, file):
    assert "Reading" in on_terminal(
        "annotate", "-m", model, file("2 large eggs, beaten\n" * 300_000, "a.txt"), "-o", os.devnull
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train spans missing.conll -o m.sw", "missing.conll: cannot read it: No such file"),
        ("train spans in.conll -o in.conll", "also an input"),
        ("train spans in.conll -o notes.txt", "is not a model"),
        ("train spans in.conll -o nowhere/m.sw", "no folder nowhere"),
        ("train spans in.conll -o m.sw --learner svm", "no learner 'svm'"),
        ("annotate in.conll -m notes.txt", "not a Spanwright model"),
        ("convert in.conll --to json", "Did you mean 'jsonl'"),
        ("convert in.conll --scheme xyz", "no scheme"),
        ("train classify . -o m.sw", "no folders"),
    ],
)
def test_errors_are_one_clear_line(file, arguments, message):
    folder = file("a B-X\n").parent
    file("notes", "notes.txt")
    done = run(*arguments.split(), status=1, cwd=folder)
    assert done.stderr.startswith("error: ")
    assert message in done.stderr
    assert sorted(path.read_text() for path in folder.iterdir()) == ["a B-X\n", "notes"]


def test_warnings_are_plain(file):
    done = run("convert", file('{"text": "to Oslo", "spans": [[3, 6, "X"]]}'), "--to", "conll")
    assert "warning: 1 span started or ended inside a token" in done.stderr


def test_a_full_disk_keeps_the_old_output(model, file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    for arguments in (
        ("convert", EXAMPLES / "train.conll"),
        ("train", "spans", EXAMPLES / "train.conll"),
    ):
        output = file("old", "out.sw")
        assert "cannot write it" in run(*arguments, "-o", output, status=1, preexec_fn=limit).stderr
        assert [path.read_text() for path in output.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_job_keeps_the_old_output(model, file, number):
    output = file("old", "out.jsonl")
    with subprocess.Popen(
        [*COMMAND, "annotate", "-m", model, "-o", output], stdin=subprocess.PIPE, stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:  # fmt: skip
        process.stdin.write(b"2 large eggs\n" * 100_000)
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while len(list(output.parent.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert b"Traceback" not in process.stderr.read()
    assert [path.read_text() for path in output.parent.iterdir()] == ["old"]


def test_a_closed_pipe_is_quiet(file):
    path = file("a\tO\n\n" * 100_000)
    with subprocess.Popen(
        [*COMMAND, "convert", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_and_convert_do_not_load_numba():
    for arguments in ["--help"], ["convert", EXAMPLES / "dev.conll", "--to", "jsonl"]:
        imports = run(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "typer" in imports
        assert "numba" not in imports

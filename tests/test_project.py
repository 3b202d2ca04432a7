"""The project as a whole: its layers, its docs and its wheel."""

import ast
import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLES, ROOT

import spanwright as sw

SOURCE = ROOT / "src/spanwright"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = [  # From the top down
    "cli web crfsuite integrations __init__ __main__",
    "api options evaluation pipeline corpora review reports correcting jobs facts questions pretrained teaching",
    "tasks",
    "learn neural ngrams grammars parsing roles",
    "formats features decode metrics tokenizer values",
    "doc spans schemes modelfile files progress errors kernel simd objects names index strings unicode arrays explanation figures weights tagsets bags trees drawing",
]


def test_no_layer_imports_from_above():
    depth = {name: row for row, names in enumerate(LAYERS) for name in names.split()}
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("spanwright"):
                for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert depth.get(name, 99) >= depth[own], f"{path} imports {name}"
                    assert own not in ("learn", "decode") or name != "doc", f"{path} sees Docs"


def test_every_public_name_is_what_it_says():
    assert [getattr(sw, name).__name__ for name in sw.__all__] == sw.__all__


def test_each_kernel_compiles_for_one_signature(recipes, tmp_path, file):
    """A second signature is a second pause for the user, long after the first."""
    model = sw.train(
        "tag",
        file("é x A\n北京 y B\nb. y B\n"),
        dev=file("a x A\n", "dev"),
        features=["default", "$2[0]"],
    )
    model.save(tmp_path / "m.sw")
    sw.evaluate(sw.load(tmp_path / "m.sw"), file("e\u0301 x A\n"))
    sw.evaluate(recipes, EXAMPLES / "dev.conll")
    list(recipes.pipe(["2 eggs, beaten"] * 5000))
    recipes.marginals([["a"]])
    for name, module in list(sys.modules.items()):
        for function in vars(module).values() if name.startswith("spanwright") else ():
            if hasattr(function, "targetoptions") and not function.targetoptions.get(
                "no_cpython_wrapper"
            ):
                assert len(function.signatures) <= 1, function.signatures


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.process
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_in_the_docs_run_and_links_resolve(page, folder):
    """In `console` blocks, '...' in the output stands for anything, and any decimal for another."""
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for block in blocks(page, "console"):
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            done = subprocess.run(
                command, shell=True, env=environment, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, done.stderr
            want, got = (
                re.sub(r"\d+\.\d+|\d+(?= kB| passes)", "N", x) for x in (expected, done.stdout)
            )
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert not want or doctest.OutputChecker().check_output(want, got, flags), done.stdout
    test = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.process
def test_the_wheel_runs_elsewhere_with_nowhere_to_cache(folder):
    site = folder / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--no-build-isolation", "--target", site, ROOT], check=True)
    for package in [path.parent for path in site.rglob("__init__.py")]:
        (package / "__pycache__").touch()  # A file in the cache's place stops even root.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")}
    environment |= {"PYTHONPATH": str(site), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    done = subprocess.run(
        [sys.executable, "-m", "spanwright", "annotate", "--text", "Maria Lopez flew to Berlin."],
        env=environment, capture_output=True, encoding="utf-8",
    )  # fmt: skip
    assert '"start": 0, "end": 11, "label": "PER"' in done.stdout, done.stderr
    assert done.stderr.count("compiling") == 1

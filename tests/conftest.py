import os
from pathlib import Path

import pytest
from hypothesis import settings

import spanwright as sw

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Tests run side by side.

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SPANWRIGHT_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the public corpora are absent: set SPANWRIGHT_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def recipes():
    return sw.train("spans", EXAMPLES / "train.conll")


@pytest.fixture(scope="session")
def en():
    return sw.load("en")


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a file, and returns its path."""

    def write(content, name="in.conll"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def written(tmp_path):
    """Writes Docs, and returns the file's text."""

    def write(docs, format, **options):
        sw.write(docs, tmp_path / "written", format, **options)
        return (tmp_path / "written").read_bytes().decode()

    return write

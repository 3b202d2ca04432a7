import os
import string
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


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT that knows nothing: its pieces are letters, and it reads 30."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder, letters = tmp_path_factory.mktemp("encoder"), string.ascii_letters + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *string.punctuation]
    pieces += [f"##{letter}" for letter in letters]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(pieces), hidden_size=32, num_hidden_layers=1, num_attention_heads=2,
        intermediate_size=64, max_position_embeddings=32,
    )  # fmt: skip
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    return folder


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

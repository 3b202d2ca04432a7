"""Open Hugging Face models: quietly, with clear errors, and never running code that they bring."""

import inspect
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from spanwright.errors import ModelError, quoted

_OF_TEXT = ("MASKED_LM", "TOKEN_CLASSIFICATION", "SEQUENCE_CLASSIFICATION", "QUESTION_ANSWERING")
_FETCHES_CODE = re.compile(r"\b(get_kernel|lazy_load_kernel|timm)\b")


@contextmanager
def quiet() -> Iterator[None]:
    """Transformers reports each weight that a task leaves unused, and draws bars even in a log."""
    level, hides_bars = (
        logging.get_verbosity(),
        logging.is_progress_bar_enabled() and not sys.stderr.isatty(),
    )
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    if hides_bars:
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if hides_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]


def fetch(kind: Any, name: str | os.PathLike[str], **options: Any) -> Any:
    """`kind.from_pretrained`, for a model's name on the hub or its folder."""
    try:
        with quiet():
            return kind.from_pretrained(os.fspath(name), trust_remote_code=False, **options)
    except Exception as error:  # The hub's client and the readers of weights raise many kinds.
        reason = quoted(str(error).strip().partition("\n")[0] or error, 300)
        raise ModelError(
            f"{name}: cannot open this Hugging Face model ({reason}). Give a model's "
            "name, such as FacebookAI/roberta-base, or a folder that save_pretrained wrote."
        ) from error


def trained(
    kind: Any, name: str, dtype: Any = torch.float32, unused: tuple[str, ...] = ()
) -> tuple[Any, Any]:
    """A model and its tokenizer. Only weights whose names start as `unused` may be missing.

    Transformers would make up a missing tokenizer, and fill in missing weights at random.
    """
    config, tokenizer = fetch(AutoConfig, name), fetch(AutoTokenizer, name)
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ModelError(f"{name}: there is no tokenizer. Save it beside the model.")
    # Each of these may name code on the hub.
    config._attn_implementation = config._experts_implementation = None
    config.return_dict = True
    body, found = fetch(kind, name, config=config, dtype=dtype, output_loading_info=True)
    if missing := sorted(x for x in found["missing_keys"] if not x.startswith(unused)):
        raise ModelError(f"{name}: the weights lack {missing[0]}. Choose a fully trained model.")
    return body.eval(), tokenizer


def is_self_contained(family: str) -> bool:
    """Whether this `model_type` reads only text, and is built without asking the hub for more.

    A family made of others may look their settings up, and some download their GPU code.
    """
    settings = transformers.CONFIG_MAPPING[family]
    tables = (getattr(transformers, f"MODEL_FOR_{task}_MAPPING") for task in _OF_TEXT)
    model = next((table[settings] for table in tables if settings in table), None)
    if model is None or settings.sub_configs:
        return False
    return not _FETCHES_CODE.search(inspect.getsource(sys.modules[model.__module__]))

"""Where networks run, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from spanwright.errors import SpanwrightError
from spanwright.learn.problem import Settings

M = TypeVar("M", bound=nn.Module)


@cache
def device() -> torch.device:
    """The GPU, if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def precision() -> torch.dtype:
    """bfloat16 where the hardware multiplies it itself. It needs no scaling of the loss."""
    if device().type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        able = torch.cpu.get_capabilities()
        is_native = any(able.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if is_native else torch.float32


def at_once() -> int:
    """How many pieces to score together."""
    return 16_384 if device().type == "cuda" else 1024


def placed(net: M) -> M:
    with with_memory():
        return net.to(device())


def tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, device=device())


def array(values: Tensor) -> np.ndarray:
    return values.detach().float().cpu().numpy()


@contextmanager
def with_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise SpanwrightError(
            "the GPU is out of memory. Choose a smaller encoder, or hide the GPU by setting "
            "CUDA_VISIBLE_DEVICES to nothing."
        ) from None
    except RuntimeError as error:  # The CPU's allocator has no kind of its own.
        if "DefaultCPUAllocator" not in str(error):
            raise
        raise MemoryError(str(error)) from None


@contextmanager
def seeded(settings: Settings) -> Iterator[None]:
    """Use these threads and this seed, and leave the program's own as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(settings.threads)
    try:
        with torch.random.fork_rng([device()] * (device().type == "cuda")), with_memory():
            torch.manual_seed(settings.seed % 2**63)
            yield
    finally:
        torch.set_num_threads(threads)

"""Clocks, memory readings and tables."""

import ctypes
import gc
import multiprocessing
import re
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    """Wall time. Objects that already exist are hidden from the collector; new ones are not."""
    gc.collect()
    gc.freeze()
    started = time.perf_counter()
    result = work(*arguments, **options)
    elapsed = time.perf_counter() - started
    del result
    gc.unfreeze()
    return elapsed


def alternate(*sides: Callable[[], float], rounds: int = 5) -> list[float]:
    """Each side's median time, taking turns, so that a drifting machine treats them alike."""
    times = [[side() for side in sides] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def _megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def added_memory(work: Callable[[], object]) -> float:
    """Megabytes by which the work raises resident memory at its peak. Needs Linux."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Or the work would reuse freed memory unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _megabytes("VmRSS")
    work()
    return _megabytes("VmHWM") - before


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)

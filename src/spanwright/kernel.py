"""`@kernel`: how every hot loop is compiled."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def _stamp() -> str:
    """A digest of all compiled source, and of whether bounds are checked.

    Numba's cache sees neither edits to a callee in another file nor NUMBA_BOUNDSCHECK.
    """
    digest = int(bool(numba.config.BOUNDSCHECK))
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if any(mark in source for mark in (b"spanwright.kernel", b"@operation")):
            digest = zlib.crc32(source, digest)
    return f"{digest:08x}"


_STAMP = _stamp()


def _compile(function: F, nogil: bool = True, **options: bool) -> F:
    function.__qualname__ += "_" + _STAMP  # The cache's files are named after this.
    compiled = numba.njit(
        nogil=nogil, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options
    )(function)
    # Numba would compile a callee once more for each constant that it is called with.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda given, named: resolve(
        tuple(map(numba.types.unliteral, given)), named
    )
    with suppress(RuntimeError):  # No directory is writable: compile in each process.
        compiled.enable_caching()
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile on first call, release the GIL, and cache where possible.

    A kernel cannot allocate: its caller passes every array, which spares reference counts in
    the loops and halves compile time. Nor does it check bounds: the caller checks shapes.
    """
    return _compile(function)


def holding_gil(function: F) -> F:
    """A kernel that reads Python objects; see objects.py."""
    return _compile(function, nogil=False)


def helper(function: F) -> F:
    """A function that only kernels call."""
    return _compile(function, no_cpython_wrapper=True)


def inline(function: F) -> F:
    """A helper that becomes part of its callers."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__qualname__.endswith(_STAMP):
            self.said = True
            logging.getLogger("spanwright").warning(
                "Spanwright is compiling for this CPU. That takes a few seconds, and is cached."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

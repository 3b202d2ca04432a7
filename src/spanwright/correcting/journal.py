"""The answers on disk. A change takes effect only once the disk has it."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from spanwright import files
from spanwright.errors import SpanwrightError
from spanwright.formats import jsonl


class NotSavedError(SpanwrightError):
    """The disk did not take a change."""


def lock(path: Path) -> FileLock:
    """Keeps other servers from a file until it is released, or this process ends in any way."""
    real = path.resolve()
    held = FileLock(real.with_name(f".{real.name}.lock"), timeout=0, thread_local=False)
    try:
        held.acquire()
    except Timeout:
        raise SpanwrightError(
            f"{path}: another server is writing it. Use that one, stop it, or name another file "
            "with -o."
        ) from None
    except OSError as error:
        raise SpanwrightError(
            f"{path}: cannot write there: {files.reason(error)}. Name another file with -o."
        ) from None
    return held


class Journal:
    """A stack of JSON records, one on each line of a file. Its owner must hold the `lock`.

    Each change replaces the whole file, so no reader and no crash can meet half a line.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._stamp = path, _stamp(path)
        lines = list(files.read_lines(path)) if self._stamp else []
        numbered = list(jsonl.records(lines, str(path)))
        self.records: list[Any] = [record for _, record in numbered]
        self._lines = [f"{lines[number - 1]}\n".encode() for number, _ in numbered]
        files.remove_drafts(path)

    def push(self, record: dict[str, Any]) -> None:
        line = json.dumps(record, ensure_ascii=False) + "\n"
        self._write([*self._lines, line.encode(errors="backslashreplace")])
        self.records.append(record)

    def pop(self) -> Any:
        self._write(self._lines[:-1])
        return self.records.pop()

    def _write(self, lines: list[bytes]) -> None:
        if _stamp(self.path) != self._stamp:
            raise NotSavedError(
                f"{self.path}: another program changed it, so it was left alone. Restart the "
                "server to go on from it."
            )
        try:
            with files.replacing(self.path) as file:
                file.write(b"".join(lines))
        except SpanwrightError as error:
            raise NotSavedError(f"{error} Try again when that is mended.") from error
        self._lines, self._stamp = lines, _stamp(self.path)
        with suppress(OSError):  # Some systems cannot sync a folder.
            folder = os.open(self.path.resolve().parent, os.O_RDONLY)
            try:
                os.fsync(folder)  # The new name must outlast a power cut too.
            finally:
                os.close(folder)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns

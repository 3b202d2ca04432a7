"""Read lines from, and safely write to, files that may be compressed or standard streams."""

import bz2
import glob
import gzip
import io
import lzma
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from spanwright import progress
from spanwright.errors import CorpusError, SpanwrightError

PathLike = str | os.PathLike[str]
MAX_LINE = 50_000_000

_BLOCK = 1 << 16
_BRAT = (".ann", ".txt", ".ANN", ".TXT")  # Either of a pair stands for both.
_COMPRESSED: dict[str, Callable[[IO[bytes], Any], Any]] = {
    ".gz": lambda file, mode: gzip.GzipFile("", mode, 3, file, mtime=0),
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}


def display_name(path: PathLike) -> str:
    return "<stdin>" if path == "-" else os.fspath(path)


def extension(path: PathLike) -> str:
    """The extension that names the format: '.conll' for 'A.CONLL.gz'."""
    name = Path(os.fspath(path).lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSED else name.suffix


def _through_codec(stack: ExitStack, path: PathLike, file: IO[bytes], mode: str) -> Any:
    codec = _COMPRESSED.get(Path(path).suffix.lower())
    return stack.enter_context(codec(file, mode)) if codec else file


def read_lines(path: PathLike, encoding: str | None = None, exact: bool = False) -> Iterator[str]:
    """Stream a file's lines without their endings. '-' is standard input.

    `exact` lines, joined by "\\n", are the whole text, with any "\\r" and BOM.
    """
    name, count, rest = display_name(path), 0, ""
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            size = None if path == "-" else Path(path).stat().st_size or None
            binary = _through_codec(stack, path, raw, "rb")
            text = io.TextIOWrapper(
                binary, encoding or "utf-8", "surrogateescape", "" if exact else None
            )
            stack.callback(text.detach)
            while block := text.read(_BLOCK + len(rest)):
                block = rest + block if count or rest or exact else block.removeprefix("\ufeff")
                block.encode()  # Fails at the first byte that could not be decoded.
                *lines, rest = block.split("\n")
                if max(len(rest), block.find("\n")) > MAX_LINE:
                    raise CorpusError(
                        f"{name}:{count + 1}: this line has over {MAX_LINE:,} characters, "
                        "which is the limit. Split it into several."
                    )
                count += len(lines)
                progress.report(f"Reading {name}", raw.tell() if size else count, size)
                yield from lines
            if rest or exact:
                yield rest
    except UnicodeError as error:
        if isinstance(error, UnicodeEncodeError):
            count += error.object.count("\n", 0, error.start)
        raise CorpusError(
            f"{name}:{count + 1}: this is not {encoding or 'UTF-8'} text. Save the file as UTF-8, "
            "or name its encoding with --encoding (such as latin-1, cp1252 or utf-16). "
            "A compressed file's name must end in .gz, .bz2 or .xz."
        ) from None
    except LookupError:
        raise SpanwrightError(
            f"there is no text encoding {encoding!r}. Try utf-8, latin-1, cp1252 or utf-16."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise CorpusError(f"{name}: cannot read it: {reason(error)}.") from error


def reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)


def check_target(
    output: PathLike, inputs: Iterable[PathLike | None], labelled: bool = False
) -> None:
    """Refuse a file that cannot be written, or that is read as part of the `inputs`.

    A `labelled` folder is read as its subfolders' files, and not its own.
    """
    target = Path(output)
    if not target.parent.is_dir():
        raise SpanwrightError(f"{output}: there is no folder {target.parent}. Create it first.")
    if target.is_file() and any(_reads(Path(x), target, labelled) for x in inputs if x):
        raise SpanwrightError(f"{output}: this is also an input. Write to another file.")


def _reads(source: Path, target: Path, labelled: bool) -> bool:
    if not os.path.isdir(source):  # noqa: PTH112  A text may be too long for a name.
        twins = _BRAT if source.suffix.lower() in _BRAT else ()
        return any(_is_same(target, x) for x in (source, *map(source.with_suffix, twins)))
    places = Path(os.path.abspath(target)), target.resolve()  # noqa: PTH100  Either may be a link.
    depths = [n for x in places for n, above in enumerate(x.parents) if _is_same(above, source)]
    if depths and any(source.rglob("*.[aA][nN][nN]")):
        return any(x.suffix.lower() in _BRAT for x in places)
    return any(depth or not labelled for depth in depths)


def _is_same(target: Path, name: PathLike) -> bool:
    try:
        return target.samefile("/dev/stdin" if str(name) == "-" else name)
    except (OSError, ValueError):  # It names no file.
        return False


def check_page(page: PathLike, *inputs: object) -> None:
    """As `check_target`, for an HTML file. An input may be a list, or a Doc read from a file."""
    given = (x for some in inputs for x in (some if isinstance(some, list | tuple) else [some]))
    sources = (getattr(x, "source", x) for x in given)
    names = {x for x in sources if isinstance(x, str | os.PathLike) and x}
    check_target(page, names, labelled=True)
    if Path(page).is_dir() or extension(page) not in (".html", ".htm"):
        raise SpanwrightError(f"{page}: a report is one HTML file. Give a name that ends in .html.")


def _draft_stem(target: Path) -> str:
    return f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}"


def remove_drafts(path: PathLike) -> None:
    """Remove what `replacing` left when it was killed. Nobody else may be writing the file."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f"{glob.escape(_draft_stem(target))}*.part"):
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A device or a pipe has nothing to keep.
            with target.open("wb") as file:
                yield file
            return
        target = target.resolve()
        draft = target.with_name(f"{_draft_stem(target)}{os.urandom(4).hex()}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SpanwrightError(
            f"{path}: cannot write it: {reason(error)}. Nothing was changed."
        ) from error


def write_text(chunks: Iterable[str], path: PathLike) -> None:
    """Write UTF-8 to a file, all or nothing. '-' is standard output."""
    with ExitStack() as stack:
        raw = sys.stdout.buffer if path == "-" else stack.enter_context(replacing(path))
        file = _through_codec(stack, path, raw, "wb")
        for chunk in chunks:
            file.write(chunk.encode(errors="backslashreplace"))
        file.flush()

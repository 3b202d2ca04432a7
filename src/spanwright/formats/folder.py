"""A folder with a text in each file, and perhaps a folder inside it for each label."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from spanwright import files
from spanwright.doc import Doc
from spanwright.errors import CorpusError, DataWarning, counted
from spanwright.formats.options import Reading

_LITTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


def is_wanted(path: Path) -> bool:
    return not any(part.startswith((".", "~$")) or part in _LITTER for part in path.parts)


def read(root: Path, options: Reading) -> Iterator[Doc]:
    found = (path for top in root.iterdir() for path in (top, *top.rglob("*")) if path.is_file())
    names = sorted(filter(is_wanted, (path.relative_to(root) for path in found)))
    inner = [name for name in names if name.parts[1:]]
    if options.labelled:
        if names and not inner:
            raise CorpusError(f"{root}: it has no folders. Put each label's files in one.")
        if all(name.parts[2:] for name in inner) and inner:
            raise CorpusError(
                f"{root}: its folders hold only more folders, such as {inner[0].parent}. Name the "
                "folder whose folders are the labels."
            )
        if loose := [name for name in names if not name.parts[1:]]:
            warnings.warn(
                f"{root}: left out {counted(len(loose), 'file')} in no label's folder, such as "
                f"{loose[0]}.",
                DataWarning,
                stacklevel=2,
            )
    for name in inner if options.labelled else names:
        meta: dict[str, object] = {"file": name.as_posix()}
        if inner:
            meta["label"] = name.parts[0] if name.parts[1:] else None
        text = "\n".join(files.read_lines(root / name, options.encoding))
        yield Doc(text, meta=meta, source=str(root / name))

"""The model file: a zip of one JSON manifest and plain arrays. See docs/model-file.md."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from spanwright import __version__
from spanwright.arrays import bounds_of
from spanwright.errors import ModelError, SpanwrightError
from spanwright.strings import Strings, decode, encode
from spanwright.weights import Weights, dense_width

T = TypeVar("T")
VERSION = 1
MAX_BYTES = 8 << 30  # Unpacked

_MANIFEST = "model.json"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError,
    ValueError, LookupError, TypeError, OverflowError, AttributeError,
)  # fmt: skip


def require(condition: object, problem: str) -> None:
    """Check something that an undamaged file makes true."""
    if not condition:
        raise ValueError(problem)


def field(record: dict[str, Any], name: str, kind: type[T]) -> T:
    require(isinstance(record.get(name), kind), f"{name} is not a {kind.__name__}")
    value: T = record[name]
    return value


def strings(record: dict[str, Any], name: str) -> list[str]:
    values = field(record, name, list)
    require(all(isinstance(value, str) for value in values), f"{name} are not all strings")
    return values


class Folder:
    """The arrays of one part of a model. A member's name ends in its type, such as '.i32'."""

    def __init__(
        self, archive: zipfile.ZipFile, prefix: str = "", shared: dict[Any, Any] | None = None
    ) -> None:
        self._archive, self._prefix = archive, prefix
        self._shared = {} if shared is None else shared

    def folder(self, name: object) -> "Folder":
        return Folder(self._archive, f"{self._prefix}{name}/", self._shared)

    def put_shared(self, part: T, save: Callable[[T, "Folder"], None]) -> int:
        """Store, once only, a part that several annotators may use; return its number."""
        if id(part) not in self._shared:
            self._shared[id(part)] = number = len(self._shared)
            save(part, Folder(self._archive, f"parts/{number}/", self._shared))
        return int(self._shared[id(part)])

    def get_shared(self, number: int, load: Callable[..., T], *arguments: Any) -> T:
        if (number, load) not in self._shared:
            folder = Folder(self._archive, f"parts/{number}/", self._shared)
            self._shared[number, load] = load(folder, *arguments)
        part: T = self._shared[number, load]
        return part

    def put_json(self, name: str, record: dict[str, Any], indent: int | None = 1) -> None:
        self.put_bytes(name, json.dumps(record, indent=indent).encode())

    def get_json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.get_bytes(name)))

    def get_scores(self, name: str, *shape: int, forbidding: bool = False) -> NDArray[np.float32]:
        """Numbers that can safely be added up, and perhaps -inf."""
        scores = self.get(f"{name}.f32", *shape)
        fine = (abs(scores) < 1e9) | (forbidding and np.isneginf(scores))
        require(fine.all(), f"{name} are out of range")
        return scores

    @staticmethod
    def _dtype(name: str) -> np.dtype[Any]:
        kind = name.rpartition(".")[2]
        return np.dtype(f"<{kind[0]}{int(kind[1:]) // 8}")

    def put_bytes(self, name: str, data: bytes, packed: bool = True) -> None:
        member = zipfile.ZipInfo(self._prefix + name)  # Undated, so that equal models are equal.
        member.external_attr = 0o644 << 16
        method = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
        self._archive.writestr(member, data, method, compresslevel=1)

    def get_bytes(self, name: str) -> bytes:
        return self._archive.read(self._prefix + name)

    def put(self, name: str, array: NDArray[Any], packed: bool = True) -> None:
        self.put_bytes(name, array.astype(self._dtype(name)).tobytes(), packed)

    def get(self, name: str, *shape: int) -> NDArray[Any]:
        """An array of exactly this shape; with no shape, a vector of any length."""
        dtype = self._dtype(name)
        array = np.frombuffer(self.get_bytes(name), dtype)
        require(not shape or len(array) == math.prod(shape), f"{name} has the wrong size")
        return array.astype(dtype.newbyteorder("=")).reshape(shape or -1)

    def put_weights(self, weights: Weights) -> None:
        self.put("row_sizes.u16", weights.sizes)
        self.put("weight_labels.u16", weights.labels)
        self.put("weights.f32", weights.values)

    def get_weights(self, row_count: int, labels: int, dense: bool = True) -> Weights:
        require(
            not dense or 4 * row_count * dense_width(labels) <= MAX_BYTES,
            "the weights are too large",
        )
        sizes = self.get("row_sizes.u16", row_count)
        columns = self.get("weight_labels.u16", int(sizes.sum()))
        require((columns < labels).all(), "a weight's label is out of range")
        return Weights(labels, sizes, columns, self.get_scores("weights", len(columns)))

    def put_strings(self, name: str, values: Strings) -> None:
        chars, offsets = values.packed()
        self.put_bytes(f"{name}.txt", decode(chars).encode(errors="surrogatepass"))
        self.put(f"{name}.u32", offsets[:, 1] - offsets[:, 0])

    def get_strings(self, name: str) -> Strings:
        text = self.get_bytes(f"{name}.txt").decode(errors="surrogatepass")
        bounds = bounds_of(self.get(f"{name}.u32"))
        require(bounds[-1] == len(text), f"{name} have the wrong lengths")
        return Strings(encode(text), np.stack([bounds[:-1], bounds[1:]], axis=1))


@contextmanager
def writing(file: IO[bytes]) -> Iterator[tuple[dict[str, Any], Folder]]:
    """A manifest to fill in, and a folder for arrays."""
    manifest = {"format": "spanwright", "version": VERSION, "written_by": __version__}
    with zipfile.ZipFile(file, "w") as archive:
        yield manifest, Folder(archive)
        Folder(archive).put_json(_MANIFEST, manifest)


@contextmanager
def reading(file: IO[bytes], name: str) -> Iterator[tuple[dict[str, Any], Folder]]:
    """The manifest and the arrays. Whatever fails in the block is reported as damage."""
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            require(size <= MAX_BYTES, f"it unpacks to over {MAX_BYTES >> 30} GB")
            manifest = Folder(archive).get_json(_MANIFEST)
            require(manifest["format"] == "spanwright", "the format is not ours")
            if field(manifest, "version", int) > VERSION:
                raise ModelError(
                    f"{name}: this model has format version {manifest['version']}, but Spanwright "
                    f"{__version__} reads up to {VERSION}. Upgrade Spanwright."
                )
            yield manifest, Folder(archive)
    except _DAMAGE as error:
        if isinstance(error, SpanwrightError):
            raise
        raise ModelError(
            f"{name}: this is not a Spanwright model, or it is damaged ({error}). "
            "Check the path, copy the file again, or train it again."
        ) from error

"""CRFsuite's binary model files.

Numbers are little-endian 32-bit words. After the header come five chunks, each of which starts
with its name and size:

    FEAT   a count, then for each feature: its kind, its source, its label, a float64 weight
    CQDB   the labels
    CQDB   the attributes
    LFRF   a count, that many offsets in the file, and at each a counted list of feature numbers:
           the transitions from each label. Two more lists are absent, or in old files hold the
           transitions of a sentence's start and end, which CRFsuite no longer uses.
    AFRF   the same for the state features of each attribute
"""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Bytes, Doubles, Floats, Ids, Ints, bounds_of, runs
from spanwright.errors import ModelError, SpanwrightError, counted, quoted
from spanwright.formats import cqdb
from spanwright.formats.cqdb import Damage, put_word, word
from spanwright.kernel import kernel
from spanwright.names import Names, are_bounds, frozen

MAX_WEIGHT = 1e30  # A hundred million of these still add up in float32.
_MAX_SIZE = 2**32 - 1
_MANY_LABELS = 4096  # With more, the matrix of transitions must be in proportion to the file.

MAGIC, _TYPE, _VERSION = b"lCRF", b"FOMC", 100
_HEADER = struct.Struct("<4sI4s9I")
_CHUNK = struct.Struct("<4s2I")
_CHUNK_SIZE, _FEATURE_SIZE = _CHUNK.size, 20
_STATE, _TRANSITION = 0, 1
_SPARE_LISTS = 2


class Tables(NamedTuple):
    """A linear chain's weights. Those of attribute a are starts[a]:starts[a + 1]."""

    labels: list[str]
    attributes: Names
    starts: Ints  # (attributes + 1,)
    targets: Ids  # The label of each weight
    weights: Doubles
    transitions: Doubles  # (K, K) [from, to]; 0 where absent

    def owners(self) -> Ints:
        """The attribute of each weight."""
        return _Lists(self.starts, self.targets, self.weights).sources()

    def chain_transitions(self) -> Floats:
        """As a Chain takes them. Starting and ending score 0."""
        return np.pad(self.transitions, (0, 1)).astype(np.float32)


class _Header(NamedTuple):
    """The fields, as CRFsuite's dump names them."""

    magic: bytes
    size: int
    type: bytes
    version: int
    num_features: int  # CRFsuite leaves this 0.
    num_labels: int
    num_attrs: int
    off_features: int
    off_labels: int
    off_attrs: int
    off_labelrefs: int
    off_attrrefs: int


class _Lists(NamedTuple):
    """The features of one kind, by source."""

    starts: Ints
    targets: Ids
    weights: Doubles

    def sources(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def decode(data: bytes, where: str) -> Tables:
    """The weights that CRFsuite's tagger would use, checked for kernels to read."""
    if not data or not MAGIC.startswith(data[:4]):
        found = f"starts with {quoted(bytes(data[:8]))}" if data else "is empty"
        raise ModelError(
            f"{where}: this is not a CRFsuite model: it {found}. Give a file that a trainer wrote."
        )
    try:
        return _tables(data, where)
    except Damage as damage:
        raise ModelError(
            f"{where}: this CRFsuite model is damaged: {damage}. Copy it again, or retrain it."
        ) from None


def decode_usable(data: bytes, where: str) -> Tables:
    tables = decode(data, where)
    if not tables.labels:
        raise ModelError(
            f"{where}: this model has no labels: it was trained on no data. Retrain it."
        )
    return tables


def encode(tables: Tables) -> bytes:
    """The file that CRFsuite would write, with every state weight and the non-zero transitions."""
    labels, attributes = Names.of(tables.labels), tables.attributes
    K, A = len(tables.labels), len(attributes.bounds) - 1
    states = _Lists(tables.starts, tables.targets, tables.weights)
    if (
        tables.transitions.shape != (K, K)
        or len(states.starts) != A + 1
        or len(states.targets) != len(states.weights)
        or not are_bounds(states.starts, len(states.weights))
    ):
        raise SpanwrightError("the shapes of the weights do not fit the labels and attributes.")
    sources, targets = np.nonzero(tables.transitions)
    starts = bounds_of(np.bincount(sources, minlength=K))
    transitions = _Lists(starts, targets.astype(np.int32), tables.transitions[sources, targets])

    S, T = len(states.weights), len(targets)
    labels_at = _HEADER.size + _CHUNK_SIZE + _FEATURE_SIZE * (S + T)
    attributes_at = labels_at + cqdb.size(labels)
    label_lists_at = (attributes_at + cqdb.size(attributes) + 3) // 4 * 4
    attribute_lists_at = label_lists_at + _CHUNK_SIZE + 4 * (2 * K + _SPARE_LISTS + T)
    size = attribute_lists_at + _CHUNK_SIZE + 4 * (2 * A + S)
    if size > _MAX_SIZE:
        raise SpanwrightError(
            f"this model needs {size:,} bytes, but a CRFsuite file holds at most 4 GB. "
            "Use fewer attributes, or raise c1 or the minimum frequency."
        )
    if not (_are_moderate(states.weights) and _are_moderate(transitions.weights)):
        raise SpanwrightError(
            f"this model has a weight that is NaN or beyond ±{MAX_WEIGHT:g}. "
            "Scale the values of its attributes, and train it again."
        )
    offsets = _HEADER.size, labels_at, attributes_at, label_lists_at, attribute_lists_at
    head = _Header(MAGIC, size, _TYPE, _VERSION, 0, K, A, *offsets)

    # BytesIO lends out its bytes and hands them back uncopied, so the file is in memory once.
    stream = io.BytesIO(bytes(size))
    _fill(
        np.frombuffer(stream.getbuffer(), np.uint8), head, labels, attributes, states, transitions
    )
    return stream.getvalue()


def header(data: bytes) -> dict[str, str]:
    """The header as CRFsuite prints it, for data that `decode` accepted."""
    shown = {}
    for name, value in _Header(*_HEADER.unpack_from(data))._asdict().items():
        if isinstance(value, bytes):
            shown[name] = value.decode()
        elif name.startswith("off_"):
            shown[name] = f"0x{value:X}"
        else:
            shown[name] = str(np.uint32(value).astype(np.int32))  # It prints them signed.
    return shown


def dump(data: bytes, tables: Tables) -> Iterator[str]:
    """The lines of CRFsuite's dump, each with its newline. `tables` is what `data` decodes to."""
    labels, attributes = tables.labels, tables.attributes.strings()
    # The matrix has lost the order of the transitions, and any that weigh 0.
    head = _Header(*_HEADER.unpack_from(data))
    transitions = _lists(_view(data), head, _TRANSITION)
    states = _Lists(tables.starts, tables.targets, tables.weights)
    sections = {
        "FILEHEADER": (f"  {name}: {value}\n" for name, value in header(data).items()),
        "LABELS": (f"  {i:5}: {name}\n" for i, name in enumerate(labels)),
        "ATTRIBUTES": (f"  {i:5}: {name}\n" for i, name in enumerate(attributes)),
        "TRANSITIONS": _feature_lines(_TRANSITION, transitions, labels, labels),
        "STATE_FEATURES": _feature_lines(_STATE, states, attributes, labels),
    }
    for title, lines in sections.items():
        yield f"{title} = {{\n"
        yield from lines
        yield from ("}\n", "\n")


def _feature_lines(kind: int, lists: _Lists, names: list[str], labels: list[str]) -> Iterator[str]:
    columns = lists.sources(), lists.targets, lists.weights
    for first, last in runs(lists.starts, 1 << 16):
        run = slice(lists.starts[first], lists.starts[last])
        for source, target, weight in zip(*(c[run].tolist() for c in columns), strict=True):
            yield f"  ({kind}) {names[source]} --> {labels[target]}: {weight:f}\n"


def _view(data: bytes) -> Bytes:
    return frozen(np.frombuffer(data, np.uint8), np.uint8)


def _are_moderate(weights: Doubles) -> bool:
    return bool(weights.min(initial=0) >= -MAX_WEIGHT and weights.max(initial=0) <= MAX_WEIGHT)


def _tables(data: bytes, where: str) -> Tables:
    if len(data) < _HEADER.size:
        raise Damage(f"it ends after {counted(len(data), 'byte')}")
    head = _Header(*_HEADER.unpack_from(data))
    if (head.type, head.version) != (_TYPE, _VERSION):
        raise ModelError(
            f"{where}: this CRFsuite model has type {head.type!r} and version {head.version}, but "
            f"only {_TYPE!r} and {_VERSION} are known. Copy it again, or retrain it."
        )
    if head.size > len(data):
        raise Damage(f"it ends after {len(data):,} of its {head.size:,} bytes")
    file, K = _view(data)[: head.size], head.num_labels

    labels = cqdb.read(_chunk(file, head.off_labels, "CQDB"), K, "label").strings()
    if max(_MANY_LABELS**2, 4 * head.size) < K * K:
        raise ModelError(
            f"{where}: this CRFsuite model has {K:,} labels, whose transitions would take "
            f"{8 * K * K / 1e6:,.0f} MB. Retrain it with at most {_MANY_LABELS:,}."
        )
    attributes = cqdb.read(_chunk(file, head.off_attrs, "CQDB"), head.num_attrs, "attribute")
    transitions = _lists(file, head, _TRANSITION)
    matrix = np.zeros((K, K))
    matrix[transitions.sources(), transitions.targets] = transitions.weights
    return Tables(labels, attributes, *_lists(file, head, _STATE), matrix)


def _chunk(file: Bytes, at: int, name: str) -> Bytes:
    if at + _CHUNK_SIZE <= len(file):
        found, size, _ = _CHUNK.unpack_from(file.data, at)
        if found == name.encode() and _CHUNK_SIZE <= size <= len(file) - at:
            return file[at : at + size]
    raise Damage(f"there is no whole {name} chunk at byte {at:,}")


def _lists(file: Bytes, head: _Header, kind: int) -> _Lists:
    features = _chunk(file, head.off_features, "FEAT")
    _, size, total = _CHUNK.unpack_from(features.data)
    if size != _CHUNK_SIZE + _FEATURE_SIZE * total or head.num_features not in (0, total):
        raise Damage("its FEAT chunk does not hold the features that it counts")

    if kind == _STATE:
        name, owner, at, count, spare = "AFRF", "attribute", head.off_attrrefs, head.num_attrs, 0
    else:
        name, owner, at, count = "LFRF", "label", head.off_labelrefs, head.num_labels
        spare = _SPARE_LISTS
    chunk = _chunk(file, at, name)
    _, size, lists = _CHUNK.unpack_from(chunk.data)
    room = (size - _CHUNK_SIZE) // 4 - lists - count  # How many features the lists can name
    unsound = Damage(f"its {name} chunk does not hold the lists that it counts")
    if not count <= lists <= count + spare or room < 0 or size % 4:
        raise unsound
    for offset in chunk[_CHUNK_SIZE:].view("<u4")[count:lists].tolist():
        if at <= offset <= at + size - 4:
            room -= 1 + struct.unpack_from("<I", file.data, offset)[0]
        elif offset:
            raise unsound
    if not 0 <= room <= total:
        raise unsound

    starts, targets = np.zeros(count + 1, np.int64), np.empty(room, np.int32)
    bits, owners = np.empty(room, np.int64), np.full(head.num_labels, -1)
    wrong = _read_lists(features[_CHUNK_SIZE:], chunk, at, kind, starts, targets, bits, owners)
    if wrong >= 0:
        raise Damage(f"{owner} number {wrong:,} and its features do not agree")
    if starts[-1] != room:
        raise unsound
    weights = bits.view(np.float64)
    if not _are_moderate(weights):
        raise Damage(f"it has a weight that is NaN or beyond ±{MAX_WEIGHT:g}")
    return _Lists(starts, targets, weights)


def _fill(
    file: Bytes,
    head: _Header,
    labels: Names,
    attributes: Names,
    states: _Lists,
    transitions: _Lists,
) -> None:
    _HEADER.pack_into(file.data, 0, *head)
    features = file[head.off_features : head.off_labels]
    total = len(states.weights) + len(transitions.weights)
    _CHUNK.pack_into(features.data, 0, b"FEAT", len(features), total)
    cqdb.write(labels, file[head.off_labels : head.off_attrs], "label")
    cqdb.write(attributes, file[head.off_attrs :][: cqdb.size(attributes)], "attribute")

    first = 0
    for kind, name, lists, at, end, spare in (
        (_STATE, b"AFRF", states, head.off_attrrefs, head.size, 0),
        (_TRANSITION, b"LFRF", transitions, head.off_labelrefs, head.off_attrrefs, _SPARE_LISTS),
    ):
        chunk = file[at:end]
        _CHUNK.pack_into(chunk.data, 0, name, len(chunk), len(lists.starts) - 1 + spare)
        starts, targets = frozen(lists.starts, np.int64), frozen(lists.targets, np.int32)
        bits, owners = (
            frozen(lists.weights, np.float64).view(np.int64),
            np.full(head.num_labels, -1),
        )
        wrong = _write_lists(
            features[_CHUNK_SIZE:], chunk, at, kind, first, starts, targets, bits, owners
        )
        if wrong >= 0:
            raise SpanwrightError(
                f"the attribute {quoted(attributes.take(np.array([wrong])).strings()[0])} has two "
                "weights for one label, or a weight for a label that the model lacks."
            )
        first += len(targets)


@kernel
def _read_lists(
    features: Bytes,
    chunk: Bytes,
    chunk_at: int,
    kind: int,
    starts: Ints,
    targets: Ids,
    bits: Ints,
    owners: Ints,
) -> int:
    """Follow each source's list, and return the first source with a wrong one, or -1.

    bits    the weights, as integers
    owners  (K,) of -1: the last source that had a weight for each label
    """
    filled = 0
    for source in range(len(starts) - 1):
        at = word(chunk, _CHUNK_SIZE + 4 * source) - chunk_at
        if at < 0 or at + 4 > len(chunk):
            return source
        count = word(chunk, at)
        if at + 4 + 4 * count > len(chunk) or filled + count > len(targets):
            return source
        for i in range(count):
            feature = _FEATURE_SIZE * word(chunk, at + 4 + 4 * i)
            if feature >= len(features):
                return source
            target = word(features, feature + 8)
            if word(features, feature) != kind or word(features, feature + 4) != source:
                return source
            if target >= len(owners) or owners[target] == source:
                return source
            owners[target] = source
            targets[filled] = target
            bits[filled] = word(features, feature + 12) | word(features, feature + 16) << 32
            filled += 1
        starts[source + 1] = filled
    return -1


@kernel
def _write_lists(
    features: Bytes,
    chunk: Bytes,
    chunk_at: int,
    kind: int,
    first: int,
    starts: Ints,
    targets: Ids,
    bits: Ints,
    owners: Ints,
) -> int:
    """The reverse of `_read_lists`, with features numbered from `first`."""
    at = _CHUNK_SIZE + 4 * word(chunk, 8)
    for source in range(len(starts) - 1):
        put_word(chunk, _CHUNK_SIZE + 4 * source, chunk_at + at)
        put_word(chunk, at, starts[source + 1] - starts[source])
        at += 4
        for i in range(starts[source], starts[source + 1]):
            target, weight = np.int64(targets[i]), bits[i]
            if target < 0 or target >= len(owners) or owners[target] == source:
                return source
            owners[target] = source
            feature = _FEATURE_SIZE * (first + i)
            put_word(features, feature, kind)
            put_word(features, feature + 4, source)
            put_word(features, feature + 8, target)
            put_word(features, feature + 12, weight)
            put_word(features, feature + 16, weight >> 32)
            put_word(chunk, at, first + i)
            at += 4
    return -1

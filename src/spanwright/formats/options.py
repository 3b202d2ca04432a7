"""The choices that readers and writers take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    format: str | None = None  # None: tell from the name and the first lines
    encoding: str | None = None  # None: UTF-8
    offsets: str | None = None  # What a span's offsets count. None: code points, checked
    labelled: bool = False  # The file must hold labels, so it is not plain text


@dataclass(frozen=True)
class Writing:
    scheme: str | None = None  # None: keep the input's span tags, and write new ones as IOB2

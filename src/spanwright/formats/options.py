"""The choices that readers and writers take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    format: str | None = None  # None: tell from the name and the first lines
    encoding: str | None = None  # None: UTF-8
    offsets: str | None = None  # What a span's offsets count. None: code points, checked
    labelled: bool = False  # The file must hold labels, so it is not plain text
    documents: bool = False  # The task labels whole texts, so columns are a table, and not CoNLL
    text: str | None = None  # The column or field of the text, which must be there
    usual_text: tuple[str, ...] = ()  # Those to prefer, if they are there
    others: tuple[str, ...] = ()  # More columns that the user has named
    every_text: bool = False  # A model will annotate them, so an export's unreviewed texts count

    @property
    def names(self) -> list[str]:
        """What a table's header may hold."""
        named = filter(None, (self.text, *self.usual_text, *self.others))
        return [name for name in named if not name.isdecimal()]


@dataclass(frozen=True)
class Writing:
    scheme: str | None = None  # None: keep the input's span tags, and write new ones as IOB2

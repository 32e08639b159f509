"""Record how a data set was written, which new rows must match."""

from dataclasses import dataclass, field

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class Header:
    """A header names a table's columns."""

    numeric: list[str]
    text: list[str]
    label: str | None  # None if the labels came apart from the table
    id: str | None
    has_text_labels: bool
    decimal: str | None = None  # the mark of a file whose separator is not the comma
    kept: list[str] = field(default_factory=list)  # the columns that --keep-column named
    decimal_given_for: str | None = None  # the file's separator, if --decimal named its mark


@dataclass(frozen=True)
class Form:
    """The form changes no result, so it is no part of a data set's hash."""

    width: int  # of the numeric columns, whether in use or not
    train_width: int  # of those in the training rows' own file
    in_use: Array | None  # the numeric columns that methods see; None for all
    index_base: int
    header: Header | None  # None for LIBSVM files and arrays
    labels: list[float | str] | None = None  # of the training rows, if they have classes
    # Without a header: the columns that are no features, and the one of them that holds ids;
    ignored: list[int] = field(default_factory=list)
    id_column: int | None = None
    # and the share of the rows that use each of the commonest columns, which shows the index base.
    usage: dict[int, float] | None = None

    @property
    def columns(self) -> list[str] | None:
        """The names of a table's features."""
        return self.header.numeric + self.header.text if self.header else None

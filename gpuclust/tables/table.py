"""The record that every reader returns."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gpuclust.tables.headings import folded
from gpuclust.tables.text import count

SourceKind = Literal["text", "workbook", "parquet", "array", "frame"]

ITEM_MARK = " - "  # joins a question and its item, where a header has two rows


@dataclass(frozen=True)
class Table:
    """A file's rows and columns, with every cell as it was stored.

    Attributes:
        cells: The data. A text file's columns are strings (but see `compact`), and its empty
            cells null. Column names are tidy, unique and never empty.
        row_numbers: Where each row is in the file, from 1, as a spreadsheet shows it.
        header: The column names as typed, or None where the file has none.
        source: The kind of file. An array's columns are all features.
        separator: What separates the cells of a text file.
        notes: What the reader passed over or assumed, as sentences for the user.
        decimal: The decimal mark for numbers that are written beside these cells.
        index: The columns that pandas held as a frame's index.
        merged: The columns in which a sheet's cells were merged over several rows. Each of those
            rows holds the value.
        uncalculated: For each column that has any, the addresses of a sheet's formulas that hold no
            value. Their cells are null. Such a column cannot be used.
    """

    cells: pl.DataFrame
    row_numbers: NDArray[np.integer]
    header: tuple[str, ...] | None
    source: SourceKind
    separator: str = ","
    notes: tuple[str, ...] = ()
    decimal: str = "."
    index: tuple[str, ...] = ()
    merged: tuple[str, ...] = ()
    uncalculated: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def typed_name(self, name: str) -> str | None:
        """A column's name as it was typed, which may be blank. None if there is no header."""
        if self.header is None:
            return None
        return self.header[self.cells.get_column_index(name)]

    def is_unnamed(self, name: str) -> bool:
        """Whether there is a header, and it leaves this column blank."""
        typed = self.typed_name(name)
        return typed is not None and not typed.strip()


def numbered_from_one(
    cells: pl.DataFrame, header: Sequence[str] | None, source: SourceKind
) -> Table:
    """A table whose source has no rows but its data."""
    row_numbers = np.arange(1, cells.height + 1)
    return Table(cells, row_numbers, None if header is None else tuple(header), source)


def check_not_merged(table: Table, factors: Sequence[str]) -> None:
    """Refuse to add up the product of these columns if it was written once for several rows."""
    if factors and all(name in table.merged for name in factors):
        raise ValueError(
            f"Column {factors[0]!r} has cells that are merged over several rows, so an amount "
            "could count once, or once for each row. Unmerge them, and give each row its own."
        )


def check_calculated(table: Table, used: Iterable[str]) -> None:
    """Refuse to use a column that has formulas without results."""
    refuse_uncalculated([cell for name in used for cell in table.uncalculated.get(name, ())])


def refuse_uncalculated(addresses: Sequence[str]) -> None:
    """Raise the error for these formulas, if there are any."""
    if addresses:
        raise ValueError(
            f"The sheet has formulas that hold no values ({count(len(addresses), 'cell')}, from "
            f"{addresses[0]}), since they were never calculated. Open it in a spreadsheet, "
            "recalculate it and save it again."
        )


def question_and_item(name: str) -> tuple[str, str]:
    """The two parts of a name such as "Rate us - Price". The item is "" if there is none."""
    question, mark, item = name.rpartition(ITEM_MARK)
    return (question, item) if mark else (name, "")


def named_frame(names: Iterable[str], columns: Iterable[object]) -> pl.DataFrame:
    """A frame of these columns (series, arrays or lists), under these names made unique."""
    return pl.DataFrame(dict(zip(unique_names(names), columns, strict=True)))


def unused_names(taken: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Names for columns that are added to a table, numbered where one is taken in any letter case.

    Spreadsheets and databases cannot tell `segment` from `Segment`.
    """
    used = set(map(folded, taken))
    names = []
    for stem in wanted:
        numbered = itertools.chain([stem], (f"{stem}_{repeat}" for repeat in itertools.count(2)))
        name = next(name for name in numbered if folded(name) not in used)
        names.append(name)
        used.add(folded(name))
    return names


def unique_names(header: Iterable[str]) -> list[str]:
    """Tidy the spaces in names, call blank ones `column_N`, and number repeated ones."""
    names: list[str] = []
    taken: set[str] = set()
    for position, typed in enumerate(header, start=1):
        stem = " ".join(typed.split()) or f"column_{position}"
        if stem == "*" or (stem.startswith("^") and stem.endswith("$")):
            stem += "_"  # Polars would take it for a pattern of names
        name = stem
        repeat = 1
        while name in taken:
            repeat += 1
            name = f"{stem}_{repeat}"
        names.append(name)
        taken.add(name)
    return names

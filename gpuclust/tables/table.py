"""The record that every reader returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl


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
    """

    cells: pl.DataFrame
    row_numbers: np.ndarray
    header: tuple[str, ...] | None
    source: Literal["text", "workbook", "parquet", "array", "frame"]
    separator: str = ","
    notes: tuple[str, ...] = ()
    decimal: str = "."


def unique_names(header: Iterable[str]) -> list[str]:
    """Tidy the spaces in names, call blank ones `column_N`, and number repeated ones."""
    names: dict[str, None] = {}
    for position, typed in enumerate(header, start=1):
        name = stem = " ".join(typed.split()) or f"column_{position}"
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            name = stem = f"{name}_"  # Polars would take it for a pattern of names
        repeat = 1
        while name in names:
            repeat += 1
            name = f"{stem}_{repeat}"
        names[name] = None
    return list(names)

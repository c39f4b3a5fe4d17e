"""Settling how each column of a table is read, and noting the cells that cannot be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import ColumnList, Kind, ReadOptions
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.notation import notation_of
from gpuclust.storage.schema import ListedBox, Notation
from gpuclust.tables.columns import find_listed, find_one
from gpuclust.tables.dates import find_order, note_on_centuries
from gpuclust.tables.decimals import decimal_marks
from gpuclust.tables.judge.of_table import judge_table
from gpuclust.tables.judge.verdict import Verdict
from gpuclust.tables.numbers import is_missing
from gpuclust.tables.table import Table
from gpuclust.tables.text import count


@dataclass
class ColumnReader:
    """Makes a table's `Column`s.

    Attributes:
        model_decimal, model_date_orders: What a saved model was made with. They settle the cells
            of a new table that could be read in two ways.
        computed: The columns of numbers that were worked out from a log, and how.
        listed_boxes: The columns of ticks that were made from lists in other columns.
        notes: What was passed over or assumed so far, as sentences for the user.
        date_orders: The order of day and month in each column of dates that was read so far.
        notations: The same for how each column of numbers is written.
    """

    table: Table
    options: ReadOptions
    model_decimal: str | None = None
    model_date_orders: Mapping[str, str] = field(default_factory=dict)
    computed: Mapping[str, str] = field(default_factory=dict)
    listed_boxes: Mapping[str, ListedBox] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    date_orders: dict[str, str] = field(default_factory=dict)
    notations: dict[str, Notation] = field(default_factory=dict)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """What each column is: a measurement, an identifier, a date or something else."""
        return judge_table(self.table)

    def find_all(self, listed: ColumnList, given_as: str) -> list[str]:
        """The names of the columns that an argument lists. `given_as` is its name, for errors."""
        if listed is None:
            return []
        return find_listed(self.table.cells.columns, listed, given_as)

    def find_one(self, item: str, given_as: str) -> str:
        """The same for an argument that takes one column."""
        return find_one(self.table.cells.columns, item, given_as)

    def column(self, name: str, kind: Kind) -> Column:
        """A column, with its decimal mark or its order of day and month settled."""
        cells = self.table.cells[name]
        if cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        if kind == "date":
            return Column(cells, kind, date_order=self._date_order(cells))
        if kind == "number":
            column = Column(cells, kind, self._decimal_mark(cells))
            if cells.dtype == pl.String:
                self.notations[name] = notation_of(column)
            return column
        return Column(cells, kind, listed=self.listed_boxes.get(name))

    def _date_order(self, cells: pl.Series) -> str | None:
        order = self.options.date_order or find_order(cells, self.model_date_orders.get(cells.name))
        if order:
            self.date_orders[cells.name] = order
        return order

    def _decimal_mark(self, cells: pl.Series) -> str:
        if self.options.decimal:
            return self.options.decimal
        marks = decimal_marks(
            cells.to_frame(),
            self.table.separator,
            neighbours=self.table.cells,
            fallback=self.model_decimal,
        )
        return marks.get(cells.name, ".")

    def checked_numbers(self, column: Column) -> Array:
        """The column's numbers, with a note if some cells hold something else."""
        numbers = column.written_numbers()
        gaps = np.flatnonzero(np.isnan(numbers))
        is_blank = is_missing(column.cells.gather(gaps).cast(pl.String)).to_numpy()
        unreadable = gaps[~is_blank]
        if len(unreadable):
            first = int(unreadable[0])
            row = self.table.row_numbers[first]
            cell = str(column.cells[first])[:40]
            if len(gaps) == len(numbers):
                raise ValueError(
                    f"Column {column.name!r} does not hold {column.kind}s: row {row} has {cell!r}."
                )
            self.notes.append(
                f"{column.name}: {count(len(unreadable), 'cell')} with no {column.kind}, such as "
                f"{cell!r} in row {row}, counted as missing."
            )
        if column.kind == "date" and (
            note := note_on_centuries(column.cells, column.date_order, numbers)
        ):
            self.notes.append(note)
        return column.without_missing_codes(numbers)

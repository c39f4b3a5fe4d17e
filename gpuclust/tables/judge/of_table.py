"""The verdicts on a `Table`'s columns."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from polars import selectors

from gpuclust.tables import headings
from gpuclust.tables.dates import holds_dates
from gpuclust.tables.headings import says
from gpuclust.tables.judge.of_numbers import judge_numbers
from gpuclust.tables.judge.verdict import (
    EMPTY,
    JUDGED_ROWS,
    LEADING_ZERO,
    MEASUREMENT,
    NAMED_IDENTIFIER,
    OTHER,
    PANDAS_INDEX,
    QUANTITY_MARK,
    TEXT,
    Floats,
    NumberSample,
    Verdict,
)
from gpuclust.tables.numbers import are_missing, holds_numbers, parse_each
from gpuclust.tables.table import Table

_MOSTLY_DISTINCT = 0.9


def judge_table(table: Table) -> dict[str, Verdict]:
    """What each column is, by its name in `table.cells`. No cell can make this fail."""
    names = table.cells.columns
    if table.source == "array":
        return dict.fromkeys(names, MEASUREMENT)
    first_rows = table.cells.head(JUDGED_ROWS)
    plain = _plain_numbers(first_rows)
    padded = first_rows.select(pl.col(pl.String).str.contains(LEADING_ZERO).any())
    verdicts = {}
    samples = {}
    for position, cells in enumerate(table.cells):
        name = cells.name
        if name not in plain and not holds_numbers(cells):
            verdicts[name] = _of_other_cells(cells, name in table.index)
            continue
        values, has_quantity_marks = (plain[name], False) if name in plain else _numbers_in(cells)
        samples[name] = NumberSample(
            heading=table.typed_name(name),
            values=values,
            table_rows=len(cells),
            is_first=position == 0,
            is_index=name in table.index,
            has_leading_zeros=cells.dtype == pl.String and padded[name].item(),
            has_quantity_marks=has_quantity_marks,
        )
    verdicts |= judge_numbers(samples)
    return {name: verdicts[name] for name in names}


def best_identifier(rivals: Sequence[pl.Series]) -> pl.Series | None:
    """Of some identifiers, the one that is named for customers, or else has the most values."""
    named = [cells for cells in rivals if says(headings.CUSTOMER, cells.name)]
    if len(named) == 1:
        return named[0]  # spares counting the values
    distinct = {cells.name: cells.n_unique() for cells in named or rivals}
    best = max(named or rivals, key=lambda cells: distinct[cells.name], default=None)
    if best is None:
        return None
    tells_rows_apart = 2 * distinct[best.name] > len(best)
    return best if named or tells_rows_apart else None


def naming_column(table: Table, apart_from: Collection[str]) -> str | None:
    """The column by which a reader would best know the rows, if one tells them apart."""
    rivals = {
        name: verdict
        for name, verdict in judge_table(table).items()
        if verdict.meaning == "identifier" and name not in apart_from
    }
    # The first of equals wins: a column that is called an identifier, then text, then numbers.
    in_order = sorted(
        rivals,
        key=lambda name: (rivals[name].reason != NAMED_IDENTIFIER, rivals[name].holds_numbers),
    )
    best = best_identifier([table.cells[name] for name in in_order])
    return None if best is None else best.name


def _first_cells(cells: pl.Series) -> pl.Series:
    """The cells that are judged: the first, or the first filled ones where those are all blank."""
    first = cells.head(JUDGED_ROWS)
    if len(first) < len(cells) and are_missing(first).all():
        return cells.filter(~are_missing(cells)).head(JUDGED_ROWS)
    return first


def _plain_numbers(first_rows: pl.DataFrame) -> dict[str, Floats]:
    """The columns with a plain number in every cell: the usual kind, read all at once."""
    numeric = first_rows.select(selectors.numeric() | selectors.string())
    floats = numeric.cast(pl.Float64, strict=False)
    columns = {cells.name: cells.to_numpy() for cells in floats}
    return {name: values for name, values in columns.items() if np.isfinite(values).all()}


def _numbers_in(cells: pl.Series) -> tuple[Floats, bool]:
    """The first numbers of any other column of them, and whether one is marked as a quantity."""
    first = _first_cells(cells)
    blanks = min(len(cells), JUDGED_ROWS) - len(first)
    first = first.extend_constant(None, blanks)
    if first.dtype != pl.String:
        return first.cast(pl.Float64).to_numpy(), False
    # Codes are the same by either decimal mark, so the one that reads more cells will do.
    values = max(parse_each(first, "."), parse_each(first, ","), key=pl.Series.count)
    return values.to_numpy(), first.str.contains(QUANTITY_MARK).any()


def _of_other_cells(cells: pl.Series, is_index: bool) -> Verdict:
    first = _first_cells(cells)
    if first.dtype in (pl.Categorical, pl.Enum):
        first = first.cast(pl.String)
    filled = first.filter(~are_missing(first))
    if filled.is_empty():
        return EMPTY
    is_named = headings.names_an_identifier(cells.name)
    if not is_named and holds_dates(filled):
        return Verdict("date", "dates", holds_numbers=False)
    if filled.dtype != pl.String:
        return OTHER
    if is_index:
        return Verdict("identifier", PANDAS_INDEX, holds_numbers=False)
    if is_named or says(headings.CUSTOMER, cells.name):
        return Verdict("identifier", NAMED_IDENTIFIER, holds_numbers=False)
    is_mostly_distinct = filled.n_unique() > max(_MOSTLY_DISTINCT * len(filled), 2)
    if is_mostly_distinct and 2 * len(filled) > len(first):
        return Verdict("identifier", "different text in nearly every row", holds_numbers=False)
    return TEXT

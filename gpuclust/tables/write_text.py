"""Writing a text table that is safe to open in a spreadsheet."""

from typing import BinaryIO

import polars as pl

from gpuclust.tables.table import named_frame

# A spreadsheet runs text that starts like a formula, unless it is merely a signed number or a dash.
_FORMULA = r"^\s*[=+@-]"
_HARMLESS = r"^\s*[+-][0-9.,' \u00a0\u202f$\u20ac\u00a3]*([eE][+-]?[0-9]+)?%?\s*$"
# One quick search for what might be a formula. It finds nothing in a column of plain numbers.
_SUSPECT = r"^\s*(?:[=@]|[+-][0-9.,]*[^0-9.,])"
_CELLS_AT_ONCE = 2_000_000


def write_text(
    file: BinaryIO, cells: pl.DataFrame, header: list[str], separator: str, decimal: str
) -> None:
    """Write the header and the cells. `decimal` is the mark for the columns that are not text."""
    # The header is written as a row of cells, since its names may be blank or repeated.
    names = _escape_formulas(pl.Series(header).replace("", None))
    # Excel takes a file with no byte-order mark for the local code page.
    is_ascii = all(_is_ascii(column) for column in (names, *cells))
    header_row = names.to_frame().transpose()
    header_row.write_csv(file, include_header=False, separator=separator, include_bom=not is_ascii)

    for part in cells.iter_slices(_CELLS_AT_ONCE // cells.width + 1):
        part = _with_formulas_escaped(part)
        if decimal == ",":
            part = _with_decimal_commas(part)
        part.write_csv(file, include_header=False, separator=separator)


def without_escapes(cells: pl.DataFrame) -> pl.DataFrame:
    """A table that was written here, without the apostrophes that keep its text from running."""
    escaped = r"^'(\s*[=+@-])"
    names = pl.Series(cells.columns).str.replace(escaped, "$1")
    return named_frame(names, cells.with_columns(pl.col(pl.String).str.replace(escaped, "$1")))


def _is_ascii(cells: pl.Series) -> bool:
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.unique().cast(pl.String)
    if cells.dtype != pl.String:
        return True
    return cells.str.len_bytes().sum() == cells.str.len_chars().sum()


def _with_decimal_commas(cells: pl.DataFrame) -> pl.DataFrame:
    """Spell the fractions here, since older versions of Polars write only decimal points."""
    fractional = [
        name for name, dtype in cells.schema.items() if dtype.is_float() or dtype.is_decimal()
    ]
    return cells.with_columns(
        pl.col(name).cast(pl.String).str.replace(".", ",", literal=True) for name in fractional
    )


def _with_formulas_escaped(cells: pl.DataFrame) -> pl.DataFrame:
    cells = cells.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    verdicts = cells.select(pl.col(pl.String).str.contains(_SUSPECT).any())
    suspects = [verdict.name for verdict in verdicts if verdict.item()]
    return cells.with_columns(_escape_formulas(cells[name]) for name in suspects)


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would take for a formula."""
    candidates = cells.str.contains(_FORMULA).arg_true()
    formulas = candidates.filter(~cells.gather(candidates).str.contains(_HARMLESS))
    if formulas.is_empty():
        return cells
    return cells.clone().scatter(formulas, "'" + cells.gather(formulas))

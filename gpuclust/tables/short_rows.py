"""Filling up short rows for the versions of Polars that cannot, such as 1.25.

Where a row has fewer cells than the table and the last is quoted, they miss its end and read on
into the next row.
"""

from functools import cache

import polars as pl

_QUOTED = r'"[^"]*"'
_ROW = rf'(?:{_QUOTED}|[^"\n])*\n'


@cache
def polars_reads_short_rows() -> bool:
    """Try the installed version, on a text that is long enough for its vectorised splitter."""
    rows = 40
    text = "a,b,c\n" + '1,"2,3"\n' * rows
    try:
        cells = pl.read_csv(text.encode(), infer_schema=False)
    except pl.exceptions.PolarsError:
        return False
    return cells.rows() == [("1", "2,3", None)] * rows


def with_full_rows(text: str, separator: str, width: int) -> str:
    """The text, with empty cells added to each row that has fewer than `width`."""
    text = text.removesuffix("\n") + "\n"
    rows: pl.Series = pl.Series("row", [text]).str.extract_all(_ROW).explode()
    if rows.str.len_chars().sum() != len(text):
        raise pl.exceptions.ComputeError("a double quote is not closed")
    row = pl.col("row")
    separators = row.str.replace_all(_QUOTED, "").str.count_matches(separator, literal=True)
    padding = pl.lit(separator * (width - 1)).str.slice(separators)
    full_rows = row.str.strip_suffix("\n") + padding + "\n"
    return str(rows.to_frame().select(full_rows.str.join("")).item())

"""Holding a large text table in less memory, without losing any digit.

Text takes 16 bytes a cell, plus its length if that is over 12. A float takes 8. Programs write
floats with the fewest digits that identify them, and such text can be made again from the float.
Only the exponent of a tiny number may be respelled: 3.2e-05 comes back as 0.000032.
"""

import polars as pl

_INLINE_BYTES = 12
_GLANCE = 100


def compacted(cells: pl.DataFrame) -> pl.DataFrame:
    """The frame with floats in place of each column of long text that they give back."""
    head = cells.head(_GLANCE)
    long = [
        column.name
        for column in head
        if column.dtype == pl.String
        and 2 * (column.str.len_bytes() > _INLINE_BYTES).sum() > len(column)
        and column.cast(pl.Float64, strict=False).count() == column.count()
    ]
    floats = cells.select(pl.col(name).cast(pl.Float64, strict=False) for name in long)
    again = floats.cast(pl.String)
    return cells.with_columns(floats[name] for name in long if _alike(cells[name], again[name]))


def _alike(typed: pl.Series, again: pl.Series) -> bool:
    changed = typed.filter(typed.ne_missing(again))
    return changed.str.contains(r"^-?[0-9](\.[0-9]{1,16})?e-0[0-9]$").all()


def joined(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """The parts as one frame, in which a column is text if it is in any part. Empties the list."""
    if any(pl.Float64 in part.dtypes for part in parts):
        for j, part in enumerate(parts):
            parts[j] = compacted(part)
        text = {name for part in parts for name in part.columns if part[name].dtype == pl.String}
        for j, part in enumerate(parts):
            parts[j] = part.cast(dict.fromkeys(text, pl.String))
    whole = pl.concat(parts, rechunk=False)
    parts.clear()
    return whole

"""Holding a large text table in less memory, without losing any digit.

Text takes 16 bytes a cell, plus its length if that is over 12. A float takes 8. Programs write
floats with the fewest digits that identify them, and such text can be made again from the float.
Only the exponent of a tiny number may be respelled: 3.2e-05 comes back as 0.000032.
"""

import polars as pl

_INLINE_BYTES = 12
_SAMPLE_ROWS = 100
_TINY_NUMBER = r"^-?[0-9](\.[0-9]{1,16})?e-0[0-9]$"


def compacted(cells: pl.DataFrame) -> pl.DataFrame:
    """The frame with floats in place of each column of long text that floats can give back."""
    candidates = [column.name for column in cells.head(_SAMPLE_ROWS) if _is_long_floats(column)]
    floats = cells.select(pl.col(name).cast(pl.Float64, strict=False) for name in candidates)
    respelled = floats.cast(pl.String)
    lossless = [name for name in candidates if _is_same_text(cells[name], respelled[name])]
    return cells.with_columns(floats[name] for name in lossless)


def _is_long_floats(sample: pl.Series) -> bool:
    """Whether every cell is a float written as text, and most are too long to be held inline."""
    if sample.dtype != pl.String:
        return False
    long_cells = (sample.str.len_bytes() > _INLINE_BYTES).sum()
    if 2 * long_cells <= sample.count():
        return False
    return sample.cast(pl.Float64, strict=False).count() == sample.count()


def _is_same_text(typed: pl.Series, respelled: pl.Series) -> bool:
    changed = typed.filter(typed.ne_missing(respelled))
    return changed.str.contains(_TINY_NUMBER).all()


def joined(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """The parts as one frame, in which a column is text if it is in any part.

    The list is rewritten in place and then emptied, so that no part is held in two forms.
    """
    if any(pl.Float64 in part.dtypes for part in parts):
        for index, part in enumerate(parts):
            parts[index] = compacted(part)
        schema = {name: _common_type([part[name] for part in parts]) for name in parts[0].columns}
        for index, part in enumerate(parts):
            parts[index] = part.cast(pl.Schema(schema))
    cells = pl.concat(parts, rechunk=False)
    parts.clear()
    return cells


def _common_type(parts: list[pl.Series]) -> pl.DataType:
    """Parts with no value have no say."""
    types = {part.dtype for part in parts if part.count()}
    return pl.Float64() if types == {pl.Float64()} else pl.String()

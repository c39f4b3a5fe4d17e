"""The verdicts on the columns of Parquet files that are read in blocks, without Polars."""

from typing import TYPE_CHECKING

from gpuclust.tables.judge.of_numbers import judge_numbers
from gpuclust.tables.judge.verdict import (
    EMPTY,
    JUDGED_ROWS,
    LEADING_ZERO,
    OTHER,
    QUANTITY_MARK,
    TEXT,
    NumberSample,
    Verdict,
)
from gpuclust.tables.parquet import pandas_index

if TYPE_CHECKING:
    import pyarrow as pa

_AROUND_NUMBER = r"^\s+|\s+$|[\p{Sc}%,]"
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def judge_arrow(first_rows: "pa.Table", rows: int) -> dict[str, Verdict]:
    """What each column is, given the first `JUDGED_ROWS` of a table's `rows`.

    Columns of numbers get the verdicts of `judge_table`. Text and dates are not told apart further,
    since only numbers can be read in blocks.
    """
    first_rows = first_rows.slice(0, JUDGED_ROWS)
    index = pandas_index(first_rows.schema)
    names = first_rows.column_names
    verdicts = {}
    samples = {}
    for position, (name, cells) in enumerate(zip(names, first_rows.columns, strict=True)):
        numbers = _numbers_in(cells)
        if cells.null_count == len(cells):
            verdicts[name] = EMPTY
        elif numbers is None:
            verdicts[name] = TEXT if _is_text(cells) else OTHER
        else:
            samples[name] = NumberSample(
                heading=name,
                values=numbers.to_numpy(),
                table_rows=rows,
                is_first=position == 0,
                is_index=name in index,
                has_leading_zeros=_some_text_fits(cells, LEADING_ZERO),
                has_quantity_marks=_some_text_fits(cells, QUANTITY_MARK),
            )
    verdicts |= judge_numbers(samples)
    return {name: verdicts[name] for name in names}


def _is_text(cells: "pa.ChunkedArray") -> bool:
    from pyarrow import types

    return bool(types.is_string(cells.type) or types.is_large_string(cells.type))


def _numbers_in(cells: "pa.ChunkedArray") -> "pa.ChunkedArray | None":
    """The cells as floats, if they are numbers or at least half of them are numbers as text."""
    from pyarrow import compute, types

    if (
        types.is_integer(cells.type)
        or types.is_floating(cells.type)
        or types.is_decimal(cells.type)
    ):
        return cells.cast("float64", safe=False)
    if not _is_text(cells):
        return None
    bare = compute.replace_substring_regex(cells, _AROUND_NUMBER, "")
    is_number = compute.match_substring_regex(bare, _NUMBER)
    numbers = compute.if_else(is_number, bare, None).cast("float64")
    filled = len(cells) - cells.null_count
    return numbers if 2 * (len(numbers) - numbers.null_count) >= filled else None


def _some_text_fits(cells: "pa.ChunkedArray", pattern: str) -> bool:
    from pyarrow import compute

    return _is_text(cells) and bool(
        compute.any(compute.match_substring_regex(cells, pattern)).as_py()
    )

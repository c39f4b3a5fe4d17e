"""The columns of a mixed table, whichever library holds it. None of them is imported."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, UserArray, library_of, to_host
from gpuclust.data.checks import as_rows, check_shape
from gpuclust.tables.parquet import arrow

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Kind(Enum):
    """What a column holds, as an error describes it."""

    NUMBERS = "numbers"
    DATES = "dates"
    DURATIONS = "durations"  # times of day too, as the time since midnight
    FLAGS = "booleans"
    CATEGORIES = "categories"
    ORDERED = "ordered categories"


class Column(NamedTuple):
    """One column, as float64 on the host."""

    name: Hashable  # its position, in a table without names
    kind: Kind
    values: Array  # NaN for a gap; microseconds for a time; for a category, its place in `levels`
    levels: tuple[Hashable, ...] = ()

    @property
    def is_empty(self) -> bool:
        """Whether it has only gaps, so that its dtype says nothing of its kind."""
        return bool(np.isnan(self.values).all())


def columns_of(table: UserArray, name: str) -> list[Column]:
    """The columns of a pandas, Polars or Arrow table, or of an array."""
    match library_of(table), type(table).__name__:
        case "pandas", "DataFrame":
            columns = [_of_pandas(heading, cells) for heading, cells in table.items()]
        case "polars", "DataFrame":
            columns = [_of_polars(cells) for cells in table]
        case "pyarrow", "Table" | "RecordBatch":
            columns = list(map(_of_arrow, table.column_names, table.columns))
        case _:
            return _of_array(table, name)
    check_shape(table.shape, name, least=0)
    return columns


def _of_pandas(heading: Hashable, cells: UserArray) -> Column:
    if cells.dtype.name == "category":
        kind = Kind.ORDERED if cells.cat.ordered else Kind.CATEGORIES
        codes = cells.cat.codes.to_numpy()
        levels = tuple(cells.cat.categories)
        return Column(heading, kind, np.where(codes < 0, np.nan, codes), levels)
    if hasattr(cells.dtype, "pyarrow_dtype"):
        return _of_arrow(heading, arrow().array(cells))
    if cells.dtype.kind in "mM":
        has_zone = getattr(cells.dtype, "tz", None) is not None
        return _of_times(heading, (cells.dt.tz_convert(None) if has_zone else cells).to_numpy())
    if cells.dtype.kind in "biuf":
        kind = Kind.FLAGS if cells.dtype.kind == "b" else Kind.NUMBERS
        return Column(heading, kind, cells.to_numpy("float64", na_value=np.nan))
    return _of_cells(heading, cells.tolist())


def _of_polars(cells: UserArray) -> Column:
    if cells.dtype.is_numeric():
        return Column(cells.name, Kind.NUMBERS, cells.cast(float).to_numpy())
    if type(cells.dtype).__name__ in ("Date", "Datetime", "Duration"):
        return _of_times(cells.name, cells.to_numpy())
    if type(cells.dtype).__name__ == "Enum":
        places = cells.to_physical().cast(float).to_numpy()
        return Column(cells.name, Kind.ORDERED, places, tuple(cells.dtype.categories))
    return _of_cells(cells.name, cells.to_list())


def _of_arrow(heading: Hashable, cells: UserArray) -> Column:
    pa = arrow()
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return Column(heading, Kind.NUMBERS, np.asarray(cells).astype("float64"))
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        return _of_times(heading, np.asarray(cells))
    if not pa.types.is_dictionary(cells.type):
        return _of_cells(heading, cells.to_pylist())
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.unify_dictionaries().combine_chunks()
    kind = Kind.ORDERED if cells.type.ordered else Kind.CATEGORIES
    places = np.asarray(cells.indices).astype("float64")
    return Column(heading, kind, places, tuple(cells.dictionary.to_pylist()))


def _of_array(array: UserArray, name: str) -> list[Column]:
    """An array of objects or text is read cell by cell. Any other holds only numbers."""
    if isinstance(array, np.ndarray) and array.dtype.kind in "OSU":
        check_shape(array.shape, name, least=0)
        return [_of_cells(place, cells.tolist()) for place, cells in enumerate(array.T)]
    numbers = to_host(as_rows(array, name, least=0)).T.astype("float64")
    return [Column(place, Kind.NUMBERS, values) for place, values in enumerate(numbers)]


def _of_times(heading: Hashable, times: Array) -> Column:
    kind = Kind.DATES if times.dtype.kind == "M" else Kind.DURATIONS
    return Column(heading, kind, _microseconds(times))


def _microseconds(times: UserArray) -> Array:
    """NumPy's dates, counted from 1970, or its durations. NaT becomes NaN."""
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "s")
    return times / np.timedelta64(1, "us")


def _of_cells(heading: Hashable, cells: Sequence[object]) -> Column:
    """A column of Python objects, whose types tell its kind."""
    try:
        levels = tuple(cell for cell in dict.fromkeys(cells) if not _is_gap(cell))
    except TypeError:
        raise ValueError(f"Column {heading!r} holds lists or the like. Leave it out.") from None
    kinds = {_kind_of(level): level for level in levels}
    if len(kinds) > 1:
        examples = " and ".join(repr(level)[:40] for level in kinds.values())
        raise ValueError(f"Column {heading!r} mixes values such as {examples}. Give it one dtype.")
    kind = next(iter(kinds), Kind.CATEGORIES)
    values: Iterable[float] = (
        range(len(levels)) if kind is Kind.CATEGORIES else map(_as_number, levels)
    )
    value_of = dict(zip(levels, values, strict=True))
    numbers = np.array([value_of.get(cell, np.nan) for cell in cells], "float64")
    return Column(heading, kind, numbers, levels if kind is Kind.CATEGORIES else ())


def _is_gap(cell: object) -> bool:
    """None, NaN, or pandas's NA or NaT."""
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _kind_of(cell: object) -> Kind:
    if isinstance(cell, bool | np.bool_):
        return Kind.FLAGS
    if isinstance(cell, date | np.datetime64):
        return Kind.DATES
    if isinstance(cell, timedelta | time | np.timedelta64):
        return Kind.DURATIONS
    return Kind.NUMBERS if isinstance(cell, Real | Decimal) else Kind.CATEGORIES


def _as_number(cell: UserArray) -> float:
    """A number as it is, and a time in microseconds. A date with no zone is taken as UTC."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return float(_microseconds(cell))
    if isinstance(cell, time):
        cell = datetime.combine(_EPOCH, cell)
    elif isinstance(cell, date) and not isinstance(cell, datetime):
        cell = datetime.combine(cell, time())
    if isinstance(cell, datetime):
        cell = cell.replace(tzinfo=cell.tzinfo or UTC) - _EPOCH
    return cell / _MICROSECOND if isinstance(cell, timedelta) else float(cell)

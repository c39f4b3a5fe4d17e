"""Data frames and Arrow tables whose columns are not all plain numbers.

NumPy converts most frames by itself. But it would take a Polars date for a count of microseconds,
and it cannot stack a column of lists, which is how embeddings are stored.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, UserArray, library_of
from gpuclust.data.arrow_types import is_list_of_numbers
from gpuclust.tables.parquet import ArrowType, arrow


class NotNumeric(ValueError, TypeError):
    """A cell is no number. scikit-learn's callers expect either of the two bases."""


class _Holds(Enum):
    LISTS = auto()  # of numbers
    TIMES = auto()  # dates, times of day or durations
    OTHER = auto()


class _Column(NamedTuple):
    name: object
    holds: _Holds


def unpacked(given: UserArray, name: str) -> UserArray:
    """A frame's one list column as rows, as for Parquet, or else `given` with its gaps as NaN.

    Raises `NotNumeric` if the rows would hold dates or durations.
    """
    if type(given).__name__ == "LazyFrame":
        raise NotNumeric(f"{name} is a LazyFrame. Pass its `collect()`, or `scan` its files.")
    frame = _as_frame(given)
    columns = _columns(frame)
    lists = [column.name for column in columns if column.holds is _Holds.LISTS]
    if len(lists) > 1:
        raise ValueError(f"{name} has several list columns, {lists}. Select the one to use.")
    if lists:
        return _stacked(frame[lists[0]], f"Column {lists[0]!r} of {name}")
    for column in columns:
        if column.holds is _Holds.TIMES:
            raise NotNumeric(
                f"{name} holds dates or durations. Convert them to numbers first, or leave out "
                f"column {column.name!r}, which is not a number."
            )
    return given.to_numpy("float64", na_value=np.nan) if _is_nullable(frame) else given


def _is_nullable(frame: UserArray) -> bool:
    """Whether this is a pandas frame of numbers in which a gap may be `pd.NA`."""
    if (library_of(frame), type(frame).__name__) != ("pandas", "DataFrame"):
        return False
    dtypes = set(frame.dtypes)
    are_numbers = all(dtype.kind in "biuf" for dtype in dtypes)
    return are_numbers and not all(isinstance(dtype, np.dtype) for dtype in dtypes)


def has_list_column(given: object) -> bool:
    """Whether this is a frame whose rows `unpacked` takes from a list column."""
    return any(column.holds is _Holds.LISTS for column in _columns(given))


def _as_frame(given: UserArray) -> UserArray:
    is_series = library_of(given) in ("pandas", "polars") and hasattr(given, "to_frame")
    return given.to_frame() if is_series else given


def _columns(frame: UserArray) -> list[_Column]:
    """What each column holds. Anything but a frame has no columns."""
    match library_of(frame), type(frame).__name__:
        case "polars", "DataFrame":
            return [_Column(name, _in_polars(dtype)) for name, dtype in frame.schema.items()]
        case "pyarrow", "Table" | "RecordBatch":
            return [_Column(field.name, _in_arrow(field.type)) for field in frame.schema]
        case "pandas", "DataFrame":
            return [
                _Column(name, _in_pandas(frame.iloc[:, position]))
                for position, (name, dtype) in enumerate(frame.dtypes.items())
                if dtype.kind not in "biuf"
            ]
    return []


def _in_polars(dtype: UserArray) -> _Holds:
    if hasattr(dtype, "inner"):  # a List or an Array
        is_numeric = dtype.inner.is_numeric() or dtype.inner.to_python() is bool
        return _Holds.LISTS if is_numeric else _Holds.OTHER
    return _Holds.TIMES if dtype.is_temporal() else _Holds.OTHER


def _in_arrow(kind: ArrowType) -> _Holds:
    if is_list_of_numbers(kind):
        return _Holds.LISTS
    return _Holds.TIMES if arrow().types.is_temporal(kind) else _Holds.OTHER


def _in_pandas(column: UserArray) -> _Holds:
    """pandas keeps lists and plain dates as objects, so the first cell tells."""
    first_cell = next(iter(column.dropna()), None)
    if column.dtype.kind in "mM" or hasattr(first_cell, "isoformat"):
        return _Holds.TIMES
    if isinstance(first_cell, list | np.ndarray) and np.asarray(first_cell).dtype.kind in "biuf":
        return _Holds.LISTS
    return _Holds.OTHER


def _stacked(lists: UserArray, name: str) -> Array:
    """A column of lists of one length as (rows, length). A missing number becomes NaN."""
    if len(lists) == 0:
        raise ValueError(f"{name} has no rows.")
    in_polars = library_of(lists) == "polars"
    if in_polars:
        sequences = lists.arr if hasattr(lists.dtype, "size") else lists.list
        lengths = sequences.len().fill_null(0).to_numpy()
    else:
        lists = np.asarray(lists)
        lengths = np.array([len(cell) if hasattr(cell, "__len__") else 0 for cell in lists])

    width = int(lengths[0])
    if width == 0:
        raise ValueError(f"{name} has no numbers at row 0.")
    if (lengths != width).any():
        row = int((lengths != width).argmax())
        raise ValueError(
            f"{name} has {lengths[row]} numbers at row {row}, where the first row has {width}."
        )
    return lists.reshape((len(lists), width)).to_numpy() if in_polars else np.stack(lists)

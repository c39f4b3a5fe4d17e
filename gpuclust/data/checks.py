"""Turning what the caller gave into floating-point arrays, or saying why not.

Several messages repeat scikit-learn's wording, which its estimator checks look for.
"""

from collections.abc import Sequence
from math import frexp

import numpy as np

from gpuclust.backend.arrays import (
    Array,
    UserArray,
    all_true,
    as_array,
    is_narrow,
    namespace,
    to_host,
)
from gpuclust.data.copying import copied
from gpuclust.data.frames import NotNumeric, unpacked

_LARGEST_EXPONENT = 1023  # of a float64


class HasGap(ValueError):
    """A cell is NaN, where a number is needed."""


def is_sparse(X: object) -> bool:
    """Whether X is a sparse matrix of SciPy's or CuPy's, without importing either."""
    return type(X).__module__.startswith(("scipy.sparse", "cupyx.scipy.sparse"))


def as_numbers(given: UserArray, name: str, keep_integers: bool = False) -> Array:
    """A C-contiguous array where the data is: float32 for floats that narrow, else float64.

    With `keep_integers`, booleans and integers keep their dtype.
    """
    if is_sparse(given):
        raise TypeError(f"{name} is sparse, and dense data is required here: use .toarray().")
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        where = describe_place(np.argwhere(given.mask)[0].tolist())
        raise ValueError(f"{name} has a masked value at {where}. Fill it or leave the row out.")
    given = unpacked(given, name)
    try:
        array = as_array(given)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Convert them to numbers first.")
    dtype = "float32" if is_narrow(array.dtype) else "float64"
    if keep_integers and array.dtype.kind in "biu":
        dtype = array.dtype.name
    if _is_host_table_of_numbers(array) and not (array.dtype == dtype and array.flags.c_contiguous):
        return copied(array, np.empty(array.shape, dtype))  # on all threads
    try:
        return namespace(array).asarray(array, dtype=dtype, order="C")
    except (ValueError, TypeError, OverflowError):
        _refuse_first_non_number(array, name)
        raise


def _is_host_table_of_numbers(array: Array) -> bool:
    return isinstance(array, np.ndarray) and array.ndim > 1 and array.dtype.kind in "biuf"


def masked_as_gaps(given: UserArray) -> UserArray:
    """A masked array of numbers with NaN where it is masked. Anything else stays as it is."""
    if not isinstance(given, np.ma.MaskedArray) or given.dtype.kind not in "biuf":
        return given
    return np.where(np.ma.getmaskarray(given), np.nan, given.data)


def _refuse_first_non_number(array: Array, name: str) -> None:
    """Say where the cell is that NumPy could not convert, which its own error leaves out."""
    for place, cell in np.ndenumerate(array):
        if cell is None:  # NumPy reads it as NaN
            continue
        try:
            float(cell)
        except (ValueError, TypeError, OverflowError) as error:
            where = describe_place(place)
            raise NotNumeric(
                f"{name} holds {str(cell)[:40]!r} at {where}, not a number ({error})."
            ) from None


def describe_place(place: Sequence[int]) -> str:
    """Name a cell of a vector, a table or a batch of tables."""
    if len(place) < 2:
        return f"position {place[0] if place else 0}"
    *batch, row, column = place
    cell = f"row {row}, column {column}"
    if batch:
        return f"batch {', '.join(map(str, batch))}, {cell}"
    return cell


def as_rows(given: UserArray, name: str = "X", batched: bool = False, least: int = 1) -> Array:
    """`given` as (n, d), or (..., n, d) if `batched`, with at least `least` rows and a column."""
    X = as_numbers(given, name)
    check_shape(X.shape, name, batched, least)
    return X


def check_shape(
    shape: tuple[int, ...], name: str = "X", batched: bool = False, least: int = 1
) -> None:
    """Refuse a shape that `as_rows` would not return."""
    if shape == (0,):
        raise ValueError(f"{name} has no rows.")
    if len(shape) < 2 or (len(shape) > 2 and not batched):
        raise ValueError(
            f"Expected a 2D array of rows by columns for {name}, got shape {shape}. Reshape your "
            "data with .reshape(-1, 1) if it is one column, or .reshape(1, -1) if it is one row."
        )
    *batch, rows, columns = shape
    if least and 0 in batch:
        raise ValueError(f"{name} is an empty batch, of shape {shape}.")
    if rows < least:
        raise ValueError(
            f"{name} has too few rows: {rows} sample(s) (shape={shape}) while a minimum "
            f"of {least} is required."
        )
    if columns == 0:
        raise ValueError(
            f"{name} has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def refuse_non_finite(X: Array, name: str, first_row: int = 0) -> None:
    """Name the first NaN or infinity, if there is one. X begins at `first_row` of the input."""
    finite = namespace(X).isfinite(X)
    if all_true(finite):
        return
    first = int(finite.view("uint8").argmin())
    place = [int(index) for index in np.unravel_index(first, X.shape)]
    is_gap = np.isnan(float(X[tuple(place)]))
    what, error = ("NaN", HasGap) if is_gap else ("infinity", ValueError)
    place[0] += first_row
    raise error(f"{name} contains {what} at {describe_place(place)}. Fill it or leave the row out.")


def without_gaps(X: Array) -> Array:
    """A copy with 0 in place of NaN."""
    xp = namespace(X)
    return xp.where(xp.isnan(X), 0, X)


def as_weights(given: UserArray, n: int, name: str = "sample_weight") -> tuple[Array | None, float]:
    """Float64 host weights of about 1 at most, and the power of two that they were divided by.

    Dividing by a power of two is exact, and keeps weighted sums from overflowing.
    """
    if given is None:
        return None, 1.0
    weights = to_host(as_numbers(given, name)).astype("float64")
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"{name} must have one value per row, shape ({n},); got {weights.shape}.")
    refuse_non_finite(weights, name)
    if weights.min() < 0:
        row = int((weights < 0).argmax())
        raise ValueError(f"Negative values in {name}: row {row} has {weights[row]}.")
    if not weights.any():
        raise ValueError(f"{name} must contain at least one non-zero weight.")
    _, exponent = frexp(weights.max())
    scale = 2.0 ** min(exponent, _LARGEST_EXPONENT)
    return weights / scale, scale


def as_labels(given: UserArray, n: int) -> tuple[Array, int]:
    """Any labels as int32 host codes in their sorted order, and how many differ."""
    labels = to_host(as_array(given))
    if labels.shape == (n, 1):
        labels = labels[:, 0]
    if labels.shape != (n,):
        raise ValueError(f"labels must have one value per row, shape ({n},); got {labels.shape}.")
    if labels.dtype.kind == "f":
        refuse_non_finite(labels, "labels")
    try:
        names, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"labels mix kinds or have missing values ({error}).") from None
    return codes.astype("int32"), len(names)

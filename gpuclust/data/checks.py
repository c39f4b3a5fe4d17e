"""Turning what the caller gave into floating-point arrays, or saying why not."""

from math import frexp
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, as_array, is_narrow, namespace, to_host


class NotNumeric(ValueError, TypeError):
    """A cell is no number. scikit-learn's callers expect either of the two bases."""


def is_sparse(X: Any) -> bool:
    return type(X).__module__.startswith(("scipy.sparse", "cupyx.scipy.sparse"))


def as_numbers(given: Any, name: str) -> Array:
    """A C-contiguous array where the data is: float32 for floats that narrow, else float64."""
    if is_sparse(given):
        raise TypeError(f"{name} is sparse, and dense data is required here: use .toarray().")
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        where = describe_place(np.argwhere(given.mask)[0].tolist())
        raise ValueError(f"{name} has a masked value at {where}. Fill it or leave the row out.")
    try:
        array = as_array(given)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}.")
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Convert them to numbers first.")
    narrow = is_narrow(array.dtype)
    try:
        return namespace(array).asarray(array, dtype="float32" if narrow else "float64", order="C")
    except (ValueError, TypeError, OverflowError):
        for place, cell in np.ndenumerate(array):
            _check_cell(cell, place, name)
        raise


def _check_cell(cell: Any, place: tuple[int, ...], name: str) -> None:
    try:
        float(np.nan if cell is None else cell)
    except (ValueError, TypeError, OverflowError) as error:
        raise NotNumeric(
            f"{name} holds {str(cell)[:40]!r} at {describe_place(place)}, not a number ({error})."
        ) from None


def describe_place(place: Any) -> str:
    """Name a cell of a vector, a table or a batch of tables."""
    if len(place) < 2:
        return f"position {place[0] if place else 0}"
    batch = f"batch {', '.join(map(str, place[:-2]))}, " if len(place) > 2 else ""
    return f"{batch}row {place[-2]}, column {place[-1]}"


def as_rows(given: Any, name: str = "X", batched: bool = False, least: int = 1) -> Array:
    """`given` as (n, d), or (..., n, d) if `batched`, with at least `least` rows and a column."""
    X = as_numbers(given, name)
    if X.size == 0 and X.ndim == 1:
        raise ValueError(f"{name} has no rows.")
    if X.ndim < 2 or (X.ndim > 2 and not batched):
        raise ValueError(
            f"Expected a 2D array of rows by columns for {name}, got shape {X.shape}. Reshape your "
            "data with .reshape(-1, 1) if it is one column, or .reshape(1, -1) if it is one row."
        )
    if least and 0 in X.shape[:-2]:
        raise ValueError(f"{name} is an empty batch, of shape {X.shape}.")
    if X.shape[-2] < least:
        raise ValueError(
            f"{name} has too few rows: {X.shape[-2]} sample(s) (shape={X.shape}) while a minimum "
            f"of {least} is required."
        )
    if X.shape[-1] == 0:
        raise ValueError(
            f"{name} has no columns: 0 feature(s) (shape={X.shape}) while a minimum of 1 is "
            "required."
        )
    return X


def refuse_non_finite(X: Array, name: str, first_row: int = 0) -> None:
    """Name the first NaN or infinity, if there is one."""
    bad = ~namespace(X).isfinite(X)
    if bad.any():
        place = [int(i) for i in np.unravel_index(int(bad.argmax()), X.shape)]
        what = "NaN" if np.isnan(float(X[tuple(place)])) else "infinity"
        place[0] += first_row
        raise ValueError(
            f"{name} contains {what} at {describe_place(place)}. Fill it or leave the row out."
        )


def as_weights(given: Any, n: int, name: str = "sample_weight") -> tuple[np.ndarray | None, float]:
    """Float64 host weights of at most 1, and the power of two that they were divided by."""
    if given is None:
        return None, 1.0
    weights = to_host(as_numbers(given, name)).astype("float64")
    weights = np.full(n, weights) if weights.ndim == 0 else weights
    if weights.shape != (n,):
        raise ValueError(f"{name} must have one value per row, shape ({n},); got {weights.shape}.")
    refuse_non_finite(weights, name)
    if weights.min() < 0:
        row = int((weights < 0).argmax())
        raise ValueError(f"Negative values in {name}: row {row} has {weights[row]}.")
    if not weights.any():
        raise ValueError(f"{name} must contain at least one non-zero weight.")
    scale = 2.0 ** min(frexp(weights.max())[1], 1023)
    return weights / scale, scale


def as_labels(given: Any, n: int) -> tuple[np.ndarray, int]:
    """Any labels as int32 codes in their sorted order, and how many differ."""
    labels = to_host(as_array(given))
    labels = labels[:, 0] if labels.shape == (n, 1) else labels
    if labels.shape != (n,):
        raise ValueError(f"labels must have one value per row, shape ({n},); got {labels.shape}.")
    if labels.dtype.kind == "f":
        refuse_non_finite(labels, "labels")
    try:
        names, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"labels mix kinds or have missing values ({error}).") from None
    return codes.astype("int32"), len(names)

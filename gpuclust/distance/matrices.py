"""`cdist` and `pdist`."""

from collections.abc import Mapping
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import (
    Array,
    Namespace,
    UserArray,
    as_array,
    cast,
    like,
    move,
    namespace,
)
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.checks import as_rows
from gpuclust.data.extent import Extent
from gpuclust.distance.angles import fill_angles_in_float32
from gpuclust.distance.handoff import scipy_distances
from gpuclust.distance.prepare import batch_shape, check_output, prepared, stacked
from gpuclust.formulas.metrics import Metric, MetricLike, find_metric

# Where float32 arithmetic keeps a distance within 1e-5.
_FLOAT32_COLUMNS = 4096  # with more, the sum rounds too much
_FLOAT32_LARGEST = 1e15  # the squares of larger values may overflow
_FLOAT32_LEAST = 1e-11  # the squared differences of smaller values may underflow


@beside_the_data
def cdist(
    XA: ArrayLike,
    XB: ArrayLike,
    metric: MetricLike = "euclidean",
    *,
    out: UserArray | None = None,
    backend: str = "auto",
    **options: object,
) -> Array:
    """The distance between each row of `XA` and each row of `XB`.

    Distances have a relative error of about 1e-12 in float64 and 1e-5 in float32, also between
    close rows that are far from the origin.

    Parameters
    ----------
    XA : array_like of shape (..., n, d)
        An array of NumPy, CuPy, PyTorch or JAX, a data frame, or nested lists.
    XB : array_like of shape (..., m, d)
        The same. Any leading axes are batches, and broadcast against those of `XA`.
    metric : str or callable, default "euclidean"
        One of "euclidean" ("l2"), "sqeuclidean", "cityblock" ("l1", "manhattan"), "chebyshev",
        "minkowski", "cosine", "correlation", "hamming" and "jaccard". Any other of SciPy's
        names, or a function of two rows, runs in SciPy on the host.
    out : array, optional
        A writable C-contiguous array to hold the result: of the result's dtype, or float64.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        `p` for "minkowski". Other options, such as the weights `w`, send the job to SciPy.

    Returns
    -------
    array of shape (..., n, m)
        `out`, or else the same kind of array as `XA`. It is float32 if both inputs are float32
        or narrower floats, and otherwise float64.

    Raises
    ------
    ValueError
        If a value is NaN or infinite, or the metric is undefined for a row.
    MemoryError
        At once, if the result cannot fit.

    See Also
    --------
    pdist : The distances within one set of rows, each pair once.
    pairwise_distances : The same job, under scikit-learn's conventions.
    nearest : The nearest few rows, with no matrix.

    Examples
    --------
    >>> from gpuclust import cdist
    >>> cdist([[0, 0], [3, 4]], [[0, 4], [3, 0], [0, 0]])
    array([[4., 3., 0.],
           [3., 4., 5.]])
    >>> cdist([[0, 0], [3, 4]], [[1, 1]], "cityblock")
    array([[2.],
           [5.]])
    """
    X = _checked_rows(XA, "X", metric)
    Y = X if XB is XA else _checked_rows(XB, "Y", metric)
    result = _distances(X, Y, metric, options, out, backend)
    return _handed_back(result, XA, out)


@beside_the_data
def pdist(
    X: ArrayLike,
    metric: MetricLike = "euclidean",
    *,
    out: UserArray | None = None,
    backend: str = "auto",
    **options: object,
) -> Array:
    """The distances among the rows of `X`, each pair once.

    Parameters
    ----------
    X : array_like of shape (..., n, d)
        An array of NumPy, CuPy, PyTorch or JAX, a data frame, or nested lists. Any leading axes
        are batches.
    metric : str or callable, default "euclidean"
        As for `cdist`.
    out : array, optional
        A writable C-contiguous array to hold the result: of the result's dtype, or float64.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        The metric's options, as for `cdist`.

    Returns
    -------
    array of shape (..., n (n - 1) / 2)
        The condensed matrix: the pairs i < j, in the order (0, 1), (0, 2), ..., (1, 2), ...
        It is `out`, or else the same kind of array as `X`: float32 for float32 and narrower
        floats, and otherwise float64.

    See Also
    --------
    cdist : The distances between two sets of rows.
    pairwise_distances : The same distances as a square matrix.
    linkage : Builds a tree from a condensed matrix, or from the rows with less memory.

    Examples
    --------
    >>> from gpuclust import pdist
    >>> pdist([[0, 0], [3, 4], [0, 4]])
    array([5., 4., 3.])
    >>> pdist([[1, 0], [0, 2], [-3, 0]], "cosine")
    array([1., 2., 1.])
    """
    rows = _checked_rows(X, "X", metric)
    result = _distances(rows, None, metric, options, out, backend)
    return _handed_back(result, X, out)


def _checked_rows(given: ArrayLike, name: str, metric: MetricLike) -> Array:
    """Rows of floats; for a function, of whatever dtype they have."""
    if callable(metric):
        rows = as_array(given)
        if rows.ndim >= 2:
            return rows
    return as_rows(given, name, batched=True, least=0)


def _handed_back(result: Array, given: UserArray, out: UserArray | None) -> UserArray:
    if out is None:
        return like(result, given)
    like(result, out)  # `out` holds the result already, but this makes its stream wait for ours
    return out


def _distances(
    X: Array,
    Y: Array | None,
    name: MetricLike,
    options: Mapping[str, object],
    out: UserArray | None,
    backend: str,
) -> Array:
    """The full matrix against Y, or the condensed one if Y is None."""
    sides = [X] if Y is None or Y is X else [X, Y]
    batch = batch_shape(X, sides[-1])
    n, d = X.shape[-2:]
    shape = (*batch, n * (n - 1) // 2) if Y is None else (*batch, n, Y.shape[-2])
    narrow = all(side.dtype == np.float32 for side in sides)
    dtype = np.dtype("float32" if narrow else "float64")
    result = _new_output(X, shape, dtype) if out is None else _checked_out(out, shape, dtype, sides)

    metric = find_metric(name, options)
    if metric is None:
        distances = scipy_distances(X, Y, name, options).astype(result.dtype, copy=False)
        result[...] = move(distances, namespace(result))
        return result
    with running_on(backend, X, prod(shape) * d, sides[-1].nbytes) as xp:
        if result.size == 0:
            return result
        # A GPU's kernels can write to the host, but the CPU's cannot write to a GPU.
        by_way_of_host = xp is np and namespace(result) is not np
        target = np.empty(shape, result.dtype) if by_way_of_host else result
        _fill(target, sides, batch, metric, xp, condensed=Y is None)
        if by_way_of_host:
            result[...] = move(target, namespace(result))
    return result


def _fill(
    out: Array,
    sides: list[Array],
    batch: tuple[int, ...],
    metric: Metric,
    xp: Namespace,
    condensed: bool,
) -> None:
    """Write the distances between the `sides` [X, Y], or within [X]."""
    sides, extent = prepared(sides, metric, xp)
    check_output(extent, metric, out.dtype)
    dtype = "float32" if _float32_serves(sides[0].shape[-1], extent, metric, out) else "float64"
    sides = [stacked(cast(side, dtype), batch) for side in sides]
    X = sides[0]
    Y = sides[-1]
    if condensed:
        kernels.fill_condensed(X, metric, out.reshape(-1, out.shape[-1]))
    elif not fill_angles_in_float32(X, Y, metric, out):
        kernels.fill(X, Y, metric, out.reshape(-1, *out.shape[-2:]))


def _new_output(X: Array, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    xp = namespace(X)
    advice = "Pass fewer rows at a time, or use nearest(), which needs no matrix."
    memory.check_free(xp, prod(shape) * dtype.itemsize, "This distance matrix", advice)
    return xp.empty_like(X, shape=shape, dtype=dtype)


def _checked_out(
    out: UserArray, shape: tuple[int, ...], dtype: np.dtype, sides: list[Array]
) -> Array:
    result = as_array(out)
    writable = getattr(result.flags, "writeable", True)  # CuPy has no such flag
    fits = result.shape == shape and result.dtype in (dtype, "float64")
    if not (fits and writable and result.flags.c_contiguous):
        raise ValueError(f"out must be a writable C-contiguous {dtype} array of shape {shape}.")
    xp = namespace(result)
    if any(namespace(side) is xp and xp.may_share_memory(result, side) for side in sides):
        raise ValueError("out must not share memory with the rows.")
    return result


def _float32_serves(d: int, extent: Extent, metric: Metric, out: Array) -> bool:
    """Whether float32 arithmetic is accurate enough for these rows and this result."""
    if not metric.in_float32 or out.dtype != np.float32 or d > _FLOAT32_COLUMNS:
        return False
    may_underflow = metric.power >= 2 and extent.least.min() <= _FLOAT32_LEAST
    return bool(extent.largest.max() < _FLOAT32_LARGEST and not may_underflow)

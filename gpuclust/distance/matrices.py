"""`cdist` and `pdist`."""

from collections.abc import Mapping
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import (
    Array,
    Compound,
    UserArray,
    as_array,
    like,
    move,
    namespace,
)
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.extent import Extent
from gpuclust.distance.angles import fill_angles_in_float32
from gpuclust.distance.handoff import scipy_distances
from gpuclust.distance.prepare import batch_shape, check_output, stacked
from gpuclust.distance.rows import CheckedRows, PreparedRows, read_rows
from gpuclust.distance.sparse import has_sparse
from gpuclust.formulas.metrics import Metric, MetricLike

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
        An array of NumPy, CuPy, PyTorch or JAX, a data frame, nested lists, or a sparse matrix of
        SciPy's or CuPy's.
    XB : array_like of shape (..., m, d)
        The same. Any leading axes are batches, and broadcast against those of `XA`.
    metric : str or callable, default "euclidean"
        One of "euclidean" ("l2"), "sqeuclidean", "cityblock" ("l1", "manhattan"), "chebyshev",
        "minkowski", "cosine", "correlation", "hamming" and "jaccard"; "haversine" for latitudes
        and longitudes in radians; "nan_euclidean" or "nan_correlation" for rows with gaps; or
        "gower" for mixed tables. Any other of SciPy's names, or a function of two rows, runs in
        SciPy on the host. Each column is one flag under "jaccard", so unpack bits first.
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
        If a value is infinite, or NaN where the metric allows no gaps, or a distance is undefined.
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
    rows = _checked_rows([XA] if XB is XA else [XA, XB], metric, options)
    result = distance_matrix(rows, backend, out)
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
        An array of NumPy, CuPy, PyTorch or JAX, a data frame, nested lists, or a sparse matrix of
        SciPy's or CuPy's. Any leading axes are batches.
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
    result = distance_matrix(_checked_rows([X], metric, options), backend, out, condensed=True)
    return _handed_back(result, X, out)


def _checked_rows(
    given: list[ArrayLike], metric: MetricLike, options: Mapping[str, object]
) -> CheckedRows:
    """The rows as the metric reads them; for a function, of whatever dtype they have."""
    if callable(metric) and not has_sparse(given):
        sides = [as_array(side) for side in given]
        if all(side.ndim >= 2 for side in sides):
            return CheckedRows(sides, None, metric, options)
    return read_rows(given, metric, options, batched=True, least=0)


def _handed_back(result: Array, given: UserArray, out: UserArray | None) -> UserArray:
    if out is None:
        return like(result, given)
    like(result, out)  # `out` holds the result already, but this makes its stream wait for ours
    return out


def distance_matrix(
    rows: CheckedRows, backend: str, out: UserArray | None = None, condensed: bool = False
) -> Array:
    """The full matrix of X against Y, or the `condensed` one of X, on the side of X or `out`."""
    X, Y = rows.X, rows.Y
    batch = batch_shape(X, Y)
    n = X.shape[-2]
    shape = (*batch, n * (n - 1) // 2) if condensed else (*batch, n, Y.shape[-2])
    if out is None:
        result = _new_output(X, shape, rows.dtype)
    else:
        result = _checked_out(out, shape, rows.dtype, rows.sides)

    if rows.metric is None:
        distances = scipy_distances(X, None if condensed else Y, rows.name, rows.options)
        result[...] = move(distances.astype(result.dtype, copy=False), namespace(result))
        return result
    with running_on(backend, X, rows.work(prod(shape)), Y.nbytes) as xp:
        if result.size == 0:
            return result
        # A GPU's kernels can write to the host, but the CPU's cannot write to a GPU.
        by_way_of_host = xp is np and namespace(result) is not np
        target = np.empty(shape, result.dtype) if by_way_of_host else result
        _fill(target, rows.prepared(xp), batch, condensed)
        if by_way_of_host:
            result[...] = move(target, namespace(result))
    return result


def _fill(out: Array, rows: PreparedRows, batch: tuple[int, ...], condensed: bool) -> None:
    """Write the distances between the sides [X, Y], or within [X]."""
    sides, metric, extent = rows
    check_output(extent, metric, out.dtype)
    dtype = "float32" if _float32_serves(sides[0].shape[-1], extent, metric, out) else "float64"
    sides = [stacked(side, batch) for side in rows.in_precision(dtype).sides]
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
    return xp.empty(shape, dtype)


def _checked_out(
    out: UserArray, shape: tuple[int, ...], dtype: np.dtype, sides: list[Array]
) -> Array:
    result = as_array(out)
    writable = getattr(result.flags, "writeable", True)  # CuPy has no such flag
    fits = result.shape == shape and result.dtype in (dtype, "float64")
    if not (fits and writable and result.flags.c_contiguous):
        raise ValueError(f"out must be a writable C-contiguous {dtype} array of shape {shape}.")
    xp = namespace(result)
    arrays = [side.values if isinstance(side, Compound) else side for side in sides]
    if any(namespace(array) is xp and xp.may_share_memory(result, array) for array in arrays):
        raise ValueError("out must not share memory with the rows.")
    return result


def _float32_serves(d: int, extent: Extent, metric: Metric, out: Array) -> bool:
    """Whether float32 arithmetic is accurate enough for these rows and this result."""
    if not metric.in_float32 or out.dtype != np.float32 or d > _FLOAT32_COLUMNS:
        return False
    may_underflow = metric.power >= 2 and extent.least.min() <= _FLOAT32_LEAST
    return bool(extent.largest.max() < _FLOAT32_LARGEST and not may_underflow)

"""`cdist` and `pdist`."""

from math import prod
from typing import Any

import numpy as np

from gpuclust import kernels
from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, as_array, like, move, namespace
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.data.checks import as_rows
from gpuclust.data.extent import Extent
from gpuclust.distance.angles import fill_angles_in_float32
from gpuclust.distance.handoff import scipy_distances
from gpuclust.distance.prepare import batch_shape, check_output, prepared, stacked
from gpuclust.formulas.metrics import Metric, find_metric

_FLOAT32_COLUMNS = 4096  # past this, rounding in a float32 sum could exceed 1e-5


@beside_the_data
def cdist(
    XA: Any,
    XB: Any,
    metric: Any = "euclidean",
    *,
    out: Any = None,
    backend: str = "auto",
    **options: Any,
) -> Any:
    """The distance between each row of `XA` and each row of `XB`.

    Parameters
    ----------
    XA, XB : arrays of shape (..., n, d) and (..., m, d)
        Leading batch axes broadcast.
    metric : str or callable
        euclidean (l2), sqeuclidean, cityblock (l1, manhattan), chebyshev, minkowski (with `p`),
        cosine, correlation, hamming or jaccard. Other metrics and options run in SciPy.
    out : array, optional
        A C-contiguous float array to hold the result.
    backend : {"auto", "numpy", "cupy"}

    Returns
    -------
    array of shape (..., n, m), of the same kind as `XA`; float32 if both inputs are.
    """
    X = _rows(XA, "X", metric)
    Y = X if XB is XA else _rows(XB, "Y", metric)
    result = _distances(X, Y, metric, options, out, backend)
    return _returned(result, XA, out)


@beside_the_data
def pdist(
    X: Any, metric: Any = "euclidean", *, out: Any = None, backend: str = "auto", **options: Any
) -> Any:
    """The distances among the rows of `X` (..., n, d), condensed to (..., n (n - 1) / 2).

    The other parameters are those of `cdist`.
    """
    result = _distances(_rows(X, "X", metric), None, metric, options, out, backend)
    return _returned(result, X, out)


def _rows(given: Any, name: str, metric: Any) -> Array:
    """Checked rows; for a function, of whatever dtype they have."""
    if callable(metric) and (rows := as_array(given)).ndim >= 2:
        return rows
    return as_rows(given, name, batched=True, least=0)


def _returned(result: Array, given: Any, out: Any) -> Any:
    handed = like(result, given if out is None else out)  # this makes the caller's stream wait
    return handed if out is None else out


def _distances(
    X: Array, Y: Array | None, name: Any, options: dict[str, Any], out: Any, backend: str
) -> Array:
    """The full matrix against Y, or the condensed one if Y is None."""
    sides = [X] if Y is None or Y is X else [X, Y]
    batch, (n, d) = batch_shape(X, sides[-1]), X.shape[-2:]
    shape = (*batch, n * (n - 1) // 2) if Y is None else (*batch, n, Y.shape[-2])
    narrow = all(side.dtype == np.float32 for side in sides)
    result = _output(X, shape, np.dtype("float32" if narrow else "float64"), out)
    if out is not None and any(_overlap(result, side) for side in sides):
        raise ValueError("out must not share memory with the rows.")
    metric = find_metric(name, options)
    if metric is None:
        result[...] = move(scipy_distances(X, Y, name, options), namespace(result))
        return result
    with running_on(backend, X, prod(shape) * d, sides[-1].nbytes) as xp:
        if result.size == 0:
            return result
        sides, extent = prepared(sides, metric, xp)
        check_output(extent, metric, result.dtype)
        dtype = "float32" if _float32_serves(sides[0], extent, metric, result) else "float64"
        sides = [stacked(side.astype(dtype, copy=False), batch) for side in sides]
        target = (
            np.empty(shape, result.dtype) if xp is np and namespace(result) is not np else result
        )
        if Y is None:
            kernels.fill_condensed(sides[0], metric, target.reshape(-1, shape[-1]))
        elif not fill_angles_in_float32(sides[0], sides[-1], metric, target):
            kernels.fill(sides[0], sides[-1], metric, target.reshape(-1, *shape[-2:]))
        if target is not result:
            result[...] = move(target, namespace(result))
    return result


def _overlap(a: Array, b: Array) -> bool:
    return namespace(a) is namespace(b) and bool(namespace(a).may_share_memory(a, b))


def _output(X: Array, shape: tuple[int, ...], dtype: np.dtype, out: Any) -> Array:
    if out is None:
        xp = namespace(X)
        advice = "Pass fewer rows at a time, or use nearest(), which needs no matrix."
        memory.check_free(xp, prod(shape) * dtype.itemsize, "This distance matrix", advice)
        return xp.empty_like(X, shape=shape, dtype=dtype)
    result = as_array(out)
    usable = result.flags.c_contiguous and getattr(result.flags, "writeable", True)
    if result.shape != shape or result.dtype not in (dtype, "float64") or not usable:
        raise ValueError(f"out must be a writable C-contiguous {dtype} array of shape {shape}.")
    return result


def _float32_serves(X: Array, extent: Extent, metric: Metric, result: Array) -> bool:
    """Whether no float32 term can overflow, or underflow and lose a small distance."""
    if not metric.in_float32 or result.dtype != np.float32 or X.shape[-1] > _FLOAT32_COLUMNS:
        return False
    return bool(extent.largest.max() < 1e15 and (metric.power < 2 or extent.least.min() > 1e-11))

"""The two ways in which portable kernels compare rows: term by term, and by a matrix product."""

from collections.abc import Callable, Iterator
from functools import cache
from math import prod

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, cast, namespace
from gpuclust.formulas.operations import Operand
from gpuclust.formulas.rounding import product_error
from gpuclust.formulas.stages import Metric, Operands, Pass

LISTED_VALUE_BYTES = 12  # for rows that are copied out for `ranks`, which may widen them again

_TERM_BYTES = 32  # temporaries per term
_KNOWN_BYTES = 256  # allowed for each pair of rows, under a metric with earlier passes
_HOST_BLOCK = 1 << 20  # bytes that stay in the second-level cache


def ranks(X: Array, Y: Array, metric: Metric) -> Array:
    """The deciding values between rows (..., d) that broadcast together.

    Only the additions must go column by column. The terms are computed for as many columns at once
    as fit, which leaves a GPU one launch for each column, or two if only one column fits.
    """
    xp = namespace(X)
    shape = np.broadcast_shapes(X.shape, Y.shape)
    X = _columns_first(X, len(shape))
    Y = _columns_first(Y, len(shape))
    if not metric.earlier or len(shape) == 1:
        return _ranks_by_column(X, Y, metric)

    # Several passes take more memory than callers allow for, so they take fewer pairs at once.
    out = xp.empty(shape[:-1])
    axis = int(np.argmax(out.shape))
    length = max(out.shape[axis], 1)
    for part in memory.tiles(xp, _KNOWN_BYTES * (out.size // length), out.shape[axis]):
        within = (*[slice(None)] * axis, part)
        x, y = (side[:, *within] if side.shape[axis + 1] > 1 else side for side in (X, Y))
        out[within] = _ranks_by_column(x, y, metric)
    return out


def _ranks_by_column(X: Array, Y: Array, metric: Metric) -> Array:
    """`ranks`, for rows whose first axis runs over their columns."""
    xp = namespace(X)
    pairs = np.broadcast_shapes(X.shape[1:], Y.shape[1:])
    blocks_of_terms = _terms_on_host if xp is np else _terms_on_gpu
    known: Operand = metric.power
    for one_pass in metric.passes:
        # A single sum starts as its first term, which saves an addition.
        totals = () if metric.is_one_sum else (xp.zeros(pairs),) * one_pass.totals
        own = slice(*one_pass.columns)
        per_column = prod(pairs) * one_pass.totals
        for block in blocks_of_terms(X[own], Y[own], one_pass, known, per_column):
            for j in range(len(block[0])):
                terms = tuple(term[j] for term in block)
                totals = one_pass.combine(xp, totals, terms) if totals else terms
        known = one_pass.conclude(xp, totals, known)
    return known


def _columns_first(X: Array, ndim: int) -> Array:
    """A view with `ndim` axes, of which the first was the last."""
    return X[(None,) * (ndim - X.ndim)].transpose(ndim - 1, *range(ndim - 1))


def _terms_on_host(
    X: Array, Y: Array, one_pass: Pass, known: Operand, per_column: int
) -> Iterator[Operands]:
    dtype = "uint64" if one_pass.on_words else "float64"
    for block in memory.tiles(np, _TERM_BYTES * per_column, len(X), _HOST_BLOCK):
        # NumPy lays out a result like its operands, so this makes each column's terms contiguous.
        x = X[block].astype(dtype, order="C")
        y = Y[block].astype(dtype, order="C")
        yield one_pass.terms(np, x, y, known)


def _terms_on_gpu(
    X: Array, Y: Array, one_pass: Pass, known: Operand, per_column: int
) -> Iterator[Operands]:
    xp = namespace(X)
    if not one_pass.on_words:
        X = cast(X, "float64")
        Y = cast(Y, "float64")
    if isinstance(known, tuple):
        # Such terms add products of what is known, which one kernel would do by multiply-adds.
        for block in memory.tiles(xp, _TERM_BYTES * per_column, len(X)):
            yield one_pass.terms(xp, X[block], Y[block], known)
    else:
        for block in memory.tiles(xp, 8 * per_column, len(X)):
            yield _term_kernel(one_pass, known, xp)(X[block], Y[block])


@cache
def _term_kernel(one_pass: Pass, p: float, cupy: Namespace) -> Callable[[Array, Array], Operands]:
    """The terms as one kernel. The addition stays out, or it would become a fused multiply-add."""
    fuse = cupy.fuse(kernel_name="gpuclust_term")
    return fuse(lambda x, y: one_pass.terms(cupy, x, y, p))


def product_floors(X: Array, Y: Array) -> Array:
    """Lower bounds (n, m) on the deciding squared distances, from a float64 product."""
    squares, squared_norms = product_squares(X, Y)
    error = product_error(X.shape[1]) * squared_norms
    return namespace(squares).maximum(squares - error, 0)


def product_squares(X: Array, Y: Array) -> tuple[Array, Array]:
    """Squared distances (..., n, m) by a float64 product, and |x|^2 + |y|^2 for its error."""
    origin = Y.mean(axis=-2, keepdims=True, dtype="float64")
    X = cast(X, "float64") - origin
    Y = cast(Y, "float64") - origin
    squared_norms = (X * X).sum(axis=-1)[..., :, None] + (Y * Y).sum(axis=-1)[..., None, :]
    squares = (-2 * X) @ Y.swapaxes(-1, -2)
    squares += squared_norms
    return squares, squared_norms

"""The rows in which evidence is sought: few, dense, not wide, and free of ties."""

from functools import cached_property

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, to_host
from gpuclust.data.sampling import row_numbers, taken
from gpuclust.distance.neighbours import nearest
from gpuclust.kernels import AnyRows, SparseRows
from gpuclust.selection.evidence.islands import islands_of

MOST_ROWS = 5000
_MOST_COLUMNS = 100
_DIGITS_OF_COPIES = 9  # to which the computed coordinates of equal rows agree
_POWER_ITERATIONS = 2  # the axes need only span most of the variance


class Sketch:
    """A sample of X on the host, in which distances are nearly those of X but for their scale.

    Attributes
    ----------
    numbers : of the sampled rows in X
    exact : the rows about their mean; if they are wide, on their leading principal axes
    dithered : the same with ties broken
    """

    def __init__(self, X: Array, random: RandomState, are_columns: bool = True) -> None:
        """If X does not have the rows' own columns, its only ties are whole rows."""
        self.numbers = row_numbers(len(X), MOST_ROWS, random)
        self.exact = _narrow(taken(X, self.numbers), random)
        self.dithered = (_dithered if are_columns else _with_copies_spread)(self.exact, random)

    @cached_property
    def islands(self) -> Array:
        """The island of each sampled row."""
        return islands_of(self.dithered)


def _narrow(X: AnyRows, random: RandomState) -> Array:
    X = X.moved(np) if isinstance(X, SparseRows) else to_host(X)
    is_wide = X.shape[1] > _MOST_COLUMNS
    if isinstance(X, SparseRows) and is_wide:
        from scipy.sparse import csr_array  # which is installed, since the caller used it

        values = _of_unit_scale(X.values.astype("float64"))
        return _on_principal_axes(csr_array((values, X.columns, X.starts), X.shape), random)
    rows = (X.dense() if isinstance(X, SparseRows) else X).astype("float64")
    rows = _of_unit_scale(rows - rows.mean(axis=0))
    return _on_principal_axes(rows, random) if is_wide else rows


def _of_unit_scale(values: Array) -> Array:
    """So that no product of them overflows."""
    return values / (np.abs(values).max(initial=0) or 1)


def _on_principal_axes(X: Array, random: RandomState) -> Array:
    """Coordinates on the leading principal axes, by subspace iteration. X may be SciPy's."""

    def times_gram(vectors: Array) -> Array:
        """The product with the Gram matrix of the centred rows, which is never formed."""
        product = X @ (X.T @ (vectors - vectors.mean(axis=0)))
        return product - product.mean(axis=0)

    n = X.shape[0]
    basis = random.normal(size=(n, min(n, _MOST_COLUMNS)))
    for _ in range(_POWER_ITERATIONS):
        basis, _ = np.linalg.qr(times_gram(basis))
    variances, axes = np.linalg.eigh(basis.T @ times_gram(basis))
    return basis @ axes * np.sqrt(np.maximum(variances, 0))


def _dithered(X: Array, random: RandomState) -> Array:
    """Spread each repeated value evenly over a step, its distance to the nearest other value.

    The space between the answers 3 and 4 of a scale would otherwise pass for a gap between groups.
    """
    result = X.copy()
    has_ties = (np.diff(np.sort(X, axis=0), axis=0) == 0).any(axis=0)
    for j in np.flatnonzero(has_ties):
        values, places, counts = np.unique(X[:, j], return_inverse=True, return_counts=True)
        if len(values) > 1:
            gaps = np.diff(values, prepend=-np.inf, append=np.inf)
            steps = np.minimum(gaps[:-1], gaps[1:]) * (counts > 1)
            result[:, j] += steps[places] * random.uniform(-0.5, 0.5, len(X))
    return result


def _with_copies_spread(X: Array, random: RandomState) -> Array:
    """Blur each repeated row by half its distance to the nearest other row.

    The steps between rows may lie in any direction, and a Gaussian of that width fills them all.
    """
    rounded = X.round(_DIGITS_OF_COPIES) + 0.0  # which turns -0 into 0
    _, firsts, places, counts = np.unique(
        rounded, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    if len(firsts) in (1, len(X)):
        return X
    _, steps = nearest(X[firsts], backend="numpy")
    steps[counts == 1] = 0
    return X + steps[places.ravel()] * random.normal(scale=0.5, size=X.shape)

"""The steps of a Lloyd iteration that touch only the centres."""

import numpy as np

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.words import join_words


def divide_sums(rows: Array, weights: Array, dtype: np.dtype) -> Array:
    """Float64 means (s, k, d), rounded to `dtype`, and 0 where there is no weight.

    `rows` (s, k, words, d) and `weights` (s, k, words, 1) are words; the latter may be integers.
    Dividing word by word keeps the mean of equal rows exact.
    """
    totals = join_words(weights)[:, :, None]
    means = join_words(rows / (totals + (totals == 0)))
    return means.astype(dtype, copy=False).astype("float64", copy=False)


def headway(new: Array, centres: Array, previous: Array, counts: Array, moved: Array) -> Array:
    """What Lloyd's loop must know of each set, as one float64 array (4, s).

    Its lines are `moved`; how many of `counts` (s, k) are not 0; the squared length of the step
    from `centres` to `new`; and that step's inner product with the one from `previous` to `new`.
    """
    step = new - centres
    products = ((step * other).sum(axis=(1, 2)) for other in (step, new - previous))
    return namespace(new).stack([moved, (counts > 0).sum(axis=1), *products], dtype="float64")

"""`deduplicate`: one row for each group of near copies, in memory that is linear in the rows.

Given the pairs within the radius, one pass over them settles every row. But a million copies make
half a million million pairs. So a search may list only a few pairs for each row, and rows with more
are cut in two. The first half is settled, its kept rows claim what they can of the second half, and
only the rest of that is searched. Copies thus leave after meeting one of their kind.
"""

import numpy as np
from numpy.typing import ArrayLike

from gpuclust import kernels
from gpuclust.backend.arrays import Array, like, move, namespace, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.distance import tuning
from gpuclust.distance.rows import PreparedRows, read_rows
from gpuclust.distance.within import RadiusSearch, check_radius
from gpuclust.formulas.metrics import NAMES


@beside_the_data
def deduplicate(
    X: ArrayLike,
    *,
    radius: float,
    metric: str = "euclidean",
    backend: str = "auto",
    **options: object,
) -> Array:
    """For each row, the first kept row within `radius` of it, or itself if it is kept.

    Rows are taken in order, and a row is kept unless an earlier kept row lies within the radius.
    So no two kept rows are that near, and every other row is that near to its kept one. Memory is
    linear in the rows, however many are alike.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The rows. Put first those that you would rather keep.
    radius : float
        The largest distance between duplicates, which is included. With 0, only copies are.
    metric : str, default "euclidean"
        One of those that `cdist` lists. SciPy's other metrics and functions are not taken.
    backend : {"auto", "numpy", "cupy"}, default "auto"
        Where to compute. "auto" takes the GPU for data that is on it, and for large jobs.
    **options
        `p` for "minkowski".

    Returns
    -------
    int64 array of shape (n,)
        Row numbers, as the same kind of array as `X`. The kept rows are those whose entry is their
        own number.

    See Also
    --------
    pairs_within : All the pairs within a radius.

    Examples
    --------
    Row 1 is a duplicate of row 0. Row 2 is near only to row 1, which was not kept.

    >>> import numpy as np
    >>> from gpuclust import deduplicate
    >>> X = np.array([[0.0], [0.8], [1.6], [0.1]])
    >>> first = deduplicate(X, radius=1)
    >>> first.tolist()
    [0, 0, 2, 0]
    >>> X[first == np.arange(len(X))].tolist()
    [[0.0], [1.6]]
    """
    radius = check_radius(radius)
    rows = read_rows([X], metric, options)
    if rows.metric is None:
        raise ValueError(f"deduplicate takes the metrics {', '.join(NAMES)}, and no option but p.")
    n = len(rows.X)
    with running_on(backend, rows.X, rows.work(n * (n - 1) // 2)) as xp:
        deduplication = _Deduplication(rows.prepared(xp), radius)
        deduplication.settle(np.arange(n))
        return like(deduplication.first, X)


class _Deduplication:
    """Its methods take rising row numbers, on the host."""

    def __init__(self, prepared: PreparedRows, radius: float) -> None:
        self._X = prepared.sides[0]
        self._search = RadiusSearch(prepared, radius)
        self.first = np.arange(len(self._X))  # each row is kept until another claims it

    def settle(self, rows: Array) -> None:
        """Deduplicate some rows, of which none is near an earlier kept row."""
        if len(rows) < 2:
            return
        found = self._pairs(rows, None)
        if found is not None:
            _claim_in_order(*found, self.first)
            return
        earlier, later = np.array_split(rows, 2)
        self.settle(earlier)
        self._claim(self._unclaimed(earlier), later)
        self.settle(self._unclaimed(later))

    def _claim(self, kept: Array, rows: Array) -> None:
        """Give each of `rows` to the first of some earlier `kept` rows that is near it."""
        found = self._pairs(kept, rows)
        if found is not None:
            _claim_in_order(*found, self.first)
            return
        for half in np.array_split(rows, 2):
            self._claim(kept, half)

    def _unclaimed(self, rows: Array) -> Array:
        return rows[self.first[rows] == rows]

    def _pairs(self, rows: Array, others: Array | None) -> tuple[Array, Array] | None:
        """The row numbers of the pairs within the radius, or None if there are too many."""
        if others is None:
            others = rows
            found = self._search.pairs(self._taken(rows), None, _most_pairs(len(rows)))
        else:
            most = _most_pairs(len(rows) + len(others))
            found = self._search.pairs(self._taken(rows), self._taken(others), most)
        if found is None:
            return None
        return rows[to_host(found.i)], others[to_host(found.j)]

    def _taken(self, rows: Array) -> Array:
        """These rows of X, with no copy if they are consecutive."""
        if rows[-1] - rows[0] == len(rows) - 1:
            return self._X[int(rows[0]) : int(rows[-1]) + 1]
        return self._X.take(move(rows, namespace(self._X)), axis=0)


def _most_pairs(rows: int) -> int:
    return max(tuning.SEARCH.pairs_per_row * rows, tuning.SEARCH.pairs_of_few_rows)


@kernels.sequential
def _claim_in_order(earlier: Array, later: Array, first: Array) -> None:
    """Let kept rows claim later ones. Pairs are sorted, so a row's fate is known by its turn."""
    for pair in range(len(earlier)):
        i = earlier[pair]
        j = later[pair]
        if first[i] == i and first[j] == j:
            first[j] = i

"""Refusing rows with gaps whose distance is undefined, before any distance is computed.

Two rows need some columns in common, and for a correlation neither may be constant over those.
Counting each row's gaps clears nearly all rows. The others are compared with the distinct patterns
of gaps on the other side, by a matrix product.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, move, to_host
from gpuclust.data.checks import HasGap, refuse_non_finite
from gpuclust.data.frames import NotNumeric
from gpuclust.formulas.stages import Metric

_CELL_BYTES = 48  # of temporaries


@contextmanager
def suggesting_metrics() -> Iterator[None]:
    """Add to an error about a gap, or about a cell that is no number, the metrics that take it."""
    try:
        yield
    except HasGap as error:
        raise HasGap(
            f"{error} The metrics nan_euclidean, nan_correlation and gower allow gaps."
        ) from None
    except NotNumeric as error:
        raise NotNumeric(
            f"{error} The metric gower takes data frames with categories and dates."
        ) from None


def refuse_gaps(X: Array, name: str) -> None:
    """Refuse NaN and infinity, for a metric that allows no gaps."""
    with suggesting_metrics():
        refuse_non_finite(X, name)


def check_common_columns(sides: Sequence[Array], metric: Metric, xp: Namespace) -> None:
    """Name two rows, of X (..., n, d) and Y (..., m, d) or within X, that have no distance."""
    named = {name: to_host(side) for name, side in zip("XY", sides, strict=False)}
    for name, other_name in zip(named, reversed(named), strict=True):
        X, Y = named[name], named[other_name]
        doubtful = _doubtful_rows(X, int(np.isnan(Y).sum(axis=-1).max()), metric)
        if not doubtful.any():
            continue
        batch = np.broadcast_shapes(X.shape[:-2], Y.shape[:-2])
        X, Y = (np.broadcast_to(side, batch + side.shape[-2:]) for side in (X, Y))
        doubtful = np.broadcast_to(doubtful, X.shape[:-1])
        for table in map(tuple, np.argwhere(doubtful.any(axis=-1))):
            pair = _undefined_pair(X[table], np.flatnonzero(doubtful[table]), Y[table], metric, xp)
            if pair is not None:
                i, j = pair
                fault = _fault(X[table][i], Y[table][j], f"{i} of {name}", f"{j} of {other_name}")
                where = f" in batch {', '.join(map(str, table))}" if table else ""
                raise ValueError(
                    f"{fault}{where}, so the {metric.name} distance is undefined. Fill some gaps, "
                    "or leave out the rows that have the fewest values."
                )


def _doubtful_rows(X: Array, most_gaps: int, metric: Metric) -> Array:
    """Whether each row might have no distance from a row with so many gaps."""
    rows = X.reshape(-1, X.shape[-1])
    doubtful = np.empty(len(rows), bool)
    for tile in memory.tiles(np, _CELL_BYTES * rows.shape[1], len(rows)):
        surely_shared = (~np.isnan(rows[tile])).sum(axis=1) - most_gaps
        doubtful[tile] = surely_shared < _columns_enough(rows[tile], metric)
    return doubtful.reshape(X.shape[:-1])


def _columns_enough(X: Array, metric: Metric) -> Array | int:
    """With so many columns in common, whichever they are, a row's distance is defined."""
    if metric.undefined_for != "constant":
        return metric.least_common
    _, repeats = _sorted_with_repeats(X)
    return repeats.max(axis=1) + 1


def _sorted_with_repeats(X: Array) -> tuple[Array, Array]:
    """Each row sorted, and for each of its values how often it has occurred so far."""
    rising = np.sort(X, axis=1)
    places = np.arange(X.shape[1], dtype="int32")
    starts = np.zeros(X.shape, "int32")
    np.multiply(rising[:, 1:] != rising[:, :-1], places[1:], out=starts[:, 1:])
    return rising, places + 1 - np.maximum.accumulate(starts, axis=1)


class _Patterns:
    """The distinct sets of columns that some rows have."""

    def __init__(self, Y: Array, xp: Namespace) -> None:
        present = ~np.isnan(Y)
        packed = np.packbits(present, axis=1)
        _, self._first_rows = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
        self._present = present[self._first_rows]
        self._in_all = self._present.all(axis=0)
        self._sizes = self._present.sum(axis=1)
        self._xp = xp

    def least_shared(self, sets: Array, enough: Array | int) -> Array:
        """The fewest columns that each set shares with a pattern, or `enough` if that is fewer."""
        xp = self._xp
        d = sets.shape[1]
        least = np.full(len(sets), enough)
        (unsure,) = np.nonzero((sets & self._in_all).sum(axis=1) < least)
        if len(unsure) == 0:
            return least
        most_missed = (d - sets[unsure].sum(axis=1) + least[unsure]).max()
        small_patterns = np.flatnonzero(self._sizes < most_missed)
        flags = move(sets[unsure].astype("float32"), xp)
        for tile in memory.tiles(xp, 4 * (len(flags) + d), len(small_patterns)):
            patterns = move(self._present[small_patterns[tile]].astype("float32"), xp)
            shared = to_host((patterns @ flags.T).min(axis=0))
            least[unsure] = np.minimum(least[unsure], shared)
        return least

    def row_sharing_least(self, columns: Array) -> int:
        shared = (self._present & columns).sum(axis=1)
        return int(self._first_rows[shared == shared.min()].min())


def _undefined_pair(
    X: Array, doubtful: Array, Y: Array, metric: Metric, xp: Namespace
) -> tuple[int, int] | None:
    """One of the `doubtful` rows of X, and a row of Y from which it has no distance."""
    patterns = _Patterns(Y, xp)
    for tile in memory.tiles(np, _CELL_BYTES * X.shape[1], len(doubtful)):
        numbers = doubtful[tile]
        rows = X[numbers]
        present = ~np.isnan(rows)
        shared = patterns.least_shared(present, _columns_enough(rows, metric))
        if shared.min() < metric.least_common:
            i = shared.argmin()
            return int(numbers[i]), patterns.row_sharing_least(present[i])
        if metric.undefined_for == "constant" and (pair := _constant_pair(rows, shared, patterns)):
            return int(numbers[pair[0]]), pair[1]
    return None


def _constant_pair(X: Array, least_shared: Array, patterns: _Patterns) -> tuple[int, int] | None:
    """A row of X, and a row of the other side over whose columns it is constant.

    It then has one value in all the shared columns, and so at least `least_shared` times. And the
    other row has none of the columns in which it has another value.
    """
    rising, repeats = _sorted_with_repeats(X)
    owners, places = np.nonzero(repeats == least_shared[:, None])
    for tile in memory.tiles(np, _CELL_BYTES * X.shape[1], len(owners)):
        rows = X[owners[tile]]
        others = ~np.isnan(rows) & (rows != rising[owners[tile], places[tile], None])
        shared = patterns.least_shared(others, enough=1)
        if shared.min() == 0:
            i = shared.argmin()
            return int(owners[tile][i]), patterns.row_sharing_least(others[i])
    return None


def _fault(x: Array, y: Array, x_name: str, y_name: str) -> str:
    """Why these rows have no distance."""
    shared = ~np.isnan(x) & ~np.isnan(y)
    for row, name in ((x, x_name), (y, y_name)):
        values = row[~np.isnan(row)]
        if len(values) == 0:
            return f"Row {name} has only gaps"
        if shared.any() and values.min() == values.max():  # only a correlation fails then
            return f"Row {name} {'is constant' if len(values) > 1 else 'has only one value'}"
    if shared.sum() < 2:
        amount = "only one column" if shared.any() else "no column"
        return f"Row {x_name} and row {y_name} have {amount} in common"
    return f"Row {x_name} is constant in the {shared.sum()} columns that row {y_name} has too"

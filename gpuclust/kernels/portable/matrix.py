"""The kernels of a stored matrix. These update the whole matrix at each merge, and log nothing."""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.portable.distances import condensed_index
from gpuclust.kernels.portable.pointers import stale_clusters
from gpuclust.kernels.records import Pointers, StoredMatrix


def expand(condensed: Array, out: Array) -> None:
    """Write a condensed matrix into the square float64 `out`, but for its diagonal."""
    xp = namespace(out)
    n = len(out)
    j = xp.arange(n)
    for tile in memory.tiles(xp, 40 * n, n):
        i = j[tile, None]
        place = condensed_index(n, xp.minimum(i, j), xp.maximum(i, j))
        out[tile] = condensed[xp.maximum(place, 0)]


def row_minima(
    matrix: StoredMatrix, method: Linkage, rows: Array, group: Array | None = None
) -> tuple[Array, Array]:
    """The first least column of each of these distinct rows, and its value.

    With `group`, which numbers each cluster's, columns in a row's own group do not count.
    """
    xp = namespace(rows)
    nearest = xp.empty(len(rows), dtype="int64")
    least = xp.empty(len(rows))
    for tile in memory.tiles(xp, 20 * len(matrix.values), len(rows)):
        values = matrix.values[rows[tile]]
        if group is not None:
            values = xp.where(group[rows[tile]][:, None] == group, xp.inf, values)
        nearest[tile] = values.argmin(axis=1)
        least[tile] = values[xp.arange(len(values)), nearest[tile]]
    return nearest, least


def point_to_minima(
    matrix: StoredMatrix, method: Linkage, pointers: Pointers, live: Array, limit: Array
) -> None:
    """Point each of the `stale_clusters` at the first least column of its row."""
    stale = stale_clusters(pointers, live, limit)
    pointers.nearest[stale], pointers.cost[stale] = row_minima(matrix, method, stale)


def merge_rows(matrix: StoredMatrix, method: Linkage, kept: Array, gone: Array, h: Array) -> None:
    """Merge each cluster `gone[i]` into `kept[i]`, at distance `h[i]`. No cluster appears twice."""
    xp = namespace(kept)
    values = matrix.values
    weights = matrix.weights
    for tile in memory.tiles(xp, 48 * len(values), len(kept)):
        a = kept[tile]
        b = gone[tile]
        height = h[tile]
        wa = weights[a]
        wb = weights[b]
        rows = method.update(
            xp, values[a], values[b], height[:, None], wa[:, None], wb[:, None], weights
        )
        # The new clusters' distances to each other need the merges of their columns too.
        rows[:, a] = method.update(xp, rows[:, a], rows[:, b], height, wa, wb, (wa + wb)[:, None])
        rows[:, b] = xp.inf
        values[:, a] = rows.T
        values[:, b] = xp.inf
        values[a] = rows
        weights[a] = wa + wb


def submatrix(matrix: StoredMatrix, method: Linkage, clusters: Array) -> Array:
    """The current distances among these distinct clusters, as a new square array."""
    return matrix.values[clusters[:, None], clusters]

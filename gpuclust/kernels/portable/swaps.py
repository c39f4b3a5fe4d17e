"""What rows would cost if a candidate took the place of a medoid."""

from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.by_label import add_by_label
from gpuclust.kernels.records import ServedRows


def add_swap_costs(distances: Array, rows: ServedRows, costs: Array) -> None:
    """Add to `costs` (k + 1, c), given the float64 `distances` (r, c) from rows to candidates.

    The last line gets what the rows would cost if a candidate joined the k medoids. Line m gets
    how much more the rows of medoid m would cost if it then left. A negative weight takes a row
    out again. The terms may be added in any order, and rows in order of label are the quickest.
    """
    xp = namespace(distances)
    c = distances.shape[1]
    weights = rows.weights[:, None]
    with_own_medoid = xp.minimum(distances, rows.nearest[:, None])
    without_it = xp.minimum(distances, rows.second[:, None])
    extra = (without_it - with_own_medoid) * weights
    cells = rows.labels[:, None].astype("int64") * c + xp.arange(c)
    costs += add_by_label(extra.ravel(), cells.ravel(), costs.size).reshape(costs.shape)
    costs[-1] += (with_own_medoid * weights).sum(axis=0)

"""Spatial pruning: rows in k-d order, cut into leaves that a search skips by bounding box."""

from math import ceil, log, prod

from gpuclust import kernels
from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.metrics import Metric, between_boxes
from gpuclust.kernels.records import Plan, Points

LEAF = 128
_MOST_FAN = 10  # wider splits take fewer sorts, but leave thinner boxes
_REACH = {1: 3, 2: 12, 3: 32, 4: 72, 5: 128, 6: 200}  # leaves that usually surround one, by columns


def first_reach(m: int, d: int, metric: Metric) -> int | None:
    """How many leaves a first search should visit, or None if pruning would not pay."""
    reach = _REACH.get(d)
    return reach if reach and metric.power and m >= 2 * reach * LEAF else None


def kd_order(X: Array) -> Array:
    """An order of the rows in which each run of `LEAF` is compact."""
    xp, (n, d) = namespace(X), X.shape
    fans = _fans(-(-n // LEAF), d)
    order = xp.arange(prod(fans) * LEAF)
    columns = xp.empty((d, len(order)))
    columns[:, :n], columns[:, n:] = X.T, X[-1:].T
    cells = 1
    for fan in fans:
        cube = columns.reshape(d, cells, -1)
        low, cell = cube.min(axis=2), xp.arange(cells)
        width = cube.max(axis=2) - low
        axis = width.argmax(axis=0)
        along = cube[axis, cell] - low[axis, cell][:, None]
        along /= xp.maximum(width[axis, cell], 1e-300)[:, None]
        # Sorting a coordinate's bits joined to its position is several times faster than argsort.
        keys = along.astype("float32").reshape(-1).view("int32").astype("int64")
        keys[n:] = 2**31 - 1  # the padding stays last
        keys = (keys << 32 | xp.arange(len(order))).reshape(cells, -1)
        keys.sort(axis=1)
        moved = keys.reshape(-1) & (2**32 - 1)
        order, columns, cells = order.take(moved), columns.take(moved, axis=1), cells * fan
    return order[:n]


def _fans(leaves: int, d: int) -> list[int]:
    """Splits per level, on as many levels as let each column be split equally often."""
    fans: list[int] = []
    for level in range(d * max(1, ceil(log(leaves) / log(_MOST_FAN) / d)) if d > 1 else 1, 0, -1):
        left = leaves / prod(fans)
        fans.append(round(left ** (1 / level)) if level > 1 else ceil(left))
    return fans


class Leaves:
    """Bounding boxes over rows that are in k-d order."""

    def __init__(self, rows: Array, metric: Metric) -> None:
        self._metric = between_boxes(metric)
        cube = _by_leaf(rows.T)
        low, high = cube.min(axis=2).T, cube.max(axis=2).T
        xp = namespace(rows)
        self._asking = xp.ascontiguousarray(xp.concatenate([high, -low], axis=1))
        self._asked = xp.ascontiguousarray(xp.concatenate([low, -high], axis=1))

    def plan(
        self, points: Points, queries: Array, reach: int, among: "Leaves | None" = None
    ) -> tuple[Plan, Array]:
        """A plan for these rising row numbers, and per query a floor on the costs it leaves out.

        The search is among these same rows, or `among` others that have no optional fields.
        """
        xp, home = namespace(queries), queries // LEAF
        (starts,) = xp.nonzero(home[1:] != home[:-1])
        bounds = xp.concatenate([xp.zeros(1, "int64"), starts + 1, xp.full(1, len(home), "int64")])
        asking, boxes = self._boxes(points)
        boxes = boxes if among is None else Points(among._asked)
        asking = asking.take(home[bounds[:-1]])
        leaves, floors = kernels.best_columns(asking, boxes, self._metric, reach + 1)
        plan = Plan(bounds, leaves[:, :-1].copy(), floors[:, :-1].copy(), LEAF)
        run = xp.zeros(len(self._asked), "int64")
        run[home[bounds[:-1]]] = xp.arange(len(floors))
        return plan, floors[:, -1][run][home]

    def _boxes(self, points: Points) -> tuple[Points, Points]:
        """The leaves as queries and as columns, with costs that bound those of their rows."""
        xp, groups, shape = namespace(points.rows), [None, None], [None, None]
        if points.spread is not None:
            shape = [_by_leaf(points.spread).min(axis=1), _by_leaf(points.lightness).max(axis=1)]
        if points.group is not None:  # only leaves that lie wholly in one group exclude each other
            low, high = _by_leaf(points.group).min(axis=1), _by_leaf(points.group).max(axis=1)
            groups = [xp.where(low == high, low, mixed).astype("int32") for mixed in (-1, -2)]
        return Points(self._asking, groups[0], *shape), Points(self._asked, groups[1], *shape)


def _by_leaf(values: Array) -> Array:
    """(..., n) as (..., leaves, LEAF), repeating the last entry to fill the last leaf."""
    xp, n = namespace(values), values.shape[-1]
    padded = xp.empty((*values.shape[:-1], -(-n // LEAF) * LEAF), values.dtype)
    padded[..., :n], padded[..., n:] = values, values[..., -1:]
    return padded.reshape(*values.shape[:-1], -1, LEAF)

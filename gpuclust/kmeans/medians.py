"""Each cluster's weighted median, column by column."""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, cast, move, namespace, to_host
from gpuclust.data.sources import Block, RowSource
from gpuclust.data.stacks import as_one_problem

_TOLERANCE = 1e-12  # a cumulative weight this near to half of the total is half of it


def medians(source: RowSource, old: Array) -> Array:
    """The medians for the labels that the rows hold, and `old` (s, k, d) for an empty cluster."""
    if not source.in_one_block:
        raise ValueError("metric='cityblock' takes medians, which need X as one array in memory.")
    return source.sum(_medians, old)


def _medians(block: Block, old: Array) -> Array:
    joined = as_one_problem(block, block.state.labels, old)
    return _medians_by_label(*joined, is_stack=block.X.ndim == 3).reshape(old.shape)


def _medians_by_label(block: Block, all_labels: Array, old: Array, is_stack: bool) -> Array:
    xp = block.xp
    n, d = block.X.shape
    k = old.shape[1]
    if not block.state.column_order.size:
        block.state.column_order = xp.argsort(block.X.T, axis=1, kind="stable").astype("int32")
    key_type = "int32" if k * n < 2**31 else "int64"
    found = old.copy()
    for s, labels in enumerate(all_labels):
        counts = xp.zeros(k, "int64")
        xp.add.at(counts, labels, 1)
        for part in memory.tiles(xp, 32 * n, d):
            order = block.state.column_order[part]
            # A key is a row's label and then its rank in the column, so one sort orders by both.
            keys = labels.take(order).astype(key_type, copy=False) * n
            keys += xp.arange(n, dtype=key_type)
            keys.sort(axis=1)
            lower, upper = _middle_places(block.weights, order, keys, counts, is_stack)
            columns = block.X[:, part]
            middle = _values_at(lower, columns, order, keys)
            middle += _values_at(upper, columns, order, keys)
            found[s, :, part] = xp.where(counts[:, None] > 0, middle.T / 2, old[s, :, part])
    return found


def _values_at(places: Array, columns: Array, order: Array, keys: Array) -> Array:
    """The float64 values at `places` (columns, k) of each column's sorted `keys`."""
    n = len(columns)
    column = namespace(keys).arange(len(keys))[:, None]
    ranks = keys[column, places % n] % n  # an empty cluster's place may lie outside
    return cast(columns[order[column, ranks], column], "float64")


def _middle_places(
    weights: Array | None, order: Array, keys: Array, counts: Array, is_stack: bool
) -> tuple[Array, Array]:
    """The first places at which a cluster's cumulative weight reaches half, and passes it.

    The median is the mean of the values there. Without weights, all columns share the places.
    """
    ends = counts.cumsum()
    if weights is None:
        return (ends - counts // 2 - 1)[None], (ends - (counts + 1) // 2)[None]
    xp = namespace(weights)
    sorted_weights = weights[xp.take_along_axis(order, keys % len(weights), axis=1)]
    if is_stack:  # on a GPU, each cluster of each problem would take launches of its own
        sorted_weights = to_host(sorted_weights)
    lower, upper = namespace(sorted_weights).zeros((2, len(order), len(ends)), "int64")
    start = 0
    for c, end in enumerate(ends.tolist()):
        if end > start:
            running = sorted_weights[:, start:end].cumsum(axis=1)
            half = running[:, -1:] / 2
            lower[:, c] = start + (running >= half * (1 - _TOLERANCE)).argmax(axis=1)
            upper[:, c] = start + (running > half * (1 + _TOLERANCE)).argmax(axis=1)
        start = end
    return move(lower, xp), move(upper, xp)

"""Each cluster's weighted median, column by column."""

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, namespace
from gpuclust.data.sources import ArraySource, Block, RowSource

_HALF = 1e-12  # a cumulative weight this near to half of the total is half of it


def medians(source: RowSource, old: Array) -> Array:
    """The medians for the labels that the rows hold, and `old` (s, k, d) for an empty cluster."""
    if not isinstance(source, ArraySource) or len(source.blocks) > 1:
        raise ValueError("metric='cityblock' takes medians, which need X as one array in memory.")
    return _medians(source.blocks[0], old)


def _medians(block: Block, old: Array) -> Array:
    xp, (n, d), found = namespace(old), block.X.shape, old.copy()
    if not block.state.column_order.size:
        block.state.column_order = xp.argsort(block.X.T, axis=1, kind="stable").astype("int32")
    k, wide = old.shape[1], "int32" if old.shape[1] * n < 2**31 else "int64"
    for s, labels in enumerate(block.state.labels):
        counts = xp.bincount(labels, minlength=k)
        ends = counts.cumsum()
        for part in memory.tiles(xp, 32 * n, d):
            order = block.state.column_order[part]
            keys = labels.take(order).astype(wide, copy=False) * n + xp.arange(n, dtype=wide)
            keys.sort(axis=1)  # by cluster, then by value
            if block.weights is None:
                middle = (ends - counts // 2 - 1)[None], (ends - (counts + 1) // 2)[None]
            else:
                middle = _weighted_middle(block.weights, order, keys % n, ends)
            column = xp.arange(part.start, part.stop)[:, None]
            line = column - part.start
            low, high = (block.X[order[line, keys[line, at % n] % n], column] for at in middle)
            centre = (low.astype("float64") + high).T / 2
            found[s, :, part] = xp.where(counts[:, None] > 0, centre, old[s, :, part])
    return found


def _weighted_middle(
    weights: Array, order: Array, ranks: Array, ends: Array
) -> tuple[Array, Array]:
    """The first places at which a cluster's cumulative weight reaches half, and passes it."""
    xp = namespace(weights)
    low, high = xp.zeros((2, len(order), len(ends)), "int64")
    sorted_weights, start = weights[xp.take_along_axis(order, ranks, axis=1)], 0
    for c, end in enumerate(ends.tolist()):
        if end > start:
            running = sorted_weights[:, start:end].cumsum(axis=1)
            half = running[:, -1:] / 2
            low[:, c] = start + (running >= half * (1 - _HALF)).argmax(axis=1)
            high[:, c] = start + (running > half * (1 + _HALF)).argmax(axis=1)
        start = end
    return low, high

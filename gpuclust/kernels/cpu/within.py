"""The pairs up to a rank: by comparing all rows, by a screen in integers, or by a tree of boxes."""

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, framed_radius
from gpuclust.kernels.cpu import integer_rows
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.boxes import BoxTree, bound_boxes, box_tree
from gpuclust.kernels.cpu.distances import metric_token, pair_cost, pair_ranks
from gpuclust.kernels.cpu.halting import is_halted
from gpuclust.kernels.cpu.integer_rows import load_queries, screen_sweep
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.lists import Attributes, loop_points
from gpuclust.kernels.cpu.memory import Memory
from gpuclust.kernels.cpu.pair_lists import Task, append_pairs, gathered_keys, listed_keys
from gpuclust.kernels.cpu.tiles import (
    LANES32,
    LANES64,
    SQUARE,
    SWEEP,
    load_tile,
    new_tiles,
    swept_rows,
    tile_ranks,
)
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F32, Value
from gpuclust.kernels.portable.terms import product_floors
from gpuclust.kernels.portable.within import pair_rows
from gpuclust.kernels.records import Points

_PANEL_TILES = 8  # of queries, which share each block of columns while it is in the cache
_BLOCK_BYTES = 128 << 10
_SCREEN_FROM_COLUMNS = 8
_SCREEN_FROM_ROWS = 64  # on each side
_DECIDING_COST = 8  # of a listed pair, over that of a pair in a tile
_SAMPLED = 256  # rows of each side, which say how many columns a screen needs
_VISITED = 1000  # rows, in a typical search by boxes
_WAITING_BOXES = 128  # more than all levels of a tree can leave on a stack


def pairs_up_to(
    X: Array, Y: Array, metric: Metric, limit: float, most: int, frame: Frame | None = None
) -> Array | None:
    m, d = Y.shape
    compare = _comparing(X, Y, metric, limit)
    if frame is None or not _should_screen(X, Y):
        return gathered_keys(compare, len(X), m * pair_cost(metric, d, 8), LANES64, most)

    width = _leading_columns(X, Y, limit)
    dtype = integer_rows.integer_types(width)[0]
    columns = integer_rows.round_rows(Y, np.arange(m), width, frame, dtype)
    queries = columns
    if Y is not X:
        queries = integer_rows.round_rows(X, np.arange(len(X)), width, frame, dtype)
    radius = np.float32(framed_radius(limit, d, frame))

    def screen(halt: Array, start: int, stop: int, most: int) -> Array | None:
        panel = integer_rows.new_panel(queries, _PANEL_TILES)
        arguments = queries, columns, Y is X, radius, panel, start, stop, halt
        keys = listed_keys(_screen, arguments, min(most, (stop - start) * m // _DECIDING_COST))
        if keys is None:  # either the screen cannot tell these rows apart, or many are near
            return compare(halt, start, stop, most)
        return keys[: _decide(metric_token(metric), read_only(X), read_only(Y), limit, keys, halt)]

    cost = m * integer_rows.screen_cost(columns)
    return gathered_keys(screen, len(X), cost, 4 * LANES32, most)


def _should_screen(X: Array, Y: Array) -> bool:
    d = X.shape[1]
    if d < _SCREEN_FROM_COLUMNS or min(len(X), len(Y)) < _SCREEN_FROM_ROWS:
        return False
    # The rounded rows are a packed copy, which the budget need not hold.
    return memory.is_free(np, (len(X) + len(Y)) * integer_rows.rounded_bytes(d, "int16"))


def _leading_columns(X: Array, Y: Array, limit: float) -> int:
    """How many columns to screen. Under a small limit, the first few rule out nearly all pairs."""
    d = X.shape[1]
    if len(X) * len(Y) < (16 * _SAMPLED) ** 2:
        return d
    random = np.random.default_rng(0)
    some_x, some_y = (side[random.integers(len(side), size=_SAMPLED)] for side in (X, Y))

    def cycles(width: int) -> float:
        passing = (product_floors(some_x[:, :width], some_y[:, :width]) <= 1.2 * limit).mean()
        return (width + 32) / 128 + passing * (2 * d + 100)

    return min({d} | {d * eighths // 8 for eighths in (1, 2, 3, 4, 6)}, key=cycles)


def _comparing(X: Array, Y: Array, metric: Metric, limit: float) -> Task:
    shared = metric_token(metric), read_only(X), read_only(Y), Y is X, limit

    def task(halt: Array, start: int, stop: int, most: int) -> Array | None:
        tile = new_tiles((X.shape[1],), "float64")
        return listed_keys(_compare, (*shared, tile, start, stop, halt), most)

    return task


def nearby_pairs_up_to(X: Array, Y: Array, metric: Metric, limit: float, most: int) -> Array | None:
    d = Y.shape[1]
    columns = loop_points(Points(Y))
    tree = box_tree(columns)
    ends = tree.spans[:, 1].copy()
    _find_ends(tree, ends)
    shared = metric_token(metric), read_only(X), columns.rows, Y is X, limit, tree, ends

    def task(halt: Array, start: int, stop: int, most: int) -> Array | None:
        tile = new_tiles((d,), "float64")
        floors = new_tiles((SWEEP,), "float64")
        stack = np.empty(_WAITING_BOXES, "int64")
        return listed_keys(_descend, (*shared, tile, floors, stack, start, stop, halt), most)

    return gathered_keys(task, len(X), _VISITED * pair_cost(metric, d, 8), LANES64, most)


@traced
def _compare_sweep(
    metric: Specialised, limit: Value, tile: Memory, top: Value, bottom: Value,
    Y: Memory, left: Value, right: Value, upper: Value, keys: Memory, count: Value,
) -> Value:  # fmt: skip
    ranks = tile_ranks(metric, tile, Y, swept_rows(left, right), deciding=True)
    masks = [rank <= limit for rank in ranks]
    return append_pairs(masks, top, bottom, left, right, upper, keys, count)


@traced
def _screen_sweep(
    radius: Value, tile: Memory, top: Value, bottom: Value,
    columns: Memory, left: Value, right: Value, upper: Value, keys: Memory, count: Value,
) -> Value:  # fmt: skip
    radii = ops.cast(radius, F32, LANES32)
    masks = [column.may_be_within(radii) for column in screen_sweep(tile, columns, left, right)]
    return append_pairs(masks, top, bottom, left, right, upper, keys, count)


@loop
def _compare(
    metric: Array, X: Array, Y: Array, upper: bool, limit: float, tile: Array,
    start: int, stop: int, halt: Array, keys: Array, most: int,
) -> int:  # fmt: skip
    count = 0
    for top in range(start, stop, LANES64):
        load_tile(tile, X, None, top, stop, None)
        for left in range(top if upper else 0, len(Y), SWEEP):
            if count > most or is_halted(halt):
                return count
            count = _compare_sweep(
                metric, limit, tile, top, stop, Y, left, len(Y), upper, keys, count
            )
    return count


@loop
def _screen(
    queries: Array, columns: Array, upper: bool, radius: float, panel: Array,
    start: int, stop: int, halt: Array, keys: Array, most: int,
) -> int:  # fmt: skip
    """List the pairs of rounded rows that may be within the radius."""
    count = 0
    block = (_BLOCK_BYTES // (columns.shape[1] * columns.itemsize * SWEEP) + 1) * SWEEP
    for first in range(start, stop, len(panel) * LANES32):
        last = min(first + len(panel) * LANES32, stop)
        for top in range(first, last, LANES32):
            load_queries(panel[(top - first) // LANES32], queries, top, last)
        for edge in range(first if upper else 0, len(columns), block):
            if count > most or is_halted(halt):
                return count
            right = min(edge + block, len(columns))
            for top in range(first, last, LANES32):
                tile = panel[(top - first) // LANES32]
                for left in range(edge, right, SWEEP):
                    count = _screen_sweep(
                        radius, tile, top, last, columns, left, right, upper, keys, count
                    )
    return count


@loop
def _decide(metric: Array, X: Array, Y: Array, limit: float, keys: Array, halt: Array) -> int:
    """Move to the front the keys whose deciding values are within the limit, and count them."""
    count = 0
    for start in range(0, len(keys), SQUARE):
        if is_halted(halt):
            break
        count = _decide_some(metric, X, Y, limit, keys, start, count)
    return count


@traced
def _decide_some(
    metric: Specialised,
    X: Memory,
    Y: Memory,
    limit: Value,
    keys: Memory,
    start: Value,
    count: Value,
) -> Value:
    (stop,) = keys.shape
    some_keys = [keys[place] for place in swept_rows(start, stop, SQUARE)]
    i, j = zip(*map(pair_rows, some_keys), strict=True)
    ranks = pair_ranks(metric, list(map(X.part, i)), list(map(Y.part, j)))
    for lane, key in enumerate(some_keys):
        is_within = (start + lane < stop) & (ops.lane(ranks, lane) <= limit)
        with ops.when(is_within):
            keys[count] = key
        count = ops.where(is_within, count + 1, count)
    return count


@loop
def _find_ends(tree: BoxTree, ends: Array) -> None:
    """Give each box the end of its rows, which the leaves have already."""
    for box in range(tree.leaves, len(ends)):
        ends[box] = ends[tree.spans[box, 1] - 1]


@loop
def _descend(
    metric: Array, X: Array, Y: Array, upper: bool, limit: float, tree: BoxTree, ends: Array,
    tile: Array, floors: Array, stack: Array,
    start: int, stop: int, halt: Array, keys: Array, most: int,
) -> int:  # fmt: skip
    """For each tile of X, open the boxes that are within the limit of any of its rows."""
    count = 0
    plain_rows = Attributes(None, None, None)
    for top in range(start, stop, LANES64):
        load_tile(tile, X, None, top, stop, None)
        stack[0] = len(tree.spans) - 1  # the root
        waiting = 1
        while waiting > 0:
            if count > most or is_halted(halt):
                return count
            waiting -= 1
            box = stack[waiting]
            end = tree.spans[box, 1]
            for part in range(tree.spans[box, 0], end, SWEEP):
                if box < tree.leaves:
                    count = _compare_sweep(
                        metric, limit, tile, top, stop, Y, part, end, upper, keys, count
                    )
                    continue
                bound_boxes(metric, tile, plain_rows, tree.boxes, part, end, floors, 0)
                for child in range(part, min(part + SWEEP, end)):
                    stack[waiting] = child
                    is_passed = upper and ends[child] <= top
                    waiting += _any_up_to(floors, child - part, limit) & (not is_passed)
    return count


@traced
def _any_up_to(floors: Memory, slot: Value, limit: Value) -> Value:
    return ops.any_lane(floors.load(slot, LANES64) <= limit)

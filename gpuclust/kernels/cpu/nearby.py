"""Searching a tree of bounding boxes, nearest box first, for a tile of queries at once."""

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu.box_queue import NO_BOX, BoxQueue, new_box_queue, next_box, queue_box
from gpuclust.kernels.cpu.boxes import BoxTree, bound_boxes, box_tree
from gpuclust.kernels.cpu.distances import metric_token, pair_cost
from gpuclust.kernels.cpu.halting import is_halted, run_tiles
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.lists import (
    MOST_INSERTED,
    Found,
    Lists,
    LoopPoints,
    copy_lists,
    empty_lists,
    loop_points,
    new_found,
    new_lists,
    offer,
    tile_attributes,
)
from gpuclust.kernels.cpu.search import best_columns
from gpuclust.kernels.cpu.tiles import LANES64, SWEEP, load_tile, new_tiles
from gpuclust.kernels.records import Points

_VISITED = 3000  # columns, in a typical search


def best_nearby(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    if count > MOST_INSERTED:
        return best_columns(queries, columns, metric, count)
    q, d = queries.rows.shape
    specialised = metric_token(metric)
    loop_queries = loop_points(queries)
    loop_columns = loop_points(columns)
    tree = box_tree(loop_columns)
    found = new_found(q, count)

    def task(halt: Array, start: int, stop: int) -> None:
        queue = new_box_queue(tree, "float64")
        tile = new_tiles((d,), "float64")
        lists = new_lists(count, "float64")
        _descend(
            specialised, loop_queries, loop_columns, tree, start, stop,
            tile, lists, queue, found, halt,
        )  # fmt: skip

    visited = max(_VISITED, len(columns.rows) // 16)  # so that Ctrl-C is seen if pruning fails
    run_tiles(task, q, visited * pair_cost(metric, d, 8), LANES64)
    return found.columns, found.costs


@loop
def _descend(
    metric: Array,
    queries: LoopPoints[Array],
    columns: LoopPoints[Array],
    tree: BoxTree,
    start: int,
    stop: int,
    tile: Array,
    lists: Lists[Array],
    queue: BoxQueue,
    found: Found[Array],
    halt: Array,
) -> None:
    for first in range(start, stop, LANES64):
        last = min(first + LANES64, stop)
        load_tile(tile, queries.rows, None, first, last, None)
        own = tile_attributes(tile, queries.attributes, first, last)
        limit = empty_lists(lists, last - first)
        waiting = slots = 0
        box = len(tree.spans) - 1  # the root
        while box != NO_BOX:
            if is_halted(halt):
                return
            # Open the box: offer its rows to the lists, or queue its children.
            end = tree.spans[box, 1]
            for part in range(tree.spans[box, 0], end, SWEEP):
                if box < tree.leaves:
                    limit = offer(metric, tile, own, columns, part, end, lists, limit)
                    continue
                bound_boxes(metric, tile, own, tree.boxes, part, end, queue.floors, slots)
                for child in range(part, min(part + SWEEP, end)):
                    waiting = queue_box(queue, waiting, child, slots, limit)
                    slots += 1
            box, waiting = next_box(queue, waiting, limit)
        copy_lists(lists, first, last, found)

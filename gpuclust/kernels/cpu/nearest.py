"""The nearest columns of wide rows: screen in integers, and decide among the few contenders.

The columns are screened in a random order. No order of the user's can then keep a radius wide, and
the columns seen so far are a fair sample, from which the final radius can be foreseen. A radius
need only be a good guess, as an answer stands only if its farthest neighbour lies within it.
"""

from math import ceil

import numpy as np

from gpuclust.backend import memory, threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame, framed_radius
from gpuclust.kernels.cpu import integer_rows, reservoirs
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.distances import metric_token, pair_ranks
from gpuclust.kernels.cpu.halting import is_halted, run_tiles
from gpuclust.kernels.cpu.integer_rows import load_queries
from gpuclust.kernels.cpu.jit import loop, read_only
from gpuclust.kernels.cpu.lists import Found
from gpuclust.kernels.cpu.memory import Memory, first_lanes
from gpuclust.kernels.cpu.reservoirs import Reservoirs, is_open, offer_sweep, thin
from gpuclust.kernels.cpu.scattered_rows import prefetch_row
from gpuclust.kernels.cpu.tiles import LANES32, SQUARE, SWEEP, swept_rows
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import Value
from gpuclust.kernels.portable.search import take_in_rows
from gpuclust.kernels.records import Points

_PANEL_TILES = 16  # of queries, which share each block of columns while it is in the cache
_SCREENED_BYTES = 128 << 10  # of such a block of rounded columns
_DECIDED_BYTES = 384 << 10  # and of whole ones
_FIRST_THINNING = 64  # columns; the next comes after twice as many
_SPARE_ENTRIES = 512  # of a reservoir, for ties and for columns that rounding cannot tell apart
_DECIDING_BYTES = 40  # for each entry: its rank, and the temporaries of sorting
_SIGMAS = 5.5  # by which a radius allows for luck, in the sample and in the rounding
_COLUMNS_PER_NEIGHBOUR = 40  # with fewer, 8 bits add more contenders than they are worth
_LEAST_QUERIES = 32  # that repay rounding the columns


def proven_nearest(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame
) -> tuple[Array, Array]:
    q, d = queries.rows.shape
    m = len(columns.rows)
    found = Found(np.full((q, count), -1, "int32"), np.zeros((q, count)))
    if not memory.fits(np, _tile_bytes(count, m)):
        return found.columns, found.costs
    dtypes = integer_rows.integer_types(d)
    if m < _COLUMNS_PER_NEIGHBOUR * count:
        dtypes = dtypes[-1:]
    for dtype in dtypes:
        (unproven,) = np.nonzero(found.columns[:, -1] < 0)
        if len(unproven) >= _LEAST_QUERIES:
            _Search(queries, columns, metric, frame, dtype, found).answer(unproven)
    return found.columns, found.costs


def _capacity(wanted: int, m: int) -> int:
    """The entries of a reservoir."""
    return min(4 * wanted + _SPARE_ENTRIES, m)


def _tile_bytes(wanted: int, m: int) -> int:
    """The working memory for one tile of queries on each thread."""
    entries = threads.thread_count() * LANES32 * _capacity(wanted, m)
    return entries * (reservoirs.ENTRY_BYTES + _DECIDING_BYTES)


class _Search:
    """A search among columns that are rounded to one type. It writes what it proves to `found`."""

    def __init__(
        self,
        queries: Points,
        columns: Points,
        metric: Metric,
        frame: Frame,
        dtype: str,
        found: Found[Array],
    ) -> None:
        m, d = columns.rows.shape
        self._queries = queries
        self._columns = columns
        self._metric = metric
        self._frame = frame
        self._found = found
        self._order = np.random.default_rng(0).permutation(m)
        self._rounded = integer_rows.round_rows(columns.rows, self._order, d, frame, dtype)
        # A query may meet itself, which its group then excludes.
        self._wanted = min(found.columns.shape[1] + (queries.group is not None), m)

    def answer(self, asking: Array) -> None:
        """Search for the queries with these numbers."""
        m, d = self._columns.rows.shape
        dtype = self._rounded.dtype.name
        rounded = integer_rows.round_rows(self._queries.rows, asking, d, self._frame, dtype)
        most_tiles = min(_PANEL_TILES, ceil(len(asking) / LANES32))
        tiles = memory.slab_items(np, _tile_bytes(self._wanted, m), most_tiles)
        share = min(1.0, _SIGMAS / (2 * d) ** 0.5)  # of a loss, which points any way

        def task(halt: Array, start: int, stop: int) -> None:
            panel = integer_rows.new_panel(rounded, tiles)
            held = reservoirs.new_reservoirs(tiles * LANES32, _capacity(self._wanted, m))
            for first in range(start, stop, tiles * LANES32):
                part = slice(first, min(first + tiles * LANES32, stop))
                _screen(rounded[part], self._rounded, self._wanted, share, panel, held, halt)
                if not halt[0]:
                    self._decide(asking[part], held, halt)

        cost = m * integer_rows.screen_cost(rounded) + self._wanted * d
        run_tiles(task, len(asking), cost, min(tiles, 4) * LANES32)

    def _decide(self, asking: Array, held: Reservoirs[Array], halt: Array) -> None:
        """Rank the contenders in float64, and keep the answers that their radii prove."""
        X = read_only(self._queries.rows)
        Y = read_only(self._columns.rows)
        count = self._found.columns.shape[1]
        counts = held.counts[: len(asking)]
        width = max(counts.max(), count) + SQUARE
        ranks = np.full((len(asking), width), np.inf)
        listed = np.zeros(ranks.shape, "int32")
        done = np.zeros(len(asking), "int64")
        token = metric_token(self._metric)
        _rank_contenders(token, X, asking, Y, self._order, held, done, listed, ranks, halt)
        if self._queries.group is not None and self._columns.group is not None:
            ranks[self._columns.group.take(listed) == self._queries.group[asking, None]] = np.inf

        listed, ranks = _least(listed, ranks, count)
        farthest = framed_radius(ranks[:, -1], X.shape[1], self._frame)
        is_proven = (farthest <= held.radius[: len(asking)]) & (ranks[:, -1] < np.inf)
        self._found.columns[asking] = listed
        self._found.costs[asking] = ranks
        self._found.columns[asking[~is_proven], -1] = -1


def _least(listed: Array, ranks: Array, count: int) -> tuple[Array, Array]:
    """The `count` columns of least rank in each list, and those ranks. Ties go to the lowest.

    A stable sort would take ten times as long as these two.
    """
    listed, ranks = take_in_rows(ranks.argsort(axis=1), listed, ranks)
    rises = ranks[:, 1:] > ranks[:, :-1]
    (tied,) = np.nonzero(~rises[:, :count].all(axis=1))
    keys = listed[tied].astype("int64")
    keys[:, 1:] += rises[tied].cumsum(axis=1) << 32  # in front, the number of lower ranks
    keys.sort(axis=1)
    listed[tied] = keys & (2**32 - 1)
    return listed[:, :count], ranks[:, :count]


@loop
def _screen(
    queries: Array,
    columns: Array,
    wanted: int,
    share: float,
    panel: Array,
    held: Reservoirs[Array],
    halt: Array,
) -> None:
    """Fill the reservoirs of a panel of rounded queries, for their `wanted` nearest columns."""
    q = len(queries)
    m = len(columns)
    for query in range(len(held.radius)):
        held.radius[query] = np.inf if query < q else np.nan
        held.counts[query] = 0
    for first in range(0, q, LANES32):
        load_queries(panel[first // LANES32], queries, first, q)

    block = (_SCREENED_BYTES // (columns.shape[1] * columns.itemsize * SWEEP) + 1) * SWEEP
    seen = 0
    due = min(_FIRST_THINNING, m)
    while seen < m and not is_halted(halt):
        edge = min(seen + block, due)
        for first in range(0, q, LANES32):
            if is_open(held, first):
                tile = panel[first // LANES32]
                for start in range(seen, edge, SWEEP):
                    offer_sweep(tile, first, columns, start, edge, share, held)
        seen = edge
        if seen == due:
            # Barring bad luck, no more of the nearest columns than this are among those seen.
            expected = wanted * seen / m
            at_most = min(int(expected + _SIGMAS * (np.sqrt(expected) + 1)), wanted)
            for query in range(q):
                thin(held, query, at_most)
            due = min(2 * due, m)


@loop
def _rank_contenders(
    metric: Array,
    X: Array,
    asking: Array,
    Y: Array,
    order: Array,
    held: Reservoirs[Array],
    done: Array,
    listed: Array,
    ranks: Array,
    halt: Array,
) -> None:
    """Write each contender's number in Y and its deciding value, a block of columns at a time."""
    for query in range(len(asking)):
        for slot in range(held.counts[query]):
            listed[query, slot] = order[held.columns[query, slot]]
    block = _DECIDED_BYTES // (Y.shape[1] * Y.itemsize) + 1
    for edge in range(block, len(Y) + block, block):
        if is_halted(halt):
            return
        for query in range(len(asking)):
            count = held.counts[query]
            slot = done[query]
            while slot < count and held.columns[query, slot] < edge:
                _rank_some(metric, X[asking[query]], Y, listed[query], slot, count, ranks[query])
                slot += SQUARE
            done[query] = slot


@traced
def _rank_some(
    metric: Specialised,
    x: Memory,
    Y: Memory,
    listed: Memory,
    start: Value,
    stop: Value,
    out: Memory,
) -> None:
    """Rank the next `SQUARE` listed rows, and start to fetch those after them."""
    for slot in swept_rows(start + SQUARE, stop, SQUARE):
        prefetch_row(Y, listed[slot], ops.minimum(Y.shape[1], 4 * SQUARE))
    y_rows = [Y.part(listed[slot]) for slot in swept_rows(start, stop, SQUARE)]
    out.store(start, pair_ranks(metric, [x] * SQUARE, y_rows), first_lanes(stop - start, SQUARE))

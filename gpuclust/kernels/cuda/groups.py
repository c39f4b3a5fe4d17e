"""Distances between clusters. Each sum has one owner, so that it repeats its bits."""

from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.distances import fill
from gpuclust.kernels.cuda.formulas import distance_of, pool_of
from gpuclust.kernels.cuda.items import THREADS, count_up_to, own_items, programs_for
from gpuclust.kernels.cuda.launch import launch
from gpuclust.kernels.cuda.matrix import mirror
from gpuclust.kernels.cuda.pooling import Runs, pool_columns, pool_rows, pool_values
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable.distances import square_tile_side
from gpuclust.kernels.portable.trimming import pool_outer_members
from gpuclust.kernels.records import Groups

_LARGEST_TILE = 2 << 30  # bytes; larger than usual, as each tile takes seven launches
_LOW_32_BITS = tl.constexpr(2**32 - 1)


def group_members(owner: Array, method: Linkage, row_weights: Array, weights: Array) -> Groups:
    cupy = namespace(owner)
    n = len(owner)
    keys = cupy.empty(n, "int64")
    launch(_owner_keys, programs_for(n), owner, n, keys)
    keys.sort()
    groups = Groups(
        members=cupy.empty(n, "int64"),
        shares=cupy.empty(n),
        starts=cupy.empty(n, "int64"),
        sizes=cupy.empty(n, "int64"),
    )
    launch(
        _unpack_keys, programs_for(n), keys, n, np.int32(n.bit_length()), row_weights, weights,
        *groups, AVERAGES=method.averages,
    )  # fmt: skip
    return groups


class _Strip(NamedTuple):
    """Consecutive members of some clusters that are laid end to end."""

    points: Array  # (1, members, d)
    first_cluster: int
    runs: Runs


def group_fill(X: Array, metric: Metric, method: Linkage, first: Groups, second: Groups) -> Array:
    """Fill a tile of the members' distances, pool its rows, and pool the columns of that."""
    cupy = namespace(X)
    d = X.shape[1]
    out = cupy.zeros((len(first.sizes), len(second.sizes)))
    host_row_ends = to_host(first.sizes).cumsum()
    host_column_ends = host_row_ends if second is first else to_host(second.sizes).cumsum()
    ends = move(np.concatenate([host_row_ends, host_column_ends]), cupy)
    row_ends = ends[: len(first.sizes)]
    column_ends = ends[len(first.sizes) :]
    n = int(host_row_ends[-1])
    m = int(host_column_ends[-1])
    entry_bytes = X.itemsize + 8  # in the tile, and at most once more when its rows are pooled
    wanted_bytes = min(entry_bytes * (n + d) * (m + d), _LARGEST_TILE)
    entries = memory.budget(cupy, wanted_bytes) // entry_bytes
    height = min(n, square_tile_side(entries, d))
    width = height if second is first else max(entries // (height + d), 1)

    for top in range(0, n, height):
        rows = _strip(X, first, row_ends, host_row_ends, range(top, min(top + height, n)))
        for left in range(top if second is first else 0, m, width):
            if second is first and left == top:
                columns = rows  # of which `fill` computes only half
            else:
                span = range(left, min(left + width, m))
                columns = _strip(X, second, column_ends, host_column_ends, span)
            _pool_tile(metric, method, rows, columns, out)
    if second is first:
        mirror(out)
    return out


def _pool_tile(metric: Metric, method: Linkage, rows: _Strip, columns: _Strip, out: Array) -> None:
    """Pool the distances between two strips into their clusters' entries of `out`."""
    shape = (1, len(rows.runs.span), len(columns.runs.span))
    tile = namespace(out).empty(shape, "float64" if metric.on_words else rows.points.dtype)
    fill(rows.points, columns.points, metric, tile)
    by_cluster = pool_rows(method, tile[0], rows.runs)
    pool_columns(method, by_cluster, columns.runs, out, rows.first_cluster, columns.first_cluster)


def _strip(X: Array, groups: Groups, ends: Array, host_ends: Array, span: range) -> _Strip:
    """The members in a `span` of all of them. Cluster c's run ends at `ends[c]`."""
    cupy = namespace(X)
    d = X.shape[1]
    lowest, highest = host_ends.searchsorted([span.start, span.stop - 1], side="right").tolist()
    own = slice(lowest, highest + 1)
    count = highest + 1 - lowest
    rows = cupy.empty((1, len(span), d), X.dtype)
    shares = cupy.empty(len(span))
    launch(
        _gather_members, programs_for(len(span) * d), X, d, groups.members, groups.shares,
        groups.starts[own], groups.sizes[own], ends[own], count, np.int32(count.bit_length()),
        span.start, len(span), rows, shares,
    )  # fmt: skip
    return _Strip(rows, lowest, Runs(ends[own], groups.sizes[own], shares, span))


def group_pairs(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    return pool_outer_members(_pool_all_members, X, metric, method, groups, i, j)


def _pool_all_members(
    X: Array, metric: Metric, method: Linkage, groups: Groups, i: Array, j: Array
) -> Array:
    """A thread takes one member of cluster i against all of j. Then each pair's are pooled."""
    cupy = namespace(X)
    pairs = j.size
    out = cupy.empty(j.shape)
    if not pairs:
        return out
    sizes = cupy.empty(pairs, "int64")
    launch(_start_pairs, programs_for(pairs), groups.sizes, i, j, j.shape[1], pairs, sizes, out)
    ends = sizes.cumsum()
    # Reading the true number of threads would be a wait. Those beyond it do nothing.
    most_threads = len(groups.members) * j.shape[1]
    for tile in memory.tiles(cupy, 8, most_threads):
        span = range(tile.start, tile.stop)
        by_member = cupy.empty(len(span))
        launch(
            _pool_per_member, programs_for(len(span)), X, np.int32(X.shape[1]), *groups,
            i, j, j.shape[1], ends, pairs, np.int32(pairs.bit_length()),
            span.start, len(span), by_member,
            registers=96, POOL=pool_of(method), **distance_of(metric),
        )  # fmt: skip
        pool_values(method, by_member, Runs(ends, sizes, None, span), out)
    return out


@triton.jit
def _owner_keys(owner: tl.tensor, n: tl.tensor, keys: tl.tensor) -> None:
    row = own_items()
    cluster = tl.load(owner + row, mask=row < n).to(tl.int64)
    tl.store(keys + row, (cluster << 32) | row, mask=row < n)


@triton.jit
def _unpack_keys(
    keys: tl.tensor, n: tl.tensor, n_bits: tl.tensor, row_weights: tl.tensor, weights: tl.tensor,
    members: tl.tensor, shares: tl.tensor, starts: tl.tensor, sizes: tl.tensor,
    AVERAGES: tl.constexpr,
) -> None:  # fmt: skip
    """Thread t unpacks the sorted key at place t, and finds the run of cluster t."""
    t = own_items()
    present = t < n
    key = tl.load(keys + t, mask=present)
    row = key & _LOW_32_BITS
    tl.store(members + t, row, mask=present)
    if AVERAGES:
        share = tl.load(row_weights + row, mask=present) / tl.load(weights + (key >> 32), present)
        tl.store(shares + t, share, mask=present)
    else:
        tl.store(shares + t, 1.0, mask=present)
    start = count_up_to(keys, n, n_bits, (t << 32) - 1)
    stop = count_up_to(keys, n, n_bits, (t << 32) | _LOW_32_BITS)
    tl.store(starts + t, start, mask=present)
    tl.store(sizes + t, stop - start, mask=present)


@triton.jit
def _gather_members(
    X: tl.tensor, d: tl.tensor, members: tl.tensor, shares: tl.tensor,
    starts: tl.tensor, sizes: tl.tensor, ends: tl.tensor, clusters: tl.tensor,
    clusters_bits: tl.tensor, first: tl.tensor, count: tl.tensor,
    rows: tl.tensor, row_shares: tl.tensor,
) -> None:  # fmt: skip
    """Each thread copies one coordinate of the `count` members from number `first` on."""
    entry = own_items()
    place = entry // d
    column = entry - place * d
    present = place < count
    cluster = count_up_to(ends, clusters, clusters_bits, first + place)
    run_end = tl.load(starts + cluster, mask=present) + tl.load(sizes + cluster, mask=present)
    member = run_end - (tl.load(ends + cluster, mask=present) - (first + place))
    row = tl.load(members + member, mask=present)
    tl.store(rows + entry, tl.load(X + row * d + column, mask=present), mask=present)
    is_first = present & (column == 0)
    tl.store(row_shares + place, tl.load(shares + member, mask=is_first), mask=is_first)


@triton.jit
def _start_pairs(
    sizes: tl.tensor, i: tl.tensor, j: tl.tensor, each: tl.tensor, pairs: tl.tensor,
    pair_sizes: tl.tensor, out: tl.tensor,
) -> None:  # fmt: skip
    """How many threads each pair needs, and the value that its pool starts from."""
    pair = own_items()
    is_listed = tl.load(j + pair, mask=pair < pairs, other=-1) >= 0
    cluster = tl.load(i + pair // each, mask=is_listed)
    tl.store(pair_sizes + pair, tl.load(sizes + cluster, mask=is_listed, other=0), pair < pairs)
    tl.store(out + pair, tl.where(is_listed, 0.0, INF), mask=pair < pairs)


@triton.jit
def _pool_per_member(
    X: tl.tensor, d: tl.tensor,
    members: tl.tensor, shares: tl.tensor, starts: tl.tensor, sizes: tl.tensor,
    i: tl.tensor, j: tl.tensor, each: tl.tensor,
    ends: tl.tensor, pairs: tl.tensor, pairs_bits: tl.tensor,
    first: tl.tensor, count: tl.tensor, by_member: tl.tensor,
    POOL: tl.constexpr, ADD: tl.constexpr, RANK: tl.constexpr, FINISH: tl.constexpr,
) -> None:  # fmt: skip
    """Pool the distances from one member of a pair's first cluster to all of its second."""
    count = tl.minimum(count, tl.load(ends + pairs - 1) - first)
    if tl.program_id(0).to(tl.int64) * THREADS >= count:
        return
    places = own_items()
    number = first + tl.minimum(places, count - 1)
    pair = count_up_to(ends, pairs, pairs_bits, number)
    own_cluster = tl.load(i + pair // each)
    own = tl.load(starts + own_cluster) + (tl.load(ends + pair) - 1 - number)
    x = X + tl.load(members + own) * d

    other_cluster = tl.load(j + pair)
    start = tl.load(starts + other_cluster)
    size = tl.load(sizes + other_cluster)
    total = tl.zeros((THREADS,), tl.float64)
    for member in range(tl.max(size)):
        present = member < size
        other = start + tl.minimum(size - 1, member)
        y = X + tl.load(members + other) * d
        rank = tiles.ranks(tl.zeros_like(total), x, 1, y, 1, d, present, ADD, RANK)
        shared = FINISH(rank, d.to(tl.float64)) * tl.load(shares + other)
        total = POOL(total, tl.where(present, shared, 0.0))
    tl.store(by_member + places, total * tl.load(shares + own), mask=places < count)

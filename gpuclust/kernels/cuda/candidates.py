"""Reading and joining candidate lists. A tile holds a few whole lists, one to a row.

Nothing is sorted: each entry is compared with the others of its list. Costs are compared by their
bits, which are in the same order, as consumer cards are slow at float64.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import TIE, Linkage, merged_radius
from gpuclust.kernels import records
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.formulas import update_of
from gpuclust.kernels.cuda.items import THREADS, own_items, programs_for
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.cuda.settings import LONGEST_LIST, next_power_of_two
from gpuclust.kernels.cuda.tiles import INF, INF_BITS, NO_ID
from gpuclust.kernels.portable import candidates as portable
from gpuclust.kernels.records import CandidateLists, Merges, Pointers, Shortlist

_SCANNED = tl.constexpr(256)  # costs of one row that a warp looks through at once

_READ = tl.constexpr(records.READ)
_EXHAUSTED = tl.constexpr(records.EXHAUSTED)
_JOINED = tl.constexpr(records.JOINED)
_OVERFLOWED = tl.constexpr(records.OVERFLOWED)


def tile_count(lists: int, width: int) -> int:
    return cdiv(lists, THREADS.value // width)


def listed_clusters(lists: CandidateLists, clusters: Array) -> Shortlist:
    cupy = namespace(clusters)
    q = len(clusters)
    entries = lists.rows.shape[1]
    width = next_power_of_two(entries)
    found = Shortlist(cupy.empty(q, "int64"), cupy.empty((q, entries), "int32"), cupy.empty(q))
    launch(
        _listed_clusters, tile_count(q, width), lists.rows, lists.radius, lists.state, lists.owner,
        clusters, q, np.int32(entries), found.clusters, found.candidates, found.radius, WIDTH=width,
    )  # fmt: skip
    return found


def cheapest_in_rows(costs: Array, clusters: Array, live: Array, count: int) -> Shortlist:
    if count > LONGEST_LIST or count != next_power_of_two(count):
        return portable.cheapest_in_rows(costs, clusters, live, count)
    cupy = namespace(costs)
    q = len(clusters)
    found = Shortlist(clusters, cupy.empty((q, count), "int32"), cupy.empty(q))
    launch(
        _cheapest_in_row, q, costs, clusters, live, len(live), found.candidates, found.radius,
        warps=1, COUNT=count,
    )  # fmt: skip
    return found


def read_shortlist(
    lists: CandidateLists, pointers: Pointers, shortlist: Shortlist, costs: Array
) -> None:
    q, count = costs.shape
    entries = lists.rows.shape[1]
    if count > entries:  # only after a search has failed twice
        portable.read_shortlist(lists, pointers, shortlist, costs)
        return
    width = next_power_of_two(entries)
    launch(
        _read_shortlist, tile_count(q, width),
        Written(lists.rows), Written(lists.radius), Written(lists.state), np.int32(entries // 2),
        Written(pointers.nearest), Written(pointers.cost),
        shortlist.clusters, shortlist.candidates, shortlist.radius, costs, q, np.int32(count),
        1 + TIE, WIDTH=width,
    )  # fmt: skip


def join_lists(
    lists: CandidateLists,
    method: Linkage,
    merges: Merges,
    survivors: Array,
    weights: Array,
    least_weight: float,
) -> None:
    count = len(survivors)
    launch(
        _join_lists, programs_for(count),
        Written(lists.rows), Written(lists.radius), Written(lists.state), Written(lists.parent),
        np.int32(lists.rows.shape[1] // 2), merges.kept, merges.gone, merges.cost, survivors, count,
        Written(weights), least_weight, RADIUS=_radius_of(method),
    )  # fmt: skip


def update_owners(lists: CandidateLists) -> None:
    n = len(lists.owner) - 1
    launch(_update_owners, programs_for(n), Written(lists.owner), lists.parent, n)


@cache
def _radius_of(method: Linkage) -> triton.JITFunction:
    """`merged_radius` as a Triton function. It has the arguments of an update."""
    return update_of(replace(method, update=partial(merged_radius, method)))


@triton.jit
def own_lists(WIDTH: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The numbers of this program's lists, as a column, and their slots, as a row."""
    LISTS: tl.constexpr = THREADS // WIDTH
    lists = tl.program_id(0).to(tl.int64) * LISTS + tl.arange(0, LISTS)
    return lists[:, None], tl.arange(0, WIDTH)[None, :]


@triton.jit
def load_bits(costs: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """The bits of float64 costs, and those of infinity outside the mask."""
    return tl.load(costs, mask=mask, other=INF).to(tl.int64, bitcast=True)


@triton.jit
def _listed_clusters(
    rows: tl.tensor, radii: tl.tensor, states: tl.tensor, owner: tl.tensor,
    clusters: tl.tensor, q: tl.tensor, entries: tl.tensor,
    found_clusters: tl.tensor, found_candidates: tl.tensor, found_radii: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    query, slots = own_lists(WIDTH)
    cluster = tl.load(clusters + query, mask=query < q, other=-1)
    state = tl.load(states + cluster, mask=cluster >= 0, other=_EXHAUSTED)
    is_usable = (state == _READ) | (state == _JOINED)
    own_rows = rows + cluster * entries

    row = tl.load(own_rows + slots, mask=is_usable & (slots < entries), other=-1)
    candidate = tl.load(owner + row, mask=row >= 0, other=-1)
    candidate = tl.where(candidate == cluster, -1, candidate)
    for slot in range(entries):
        other_row = tl.load(own_rows + slot, mask=is_usable, other=-1)
        other = tl.load(owner + other_row, mask=other_row >= 0, other=-1)
        candidate = tl.where((candidate == other) & (slots > slot), -1, candidate)

    inside = (query < q) & (slots < entries)
    tl.store(found_candidates + query * entries + slots, candidate, mask=inside)
    tl.store(found_clusters + query, tl.where(is_usable, cluster, -1), mask=query < q)
    tl.store(found_radii + query, tl.load(radii + cluster, mask=is_usable), mask=is_usable)


@triton.jit
def _cheapest_in_row(
    costs: tl.tensor, clusters: tl.tensor, live: tl.tensor, m: tl.tensor,
    candidates: tl.tensor, radii: tl.tensor, COUNT: tl.constexpr,
) -> None:  # fmt: skip
    query = tl.program_id(0).to(tl.int64)
    own = tl.load(clusters + query)
    kept_costs, kept_clusters = tiles.no_entries(1, COUNT, tl.float64)
    for first in range(0, m, _SCANNED):
        columns = first + tl.arange(0, _SCANNED)[None, :]
        others = tl.load(live + columns, mask=columns < m, other=-1).to(tl.int32)
        cost = tl.load(costs + query * m + columns, mask=(columns < m) & (others != own), other=INF)
        kept_costs, kept_clusters = tiles.keep(kept_costs, kept_clusters, cost, others)
    slots = tl.arange(0, COUNT)[None, :]
    tl.store(candidates + query * COUNT + slots, tl.where(kept_costs < INF, kept_clusters, -1))
    tl.store(radii + query, tl.max(kept_costs))


@triton.jit
def _read_shortlist(
    rows: tl.tensor, radii: tl.tensor, states: tl.tensor, length: tl.tensor,
    nearest: tl.tensor, bounds: tl.tensor,
    clusters: tl.tensor, candidates: tl.tensor, given_radii: tl.tensor, costs: tl.tensor,
    q: tl.tensor, count: tl.tensor, tolerance: tl.tensor, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    query, slots = own_lists(WIDTH)
    cluster = tl.load(clusters + query, mask=query < q, other=-1)
    present = cluster >= 0
    inside = present & (slots < count)
    candidate = tl.load(candidates + query * count + slots, mask=inside, other=-1)
    bits = load_bits(costs + query * count + slots, inside)

    # One pass over each list finds its best entry, and every entry's place in the sorted list.
    least_bits = tl.full(cluster.shape, INF_BITS, tl.int64)
    best = tl.full(cluster.shape, NO_ID, tl.int32)
    at_most_as_costly = tl.zeros_like(candidate)
    place = tl.zeros_like(candidate)
    for slot in range(count):
        other = tl.load(candidates + query * count + slot, mask=present, other=-1)
        other_bits = load_bits(costs + query * count + slot, present)
        is_better = (other_bits < least_bits) | ((other_bits == least_bits) & (other < best))
        best = tl.where(is_better, other, best)
        least_bits = tl.minimum(least_bits, other_bits)
        at_most_as_costly += (other_bits <= bits).to(tl.int32)
        place += ((other_bits < bits) | ((other_bits == bits) & (slot < slots))).to(tl.int32)
    place = tl.where(slots < count, place, slots)

    is_kept = at_most_as_costly <= length
    cheapest_dropped = tl.min(tl.where(is_kept, INF_BITS, bits), 1)[:, None]
    least = least_bits.to(tl.float64, bitcast=True)
    radius = tl.load(given_radii + query, mask=present)
    is_proven = least <= radius * tolerance
    bound = tl.maximum(tl.where(is_proven, least, radius), tl.load(bounds + cluster, mask=present))
    tl.debug_barrier()  # all the threads of a list read its old bound, and one writes the new

    kept = tl.where(is_kept, candidate, -1)
    tl.store(rows + cluster * 2 * length + place, kept, mask=present & (place < 2 * length))
    radius = tl.minimum(radius, cheapest_dropped.to(tl.float64, bitcast=True))
    tl.store(radii + cluster, radius, mask=present)
    tl.store(states + cluster, tl.where(is_proven, _READ, _EXHAUSTED), mask=present)
    tl.store(nearest + cluster, tl.where(is_proven, best, -1), mask=present)
    tl.store(bounds + cluster, bound, mask=present)


@triton.jit
def _join_lists(
    rows: tl.tensor, radii: tl.tensor, states: tl.tensor, parent: tl.tensor, length: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, heights: tl.tensor, survivors: tl.tensor, count: tl.tensor,
    weights: tl.tensor, least_weight: tl.tensor, RADIUS: tl.constexpr,
) -> None:  # fmt: skip
    """Each thread makes one merge."""
    merge = own_items()
    present = merge < count
    a = tl.load(kept + merge, mask=present)
    b = tl.load(gone + merge, mask=present)
    for slot in range(length):
        row = tl.load(rows + b * 2 * length + slot, mask=present)
        tl.store(rows + a * 2 * length + length + slot, row, mask=present)

    wa = tl.load(weights + a, mask=present)
    wb = tl.load(weights + b, mask=present)
    radius_a = tl.load(radii + a, mask=present)
    radius_b = tl.load(radii + b, mask=present)
    height = tl.load(heights + merge, mask=present)
    radius = RADIUS(radius_a, radius_b, height, wa, wb, least_weight)
    fullest = tl.maximum(tl.load(states + a, mask=present), tl.load(states + b, mask=present))
    overflows = fullest >= _JOINED
    tl.store(radii + a, tl.where(overflows, 0.0, radius), mask=present)
    tl.store(states + a, tl.where(overflows, _OVERFLOWED, _JOINED), mask=present)
    tl.store(parent + b, tl.load(survivors + merge, mask=present), mask=present)
    tl.store(weights + a, wa + wb, mask=present)


@triton.jit
def _update_owners(owner: tl.tensor, parent: tl.tensor, n: tl.tensor) -> None:
    row = own_items()
    cluster = tl.load(owner + row, mask=row < n)
    tl.store(owner + row, tl.load(parent + cluster, mask=row < n), mask=row < n)

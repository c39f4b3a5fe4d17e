"""The bookkeeping of a round of merges, with every count left on the device.

Lists are written in the order of the live clusters, so they are the same from run to run. In a
review, the marks are claims, which are positive. In `drop_merged` they are negative stamps, which
no claim loses to.
"""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import TIE
from gpuclust.kernels.cuda.items import THREADS, count_up_to, own_items, programs_for
from gpuclust.kernels.cuda.launch import Written, launch
from gpuclust.kernels.portable import pointers as portable
from gpuclust.kernels.records import Merges, Pointers

_SCRAMBLER = tl.constexpr(portable.SCRAMBLER)
_LOW_32_BITS = tl.constexpr(2**32 - 1)

# Tallies. Each kind has its own half of an int64, so that one sum counts both.
_STALE = tl.constexpr(1)
_PAIRED = tl.constexpr(2**32)


def stale_clusters(pointers: Pointers, live: Array, limit: Array) -> Array:
    stale = namespace(live).empty_like(live)
    launch(
        _stale_clusters,
        programs_for(len(live)),
        pointers.nearest,
        pointers.cost,
        live,
        len(live),
        limit,
        stale,
    )
    return stale


def review_pointers(
    pointers: Pointers, live: Array, limit: Array, out: Merges
) -> tuple[Array, Array]:
    """Settle the claims, tally each block of clusters, and place each after those before it."""
    cupy = namespace(live)
    blocks = programs_for(len(live))
    # All is allocated first, so that a failure leaves no claims behind.
    tallies = cupy.empty_like(live)
    block_totals = cupy.empty(blocks, "int64")
    stale = cupy.empty_like(live)
    counts = cupy.empty(2, "int64")
    clusters = (pointers.nearest, pointers.cost, Written(pointers.marks), live, len(live))
    launch(_claim, blocks, *clusters, TIE)
    launch(_tally_pairs, blocks, *clusters, limit, tallies, block_totals)
    launch(_compact, blocks, *clusters, tallies, block_totals, *map(Written, out), stale, counts)
    return stale, counts


def drop_merged(pointers: Pointers, live: Array, kept: Array, gone: Array) -> Array:
    left = namespace(live).empty(len(live) - len(gone), "int64")
    stamp = -len(live)  # unlike that of any earlier round, so no mark needs clearing
    launch(
        _mark_merged, programs_for(len(gone)), Written(pointers.marks), kept, gone, len(gone), stamp
    )
    launch(
        _drop_marked, programs_for(len(live)), Written(pointers.nearest), pointers.marks, stamp,
        live, len(live), gone, len(gone), np.int32(len(gone).bit_length()), left,
    )  # fmt: skip
    return left


@triton.jit
def _own_clusters(clusters: tl.tensor, count: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """This program's places in a list, and the clusters there; -1 past the end."""
    places = own_items()
    return places, tl.load(clusters + places, mask=places < count, other=-1)


@triton.jit
def _priority(cluster: tl.tensor) -> tl.tensor:
    """Different for each cluster, and never 0."""
    return ((cluster + 1) * _SCRAMBLER) & _LOW_32_BITS


@triton.jit
def _stale_clusters(
    nearest: tl.tensor, cost: tl.tensor, live: tl.tensor, count: tl.tensor, limit: tl.tensor,
    stale: tl.tensor,
) -> None:  # fmt: skip
    places, cluster = _own_clusters(live, count)
    is_unknown = tl.load(nearest + cluster, mask=cluster >= 0) < 0
    is_cheap = tl.load(cost + cluster, mask=cluster >= 0) <= tl.load(limit)
    tl.store(stale + places, tl.where(is_unknown & is_cheap, cluster, -1), mask=cluster >= 0)


@triton.jit
def _claim(
    nearest: tl.tensor, cost: tl.tensor, claims: tl.tensor, live: tl.tensor, count: tl.tensor,
    tie: tl.tensor,
) -> None:  # fmt: skip
    """Each cluster that proposes a merge claims both its ends. The highest priority stays."""
    _, cluster = _own_clusters(live, count)
    target = tl.load(nearest + cluster, mask=cluster >= 0, other=-1)
    is_known = target >= 0
    own_cost = tl.load(cost + cluster, mask=is_known)
    target_cost = tl.load(cost + target, mask=is_known)
    is_nearest_to_target = is_known & (own_cost <= target_cost + tie * tl.abs(target_cost))
    target_proposes_first = (
        (target < cluster)
        & (tl.load(nearest + target, mask=is_known) == cluster)
        & (target_cost <= own_cost + tie * tl.abs(own_cost))
    )
    proposes = is_nearest_to_target & ~target_proposes_first
    priority = _priority(cluster)
    tl.atomic_max(claims + cluster, priority, mask=proposes, sem="relaxed")
    tl.atomic_max(claims + target, priority, mask=proposes, sem="relaxed")


@triton.jit
def _tally_pairs(
    nearest: tl.tensor, cost: tl.tensor, claims: tl.tensor, live: tl.tensor, count: tl.tensor,
    limit: tl.tensor, tallies: tl.tensor, block_totals: tl.tensor,
) -> None:  # fmt: skip
    """A cluster is paired if both its claims stayed."""
    places, cluster = _own_clusters(live, count)
    present = cluster >= 0
    target = tl.load(nearest + cluster, mask=present, other=-1)
    is_known = target >= 0
    priority = _priority(cluster)
    holds_itself = tl.load(claims + cluster, mask=is_known) == priority
    holds_target = tl.load(claims + target, mask=is_known) == priority
    is_cheap = tl.load(cost + cluster, mask=present) <= tl.load(limit)
    tally = (is_known & holds_itself & holds_target).to(tl.int64) * _PAIRED
    tally = tl.where(present & ~is_known & is_cheap, _STALE, tally)
    tl.store(tallies + places, tally, mask=present)
    tl.store(block_totals + tl.program_id(0), tl.sum(tally))


@triton.jit
def _compact(
    nearest: tl.tensor, cost: tl.tensor, marks: tl.tensor, live: tl.tensor, count: tl.tensor,
    tallies: tl.tensor, block_totals: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, pair_cost: tl.tensor, stale: tl.tensor, counts: tl.tensor,
) -> None:  # fmt: skip
    """Write out the paired and the stale clusters, count both, and clear the marks."""
    block = tl.program_id(0)
    earlier = tl.zeros((THREADS,), tl.int64)
    for first in range(0, block, THREADS):
        blocks = first + tl.arange(0, THREADS)
        earlier += tl.load(block_totals + blocks, mask=blocks < block, other=0)

    places, cluster = _own_clusters(live, count)
    tally = tl.load(tallies + places, mask=cluster >= 0, other=0)
    so_far = tl.sum(earlier) + tl.cumsum(tally, 0)
    paired_so_far = so_far >> 32
    stale_so_far = so_far & _LOW_32_BITS

    is_paired = tally == _PAIRED
    pair = paired_so_far - 1
    tl.store(gone + pair, cluster, mask=is_paired)
    tl.store(kept + pair, tl.load(nearest + cluster, mask=is_paired), mask=is_paired)
    tl.store(pair_cost + pair, tl.load(cost + cluster, mask=is_paired), mask=is_paired)
    tl.store(stale + stale_so_far - 1, cluster, mask=tally == _STALE)
    tl.store(marks + cluster, 0, mask=cluster >= 0)

    is_last = places == count - 1
    same_place = tl.zeros_like(places)
    tl.store(counts + same_place, paired_so_far, mask=is_last)
    tl.store(counts + same_place + 1, stale_so_far, mask=is_last)


@triton.jit
def _mark_merged(
    marks: tl.tensor, kept: tl.tensor, gone: tl.tensor, count: tl.tensor, stamp: tl.tensor
) -> None:
    """Atomically, as a cluster may be in several merges."""
    places, gone_cluster = _own_clusters(gone, count)
    present = gone_cluster >= 0
    kept_cluster = tl.load(kept + places, mask=present)
    tl.atomic_xchg(marks + kept_cluster, stamp, mask=present, sem="relaxed")
    tl.atomic_xchg(marks + gone_cluster, stamp, mask=present, sem="relaxed")


@triton.jit
def _drop_marked(
    nearest: tl.tensor, marks: tl.tensor, stamp: tl.tensor, live: tl.tensor, count: tl.tensor,
    gone: tl.tensor, gone_count: tl.tensor, gone_bits: tl.tensor, left: tl.tensor,
) -> None:  # fmt: skip
    """A cluster that is left moves up by the number of gone ones before it."""
    places, cluster = _own_clusters(live, count)
    gone_before = count_up_to(gone, gone_count, gone_bits, cluster - 1)
    next_gone = tl.load(gone + gone_before, mask=gone_before < gone_count, other=-1)
    is_left = (cluster >= 0) & (cluster != next_gone)
    tl.store(left + places - gone_before, cluster, mask=is_left)

    target = tl.load(nearest + cluster, mask=is_left, other=-1)
    has_merged = tl.load(marks + cluster, mask=target >= 0, other=0) == stamp
    target_has_merged = tl.load(marks + target, mask=target >= 0, other=0) == stamp
    tl.store(nearest + cluster, -1, mask=has_merged | target_has_merged)

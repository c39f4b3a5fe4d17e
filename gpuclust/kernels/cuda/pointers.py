"""The bookkeeping of a round of merges, with every count left on the device.

A list is compacted in two launches, which keeps its order the same from run to run. The first
gives each live cluster a tally, and adds up those of each block. The second, `_compact`, finds
each cluster's place from the tallies before it.
"""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import TIE
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.portable import pointers as portable
from gpuclust.kernels.records import Merges, Pointers

_BLOCK = tl.constexpr(128)  # clusters in a program, one to each thread
_SCRAMBLER = tl.constexpr(portable.SCRAMBLER)
_LOW_WORD = tl.constexpr(2**32 - 1)

# Tallies. Each kind has its own half of an int64, so that one sum counts both.
_LISTED = tl.constexpr(1)
_PAIRED = tl.constexpr(2**32)

# Marks, in `drop_merged`.
_KEPT = tl.constexpr(1)
_GONE = tl.constexpr(2)


def _blocks(clusters: Array) -> int:
    return cdiv(len(clusters), _BLOCK.value)


def stale_clusters(pointers: Pointers, live: Array, limit: Array) -> Array:
    stale = namespace(live).empty_like(live)
    launch(_stale, _blocks(live), pointers.nearest, pointers.cost, live, len(live), limit, stale)
    return stale


def set_pointers(pointers: Pointers, clusters: Array, nearest: Array, cost: Array) -> None:
    launch(
        _set_pointers, _blocks(clusters), Written(pointers.nearest), Written(pointers.cost),
        clusters, len(clusters), nearest, cost,
    )  # fmt: skip


def review_pointers(
    pointers: Pointers, live: Array, limit: Array, out: Merges
) -> tuple[Array, Array]:
    compaction = _Compaction(pointers, live)
    nearest, cost, marks = pointers
    launch(_claim, _blocks(live), nearest, cost, Written(marks), live, len(live), TIE)
    launch(
        _tally_pairs, _blocks(live), nearest, cost, marks, live, len(live), limit,
        compaction.tallies, compaction.block_totals,
    )  # fmt: skip
    compaction.run(out)
    return compaction.listed, compaction.counts


def drop_merged(pointers: Pointers, live: Array, merges: Merges) -> Array:
    compaction = _Compaction(pointers, live)
    kept, gone, _ = merges
    launch(_mark_merged, _blocks(kept), Written(pointers.marks), kept, gone, len(kept))
    launch(
        _tally_survivors, _blocks(live), Written(pointers.nearest), pointers.marks, live,
        len(live), compaction.tallies, compaction.block_totals,
    )  # fmt: skip
    compaction.run(merges)  # no cluster is tallied as paired, so the merges are not written
    return compaction.listed[: len(live) - len(kept)]


class _Compaction:
    """The buffers of one compaction. They are allocated first, so that a failure spoils nothing."""

    def __init__(self, pointers: Pointers, live: Array) -> None:
        cupy = namespace(live)
        self._pointers = pointers
        self._live = live
        self.tallies = cupy.empty_like(live)
        self.block_totals = cupy.empty(_blocks(live), "int64")
        self.listed = cupy.empty_like(live)
        self.counts = cupy.empty(2, "int64")

    def run(self, pairs: Merges) -> None:
        nearest, cost, marks = self._pointers
        launch(
            _compact, _blocks(self._live), nearest, cost, Written(marks), self._live,
            len(self._live), self.tallies, self.block_totals,
            Written(pairs.kept), Written(pairs.gone), Written(pairs.cost), self.listed, self.counts,
        )  # fmt: skip


@triton.jit
def _own_clusters(clusters: tl.tensor, count: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """This program's places in a list, and the clusters there; -1 past the end."""
    places = tl.program_id(0).to(tl.int64) * _BLOCK + tl.arange(0, _BLOCK)
    return places, tl.load(clusters + places, mask=places < count, other=-1)


@triton.jit
def _priority(cluster: tl.tensor) -> tl.tensor:
    """Different for each cluster, and never 0."""
    return ((cluster + 1) * _SCRAMBLER) & _LOW_WORD


@triton.jit
def _stale(
    nearest: tl.tensor, cost: tl.tensor, live: tl.tensor, count: tl.tensor, limit: tl.tensor,
    stale: tl.tensor,
) -> None:  # fmt: skip
    places, cluster = _own_clusters(live, count)
    is_unknown = tl.load(nearest + cluster, mask=cluster >= 0) < 0
    is_cheap = tl.load(cost + cluster, mask=cluster >= 0) <= tl.load(limit)
    tl.store(stale + places, tl.where(is_unknown & is_cheap, cluster, -1), mask=cluster >= 0)


@triton.jit
def _set_pointers(
    nearest: tl.tensor, cost: tl.tensor, clusters: tl.tensor, count: tl.tensor,
    new_nearest: tl.tensor, new_cost: tl.tensor,
) -> None:  # fmt: skip
    places, cluster = _own_clusters(clusters, count)
    present = cluster >= 0
    tl.store(nearest + cluster, tl.load(new_nearest + places, mask=present), mask=present)
    tl.store(cost + cluster, tl.load(new_cost + places, mask=present), mask=present)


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
    """A cluster is paired if both its claims stayed, and listed if it is stale."""
    places, cluster = _own_clusters(live, count)
    present = cluster >= 0
    target = tl.load(nearest + cluster, mask=present, other=-1)
    is_known = target >= 0
    priority = _priority(cluster)
    holds_itself = tl.load(claims + cluster, mask=is_known) == priority
    holds_target = tl.load(claims + target, mask=is_known) == priority
    is_cheap = tl.load(cost + cluster, mask=present) <= tl.load(limit)
    tally = (is_known & holds_itself & holds_target).to(tl.int64) * _PAIRED
    tally = tl.where(present & ~is_known & is_cheap, _LISTED, tally)
    tl.store(tallies + places, tally, mask=present)
    tl.store(block_totals + tl.program_id(0), tl.sum(tally))


@triton.jit
def _mark_merged(marks: tl.tensor, kept: tl.tensor, gone: tl.tensor, count: tl.tensor) -> None:
    places, gone_cluster = _own_clusters(gone, count)
    present = gone_cluster >= 0
    kept_cluster = tl.load(kept + places, mask=present)
    # A cluster may be kept in several merges and gone in a later one. That mark must win.
    tl.atomic_max(marks + kept_cluster, _KEPT, mask=present, sem="relaxed")
    tl.atomic_max(marks + gone_cluster, _GONE, mask=present, sem="relaxed")


@triton.jit
def _tally_survivors(
    nearest: tl.tensor, marks: tl.tensor, live: tl.tensor, count: tl.tensor,
    tallies: tl.tensor, block_totals: tl.tensor,
) -> None:  # fmt: skip
    """List the clusters that are not gone, and forget their spoiled pointers."""
    places, cluster = _own_clusters(live, count)
    own_mark = tl.load(marks + cluster, mask=cluster >= 0, other=_GONE)
    survives = own_mark != _GONE
    target = tl.load(nearest + cluster, mask=survives, other=-1)
    target_mark = tl.load(marks + target, mask=target >= 0, other=0)
    tl.store(nearest + cluster, -1, mask=survives & ((own_mark != 0) | (target_mark != 0)))
    tally = survives.to(tl.int64) * _LISTED
    tl.store(tallies + places, tally, mask=cluster >= 0)
    tl.store(block_totals + tl.program_id(0), tl.sum(tally))


@triton.jit
def _compact(
    nearest: tl.tensor, cost: tl.tensor, marks: tl.tensor, live: tl.tensor, count: tl.tensor,
    tallies: tl.tensor, block_totals: tl.tensor,
    kept: tl.tensor, gone: tl.tensor, pair_cost: tl.tensor, listed: tl.tensor, counts: tl.tensor,
) -> None:  # fmt: skip
    """Write out the paired and the listed clusters, count both, and clear the marks."""
    block = tl.program_id(0)
    earlier = tl.zeros((_BLOCK,), tl.int64)
    for first in range(0, block, _BLOCK):
        blocks = first + tl.arange(0, _BLOCK)
        earlier += tl.load(block_totals + blocks, mask=blocks < block, other=0)

    places, cluster = _own_clusters(live, count)
    tally = tl.load(tallies + places, mask=cluster >= 0, other=0)
    so_far = tl.sum(earlier) + tl.cumsum(tally, 0)
    paired_so_far = so_far >> 32
    listed_so_far = so_far & _LOW_WORD

    is_paired = tally == _PAIRED
    pair = paired_so_far - 1
    tl.store(kept + pair, cluster, mask=is_paired)
    tl.store(gone + pair, tl.load(nearest + cluster, mask=is_paired), mask=is_paired)
    tl.store(pair_cost + pair, tl.load(cost + cluster, mask=is_paired), mask=is_paired)
    tl.store(listed + listed_so_far - 1, cluster, mask=tally == _LISTED)
    tl.store(marks + cluster, 0, mask=cluster >= 0)

    is_last = places == count - 1
    same_place = tl.zeros_like(places)
    tl.store(counts + same_place, paired_so_far, mask=is_last)
    tl.store(counts + same_place + 1, listed_so_far, mask=is_last)

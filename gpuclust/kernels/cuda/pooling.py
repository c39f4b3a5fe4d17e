"""Pooling runs of consecutive rows, columns or values into one each, in a fixed order."""

from typing import NamedTuple

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.linkages import Linkage
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.formulas import pool_of
from gpuclust.kernels.cuda.launch import cdiv, launch


class Runs(NamedTuple):
    """Runs that are laid end to end, of which the items in `span` are at hand."""

    ends: Array
    sizes: Array
    shares: Array | None  # what each item at hand is multiplied by
    span: range


class _Strided(NamedTuple):
    """An array as lanes of items. Lanes are pooled independently of each other."""

    array: Array
    item_stride: int
    lane_stride: int


def pool_rows(method: Linkage, values: Array, runs: Runs) -> Array:
    """One row for each run of the rows of `values`."""
    width = values.shape[1]
    pooled = namespace(values).empty((len(runs.ends), width))
    source = _Strided(values, item_stride=width, lane_stride=1)
    target = _Strided(pooled, item_stride=width, lane_stride=1)
    _launch(method, source, runs, target, width, tile=(2, 128), adds_to_target=False)
    return pooled


def pool_columns(
    method: Linkage, values: Array, runs: Runs, out: Array, top: int, left: int
) -> None:
    """Pool each run of the columns of `values` into a column of `out`, from (top, left) on."""
    corner = out.reshape(-1)[top * out.shape[1] + left :]
    source = _Strided(values, item_stride=1, lane_stride=values.shape[1])
    target = _Strided(corner, item_stride=1, lane_stride=out.shape[1])
    _launch(method, source, runs, target, len(values), tile=(32, 8), adds_to_target=True)


def pool_values(method: Linkage, values: Array, runs: Runs, out: Array) -> None:
    """Pool each run of a vector into its entry of `out`."""
    source = _Strided(values, item_stride=1, lane_stride=0)
    target = _Strided(out, item_stride=1, lane_stride=0)
    _launch(method, source, runs, target, 1, tile=(128, 1), adds_to_target=True)


def _launch(
    method: Linkage,
    source: _Strided,
    runs: Runs,
    target: _Strided,
    lanes: int,
    tile: tuple[int, int],
    adds_to_target: bool,
) -> None:
    """`tile` gives the runs and the lanes of one program."""
    count = len(runs.ends)
    tile_runs, tile_lanes = tile
    launch(
        _pool, cdiv(count, tile_runs) * cdiv(lanes, tile_lanes), *source,
        runs.ends, runs.sizes, runs.shares, runs.span.start, runs.span.stop, *target, count, lanes,
        POOL=pool_of(method), RUNS=tile_runs, LANES=tile_lanes, ADDS_TO_TARGET=adds_to_target,
    )  # fmt: skip


@triton.jit
def _pool(
    source: tl.tensor, item_stride: tl.tensor, lane_stride: tl.tensor,
    ends: tl.tensor, sizes: tl.tensor, shares: tl.tensor, start: tl.tensor, stop: tl.tensor,
    target: tl.tensor, target_item_stride: tl.tensor, target_lane_stride: tl.tensor,
    count: tl.tensor, lanes: tl.tensor,
    POOL: tl.constexpr, RUNS: tl.constexpr, LANES: tl.constexpr, ADDS_TO_TARGET: tl.constexpr,
) -> None:  # fmt: skip
    """In each lane, pool the part of each run that lies between `start` and `stop`."""
    down, across = tiles.split_program(tl.cdiv(lanes, LANES))
    # Neighbouring threads go along the last axis, so that is the one that is contiguous.
    LANE_AXIS: tl.constexpr = 0 if RUNS > LANES else 1
    run = tl.expand_dims(down * RUNS + tl.arange(0, RUNS), LANE_AXIS)
    lane = tl.expand_dims(across * LANES + tl.arange(0, LANES), 1 - LANE_AXIS)

    end = tl.load(ends + run, mask=run < count, other=0)
    size = tl.load(sizes + run, mask=run < count, other=0)
    first = tl.maximum(end - size, start) - start
    length = tl.minimum(end, stop) - start - first
    inside = (length > 0) & (lane < lanes)
    places = target + run * target_item_stride + lane * target_lane_stride

    total = tl.zeros(inside.shape, tl.float64)
    if ADDS_TO_TARGET:
        total = tl.load(places, mask=inside, other=0.0)
    for item in tl.range(tl.max(length), loop_unroll_factor=4):
        at = source + (first + item) * item_stride + lane * lane_stride
        value = tl.load(at, mask=inside & (item < length), other=0.0).to(tl.float64)
        if shares is not None:
            value *= tl.load(shares + first + item, mask=item < length, other=0.0)
        total = POOL(total, value)
    tl.store(places, total, mask=inside)

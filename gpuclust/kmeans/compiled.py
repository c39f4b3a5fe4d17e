"""Lloyd's iterations in one compiled loop, for small jobs on the CPU. Only their time differs."""

import numpy as np

from gpuclust import kernels
from gpuclust.formulas.convergence import Pace
from gpuclust.kmeans.batch import Batch

# A job is small if a pass for one set has at most this many comparisons of coordinates. The calls
# of its kernels would then take about as long as their work.
SMALL_WORK = 30_000_000
_PAIR_WORK = 4  # what a row and a centre cost besides their columns, in the same unit


def small_rows(d: int, k: int) -> int:
    """The most rows of a small job."""
    return SMALL_WORK // (k * (d + _PAIR_WORK))


def can_compile(batch: Batch) -> bool:
    """Whether the job is small or a stack, and its iteration that of `kernels.iterate_lloyd`."""
    space = batch.space
    _, k, d = batch.centres.shape
    return (
        space.xp is np
        and space.source.in_one_block
        and space.has_plain_means
        and space.grids.product_errors is None
        and (space.source.shape[0] <= small_rows(d, k) or bool(space.source.stack))
        and kernels.runs_tuned(False, "nearest_centre", "move_rows")
    )


def iterate_compiled(batch: Batch, state: kernels.LloydState, pace: Pace, count: int) -> None:
    """Make up to `count` iterations of each run, in place."""
    space = batch.space
    grids = space.grids
    (block,) = space.source.map(lambda block: block)
    weight_sums = None
    if grids.weights is not None:
        weight_sums = kernels.ExactSums(batch.sums.weight_words, grids.weights)
    job = kernels.LloydJob(
        X=block.X,
        weights=block.weights,
        frame=space.frame,
        packed=block.state.packed,
        box=space.box,
        dtype=space.dtype,
        pace=pace,
        labels=block.state.labels,
        labelling=batch.labelling,
        row_sums=kernels.ExactSums(batch.sums.rows, grids.rows),
        weight_sums=weight_sums,
        state=state,
    )
    kernels.iterate_lloyd(job, count)

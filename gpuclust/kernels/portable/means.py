"""The steps of K-means that touch only the centres. There are s sets of k, each a run of Lloyd."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, namespace, rounded_to
from gpuclust.formulas.convergence import RUNNING, Pace, Progress, Statistics, next_progress
from gpuclust.formulas.rounding import Frame
from gpuclust.formulas.words import join_words


class Labelling(NamedTuple):
    """What is known of the rows' last labelling."""

    centres: Array  # (s, k, d) float64
    sizes: Array  # (s,) int64: how many of its k centres each set uses
    counts: Array  # (s, k) int64 rows in each cluster
    moved: Array  # (s,) int64 rows whose label changed


class LloydState(NamedTuple):
    """What Lloyd's algorithm carries from one iteration to the next. It is updated in place."""

    progress: Array  # float64, a line of s for each field of `Progress`
    halted: Array  # (s,) int32: 1 where the status is not RUNNING
    next_centres: Array  # (s, k, d); for a halted run, those of its labels
    previous_means: Array  # (s, k, d)


class ExactSums(NamedTuple):
    """Each cluster's sum of some values, which `move_rows` keeps exact."""

    words: Array  # (s, k, words, columns)
    grid: Array  # (words, columns)


class LloydJob(NamedTuple):
    """All that an iteration of Lloyd's algorithm reads and writes, where the centres are means."""

    X: Array  # rows (n, d), or a stack with all that goes with one (`stacks`)
    weights: Array | None
    frame: Frame
    packed: object  # what `pack` gave for these rows
    box: Array  # (2, d): the rows' lowest and highest coordinates
    dtype: np.dtype  # to which centres are rounded
    pace: Pace
    labels: Array  # (s, n) int32
    labelling: Labelling
    row_sums: ExactSums
    weight_sums: ExactSums | None
    state: LloydState


class MovingAverages(NamedTuple):
    """Centres, each with the weight of the rows that it remembers."""

    centres: Array  # (k, d) float64
    masses: Array  # (k,) float64


def divide_sums(rows: Array, weights: Array, dtype: np.dtype) -> Array:
    """Float64 means (s, k, d), rounded to `dtype`, and 0 where there is no weight.

    `rows` (s, k, words, d) and `weights` (s, k, words, 1) are each cluster's sums of those, as
    words. The weights may be integers. Dividing word by word keeps the mean of equal rows exact.
    """
    totals = join_words(weights)[:, :, None]
    means = join_words(rows / namespace(rows).where(totals == 0, 1, totals))
    return rounded_to(means, dtype)


def advance_centres(
    means: Array,
    labelling: Labelling,
    state: LloydState,
    pace: Pace,
    turn: int,
    box: Array,
    dtype: np.dtype,
) -> None:
    """Update the progress of the runs whose status is `turn`, and write their next centres.

    These are the `means` of the clusters. With momentum they are carried further, kept inside the
    `box` (2, d) of lowest and highest coordinates, and rounded to `dtype`. `formulas.convergence`
    has the statuses, and the rule that updates the progress.
    """
    xp = namespace(means)
    step = means - labelling.centres
    statistics = Statistics(
        moved=labelling.moved,
        empty=labelling.sizes - (labelling.counts > 0).sum(axis=1),
        shift=(step * step).sum(axis=(1, 2)),
        alignment=(step * (means - state.previous_means)).sum(axis=(1, 2)),
    )
    judged, progress = _judge_runs(state, statistics, pace, turn)
    targets = means
    if pace.use_momentum:
        momentum = progress.momentum[:, None, None]
        ahead = means + momentum * (means - state.previous_means)
        ahead = rounded_to(xp.minimum(xp.maximum(ahead, box[..., :1, :]), box[..., 1:, :]), dtype)
        targets = xp.where((momentum > 0) & (labelling.counts > 0)[..., None], ahead, means)
    judged = judged[:, None, None]
    goes_on = judged & (progress.status == RUNNING)[:, None, None]
    staying = xp.where(judged, labelling.centres, state.next_centres)
    state.next_centres[...] = xp.where(goes_on, targets, staying)
    state.previous_means[...] = xp.where(goes_on, means, state.previous_means)


def _judge_runs(
    state: LloydState, statistics: Statistics[Array], pace: Pace, turn: int
) -> tuple[Array, Progress[Array]]:
    """Update `progress` and `halted`. Returns which runs had their turn, and the new progress."""
    xp = namespace(state.progress)
    before = Progress(*state.progress)
    judged = before.status == turn
    progress = next_progress(xp, before, statistics, pace, turn)
    state.progress[...] = xp.concatenate(progress).reshape(state.progress.shape)
    state.halted[...] = progress.status != RUNNING
    return judged, progress


def update_averages(averages: MovingAverages, means: Array, weights: Array, keep: Array) -> None:
    """Forget all but the share `keep` (1,) of the past, and take in some rows, in place.

    Those rows have `means` (k, d) and `weights` (k,) in each cluster. The latter may be integers.
    """
    centres, masses = averages
    masses[...] = keep * masses + weights
    share = weights / namespace(masses).where(weights > 0, masses, 1)
    centres += share[:, None] * (means - centres)

"""Where the curve of WithinSS bends.

Without clusters, log WithinSS falls along a line against log k, whatever the scale and dimension.
An elbow is where a steep fall gives way to a flatter one.
"""

import numpy as np

from gpuclust.backend.arrays import Array

NEIGHBOURS = 2  # the values of k on each side that an elbow is judged by
CHANCE_ELBOW = 1.3  # the strength that noise and poor local optima reach
_PERFECT_FIT = 3.0  # given to the k at which every distinct row has its own cluster
_STRONGEST = 99.0  # for a curve that turns quite flat


def elbow_strengths(ks: Array, within: Array) -> Array:
    """For each of the rising ks, how much faster log WithinSS falls before it than after it.

    The strength is the gentler of the slopes from the two previous ks, divided by the steeper of
    the slopes to the next two. It is NaN at the ends.
    """
    strengths = np.full(len(ks), np.nan)
    n_positive = np.count_nonzero(within > 0)
    log_k = np.log(ks[:n_positive])
    log_within = np.log(within[:n_positive])

    def slopes(i: int, others: slice) -> Array:
        return (log_within[i] - log_within[others]) / (log_k[others] - log_k[i])

    for i in range(1, n_positive - 1):
        before = slopes(i, slice(max(i - NEIGHBOURS, 0), i)).min()
        after = slopes(i, slice(i + 1, i + 1 + NEIGHBOURS)).max()
        if after > 0:
            strengths[i] = np.clip(before / after, 0, _STRONGEST)
        elif before > 0:
            strengths[i] = _STRONGEST
    if 0 < n_positive < len(ks):  # a WithinSS of 0 has no logarithm
        strengths[n_positive] = _PERFECT_FIT
    return strengths

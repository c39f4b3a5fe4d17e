"""Where the curve of WithinSS bends.

Without clusters, log WithinSS falls along a line against log k, whatever the scale and dimension.
An elbow is where a steep fall gives way to a flatter one for good.
"""

import numpy as np

from gpuclust.backend.arrays import Array

# Strengths of an elbow.
STRAIGHT = 1.0  # the fall goes on as before
SHARP = 2.0  # noise bends less: independent skewed columns reach about 1.3
_PERFECT_FIT = 3.0  # given to the k at which every distinct row has its own cluster

_CHANCE_DISCOUNT = 0.5  # chance bends grow with k / sqrt(n), and are discounted at this rate
_LEAST_SLOPE = 1e-9  # stands in for that of a flat curve, by which nothing can be divided


def elbow_strengths(ks: Array, within: Array, n: int) -> Array:
    """For each of the rising ks, how much faster log WithinSS falls before it than after it.

    The strength is the slope from the previous k, divided by the steepest slope to any later k.
    It is 0 where it cannot be judged: at the ends, and with two rows or fewer to a cluster.
    """
    strengths = np.zeros(len(ks))
    n_usable = np.count_nonzero((within > 0) & (ks <= max(n // 2, 3)))
    log_k = np.log(ks[:n_usable])
    log_within = np.log(within[:n_usable])
    for i in range(1, n_usable - 1):
        slope_before = (log_within[i - 1] - log_within[i]) / (log_k[i] - log_k[i - 1])
        slopes_after = (log_within[i] - log_within[i + 1 :]) / (log_k[i + 1 :] - log_k[i])
        discount = np.exp(-_CHANCE_DISCOUNT * ks[i] / n**0.5)
        strengths[i] = slope_before / max(slopes_after.max(), _LEAST_SLOPE) * discount
    # A WithinSS of 0 has no logarithm, but its first k is an elbow if the clusters are not tiny.
    if 0 < n_usable < len(ks) and within[n_usable] == 0 and ks[n_usable] <= n // 2:
        strengths[n_usable] = _PERFECT_FIT
    return strengths

"""Where the curve of WithinSS bends.

Without clusters, log WithinSS falls along a line against log k, whatever the scale and dimension.
An elbow is where a steep fall gives way to a flatter one for good.
"""

import numpy as np

SHARP = 2.0  # noise bends less: independent skewed columns reach about 1.3
_EXHAUSTED = 3.0  # the strength of the k at which every distinct row has its own cluster
_SAMPLING = 0.5  # chance bends grow with k / sqrt(n), and are discounted at this rate


def elbow_strengths(ks: np.ndarray, within: np.ndarray, n: int) -> np.ndarray:
    """For rising ks, the slope that leads to each over the steepest from it to any later k.

    It is 0 where it cannot be judged: at the ends, and with two rows or fewer to a cluster.
    """
    strengths = np.zeros(len(ks))
    usable = int(((within > 0) & (ks <= max(n // 2, 3))).sum())
    x, y = np.log(ks[:usable]), np.log(within[:usable])
    for i in range(1, usable - 1):
        before = (y[i - 1] - y[i]) / (x[i] - x[i - 1])
        after = ((y[i] - y[i + 1 :]) / (x[i + 1 :] - x[i])).max()
        strengths[i] = before / max(after, 1e-9) * np.exp(-_SAMPLING * ks[i] / n**0.5)
    if 0 < usable < len(ks) and within[usable] == 0 and ks[usable] <= n // 2:
        strengths[usable] = _EXHAUSTED
    return strengths

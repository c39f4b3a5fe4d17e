"""The decisions of `breathing`: how many centres a breath adds (its depth), and which it drops.

These are plain functions of host arrays, which the compiled search of `small` compiles too.
"""

import numpy as np

GAIN = 1e-4  # the least relative fall in cost that counts as a success

# Chosen on 50 instances with published optima, where many short breaths beat few long ones.
_LEAST_DEPTH = 8
_DEPTH_SHARE = 0.3  # of k
_SHALLOWER = 0.75

DROPPED = 0
KEPT = 1
PROTECTED = 2  # kept, and the nearest neighbour of a centre that is dropped


def first_depth(k: int, n: int) -> int:
    """How many centres the first breath adds and drops, for k centres on n rows."""
    if k == 1:
        return 0
    wanted = max(_LEAST_DEPTH, int(_DEPTH_SHARE * k))
    return max(min(wanted, k, n - k), 0)


def next_depth(depth: int, cost: float, best: float) -> int:
    """Each failure makes the next breath shallower."""
    if cost < best * (1 - GAIN):
        return depth
    return min(depth - 1, int(_SHALLOWER * depth + 0.5))


def mark_dropped(order: np.ndarray, heirs: np.ndarray, count: int, marks: np.ndarray) -> None:
    """Mark `count` centres as DROPPED, taking them in `order`.

    A centre's heir is its nearest other, which would inherit its rows. Two close centres each seem
    useless, so the heir of a dropped centre is protected, and goes only if too few others are left.
    """
    for c in order:
        marks[c] = KEPT
    for highest_mark in (KEPT, PROTECTED):
        for c in order:
            if count > 0 and DROPPED < marks[c] <= highest_mark:
                if marks[heirs[c]] != DROPPED:
                    marks[heirs[c]] = PROTECTED
                marks[c] = DROPPED
                count -= 1

"""Comparing objectives, so that every backend decides alike.

The last bits of an objective depend on the backend and on the order of addition. So objectives are
compared in whole *steps*, far coarser than those bits, and ties go to the first.
"""

import numpy as np

from gpuclust.backend.arrays import Array

# As a share of the objective: 6e-11. It is irrational, so that distances which are whole numbers
# never put an objective on the border between two steps.
STEP = float(np.exp(-23.5))


def savings(objectives: Array | float, present: float) -> Array:
    """By how many steps each of some objectives lies below the `present` one."""
    if present <= 0:
        return np.where(np.greater(objectives, 0), -np.inf, 0)
    with np.errstate(over="ignore"):
        return np.rint((1 - np.divide(objectives, present)) / STEP)


def first_least(objectives: Array) -> int:
    """The place of the first objective that is within half a step of the least."""
    return int(savings(objectives, objectives.min()).argmax())

"""What `sequential` functions may call, beyond plain Python."""

from importlib import import_module

import numpy as np

from gpuclust.kernels.dispatch import compiles_loops


def first_least(values: np.ndarray) -> tuple[int, float]:
    """The place and value of a float64 vector's first least entry."""
    place = int(values.argmin())
    return place, values[place]


if compiles_loops():  # Numba's own argmin takes one entry at a time
    import_module("gpuclust.kernels.cpu.matrix").compile_as_first_least(first_least)

"""Trying the Triton kernels on a device before they are trusted with users' data."""

import numpy as np

from gpuclust.backend.cuda import require_cupy
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda.centres import nearest_centre
from gpuclust.kernels.portable import centres as portable

_LEAST_CAPABILITY = 80
_TRIALS = ((12, "float64"), (67, "float32"))  # rows that fit one tile, and rows that do not


def check() -> None:
    """Raise unless the kernels compile, run and agree with the portable ones on this device."""
    cupy = require_cupy()
    capability = int(cupy.cuda.Device().compute_capability)
    if capability < _LEAST_CAPABILITY:
        raise RuntimeError(
            f"Triton uses tensor cores from compute capability {_LEAST_CAPABILITY / 10}, "
            f"and this card has {capability / 10}"
        )
    for d, dtype in _TRIALS:
        X, centres = _close_calls(d, dtype)
        frame = Frame(np.full(d, 0.5), 2.0)
        on_device = Frame(cupy.asarray(frame.origin), frame.scale)
        found = nearest_centre(cupy.asarray(X), cupy.asarray(centres), on_device).get()
        if wrong := np.count_nonzero(found != portable.nearest_centre(X, centres, frame)):
            raise RuntimeError(f"Triton's nearest_centre got {wrong} of {found.size} labels wrong")


def _close_calls(d: int, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """Rows between pairs of centres, from on one centre to midway, and a repeated centre."""
    n, k = 300, 70
    random = np.random.default_rng(0)
    centres = random.random((2, k, d))
    centres[1, -1] = centres[1, 0]
    ends = centres[0, random.integers(k, size=(2, n))]
    share = 0.5 + 0.5 * np.logspace(0, -12, n)[:, None]
    return (share * ends[0] + (1 - share) * ends[1]).astype(dtype), centres

"""The costs of swaps. A thread takes one candidate down a strip of rows."""

import triton
import triton.language as tl

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cuda import tiles
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.records import ServedRows

_CANDIDATES = tl.constexpr(128)  # of one program
_ROWS = tl.constexpr(64)


def add_swap_costs(distances: Array, rows: ServedRows, costs: Array) -> None:
    r, c = distances.shape
    programs = cdiv(r, _ROWS.value) * cdiv(c, _CANDIDATES.value)
    launch(_add_swap_costs, programs, distances, r, c, *rows, Written(costs), len(costs) - 1)


@triton.jit
def _add_swap_costs(
    distances: tl.tensor, r: tl.tensor, c: tl.tensor,
    labels: tl.tensor, nearest: tl.tensor, second: tl.tensor, weights: tl.tensor,
    costs: tl.tensor, k: tl.tensor,
) -> None:  # fmt: skip
    """The sums stay in registers until a run of rows with one label ends."""
    strip, across = tiles.split_program(tl.cdiv(c, _CANDIDATES))
    candidates = across * _CANDIDATES + tl.arange(0, _CANDIDATES)
    present = candidates < c
    stop = tl.minimum((strip + 1) * _ROWS, r)
    shared = tl.zeros((_CANDIDATES,), tl.float64)
    extra = tl.zeros((_CANDIDATES,), tl.float64)
    for row in range(strip * _ROWS, stop):
        line = tl.load(distances + row * c + candidates, mask=present, other=0.0)
        weight = tl.load(weights + row)
        with_own_medoid = tl.minimum(line, tl.load(nearest + row))
        without_it = tl.minimum(line, tl.load(second + row))
        shared += with_own_medoid * weight
        extra += (without_it - with_own_medoid) * weight
        label = tl.load(labels + row)
        if label != tl.load(labels + row + 1, mask=row + 1 < stop, other=-1):
            tl.atomic_add(costs + label * c + candidates, extra, present, sem="relaxed")
            extra = tl.zeros((_CANDIDATES,), tl.float64)
    tl.atomic_add(costs + k * c + candidates, shared, present, sem="relaxed")

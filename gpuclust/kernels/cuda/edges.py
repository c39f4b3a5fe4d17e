"""Borůvka's pass over the candidates, with no wait for the device."""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.cuda.launch import Written, cdiv, launch
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable.edges import least_per_component
from gpuclust.kernels.records import Edges, Frontier

_ROWS = tl.constexpr(128)  # one to each thread, which alone reads and writes its place


def cheapest_edges(frontier: Frontier, component: Array, components: int) -> Edges:
    cupy, (n, length) = namespace(component), frontier.index.shape
    found = cupy.empty(n, "int32"), cupy.empty(n)
    job = frontier.index, frontier.costs, Written(frontier.place), component, n, np.int32(length)
    launch(_first_outside, cdiv(n, _ROWS.value), *job, *found)
    return least_per_component(*found, frontier.radius, component, components)


@triton.jit
def _first_outside(
    index: tl.tensor, costs: tl.tensor, places: tl.tensor, component: tl.tensor,
    n: tl.tensor, length: tl.tensor, targets: tl.tensor, least: tl.tensor,
) -> None:  # fmt: skip
    rows = tl.program_id(0).to(tl.int64) * _ROWS + tl.arange(0, _ROWS)
    own, place = tl.load(component + rows, rows < n), tl.load(places + rows, rows < n, other=0)
    for step in range(length):
        asking = (rows < n) & (place == step)
        target = tl.load(index + rows * length + step, mask=asking, other=-1)
        other = tl.load(component + target, mask=target >= 0, other=-1)
        place += (asking & ((target < 0) | (other == own))).to(tl.int32)
    at, left = rows * length + place, (rows < n) & (place < length)
    tl.store(targets + rows, tl.load(index + at, mask=left, other=-1), mask=rows < n)
    tl.store(least + rows, tl.load(costs + at, mask=left, other=INF), mask=rows < n)
    tl.store(places + rows, place, mask=rows < n)

"""Numba kernels: serial SIMD loops, run on the shim's thread pool. See `portable/` for each one."""

from collections.abc import Callable
from typing import Any

from gpuclust.kernels.cpu import (
    centres,
    distances,
    edges,
    groups,
    matrix,
    means,
    nearby,
    search,
    seeds,
    sums,
)

_TUNED: list[Callable[..., Any]] = [
    distances.fill,
    distances.fill_condensed,
    distances.pairs,
    search.best_columns,
    nearby.best_nearby,
    edges.cheapest_edges,
    groups.group_fill,
    groups.group_pairs,
    centres.pack,
    centres.nearest_centre,
    seeds.seed_costs,
    seeds.add_seeds,
    seeds.draw_rows,
    means.divide_sums,
    means.headway,
    sums.survey,
    sums.move_rows,
    sums.scatter,
    matrix.expand,
    matrix.row_minima,
    matrix.merge_rows,
    matrix.submatrix,
]
KERNELS = {kernel.__name__: kernel for kernel in _TUNED}

"""Triton kernels on CuPy arrays, each with the name and signature of its portable twin."""

import inspect

from gpuclust import kernels
from gpuclust.backend.cuda import require_cupy
from gpuclust.kernels.cuda import (
    centres,
    distances,
    edges,
    groups,
    matrix,
    means,
    search,
    seeds,
    sums,
    trials,
)
from gpuclust.kernels.cuda.guard import Guarded, Kernel

_LEAST_CAPABILITY = 80

KERNELS = (
    *(centres.pack, centres.nearest_centre, means.divide_sums, means.headway),
    *(seeds.seed_costs, seeds.add_seeds, seeds.draw_rows),
    *(sums.survey, sums.move_rows, sums.scatter),
    *(distances.fill, distances.fill_condensed, distances.pairs),
    *(search.best_columns, search.best_nearby, edges.cheapest_edges),
    *(groups.group_fill, groups.group_pairs),
    *(matrix.expand, matrix.row_minima, matrix.merge_rows, matrix.submatrix),
)


def for_this_device() -> dict[str, Guarded]:
    """The kernels by name, none of them tried yet."""
    capability = int(require_cupy().cuda.Device().compute_capability)
    if capability < _LEAST_CAPABILITY:
        raise RuntimeError(
            f"Triton uses tensor cores from compute capability {_LEAST_CAPABILITY / 10}, "
            f"and this card has {capability / 10}"
        )
    return {kernel.__name__: _guarded(kernel) for kernel in KERNELS}


def _guarded(kernel: Kernel) -> Guarded:
    name = kernel.__name__
    twin = inspect.unwrap(getattr(kernels, name))
    return Guarded(kernel, twin, getattr(trials, name), trials.VARIANTS.get(name))

"""The self-check of the kernel for medoids."""

from collections.abc import Callable, Hashable

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels.cuda.self_checks.side import OTHERS, ROWS, Result, Side, one_variant
from gpuclust.kernels.records import ServedRows

_MEDOIDS = 3


def add_swap_costs(side: Side, distances: Array, rows: ServedRows, costs: Array) -> Result:
    """Rows in no order, some of which are taken out. All the sums are exact."""
    served = ServedRows(
        labels=side.numbers(0, _MEDOIDS, rows.labels, OTHERS),
        nearest=side.between(0, 1, rows.nearest, OTHERS),
        second=side.between(1, 2, rows.second, OTHERS),
        weights=side.between(-1, 1, rows.weights, OTHERS),
    )
    totals = side.between(0, 1, costs, _MEDOIDS + 1, ROWS)
    side.run(side.between(0, 3, distances, OTHERS, ROWS), served, totals)
    return [totals], 0


_VECTOR = np.zeros(1)
_MATRIX = np.zeros((1, 1))

CHECKS = (add_swap_costs,)
VARIANTS: dict[str, Callable[..., Hashable]] = {"add_swap_costs": one_variant}
EXAMPLES = {
    "add_swap_costs": (_MATRIX, ServedRows(np.zeros(1, "int32"), *[_VECTOR] * 3), _MATRIX),
}

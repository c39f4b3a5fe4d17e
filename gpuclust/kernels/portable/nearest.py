"""The nearest columns, for a family that can screen and decide in one go."""

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.portable.search import best_columns
from gpuclust.kernels.records import Points


def proven_nearest(
    queries: Points, columns: Points, metric: Metric, count: int, frame: Frame
) -> tuple[Array, Array]:
    """`best_columns` with no frame, for plain rows under a metric that `squares`.

    A version may screen in the `frame`, and leave a query whose answer it cannot prove: that
    query's list then ends in -1. This one leaves none.
    """
    return best_columns(queries, columns, metric, count)

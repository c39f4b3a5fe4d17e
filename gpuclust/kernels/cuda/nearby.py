"""Searching rows that are in k-d order."""

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda import settings
from gpuclust.kernels.cuda.search import best_columns, planned
from gpuclust.kernels.portable import nearby
from gpuclust.kernels.records import Points


def best_nearby(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    follow = planned if count <= settings.MOST_KEPT else nearby.follow
    return nearby.by_plans(best_columns, follow, queries, places, columns, metric, count)

"""Searching rows that are in k-d order: the portable planning, around Triton's two searches."""

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cuda import search_direct, settings
from gpuclust.kernels.cuda.search import best_columns
from gpuclust.kernels.portable import nearby
from gpuclust.kernels.records import Points


def best_nearby(
    queries: Points, places: Array, columns: Points, metric: Metric, count: int
) -> tuple[Array, Array]:
    follow = search_direct.follow if count <= settings.LONGEST_LIST else nearby.follow
    return nearby.by_plans(best_columns, follow, queries, places, columns, metric, count)

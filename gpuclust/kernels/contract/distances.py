"""Distance matrices and searches."""

from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable import distances, nearby, search
from gpuclust.kernels.portable.search import least_in_rows
from gpuclust.kernels.portable.sparse_rows import SparseRows

__all__ = [
    "SparseRows",
    "best_columns",
    "best_nearby",
    "fill",
    "fill_condensed",
    "least_in_rows",
    "pairs",
]

fill = dispatched(distances.fill)
fill_condensed = dispatched(distances.fill_condensed)
pairs = dispatched(distances.pairs)
best_columns = dispatched(search.best_columns)
best_nearby = dispatched(nearby.best_nearby)

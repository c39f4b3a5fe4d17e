"""Merging clusters and joining components."""

from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable import edges, groups, matrix

__all__ = [
    "cheapest_edges",
    "expand",
    "group_fill",
    "group_pairs",
    "merge_rows",
    "row_minima",
    "submatrix",
]

cheapest_edges = dispatched(edges.cheapest_edges)
group_fill = dispatched(groups.group_fill)
group_pairs = dispatched(groups.group_pairs)
expand = dispatched(matrix.expand)
row_minima = dispatched(matrix.row_minima)
merge_rows = dispatched(matrix.merge_rows)
submatrix = dispatched(matrix.submatrix)

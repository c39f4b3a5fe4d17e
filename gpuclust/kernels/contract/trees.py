"""Merging clusters and joining components."""

from gpuclust.kernels.dispatch import dispatched, runs_tuned
from gpuclust.kernels.portable import (
    bounded,
    candidates,
    centroids,
    edges,
    groups,
    matrix,
    nearby,
    pointers,
    points,
    sparse_groups,
    sparse_searches,
)

stale_clusters = dispatched(pointers.stale_clusters)
review_pointers = dispatched(pointers.review_pointers, repeatable=False)
drop_merged = dispatched(pointers.drop_merged, repeatable=False)

listed_clusters = dispatched(candidates.listed_clusters)
cheapest_in_rows = dispatched(candidates.cheapest_in_rows)
read_shortlist = dispatched(candidates.read_shortlist, repeatable=False)
join_lists = dispatched(candidates.join_lists, repeatable=False)
update_owners = dispatched(candidates.update_owners, repeatable=False)

centroid_costs = dispatched(centroids.centroid_costs)
centroid_matrix = dispatched(centroids.centroid_matrix)
centroid_shortlist = dispatched(centroids.centroid_shortlist)
join_centroids = dispatched(centroids.join_centroids, repeatable=False)

group_members = dispatched(groups.group_members)
group_fill = dispatched(groups.group_fill, dispatched(sparse_groups.sparse_group_fill))
group_pairs = dispatched(groups.group_pairs, dispatched(sparse_groups.sparse_group_pairs))
cheapest_groups = dispatched(bounded.cheapest_groups)

expand = dispatched(matrix.expand)
row_minima = dispatched(matrix.row_minima)
point_to_minima = dispatched(matrix.point_to_minima)
merge_rows = dispatched(matrix.merge_rows, repeatable=False)
submatrix = dispatched(matrix.submatrix)

sort_candidates = dispatched(edges.sort_candidates)
cheapest_edges = dispatched(edges.cheapest_edges)

take_points = dispatched(points.take_points)
row_hashes = dispatched(points.row_hashes, sparse_searches.row_hashes)


def leaf_rows() -> int:
    """The consecutive rows that `best_nearby` skips or searches together."""
    return nearby.LEAF


def searches_by_plan(on_gpu: bool) -> bool:
    """Whether `best_nearby` plans whole leaves to visit, where Numba's descends a tree of boxes."""
    return on_gpu or not runs_tuned(False, "best_nearby")


def plans_can_prune(m: int, d: int) -> bool:
    """Whether such a plan leaves out at least half of m rows of d columns."""
    return d in nearby.REACH and m >= 2 * nearby.REACH[d] * nearby.LEAF

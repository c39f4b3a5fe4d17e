"""The kernel contract: all that code outside this folder may use, with the records of `records.py`.

Kernels compute and decide nothing. Each is specified by its version in `portable/`; `cpu/` and
`cuda/` may hold a faster one of the same name and signature. Array arguments are C-contiguous and
all on one side, rows are float32 or float64, and row numbers are int64 unless stated.

`contract/` binds each name to its versions, and `dispatch.py` picks one at each call. Names that
come straight from `portable/` have no other version.
"""

# Every import here is for export.
# ruff: noqa: F401
# mypy: implicit-reexport

from gpuclust.kernels.compiling import compiles_loops, formula, sequential
from gpuclust.kernels.contract.distances import (
    best_columns,
    best_nearby,
    fill,
    fill_condensed,
    pairs,
    row_norms,
)
from gpuclust.kernels.contract.kmeans import (
    add_seeds,
    advance_centres,
    argmax_by_label,
    column_statistics,
    divide_sums,
    draw_rows,
    move_rows,
    nearest_centre,
    own_distances,
    pack,
    scatter,
    second_nearest,
    seed_costs,
    sum_by_label,
    update_averages,
)
from gpuclust.kernels.contract.steps import (
    LANES,
    blend,
    cheapest_centroid,
    fill_tiles,
    find_rivals,
    first_least,
    new_tiles,
    padded,
    squared_gap,
)
from gpuclust.kernels.contract.trees import (
    centroid_costs,
    centroid_matrix,
    centroid_shortlist,
    cheapest_edges,
    cheapest_in_rows,
    drop_merged,
    expand,
    group_fill,
    group_members,
    group_pairs,
    join_centroids,
    join_lists,
    leaf_rows,
    listed_clusters,
    merge_rows,
    plans_can_prune,
    point_to_minima,
    read_shortlist,
    review_pointers,
    row_hashes,
    row_minima,
    searches_by_plan,
    sort_candidates,
    stale_clusters,
    submatrix,
    take_points,
    update_owners,
)
from gpuclust.kernels.dispatch import runs_tuned
from gpuclust.kernels.graphs import Replay, can_replay
from gpuclust.kernels.portable.groups import pool_runs
from gpuclust.kernels.portable.labelled import second_nearest_by
from gpuclust.kernels.portable.means import Labelling, LloydState, MovingAverages
from gpuclust.kernels.portable.search import least_in_rows, take_in_rows
from gpuclust.kernels.portable.seeds import CHUNK, chunk_masses, draw
from gpuclust.kernels.portable.sparse import all_squares
from gpuclust.kernels.portable.sparse_rows import AnyRows, SparseRows, namespace_of_rows
from gpuclust.kernels.portable.sums import join_column_statistics

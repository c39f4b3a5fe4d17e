"""The kernel contract: all that code outside this folder may use, with the records of `records.py`.

A kernel is one array operation, such as labelling rows or summing them by label. The algorithms
that call it choose what to compute. Each is specified by its version in `portable/`; `cpu/` and
`cuda/` may hold a faster one of the same name and signature. Array arguments are C-contiguous and
all on the host or all on the device. Rows are float32 or float64. Those of K-means may also be
short, on a GPU only if they are floats. `SparseRows` pass for an array in each kernel that
`contract/` gives a sparse version. Row numbers are int64 unless stated.

    contract/      binds each name to its versions; those imported from `portable/` have no other
    dispatch.py    picks a version at each call
    portable/      the specifications, in NumPy or CuPy: read a kernel here first
    cpu/, cuda/    the tuned families, for Numba and Triton, under the same file names
    compiling.py   compiles the algorithms' own sequential loops
    accounts.py    says when compiling a CPU kernel or a loop pays
    graphs.py      replays a sequence of GPU launches
    report.py      `show_config`
    checkup.py     `gpuclust info --check`

Shapes are in n rows, d columns, k centres, s sets, q queries and m points that are searched. These
words are used throughout:

    set             one of several groups of centres, as of restarts, that share a pass over rows
    stack           rows (s, n, d) that the sets do not share (`portable/stacks.py`)
    short           of 8 or 16 bits, and read as float32 (`portable/widening.py`)
    rank            a value that orders pairs as their distance does, such as its square
    deciding value  the rank in float64, summed in column order (`formulas.metrics`)
    screen          a cheap comparison, which stands if rounding cannot have changed its answer
    frame           the shifted and scaled coordinates that a screen works in (`formulas.rounding`)
    word            a piece of a value, short enough to be summed exactly (`formulas.words`)
    column          in a search, a point that is searched: a column of the matrix of costs
    cost            what a search minimises: the rank, or the cost of a merge (`records.Points`)
    floor           a lower bound on some costs
    tile            as much of an array as is handled at once, in memory or in registers
    line            an entry of an array's first axis, where that is not a row of the data
    place           a position in a list or an array
    side            the host or the device
"""

# Every import here is for export.
# ruff: noqa: F401
# mypy: implicit-reexport

from gpuclust.kernels.accounts import cache_folder
from gpuclust.kernels.compiling import compiles_loops, formula, sequential, sequential_or
from gpuclust.kernels.contract.distances import (
    best_columns,
    best_nearby,
    distance_sums,
    fill,
    fill_condensed,
    nearby_pairs_up_to,
    pairs,
    pairs_up_to,
    proven_nearest,
    row_norms,
    screens_in_integers,
)
from gpuclust.kernels.contract.kmeans import (
    add_seeds,
    advance_centres,
    argmax_by_label,
    column_statistics,
    divide_sums,
    draw_rows,
    find_rivals,
    iterate_lloyd,
    move_rows,
    nearest_centre,
    own_distances,
    pack,
    scatter,
    screen_priced,
    second_nearest,
    seed_costs,
    sum_by_label,
    update_averages,
    widen,
)
from gpuclust.kernels.contract.medoids import add_swap_costs
from gpuclust.kernels.contract.steps import (
    LANES,
    blend,
    cheapest_centroid,
    first_least,
    padded,
    squared_gap,
)
from gpuclust.kernels.contract.trees import (
    centroid_costs,
    centroid_matrix,
    centroid_shortlist,
    cheapest_edges,
    cheapest_groups,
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
from gpuclust.kernels.portable.distance_sums import MOST_SPARE_LINES
from gpuclust.kernels.portable.distances import condensed_index
from gpuclust.kernels.portable.groups import pool_runs
from gpuclust.kernels.portable.labelled import InverseWeights, find_rivals_by, second_nearest_by
from gpuclust.kernels.portable.means import (
    ExactSums,
    Labelling,
    LloydJob,
    LloydState,
    MovingAverages,
)
from gpuclust.kernels.portable.search import least_in_rows, take_in_rows
from gpuclust.kernels.portable.seeds import CHUNK, chunk_masses, draw
from gpuclust.kernels.portable.sparse_kmeans import all_squares
from gpuclust.kernels.portable.sparse_rows import (
    AnyRows,
    SparseRows,
    on_used_columns,
    values_per_row,
)
from gpuclust.kernels.portable.sums import join_column_statistics
from gpuclust.kernels.portable.widening import is_short
from gpuclust.kernels.portable.within import pair_key, pair_rows

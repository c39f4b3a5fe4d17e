"""The kernel contract.

Kernels compute and decide nothing. Each is specified by its version in `portable/`; `cpu/` and
`cuda/` may hold a faster one of the same name and signature. Array arguments are C-contiguous and
all on one side, rows are float32 or float64, and row numbers are int64 unless stated.
"""

from gpuclust.kernels.dispatch import compiles_loops as compiles_loops
from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.dispatch import formula as formula
from gpuclust.kernels.dispatch import sequential as sequential
from gpuclust.kernels.portable import (
    centres,
    distances,
    edges,
    groups,
    matrix,
    means,
    nearby,
    search,
    seeds,
    sparse,
    sums,
)

fill = dispatched(distances.fill)
fill_condensed = dispatched(distances.fill_condensed)
pairs = dispatched(distances.pairs)
best_columns = dispatched(search.best_columns)
best_nearby = dispatched(nearby.best_nearby)
cheapest_edges = dispatched(edges.cheapest_edges)
group_fill = dispatched(groups.group_fill)
group_pairs = dispatched(groups.group_pairs)

own_squares = sparse.own_squares
all_squares = sparse.all_squares

pack = dispatched(centres.pack)
nearest_centre = dispatched(centres.nearest_centre, sparse.nearest_centre)
seed_costs = dispatched(seeds.seed_costs, sparse.seed_costs)
add_seeds = dispatched(seeds.add_seeds, sparse.add_seeds)
draw_rows = dispatched(seeds.draw_rows)
divide_sums = dispatched(means.divide_sums)
headway = dispatched(means.headway)

survey = dispatched(sums.survey, sparse.survey)
move_rows = dispatched(sums.move_rows, sparse.move_rows)
scatter = dispatched(sums.scatter, sparse.scatter)

expand = dispatched(matrix.expand)
row_minima = dispatched(matrix.row_minima)
merge_rows = dispatched(matrix.merge_rows)
submatrix = dispatched(matrix.submatrix)

"""The kernel contract.

Kernels compute and decide nothing. Each is specified by its version in `portable/`; `cpu/` and
`cuda/` may hold a faster one of the same name and signature. Array arguments are C-contiguous and
all on one side, rows are float32 or float64, and row numbers are int64 unless stated.
"""

from gpuclust.kernels.dispatch import compiles_loops as compiles_loops
from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.dispatch import formula as formula
from gpuclust.kernels.dispatch import sequential as sequential
from gpuclust.kernels.portable import centres, distances, groups, matrix, search, sums

fill = dispatched(distances.fill)
fill_condensed = dispatched(distances.fill_condensed)
pairs = dispatched(distances.pairs)
best_columns = dispatched(search.best_columns)
group_fill = dispatched(groups.group_fill)
group_pairs = dispatched(groups.group_pairs)

pack = dispatched(centres.pack)
nearest_centre = dispatched(centres.nearest_centre)
seed_costs = dispatched(centres.seed_costs)
add_seeds = dispatched(centres.add_seeds)

survey = dispatched(sums.survey)
move_rows = dispatched(sums.move_rows)
scatter = dispatched(sums.scatter)

expand = dispatched(matrix.expand)
row_minima = dispatched(matrix.row_minima)
merge_rows = dispatched(matrix.merge_rows)
submatrix = dispatched(matrix.submatrix)

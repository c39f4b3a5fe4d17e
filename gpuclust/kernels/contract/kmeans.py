"""Seeding, labelling and summing rows."""

from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable import centres, means, seeds, sparse, sums
from gpuclust.kernels.portable.sums import join_column_statistics

__all__ = [
    "add_seeds",
    "all_squares",
    "column_statistics",
    "divide_sums",
    "draw_rows",
    "headway",
    "join_column_statistics",
    "move_rows",
    "nearest_centre",
    "own_squares",
    "pack",
    "scatter",
    "seed_costs",
]

own_squares = sparse.own_squares
all_squares = sparse.all_squares
pack = dispatched(centres.pack)
nearest_centre = dispatched(centres.nearest_centre, sparse.nearest_centre)
seed_costs = dispatched(seeds.seed_costs, sparse.seed_costs)
add_seeds = dispatched(seeds.add_seeds, sparse.add_seeds)
draw_rows = dispatched(seeds.draw_rows)
divide_sums = dispatched(means.divide_sums)
headway = dispatched(means.headway)
column_statistics = dispatched(sums.column_statistics, sparse.column_statistics)
move_rows = dispatched(sums.move_rows, sparse.move_rows)
scatter = dispatched(sums.scatter, sparse.scatter)

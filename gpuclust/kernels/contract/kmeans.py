"""Seeding, labelling and summing rows, and moving centres."""

from functools import partial

from gpuclust.kernels.dispatch import dispatched, runs_tuned
from gpuclust.kernels.graphs import Replay, can_replay
from gpuclust.kernels.portable import centres, labelled, means, seeds, sparse, sums
from gpuclust.kernels.portable.labelled import second_nearest_by
from gpuclust.kernels.portable.means import Labelling, LloydState, MovingAverages
from gpuclust.kernels.portable.seeds import CHUNK, chunk_masses, draw
from gpuclust.kernels.portable.sums import join_column_statistics

__all__ = [
    "CHUNK",
    "Labelling",
    "LloydState",
    "MovingAverages",
    "Replay",
    "add_seeds",
    "advance_centres",
    "all_squares",
    "argmax_by_label",
    "can_replay",
    "chunk_masses",
    "column_statistics",
    "divide_sums",
    "draw",
    "draw_rows",
    "join_column_statistics",
    "move_rows",
    "nearest_centre",
    "own_distances",
    "pack",
    "runs_tuned",
    "scatter",
    "second_nearest",
    "second_nearest_by",
    "seed_costs",
    "sum_by_label",
    "update_averages",
]

pack = dispatched(centres.pack, sparse.pack)
nearest_centre = dispatched(centres.nearest_centre, sparse.nearest_centre)
all_squares = sparse.all_squares

seed_costs = dispatched(seeds.seed_costs, sparse.seed_costs)
add_seeds = dispatched(seeds.add_seeds, sparse.add_seeds)
draw_rows = dispatched(seeds.draw_rows)

own_distances = dispatched(labelled.own_distances, partial(labelled.own_distances_by, sparse.pairs))
second_nearest = dispatched(labelled.second_nearest)
sum_by_label = dispatched(labelled.sum_by_label)
argmax_by_label = dispatched(labelled.argmax_by_label)

column_statistics = dispatched(sums.column_statistics, sparse.column_statistics)
move_rows = dispatched(sums.move_rows, sparse.move_rows)
scatter = dispatched(sums.scatter, sparse.scatter)

divide_sums = dispatched(means.divide_sums)
advance_centres = dispatched(means.advance_centres, repeatable=False)
update_averages = dispatched(means.update_averages, repeatable=False)

"""Seeding, labelling and summing rows, and moving centres."""

from gpuclust.kernels.compiling import cpu_module
from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable import centres, labelled, means, seeds, sums, widening
from gpuclust.kernels.portable import sparse_kmeans as sparse

widen = dispatched(widening.widen)

pack = dispatched(centres.pack, sparse.pack)
nearest_centre = dispatched(centres.nearest_centre, sparse.nearest_centre)
screen_priced = dispatched(centres.screen_priced)

seed_costs = dispatched(seeds.seed_costs, sparse.seed_costs)
add_seeds = dispatched(seeds.add_seeds, sparse.add_seeds)
draw_rows = dispatched(seeds.draw_rows)

own_distances = dispatched(labelled.own_distances, sparse.own_distances)
second_nearest = dispatched(labelled.second_nearest, sparse.second_nearest)
find_rivals = dispatched(labelled.find_rivals)
sum_by_label = dispatched(labelled.sum_by_label)
argmax_by_label = dispatched(labelled.argmax_by_label)

column_statistics = dispatched(sums.column_statistics, sparse.column_statistics)
move_rows = dispatched(sums.move_rows, sparse.move_rows)
scatter = dispatched(sums.scatter, sparse.scatter)

divide_sums = dispatched(means.divide_sums)
advance_centres = dispatched(means.advance_centres, repeatable=False)
update_averages = dispatched(means.update_averages, repeatable=False)


def iterate_lloyd(job: means.LloydJob, iterations: int) -> None:
    """Make this many of Lloyd's iterations, in place, for each run that has not halted.

    It chains the CPU's `nearest_centre`, `move_rows`, `divide_sums` and `advance_centres` in one
    compiled loop, and so has their results without the cost of their calls. Those four are its
    portable form: it is only for host rows, where `runs_tuned`.
    """
    cpu_module("lloyd").iterate_lloyd(job, iterations)

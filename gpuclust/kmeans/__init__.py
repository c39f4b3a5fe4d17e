"""K-means.

A plain fit seeds each restart (`seeding`) and runs Lloyd's algorithm on all of them together
(`lloyd`). The default fit first finds much better seeds on a sample of the rows (`refine`), and
then runs the same loop with momentum. On a GPU, short iterations are captured once as a CUDA graph
and replayed (`kernels.graphs`); on the CPU they run in one compiled loop. Start reading at
`fit.fit`.

Modules, from the bottom up
---------------------------
`geometry`, `zero_rows`, `space`
    What a label and a centre are under each metric, and the rows as a fit sees them.
`sums`, `medians`, `batch`, `empty_clusters`
    Several sets of centres over the same rows, with their labels and their clusters' exact sums.
`compiled`, `lloyd`
    The one Lloyd loop, and the compiled form of its iteration.
`seeding`
    k-means++, and seeds at random.
`sample`, `settling`, `resizing`, `hartigan`, `search`
    The search of a sample: it adds and removes centres, and settles them by the Lloyd loop.
`shuffle`, `reviving`, `stream`
    Mini-batches.
`importance`, `refine`
    The early work of the default fit: an even sample, a second one by importance where the cost is
    concentrated in a few rows, and otherwise mini-batches.
`cuts`, `one_column`
    The exact optimum of one column, which takes the place of that early work.
`sizes/`
    Labels that keep to limits on the clusters' sizes, for the same Lloyd loop.
`fit`, `minibatch`, `stacks`
    Whole fits. The last is of many problems at once.
`measures`
    Labels, distances and sums of squares for centres that are given.

Words
-----
set, run, batch
    A set is k centres, and a run is Lloyd's algorithm from one set. A batch is several sets that
    share each pass over the rows. A few rows drawn for one update are always a mini-batch.
problem, stack
    In `batch_kmeans`, each set has rows of its own, and with them is a problem. The rows of several
    problems are a stack, and one batch runs them all.
number, place
    A run's number identifies it throughout a fit. Its place is its index in the batch's arrays,
    which changes as other runs leave.
deciding value
    What is compared to find the nearest centre: the squared distance, or the cityblock distance.
scatter
    A cluster's weighted sum of deciding values to its centre.
frame
    The origin and the power-of-two scale that bring the rows into the unit cube.
stored
    Said of float64 centres that have been rounded to the dtype in which the model keeps them.
side
    Where an array lives: with NumPy on the host, or with CuPy on the device.

In shapes, n counts rows, d columns, k the centres of a set, and s the sets of a batch.
"""

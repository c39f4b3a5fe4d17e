"""K-means.

A plain fit seeds each restart (`seeding`) and runs Lloyd's algorithm on all of them together
(`lloyd`). The default fit first finds much better seeds on a sample of the rows (`refine`), and
then runs the same loop with momentum. On a GPU, short iterations are captured once as a CUDA graph
and replayed (`kernels.graphs`). Start reading at `fit.fit`.

Modules, from the bottom up
---------------------------
`geometry`, `space`
    What a label and a centre are under each metric, and the rows as a fit sees them.
`sums`, `medians`, `batch`, `empty_clusters`
    Several sets of centres over the same rows, with their labels and their clusters' exact sums.
`lloyd`
    The one Lloyd loop.
`seeding`
    k-means++, and seeds at random.
`refine`
    The early work of the default fit. It draws a `sample`, improves centres on it by `breathing`
    (or by `small`, in one compiled loop) and by `hartigan`'s moves, adds the `outliers` that the
    sample missed, and sharpens the centres on mini-batches (`stream`).
`fit`, `minibatch`
    Whole fits.
`measures`
    Labels, distances and sums of squares for centres that are given.

Words
-----
set, run, batch
    A set is k centres, and a run is Lloyd's algorithm from one set. A batch is several sets that
    share each pass over the rows. A few rows drawn for one update are always a mini-batch.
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

"""K-means, from the bottom up.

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

In shapes, n counts rows, d columns, k the centres of a set, and s the sets of a batch.
"""

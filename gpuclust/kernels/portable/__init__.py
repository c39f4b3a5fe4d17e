"""Every kernel, over NumPy or CuPy. These docstrings are the contract that tuned kernels keep.

K-means
    `seeds` draws the first centres, `centres` labels the rows, `sums` adds them up by label, and
    `means` moves the centres. `labelled` measures the clusters.
Distances
    `terms` compares rows, and `distances` fills matrices. `search` finds the nearest few points
    among all, and `nearby` skips most of them by their bounding boxes.
Trees
    `pointers` finds the mutual nearest neighbours of a round, and `candidates` keeps the lists that
    they come from. The costs of merges come from `centroids`, from the members in `groups`, or from
    a stored `matrix`. `edges` serves spanning trees, and `points` copies and hashes rows.
Sparse rows
    `sparse_rows` has their record. Only `sparse_distances` and `sparse_centres` read them. On those
    steps, in whichever family, `sparse_searches`, `sparse_groups` and `sparse_kmeans` build the
    sparse versions of the kernels above.
Sequential loops
    `steps` has what they may call, and `aligned` the arrays that they work on.
"""

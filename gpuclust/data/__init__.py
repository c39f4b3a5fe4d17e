"""Checking the caller's arrays, and the row sources that K-means reads them through.

`checks` turns what the caller gave into arrays, with `frames` for dates and lists in frames.
`mixed` encodes tables with categories for Gower's distance, from the `columns` of any library.
`precomputed` checks given distances, and `extent` finds the range of an array's values.
`opening` picks a `RowSource` (see `sources`) for any kind of X:

- `local` for rows that this process can address. It chooses among one array, `parts` that are read
  where they lie, and `streaming` to a GPU that cannot hold them;
- `files` for `.npy` and Parquet files, which `npy`, `parquet` and `spool` turn into such parts.
  `folders` finds the files, and `dataset` makes one table of Parquet files whose columns differ;
- `collections` for Dask, with `cluster` for blocks that stay on the workers;
- `sparse` for sparse matrices.
"""

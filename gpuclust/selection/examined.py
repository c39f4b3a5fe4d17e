"""The rows on which clusterings are scored: all rows, or a sample of them."""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust import kernels
from gpuclust.backend.arrays import Array, cast, to_host
from gpuclust.data.sampling import row_numbers, taken
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.distance.unit import unit_rows
from gpuclust.selection.evidence import sketch

# Limits on a sample.
_MOST_ROWS = 100_000
_MOST_CELLS = 1 << 24


class ExaminedRows(NamedTuple):
    """Under cosine they have unit length, and rows of zeros are left out."""

    X: Array  # `SparseRows` pass for an array
    numbers: Array  # of these rows in the source
    is_sample: bool
    source: RowSource  # of all rows
    metric: str


def examine(source: RowSource, metric: str, random: RandomState, all_rows: bool) -> ExaminedRows:
    """All rows if they need no copy, or if `all_rows` asks for them. Otherwise a large sample."""
    source.extent.check_power(2)  # a bad cell outside the sample must be refused too
    n, d = source.shape
    needs_no_copy = source.sparse or (isinstance(source, ArraySource) and metric != "cosine")
    affordable = min(_MOST_ROWS, max(_MOST_CELLS // d, sketch.MOST_ROWS))
    numbers = row_numbers(n, n if all_rows or needs_no_copy else affordable, random)
    is_sample = len(numbers) < n
    if isinstance(source, ArraySource) and not is_sample:
        X = source.X if source.sparse else cast(source.X, source.dtype)
    else:
        X = source.take(numbers)
    if metric == "cosine":
        if not all_rows:  # a tree has a leaf for every row, so there `unit_rows` refuses these
            (with_direction,) = np.nonzero(to_host(kernels.row_norms(X))[:, 0])
            if not len(with_direction):
                raise ValueError("The rows of X are all zeros, so they have no cosine distances.")
            X = taken(X, with_direction)
            numbers = numbers[with_direction]
        X = unit_rows(X, "X")
    return ExaminedRows(X, numbers, is_sample, source, metric)

"""The rows on which clusterings are scored: all rows, or a sample of them."""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust import kernels
from gpuclust.backend.arrays import Array, cast, to_host
from gpuclust.data.sampling import row_numbers, taken
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.distance.unit import centred_rows, unit_rows
from gpuclust.kmeans.geometry import GEOMETRIES
from gpuclust.selection.evidence import sketch

# Limits on a sample.
_MOST_ROWS = 100_000
_MOST_CELLS = 1 << 24


class ExaminedRows(NamedTuple):
    """Under cosine and correlation they are prepared, and those with no direction are left out."""

    X: Array  # `SparseRows` pass for an array
    numbers: Array  # of these rows in the source
    is_sample: bool
    source: RowSource  # of all rows
    metric: str


def examine(source: RowSource, metric: str, random: RandomState, all_rows: bool) -> ExaminedRows:
    """All rows if they need no copy, or if `all_rows` asks for them. Otherwise a large sample."""
    source.extent.check_power(2)  # a bad cell outside the sample must be refused too
    n, d = source.shape
    on_sphere = metric in ("cosine", "correlation")
    stored = source.dense() if metric == "correlation" else source  # centring fills a sparse row
    needs_no_copy = stored.sparse or (isinstance(stored, ArraySource) and not on_sphere)
    affordable = min(_MOST_ROWS, max(_MOST_CELLS // d, sketch.MOST_ROWS))
    numbers = row_numbers(n, n if all_rows or needs_no_copy else affordable, random)
    is_sample = len(numbers) < n
    if isinstance(stored, ArraySource) and not is_sample:
        X = stored.X if stored.sparse else cast(stored.X, stored.dtype)
    else:
        X = stored.take(numbers)
    if on_sphere:
        undefined = GEOMETRIES[metric].distance.undefined_for
        if metric == "correlation":
            X = centred_rows(X)
        if not all_rows:  # a tree has a leaf for every row, so there `unit_rows` refuses these
            (with_direction,) = np.nonzero(to_host(kernels.row_norms(X))[:, 0])
            if not len(with_direction):
                raise ValueError(f"The rows of X are {undefined}, and have no {metric} distances.")
            X = taken(X, with_direction)
            numbers = numbers[with_direction]
        X = unit_rows(X, "X", problem=f"{undefined}, so it has no {metric} distances")
    return ExaminedRows(X, numbers, is_sample, source, metric)

"""From whatever the caller gave to a row source."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from gpuclust.backend.arrays import UserArray
from gpuclust.backend.choice import running_on
from gpuclust.data.checks import as_weights, is_sparse
from gpuclust.data.collections import DaskRows, is_dask, running_client
from gpuclust.data.files import Files, Scan, scan
from gpuclust.data.local import local_source, stored_rows
from gpuclust.data.parts import Part
from gpuclust.data.sources import RowSource
from gpuclust.data.sparse import SparseSource, sparse_rows


def recognised(X: UserArray) -> UserArray:
    """A path as a `Scan`, a Dask collection as `DaskRows`, and anything else as it is."""
    if isinstance(X, str | PathLike):
        return scan(X)
    return DaskRows(X) if is_dask(X) else X


def with_columns(X: UserArray, names: Sequence[str] | None) -> UserArray:
    """A path to Parquet as a `Scan` of these columns, and anything else as it is.

    A model reads the columns that it was fitted on, since new rows might be judged differently.
    """
    if names is None or not isinstance(X, str | PathLike):
        return X
    files = Files.find([Path(X)])
    return Scan(files, None if files.dataset is None else names)


@contextmanager
def opened(
    X: UserArray, sample_weight: UserArray, backend: str, comparisons: int, one_array: bool = False
) -> Iterator[tuple[RowSource, float]]:
    """The rows of X on the chosen backend, and the number that their weights were divided by.

    `comparisons` is about how many other rows each row will be compared with. With `one_array`,
    rows that this process can read are held in memory as one array of floats.
    """
    X = recognised(X)
    client = running_client() if isinstance(X, DaskRows) else None
    if client is not None:
        with X.on_cluster(client, backend, sample_weight) as (source, scale):
            yield source, scale
    elif is_sparse(X):
        rows = sparse_rows(X)
        weights, scale = as_weights(sample_weight, len(rows))
        with running_on(backend, rows, len(rows.values) * comparisons) as xp:
            yield SparseSource(rows.moved(xp), weights), scale
    else:
        parts = X.parts if isinstance(X, Scan | DaskRows) else [Part(stored_rows(X))]
        weights, scale = as_weights(sample_weight, sum(len(part.rows) for part in parts))
        with local_source(parts, weights, backend, comparisons, one_array) as source:
            yield source, scale

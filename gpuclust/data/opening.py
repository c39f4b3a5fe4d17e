"""From whatever the caller gave to a row source."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from os import PathLike
from typing import Any

from gpuclust.backend.settings import resolve_backend
from gpuclust.data.checks import as_weights, is_sparse
from gpuclust.data.collections import DaskRows, is_dask, running_client
from gpuclust.data.files import Scan, scan
from gpuclust.data.local import local_source, stored_rows
from gpuclust.data.parts import Part
from gpuclust.data.sources import RowSource
from gpuclust.data.sparse import SparseSource, sparse_rows


def recognised(X: Any) -> Any:
    """A path as a `Scan`, a Dask collection as `DaskRows`, and anything else as it is."""
    if isinstance(X, str | PathLike):
        return scan(X)
    return DaskRows(X) if is_dask(X) else X


@contextmanager
def opened(
    X: Any, sample_weight: Any, backend: str, comparisons: int, whole: bool = False
) -> Iterator[tuple[RowSource, float]]:
    """The rows of X on the chosen backend, and the number that their weights were divided by.

    `comparisons` is about how many other rows each row will be compared with. With `whole`, rows
    that this process can read become one array.
    """
    X = recognised(X)
    if isinstance(X, DaskRows) and (client := running_client()) is not None:
        with X.on_cluster(client, backend, sample_weight) as both:
            yield both
        return
    source: AbstractContextManager[RowSource]
    if is_sparse(X):
        resolve_backend(backend)
        rows = sparse_rows(X)
        weights, scale = as_weights(sample_weight, len(rows))
        source = nullcontext(SparseSource(rows, weights))
    else:
        parts = X.parts if isinstance(X, Scan | DaskRows) else [Part(stored_rows(X))]
        weights, scale = as_weights(sample_weight, sum(len(part.rows) for part in parts))
        source = local_source(parts, weights, backend, comparisons, whole)
    with source as entered:
        yield entered, scale

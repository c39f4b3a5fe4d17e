"""From whatever the caller gave to a row source."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpuclust.backend.arrays import move
from gpuclust.backend.choice import running_on
from gpuclust.data.checks import as_rows, as_weights
from gpuclust.data.sources import ArraySource, RowSource


@contextmanager
def opened(
    X: Any, sample_weight: Any, backend: str, comparisons: int
) -> Iterator[tuple[RowSource, float]]:
    """The rows of X on the chosen backend, and the number that their weights were divided by.

    `comparisons` is about how many other rows each row will be compared with.
    """
    rows = as_rows(X)
    weights, scale = as_weights(sample_weight, len(rows))
    with running_on(backend, rows, rows.size * comparisons) as xp:
        yield ArraySource(move(rows, xp), weights), scale

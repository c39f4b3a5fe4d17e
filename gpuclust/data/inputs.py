"""The caller's X while a job has it open: its rows, its columns, and the form of its results.

A row source hides where the rows are. `Input` hides the rest of what sets the kinds of X apart:
a Dask collection gets lazy results, and anything else gets arrays of its own kind.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property, partial
from os import PathLike
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from gpuclust.backend.arrays import Array, UserArray, as_array, like, move, namespace
from gpuclust.data.checks import as_rows, is_sparse
from gpuclust.data.collections import DaskRows, is_dask
from gpuclust.data.files import Scan
from gpuclust.data.frames import has_list_column
from gpuclust.data.opening import opened, recognised
from gpuclust.data.sources import RowSource, centres_dtype


class HasShape(Protocol):
    """Rows that NumPy cannot convert, such as a sparse matrix or a `Scan`."""

    @property
    def shape(self) -> tuple[Any, ...]: ...


# All that K-means takes: arrays, frames, sparse matrices, Dask collections, scans and paths.
RowsLike: TypeAlias = ArrayLike | HasShape | PathLike[str]

# Computes a result for each row of a source. It must be picklable, to run on Dask workers.
PerRow: TypeAlias = Callable[[RowSource], Array]


def column_names(X: object) -> tuple[str, ...] | None:
    """The names of the columns of a data frame or an Arrow table, if they are strings."""
    if has_list_column(X):  # the numbers in its lists have no names
        return None
    # The `columns` of an Arrow table hold its data.
    names = getattr(X, "column_names", None) or getattr(X, "columns", ())
    are_text = [isinstance(name, str) for name in names]
    if not any(are_text):
        return None
    if not all(are_text):
        raise TypeError(
            "Feature names are only supported if all input features have string names, and only "
            "some columns of X do. Convert them, as with X.columns = X.columns.astype(str)."
        )
    return tuple(str(name) for name in names)


class Input:
    """An X in this process's memory: an array of any library, a frame or a sparse matrix."""

    def __init__(self, X: UserArray, open_source: Callable[[], tuple[RowSource, float]]) -> None:
        self._X = X
        self._open_source = open_source

    @cached_property
    def _opened(self) -> tuple[RowSource, float]:
        return self._open_source()

    @property
    def source(self) -> RowSource:
        return self._opened[0]

    @property
    def weight_scale(self) -> float:
        """What the weights in `source` were divided by, and so what restores weighted sums."""
        return self._opened[1]

    @property
    def width(self) -> int:
        return self.source.shape[1]

    @property
    def column_names(self) -> tuple[str, ...] | None:
        return column_names(self._X)

    def in_memory(self) -> ArrayLike | None:
        """All rows as one array or sparse matrix, or None if they are held elsewhere."""
        return self._X if is_sparse(self._X) else as_rows(self._X)

    def like(self, result: Array) -> Array:
        """`result` as the kind of array that the caller gave."""
        return like(result, self._X)

    def per_row(
        self,
        compute: PerRow,
        *,
        dtype: DTypeLike | None = None,
        width: int | None = None,
        known: Array | None = None,
    ) -> Array:
        """The result of `compute` for each row, in the form that the caller expects.

        `dtype` is that of the result, if it is not that of the centres. `width` is its number of
        columns, if it has any. `known` is the result itself, if it has been computed already.
        """
        return self.like(compute(self.source) if known is None else known)

    def held(self, values: Array) -> Array:
        """A value for each row that could not be computed again, in the form of `per_row`."""
        return self.like(values)


class _FileInput(Input):
    """The files of a `Scan`."""

    @property
    def column_names(self) -> tuple[str, ...] | None:
        return None if self._X.names is None else tuple(self._X.names)

    def in_memory(self) -> None:
        return None


class _DaskInput(Input):
    """A Dask collection. Results for each row are lazy, and need no source to be opened."""

    def __init__(
        self, X: DaskRows, open_source: Callable[[], tuple[RowSource, float]], backend: str
    ) -> None:
        super().__init__(X, open_source)
        self._backend = backend

    @property
    def width(self) -> int:
        return self._X.width

    @property
    def column_names(self) -> tuple[str, ...] | None:
        return column_names(self._X.template)

    def in_memory(self) -> None:
        return None

    def per_row(
        self,
        compute: PerRow,
        *,
        dtype: DTypeLike | None = None,
        width: int | None = None,
        known: Array | None = None,
    ) -> Array:
        if dtype is None:
            dtype = centres_dtype(self._X.array.dtype)
        return self._X.lazily(compute, self._backend, dtype, width)

    def held(self, values: Array) -> Array:
        return self._X.in_its_blocks(values)


OpenInput: TypeAlias = AbstractContextManager[Input]


@contextmanager
def open_input(
    X: RowsLike,
    backend: str,
    comparisons: int,
    *,
    sample_weight: ArrayLike | None = None,
    one_array: bool = False,
) -> Iterator[Input]:
    """Open X on the backend that suits a job.

    `comparisons` is about how many other rows each row will be compared with. With `one_array`,
    rows that this process can read are held in memory as one array of floats.
    """
    given = recognised(X)
    with ExitStack() as stack:
        opening = opened(given, sample_weight, backend, comparisons, one_array)
        if isinstance(given, DaskRows):
            # Opening computes the whole collection, so it waits until the source is asked for.
            yield _DaskInput(given, lambda: stack.enter_context(opening), backend)
        else:
            source_and_scale = stack.enter_context(opening)
            kind = _FileInput if isinstance(given, Scan) else Input
            yield kind(given, lambda: source_and_scale)


def is_lazy(result: object) -> bool:
    """Whether a result of `Input.per_row` refers to data that it does not hold."""
    return is_dask(result)


def looked_up(table: Array, labels: UserArray) -> Array:
    """`table[labels]` for a host table, as the kind of array that the labels are, lazy or not."""
    if is_lazy(labels):
        return labels.map_blocks(partial(looked_up, table), meta=labels._meta)
    indices = as_array(labels)
    return like(move(table, namespace(indices))[indices], labels)

"""Choosing the source for rows that this process can address."""

import mmap
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from enum import Enum, auto

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, UserArray, as_array, is_narrow, move
from gpuclust.backend.choice import running_on
from gpuclust.data.checks import as_rows
from gpuclust.data.copying import kernels_read
from gpuclust.data.frames import unpacked
from gpuclust.data.parts import Part, PartsSource
from gpuclust.data.sources import ArraySource, RowSource, centres_dtype
from gpuclust.data.streaming import StreamedSource

_SMALL = 32 << 20  # bytes, as float64, up to which rows of any kind are simply copied


class _Route(Enum):
    AS_STORED = auto()  # one array on the job's side, in the dtype that it has
    AS_FLOATS = auto()  # one array of the centres' dtype, which may be a copy
    IN_PARTS = auto()  # read on the host where they lie, a block at a time
    STREAMED = auto()  # sent to the GPU a block at a time


def stored_rows(X: UserArray) -> Array:
    """X as rows. Memory maps and numbers of 8 or 16 bits stay as they are, to spare a copy."""
    X = unpacked(X, "X")
    if not hasattr(X, "shape") or isinstance(X, np.ma.MaskedArray):
        return as_rows(X)
    array = as_array(X)
    holds_numbers = array.dtype.kind in "biuf" or is_narrow(array.dtype)
    is_table = array.ndim == 2 and array.size > 0
    if holds_numbers and is_table and (array.itemsize <= 2 or _is_mapped(array)):
        return array
    return as_rows(array)


def _is_mapped(array: Array) -> bool:
    """Whether the array is a view of a file."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    return isinstance(owner, mmap.mmap)


def are_plain(dtype: np.dtype, on_gpu: bool) -> bool:
    """Whether rows of this dtype go to the steps in whole blocks, and not `in_slabs`.

    Short rows on the host do not: a packed copy would be up to four times their size.
    """
    return kernels_read(dtype, on_gpu) and (on_gpu or dtype.itemsize > 2)


@contextmanager
def local_source(
    parts: Sequence[Part], weights: Array | None, backend: str, comparisons: int, one_array: bool
) -> Iterator[RowSource]:
    """The parts on the chosen backend; with `one_array`, as one array of floats.

    `comparisons` is about how many other rows each row will be compared with.
    """
    first = parts[0].rows
    cells = sum(part.rows.size for part in parts)
    # Rows that may stay in blocks need not fit on the GPU, as they can be streamed.
    must_fit = 8 * cells if one_array else 0
    with running_on(backend, first[:1], cells * comparisons, must_fit, screened=True) as xp:
        plain = are_plain(first.dtype, on_gpu=xp is not np) and first.flags.c_contiguous

        def as_kernels_need(source: RowSource) -> RowSource:
            return source if plain else source.in_slabs()

        match _choose_route(parts, xp, plain, one_array):
            case _Route.AS_STORED:
                yield as_kernels_need(ArraySource(move(first, xp), weights, place=parts[0].place))
            case _Route.AS_FLOATS:
                yield _as_one_array(parts, weights, xp)
            case _Route.IN_PARTS:
                on_host = [Part(move(part.rows, np), part.place) for part in parts]
                yield as_kernels_need(PartsSource(on_host, weights))
            case _Route.STREAMED:
                with closing(StreamedSource(parts, weights, xp)) as streamed:
                    yield as_kernels_need(streamed)


def _choose_route(parts: Sequence[Part], xp: Namespace, plain: bool, one_array: bool) -> _Route:
    """`plain` says whether the parts are contiguous, and `are_plain` for `xp`."""
    first = parts[0].rows
    single = len(parts) == 1
    needs_upload = xp is not np and isinstance(first, np.ndarray)
    if needs_upload and not one_array:
        # Half of the device's memory is left for the packed copy and the labels.
        fits = single and 2 * first.nbytes <= memory.free(xp)
        if not fits or first.itemsize > 8:  # a GPU has no long double, and streaming converts it
            return _Route.STREAMED
    # On the host, a file is read in blocks, so that no packed copy of it is made in memory.
    if single and plain and not (xp is np and _is_mapped(first)):
        return _Route.AS_STORED
    copy_bytes = 8 * first.size
    if one_array or (single and copy_bytes <= _SMALL and memory.fits(xp, copy_bytes)):
        return _Route.AS_FLOATS
    return _Route.IN_PARTS if xp is np else _Route.AS_STORED


def _as_one_array(parts: Sequence[Part], weights: Array | None, xp: Namespace) -> ArraySource:
    cells = sum(part.rows.size for part in parts)
    nbytes = cells * centres_dtype(parts[0].rows.dtype).itemsize
    advice = "Only the medians of metric='cityblock', and a tree of all the rows, need that."
    memory.check_free(xp, nbytes, "Holding X as one array", advice)
    if len(parts) == 1:
        return ArraySource(move(as_rows(parts[0].rows), xp), weights, place=parts[0].place)
    shape = sum(len(part.rows) for part in parts), parts[0].rows.shape[1]
    X = xp.empty(shape, centres_dtype(parts[0].rows.dtype))
    done = 0
    for part in parts:
        X[done : done + len(part.rows)] = move(as_rows(part.rows), xp)
        done += len(part.rows)
    return ArraySource(X, weights)

"""Rows that are slow to produce, written once to a scratch file and then read as a memory map."""

import shutil
import tempfile
from collections.abc import Iterable

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array

_IN_MEMORY = 64 << 20  # bytes that are too few to be worth a file


def spooled(batches: Iterable[Array], shape: tuple[int, int], dtype: np.dtype) -> Array:
    """The batches as one array. The file has no name, and goes when the array does."""
    nbytes = shape[0] * shape[1] * dtype.itemsize
    if nbytes <= _IN_MEMORY and memory.fits(np, nbytes):
        return stacked(batches, shape, dtype)
    folder = tempfile.gettempdir()
    free = shutil.disk_usage(folder).free
    if nbytes > free:
        raise OSError(
            f"Decoding these rows needs {memory.describe(nbytes)} in {folder}, and "
            f"{memory.describe(free)} are free. Set TMPDIR to a folder on a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        for batch in batches:
            file.write(np.ascontiguousarray(batch, dtype).data)
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r", shape=shape))


def stacked(batches: Iterable[Array], shape: tuple[int, int], dtype: np.dtype) -> Array:
    """The batches as one array in memory, holding only one of them at a time."""
    rows = np.empty(shape, dtype)
    done = 0
    for batch in batches:
        rows[done : done + len(batch)] = batch
        done += len(batch)
    if done != len(rows):
        raise ValueError(f"X was to have {len(rows):,} rows, and reading it gave {done:,}.")
    return rows

"""Rows that are slow to produce, written once to a scratch file and then read as a memory map."""

import shutil
import tempfile
from collections.abc import Iterable

import numpy as np

from gpuclust.backend import memory

_IN_MEMORY = 64 << 20


def spooled(batches: Iterable[np.ndarray], shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """The batches as one array. The file has no name, and goes when the array does."""
    nbytes, folder = shape[0] * shape[1] * dtype.itemsize, tempfile.gettempdir()
    if nbytes <= _IN_MEMORY and memory.fits(np, nbytes):
        return np.concatenate(list(batches), dtype=dtype)
    if nbytes > (free := shutil.disk_usage(folder).free):
        raise OSError(
            f"Decoding these rows needs {memory.describe(nbytes)} in {folder}, and "
            f"{memory.describe(free)} are free. Set TMPDIR to a folder on a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        for batch in batches:
            file.write(np.ascontiguousarray(batch, dtype).data)
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r", shape=shape))

"""The `.npy` format: its header, and its numbers as a memory map."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.lib import format as npy_format

from gpuclust.backend.arrays import Array


class NpyHeader(NamedTuple):
    """What a `.npy` file says of its array."""

    shape: tuple[int, ...]
    by_column: bool  # whether it is stored in Fortran order
    dtype: np.dtype[Any]
    offset: int  # the bytes before the first number

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the header alone. Raises NumPy's `ValueError` if the file has none."""
        with path.open("rb") as file:
            if npy_format.read_magic(file) == (1, 0):
                shape, by_column, dtype = npy_format.read_array_header_1_0(file)
            else:
                shape, by_column, dtype = npy_format.read_array_header_2_0(file)
            return cls(shape, by_column, dtype, file.tell())

    @property
    def holds_numbers(self) -> bool:
        """Whether the array holds real numbers or booleans."""
        return self.dtype.kind in "biuf"

    def map(self, path: Path) -> Array:
        """The array, read-only and not yet in memory. Raises `ValueError` if the file is short."""
        if self.dtype.hasobject:
            # The file's bytes would be taken for pointers.
            raise ValueError("Array can't be memory-mapped: Python objects in dtype.")
        order: Literal["C", "F"] = "F" if self.by_column else "C"
        mapped = np.memmap(
            path, self.dtype, mode="r", offset=self.offset, shape=self.shape, order=order
        )
        return np.asarray(mapped)

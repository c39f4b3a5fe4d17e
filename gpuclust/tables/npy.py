"""The `.npy` format: its header, its numbers as a memory map, and writing it."""

from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.lib import format as npy_format

from gpuclust.backend.arrays import Array
from gpuclust.tables.files import atomic_file

# NumPy reads a header as Python source, and lets the errors of its parsers through.
_PARSER_ERRORS = (SyntaxError, TokenError, TypeError, IndexError, RecursionError)


class NpyHeader(NamedTuple):
    """What a `.npy` file says of its array."""

    shape: tuple[int, ...]
    by_column: bool  # whether it is stored in Fortran order
    dtype: np.dtype[Any]
    offset: int  # the bytes before the first number

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the header alone. Raises `ValueError` if the file has none, or it is damaged."""
        with path.open("rb") as file:
            try:
                if npy_format.read_magic(file) == (1, 0):
                    shape, by_column, dtype = npy_format.read_array_header_1_0(file)
                else:
                    shape, by_column, dtype = npy_format.read_array_header_2_0(file)
            except _PARSER_ERRORS as error:
                raise ValueError("its header is damaged") from error
            if any(length < 0 for length in shape):
                raise ValueError(f"its header is damaged, and gives the shape {shape}")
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
        if self.offset + prod(self.shape) * self.dtype.itemsize > path.stat().st_size:
            raise ValueError(f"it is truncated, and too short for its shape of {self.shape}")
        order: Literal["C", "F"] = "F" if self.by_column else "C"
        mapped = np.memmap(
            path, self.dtype, mode="r", offset=self.offset, shape=self.shape, order=order
        )
        return np.asarray(mapped)


def write_npy(path: Path, array: Array) -> None:
    """Write an array, whole or not at all. `np.save` would not say why a write failed."""
    array = np.ascontiguousarray(array)
    with atomic_file(path) as file:
        npy_format.write_array_header_1_0(file, npy_format.header_data_from_array_1_0(array))
        file.write(array.data)

"""A `.npy` file as rows of numbers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.tables.npy import NpyHeader


def npy_header(path: Path) -> NpyHeader:
    """The file's header, or an error that names the file."""
    try:
        return NpyHeader.read(path)
    except ValueError as error:
        raise ValueError(
            f"Cannot read {path}: it is truncated, or is not a .npy file, so row 0 is lost "
            f"({error})"
        ) from None


class NpyRows:
    """One file, with the interface of `ParquetRows`."""

    def __init__(self, path: Path) -> None:
        header = npy_header(path)
        if len(header.shape) != 2 or header.shape[1] == 0 or not header.holds_numbers:
            raise ValueError(
                f"{path} holds {header.dtype} of shape {header.shape}, not rows by columns of "
                "numbers."
            )
        self.path = path
        self.shape = header.shape[0], header.shape[1]
        self.dtype = header.dtype
        self.columns: list[str] = []  # they have no names
        self._header = header
        self._check_length()

    def _check_length(self) -> None:
        n, d = self.shape
        cells = (self.path.stat().st_size - self._header.offset) // self.dtype.itemsize
        if cells >= n * d:
            return
        # In a file stored by column, a row is whole only once the last column has reached it.
        whole_rows = max(cells - n * (d - 1), 0) if self._header.by_column else cells // d
        raise ValueError(f"{self.path} is truncated: it ends at row {whole_rows} of {n}.")

    def mapped(self) -> Array:
        """All rows, as a read-only memory map."""
        return self._header.map(self.path)

    def cuts(self, spacing: int) -> list[int]:
        """Rows at which reading can start or stop, `spacing` apart."""
        return [*range(0, self.shape[0], spacing), self.shape[0]]

    def batches(self, start: int = 0, stop: int | None = None) -> Iterator[Array]:
        """The rows between two cuts, a few at a time."""
        rows = self.mapped()[start:stop]
        return (rows[part].copy() for part in memory.tiles(np, rows[0].nbytes, len(rows)))

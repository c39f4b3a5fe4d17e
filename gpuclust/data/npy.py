"""A `.npy` file as a memory map."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.lib import format as npy

from gpuclust.backend import memory


def npy_header(path: Path) -> tuple[tuple[int, ...], bool, np.dtype, int]:
    """The shape, whether it is stored by column, the dtype, and the offset of the numbers."""
    with path.open("rb") as file:
        try:
            old = npy.read_magic(file) == (1, 0)
            header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            return *header(file), file.tell()
        except ValueError as error:
            raise ValueError(
                f"Cannot read {path}: it is truncated, or is not a .npy file, so row 0 is lost "
                f"({error})"
            ) from None


class NpyRows:
    def __init__(self, path: Path) -> None:
        self.path, (shape, self._by_column, self.dtype, self._offset) = path, npy_header(path)
        if len(shape) != 2 or not shape[1] or self.dtype.kind not in "biuf":
            raise ValueError(
                f"{path} holds {self.dtype} of shape {shape}, not rows by columns of numbers."
            )
        self.columns: list[str] = []
        n, d = self.shape = shape[0], shape[1]
        if (cells := (path.stat().st_size - self._offset) // self.dtype.itemsize) < n * d:
            row = max(cells - n * (d - 1), 0) if self._by_column else cells // d
            raise ValueError(f"{path} is truncated: it ends at row {row} of {n}.")

    def mapped(self) -> np.ndarray:
        order: Literal["C", "F"] = "F" if self._by_column else "C"
        return np.asarray(np.memmap(self.path, self.dtype, "r", self._offset, self.shape, order))

    def cuts(self, most: int) -> list[int]:
        return [*range(0, self.shape[0], most), self.shape[0]]

    def batches(self, first: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        rows = self.mapped()[first:stop]
        return (rows[part].copy() for part in memory.tiles(np, rows[0].nbytes, len(rows)))

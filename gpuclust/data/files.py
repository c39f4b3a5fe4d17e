"""`scan`: `.npy` and Parquet files or folders as the rows of one table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gpuclust.backend.arrays import as_array, to_host
from gpuclust.data.lazy_files import dask_array
from gpuclust.data.npy import NpyRows
from gpuclust.data.parquet import ParquetRows, arrow
from gpuclust.data.parts import Part
from gpuclust.data.sources import Place
from gpuclust.data.spool import spooled
from gpuclust.tables.files import NPY, PARQUET, check_not_input, whole_file

_MOST_MAPS = 128  # each holds a file descriptor, and macOS allows a process 256
_WRITTEN_ROWS = 1 << 17

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def scan(path: Paths, columns: str | Sequence[str] | None = None) -> "Scan":
    """Open files as rows for `KMeans`, `MiniBatchKMeans`, `choose_k` and `approximate_linkage`.

    Those take a path too; a scan can choose columns, decodes Parquet once, and writes results.

    Parameters
    ----------
    path : a `.npy` or Parquet file, a folder of them, or a list of either
        A folder's files are read in the order of their names, with numbers compared as numbers.
    columns : str or list of str, optional
        Parquet columns of numbers, or of lists of numbers. By default the one list column if
        there is one, and otherwise every column.
    """
    given = [path] if isinstance(path, str | PathLike) else list(path)
    names = [columns] if isinstance(columns, str) else columns
    return Scan([file for one in given for file in files_in(Path(one))], names)


def files_in(path: Path) -> list[Path]:
    """The path itself, or the data files below it. Names from "." or "_" mark other files."""
    if not path.is_dir():
        path.stat()
        return [path]
    found = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in NPY + PARQUET
        and file.is_file()
        and not any(name.startswith((".", "_")) for name in file.relative_to(path).parts)
    ]
    if not found:
        raise ValueError(f"The folder {path} holds no .npy or .parquet files.")
    return sorted(found, key=lambda file: [_natural(name) for name in file.parts])


def _natural(name: str) -> tuple[list[Any], str]:
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name


def _readers(files: list[Path], columns: Sequence[str] | None) -> list[Any]:
    kind = NPY if files and files[0].suffix.lower() in NPY else PARQUET
    if not files or (columns is not None and not len(columns)):
        raise ValueError("At least one file and one column are needed.")
    if others := [file for file in files if file.suffix.lower() not in kind]:
        raise ValueError(
            f"Cannot read {others[0]}: the files must be all .npy or all .parquet. Read other "
            "tables into a data frame first."
        )
    if kind is PARQUET:
        first = ParquetRows(files[0], columns)
        return [first, *(ParquetRows(file, first.columns) for file in files[1:])]
    if columns is not None:
        raise ValueError("A .npy file has no named columns to choose from.")
    return [NpyRows(file) for file in files]


class Scan:
    """The rows of some files.

    Attributes
    ----------
    files : list of Path
    shape : (rows, columns)
    dtype : of the stored numbers
    names : list of str, or None
        The names of the columns, unless the files are `.npy` or a column holds lists.
    """

    def __init__(self, files: list[Path], columns: Sequence[str] | None) -> None:
        self.files, self.readers = files, [r for r in _readers(files, columns) if r.shape[0]]
        if not self.readers:
            raise ValueError(f"{files[0]} has no rows.")
        first = self.readers[0]
        for other in self.readers:
            if other.shape[1] != first.shape[1]:
                raise ValueError(
                    f"{other.path} has {other.shape[1]} numbers in a row, and {first.path} has "
                    f"{first.shape[1]}."
                )
        self.shape = sum(reader.shape[0] for reader in self.readers), first.shape[1]
        self.dtype = np.result_type(*{reader.dtype for reader in self.readers})
        self._parquet = isinstance(first, ParquetRows)
        self.names = first.columns if self._parquet and not first.lists else None

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        n, d = self.shape
        return f"<Scan of {len(self.files)} file(s): {n:,} rows of {d:,} {self.dtype}>"

    @cached_property
    def parts(self) -> list[Part]:
        """Each file's rows: mapped where it lies, or else decoded to a scratch file."""
        readers, dtypes = self.readers, {reader.dtype for reader in self.readers}
        if not self._parquet and len(dtypes) == 1 and len(readers) <= _MOST_MAPS:
            arrays = [reader.mapped() for reader in readers]
        else:
            batches = chain.from_iterable(reader.batches() for reader in readers)
            cuts = np.cumsum([reader.shape[0] for reader in readers[:-1]], dtype="int64")
            arrays = np.split(spooled(batches, self.shape, self.dtype), cuts)
        return [Part(rows, Place(str(r.path))) for rows, r in zip(arrays, readers, strict=True)]

    def to_dask(self) -> Any:
        """The rows as a Dask array. Every worker must find the files under the same paths."""
        return dask_array(self.readers, self.dtype)

    def write(
        self,
        path: str | PathLike[str],
        results: Mapping[str, Any],
        keep: str | Sequence[str] | None = None,
    ) -> None:
        """Write a Parquet file with a row for each row here: the `keep` columns, then `results`.

        `keep` defaults to all columns that were not read as numbers; `.npy` files have none.
        """
        kept = self.kept(path, keep, results)
        arrays = {name: to_host(as_array(values)) for name, values in results.items()}
        for name, values in arrays.items():
            if values.shape != (len(self),):
                raise ValueError(f"{name} must have shape ({len(self)},); got {values.shape}.")
        tables = self._tables(kept, arrays)
        first = next(tables)
        with (
            whole_file(Path(path)) as file,
            arrow(".parquet").ParquetWriter(file, first.schema) as writer,
        ):
            for table in chain([first], tables):
                writer.write_table(table.cast(first.schema))

    def kept(
        self, path: str | PathLike[str], keep: str | Sequence[str] | None, added: Iterable[str]
    ) -> list[str]:
        """The columns that `write` would copy, after checking that it can."""
        first, names = self.readers[0], [keep] if isinstance(keep, str) else list(keep or ())
        for file in self.files:
            check_not_input(Path(path), file)
        if names and not self._parquet:
            raise ValueError("A .npy file has no named columns to keep.")
        if keep is None and self._parquet:
            names = [name for name in first.schema.names if name not in first.columns]
        for name in names:
            for reader in self.readers:
                reader.check_has(name)
        if both := [name for name in added if name in names]:
            raise ValueError(f"{first.path} has a column {both[0]!r} too. Name the ones to keep.")
        return names

    def _tables(self, kept: list[str], arrays: dict[str, np.ndarray]) -> Iterator[Any]:
        done = 0
        for reader in self.readers:
            n = reader.shape[0]
            if kept:
                batches = ((len(b), b) for _, b in reader.tables(kept, _WRITTEN_ROWS))
            else:
                batches = ((min(_WRITTEN_ROWS, n - at), {}) for at in range(0, n, _WRITTEN_ROWS))
            for count, batch in batches:
                added = {name: values[done : done + count] for name, values in arrays.items()}
                yield arrow().table({name: batch[name] for name in kept} | added)
                done += count

"""`scan`: `.npy` and Parquet files or folders as the rows of one table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import as_array, to_host
from gpuclust.data.cluster import DaskArray
from gpuclust.data.lazy_files import FileRows, dask_array
from gpuclust.data.npy import NpyRows
from gpuclust.data.parquet import ParquetRows
from gpuclust.data.parts import Part
from gpuclust.data.sources import Place
from gpuclust.data.spool import spooled
from gpuclust.data.writing import write_beside_rows
from gpuclust.tables.files import NPY, PARQUET, check_not_input

_MOST_MAPS = 128  # each holds a file descriptor, and macOS allows a process 256

PathName: TypeAlias = str | PathLike[str]


def scan(path: PathName | Iterable[PathName], columns: str | Sequence[str] | None = None) -> "Scan":
    """Open `.npy` or Parquet files as the rows of one table, without loading them.

    `KMeans`, `MiniBatchKMeans`, `choose_k` and `approximate_linkage` read a scan a block at a
    time, so the files may be larger than memory. They take a path too, but a scan can choose
    columns, decodes Parquet only once for several calls, and writes results.

    Parameters
    ----------
    path : path, or list of paths
        `.npy` files, Parquet files, or folders of either. A folder's files are read in the order
        of their names, with numbers compared as numbers. Names that start with "." or "_" are
        skipped.
    columns : str or list of str, optional
        Parquet columns of numbers, or of lists of numbers. By default the one list column if
        there is one, and otherwise every column.

    Returns
    -------
    Scan
        The rows, with their `shape`, `dtype` and column `names`, and the methods `write` and
        `to_dask`.

    See Also
    --------
    KMeans : Fits, predicts and transforms a scan.
    approximate_linkage : A tree of rows that are too many for `linkage`.

    Examples
    --------
    >>> import numpy as np
    >>> import gpuclust
    >>> np.save("part-1.npy", [[0.0, 0.0], [0.0, 1.0]])
    >>> np.save("part-2.npy", [[9.0, 9.0], [9.0, 8.0]])
    >>> rows = gpuclust.scan(["part-1.npy", "part-2.npy"])
    >>> rows
    <Scan of 2 file(s): 4 rows of 2 float64>
    >>> gpuclust.KMeans(2, init=[[0, 0], [9, 9]]).fit(rows).labels_.tolist()
    [0, 0, 1, 1]
    """
    given = [path] if isinstance(path, str | PathLike) else list(path)
    files = [file for entry in given for file in files_in(Path(entry))]
    return Scan(files, [columns] if isinstance(columns, str) else columns)


def files_in(path: Path) -> list[Path]:
    """The path itself, or if it is a folder, the data files below it in order."""
    if not path.is_dir():
        path.stat()  # raises the system's own error if it is missing
        return [path]
    found = [file for file in path.rglob("*") if _is_data_file(file, path)]
    if not found:
        raise ValueError(f"The folder {path} holds no .npy or .parquet files.")
    return sorted(found, key=lambda file: [_natural_order(name) for name in file.parts])


def _is_data_file(file: Path, folder: Path) -> bool:
    # Spark, Arrow and editors start the names of their own files with these.
    hidden = any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)
    return file.suffix.lower() in NPY + PARQUET and file.is_file() and not hidden


def _natural_order(name: str) -> tuple[list[int | str], str]:
    """A key that puts "part-9" before "part-10"."""
    pieces = re.split(r"([0-9]+)", name)  # the numbers fall at the odd places
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def _readers(files: list[Path], columns: Sequence[str] | None) -> Sequence[FileRows]:
    if not files or (columns is not None and len(columns) == 0):
        raise ValueError("At least one file and one column are needed.")
    suffixes = NPY if files[0].suffix.lower() in NPY else PARQUET
    for file in files:
        if file.suffix.lower() not in suffixes:
            raise ValueError(
                f"Cannot read {file}: the files must be all .npy or all .parquet. Read other "
                "tables into a data frame first."
            )
    if suffixes is PARQUET:
        first = ParquetRows(files[0], columns)
        return [first, *(ParquetRows(file, first.columns) for file in files[1:])]
    if columns is not None:
        raise ValueError("A .npy file has no named columns to choose from.")
    return [NpyRows(file) for file in files]


class Scan:
    """The rows of some files, as `scan` opens them.

    Attributes
    ----------
    files : list of Path
        The files, in the order of their rows.
    shape : tuple of int
        The rows in all files, and the numbers in a row.
    dtype : numpy.dtype
        The type of the stored numbers.
    names : list of str, or None
        The names of the columns, unless the files are `.npy` or a column holds lists.

    Examples
    --------
    >>> import numpy as np
    >>> import gpuclust
    >>> np.save("rows.npy", np.ones((5, 3), "float32"))
    >>> rows = gpuclust.scan("rows.npy")
    >>> rows.shape, rows.dtype.name, rows.names
    ((5, 3), 'float32', None)
    """

    def __init__(self, files: list[Path], columns: Sequence[str] | None) -> None:
        self.files = files
        self.readers = [reader for reader in _readers(files, columns) if reader.shape[0]]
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
        self.names = None
        if isinstance(first, ParquetRows) and not first.lists:
            self.names = first.columns

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        n, d = self.shape
        return f"<Scan of {len(self.files)} file(s): {n:,} rows of {d:,} {self.dtype}>"

    @cached_property
    def parts(self) -> list[Part]:
        """Each file's rows: mapped where it lies, or else decoded to a scratch file."""
        mappable = [reader for reader in self.readers if isinstance(reader, NpyRows)]
        one_dtype = len({reader.dtype for reader in self.readers}) == 1
        if mappable and one_dtype and len(mappable) <= _MOST_MAPS:
            arrays = [reader.mapped() for reader in mappable]
        else:
            batches = chain.from_iterable(reader.batches() for reader in self.readers)
            cuts = np.cumsum([reader.shape[0] for reader in self.readers[:-1]], dtype="int64")
            arrays = np.split(spooled(batches, self.shape, self.dtype), cuts)
        places = [Place(str(reader.path)) for reader in self.readers]
        return [Part(rows, place) for rows, place in zip(arrays, places, strict=True)]

    def to_dask(self) -> DaskArray:
        """The rows as a Dask array, whose blocks the workers read for themselves.

        Returns
        -------
        dask.array.Array
            Of this scan's shape and dtype. Every worker must find the files under the same paths.

        Examples
        --------
        >>> import numpy as np
        >>> import gpuclust
        >>> np.save("rows.npy", [[1.0, 2.0], [3.0, 4.0]])
        >>> gpuclust.scan("rows.npy").to_dask().sum(axis=0).compute().tolist()
        [4.0, 6.0]
        """
        return dask_array(self.readers, self.dtype)

    def write(
        self,
        path: PathName,
        results: Mapping[str, ArrayLike],
        keep: str | Sequence[str] | None = None,
    ) -> None:
        """Write a Parquet file with a row for each row here: the `keep` columns, then `results`.

        Parameters
        ----------
        path : path
            The file to write. It appears whole or not at all, and may not be one of the inputs.
        results : mapping of str to array of shape (rows,)
            The new columns, such as ``{"cluster": model.labels_}``.
        keep : str or list of str, optional
            Columns to copy from the input. By default, all that were not read as numbers.
            `.npy` files have none.

        Examples
        --------
        >>> import pyarrow as pa
        >>> import pyarrow.parquet as pq
        >>> import gpuclust
        >>> pq.write_table(pa.table({"id": ["a", "b"], "x": [0.0, 9.0]}), "rows.parquet")
        >>> rows = gpuclust.scan("rows.parquet", columns="x")
        >>> rows.write("labels.parquet", {"cluster": [0, 1]})
        >>> pq.read_table("labels.parquet").to_pydict()
        {'id': ['a', 'b'], 'cluster': [0, 1]}
        """
        kept = self.kept(path, keep, results)
        arrays = {name: to_host(as_array(values)) for name, values in results.items()}
        for name, values in arrays.items():
            if values.shape != (len(self),):
                raise ValueError(f"{name} must have shape ({len(self)},); got {values.shape}.")
        write_beside_rows(Path(path), self.readers, kept, arrays)

    def kept(
        self, path: PathName, keep: str | Sequence[str] | None, added: Iterable[str]
    ) -> list[str]:
        """The columns that `write` would copy. It raises the same errors, but before a long fit.

        Parameters
        ----------
        path : path
            The file that is to be written.
        keep : str or list of str, or None
            As for `write`.
        added : list of str
            The names of the new columns.

        Returns
        -------
        list of str
            The names of the input's columns that would be copied.

        Examples
        --------
        >>> import pyarrow as pa
        >>> import pyarrow.parquet as pq
        >>> import gpuclust
        >>> pq.write_table(pa.table({"id": ["a", "b"], "x": [0.0, 9.0]}), "rows.parquet")
        >>> gpuclust.scan("rows.parquet", columns="x").kept("labels.parquet", None, ["cluster"])
        ['id']
        """
        for file in self.files:
            check_not_input(Path(path), file)
        names = [keep] if isinstance(keep, str) else list(keep or ())
        tables = [reader for reader in self.readers if isinstance(reader, ParquetRows)]
        if not tables:
            if names:
                raise ValueError("A .npy file has no named columns to keep.")
            return []
        first = tables[0]
        if keep is None:
            names = [name for name in first.schema.names if name not in first.columns]
        for name in names:
            for table in tables:
                table.check_has(name)
        for name in added:
            if name in names:
                raise ValueError(f"{first.path} has a column {name!r} too. Name the ones to keep.")
        return names

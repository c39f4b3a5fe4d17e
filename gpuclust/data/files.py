"""`scan`: `.npy` and Parquet files or folders as the rows of one table."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import as_array, to_host
from gpuclust.data.cluster import DaskArray
from gpuclust.data.dataset import Dataset
from gpuclust.data.folders import files_in, is_parquet, partition_keys
from gpuclust.data.lazy_files import FileRows, dask_array
from gpuclust.data.npy import NpyRows
from gpuclust.data.parquet import ParquetRows
from gpuclust.data.parts import Part
from gpuclust.data.sources import Place
from gpuclust.data.spool import spooled
from gpuclust.data.writing import write_beside_rows
from gpuclust.tables.files import NPY, check_not_input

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
        skipped, and links are followed. Partition keys, as in a subfolder ``year=2024``, are
        columns too.
    columns : str or list of str, optional
        Parquet columns of numbers, or of lists of numbers. By default the one list column if
        there is one, and otherwise the measurements, as the commands judge them: not text,
        identifiers, dates or partition keys.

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
    paths = [path] if isinstance(path, str | PathLike) else path
    return Scan(Files.find(map(Path, paths)), [columns] if isinstance(columns, str) else columns)


class Files(NamedTuple):
    """The files of a scan, before its columns are chosen."""

    paths: list[Path]
    dataset: Dataset | None  # None for `.npy` files

    @classmethod
    def find(cls, given: Iterable[Path]) -> Self:
        """The given files, and those below the given folders."""
        given = list(given)
        paths = [file for entry in given for file in files_in(entry)]
        if not paths:
            raise ValueError("At least one file is needed.")
        are_arrays = paths[0].suffix.lower() in NPY
        for path in paths:
            if not (path.suffix.lower() in NPY if are_arrays else is_parquet(path)):
                raise ValueError(
                    f"Cannot read {path}: the files must be all .npy or all .parquet. Read other "
                    "tables into a data frame first."
                )
        return cls(paths, None if are_arrays else Dataset(paths, partition_keys(paths, given)))

    def readers(self, columns: Sequence[str] | None) -> Sequence[FileRows]:
        """A reader of these columns for each file that has rows."""
        if self.dataset is not None:
            if not columns:
                raise ValueError("At least one column is needed.")
            return [ParquetRows(part, columns) for part in self.dataset.parts]
        if columns is not None:
            raise ValueError("A .npy file has no named columns to choose from.")
        arrays = [reader for reader in map(NpyRows, self.paths) if reader.shape[0]]
        if not arrays:
            raise ValueError(f"{self.paths[0]} has no rows.")
        return arrays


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
    left_out : dict of str to str
        Where the measurements were chosen by default, why each other column is not one.

    Examples
    --------
    >>> import numpy as np
    >>> import gpuclust
    >>> np.save("rows.npy", np.ones((5, 3), "float32"))
    >>> rows = gpuclust.scan("rows.npy")
    >>> rows.shape, rows.dtype.name, rows.names
    ((5, 3), 'float32', None)
    """

    def __init__(self, files: Files, columns: Sequence[str] | None) -> None:
        self.files = files.paths
        self._dataset = files.dataset
        self.left_out: dict[str, str] = {}
        if columns is None and files.dataset is not None:
            columns, self.left_out = files.dataset.default_columns()
        self.readers = files.readers(columns)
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
            Columns to copy from the input. By default, all that were not read as numbers,
            partition keys included. `.npy` files have none.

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
        tables = self._dataset.tables(kept) if self._dataset and kept else None
        write_beside_rows(Path(path), tables, arrays)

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
        if self._dataset is None:
            if names:
                raise ValueError("A .npy file has no named columns to keep.")
            return []
        if keep is None:
            used = set(self.readers[0].columns)
            names = [name for name in self._dataset.names if name not in used]
        names = list(dict.fromkeys(names))
        self._dataset.schema(names)  # raises if a column is absent, or its types disagree
        for name in added:
            if name in names:
                raise ValueError(
                    f"{self.files[0]} has a column {name!r} too. Name the ones to keep."
                )
        return names

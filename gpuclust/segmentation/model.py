"""A frozen segmentation, applied to new customers."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from os import PathLike
from typing import Unpack

from gpuclust.backend.arrays import Array
from gpuclust.backend.settings import config
from gpuclust.segmentation.assigning.new_log import add_attributes, summarise_transactions
from gpuclust.segmentation.assigning.new_table import NewTable
from gpuclust.segmentation.assignment import AssignKeywords, Assignment, assign_rows
from gpuclust.segmentation.fitting.placement import centres_of
from gpuclust.segmentation.options import ReadKeywords, ReadOptions
from gpuclust.segmentation.reading.source import Frame, Source
from gpuclust.segmentation.sql.segments import segments_query
from gpuclust.segmentation.sql.tables import Tables
from gpuclust.storage.document import write_model
from gpuclust.storage.schema import Segment, SegmentsModel
from gpuclust.tables.arguments import argument


@dataclass(frozen=True)
class SegmentModel:
    """The preparation, centres and names of a segmentation.

    It is the ``model`` of what `segment` returns, and `load_model` reads it from a file.

    Attributes
    ----------
    names : list of str
        The segments' names, largest segment first.
    centres : ndarray of shape (segments, coordinates)
        In the prepared units: z-scores, and shares of categories.

    Examples
    --------
    >>> import gpuclust
    >>> import polars as pl
    >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
    >>> model = gpuclust.segment(pl.DataFrame({"age": ages}), k=2).model
    >>> model.names
    ['Younger', 'Older']
    """

    stored: SegmentsModel

    @property
    def names(self) -> list[str]:
        """The segments' names, largest segment first."""
        return [segment.name for segment in self.stored.segments]

    @property
    def centres(self) -> Array:
        """The centres in the prepared units, of shape (segments, coordinates)."""
        return centres_of(self.stored)

    def renamed(self, names: Mapping[int, str]) -> "SegmentModel":
        """Give some segments other names.

        Parameters
        ----------
        names : mapping of int to str
            The new names, by segment number.

        Returns
        -------
        SegmentModel
            A copy with these names.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> model = gpuclust.segment(pl.DataFrame({"age": ages}), k=2).model
        >>> model.renamed({1: "Retired"}).names
        ['Younger', 'Retired']
        """
        unknown = names.keys() - set(range(len(self.names)))
        if unknown:
            raise ValueError(f"There is no segment {unknown.pop()!r}; they are numbered from 0.")
        segments = [
            Segment.model_validate(dict(segment) | {"name": names.get(number, segment.name)})
            for number, segment in enumerate(self.stored.segments)
        ]
        return SegmentModel(self.stored.model_copy(update={"segments": segments}))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> model = gpuclust.segment(pl.DataFrame({"age": ages}), k=2).model
        >>> model.save("model.json")
        >>> gpuclust.load_model("model.json").names
        ['Younger', 'Older']
        """
        write_model(self.stored, path)

    def sql(
        self,
        table: str | None = None,
        *,
        customers: str = "customers",
        columns: Mapping[str, str] | None = None,
    ) -> str:
        """Write one SQL query that gives new rows their segments, as `assign` does.

        It runs in SQLite 3.35 or later and in DuckDB. It selects the table's rows or, for a model
        made from transactions, a row for each customer, with ``segment`` and ``segment_name``.

        Parameters
        ----------
        table : str, optional
            The table or view of new rows: by default ``customers``, or ``transactions`` for a model
            made from them.
        customers : str, default "customers"
            The table of attributes, for a model made from transactions that has a feature from one.
        columns : mapping of str to str, optional
            The database's name for each of the model's columns that it calls something else.

        Returns
        -------
        str
            The query.

        Examples
        --------
        >>> import sqlite3
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> model = gpuclust.segment(pl.DataFrame({"age": ages}), k=2).model
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE members AS SELECT 66 AS age")
        >>> database.execute(model.sql("members")).fetchall()
        [(1, 66, 1, 'Older')]
        >>> database.close()
        """
        if table is None:
            table = "customers" if self.stored.transactions is None else "transactions"
        return segments_query(self.stored, Tables(table, customers, columns or {}))

    def predict(self, table: Source, **options: Unpack[AssignKeywords]) -> Frame:
        """Add each row's segment to a table.

        This is `assign` with its notes and warnings raised as Python warnings.

        Parameters
        ----------
        table : str, path or data frame
            The new rows; transactions, if the model was made from them.
        **options
            Those of `assign`.

        Returns
        -------
        data frame
            The rows with ``segment``, ``segment_name`` and ``segment_clarity``: in pandas if
            `table` is, and otherwise in Polars.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> model = gpuclust.segment(pl.DataFrame({"age": ages}), k=2).model
        >>> model.predict(pl.DataFrame({"age": [24, 66]}))["segment_name"].to_list()
        ['Younger', 'Older']
        """
        assignment = self.assign(table, **options)
        for message in (*assignment.notes, *assignment.warnings):
            warnings.warn(message, stacklevel=2)
        return assignment.table

    def assign(
        self,
        table: Source,
        *,
        previous: "Source | None" = None,
        history: "Source | None" = None,
        as_of: date | str | None = None,
        customers: "Source | None" = None,
        customers_sheet: str | int | None = None,
        allow_missing: bool = False,
        backend: str | None = None,
        **reading: Unpack[ReadKeywords],
    ) -> Assignment:
        """Put new rows in the segments, with the preparation frozen.

        Parameters
        ----------
        table : str, path or data frame
            The new rows; transactions, if the model was made from them.
        previous : str, path or data frame, optional
            An earlier result of this model, to show who moved.
        history : str, path or data frame, optional
            Earlier transactions, which fill the window before the first day of `table`.
        as_of : date or str, optional
            The last day of the window. By default, that of the last transaction.
        customers : str, path or data frame, optional
            A table of attributes to join to a log's customers. A model that has a feature from
            such a table needs it.
        customers_sheet : str or int, optional
            The sheet of that table, if it is in a workbook with several.
        allow_missing : bool, default False
            Treat a feature whose column is absent as missing in every row.
        backend : {"auto", "numpy", "cupy"}, optional
            Where to compute. By default, as `config` says.
        **reading
            `separator`, `header_row`, `encoding`, `sheet`, `decimal` and `date_order`, as for
            `segment`.

        Returns
        -------
        Assignment
            The rows with their segments, and what differs from the model's own rows.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> first = gpuclust.segment(pl.DataFrame({"id": range(12), "age": ages}), k=2)
        >>> later = pl.DataFrame({"id": [0, 7, 99], "age": [22, 65, 30]})
        >>> assignment = first.model.assign(later, previous=first.table)
        >>> assignment.labels.tolist()
        [0, 1, 0]
        >>> assignment.moves.row(-1)
        ('(new)', 'Younger', 1)
        """
        new = NewTable.open(self.stored, table, ReadOptions(**reading))
        plan = self.stored.transactions
        last_day = None
        if plan is not None:
            last_day = summarise_transactions(new, plan, history, as_of)
            add_attributes(new, plan, customers, customers_sheet, allow_missing)
        elif any(given is not None for given in (history, as_of, customers, customers_sheet)):
            raise ValueError(
                f"{argument('history')}, {argument('as_of')} and {argument('customers')} are for a "
                "model made from transactions."
            )
        with config(backend=backend):
            return assign_rows(new, table, previous, allow_missing, last_day)

"""A frozen segmentation, applied to new customers."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gpuclust.backend.settings import config
from gpuclust.segmentation.assigning import drift
from gpuclust.segmentation.assigning.match_columns import match_columns
from gpuclust.segmentation.assigning.moves import compare
from gpuclust.segmentation.fitting.encoding import encode
from gpuclust.segmentation.fitting.placement import place, unplaced_notes
from gpuclust.segmentation.labelled_rows import Rows, like_source
from gpuclust.segmentation.options import Reading
from gpuclust.segmentation.reading.columns import Column, Reader
from gpuclust.segmentation.reading.transactions import Log, as_date, read_log, summarise
from gpuclust.storage.document import write_model
from gpuclust.storage.schema import Feature, Purchases, Segment, SegmentsModel
from gpuclust.tables.text import count
from gpuclust.tables.write import TABLE_SUFFIXES, check_output

_ENOUGH_OF_WINDOW = 0.9


@dataclass(frozen=True)
class Assignment:
    """New rows in a model's segments.

    Attributes:
        labels: The segment of each row, and -1 for a row with no values.
        notes: What was passed over or assumed.
        warnings: Missing columns, unseen categories and drift.
        moves: `from`, `to` and `customers`, if a previous assignment was given.
        as_of: For transactions, the last day of the window.
    """

    rows: Rows
    labels: np.ndarray
    notes: list[str]
    warnings: list[str]
    moves: Any
    as_of: date | None

    @property
    def table(self) -> Any:
        """The rows with `segment`, `segment_name` and `segment_clarity`."""
        return self.rows.frame()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table as .csv, .tsv, .parquet or .xlsx, and never over its source."""
        source = self.rows.source
        inputs = [Path(source)] if isinstance(source, str | PathLike) else []
        check_output(Path(path), *inputs, suffixes=TABLE_SUFFIXES)
        self.rows.write(Path(path))


@dataclass(frozen=True)
class SegmentModel:
    """The preparation, centres and names of a segmentation."""

    stored: SegmentsModel

    @property
    def names(self) -> list[str]:
        return [segment.name for segment in self.stored.segments]

    @property
    def centres(self) -> np.ndarray:
        """(segments, coordinates), in the prepared units."""
        return np.array([segment.centre for segment in self.stored.segments], dtype=np.float32)

    def renamed(self, names: Mapping[int, str]) -> "SegmentModel":
        """A copy in which these segments have these names."""
        if unknown := names.keys() - set(range(len(self.names))):
            raise ValueError(f"There is no segment {unknown.pop()!r}; they are numbered from 0.")
        segments = [
            Segment.model_validate(dict(old) | {"name": names.get(j, old.name)})
            for j, old in enumerate(self.stored.segments)
        ]
        return SegmentModel(self.stored.model_copy(update={"segments": segments}))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`."""
        write_model(self.stored, path)

    def predict(self, table: Any, **options: Any) -> Any:
        """The rows with their segments, as in `segments.csv`. Takes the options of `assign`.

        Unseen categories, drift and whatever was left out are reported as warnings.
        """
        assignment = self.assign(table, **options)
        for message in (*assignment.notes, *assignment.warnings):
            warnings.warn(message, stacklevel=2)
        return assignment.table

    def assign(
        self,
        table: Any,
        *,
        previous: Any = None,
        history: Any = None,
        as_of: date | str | None = None,
        allow_missing: bool = False,
        backend: str | None = None,
        **reading: Any,
    ) -> Assignment:
        """Put new rows in the segments, with the preparation frozen.

        Args:
            table: A path, or a pandas or Polars frame; of transactions, if the model was.
            previous: An earlier result, as a path or frame, to show who moved.
            history: Earlier transactions, which fill the window before the first day of `table`.
            as_of: The last day of the window. By default, that of the last transaction.
            allow_missing: Treat a feature whose column is absent as missing in every row.
            backend: "auto", "numpy" or "cupy".
            **reading: `separator`, `header_row`, `encoding`, `sheet`, `decimal` and `date_order`.
        """
        reader, plan = self._reader(table, Reading(**reading)), self.stored.transactions
        alerts: list[str] = []
        end = None
        if plan is not None:
            reader, end = self._customers(reader, plan, history, as_of, alerts)
        elif history is not None or as_of is not None:
            raise ValueError("--history and --as-of are for a model made from transactions.")
        columns = self._columns(reader, allow_missing, alerts)
        encoded = encode(self.stored.features, columns)
        with config(backend=backend):
            placement = place(encoded, self.centres)
        reader.notes += unplaced_notes(reader.table, encoded.placed)
        alerts += drift.placement_notes(self.stored, placement)
        added, moves = placement.columns(self.names), None
        if previous is not None:
            if self.stored.identifier is None:
                raise ValueError(
                    "Moves need an ID column, and the model has none. Segment with --id."
                )
            earlier = Reading().open(previous)
            more, routes = compare(
                self.stored.identifier, reader.table, added[0], self.names, earlier
            )
            added, moves = added + more, like_source(routes, table)
        rows = Rows(reader.table, added, table, same_rows=plan is None)
        return Assignment(rows, placement.labels, reader.notes, alerts, moves, end)

    def _reader(self, source: Any, reading: Reading) -> Reader:
        table = reading.open(source)
        return Reader(table, reading, self.stored.decimal, self.stored.date_orders, [*table.notes])

    def _customers(
        self, reader: Reader, plan: Purchases, history: Any, as_of: Any, alerts: list[str]
    ) -> tuple[Reader, date]:
        log, local = _read_log(reader, plan)
        if history is not None:
            earlier = self._reader(history, reader.reading)
            past = _read_log(earlier, plan)[0]
            if lost := log.lacks(past):
                alerts.append(
                    f"Left out {count(lost, 'transaction')} of the history that the new table "
                    f"lacks: the history counts only before that table's first day, {log.span[0]}."
                )
            log = log.after(past)
            reader.notes += [f"In the history: {note}" for note in earlier.notes]
        first, last = log.span
        end = (
            as_date(as_of) if as_of is not None else plan.as_of if last == plan.last_date else last
        )
        table = summarise(log, local, end, reader.notes)
        if (covered := (end - first).days + 1) < _ENOUGH_OF_WINDOW * plan.window_days:
            alerts.append(
                f"The transactions cover {count(covered, 'day')} of the model's "
                f"{plan.window_days:,}, so customers with earlier purchases look smaller than they "
                "are. Add the earlier transactions with --history."
            )
        return replace(reader, table=table), end

    def _columns(self, reader: Reader, allow_missing: bool, alerts: list[str]) -> list[Column]:
        features = self.stored.features
        found, absent = match_columns(
            reader.table.cells.columns, [feature.column for feature in features]
        )
        if absent and not (allow_missing and found):
            advice = " To assign from the other columns, pass --allow-missing." * bool(found)
            raise ValueError(absent + advice)
        if absent:
            alerts.append(f"{absent} Every row counts as missing there.")
        columns = []
        for feature in features:
            if feature.column in found:
                columns.append(_read_feature(reader, feature, found[feature.column], alerts))
            else:
                blank = pl.repeat(None, reader.table.cells.height, dtype=pl.String, eager=True)
                columns.append(Column(blank, feature.type))
        return columns


def _read_feature(reader: Reader, feature: Feature, name: str, alerts: list[str]) -> Column:
    if feature.type == "category":
        column = reader.column(name, "category")
        alerts += drift.category_notes(feature, column)
    else:
        column = reader.column(name, feature.type, feature.placeholder)
        alerts += drift.number_notes(feature, reader.checked_numbers(column))
    return column


def _read_log(reader: Reader, plan: Purchases) -> tuple[Log, Purchases]:
    """The transactions, and the plan with this file's spelling of the columns."""
    needed = [plan.customer, plan.date, *plan.amount, *filter(None, [plan.invoice])]
    found, absent = match_columns(reader.table.cells.columns, needed)
    if absent:
        raise ValueError(f"The model was made from transactions. {absent}")
    customer, day, invoice = found[plan.customer], found[plan.date], found.get(plan.invoice or "")
    amount = [found[name] for name in plan.amount]
    names = {"customer": customer, "date": day, "amount": amount, "invoice": invoice}
    return read_log(reader, customer, day, amount, invoice), plan.model_copy(update=names)

"""Putting new rows in the segments of a saved model, and the record of that."""

from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.assigning import drift
from gpuclust.segmentation.assigning.moves import Moves, check_same_model, find_moves
from gpuclust.segmentation.assigning.new_table import NewTable
from gpuclust.segmentation.fitting.encoding import encode
from gpuclust.segmentation.fitting.placement import Placement, centres_of, place, unplaced_notes
from gpuclust.segmentation.labelled_rows import LabelledRows, like_source
from gpuclust.segmentation.options import ReadKeywords, ReadOptions
from gpuclust.segmentation.reading.source import Frame, Source, open_source, path_of
from gpuclust.storage.schema import SegmentsModel
from gpuclust.tables.arguments import argument
from gpuclust.tables.table import Table
from gpuclust.tables.write import TABLE_SUFFIXES, check_output


class AssignKeywords(ReadKeywords, total=False):
    """The keywords of `SegmentModel.assign`."""

    previous: "Source | None"
    history: "Source | None"
    as_of: date | str | None
    customers: "Source | None"
    customers_sheet: str | int | None
    allow_missing: bool
    backend: str | None


@dataclass(frozen=True)
class Assignment:
    """New rows in a model's segments, as `SegmentModel.assign` returns them.

    Attributes
    ----------
    table : data frame
        The rows with ``segment``, ``segment_name`` and ``segment_clarity``.
    labels : ndarray of shape (n,)
        The segment of each row, and -1 for a row with no values.
    shares : ndarray of shape (segments,)
        Each segment's share of the rows, by their sampling weights if the model has such.
    notes : list of str
        What was passed over or assumed.
    warnings : list of str
        Missing columns, unseen categories and drift.
    moves : data frame or None
        ``from``, ``to`` and ``customers``, if a previous assignment was given.
    as_of : date or None
        For transactions, the last day of the window.

    Examples
    --------
    >>> import gpuclust
    >>> import polars as pl
    >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
    >>> model = gpuclust.segment(pl.DataFrame({"age": ages}), k=2).model
    >>> assignment = model.assign(pl.DataFrame({"age": [24, None, 66]}))
    >>> assignment.labels.tolist()
    [0, -1, 1]
    >>> assignment.notes
    ['No segment for 1 row with no value in any feature, from row 2.']
    """

    rows: LabelledRows
    labels: Array
    shares: Array
    notes: list[str]
    warnings: list[str]
    moves: "Frame | None"
    as_of: date | None

    @property
    def table(self) -> Frame:
        """The rows with ``segment``, ``segment_name`` and ``segment_clarity``."""
        return self.rows.frame()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the table, but never over the file that it came from.

        Parameters
        ----------
        path : str or path
            A name that ends in ``.csv``, ``.tsv``, ``.parquet`` or ``.xlsx``.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> model = gpuclust.segment(pl.DataFrame({"age": ages}), k=2).model
        >>> model.assign(pl.DataFrame({"age": [24, 66]})).save("assigned.csv")
        >>> pl.read_csv("assigned.csv").columns
        ['age', 'segment', 'segment_name', 'segment_clarity']
        """
        source_path = path_of(self.rows.source)
        inputs = [] if source_path is None else [source_path]
        check_output(Path(path), *inputs, suffixes=TABLE_SUFFIXES)
        self.rows.write(Path(path))


def assign_rows(
    new: NewTable,
    source: Source,
    previous: "Source | None",
    allow_missing: bool,
    as_of: date | None,
) -> Assignment:
    """Place the rows of a new table, which has one for each customer and came from `source`."""
    model = new.model
    names = [segment.name for segment in model.segments]
    encoded = encode(model.features, new.feature_columns(allow_missing))
    placement = place(encoded, centres_of(model))
    assigned = new.reader.table
    added = placement.columns(names)
    shares = placement.shares(len(names), new.row_weights)
    move_counts = None
    if previous is not None:
        moves = _moves_since(previous, model, assigned, placement)
        added += moves.columns
        move_counts = like_source(moves.counts, source)
    return Assignment(
        rows=LabelledRows(assigned, added, source, same_rows=model.transactions is None),
        labels=placement.labels,
        shares=shares,
        notes=[*new.reader.notes, *unplaced_notes(assigned, placement)],
        warnings=[*new.warnings, *drift.placement_warnings(model, placement, shares)],
        moves=move_counts,
        as_of=as_of,
    )


def _moves_since(
    previous: Source, model: SegmentsModel, customers: Table, placement: Placement
) -> Moves:
    if model.identifier is None:
        raise ValueError(
            f"Moves need an ID column, and the model has none. Segment with {argument('id')}."
        )
    earlier = open_source(previous, ReadOptions())
    names = [segment.name for segment in model.segments]
    moves = find_moves(model.identifier, customers, placement.segment_column(), names, earlier)
    check_same_model(model, earlier)
    return moves

"""Reading a new table as a model's own was read."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.assigning import drift
from gpuclust.segmentation.assigning.match_columns import match_columns
from gpuclust.segmentation.options import ReadOptions
from gpuclust.segmentation.reading.answers import BLANK_WORDS
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.dropouts import marked_as_unreached
from gpuclust.segmentation.reading.notation import currency_of
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.source import Source, open_source
from gpuclust.segmentation.reading.tick_lists import ticks_of
from gpuclust.segmentation.reading.weights import scaled_weights
from gpuclust.storage.schema import (
    Feature,
    NumberFeature,
    SegmentsModel,
    listed_box,
    source_column,
    unreached_if_blank,
)
from gpuclust.tables.arguments import setting
from gpuclust.tables.currencies import check_same_currency


@dataclass
class NewTable:
    """A table on its way to a model's features, and the warnings that it has raised so far."""

    model: SegmentsModel
    reader: ColumnReader
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, model: SegmentsModel, source: Source, options: ReadOptions) -> "NewTable":
        return cls(model, reader_for(model, source, options))

    @cached_property
    def row_weights(self) -> Array | None:
        """The rows' sampling weights, if the model was made with some and this table has them."""
        wanted = self.model.sampling_weight
        if wanted is None:
            return None
        name = match_columns(self.reader.table.cells.columns, [wanted]).table_names.get(wanted)
        numbers = None
        if name is not None:
            numbers = self.reader.checked_numbers(self.reader.column(name, "number"))
        if numbers is None or not np.nan_to_num(numbers).any():
            self.reader.notes.append(
                f"The table has no sampling weights in {wanted!r}, so its rows count alike in the "
                "shares. No row's segment depends on that."
            )
            return None
        return scaled_weights(self.reader, wanted, numbers)

    def feature_columns(self, allow_missing: bool) -> list[Column | None]:
        """A column for each of the model's features, or None, with warnings on drift."""
        cells = self.reader.table.cells
        needed = list(dict.fromkeys(map(source_column, self.model.features)))
        table_names, complaint = match_columns(cells.columns, needed)
        if complaint:
            if not table_names:
                raise ValueError(complaint)
            if not allow_missing:
                raise ValueError(
                    f"{complaint} To assign from the other columns, pass "
                    f"{setting(allow_missing=True)}."
                )
            self.warnings.append(f"{complaint} Every row counts as missing there.")

        return [
            self._read_feature(feature, table_names[source_column(feature)])
            if source_column(feature) in table_names
            else None
            for feature in self.model.features
        ]

    def _read_feature(self, feature: Feature, name: str) -> Column:
        if isinstance(feature, NumberFeature):
            column = self.reader.column(name, feature.type)
            column = replace(
                column, missing_codes=tuple(feature.no_answers), last_year=feature.last_year
            )
            numbers = self.reader.checked_numbers(column)
            check_currency(self.model, feature.column, self.reader, name)
            self.warnings += drift.number_warnings(feature, numbers, self.row_weights)
        else:
            # A scale is read as categories too, so that answers which are not on it show.
            column = self.reader.column(name, "tick" if feature.type == "tick" else "category")
            blanks = BLANK_WORDS if feature.type == "scale" else ()
            column = replace(column, missing_codes=(*feature.missing_codes, *blanks))
            if box := listed_box(feature):
                column = replace(column, cells=ticks_of(box, column.cells))
            if rest := unreached_if_blank(feature):
                column = self._with_dropouts(column, rest)
            self.warnings += drift.category_warnings(feature, column, self.row_weights)
        return column

    def _with_dropouts(self, box: Column, rest: list[str]) -> Column:
        """A table that lacks some of the questions cannot show who gave up."""
        cells = self.reader.table.cells
        table_names, complaint = match_columns(cells.columns, rest)
        return box if complaint else marked_as_unreached(box, cells, list(table_names.values()))


def check_currency(model: SegmentsModel, fitted_name: str, reader: ColumnReader, name: str) -> None:
    """Refuse a column that the reader found in another currency than the model's own had."""
    fitted = currency_of(model.notations.get(fitted_name))
    check_same_currency(name, fitted, currency_of(reader.notations.get(name)))


def reader_for(model: SegmentsModel, source: Source, options: ReadOptions) -> ColumnReader:
    """A reader of this table that settles its ambiguous cells as the model's own were settled."""
    table = open_source(source, options)
    return ColumnReader(table, options, model.decimal, model.date_orders, notes=list(table.notes))

"""Ticked boxes that are listed in one cell, as in "Golf;Wine". Each gets a column of its own."""

from dataclasses import replace

import polars as pl

from gpuclust.segmentation.reading.answers import TICKED
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.storage.schema import ListedBox
from gpuclust.tables.numbers import even_sample
from gpuclust.tables.table import ITEM_MARK, unique_names

_SEPARATORS = ("┋", ";", "\uff1b", "|", "、", ",", "\uff0c")  # with the full-width ; and ,
_BOXES = range(3, 31)
_LEAST_SHARE = 0.02  # of the cells, that must list a box. Rarer items were typed under "Other".
_FEWEST_TICKS = 3
_LEAST_COVERED = 0.85  # the share of all items that must be boxes


def with_listed_boxes(reader: ColumnReader) -> ColumnReader:
    """A reader whose table has, after the table's own columns, one for each listed box."""
    table = reader.table
    boxes = [box for cells in table.cells for box in _boxes_in(cells)]
    if not boxes:
        return reader
    wanted = [f"{box.column}{ITEM_MARK}{box.item}" for box in boxes]
    names = unique_names([*table.cells.columns, *wanted])[table.cells.width :]
    listed = dict(zip(names, boxes, strict=True))
    added = [ticks_of(box, table.cells[box.column]).alias(name) for name, box in listed.items()]
    header = None if table.header is None else (*table.header, *names)
    widened = replace(table, cells=table.cells.hstack(added), header=header)
    return replace(reader, table=widened, listed_boxes=listed)


def ticks_of(box: ListedBox, cells: pl.Series) -> pl.Series:
    """A tick where a cell lists the box, and otherwise a blank."""
    mark = box.separator
    items = (
        cells.cast(pl.String).str.strip_chars(" ").str.replace_all(f"{mark} ", mark, literal=True)
    )
    is_listed = (mark + items + mark).str.contains(f"{mark}{box.item}{mark}", literal=True)
    return is_listed.replace_strict({True: TICKED}, default=None, return_dtype=pl.String)


def _boxes_in(cells: pl.Series) -> list[ListedBox]:
    if cells.dtype not in (pl.String, pl.Categorical):
        return []
    sample = even_sample(cells).drop_nulls().cast(pl.String)
    for separator in _SEPARATORS:
        if sample.str.contains(separator, literal=True).any():
            items = _recurring_items(sample, separator)
            if items:
                return [ListedBox(column=cells.name, separator=separator, item=i) for i in items]
    return []


def _recurring_items(sample: pl.Series, separator: str) -> list[str]:
    """The items, if the cells combine a few freely. "Austin, TX" and "Yes, often" do not."""
    lists = sample.str.split(separator).to_frame("item")
    items = (
        lists.with_columns(place=pl.int_ranges(pl.col("item").list.len()))
        .explode("item", "place")
        .with_columns(pl.col("item").str.strip_chars(" "))
        .filter(pl.col("item") != "")
    )
    boxes = (
        items.group_by("item")
        .agg(ticks=pl.len(), places=pl.n_unique("place"))
        .filter(pl.col("ticks") >= max(_FEWEST_TICKS, _LEAST_SHARE * len(sample)))
        .sort("item")
    )
    if boxes.height not in _BOXES or boxes["ticks"].sum() < _LEAST_COVERED * items.height:
        return []
    if separator == "," and not boxes["item"].str.contains(r"\p{L}").all():
        return []  # they may be numbers with decimal commas
    move_about = 2 * (boxes["places"] > 1).sum() >= boxes.height
    return boxes["item"].to_list() if move_about and sample.n_unique() > boxes.height else []

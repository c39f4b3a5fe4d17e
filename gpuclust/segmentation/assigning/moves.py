"""Who moved between segments."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from gpuclust.segmentation.assigning.new_table import NewTable
from gpuclust.segmentation.fitting.encoding import encode
from gpuclust.segmentation.fitting.placement import centres_of, place
from gpuclust.segmentation.options import ReadOptions
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.transactions import customer_keys
from gpuclust.storage.schema import SegmentsModel
from gpuclust.tables.columns import find_columns
from gpuclust.tables.table import Table
from gpuclust.tables.text import count
from gpuclust.tables.write_text import without_escapes

_NEW = "(new)"
_GONE = "(gone)"
_ON_A_BORDER = 1e-5  # a clarity so low that the last digit of a saved number can tip the row


class Moves(NamedTuple):
    """A table's segments beside those of an earlier one."""

    columns: list[pl.Series]  # each row's previous segment, its name, and whether the row moved
    counts: pl.DataFrame  # `from`, `to` and `customers`


def find_moves(
    identifier: str, table: Table, segments: pl.Series, names: list[str], previous: Table
) -> Moves:
    """Match the customers of the two tables by the column `identifier`."""
    now = pl.DataFrame({"id": _ids(table, identifier, "new"), "now": segments})
    before = pl.DataFrame(
        {"id": _ids(previous, identifier, "previous"), "before": _segments(previous, len(names))}
    )
    segment_names = pl.Series(names, dtype=pl.String)

    earlier = now.join(before, on="id", how="left", maintain_order="left")["before"]
    columns = [
        earlier.alias("previous_segment"),
        segment_names.gather(earlier).alias("previous_segment_name"),
        (earlier != segments).alias("moved"),
    ]

    in_either = before.drop_nulls().join(now.drop_nulls("now"), on="id", how="full")
    pairs = in_either.group_by("before", "now").len().sort("before", "now", nulls_last=True)
    counts = pl.DataFrame(
        {
            "from": segment_names.gather(pairs["before"]).fill_null(_NEW),
            "to": segment_names.gather(pairs["now"]).fill_null(_GONE),
            "customers": pairs["len"].cast(pl.Int64),
        }
    )
    return Moves(columns, counts)


def check_same_model(model: SegmentsModel, previous: Table) -> None:
    """Refuse a previous table whose segments the model would not have given.

    Another fit numbers its segments differently and draws other borders, even where the names are
    the same. Customers who had not changed would seem to have moved.
    """
    advice = "Assign the earlier customers with this model, and give that output."
    as_typed = replace(previous, cells=without_escapes(previous.cells))
    reader = ColumnReader(as_typed, ReadOptions(), model.decimal, model.date_orders)
    try:
        columns = NewTable(model, reader).feature_columns(allow_missing=True)
    except ValueError as error:
        raise ValueError(
            f"The previous table does not show that its segments are this model's. {error} {advice}"
        ) from error
    placement = place(encode(model.features, columns), centres_of(model))
    recorded = _segments(previous, len(model.segments))
    differs = (recorded != placement.segment_column()).fill_null(False).to_numpy()
    differs = differs & (placement.clarity > _ON_A_BORDER)
    if differs.any():
        raise ValueError(
            f"The previous segments are not this model's: it puts {count(differs.sum(), 'row')} "
            f"of that table in another segment, from row {previous.row_numbers[differs][0]}. "
            f"{advice}"
        )


def _ids(table: Table, identifier: str, which: str) -> pl.Series:
    # A CSV file written here has an apostrophe before any text that looks like a formula.
    names = [name.removeprefix("'") for name in table.cells.columns]
    try:
        (name,) = find_columns(names, [identifier.removeprefix("'")])
    except ValueError as error:
        raise ValueError(f"Moves need the ID column in the {which} table. {error}") from error
    ids = customer_keys(table.cells[:, names.index(name)]).str.strip_prefix("'")
    repeated = ids.filter(ids.is_duplicated()).drop_nulls()
    if len(repeated):
        raise ValueError(
            f"Moves need one row for each customer, but {name} {repeated[0]!r} is repeated in the "
            f"{which} table."
        )
    return ids


def _segments(previous: Table, k: int) -> pl.Series:
    """The last column of segments: an earlier one of that name is the user's own."""
    named_so = previous.cells.select(pl.col(r"^segment(_[0-9]+)?$"))
    if named_so.width == 0:
        raise ValueError("The previous table has no column 'segment'. Give an earlier output.")
    cells = named_so[:, -1]
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.count() < cells.count() or not np.isin(numbers.drop_nulls(), range(k)).all():
        raise ValueError(f"The previous segments are not this model's, which are 0 to {k - 1}.")
    return numbers.cast(pl.Int32)

"""Who moved between segments."""

import numpy as np
import polars as pl

from gpuclust.segmentation.reading.transactions import customer_keys
from gpuclust.tables.columns import find_columns
from gpuclust.tables.table import Table

NEW, GONE = "(new)", "(gone)"


def compare(
    identifier: str, table: Table, labels: pl.Series, names: list[str], previous: Table
) -> tuple[list[pl.Series], pl.DataFrame]:
    """Each row's previous segment and whether it moved; and the customers on each route."""
    now = pl.DataFrame({"id": _ids(table, identifier, "new"), "now": labels})
    before = pl.DataFrame(
        {"id": _ids(previous, identifier, "previous"), "before": _labels(previous, len(names))}
    )
    old = now.join(before, on="id", how="left", maintain_order="left")["before"]
    spelled = pl.Series(names, dtype=pl.String)
    added = [
        old.alias("previous_segment"),
        spelled.gather(old).alias("previous_segment_name"),
        (old != labels).alias("moved"),
    ]
    both = before.drop_nulls().join(now.drop_nulls("now"), on="id", how="full")
    routes = both.group_by("before", "now").len().sort("before", "now", nulls_last=True)
    return added, pl.DataFrame(
        {
            "from": spelled.gather(routes["before"]).fill_null(NEW),
            "to": spelled.gather(routes["now"]).fill_null(GONE),
            "customers": routes["len"].cast(pl.Int64),
        }
    )


def _ids(table: Table, identifier: str, which: str) -> pl.Series:
    # A CSV file written here has an apostrophe before any text that looks like a formula.
    names = [name.removeprefix("'") for name in table.cells.columns]
    try:
        (name,) = find_columns(names, [identifier.removeprefix("'")])
    except ValueError as error:
        raise ValueError(f"Moves need the ID column in the {which} table. {error}") from error
    ids = customer_keys(table.cells[:, names.index(name)]).str.strip_prefix("'")
    if len(repeated := ids.filter(ids.is_duplicated()).drop_nulls()):
        raise ValueError(
            f"Moves need one row for each customer, but {name} {repeated[0]!r} is repeated in the "
            f"{which} table."
        )
    return ids


def _labels(previous: Table, k: int) -> pl.Series:
    """The last column of segments: an earlier one of that name is the user's own."""
    found = previous.cells.select(pl.col(r"^segment(_[0-9]+)?$"))
    if not found.width:
        raise ValueError("The previous table has no column 'segment'. Give an earlier output.")
    cells = found[:, -1]
    labels = cells.cast(pl.Float64, strict=False)
    if labels.count() < cells.count() or not np.isin(labels.drop_nulls(), range(k)).all():
        raise ValueError(f"The previous segments are not this model's, which are 0 to {k - 1}.")
    return labels.cast(pl.Int32)

"""Finding the column that tells a log's purchases apart."""

import polars as pl

from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.tables.headings import QUANTITY, says

_JUDGED_LINES = 50_000
_FEWEST_REPEATED = 5  # invoices with several lines; fewer could be chance
_NEARLY_ALL = 0.95
_TIME_OR_FRACTION = r":|[.,][0-9]*[1-9][0-9]*$"


def lines_of_some_customers(lines: pl.DataFrame) -> pl.DataFrame:
    """Enough lines to judge a column by: all those of every n-th customer."""
    step = lines.height // _JUDGED_LINES + 1
    if step == 1:
        return lines
    customers = lines.select(pl.col("customer").unique().sort().gather_every(step))
    return lines.join(customers, on="customer", how="semi", maintain_order="left")


def named_invoice(names: list[str]) -> str | None:
    """The first of these columns that is called something like `Invoice No` or `order_id`."""
    return headings.first_that_says(headings.INVOICE, names)


def invoice_by_values(reader: ColumnReader, lines: pl.DataFrame, names: list[str]) -> str | None:
    """The first of these columns whose values each gather some lines of one customer and day.

    `lines` has `customer`, `day`, `amount` and `row`. A column that never repeats is passed over,
    since it may just as well number the lines.
    """
    for name in names:
        meaning = reader.verdicts[name].meaning
        if meaning in ("identifier", "text", "measurement") and not says(QUANTITY, name):
            cells = reader.table.cells[name].gather(lines["row"]).cast(pl.String)
            if _are_invoices(lines.with_columns(invoice=cells)):
                return name
    return None


def _are_invoices(lines: pl.DataFrame) -> bool:
    cells = lines["invoice"]
    if cells.count() < _NEARLY_ALL * len(cells) or cells.n_unique() <= lines["customer"].n_unique():
        return False
    if cells.str.contains(_TIME_OR_FRACTION).any():
        return False
    repeated = (
        lines.drop_nulls("invoice")
        .with_columns(billed=pl.when(pl.col("amount") > 0).then("day"))  # a refund may come later
        .group_by("invoice")
        .agg(pl.len(), pl.n_unique("customer"), days=pl.max("billed") - pl.min("billed"))
        .filter(pl.col("len") > 1)
    )
    fitting = repeated.filter(pl.col("customer") == 1, pl.col("days").fill_null(0) == 0)
    return fitting.height >= max(_FEWEST_REPEATED, _NEARLY_ALL * repeated.height)

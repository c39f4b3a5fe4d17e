"""What would make a log's figures false: one ID for all strangers, wrong signs, a mistyped year."""

import re
from datetime import date

import numpy as np
import polars as pl

from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.transactions import Log, customer_keys
from gpuclust.tables.dates import day_of
from gpuclust.tables.headings import says
from gpuclust.tables.numbers import even_sample
from gpuclust.tables.text import count

_STRANGER = (
    r"^(guest|anonymous|unknown|walk.?in|cash|non.?member)( (customer|user|sale|checkout))?$"
    r"|^(散客|[游遊]客|匿名|未知|非[会會][员員])(用[户戶])?$"
)
_FILLER = r"^(0+|-1|9{4,})$"  # may also be a true ID
_FAR_MORE_ROWS = 5  # times those of any other ID

_REFUND = re.compile(r"^(refund|return|credit (note|memo)|退款|退货)$")
_FEW_ROWS = 0.002  # the share of the transactions whose dates may be mistyped
_LEAST_LEAP = 365  # days


def anonymous_ids(cells: pl.Series) -> list[str]:
    """The IDs, in lower case, under which a till books everyone whom it does not know."""
    typed = cells.drop_nulls().alias("key").value_counts(name="rows")
    ids = typed.with_columns(customer_keys(typed["key"]).str.to_lowercase()).drop_nulls()
    is_stranger = pl.col("key").str.contains(_STRANGER)
    is_filler = pl.col("key").str.contains(_FILLER)
    most_rows = pl.col("rows").filter(~is_stranger & ~is_filler).max()
    stands_out = pl.col("rows") > _FAR_MORE_ROWS * most_rows
    return sorted(set(ids.filter(is_stranger | (is_filler & stands_out))["key"]))


def check_signs(reader: ColumnReader, log: Log, amount: list[str]) -> None:
    """Purchases must be above zero, and refunds below. Another column may say which a line is."""
    amounts = log.lines["amount"]
    if not (amounts > 0).any():
        raise ValueError(
            f"{' x '.join(amount)} is never above zero. Purchases must be positive, and returns "
            "negative."
        )
    if (amounts < 0).any():
        return
    texts = [cells for cells in reader.table.cells if cells.dtype == pl.String]
    for cells in texts:
        kinds = even_sample(cells).drop_nulls().unique().sort()
        if refunds := [kind for kind in kinds if says(_REFUND, kind)]:
            rows = int(cells.is_in(refunds).sum())
            reader.notes.append(
                f"{cells.name} is {refunds[0]!r} in {count(rows, 'row')}, but no amount is "
                "negative, so these count as purchases. To subtract them, give them a minus sign."
            )


def usual_last_day(log: Log) -> date:
    """The log's last day, but for a few lines that lie farther beyond the rest than those span.

    Such a date is mistyped, and would make every customer look lapsed.
    """
    days = log.lines["day"].to_numpy()
    latest = log.lines["day"].top_k(1 + max(1, int(_FEW_ROWS * len(days)))).sort().to_numpy()
    leaps = np.diff(latest) > np.maximum(_LEAST_LEAP, latest[:-1] - days.min())
    return day_of(latest[leaps.argmax()] if leaps.any() else latest[-1])

"""Signs that numbers are not what they seem: identifiers, codes, dates or placeholders.

`values` are a column's distinct numbers in rising order, and `counts` the rows that hold each.
"""

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.headings import says
from gpuclust.tables.arguments import argument
from gpuclust.tables.dates import MOSTLY_DATES, holds_dates, parse_dates, recent_serials
from gpuclust.tables.measurements import IDENTIFIER, are_integers, reason_to_leave_out
from gpuclust.tables.table import Table

NAMED_AS_IDENTIFIER = "named as one"

_SAMPLE_ROWS = 1000
_ENOUGH_ROWS = 20  # below this, few or distinct values say nothing about a column
_MOST_UNNAMED_CODES = 3

_LOW_PLACEHOLDERS = (-9999, -999, -99, -9, -1)
_HIGH_PLACEHOLDERS = (999, 9999, 99999, 999999)
_FEWEST_VALUES = 10  # among fewer, none can be said to stand apart
_FEWEST_PLACEHOLDERS = 3


def is_dates(cells: pl.Series) -> bool:
    """Whether a column is written as dates, or is called a date and holds serial numbers."""
    if holds_dates(cells):
        return True
    if not says(headings.DATE, cells.name):
        return False
    sample = cells.drop_nulls().head(_SAMPLE_ROWS)
    return parse_dates(sample, None).count() > MOSTLY_DATES * len(sample)


def caveat_on_dates(name: str, values: Array) -> str | None:
    """Only a name could tell a spreadsheet's dates from sums of money, so the user is asked."""
    if len(values) < _ENOUGH_ROWS:
        return None
    days = recent_serials(values[0], values[-1])
    if days is None:
        return None
    return (
        f"{name} is segmented on as a number, but in a spreadsheet its values would be the dates "
        f"{days[0]} to {days[1]}. If they are dates, pass it in {argument('describe')}."
    )


def why_identifier(table: Table, name: str, numbers: Array) -> str | None:
    """What shows a column to be an identifier, given its numbers in order and without gaps."""
    if len(numbers) == 0 or not are_integers(numbers):
        return None
    reason = reason_to_leave_out(table, name, numbers)
    if reason == IDENTIFIER or says(headings.CUSTOMER, name):
        return NAMED_AS_IDENTIFIER
    if reason:
        return reason
    if len(numbers) < _ENOUGH_ROWS or says(headings.AMOUNT, name):
        return None
    if name == table.cells.columns[0] and (np.diff(numbers) > 0).all():
        return "a first column of whole numbers that only rise"
    return "serial numbers" if _are_serial_numbers(numbers) else None


def _are_serial_numbers(numbers: Array) -> bool:
    """Whether they are distinct, and nearly consecutive or all of nine digits and more."""
    low = numbers.min()
    high = numbers.max()
    nearly_consecutive = high - low < 1.2 * len(numbers)
    long_and_alike = 1e8 <= low <= high < 10 * low
    return (nearly_consecutive or long_and_alike) and len(np.unique(numbers)) == len(numbers)


def why_codes(name: str, values: Array, rows: int) -> str | None:
    """What shows a column's numbers to be codes for categories."""
    if not are_integers(values):
        return None
    if values.tolist() == [0, 1]:
        return "a yes-or-no flag"
    if len(values) <= _MOST_UNNAMED_CODES and rows >= _ENOUGH_ROWS:
        return f"only {len(values)} different numbers, taken as codes"
    if len(values) <= MOST_CATEGORIES and says(headings.CODES, name):
        return "codes"
    return None


def find_placeholder(values: Array, counts: Array) -> float | None:
    """A number such as -1 or 999 that stands for "no value": common, and apart from the rest."""
    if len(values) < _FEWEST_VALUES:
        return None
    lowest = float(values[0])
    is_only_negative = values[1] >= 0
    # -1 is also an ordinary number, so it must be the commonest one.
    is_common = counts[0] >= _FEWEST_PLACEHOLDERS and (lowest != -1 or counts[0] == counts.max())
    if lowest in _LOW_PLACEHOLDERS and is_only_negative and is_common:
        return lowest

    highest = float(values[-1])
    is_far_above = highest > 2 * values[-2] > 0
    if highest in _HIGH_PLACEHOLDERS and is_far_above and counts[-1] >= _FEWEST_PLACEHOLDERS:
        return highest
    return None

"""Telling measurements from the other columns of numbers: identifiers, codes and dates."""

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.tables.dates import recent_serials
from gpuclust.tables.headings import (
    names_a_date,
    names_an_earlier_result,
    names_an_identifier,
    words_of,
)
from gpuclust.tables.table import Table

UNNAMED = "no name in the header"
IDENTIFIER = "identifier"

_FEWEST_ROW_NUMBERS = 10
_LEADING_ZERO = r"^\s*0[0-9]{2,}\s*$"


def reason_to_leave_out(table: Table, name: str, numbers: Array) -> str | None:
    """Why a column is not a measurement, judged by its name, spelling and sequence.

    `numbers` are the column's values in order, without the missing ones. Distinct values alone
    prove nothing: nearly every bank balance is distinct.
    """
    if table.source == "array":
        return None
    if table.is_unnamed(name):
        return UNNAMED
    if len(numbers) == 0:
        return "empty"
    integers = are_integers(numbers)
    typed_name = table.typed_name(name)
    if typed_name is not None:
        reason = _reason_by_name(typed_name, numbers, integers)
        if reason:
            return reason
    if not integers:
        return None
    if len(numbers) >= _FEWEST_ROW_NUMBERS and (np.diff(numbers) == 1).all():
        return "row numbers"
    cells = table.cells[name]
    if cells.dtype == pl.String and cells.str.contains(_LEADING_ZERO).any():
        return "codes with leading zeros"
    return None


def are_integers(numbers: Array) -> bool:
    """Whether every one of these floats is a whole number."""
    return np.array_equal(numbers, np.round(numbers))


def _reason_by_name(name: str, numbers: Array, integers: bool) -> str | None:
    if integers and names_an_identifier(name):
        return IDENTIFIER
    if names_an_earlier_result(name) and (integers or "clarity" in words_of(name)):
        return "earlier cluster labels"
    if names_a_date(name):
        low = numbers.min()
        high = numbers.max()
        written_as_dates = integers and 1900_01_01 <= low <= high <= 2100_12_31
        if written_as_dates or recent_serials(low, high):
            return "dates"
    return None

"""The columns that are not numbers, as Gower's distance takes them from a file."""

import polars as pl

from gpuclust.tables.arguments import argument
from gpuclust.tables.dates import find_order, holds_dates, parse_dates
from gpuclust.tables.judge.verdict import Verdict
from gpuclust.tables.numbers import is_missing

_NOT_AVAILABLE = ("NA", "N/A", "NaN", "NULL")


def is_category(cells: pl.Series, verdict: Verdict) -> bool:
    """Whether a column describes the rows by categories, unlike names, identifiers and dates."""
    return verdict.meaning == "text" or (verdict.meaning == "other" and cells.dtype == pl.Boolean)


def typed(cells: pl.Series) -> pl.Series:
    """A column that holds no numbers as categories, booleans or dates, with null for a blank.

    As in a segmentation, a word such as NA or None is a category like any other.
    """
    if cells.dtype != pl.String:
        return cells
    text = cells.str.strip_chars().replace("", None)
    if holds_dates(text):
        return _dates(text)
    truths = text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    return truths if (truths.is_not_null() | is_missing(text)).all() else text


def notes_on_gaps(columns: pl.DataFrame) -> list[str]:
    """Say where a word that may mean a gap is taken as a category."""
    return [
        f"{word} counts as a category of {cells.name}. If it means a gap, empty those cells."
        for cells in columns.select(pl.col(pl.String))
        for word in _NOT_AVAILABLE
        if (cells == word).any()
    ]


def _dates(text: pl.Series) -> pl.Series:
    try:
        order = find_order(text)
    except ValueError:
        raise ValueError(
            f"The dates in column {text.name!r} do not show which part is the month. Write them "
            f"as 2024-12-31, or leave the column out of {argument('columns')}."
        ) from None
    return parse_dates(text, order)

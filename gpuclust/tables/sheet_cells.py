"""A sheet's cells that show something other than what they store.

`rows` are all the sheet's, and `data_rows` the indices of those that the table keeps.
"""

from collections import defaultdict
from collections.abc import Set
from typing import Any

from gpuclust.tables.sheet_markup import Markup, Place
from gpuclust.tables.text import count

Rows = list[list[Any]]


def check_calculated(rows: Rows, markup: Markup, data_rows: Set[int]) -> None:
    """Refuse formulas without results, unless they are outside the data, as in a total."""

    def looks_empty(row: int) -> bool:
        """As a row of nothing but such formulas does, which was therefore passed over."""
        return row >= len(rows) or all(cell == "" for cell in rows[row])

    places = [
        place for place in markup.uncalculated if place.row in data_rows or looks_empty(place.row)
    ]
    if places:
        raise ValueError(
            f"The sheet has formulas that hold no values ({count(len(places), 'cell')}, from "
            f"{min(places)}), since they were never calculated. Open it in a spreadsheet, "
            "recalculate it and save it again."
        )


def fill_merged_cells(rows: Rows, markup: Markup, data_rows: Set[int]) -> set[int]:
    """Copy each merged cell's value down its rows. Returns the columns that changed.

    Raises:
        ValueError: A number spans columns, where it could be their sum or the value of each.
    """
    columns = set()
    for first, last in markup.merged:
        if first.row not in data_rows or first.column >= len(rows[first.row]):
            continue
        value = rows[first.row][first.column]
        if last.column > first.column and _is_number(value):
            raise ValueError(
                f"The cells {first} to {last} are merged, and their number could belong to any "
                "of their columns. Unmerge them, and give each column its own."
            )
        for row in range(first.row + 1, min(last.row + 1, len(rows))):
            if row in data_rows and value != "":
                rows[row][first.column] = value
                columns.add(first.column)
    return columns


def show_mixed_currencies(rows: Rows, markup: Markup, data_rows: Set[int]) -> set[int]:
    """Where a column's formats have several currencies, write each before its number.

    The column is then judged as it would be in a text file. Returns the columns that changed.
    """
    amounts: dict[int, list[Place]] = defaultdict(list)
    for place in markup.currencies:
        is_data = place.row in data_rows and place.column < len(rows[place.row])
        if is_data and _is_number(rows[place.row][place.column]):
            amounts[place.column].append(place)
    columns = set()
    for column, places in amounts.items():
        if len({markup.currencies[place] for place in places}) > 1:
            columns.add(column)
            for place in places:
                rows[place.row][column] = f"{markup.currencies[place]} {rows[place.row][column]}"
    return columns


def _is_number(cell: object) -> bool:
    return type(cell) in (int, float)

"""A sheet's cells that show something other than what they store.

`rows` are all the sheet's, and `data_rows` the indices of those that the table keeps.
"""

from collections import defaultdict
from collections.abc import Set
from typing import Any

from gpuclust.tables.sheet_markup import Markup, Place
from gpuclust.tables.table import refuse_uncalculated

Rows = list[list[Any]]


def fill_merged_names(header: list[str], row: int, left_margin: int, markup: Markup) -> list[str]:
    """The header in this row, in which a name that is merged over columns heads each of them."""
    names = dict(enumerate(header, start=left_margin))
    for first, last in markup.merged:
        if first.row == row:
            for column in names.keys() & range(first.column + 1, last.column + 1):
                names[column] = names[column] or names.get(first.column, "")
    return list(names.values())


def empty_uncalculated(
    rows: Rows, markup: Markup, data_rows: Set[int], header_rows: range
) -> dict[int, list[str]]:
    """Empty the data's formulas that have no results, and return their addresses by column.

    Those of a total or a title do not matter.

    Raises:
        ValueError: One is in the header, or in a row that was passed over for seeming empty.
    """

    def is_lost(place: Place) -> bool:
        if place.row in header_rows or place.row >= len(rows):
            return True
        return all(cell == "" for cell in rows[place.row])

    places = sorted(markup.uncalculated)
    refuse_uncalculated([str(place) for place in places if is_lost(place)])
    addresses = defaultdict(list)
    for place in places:
        if place.row in data_rows:
            addresses[place.column].append(str(place))
            if place.column < len(rows[place.row]):
                rows[place.row][place.column] = ""
    return addresses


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

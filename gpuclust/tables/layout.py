"""Finding the separator and the header from the first rows of a text file or a sheet."""

import csv
import io
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from gpuclust.tables.numbers import MISSING, is_number

# In order of preference: a comma or a space can also be part of a number.
_SEPARATORS = ("\t", ";", "|", ",", " ")
SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 100_000

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """Where the table is in a text file.

    Attributes:
        separator: One character; a space stands for any run of blanks.
        header: The names as typed, or None.
        width: The number of columns.
        first_row: The number of the first row of data, from 1.
        lines_above: The lines before that row, of which a quoted cell can span several.
        passed_over: The text of the rows above the table that are not its header.
    """

    separator: str
    header: Row | None
    width: int
    first_row: int
    lines_above: int
    passed_over: list[str]


def find_layout(text: str, separator: str | None, header_row: int | None) -> Layout:
    """Locate the table. `header_row` counts from 1; 0 means no header, and None asks for it."""
    skipped = max((header_row or 0) - 1, 0)
    sample = _first_lines(text, skipped)
    if separator is None:
        separator = _find_separator(sample, skipped)
    rows, line_ends = _split(sample, separator)
    layout = layout_of_rows(rows, header_row, separator)
    start = layout.first_row - 1
    return replace(layout, lines_above=line_ends[start - 1] if start else 0)


def layout_of_rows(rows: list[Row], header_row: int | None, separator: str = ",") -> Layout:
    """Locate the table, given its first rows as cells."""
    skipped = max((header_row or 0) - 1, 0)
    if not any(map(_filled, rows[skipped:])):
        raise ValueError(f"There is nothing in the file from row {skipped + 1} on.")
    width = _usual_width(rows[skipped:])
    if header_row is None:
        top, start = _find_header(rows, width)
    else:
        top, start = (header_row - 1 if header_row else None), header_row
    header = None if top is None else rows[top]
    if header is not None:
        header = _align(header, rows[start:], width, separator)
        width = len(header)
    above = rows[: start if top is None else top]
    return Layout(
        separator=separator,
        header=header,
        width=width,
        first_row=start + 1,
        lines_above=start,
        passed_over=[" ".join(_filled(row)) for row in above if _filled(row)],
    )


def _first_lines(text: str, skipped: int) -> str:
    """Whole lines from the top: fewer of them in a very wide table."""
    end = 0
    for line in range(skipped + SAMPLE_ROWS):
        end = text.find("\n", end) + 1 or len(text)
        if end > _SAMPLE_CHARACTERS and line > skipped + 10:
            break
    return text[:end]


def _split(sample: str, separator: str) -> tuple[list[Row], list[int]]:
    """The sample's rows, and the number of the line on which each ends."""
    lines = list(io.StringIO(sample))
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line_ends = [], []
    # A very long line with no separator in it exceeds the size limit for one cell.
    with suppress(csv.Error):
        for row in reader:
            rows.append(row)
            line_ends.append(reader.line_num)
    return rows, line_ends


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell.strip()]


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(len(row) for row in rows if _filled(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _numbers_in(rows: list[Row]) -> set[str]:
    cells = pl.Series(list({cell for row in rows for cell in row}), dtype=pl.String)
    return set(cells.filter(is_number(cells)))


def _find_separator(sample: str, skipped: int) -> str:
    """The separator that leaves the most digits in well-formed numbers, in rows of one width."""

    def merit(separator: str) -> tuple[int, int]:
        rows = _split(sample, separator)[0][skipped:]
        width = _usual_width(rows)
        rows = [row for row in rows if len(row) == width > 1]
        numbers = _numbers_in(rows)
        digits = (sum(map(str.isdigit, cell)) for row in rows for cell in row if cell in numbers)
        return sum(digits), len(rows)

    return max(_SEPARATORS, key=merit)


def _find_header(rows: list[Row], width: int) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data.

    The header is a row of names above the columns that hold numbers further down.
    """
    numbers = _numbers_in(rows)
    full = [i for i, row in enumerate(rows) if len(row) == width and _filled(row)]
    body = [rows[i] for i in full[len(full) // 2 :]]
    numeric = [j for j in range(width) if 2 * sum(row[j] in numbers for row in body) >= len(body)]
    if not numeric:
        return full[0], full[0] + 1

    def names(row: Row) -> set[str]:
        return {cell for cell in row if cell not in numbers and not _is_missing(cell)}

    def is_data(row: Row) -> bool:
        return 2 * sum(row[j] in numbers for j in numeric) > len(numeric)

    def is_header(row: Row) -> bool:
        if len(row) < max(width - 1, min(width, 2)) or row[0].startswith("# "):
            return False
        # Row names may have no heading, so a short header is aligned on the right.
        cells = [""] * (width - len(row)) + row
        return 2 * len(names([cells[j] for j in numeric])) >= len(numeric)

    first = next((i for i in full if is_data(rows[i])), full[-1])
    if headers := [i for i in range(first) if is_header(rows[i])]:
        # Group titles above the header, and units below it, repeat themselves or leave gaps.
        top = max(headers, key=lambda i: (len(rows[i]) == width, len(names(rows[i]))))
        return top, top + 1
    start = next(i for i in full if any(rows[i][j] in numbers for j in numeric))
    _require_data(rows, start, numeric, names([rows[start][j] for j in numeric]))
    return None, start


def _is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def _require_data(rows: list[Row], start: int, numeric: list[int], words: set[str]) -> None:
    """Refuse a first row of data that could as well be a header, such as a run of years."""

    def counts_up(row: Row) -> bool:
        run = [int(row[j]) for j in numeric if j < len(row) and row[j].strip().isdecimal()]
        if len(run) < max(2, len(numeric) - 1):
            return False
        years = 1900 <= run[0] < run[-1] <= 2100 and run == sorted(set(run))
        first = 1 if len(row) > len(run) > 2 and run[0] == 1 else 0
        return years or run == list(range(first, first + len(run)))

    above = [row for row in rows[:start] if _filled(row)]
    if above and len(above[-1]) == 1 and len(rows[start]) == 2:
        raise ValueError(
            f"{above[-1][0]!r} could be a title above two columns, or the name of one column. "
            "Remove the title, or pass --separator semicolon to read one column."
        )
    if words or (counts_up(rows[start]) and not any(map(counts_up, rows[start + 1 :]))):
        raise ValueError(
            f"Row {start + 1} ({', '.join(rows[start][:6])}) could be a header or data. Pass "
            f"--header-row {start + 1} if it is the header, or --header-row 0 if there is none."
        )


def _align(header: Row, body: list[Row], width: int, separator: str) -> Row:
    """Pad a header that is one cell short of its rows."""
    if len(header) != width - 1:
        return header
    if not any(row[-1].strip() for row in body if len(row) == width):
        return [*header, ""]
    # R's write.table gives the row names no heading. They are distinct words, or rising integers.
    first = [row[0] for row in body if len(row) == width]
    if all(cell.isdecimal() for cell in first):
        named = all(int(a) < int(b) for a, b in pairwise(first)) and separator != ","
    else:
        named = len(set(first)) == len(first) and not _numbers_in([first])
    return ["", *header] if named else header

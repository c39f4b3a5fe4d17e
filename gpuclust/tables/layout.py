"""Finding where a table starts, and what separates its cells, from its first rows."""

import csv
import io
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpuclust.tables.arguments import argument
from gpuclust.tables.header import Start, find_header, header_at, padded_header
from gpuclust.tables.quotes import with_standard_quotes
from gpuclust.tables.rows import Row, filled_cells, numbers_in

SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 100_000  # past which a very wide table gives fewer rows
_FEWEST_SAMPLE_ROWS = 12
# In order of preference: a comma or a space can also be part of a number.
_SEPARATORS = ("\t", ";", "|", ",", " ")


@dataclass(frozen=True)
class Layout:
    """Where the table is in a text file or a sheet.

    Attributes:
        separator: One character; a space stands for any run of blanks.
        header: The names as typed, or None.
        width: The number of columns.
        usual_width: The number of them that most rows fill, where rows leave off their last cells.
        first_row: The number of the first row of data, from 1.
        lines_above: The lines before that row, of which a quoted cell can span several.
        passed_over: The text of the rows above the table that are not its header.
        header_rows: The number of rows that the header takes.
    """

    separator: str
    header: Row | None
    width: int
    usual_width: int
    first_row: int
    lines_above: int
    passed_over: list[str]
    header_rows: int


class _Split(NamedTuple):
    rows: list[Row]
    last_lines: list[int]  # the line on which each row ends, from 1


class _Trial(NamedTuple):
    """What a separator makes of the sample's even rows, which are those of the usual width."""

    separator: str
    digits: int  # in cells that are numbers
    even_rows: int
    top: int  # the index of the first
    has_names: bool  # whether the first has no number

    def merit(self) -> tuple[int, int]:
        return self.digits, self.even_rows


def first_lines(text: Iterable[str], header_row: int | None) -> list[str]:
    """Take the lines above a named header, and a sample of those below them."""
    skipped = _rows_above_header(header_row)
    lines = []
    characters = 0
    for line in text:
        lines.append(line)
        characters += len(line)
        enough = SAMPLE_ROWS if characters <= _SAMPLE_CHARACTERS else _FEWEST_SAMPLE_ROWS
        if len(lines) >= skipped + enough:
            break
    return lines


def find_layout(lines: list[str], separator: str | None, header_row: int | None) -> Layout:
    """Locate the table. `header_row` counts from 1; 0 means no header, and None asks for it."""
    skipped = _rows_above_header(header_row)
    sample = "".join(lines)
    if separator is None:
        separator = _find_separator(sample, skipped)
    split = _split(sample, separator)
    starts_quoted = 2 * sum(line.startswith('"') for line in lines) > len(lines)
    may_split_numbers = separator == "," and not starts_quoted
    layout = layout_of_rows(split.rows, header_row, separator, may_split_numbers)
    if separator == " " and layout.header:
        _check_names_fit(layout, split.rows[layout.first_row - 1 :])
    rows_above = layout.first_row - 1
    if rows_above == 0:
        return layout
    return replace(layout, lines_above=split.last_lines[rows_above - 1])


def layout_of_rows(
    rows: list[Row], header_row: int | None, separator: str = ",", may_split_numbers: bool = False
) -> Layout:
    """Locate the table, given its first rows as cells."""
    skipped = _rows_above_header(header_row)
    if not any(filled_cells(row) for row in rows[skipped:]):
        raise ValueError(f"There is nothing in the file from row {skipped + 1} on.")
    width = _usual_width(rows[skipped:])
    rows = _with_last_cells(rows, width)
    if header_row is None:
        start = find_header(rows, width, may_split_numbers)
    elif header_row == 0:
        start = Start(names=None, top=0, data=0)
    else:
        start = header_at(rows, header_row - 1, width)

    header = None
    if start.names is not None:
        header = padded_header(start.names, rows[start.data :], width, may_split_numbers)
    columns = width if header is None else len(header)
    return Layout(
        separator=separator,
        header=header,
        width=columns,
        usual_width=min(width, columns),
        first_row=start.data + 1,
        lines_above=start.data,
        passed_over=[" ".join(filled_cells(row)) for row in rows[: start.top] if filled_cells(row)],
        header_rows=start.data - start.top,
    )


def _check_names_fit(layout: Layout, body: list[Row]) -> None:
    """Between blanks, a name of two words would shift every name after it."""
    widest = max(map(len, body), default=0)
    if 0 < widest < layout.width:
        raise ValueError(
            f"Row {layout.first_row - 1} has {layout.width} names, but the rows below it have "
            f"{widest} cells. Put any name that contains a space in double quotes, or pass "
            f"{argument('separator')}."
        )


def _with_last_cells(rows: list[Row], width: int) -> list[Row]:
    """Where the usual rows end in separators, give those empty cells to the header as well."""
    usual = [row for row in rows if len(row) == width]
    filled_width = width
    while filled_width > 1 and not any(row[filled_width - 1].strip() for row in usual):
        filled_width -= 1
    return [row + [""] * (width - len(row)) if len(row) >= filled_width else row for row in rows]


def _rows_above_header(header_row: int | None) -> int:
    """The rows that the user has ruled out by naming the header."""
    return max((header_row or 0) - 1, 0)


def _split(sample: str, separator: str) -> _Split:
    """Arrow needs a table's width beforehand, so these rows of any width go to Python's reader."""
    if separator == " ":
        sample = "\n".join(line.replace("\t", " ").strip() for line in sample.split("\n"))
    lines = io.StringIO(with_standard_quotes(sample, separator))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    split = _Split(rows=[], last_lines=[])
    # A very long line with no separator in it exceeds the size limit for one cell.
    with suppress(csv.Error):
        for row in reader:
            split.rows.append(row)
            split.last_lines.append(reader.line_num)
    return split


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells in a row that is not empty. Ties go to the larger."""
    counts = Counter(len(row) for row in rows if filled_cells(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _find_separator(sample: str, skipped: int) -> str:
    """The separator that leaves most digits in well-formed numbers, and then most even rows.

    Libraries' sniffers go by the counts of cells alone, and so split `1,5;2,5` at its commas.
    """
    splits = {mark: _split(sample, mark).rows[skipped:] for mark in _SEPARATORS}
    marks = [mark for mark in _SEPARATORS if _usual_width(splits[mark]) > 1]
    if len(marks) < 2:
        return marks[0] if marks else _SEPARATORS[0]
    trials = [_try(mark, splits[mark]) for mark in marks]
    best = max(trials, key=_Trial.merit)
    if best.separator == " ":
        # Spaces also cut numbers out of cells such as "Store 12", so they yield to a separator
        # that splits a header as it does the rows.
        rivals = [trial for trial in trials[:-1] if trial.has_names and trial.top <= best.top]
        best = max(rivals, key=_Trial.merit, default=best)
    return best.separator


def _try(separator: str, rows: list[Row]) -> _Trial:
    width = _usual_width(rows)
    even_rows = [row for row in rows if len(row) == width]
    numbers = numbers_in(even_rows)
    number_cells = [cell for row in even_rows for cell in row if cell in numbers]
    return _Trial(
        separator,
        digits=sum(map(str.isdigit, "".join(number_cells))),
        even_rows=len(even_rows),
        top=rows.index(even_rows[0]),
        has_names=numbers.isdisjoint(even_rows[0]),
    )

"""Reading text tables with Arrow's reader: comma-, semicolon-, tab-, bar- or space-separated."""

import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from gpuclust.tables.arguments import argument
from gpuclust.tables.body import table_below
from gpuclust.tables.compact import compacted, joined
from gpuclust.tables.layout import Layout, find_layout, first_lines
from gpuclust.tables.quotes import check_for_swallowed_rows, stray_quote, with_standard_quotes
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

# Arrow reads up to 32 blocks ahead, so they are small. Polars is quicker on larger parts.
_BLOCK = 2**21  # characters
_BLOCKS_IN_PART = 8
_PLAIN_PARTS = 16  # a text of more parts than this is held compactly
# DOS's mark, which `copy` still adds to the files that it joins, and a fixed-size file's padding.
_END_OF_FILE = "\x1a\0"
_EMPTY_CELL = pl.lit(None, pl.String)


def read_delimited(text: io.TextIOBase, separator: str | None, header_row: int | None) -> Table:
    """Read every cell of a text table as a string, or as a float that stands for it exactly."""
    lines = first_lines(text, header_row)
    layout = find_layout(lines, separator, header_row)
    data = _StandardText("".join(lines[layout.lines_above :]), text, layout.separator)

    parts: list[pl.DataFrame] = []
    for cells in _parts(data, layout):
        # Semicolons may get decimal commas on output, which must not touch these cells.
        if len(parts) >= _PLAIN_PARTS and layout.separator != ";":
            cells = compacted(cells)
        parts.append(cells)
    cells = joined(parts)
    pa.default_memory_pool().release_unused()

    if any(cells.row(-1)):  # the empty line that ends `data` became part of a cell
        raise stray_quote(layout.first_row + cells.height - 1, "which is never closed")
    notes = []
    if cells.height < data.lines:
        notes = check_for_swallowed_rows(cells, layout.separator, layout.first_row)
    return table_below(layout, cells, notes)


class _StandardText(io.RawIOBase):
    """The lines of data as Arrow reads them: in UTF-8 with standard quotes, then an empty line."""

    def __init__(self, start: str, rest: io.TextIOBase, separator: str) -> None:
        self._start = start
        self._rest = rest
        self._separator = separator
        self._has_ended = False
        self.lines = 0  # so far

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        """About `size` characters, as whole lines."""
        if self._has_ended:
            return b""
        block = self._rest.read(size)
        end_of_line = self._rest.readline()
        self._has_ended = not end_of_line
        text = "".join([self._start, block, end_of_line]).rstrip(_END_OF_FILE)
        self._start = ""
        if self._has_ended:
            text += "\n\n"
        if self._separator == " ":
            text = _single_spaces(text)
        encoded = with_standard_quotes(text, self._separator).encode()
        self.lines += int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord("\n")))
        return encoded


def _single_spaces(text: str) -> str:
    """Reduce the blanks that align columns to one space between cells."""
    lines: pl.Series = pl.Series([text]).str.split("\n").item()
    if not lines.str.contains(r"^ | $|  |\t").any():
        return text
    cells = lines.str.extract_all(r'"(?:[^"\\]|""|\\.)*"|"(?:[^"]|"")*"|[^ \t]+')
    return str(cells.list.join(" ").str.join("\n").item())


def _parts(data: _StandardText, layout: Layout) -> Iterator[pl.DataFrame]:
    """The cells, part by part.

    Arrow reads the rows of the usual width. It sets the uneven ones aside, to be put back in place.
    """
    blocks: list[pa.RecordBatch] = []
    uneven: deque[csv.InvalidRow] = deque()
    rows_before = 0  # in earlier parts

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    try:
        reader = csv.open_csv(data, **_options(layout.separator, layout.usual_width, set_aside))
        while True:
            blocks.extend(islice(reader, _BLOCKS_IN_PART))
            if not (blocks or uneven):
                return
            even = pa.Table.from_batches(blocks, reader.schema).combine_chunks()
            left_off = _column_names(layout.width)[layout.usual_width :]
            cells = pl.DataFrame(even).with_columns(**dict.fromkeys(left_off, _EMPTY_CELL))
            cells = _with_uneven_rows(cells, uneven, rows_before, layout)
            rows_before += cells.height
            blocks.clear()
            yield cells
    except pa.ArrowInvalid as error:
        # Blocks end where lines do, so only a quoted cell can be too long for them.
        rows_read = rows_before + sum(map(len, blocks)) + len(uneven)
        raise stray_quote(layout.first_row + rows_read, "which is never closed") from error


def _column_names(width: int) -> list[str]:
    return [str(position) for position in range(width)]


def _options(separator: str, width: int, on_uneven_row: object = None) -> dict[str, object]:
    """Every cell is text, an empty one is null, and an empty line is a row, which keeps count."""
    names = _column_names(width)
    return {
        # With threads, Arrow does not know the number of a row.
        "read_options": csv.ReadOptions(column_names=names, block_size=_BLOCK, use_threads=False),
        "parse_options": csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven_row,
        ),
        "convert_options": csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    }


def _with_uneven_rows(
    cells: pl.DataFrame, uneven: deque[csv.InvalidRow], rows_before: int, layout: Layout
) -> pl.DataFrame:
    """A part's cells, and in their places those of the `uneven` rows that belong among them."""
    rows: list[csv.InvalidRow] = []
    while uneven and uneven[0].number <= rows_before + len(cells) + len(rows) + 1:
        rows.append(uneven.popleft())
    if not rows:
        return cells
    is_uneven = np.zeros(len(cells) + len(rows), dtype=bool)
    is_uneven[[row.number - rows_before - 1 for row in rows]] = True
    places = np.argsort(is_uneven, kind="stable")  # of the even rows, and then of the others
    return pl.concat([cells, _evened(rows, layout)])[np.argsort(places)]


def _evened(rows: list[csv.InvalidRow], layout: Layout) -> pl.DataFrame:
    """The cells of rows that leave off their last empty cells, or have empty ones to spare."""
    text = "".join(_even_line(row, layout) for row in rows)
    options = _options(layout.separator, layout.width)
    try:
        return pl.DataFrame(csv.read_csv(pa.py_buffer(text.encode()), **options))
    except pa.ArrowInvalid as error:
        # Separators that are added to an open cell make no more cells. It runs to the end.
        raise stray_quote(_row_number(rows[-1], layout), "which is never closed") from error


def _even_line(row: csv.InvalidRow, layout: Layout) -> str:
    surplus = row.actual_columns - layout.width
    if surplus > 0 and _is_comment(row.text, layout.separator):
        cell = row.text.replace('"', '""')
        return f'"{cell}"{layout.separator * (layout.width - 1)}\n'
    if surplus <= 0:
        return f"{row.text}{layout.separator * -surplus}\n"
    line, *spare_cells = row.text.rsplit(layout.separator, surplus)
    if not re.fullmatch(r'(?:\s|"")*', "".join(spare_cells)):
        raise ValueError(
            f"Row {_row_number(row, layout)} has {row.actual_columns} cells, but the table has "
            f"{count(layout.width, 'column')}. Put any cell that contains {layout.separator!r} in "
            f"double quotes, or pass {argument('separator')} or {argument('header_row')}."
        )
    return f"{line}\n"


def _is_comment(line: str, separator: str) -> bool:
    """Whether a line with too many cells is a comment. "# 12, High St" may be an address."""
    return bool(re.match("# " if separator == " " else r"# \D", line))


def _row_number(row: csv.InvalidRow, layout: Layout) -> int:
    return layout.first_row + row.number - 1

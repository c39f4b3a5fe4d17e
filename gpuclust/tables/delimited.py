"""Reading text tables: comma-, semicolon-, tab-, bar- or space-separated, plain or gzipped."""

import csv
import gzip
import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from gpuclust.tables.arguments import argument, setting
from gpuclust.tables.body import is_empty, table_below
from gpuclust.tables.compact import compacted, joined
from gpuclust.tables.layout import Layout, end_of_lines, find_layout
from gpuclust.tables.short_rows import polars_reads_short_rows, with_full_rows
from gpuclust.tables.table import Table
from gpuclust.tables.text import count, first_line

_PIECE = 2**24  # characters parsed at once, so that the whole text is never held beside its cells
_PLAIN_PIECES = 16  # a text of more pieces than this is held compactly
_BYTE_ORDER_MARK = "\ufeff"
_REPLACEMENT = "\ufffd"  # what decoding puts for a byte that is not in the encoding


def read_delimited(
    path: Path, separator: str | None, header_row: int | None, encoding: str
) -> Table:
    """Read every cell of a text table as a string, or as a float that stands for it exactly."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding, errors="replace") as file:
        pieces = _pieces(file)
        first_piece = next(pieces, "").removeprefix(_BYTE_ORDER_MARK)
        _check_is_text(first_piece, path, encoding)
        layout = find_layout(first_piece, separator, header_row)
        has_replacements = _REPLACEMENT in first_piece
        first_piece = first_piece[end_of_lines(first_piece, layout.lines_above) :]

        parts: list[pl.DataFrame] = []
        first_row = layout.first_row
        for piece in chain([first_piece], pieces):
            has_replacements |= _REPLACEMENT in piece
            cells = _parse(piece, layout, first_row)
            # Semicolons may get decimal commas on output, which must not touch these cells.
            if len(parts) >= _PLAIN_PIECES and layout.separator != ";" and cells.height:
                cells = compacted(cells)
            parts.append(cells)
            first_row += cells.height
    notes = [_replacement_note(encoding)] if has_replacements else []
    return table_below(layout, joined(parts), notes)


def _check_is_text(text: str, path: Path, encoding: str) -> None:
    """A zero in the first line shows a binary file, or UTF-16 that is read as something else."""
    if "\0" in text[:1000].partition("\n")[0]:
        raise ValueError(
            f"{path.name} is not {encoding} text. If it is a text table, name its encoding, "
            f"as in {setting(encoding='utf-16')}."
        )


def _replacement_note(encoding: str) -> str:
    return (
        f"Some characters are not {encoding} and were replaced. Numbers in plain digits are not "
        f"affected; to keep the text, name the file's encoding, as in {setting(encoding='cp1252')}."
    )


def _pieces(file: IO[str]) -> Iterator[str]:
    """The text, cut at line ends outside quotes."""
    while text := file.read(_PIECE):
        line = file.readline()
        parts = [text, line]
        quotes = _count_quotes(text) + _count_quotes(line)
        while quotes % 2 == 1 and line:
            line = file.readline()
            parts.append(line)
            quotes += _count_quotes(line)
        yield "".join(parts)


def _count_quotes(text: str) -> int:
    # Many files have no quotes, and searching is quicker than counting.
    return text.count('"') if '"' in text else 0


def _parse(piece: str, layout: Layout, first_row: int) -> pl.DataFrame:
    """The cells of a piece that holds only data, and starts at `first_row` of the file."""
    if layout.separator == " ":
        piece = _single_spaces(piece)
    try:
        return _split_cells(piece, layout)
    except pl.exceptions.PolarsError as error:
        fault = _first_fault(piece, layout, first_row)
        raise ValueError(fault or f"Cannot read the table: {first_line(error)}") from error


def _split_cells(piece: str, layout: Layout) -> pl.DataFrame:
    # A spare column takes a separator at the end of a row, and must hold nothing.
    names = [str(position) for position in range(layout.width + 1)]
    if '"' in piece and not polars_reads_short_rows():
        piece = with_full_rows(piece, layout.separator, len(names))
    # Without a header, Polars takes the width from the first row, and its versions differ on what
    # to do if that row is short or empty. With one, they all fill short rows with nulls.
    header = layout.separator.join(f'"{name}"' for name in names)
    cells = pl.read_csv(
        f"{header}\n{piece}".encode(),
        separator=layout.separator,
        schema=dict.fromkeys(names, pl.String),
    )
    if not is_empty(cells[:, -1]):
        raise pl.exceptions.ShapeError("a row has more cells than the table has columns")
    return cells[:, :-1]


def _single_spaces(text: str) -> str:
    """Reduce the blanks that align columns to one space between cells."""
    is_aligned = text.startswith(" ") or any(blank in text for blank in ("  ", "\t", "\n "))
    if not is_aligned:
        return text
    lines: pl.Series = pl.Series([text]).str.split("\n").item()
    cells = lines.str.extract_all(r'"(?:[^"]|"")*"|[^ \t]+')
    return str(cells.list.join(" ").str.join("\n").item())


def _first_fault(piece: str, layout: Layout, first_row: int) -> str | None:
    """Describe the first row that cannot be read. Polars does not say in which row it failed."""
    row_number = first_row
    try:
        for row in csv.reader(io.StringIO(piece), delimiter=layout.separator, strict=True):
            surplus = row[layout.width :]
            if len(surplus) > 1 or any(cell.strip() for cell in surplus):
                return _too_many_cells(row_number, len(row), layout)
            if any(_has_stray_quote(cell, piece) for cell in row):
                return _stray_quote(row_number)
            row_number += 1
    except csv.Error:
        return _stray_quote(row_number)
    return None


def _has_stray_quote(cell: str, piece: str) -> bool:
    """Whether a cell has an unpaired quote that was not doubled in the file."""
    return cell.count('"') % 2 == 1 and cell.replace('"', '""') not in piece


def _too_many_cells(row_number: int, cells: int, layout: Layout) -> str:
    return (
        f"Row {row_number} has {cells} cells, but the table has {count(layout.width, 'column')}. "
        f"Put any cell that contains {layout.separator!r} in double quotes, or pass "
        f"{argument('separator')} or {argument('header_row')}."
    )


def _stray_quote(row_number: int) -> str:
    return (
        f"Row {row_number} has a stray double quote. Quote the whole cell, and double any quote "
        "inside it."
    )

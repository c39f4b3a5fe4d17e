"""Reading text tables: comma-, semicolon-, tab-, bar- or space-separated, plain or gzipped."""

import csv
import gzip
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

import polars as pl

from gpuclust.tables.body import is_empty, table_below
from gpuclust.tables.compact import compacted, joined
from gpuclust.tables.layout import Layout, find_layout
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

_PLAIN_PIECES = 16  # a text of more pieces than this is held compactly
_PIECE = 2**24  # characters parsed at once, so that the whole text is never held beside its cells


def read_delimited(
    path: Path, separator: str | None, header_row: int | None, encoding: str
) -> Table:
    """Read every cell of a text table as a string, or as a float that stands for it exactly."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding, errors="replace") as file:
        pieces = _pieces(file)
        first = next(pieces, "").removeprefix("\ufeff")
        if "\0" in first[:1000].partition("\n")[0]:
            raise ValueError(
                f"{path.name} is not {encoding} text. If it is a text table, name its encoding, "
                "as in --encoding utf-16."
            )
        layout = here = find_layout(first, separator, header_row)
        parts: list[pl.DataFrame] = []
        replaced = False
        for text in chain([first], pieces):
            replaced |= "\ufffd" in text
            cells = _parse(text, here)
            # Semicolons may get decimal commas on output, which must not touch these cells.
            large = len(parts) >= _PLAIN_PIECES and layout.separator != ";"
            parts.append(compacted(cells) if large and cells.height else cells)
            here = replace(here, lines_above=0, first_row=here.first_row + parts[-1].height)
    note = (
        f"Some characters are not {encoding} and were replaced. Numbers in plain digits are "
        "not affected; to keep the text, name the file's encoding, as in --encoding cp1252."
    )
    return table_below(layout, joined(parts), [note] if replaced else [])


def _pieces(file: IO[str]) -> Iterator[str]:
    """The text, cut at line ends outside quotes."""
    while text := file.read(_PIECE):
        lines = [text, file.readline()]
        quotes = sum(line.count('"') for line in lines if '"' in line)  # finding beats counting
        while quotes % 2 and lines[-1]:
            lines.append(file.readline())
            quotes += lines[-1].count('"')
        yield "".join(lines)


def _parse(text: str, layout: Layout) -> pl.DataFrame:
    if layout.separator == " ":
        text = _single_spaces(text)
    try:
        return pl.read_csv(
            text.encode(),
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.lines_above,
            # The spare column takes a separator at the end of a row, and must hold nothing.
            schema={str(j): pl.String for j in range(layout.width + 1)},
            missing_columns="insert",
            raise_if_empty=False,
        ).pipe(_without_spare_column)
    except pl.exceptions.PolarsError as error:
        fault = _first_fault(text, layout)
        raise ValueError(fault or f"Cannot read the table: {str(error).splitlines()[0]}") from error


def _without_spare_column(cells: pl.DataFrame) -> pl.DataFrame:
    if not is_empty(cells[:, -1]):
        raise pl.exceptions.ShapeError("a row has more cells than the table has columns")
    return cells[:, :-1]


def _single_spaces(text: str) -> str:
    """Reduce the blanks that align columns to one space between cells."""
    if not (text.startswith(" ") or any(blank in text for blank in ("  ", "\t", "\n "))):
        return text
    lines = pl.Series([text]).str.split("\n").explode(empty_as_null=False)
    cells = lines.str.extract_all(r'"(?:[^"]|"")*"|[^ \t]+')
    return str(cells.list.join(" ").str.join("\n").item())


def _first_fault(text: str, layout: Layout) -> str | None:
    """Polars does not say in which row it failed, so look for that row."""
    lines = islice(io.StringIO(text), layout.lines_above, None)
    stray = "has a stray double quote. Quote the whole cell, and double any quote inside it."
    number = layout.first_row
    try:
        for row in csv.reader(lines, delimiter=layout.separator, strict=True):
            if len(row) > layout.width + 1 or any(cell.strip() for cell in row[layout.width :]):
                return (
                    f"Row {number} has {len(row)} cells, but the table has "
                    f"{count(layout.width, 'column')}. Put any cell that contains "
                    f"{layout.separator!r} in double quotes, or pass --separator or --header-row."
                )
            if any(cell.count('"') % 2 and cell.replace('"', '""') not in text for cell in row):
                return f"Row {number} {stray}"
            number += 1
    except csv.Error:
        return f"Row {number} {stray}"
    return None

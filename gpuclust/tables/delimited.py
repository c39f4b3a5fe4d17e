"""Reading text tables: comma-, semicolon-, tab-, bar- or space-separated, plain or gzipped."""

import csv
import gzip
import io
import re
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from gpuclust.tables.layout import Layout, find_layout
from gpuclust.tables.table import Table, count, unique_names

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?|合计|总计", re.IGNORECASE)


def read_delimited(
    path: Path, separator: str | None, header_row: int | None, encoding: str
) -> Table:
    """Read every cell of a text table as a string."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=encoding, errors="replace") as file:
        text = file.read().removeprefix("\ufeff")
    if "\0" in text[:1000].partition("\n")[0]:
        raise ValueError(
            f"{path.name} is not {encoding} text. If it is a text table, name its encoding, as in "
            "--encoding utf-16."
        )
    layout = find_layout(text, separator, header_row)
    notes = _layout_notes(layout)
    if "\ufffd" in text:
        notes.append(
            f"Some characters are not {encoding} and were replaced. Numbers in plain digits are "
            "not affected; to keep the text, name the file's encoding, as in --encoding cp1252."
        )
    cells = _parse(text, layout)
    rows = np.arange(cells.height) + layout.first_row
    cells, rows = _drop_empty_rows(cells, rows, notes)
    if cells.height > 1 and (label := _total_label(cells)):
        notes.append(f"Row {rows[-1]} is a total ({label!r}) and is not read as data.")
        cells, rows = cells.head(-1), rows[:-1]
    header = list(layout.header or [""] * layout.width)
    while len(header) > 1 and not header[-1].strip() and _is_empty(cells[:, len(header) - 1]):
        header.pop()
    cells = cells[:, : len(header)]
    cells.columns = unique_names(header)
    typed = None if layout.header is None else tuple(header)
    return Table(cells, rows, typed, "text", layout.separator, tuple(notes))


def _layout_notes(layout: Layout) -> list[str]:
    notes = []
    if above := layout.passed_over:
        notes.append(f"Passed over {count(len(above), 'row')} above the table: {above[0][:60]!r}.")
    if layout.header is None:
        notes.append(f"There is no header, so row {layout.first_row} is read as data.")
    return notes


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
    if not _is_empty(cells[:, -1]):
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


def _is_empty(cells: pl.Series) -> bool:
    return not cells.drop_nulls().str.contains(r"\S").any()


def _drop_empty_rows(
    cells: pl.DataFrame, rows: np.ndarray, notes: list[str]
) -> tuple[pl.DataFrame, np.ndarray]:
    empty = np.arange(cells.height)
    for column in cells:
        filled = column.gather(empty).str.contains(r"\S").fill_null(False)
        empty = empty[~filled.to_numpy()]
        if not len(empty):
            return cells, rows
    keep = np.ones(cells.height, dtype=bool)
    keep[empty] = False
    kept = rows[keep]
    # Blank lines at the end of a file are not worth a word.
    if len(kept) and len(inside := rows[empty][rows[empty] < kept[-1]]):
        notes.append(f"Passed over {count(len(inside), 'empty row')}, from row {inside[0]}.")
    return cells.filter(keep), kept


def _total_label(cells: pl.DataFrame) -> str | None:
    """The first cell of the last row, if it says "Total" and no other row does."""
    name, label = next((k, v) for k, v in cells.row(-1, named=True).items() if v and v.strip())
    is_total = _TOTAL.fullmatch(label.strip()) and (cells[name] == label).sum() == 1
    return label if is_total else None

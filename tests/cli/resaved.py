"""Two clean tables, and the ways in which people, Windows and spreadsheets save them again."""

import bz2
import csv
import gzip
import io
import zipfile
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import openpyxl
import pandas as pd

ROWS = 120  # more than are sampled to find the layout
ID, NAME, TOWN, JOINED, SPEND, VISITS, SHARE = range(7)


class Clean(NamedTuple):
    rows: list[list]  # with the header
    encodings: tuple[str, ...]
    currency: str


def _rows(header, towns, seed):
    rng = np.random.default_rng(seed)
    rows = [header]
    for j in range(ROWS):
        group = j // 4 % 3
        rows.append(
            [
                f"{7 * j + 3:05}",
                f"N{rng.integers(10**6)} {j}",
                towns[group],
                date(1996, 1, 13) + timedelta(int(rng.integers(9000))),
                round(rng.normal([900, 14_000, 52_000][group], 150), 2),
                int(rng.poisson([3, 25, 9][group])),
                round(rng.normal([-0.2, 0.1, 0.5][group], 0.04), 3),
            ]
        )
    return rows


_ENGLISH = ["CustomerID", "Name", "Town", "Joined", "Spend", "Visits", "Margin"]
_CHINESE = ["會員編號", "姓名", "地區", "入會日期", "消費金額", "到訪次數", "利潤率"]
TABLES = {
    "English": Clean(_rows(_ENGLISH, ["Málaga", "Bath, UK", "Köln"], 1), ("cp1252",), "€"),
    "Chinese": Clean(_rows(_CHINESE, ["沙田", "中環", "許村"], 2), ("big5", "gb18030"), "HK$"),
}


class Saved(NamedTuple):
    """A file. If it has `options`, it must be refused without them."""

    content: str | bytes
    suffix: str = ".csv"
    options: tuple[str, ...] = ()


def text(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return file.getvalue()


def respelled(rows, spellings):
    """The rows with some columns' cells passed through a function each."""
    body = [[spellings.get(j, lambda x: x)(cell) for j, cell in enumerate(row)] for row in rows[1:]]
    return [rows[0], *body]


def cells_as(spellings, **dialect):
    return lambda table: Saved(text(respelled(table.rows, spellings), **dialect))


def edited(edit, suffix=".csv"):
    return lambda table: Saved(edit(text(table.rows)), suffix)


def around(above=(), below=()):
    return lambda table: Saved(text([*above, *table.rows, *below]))


def encoded(table, position):
    encoding = table.encodings[position]
    content = text(table.rows, lineterminator="\r\n").encode(encoding)
    return Saved(content, options=("--encoding", encoding))


def continental(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def total_of(rows):
    return ["Total", "", "", "", *(sum(row[j] for row in rows[1:]) for j in (SPEND, VISITS)), ""]


def joined_by(separator, quote):
    def save(table):
        lines = [separator.join(quote(str(cell)) for cell in row) for row in table.rows]
        return Saved("\n".join(lines))

    return save


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/table.csv", content)
    return file.getvalue()


def workbook(rows, change=None, suffix=".xlsx"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    file = io.BytesIO()
    book.save(file)
    return Saved(file.getvalue(), suffix)


def merge_towns(sheet):
    for row in range(2, ROWS + 2, 4):
        sheet.merge_cells(f"C{row}:C{row + 3}")


def frame(table):
    return pd.DataFrame(table.rows[1:], columns=table.rows[0])


def quoted_if_needed(cell):
    return f'"{cell}"' if " " in cell else cell


def twice_headed(table):
    halves = [table.rows[:61], [table.rows[0], *table.rows[61:]]]
    return Saved("".join("\ufeff" + text(half, lineterminator="\r\n") for half in halves) + "\x1a")


def with_row_names(table):
    rows = [table.rows[0], *([str(j), *row] for j, row in enumerate(table.rows[1:], start=1))]
    return Saved(text(rows, quoting=csv.QUOTE_NONNUMERIC))


def with_inch_marks(table):
    rows = respelled(table.rows, {NAME: "{}\a".format})
    return Saved(text(rows).replace("\a", '"'))


def with_escapes(table):
    rows = respelled(table.rows, {NAME: "\a{}\a, Jr".format})
    return Saved(text(rows).replace("\a", '\\"'))


def with_side_notes(table):
    rows = [[*row, "", "check, later" if j == 5 else ""] for j, row in enumerate(table.rows)]
    return Saved(text(rows))


def with_remarks_left_off(table):
    rows = [[*row, f"call {j}"] if j % 9 == 1 else row for j, row in enumerate(table.rows)]
    return Saved(text([[*rows[0], "Remark"], *rows[1:]]))


def days_as(form):
    return cells_as({JOINED: lambda day: day.strftime(form)})


WAYS: dict[str, Callable[[Clean], Saved]] = {
    # Line ends and encodings
    "Excel's CSV UTF-8": edited(lambda csv: "\ufeff" + csv.replace("\n", "\r\n")),
    "old Mac line ends": edited(lambda csv: csv.replace("\n", "\r")),
    "Python's doubled line ends": edited(lambda csv: csv.replace("\n", "\r\r\n")),
    "the local code page": partial(encoded, position=0),
    "another code page": partial(encoded, position=-1),
    "Excel's Unicode text": lambda table: Saved(
        text(table.rows, delimiter="\t").encode("utf-16"), ".txt", ("--encoding", "utf-16")
    ),
    "joined with copy": twice_headed,
    # Separators and quotes
    "semicolons and decimal commas": cells_as(
        {SPEND: continental, SHARE: continental}, delimiter=";"
    ),
    "quoted decimal commas": cells_as({SPEND: continental, SHARE: continental}),
    "a sep= line": lambda table: Saved("sep=|\n" + text(table.rows, delimiter="|")),
    "PowerShell": lambda table: Saved("#TYPE Row\n" + text(table.rows, quoting=csv.QUOTE_ALL)),
    "blanks before quotes": joined_by(", ", '"{}"'.format),
    "blanks around cells": joined_by(" ; ", str),
    "aligned": joined_by("  ", lambda cell: quoted_if_needed(cell).rjust(14)),
    "separators end the lines": edited(lambda csv: csv.replace("\n", ",,\n")),
    "backslash escapes": with_escapes,
    "inch marks": with_inch_marks,
    "line breaks in cells": cells_as({NAME: lambda name: name.replace(" ", ',\r\n"')}),
    "short rows": with_remarks_left_off,
    # What stands around the table
    "a title": around(above=[["Customers, by town"], ["Printed", "2024-03-25"], []]),
    "a commented header": edited(lambda csv: "# Exported\n# " + csv + "# End\n"),
    "a total and a footnote": lambda table: Saved(
        text([*table.rows, total_of(table.rows), [], ["Source: the shop"]])
    ),
    "empty rows": around(above=[[""] * 7], below=[[""] * 7] * 300),
    "notes beside the table": with_side_notes,
    "R's row names": with_row_names,
    "pandas' index": lambda table: Saved(frame(table).to_csv()),
    # Cells as they are shown
    "money and percentages": lambda table: cells_as(
        {SPEND: f" {table.currency}{{:,.2f}} ".format, SHARE: "{:.1%}".format}
    )(table),
    "accounting": cells_as({SHARE: lambda x: f"({-x})" if x < 0 else x, VISITS: "{:.2f}".format}),
    "exponents": cells_as({SPEND: "{:.7E}".format}),
    "myriads": cells_as({SPEND: lambda x: f"{x / 1e4:.6f}萬" if x > 1e4 else x}),
    "spaces group digits": cells_as({SPEND: lambda x: f"{x:,}".replace(",", "\u202f")}),
    "IDs that lost their zeros": cells_as({ID: int}),
    "American dates": days_as("%m/%d/%Y 12:00 AM"),
    "short years": days_as("%d/%m/%y"),
    "month names": days_as("%d-%b-%y"),
    "serial dates": cells_as({JOINED: lambda day: (day - date(1899, 12, 30)).days}),
    # Other containers
    "gzip": edited(lambda csv: gzip.compress(csv.encode()), ".csv.gz"),
    "bzip2": edited(lambda csv: bz2.compress(csv.encode()), ".csv.bz2"),
    "zip": edited(zipped, ".zip"),
    "text named .xls": lambda table: Saved(text(table.rows, delimiter="\t"), ".xls"),
    "a workbook": lambda table: workbook(table.rows),
    "a workbook named .csv": lambda table: workbook(table.rows, suffix=".csv"),
    "numbers stored as text": lambda table: workbook(respelled(table.rows, {SPEND: str})),
    "merged cells": lambda table: workbook(table.rows, merge_towns),
    "a report's sheet": lambda table: workbook(
        [[None, *row] for row in (["Customers"], [], *table.rows, ["Total", "=SUM(F4:F123)"])],
        lambda sheet: sheet.merge_cells("B1:H1"),
    ),
    "Parquet": lambda table: Saved(frame(table).to_parquet(), ".parquet"),
}


def _in_two_currencies(table):
    spend = {SPEND: lambda x: f"{table.currency}{x}" if x < 50_000 else f"¥{x}"}
    return cells_as(spend)(table)


# These lose something, so they must be refused, with this in the message.
DAMAGED: dict[str, tuple[Callable[[Clean], Saved], str]] = {
    "two currencies": (_in_two_currencies, "more than one currency"),
    "formulas": (
        lambda table: workbook(respelled(table.rows, {SPEND: "={}".format})),
        "never calculated",
    ),
    "no quotes": (joined_by(",", str), "cells, but the table has"),
    "a stray quote": (edited(lambda csv: csv.replace("\n00010,", '\n00010,"')), "stray"),
    "a web page named .xls": (lambda table: Saved(frame(table).to_html(), ".xls"), "web page"),
    "half a download": (edited(lambda csv: gzip.compress(csv.encode())[:900], ".gz"), "damaged"),
}

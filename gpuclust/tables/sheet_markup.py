"""What a sheet's XML says of its cells, and Calamine does not.

That is which formulas were never calculated, the currencies in number formats and, for .ods, the
merged cells. The formats .xls and .xlsb are not XML.
"""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import polars as pl

from gpuclust.tables.currencies import CURRENCY

_FORMULA_END = rb"</(?:\w+:)?f>"
_NO_VALUE_NEXT = rb"(?!<(?:\w+:)?v>[^<])"
_LOCALE = r"\[\$([^-\]]*)[^\]]*\]"  # a sign and its country, as in [$€-407]; the sign may be absent
_BUILT_IN_CURRENCY_FORMATS = ("5", "6", "7", "8", "42", "44")
_OPEN_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OPEN_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


class Place(NamedTuple):
    """A cell's row and column, from 0."""

    row: int
    column: int

    def __str__(self) -> str:
        from xlsxwriter.utility import xl_rowcol_to_cell

        return str(xl_rowcol_to_cell(self.row, self.column))


@dataclass
class Markup:
    """What was found in a sheet.

    Attributes:
        uncalculated: The formulas that hold no result.
        currencies: The currency in each cell's format. It may be empty if they are all the same.
        merged: The first and last cell of each merged range.
    """

    uncalculated: list[Place] = field(default_factory=list)
    currencies: dict[Place, str] = field(default_factory=dict)
    merged: list[tuple[Place, Place]] = field(default_factory=list)


def read_markup(content: bytes, sheet: str) -> Markup:
    """The markup of one sheet of a workbook that Calamine could open."""
    if not content.startswith(b"PK"):
        return Markup()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _excel_markup(archive, sheet)
        if "content.xml" in archive.namelist():
            return _open_document_markup(archive.read("content.xml"), sheet)
    return Markup()


def _excel_markup(archive: zipfile.ZipFile, sheet: str) -> Markup:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    xml = archive.read(_path_of_sheet(archive, book, sheet))
    # A program that cannot calculate asks the spreadsheet to, and stores nothing or 0 meanwhile.
    settings = book.find("{*}calcPr")
    is_stale = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
    styles = _currencies_of_styles(archive)
    markup = Markup()
    # Going through the cells takes longer than reading the sheet, and few sheets need it.
    if not (styles or re.search(_FORMULA_END + (b"" if is_stale else _NO_VALUE_NEXT), xml)):
        return markup

    zeros: dict[int, list[Place]] = defaultdict(list)
    columns_with_results = set()
    for place, cell in _excel_cells(xml):
        if currency := styles.get(cell.get("s", "0")):
            markup.currencies[place] = currency
        if cell.find("{*}f") is None:
            continue
        result = cell.findtext("{*}v")
        if not result and cell.get("t") not in ("str", "inlineStr"):
            markup.uncalculated.append(place)
        elif result == "0" and is_stale:
            zeros[place.column].append(place)
        else:
            columns_with_results.add(place.column)
    for column in zeros.keys() - columns_with_results:
        markup.uncalculated += zeros[column]
    return markup


def _path_of_sheet(archive: zipfile.ZipFile, book: Element, name: str) -> str:
    sheet = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    path = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    return next((part for part in archive.namelist() if part.lower() == path.lower()), path)


def _currencies_of_styles(archive: zipfile.ZipFile) -> dict[str, str]:
    """The currency of each style that has one, by its number. Empty unless they differ."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = dict.fromkeys(_BUILT_IN_CURRENCY_FORMATS, "$")
    for form in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[form.get("numFmtId", "")] = form.get("formatCode", "")
    used = [codes.get(style.get("numFmtId", "")) for style in styles.iterfind("{*}cellXfs/{*}xf")]
    # _x leaves the width of x blank.
    shown = pl.Series(used, dtype=pl.String).str.replace_all(f'_.|["\\\\]|{_LOCALE}', "$1")
    signs = shown.str.normalize("NFKC").str.extract(CURRENCY, 0)
    if signs.drop_nulls().n_unique() < 2:
        return {}
    return {str(number): sign for number, sign in enumerate(signs) if sign}


def _excel_cells(xml: bytes) -> Iterator[tuple[Place, Element]]:
    """A row or a cell that does not say where it is follows the one before."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        row = int(element.get("r", row + 2)) - 1
        column = -1
        for cell in element:
            address = cell.get("r")
            column = xl_cell_to_rowcol(address)[1] if address else column + 1
            yield Place(row, column), cell
        element.clear()


def _open_document_markup(xml: bytes, sheet: str) -> Markup:
    markup = Markup()
    if not re.search(rb"-spanned=|:formula=|:currency=", xml):
        return markup
    for place, cell in _open_document_cells(xml, sheet):
        last = Place(
            place.row + _count(cell, "rows-spanned") - 1,
            place.column + _count(cell, "columns-spanned") - 1,
        )
        if last != place:
            markup.merged.append((place, last))
        has_result = len(cell) > 0 or any(key.endswith("value") for key in cell.attrib)
        if cell.get(f"{_OPEN_TABLE}formula") and not has_result:
            markup.uncalculated.append(place)
        if currency := cell.get(f"{_OPEN_OFFICE}currency"):
            markup.currencies[place] = currency
    return markup


def _open_document_cells(xml: bytes, sheet: str) -> Iterator[tuple[Place, Element]]:
    """Each cell of a sheet. Of equal cells that are stored once, only the first."""
    is_in_sheet = False
    row = 0
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == f"{_OPEN_TABLE}table":
            is_in_sheet = element.get(f"{_OPEN_TABLE}name") == sheet
        elif event == "end" and element.tag == f"{_OPEN_TABLE}table-row":
            if is_in_sheet:
                column = 0
                for cell in element:
                    yield Place(row, column), cell
                    column += _count(cell, "columns-repeated")
                row += _count(element, "rows-repeated")
            element.clear()


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_OPEN_TABLE}number-{what}", 1))

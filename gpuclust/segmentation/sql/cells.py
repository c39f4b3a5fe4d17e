"""Reading a table's columns in SQL, as `reading.columns` does.

Every cell goes through text, so it does not matter how the database stores it. A cell that cannot
be read becomes NULL: SQLite would otherwise cast it to 0, and DuckDB would stop.
"""

import string
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import log10
from typing import NamedTuple

import polars as pl

from gpuclust.segmentation.reading.answers import BLANK_WORDS
from gpuclust.segmentation.reading.columns import NO_CODE, keys_of
from gpuclust.segmentation.sql.dates import Calendar, add_days
from gpuclust.segmentation.sql.syntax import (
    DIGITS,
    ROW,
    Query,
    case,
    one_of,
    quoted_text,
    replaced,
    unchanged,
)
from gpuclust.storage.schema import Notation
from gpuclust.tables.numbers import MISSING, parse
from gpuclust.tables.text import width_on_screen

_SPACES = " \t\n\r\u00a0\u3000"
_USUAL_MARKS = "$€£¥%"  # which a new table may have, though the model's own did not
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TO_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}
# Loading a file may turn these into booleans, which DuckDB prints as words and SQLite as digits.
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "t", "y"), ("true", "1", "1.0")),
    **dict.fromkeys(("false", "no", "f", "n"), ("false", "0", "0.0")),
}


@dataclass(frozen=True)
class Answers:
    """Text that is read as its position among these: NO_CODE for any other, and NULL if blank."""

    answers: Sequence[str]


@dataclass(frozen=True)
class Keys:
    """IDs that are read as `tidy` reads them, with NULL for these words too."""

    missing_words: Sequence[str] = MISSING


class Wanted(NamedTuple):
    """A cell, as an expression, and how to read it. With None it stays as it is."""

    cell: str
    reading: Notation | Calendar | Answers | Keys | None = None


def add_reading(query: Query, stem: str, source: str, columns: Mapping[str, Wanted]) -> str:
    """Add the steps that read these columns, by alias, from a source that has a column `ROW`."""
    texts = {alias: _text(wanted) for alias, wanted in columns.items()}
    spaces = query.select("spaces", "What is trimmed off a cell.", {"spaces": quoted_text(_SPACES)})
    text_step = query.select(
        f"{stem}_text",
        "The cells that are needed, as tidy text.",
        unchanged(ROW) | texts,
        f"FROM {source} AS t CROSS JOIN {spaces} AS s",
    )

    values = {ROW: f"t.{ROW}"}
    joins = []
    for alias, (_, reading) in columns.items():
        text = f"t.{alias}"
        if isinstance(reading, Calendar):
            days = add_days(query, text_step, alias, reading)
            joins.append(f"LEFT JOIN {days} ON {days}.cell = {text}")
            values[alias] = f"{days}.days"
        elif isinstance(reading, Notation):
            values[alias] = _number(text, reading)
        elif isinstance(reading, Answers):
            values[alias] = _position(text, reading.answers)
        elif isinstance(reading, Keys):
            values[alias] = _key(text, reading)
        else:
            values[alias] = text
    comment = "Their values, or NULL. A date is its days from 1970, and an answer its position."
    return query.select(f"{stem}_values", comment, values, f"FROM {text_step} AS t", *joins)


def is_blank(cell: str) -> str:
    """The condition that a cell is empty, or holds a word such as NA."""
    return f"lower(trim(coalesce(CAST({cell} AS TEXT), ''))) IN {one_of(['', *BLANK_WORDS])}"


def _text(wanted: Wanted) -> str:
    if wanted.reading is None:
        return wanted.cell
    text = f"trim(CAST({wanted.cell} AS TEXT), s.spaces)"
    if isinstance(wanted.reading, Answers):
        return f"lower({text})"
    if not isinstance(wanted.reading, Notation):
        return text
    notation = wanted.reading
    marks = {mark: _meaning(mark) for mark in sorted(notation.marks, key=len, reverse=True)}
    marks |= {mark: _meaning(mark) for mark in _USUAL_MARKS if mark not in marks}
    marks |= {"(": "-", ")": ""}  # accountants write -12 as (12)
    marks |= {",": ""} if notation.decimal == "." else {".": "", ",": "."}
    bare = f"trim({replaced(text, marks)}, s.spaces)"
    is_stored_as_text = f"typeof({wanted.cell}) IN ('text', 'VARCHAR')"
    return f"lower({case([(is_stored_as_text, bare)], text)})"


@cache  # every column asks about the usual marks
def _meaning(mark: str) -> str:
    """What a mark in a number is replaced by: nothing, a sign, a digit or an exponent (%, 萬)."""
    if mark in ("-", "\u2212"):
        return "-"
    narrow = unicodedata.normalize("NFKC", mark)
    if narrow.isdecimal() or narrow in (",", "."):
        return narrow
    factor = parse(pl.Series([f"1{mark}"]), ".")[0] or 1
    # With three digits here, any that follow the mark make the number invalid rather than huge.
    return "" if factor == 1 else f"e{round(log10(factor)):+04}"


def _number(text: str, notation: Notation) -> str:
    if "-" in notation.marks:  # 12- for -12
        without_last = f"substr({text}, 1, length({text}) - 1)"
        text = case([(f"{text} GLOB '[0-9]*-'", f"'-' || {without_last}")], text)
    unsigned = f"CASE WHEN {text} GLOB '[-+]*' THEN substr({text}, 2) ELSE {text} END"
    # Without its outer digits, 12.5 is a point. 1.5e-07 is a point, more digits and "e-".
    middle = f"trim({unsigned}, {DIGITS})"
    exponent = f"ltrim(ltrim({middle}, '.'), {DIGITS})"
    is_plain = f"{middle} IN ('', '.') AND {text} GLOB '*[0-9]*'"
    has_exponent = (
        f"{exponent} IN ('e', 'e-', 'e+') AND {text} GLOB '*[0-9]e*[0-9]' "
        f"AND NOT ({text} GLOB '*..*' OR {text} GLOB '*e*[0-9][0-9][0-9][0-9]')"
    )
    number = f"CAST({text} AS DOUBLE)"
    return case([(is_plain, number), (has_exponent, number)])


def _key(text: str, keys: Keys) -> str:
    without_zeros = f"rtrim({text}, '0')"
    whole_part = f"substr({without_zeros}, 1, length({without_zeros}) - 1)"
    ends_in_zeros = f"({text} GLOB '*[.,]0' OR {text} GLOB '*[.,]00')"
    is_whole = f"trim({whole_part}, '-0123456789') = ''"
    branches = [
        (f"lower({text}) IN {one_of(keys.missing_words)}", "NULL"),
        (f"{ends_in_zeros} AND {is_whole}", whole_part),
    ]
    return case(branches, text)


def _position(text: str, answers: Sequence[str]) -> str:
    keys = keys_of(answers).to_list()
    branches = [(f"coalesce({text}, '') = ''", "NULL")]
    for position, (answer, key) in enumerate(zip(answers, keys, strict=True)):
        if key is not None:
            others = [other for other in _spellings(answer, key) if other not in keys]
            branches.append((f"{text} IN {one_of([key, *others])}", str(position)))
    for position, key in enumerate(keys):
        if key is not None and key.upper().translate(_ASCII_LOWER) != key:
            branches.append((_is_in_any_case(text, key), str(position)))
    return case(branches, str(NO_CODE))


def _is_in_any_case(text: str, key: str) -> str:
    """The condition that text is the key, for SQLite, whose `lower` changes only A to Z."""
    pattern = "".join(map(_in_either_case, key))
    # DuckDB's brackets match single bytes, so the letters are counted too.
    return f"length({text}) = {len(key)} AND {text} GLOB {quoted_text(pattern)}"


def _in_either_case(letter: str) -> str:
    """A part of a pattern for GLOB."""
    if letter in "*?[\\":
        return f"[{letter * 2}]"  # twice, since for DuckDB a backslash escapes what follows
    has_capital = not letter.isascii() and letter.upper() != letter and len(letter.upper()) == 1
    return f"[{letter}{letter.upper()}]" if has_capital else letter


def _spellings(answer: str, key: str) -> list[str]:
    """What else a cell with this answer may hold after `lower`."""
    spellings = [answer.translate(_ASCII_LOWER), answer.lower()]
    if width_on_screen(answer) > len(answer):  # Chinese text mixes both widths
        spellings += [form.translate(_TO_FULL_WIDTH) for form in (key, key.upper())]
    if key.removeprefix("-").isdigit():
        spellings += [key + zeros for zeros in (".0", ".00", ",0", ",00")]
    return list(dict.fromkeys([*spellings, *_BOOLEANS.get(key, ())]))

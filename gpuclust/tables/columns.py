"""Which columns to cluster on: those that the user lists, or the measurements."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import polars as pl

from gpuclust.tables.dates import recent_serials
from gpuclust.tables.table import Table
from gpuclust.tables.text import count

_POSITIONS = re.compile(r"([0-9]+)(?:\s*(-)\s*([0-9]*))?")

# These patterns see a name as lower-case words with one space between them.
_IDENTIFIER = re.compile(
    r"^id\b|\b(id|uuid|guid|code|zip|zipcode|postcode|phone|no|nr)$"
    r"|^(customer|cust|client|user|member|account|order|invoice|product|item|store|employee"
    r"|patient|student|sample|record|transaction|serial|phone|row) ?(id|key|no|nr|num|number)$"
    r"|^(|index|idx|row|row ?names?|unnamed 0|index level 0)$|(编号|序号|[^a-z ]id)$"
)
_EARLIER_RESULT = re.compile(r"(cluster|(previous )?segment( name)?|segment clarity)( [0-9]+)?")
_DATE = re.compile(r"(?<!\bto )\bdate\b")
_FEWEST_ROW_NUMBERS = 10


def find_columns(names: Sequence[str], wanted: str | Sequence[str]) -> list[str]:
    """Resolve the text of `--columns`, or a model's list of names, which holds no positions."""
    if isinstance(wanted, str):
        return find_listed(names, wanted, "--columns")
    return list(dict.fromkeys(_resolve(names, name, None)[0] for name in wanted))


def find_listed(names: Sequence[str], listed: str | Sequence[str], option: str) -> list[str]:
    """Resolve names, positions from 1 and ranges (`2-5`, `3-`), in a list or between commas."""
    if isinstance(listed, str):
        listed = [listed] if listed in names else listed.split(",")
    items = [str(item).strip() for item in listed]
    found = [name for item in items if item for name in _resolve(names, item, option)]
    if not found:
        raise ValueError(f"{option} lists no column.")
    return list(dict.fromkeys(found))


def _resolve(names: Sequence[str], item: str, option: str | None) -> Sequence[str]:
    if item in names:
        return [item]
    alike = [name for name in names if folded(name) == folded(item)]
    if len(alike) == 1:
        return alike
    if option and (positions := _POSITIONS.fullmatch(item)):
        first = int(positions[1])
        last = int(positions[3] or len(names)) if positions[2] else first
        if not 1 <= first <= last <= len(names):
            raise ValueError(
                f"{option} {item} is out of range: the file has {count(len(names), 'column')}, "
                "counted from 1, and a range runs from left to right."
            )
        return names[first - 1 : last]
    if close := alike or get_close_matches(item, names, n=1):
        raise ValueError(f"There is no column {item!r}. Did you mean {close[0]!r}?")
    more = ", ..." if len(names) > 30 else "."
    raise ValueError(f"There is no column {item!r}. The columns are {', '.join(names[:30])}{more}")


def words_of(name: str) -> str:
    """A column's name as lower-case words with one space between them."""
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name))


def names_an_identifier(name: str) -> bool:
    """Whether a column is called something like `ID`, `Invoice No` or `zip`."""
    return bool(_IDENTIFIER.search(words_of(name)))


def names_an_earlier_result(name: str) -> bool:
    """Whether a column is called like one that gpuclust adds to a table."""
    return bool(_EARLIER_RESULT.fullmatch(words_of(name)))


def folded(name: str) -> str:
    """A name without its letter case, extra spaces and full-width forms."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def reason_to_leave_out(table: Table, position: int, values: pl.Series) -> str | None:
    """Why a column of numbers is not a measurement, judged by name, spelling and sequence.

    Distinct values alone prove nothing: nearly every bank balance is distinct.
    """
    if table.source == "array":
        return None
    typed = None if table.header is None else table.header[position]
    if typed is not None and not typed.strip():
        return "no name in the header"
    numbers = values.drop_nulls().to_numpy()
    if not len(numbers):
        return "empty"
    whole = np.array_equal(numbers, np.round(numbers))
    if typed is not None and (reason := _reason_by_name(typed, numbers, whole)):
        return reason
    if not whole:
        return None
    if len(numbers) >= _FEWEST_ROW_NUMBERS and (np.diff(numbers) == 1).all():
        return "row numbers"
    cells = table.cells[:, position]
    if cells.dtype == pl.String and cells.str.contains(r"^\s*0[0-9]{2,}\s*$").any():
        return "codes with leading zeros"
    return None


def _reason_by_name(typed: str, numbers: np.ndarray, whole: bool) -> str | None:
    name = words_of(typed)
    if whole and names_an_identifier(typed):
        return "identifier"
    if names_an_earlier_result(typed) and (whole or "clarity" in name):
        return "earlier cluster labels"
    if not _DATE.search(name):
        return None
    low, high = numbers.min(), numbers.max()
    spelled = whole and 19000101 <= low <= high <= 21001231
    return "dates" if spelled or recent_serials(low, high) else None

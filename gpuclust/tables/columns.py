"""Finding the columns that a user lists, by name, position or range."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from gpuclust.tables.arguments import argument
from gpuclust.tables.headings import folded
from gpuclust.tables.text import count

_POSITIONS = re.compile(r"(?P<first>[0-9]+)(?:\s*(?P<dash>-)\s*(?P<last>[0-9]*))?")
_MOST_LISTED = 30


def find_columns(names: Sequence[str], wanted: str | Sequence[str]) -> list[str]:
    """Resolve a user's text for `columns`, or a model's list of names, which holds no positions."""
    if isinstance(wanted, str):
        return find_listed(names, wanted, "columns")
    found = []
    for item in wanted:
        name = _by_name(names, item)
        if name is None:
            raise _no_such_column(names, item)
        found.append(name)
    return list(dict.fromkeys(found))


def find_listed(names: Sequence[str], listed: str | Sequence[str], given_as: str) -> list[str]:
    """Resolve names, positions from 1 and ranges (`2-5`, `3-`), in a list or between commas.

    `given_as` is the name of the argument that holds the list, for the errors.
    """
    if isinstance(listed, str):
        # A name may itself hold commas.
        listed = [listed] if listed in names else listed.split(",")
    found: list[str] = []
    for entry in listed:
        item = str(entry).strip()
        if item:
            found += _resolve(names, item, given_as)
    if not found:
        raise ValueError(f"{argument(given_as)} lists no column.")
    return list(dict.fromkeys(found))


def _resolve(names: Sequence[str], item: str, given_as: str) -> Sequence[str]:
    """The columns that one item of a list stands for. A name goes before a position."""
    name = _by_name(names, item)
    if name is not None:
        return [name]
    positions = _POSITIONS.fullmatch(item)
    if positions is None:
        raise _no_such_column(names, item)
    first = int(positions["first"])
    last = first
    if positions["dash"]:
        last = int(positions["last"] or len(names))
    if not 1 <= first <= last <= len(names):
        raise ValueError(
            f"{argument(given_as)} {item} is out of range: the file has "
            f"{count(len(names), 'column')}, counted from 1, and a range runs from left to right."
        )
    return names[first - 1 : last]


def _by_name(names: Sequence[str], item: str) -> str | None:
    """The column of this name, or the only one that differs from it just in case and spaces."""
    if item in names:
        return item
    alike = _spelled_alike(names, item)
    return alike[0] if len(alike) == 1 else None


def _spelled_alike(names: Sequence[str], item: str) -> list[str]:
    return [name for name in names if folded(name) == folded(item)]


def _no_such_column(names: Sequence[str], item: str) -> ValueError:
    close = _spelled_alike(names, item) or get_close_matches(item, names, n=1)
    if close:
        return ValueError(f"There is no column {item!r}. Did you mean {close[0]!r}?")
    listed = ", ".join(names[:_MOST_LISTED])
    ending = ", ..." if len(names) > _MOST_LISTED else "."
    return ValueError(f"There is no column {item!r}. The columns are {listed}{ending}")

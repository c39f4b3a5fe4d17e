"""Finding the columns that a user lists, by name, position or range."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from gpuclust.tables.arguments import argument
from gpuclust.tables.headings import folded
from gpuclust.tables.text import count

_POSITIONS = re.compile(r"(?P<first>[0-9]+)(?:\s*(?P<dash>-)\s*(?P<last>[0-9]*))?")
# As in a CSV file, a quote inside quotes is doubled.
_QUOTED = re.compile(r"""\s*("(?:[^"]|"")*"|'(?:[^']|'')*')\s*""")
_COMMA = re.compile("[,\uff0c\u3001]")  # Chinese has a full-width comma, and another for lists
_MOST_LISTED = 30


class _Names:
    """A table's column names, to be looked up as users type them."""

    def __init__(self, names: Sequence[str]) -> None:
        self.all = names
        self._by_folded: dict[str, list[str]] = {}
        for name in names:
            self._by_folded.setdefault(folded(name), []).append(name)

    def spelled_like(self, item: str) -> list[str]:
        """Those that differ from the item at most in letter case and spaces.

        A header that starts with "# " is read as a comment, whose mark a user may still type.
        """
        key = folded(item)
        return self._by_folded.get(key) or self._by_folded.get(key.removeprefix("# "), [])

    def find(self, item: str) -> str | None:
        """The column of this name, or the only one that is spelled like it."""
        alike = self.spelled_like(item)
        for typed in (item, item.strip()):
            if typed in alike:
                return typed
        return alike[0] if len(alike) == 1 else None

    def require(self, item: str) -> str:
        """The same, or else an error that helps to find it."""
        name = self.find(item)
        if name is not None:
            return name
        close = self.spelled_like(item) or get_close_matches(item, self.all, n=1)
        if close:
            raise ValueError(f"There is no column {item!r}. Did you mean {close[0]!r}?")
        listed = ", ".join(map(as_listed, self.all[:_MOST_LISTED]))
        ending = ", ..." if len(self.all) > _MOST_LISTED else "."
        raise ValueError(f"There is no column {item!r}. The columns are {listed}{ending}")


def as_listed(name: str) -> str:
    """A name as it is written in a list: between quotes, if it holds a comma."""
    if _COMMA.search(name) is None:
        return name
    return '"' + name.replace('"', '""') + '"'


def find_columns(names: Sequence[str], wanted: str | Sequence[str]) -> list[str]:
    """Resolve a user's text for `columns`, or a model's list of names, which holds no positions."""
    if isinstance(wanted, str):
        return find_listed(names, wanted, "columns")
    return list(dict.fromkeys(map(_Names(names).require, wanted)))


def find_listed(names: Sequence[str], listed: str | Sequence[str], given_as: str) -> list[str]:
    """Resolve names, positions from 1 and ranges (`2-5`, `3-`), in a list or between commas.

    A name may be between quotes. `given_as` is the argument that holds the list, for the errors.
    """
    known = _Names(names)
    items = _items_of(listed, known) if isinstance(listed, str) else map(str, listed)
    found: list[str] = []
    for item in items:
        if item.strip():
            found += _resolve(known, item.strip(), given_as)
    if not found:
        raise ValueError(f"{argument(given_as)} lists no column.")
    return list(dict.fromkeys(found))


def find_mentioned(names: Sequence[str], listed: str | Sequence[str]) -> list[str]:
    """The columns that a list gives by name. Its other items are passed over."""
    known = _Names(names)
    items = _items_of(listed, known) if isinstance(listed, str) else map(str, listed)
    found = [known.find(item) or known.find(item.strip(" \"'")) for item in items]
    return [name for name in found if name is not None]


def find_one(names: Sequence[str], item: str, given_as: str) -> str:
    """Resolve the name or position that is given in an argument for a single column."""
    found = find_listed(names, [item], given_as)
    if len(found) > 1:
        raise ValueError(f"{argument(given_as)} takes one column; {item!r} is {len(found)}.")
    return found[0]


def _items_of(text: str, known: _Names) -> Iterator[str]:
    """Split a list at its commas, except for those between quotes or within a column's name.

    The second exception is for shells, which take the quotes off.
    """
    most_pieces = 1 + max((len(_COMMA.findall(name)) for name in known.all), default=0)
    ends = [comma.start() for comma in _COMMA.finditer(text)] + [len(text)]
    start = 0
    for number, end in enumerate(ends):
        if end < start:
            continue  # this comma is within the last item
        name_ends = [
            stop for stop in ends[number : number + most_pieces] if known.find(text[start:stop])
        ]
        quoted = _QUOTED.match(text, start)
        if name_ends:
            end = name_ends[-1]
        elif quoted and quoted.end() in ends:
            end = quoted.end()
        yield text[start:end]
        start = end + 1


def _resolve(known: _Names, item: str, given_as: str) -> Sequence[str]:
    """The columns that one item of a list stands for. A name goes before a position."""
    name = known.find(item)
    if name is not None:
        return [name]
    if _QUOTED.fullmatch(item):
        quote = item[0]
        return [known.require(item[1:-1].replace(2 * quote, quote))]
    positions = _POSITIONS.fullmatch(item)
    if positions is None:
        return [known.require(item)]
    width = len(known.all)
    first = int(positions["first"])
    last = first
    if positions["dash"]:
        last = int(positions["last"] or width)
    if not 1 <= first <= last <= width:
        raise ValueError(
            f"{argument(given_as)} {item} is out of range: the file has "
            f"{count(width, 'column')}, counted from 1, and a range runs from left to right."
        )
    return known.all[first - 1 : last]

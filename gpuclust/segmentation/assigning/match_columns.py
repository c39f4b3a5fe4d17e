"""Finding a model's columns in a new table."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from gpuclust.tables.headings import words_of
from gpuclust.tables.text import count


class MatchedColumns(NamedTuple):
    """Which of a model's columns a table has."""

    table_names: dict[str, str]  # by the model's name
    complaint: str | None  # a sentence on those that it lacks


def match_columns(names: Sequence[str], needed: Sequence[str]) -> MatchedColumns:
    """Find the needed columns among a table's names.

    A name may be spelled another way, as `AnnualIncome` for `annual_income`, if that leaves no
    doubt on either side.
    """
    table_names = {name: name for name in needed if name in names}
    spare = [name for name in names if name not in table_names]
    offered = _by_meaning(spare)
    for meaning, wanted in _by_meaning(set(needed) - set(table_names)).items():
        if len(wanted) == len(offered[meaning]) == 1:
            table_names[wanted[0]] = offered[meaning][0]

    absent = [_with_hint(name, spare) for name in needed if name not in table_names]
    if not absent:
        return MatchedColumns(table_names, None)
    complaint = f"The table lacks {count(len(absent), 'column')} of the model: {', '.join(absent)}."
    return MatchedColumns(table_names, complaint)


def _by_meaning(names: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    """Names by their words and signs: `Discount (%)` is not `Discount ($)`."""
    groups = defaultdict(list)
    for name in names:
        signs = "".join(filter(_is_sign, name.removeprefix("# ")))  # which may mark a comment
        groups[words_of(name), signs].append(name)
    return groups


def _is_sign(character: str) -> bool:
    return character in "%#" or unicodedata.category(character).startswith("S")  # for Symbol


def _with_hint(name: str, spare: list[str]) -> str:
    close = get_close_matches(name, spare, n=1)
    return f"{name!r} (there is {close[0]!r})" if close else repr(name)

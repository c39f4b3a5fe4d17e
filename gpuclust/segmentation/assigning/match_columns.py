"""Finding a model's columns in a new table."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from gpuclust.tables.headings import words_of
from gpuclust.tables.text import count


def match_columns(names: Sequence[str], needed: Sequence[str]) -> tuple[dict[str, str], str]:
    """The table's name for each needed column that it has, and a sentence on the others.

    A name may be spelled another way, as `AnnualIncome` for `annual_income`, if that leaves no
    doubt on either side.
    """
    found = {name: name for name in needed if name in names}
    spare = [name for name in names if name not in found]
    offered = _by_meaning(spare)
    for meaning, wanted in _by_meaning(set(needed) - set(found)).items():
        if len(wanted) == len(offered[meaning]) == 1:
            found[wanted[0]] = offered[meaning][0]
    absent = [
        f"{name!r}" + "".join(f" (there is {c!r})" for c in get_close_matches(name, spare, n=1))
        for name in needed
        if name not in found
    ]
    sentence = f"The table lacks {count(len(absent), 'column')} of the model: {', '.join(absent)}."
    return found, sentence if absent else ""


def _by_meaning(names: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    """Names by their words and signs: `Discount (%)` is not `Discount ($)`."""
    groups = defaultdict(list)
    for name in names:
        signs = (c for c in name if c in "%#" or unicodedata.category(c).startswith("S"))
        groups[words_of(name), "".join(signs)].append(name)
    return groups

"""Signs that numbers are not what they seem: codes or placeholders.

`values` are a column's distinct numbers in rising order, and `counts` the rows that hold each.
"""

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.headings import says
from gpuclust.tables.judge.identifiers import are_integers

_ENOUGH_ROWS = 20  # below this, few or distinct values say nothing about a column
_MOST_UNNAMED_CODES = 3

_LOW_PLACEHOLDERS = (-9999, -999, -99, -9, -1)
_HIGH_PLACEHOLDERS = (999, 9999, 99999, 999999)
_FEWEST_VALUES = 10  # among fewer, none can be said to stand apart
_FEWEST_PLACEHOLDERS = 3


def why_codes(name: str, values: Array, rows: int) -> str | None:
    """What shows a column's numbers to be codes for categories."""
    if not are_integers(values):
        return None
    if values.tolist() == [0, 1]:
        return "a yes-or-no flag"
    if len(values) <= _MOST_UNNAMED_CODES and rows >= _ENOUGH_ROWS:
        return f"only {len(values)} different numbers, taken as codes"
    if len(values) <= MOST_CATEGORIES and says(headings.CODES, name):
        return "codes"
    return None


def find_placeholder(values: Array, counts: Array) -> float | None:
    """A number such as -1 or 999 that stands for "no value": common, and apart from the rest."""
    if len(values) < _FEWEST_VALUES:
        return None
    lowest = float(values[0])
    is_only_negative = values[1] >= 0
    # -1 is also an ordinary number, so it must be the commonest one.
    is_common = counts[0] >= _FEWEST_PLACEHOLDERS and (lowest != -1 or counts[0] == counts.max())
    if lowest in _LOW_PLACEHOLDERS and is_only_negative and is_common:
        return lowest

    highest = float(values[-1])
    is_far_above = highest > 2 * values[-2] > 0
    if highest in _HIGH_PLACEHOLDERS and is_far_above and counts[-1] >= _FEWEST_PLACEHOLDERS:
        return highest
    return None

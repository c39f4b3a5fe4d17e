"""Signs that numbers are not what they seem: codes, placeholders or sampling weights.

`values` are a column's distinct numbers in rising order, and `counts` the rows that hold each.
"""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.headings import says
from gpuclust.tables.headings import QUANTITY
from gpuclust.tables.judge.identifiers import are_integers

_ENOUGH_ROWS = 20  # below this, few or distinct values say nothing about a column
_MOST_UNNAMED_CODES = 3
_HIGHEST_SMALL_CODE = 9
_HIGHEST_CODE = 30
_THIN_TAIL = 1 / 3  # a count's largest value has fewer rows than this share of its commonest's
_DIP = 2
_SPIKE = 10  # people round what they count, so a count has low spikes too

_LOW_PLACEHOLDERS = (-9999, -999, -99, -9, -1)
_HIGH_PLACEHOLDERS = (999, 9999, 99999, 999999)
_FEWEST_VALUES = 10  # among fewer, none can be said to stand apart
_FEWEST_PLACEHOLDERS = 3

_NEAR_ONE = 0.01
_BODY_WEIGHTS = (20, 500)  # in kilograms or pounds


def why_codes(name: str, values: Array, counts: Array) -> str | None:
    """What shows a column's numbers to be codes for categories."""
    if not are_integers(values):
        return None
    if values.tolist() == [0, 1]:
        return "a yes-or-no flag"
    if headings.may_weigh_rows(name):
        return None
    has_enough_rows = counts.sum() >= _ENOUGH_ROWS
    if len(values) <= _MOST_UNNAMED_CODES and has_enough_rows:
        return f"only {len(values)} different numbers, taken as codes"
    if len(values) <= MOST_CATEGORIES and says(headings.CODES, name):
        return "codes"
    if has_enough_rows and _are_small_codes(name, values, counts):
        return "small whole numbers that are neither a scale nor a count, taken as codes"
    return None


def _are_small_codes(name: str, values: Array, counts: Array) -> bool:
    """Codes start at 0 or 1, and lack the shape of a count: smooth, and thin at the top."""
    if values[0] not in (0, 1) or says(headings.COUNT, name):
        return False
    is_small = values[-1] <= _HIGHEST_SMALL_CODE
    if is_small and says(headings.BACKGROUND, name):
        return True  # an age of 1 to 5 is a band
    if values[-1] > _HIGHEST_CODE or says(QUANTITY, name) or says(headings.RATING, name):
        return False
    thins_out = counts[-1] < _THIN_TAIL * counts.max()
    # A count often has a heap at zero, so that is left out.
    return bool(is_small and not thins_out) or _is_jagged(counts[values > 0])


def _is_jagged(counts: Array) -> bool:
    """Whether some value has far fewer rows than both of its neighbours, or far more."""
    inner = counts[1:-1]
    dips = _far_exceeds(np.minimum(counts[:-2], counts[2:]), inner, _DIP)
    spikes = _far_exceeds(inner, np.maximum(counts[:-2], counts[2:]), _SPIKE)
    return bool(dips.any() or spikes.any())


def _far_exceeds(more: Array, fewer: Array, factor: int) -> Array:
    """By this factor, and by three standard errors of a count."""
    return (more > factor * fewer) & (more - fewer > 3 * np.sqrt(more + fewer))


def are_sampling_weights(name: str, numbers: Array, in_survey: bool) -> bool:
    """Whether a column's numbers say how many people each row stands for."""
    if numbers.min() < 0:
        return False
    if says(headings.SAMPLING_WEIGHT, name):
        return True
    lightest, heaviest = _BODY_WEIGHTS
    if in_survey:
        return not lightest <= np.median(numbers) <= heaviest
    return bool(abs(numbers.mean() - 1) <= _NEAR_ONE)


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

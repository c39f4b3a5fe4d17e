"""The verdict on columns of numbers, from their headings and their values.

The evidence is taken from the surest to the weakest:

1. What leaves no doubt: a pandas index, row numbers, days written as 20240403.
2. A heading that names an identifier or a date, if the values can be that.
3. A heading or a currency sign that names a quantity.
4. The shape of the values alone.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gpuclust.tables import headings
from gpuclust.tables.headings import says
from gpuclust.tables.judge import identifiers, times
from gpuclust.tables.judge.verdict import (
    EMPTY,
    MEASUREMENT,
    NAMED_IDENTIFIER,
    UNNAMED,
    Floats,
    NumberSample,
    Verdict,
)

_FEWEST_ROW_NUMBERS = 10
_FEWEST_FOR_SHAPE = 20  # distinct values; the shape of fewer says nothing
_FEWEST_TO_FILL_WIDTH = 40
_LEAST_PHONE = 1e6
_LEAST_WRITTEN_TIME = 1e5  # such as 202403, and above any serial date
_SHORT_CODE = 4  # digits
_CODE = 5
_LONG_CODE = 8
_TELLING_CORRELATION = 3.5  # standard errors

_NAMED = Verdict("identifier", NAMED_IDENTIFIER)
_DATES = Verdict("date", "dates")
_TIMES = Verdict("time", "dates")
_SERIAL_NUMBERS = Verdict("identifier", "serial numbers")
# The one verdict that other columns can overturn.
_RANDOM_CODES = Verdict("identifier", "codes of one length")


def judge_numbers(samples: Mapping[str, NumberSample]) -> dict[str, Verdict]:
    """The verdict on each of a table's columns of numbers."""
    verdicts = {name: _on_its_own(sample) for name, sample in samples.items()}
    measured = [samples[name].values for name in samples if verdicts[name].is_measurement]
    for name, sample in samples.items():
        # A phone number says nothing of its owner, but one large quantity goes with others.
        if verdicts[name] is _RANDOM_CODES and any(
            _are_correlated(sample.values, other) for other in measured
        ):
            verdicts[name] = MEASUREMENT
    return verdicts


def _on_its_own(sample: NumberSample) -> Verdict:
    numbers = sample.values[np.isfinite(sample.values)]
    heading = sample.heading
    if sample.is_index:
        is_dated = len(numbers) > 0 and times.are_written_dates(numbers)
        return _DATES if is_dated else Verdict("identifier", "pandas index")
    if len(numbers) == 0:
        return EMPTY
    are_whole = identifiers.are_integers(numbers)
    if heading is not None and not heading.strip():
        return Verdict("identifier" if are_whole else "unnamed", UNNAMED)
    if heading is not None and (verdict := _by_heading(heading, numbers, are_whole)):
        return verdict
    if are_whole and times.are_written_dates(numbers):
        return _DATES

    is_quantity = sample.has_quantity_marks or says(headings.QUANTITY, heading or "")
    if are_whole and _are_row_numbers(numbers, is_quantity):
        return Verdict("identifier", "row numbers")
    if is_quantity:
        return MEASUREMENT
    if are_whole and sample.has_leading_zeros:
        return Verdict("identifier", "codes with leading zeros")
    return _by_shape(sample, numbers)


def _are_row_numbers(numbers: Floats, is_quantity: bool) -> bool:
    if len(numbers) < _FEWEST_ROW_NUMBERS or (np.diff(numbers) != 1).any():
        return False
    return not is_quantity or numbers[0] in (0, 1)  # ages may run from 20 to 40


# The heading


def _by_heading(heading: str, numbers: Floats, are_whole: bool) -> Verdict | None:
    """What the heading says, if the numbers can be that."""
    if are_whole and headings.names_an_identifier(heading):
        return _NAMED
    if headings.names_an_earlier_result(heading) and (are_whole or "clarity" in heading.lower()):
        return Verdict("earlier result", "earlier cluster labels")
    if verdict := _named_time(heading, numbers):
        return verdict
    return _named_code(headings.without_remark(heading), numbers) if are_whole else None


def _named_time(heading: str, numbers: Floats) -> Verdict | None:
    names_date = says(headings.DATE, heading)
    if names_date and not says(headings.QUANTITY, heading):
        if times.are_written_dates(numbers) or times.are_serial_dates(numbers, 1955, 2100):
            return _DATES
        if np.median(numbers) >= _LEAST_WRITTEN_TIME or times.are_serial_dates(numbers, 1920, 2100):
            return _TIMES
    elif names_date or (says(headings.PERHAPS_DATE, heading) and not _names_quantity(heading)):
        if times.are_serial_dates(numbers, 1990, 2039):
            return _DATES
        if times.are_unix_times(numbers) or times.are_written_months(numbers):
            return _TIMES
    return None


def _names_quantity(heading: str) -> bool:
    return says(headings.QUANTITY, heading)


def _named_code(heading: str, numbers: Floats) -> Verdict | None:
    """The headings that other things have too: `Member` may be a flag, and `Mobile` a bill."""
    if says(headings.CUSTOMER, heading):
        return _NAMED if numbers.max() > 1 else None
    names_phone = says(headings.PHONE, heading) and not _names_quantity(heading)
    if names_phone and np.median(numbers) >= _LEAST_PHONE:
        return Verdict("identifier", "phone numbers")
    if not (says(headings.PERHAPS_IDENTIFIER, heading) and identifiers.could_be_codes(numbers)):
        return None
    has_one_length = identifiers.common_width(numbers) >= _SHORT_CODE
    return _NAMED if has_one_length or _are_distinct_and_even(numbers) else None


def _are_distinct_and_even(numbers: Floats) -> bool:
    are_distinct = identifiers.count_distinct(numbers) == len(numbers)
    return are_distinct and identifiers.are_evenly_spread(numbers, numbers.min(), numbers.max())


# The values alone


def _by_shape(sample: NumberSample, numbers: Floats) -> Verdict:
    """The verdict on a column whose heading says nothing."""
    could_be_codes = identifiers.could_be_codes(numbers)
    could_be_days = times.are_serial_dates(numbers, 1990, 2039)
    if not (could_be_codes or could_be_days or times.are_unix_times(numbers)):
        return MEASUREMENT
    if identifiers.count_distinct(numbers) < _FEWEST_FOR_SHAPE:
        return MEASUREMENT
    if could_be_codes and _are_serial_numbers(sample, numbers):
        return _SERIAL_NUMBERS
    if could_be_days:
        return _of_possible_days(numbers, could_be_codes)
    if times.are_unix_times(numbers) or times.are_written_months(numbers):
        return _TIMES
    return _RANDOM_CODES if _are_random_codes(sample, numbers) else MEASUREMENT


def _of_possible_days(numbers: Floats, could_be_codes: bool) -> Verdict:
    """Few quantities keep wholly within the narrow range of the recent past's serial dates."""
    ends = np.array([numbers.min(), numbers.max()])
    if not times.are_serial_dates(ends, 1990, 2039):
        return MEASUREMENT
    first, last = map(times.day_of_serial, ends)
    caveat = f"in a spreadsheet its values would be the dates {first} to {last}"
    are_dates = could_be_codes and times.are_serial_dates(ends, 1990, 2029)
    return replace(_DATES if are_dates else MEASUREMENT, caveat=caveat)


def _are_serial_numbers(sample: NumberSample, numbers: Floats) -> bool:
    """Whether they were handed out one after another, in whatever order the rows now are."""
    width = identifiers.common_width(numbers)
    if width >= _CODE and identifiers.count_up(numbers):
        return not times.are_serial_dates(numbers, 1990, 2039)
    if (np.diff(numbers) > 0).all():
        if sample.is_first and sample.heading is not None and _are_distinct_and_even(numbers):
            return True
        is_dense = numbers[-1] - numbers[0] < 2 * len(numbers)
        if not (sample.is_first or is_dense or width >= _SHORT_CODE):
            return False  # a running total never repeats either
    return identifiers.avoid_repeats(numbers, sample.table_rows)


def _are_random_codes(sample: NumberSample, numbers: Floats) -> bool:
    """Whether they are like phone and card numbers: of one length, and otherwise in no order."""
    width = identifiers.common_width(numbers)
    if width >= _LONG_CODE:
        return True
    if width < _CODE or sample.heading is None:
        return False
    if sample.is_first and _are_distinct_and_even(numbers):
        return True
    distinct = np.unique(numbers)
    return len(distinct) >= _FEWEST_TO_FILL_WIDTH and identifiers.fill_their_width(distinct, width)


def _are_correlated(first: Floats, second: Floats) -> bool:
    """Whether Spearman's correlation of two columns is clearly more than chance."""
    in_both = np.isfinite(first) & np.isfinite(second)
    first_ranks = _centred_ranks(first[in_both])
    second_ranks = _centred_ranks(second[in_both])
    spread = np.linalg.norm(first_ranks) * np.linalg.norm(second_ranks)
    agreement = abs(first_ranks @ second_ranks)
    return bool(agreement * np.sqrt(in_both.sum()) > _TELLING_CORRELATION * spread)


def _centred_ranks(numbers: Floats) -> Floats:
    """Ranks less their mean. Equal numbers share one."""
    _, positions, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - counts / 2
    return np.asarray(ranks[positions] - len(numbers) / 2)

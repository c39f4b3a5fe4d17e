"""The verdict on columns of numbers, from their headings and their values.

The evidence is taken from the surest to the weakest:

1. What leaves no doubt: a pandas index, row numbers, days written as 20240403.
2. A heading that names an identifier or a date, if the values can be that.
3. A heading or a currency sign that names a quantity.
4. The shape of the values alone. Its weakest verdicts yield to a correlation with a measurement.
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
    PANDAS_INDEX,
    UNNAMED,
    Floats,
    NumberSample,
    Verdict,
)

_FEWEST_ROW_NUMBERS = 10
# Counts of distinct values. The shape of fewer says nothing.
_FEWEST_DAYS = 10
_FEWEST_CODES = 20
_FEWEST_TO_FILL_RANGE = 40

# Lengths of codes, in digits.
_SHORT_CODE = 4
_CODE = 5
_LONG_CODE = 8

_LARGEST_COUNT = 99  # under a heading such as "Children No"
_LEAST_PHONE = 1e6
_LEAST_WRITTEN_TIME = 1e5  # such as 202403, and above any serial date
_WIDEST_MEAN_STEP = 1000  # between the identifiers that are left when a table is filtered
_NARROW = 1e-4  # of their size: numbers so close together are quantities with an offset
_MOST_IN_DOUBT = 4  # columns in one table; with more, such numbers are what it measures
_TELLING_STANDARD_ERRORS = 3.5  # of a correlation
_LEAST_CORRELATION = 0.3  # in a large table, even the prefixes of phones go a little with age

_NAMED = Verdict("identifier", NAMED_IDENTIFIER)
_DATES = Verdict("date", "dates")
_TIMES = Verdict("time", "dates")
_SERIAL_NUMBERS = Verdict("identifier", "serial numbers")
# Other columns can overturn these two.
_SHUFFLED_ROW_NUMBERS = Verdict("identifier", "row numbers in another order")
_RANDOM_CODES = Verdict("identifier", "codes of one length")


def judge_numbers(samples: Mapping[str, NumberSample]) -> dict[str, Verdict]:
    """The verdict on each of a table's columns of numbers."""
    verdicts = {name: _on_its_own(sample) for name, sample in samples.items()}
    measured = [samples[name].values for name in samples if verdicts[name].is_measurement]
    in_doubt = [
        name for name in samples if verdicts[name] in (_RANDOM_CODES, _SHUFFLED_ROW_NUMBERS)
    ]
    for name in in_doubt:
        # A phone number says nothing of its owner, but a rank or a quantity goes with others.
        correlations = (_are_correlated(samples[name].values, other) for other in measured)
        if len(in_doubt) > _MOST_IN_DOUBT or any(correlations):
            verdicts[name] = MEASUREMENT
    return verdicts


def _on_its_own(sample: NumberSample) -> Verdict:
    numbers = sample.values[np.isfinite(sample.values)]
    heading = sample.heading
    if sample.is_index:
        return Verdict("identifier", PANDAS_INDEX)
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
    bare_heading = headings.without_remark(heading)
    if verdict := _named_time(bare_heading, numbers):
        return verdict
    return _named_code(bare_heading, numbers) if are_whole else None


def _named_time(heading: str, numbers: Floats) -> Verdict | None:
    names_date = says(headings.DATE, heading)
    names_quantity = says(headings.QUANTITY, heading)
    if names_date and not names_quantity:
        if times.are_written_dates(numbers) or times.are_serial_dates(numbers, 1955, 2100):
            return _DATES
        # `parse_dates` reads no earlier serials, since they are mostly mistakes.
        are_early = times.are_serial_dates(numbers, 1920, 2100)
        return _TIMES if are_early or np.median(numbers) >= _LEAST_WRITTEN_TIME else None

    # "Payment time" may be a date, but "Payment per month" is none.
    names_period = says(headings.PERIOD, heading) and not names_quantity
    if not (names_date or names_period or says(headings.TIME, heading)):
        return None
    if times.are_serial_dates(numbers, 1990, 2039):
        return _DATES
    return _TIMES if times.are_unix_times(numbers) or times.are_written_months(numbers) else None


def _named_code(heading: str, numbers: Floats) -> Verdict | None:
    """The headings that other things have too: `Member` may be a flag, and `Mobile` a bill."""
    if says(headings.CUSTOMER, heading):
        return _NAMED if numbers.max() > 1 else None
    if says(headings.PHONE, heading):
        given = numbers[numbers > 0]  # 0 stands for no phone
        if len(given) and np.quantile(given, 0.1) >= _LEAST_PHONE:
            return Verdict("identifier", "phone numbers")
    if not (says(headings.PERHAPS_IDENTIFIER, heading) and identifiers.could_be_codes(numbers)):
        return None
    if identifiers.common_width(numbers) >= _SHORT_CODE:
        return _NAMED
    if says(headings.SOMETHING_NO, heading) and numbers.max() > _LARGEST_COUNT:
        return None if says(headings.QUANTITY, heading) else _NAMED
    is_numbering = identifiers.leave_few_gaps(numbers) and identifiers.are_evenly_spread(numbers)
    return _NAMED if is_numbering or identifiers.are_distinct_and_even(numbers) else None


# The values alone


def _by_shape(sample: NumberSample, numbers: Floats) -> Verdict:
    """The verdict on a column whose heading says nothing."""
    ends = np.array([numbers.min(), numbers.max()])
    if ends[1] < len(numbers) / 2:
        return MEASUREMENT  # too small for any rule below, as counts and scores are
    could_be_codes = identifiers.could_be_codes(numbers)
    could_be_days = times.are_serial_dates(ends, 1990, 2039)
    if not (could_be_days or identifiers.are_integers(numbers)):
        return MEASUREMENT
    distinct = identifiers.count_distinct(numbers)
    are_many_codes = could_be_codes and distinct >= _FEWEST_CODES
    if are_many_codes and _are_serial_numbers(sample, numbers, could_be_days):
        could_be_ranks = ends[0] <= 1 and not sample.is_first and (np.diff(numbers) < 0).any()
        return _SHUFFLED_ROW_NUMBERS if could_be_ranks else _SERIAL_NUMBERS
    if distinct < _FEWEST_DAYS:
        return MEASUREMENT
    if could_be_days:
        return _of_possible_days(numbers, ends, could_be_codes)
    if times.are_written_months(numbers) or (times.are_unix_times(ends) and not _are_narrow(ends)):
        return _TIMES
    return _RANDOM_CODES if are_many_codes and _are_random_codes(sample, numbers) else MEASUREMENT


def _are_narrow(numbers: Floats) -> bool:
    return bool(np.ptp(numbers) < _NARROW * numbers.max())


def _of_possible_days(numbers: Floats, ends: Floats, could_be_codes: bool) -> Verdict:
    """Few quantities keep wholly within the narrow range of the recent past's serial dates."""
    first, last = map(times.day_of_serial, ends)
    caveat = f"in a spreadsheet its values would be the dates {first} to {last}"
    are_past = times.are_serial_dates(ends, 1990, 2029)
    are_dates = are_past and (could_be_codes or times.have_times_of_day(numbers))
    return replace(_DATES if are_dates else MEASUREMENT, caveat=caveat)


def _are_serial_numbers(sample: NumberSample, numbers: Floats, could_be_days: bool) -> bool:
    """Whether they were handed out one after another, in whatever order the rows now are."""
    width = identifiers.common_width(numbers)
    if width >= _CODE and identifiers.count_up(numbers) and identifiers.are_evenly_spread(numbers):
        return not could_be_days  # the days of a log count up too
    steps = np.diff(numbers)
    if (steps > 0).all():
        is_named_first = sample.is_first and sample.heading is not None
        are_close = steps.mean() < _WIDEST_MEAN_STEP
        if is_named_first and are_close and identifiers.are_evenly_spread(numbers):
            return True
        if not (sample.is_first or width >= _SHORT_CODE or identifiers.leave_few_gaps(numbers)):
            return False  # a running total never repeats either
    return identifiers.avoid_repeats(numbers, sample.table_rows)


def _are_random_codes(sample: NumberSample, numbers: Floats) -> bool:
    """Whether they are like phone and card numbers: of one length, and otherwise in no order."""
    width = identifiers.common_width(numbers)
    distinct = np.unique(numbers)
    if width >= _LONG_CODE:
        return not _are_narrow(numbers) or identifiers.are_distinct_and_even(numbers)
    if width < _CODE or sample.heading is None:
        return False
    if sample.is_first and identifiers.are_distinct_and_even(numbers):
        return True
    if len(distinct) < _FEWEST_TO_FILL_RANGE:
        return False
    least = 10.0 ** (width - 1)
    if identifiers.fill_range(distinct, least, 10 * least):
        return True
    with_same_first_digit = least * (distinct[0] // least)
    return width > _CODE and identifiers.fill_range(
        distinct, with_same_first_digit, with_same_first_digit + least
    )


def _are_correlated(first: Floats, second: Floats) -> bool:
    """Whether Spearman's correlation of two columns is sizeable, and more than chance."""
    in_both = np.isfinite(first) & np.isfinite(second)
    first_ranks = _centred_ranks(first[in_both])
    second_ranks = _centred_ranks(second[in_both])
    spread = np.linalg.norm(first_ranks) * np.linalg.norm(second_ranks)
    if spread == 0:
        return False
    correlation = abs(first_ranks @ second_ranks) / spread
    by_chance = _TELLING_STANDARD_ERRORS / np.sqrt(in_both.sum())
    return bool(correlation > max(by_chance, _LEAST_CORRELATION))


def _centred_ranks(numbers: Floats) -> Floats:
    """Ranks less their mean. Equal numbers share one."""
    _, positions, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - counts / 2
    return np.asarray(ranks[positions] - len(numbers) / 2)

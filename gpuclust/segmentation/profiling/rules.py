"""A short rule for each segment, in the columns' own units, and how well it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.beam_search import Bits, as_bits, best_conjunction
from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.reading.columns import NO_CODE, without_nan

_QUANTILES = np.linspace(0, 1, 41)  # near which cuts are tried
_FLOAT_DIGITS = 15
_LARGEST_POWER = 300  # of ten, well within what a float holds


class Condition(NamedTuple):
    """A measure's value is above `cut`, or else at most `cut`. A missing value meets neither."""

    measure: Measure
    above: bool
    cut: float

    def holds(self, values: Array) -> Array:
        return values > self.cut if self.above else values <= self.cut

    @property
    def spelled_cut(self) -> str:
        return self.measure.spell(self.cut, exact=True)

    def __str__(self) -> str:
        name = self.measure.column.name
        if self.measure.level is not None:
            verb = "is" if self.above else "is not"
            return f'{name} {verb} "{self.measure.level}"'
        sign = ">" if self.above else "≤"
        return f"{name} {sign} {self.spelled_cut}"


@dataclass(frozen=True)
class Rule:
    """Conditions that all hold, with figures from every row.

    Attributes:
        precision: The share of the rows that meet the rule which are in the segment.
        recall: The share of the segment that meets the rule.
        accuracy: The share of all rows that the rule puts rightly in or out of the segment.
    """

    text: str
    precision: float
    recall: float
    accuracy: float


def find_rules(measures: Sequence[Measure], membership: Membership) -> list[Rule | None]:
    """For each segment, the conditions on the features that fit it best in the sample."""
    labels = membership.sample_labels
    by_segment = np.argsort(labels)  # so that a segment's members lie in few words
    conditions: list[Condition] = []
    meets_by_measure: list[Bits] = []
    for measure in measures:
        own = _conditions_on(measure, labels) if measure.use == "feature" else []
        if own:
            values = measure.sample[by_segment]
            flags = np.array([condition.holds(values) for condition in own])
            meets_by_measure.append(as_bits(flags).T.copy())
            conditions += own
    if membership.k == 1 or not conditions:
        return [None] * membership.k

    meets = np.hstack(meets_by_measure)
    members = as_bits(labels[by_segment] == np.arange(membership.k)[:, None])
    rules = []
    for segment in range(membership.k):
        chosen = [conditions[index] for index in best_conjunction(meets, members[segment])]
        rules.append(_scored_on_every_row(chosen, membership, segment) if chosen else None)
    return rules


def _conditions_on(measure: Measure, labels: Array) -> list[Condition]:
    distinct = np.unique(without_nan(measure.sample))
    if len(distinct) < 2:
        return []
    # A category's values are 0 and 1.
    cuts = [0.0] if measure.level is not None else _cuts(measure.sample, distinct, labels)
    return [Condition(measure, above, cut) for cut in cuts for above in (True, False)]


def _cuts(numbers: Array, distinct: Array, labels: Array) -> list[float]:
    """Round numbers just above the quantiles, and just above each segment."""
    quantiles = np.nanquantile(numbers, _QUANTILES, method="lower")
    # Where segments do not overlap, the best cut is just above one of them.
    maxima = [np.fmax.reduce(numbers[labels == label]) for label in np.unique(labels)]
    marks = without_nan(np.unique([*quantiles, *maxima]))  # the last is the largest number
    cuts = []
    for mark, gap in zip(marks[:-1], np.diff(marks), strict=True):
        next_value = distinct[np.searchsorted(distinct, mark) + 1]
        # Anything up to the next value, or halfway to the next mark, cuts about the same.
        cuts.append(_roundest(mark, max(next_value, mark + gap / 2)))
    return cuts


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    magnitude = int(np.ceil(np.log10(max(abs(low), abs(high)))))
    coarsest = min(magnitude, _LARGEST_POWER)
    too_fine = max(magnitude - _FLOAT_DIGITS, -_LARGEST_POWER)
    for power in range(coarsest, too_fine, -1):
        multiple = np.ceil(low / 10.0**power)
        rounded_up = float(f"{multiple:.0f}e{power}")  # by text, since 3 * 0.1 is not 0.3
        if low <= rounded_up < high:
            return rounded_up
    return low


def _scored_on_every_row(conditions: list[Condition], membership: Membership, segment: int) -> Rule:
    members = membership.members[segment]
    is_placed = membership.labels != NO_CODE
    is_match = is_placed.copy()
    for condition in conditions:
        is_match &= condition.holds(condition.measure.every_value())
    matches = is_match.sum()
    hits = is_match[members].sum()
    mistakes = (matches - hits) + (len(members) - hits)
    return Rule(
        text=_text(conditions),
        precision=hits / matches,
        recall=hits / len(members),
        accuracy=1 - mistakes / is_placed.sum(),
    )


def _text(conditions: list[Condition]) -> str:
    """The conditions, with the two ends of a range put together."""
    parts = [str(condition) for condition in conditions]
    for (i, lower), (j, upper) in permutations(enumerate(conditions), 2):
        if lower.measure is upper.measure and lower.above and not upper.above:
            parts[i] = f"{lower.spelled_cut} < {upper}"
            parts[j] = ""
    return " and ".join(part for part in parts if part)

"""A short rule for each segment, in the columns' own units, and how well it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, permutations
from typing import Literal, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.beam_search import Bits, as_bits, best_conjunction
from gpuclust.segmentation.profiling.measure import Measure, main_measures
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.reading.columns import NO_CODE, without_nan

_QUANTILES = np.linspace(0, 1, 41)  # near which cuts are tried
_FLOAT_DIGITS = 15
_LARGEST_POWER = 300  # of ten, well within what a float holds


class Condition(NamedTuple):
    """A measure's value is above `cut`, at most `cut`, or blank. A blank meets only the last."""

    measure: Measure
    test: Literal["above", "at most", "blank"]
    cut: float = 0.0

    def holds(self, values: Array) -> Array:
        if self.test == "blank":
            return np.isnan(values)
        return values > self.cut if self.test == "above" else values <= self.cut

    def can_describe(self, segment: int) -> bool:
        """A segment is described by the answers that most of its members gave, or by their lack."""
        return bool(self.measure.base.covers_most[segment]) != (self.test == "blank")

    @property
    def spelled_cut(self) -> str:
        return self.measure.spell(self.cut, exact=True)

    @property
    def is_in_words(self) -> bool:
        column = self.measure.column
        return column.is_categorical or (column.kind == "scale" and column.is_worded)

    def text(self, by_label: bool) -> str:
        """The condition, with its column and its category as in the table or as in the report."""
        measure = self.measure
        name = measure.column.title if by_label else measure.column.name
        is_above = self.test == "above"
        if self.test == "blank":
            return f"{name} has no answer"
        if measure.is_flag and by_label:
            return f'{name} is "{"Yes" if is_above else "No"}"'
        if measure.level is not None:
            level = measure.short_level if by_label else measure.level
            return f'{name} {"is" if is_above else "is not"} "{level}"'
        if self.is_in_words:
            return f"{name} is {self._answers_that_meet_it()}"
        return f"{name} {'>' if is_above else '≤'} {self.spelled_cut}"

    def _answers_that_meet_it(self) -> str:
        column = self.measure.column
        answers = list(compress(column.answers, self.holds(np.array(column.scores))))
        if len(answers) <= 2:
            return " or ".join(f'"{answer}"' for answer in answers)
        return f'from "{answers[0]}" to "{answers[-1]}"'


@dataclass(frozen=True)
class Rule:
    """Conditions that all hold, with figures from every row, weighted if the rows are.

    Attributes:
        text: The conditions, with the table's own names.
        by_labels: The same with the columns' labels, for the report.
        matches: The number of rows that meet the rule.
        precision: The share of those which are in the segment.
        recall: The share of the segment that meets the rule.
        accuracy: The share of all rows that the rule puts rightly in or out of the segment.
    """

    text: str
    by_labels: str
    matches: int
    precision: float
    recall: float
    accuracy: float


def find_rules(measures: Sequence[Measure], membership: Membership) -> list[Rule | None]:
    """For each segment, the conditions on the features that fit it best in the sample."""
    labels = membership.of_sample.labels
    by_segment = np.argsort(labels)  # so that a segment's members lie in few words
    conditions: list[Condition] = []
    meets_by_measure: list[Bits] = []
    for measure in main_measures(measures, "feature"):
        own = _conditions_on(measure, labels)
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
        is_allowed = [condition.can_describe(segment) for condition in conditions]
        allowed = list(compress(conditions, is_allowed))
        best = best_conjunction(meets.compress(is_allowed, axis=1), members[segment])
        chosen = [allowed[index] for index in best]
        rules.append(_scored_on_every_row(chosen, membership, segment) if chosen else None)
    return rules


def _conditions_on(measure: Measure, labels: Array) -> list[Condition]:
    distinct = np.unique(without_nan(measure.sample))
    cuts = []
    if len(distinct) > 1:
        # A category's values are 0 and 1.
        cuts = [0.0] if measure.level is not None else _cuts(measure.sample, distinct, labels)
    conditions = []
    for cut in cuts:
        conditions += [Condition(measure, "above", cut), Condition(measure, "at most", cut)]
    if not measure.base.covers_most.all():
        conditions.append(Condition(measure, "blank"))
    return conditions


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
    is_match = membership.labels != NO_CODE
    for condition in conditions:
        is_match &= condition.holds(condition.measure.every_value())
    matches = np.flatnonzero(is_match)
    matched = membership.weight_of(matches)
    hits = membership.weight_of(members[is_match[members]])
    size = float(membership.sizes[segment])
    mistakes = (matched - hits) + (size - hits)
    return Rule(
        text=_text(conditions, by_label=False),
        by_labels=_text(conditions, by_label=True),
        matches=len(matches),
        precision=hits / (matched or 1),
        recall=hits / (size or 1),
        accuracy=1 - max(mistakes, 0) / float(membership.sizes.sum()),
    )


def _text(conditions: list[Condition], by_label: bool) -> str:
    """The conditions, with the two ends of a range of numbers put together."""
    parts = [condition.text(by_label) for condition in conditions]
    for (i, lower), (j, upper) in permutations(enumerate(conditions), 2):
        is_range = (lower.test, upper.test) == ("above", "at most") and not lower.is_in_words
        if is_range and lower.measure is upper.measure:
            parts[i] = f"{lower.spelled_cut} < {upper.text(by_label)}"
            parts[j] = ""
    return " and ".join(part for part in parts if part)

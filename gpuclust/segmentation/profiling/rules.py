"""A short rule for each segment, in the columns' own units, and how well it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, permutations
from typing import NamedTuple

import numpy as np

from gpuclust.segmentation.profiling.measures import Groups, Measure
from gpuclust.segmentation.wording import spelled

MOST_CONDITIONS = 3
_BEAM = 8
_WORTH_A_CONDITION = 0.015  # of F1
_WORDS_AT_ONCE = 16  # of every condition, which then stay in the cache
_CUTS = np.linspace(0, 1, 41)


class Condition(NamedTuple):
    """A measure's value is above `cut`, or else at most `cut`. A missing value meets neither."""

    measure: Measure
    above: bool
    cut: float

    def holds(self, values: np.ndarray) -> np.ndarray:
        return values > self.cut if self.above else values <= self.cut

    def __str__(self) -> str:
        name = self.measure.column.name
        if self.measure.level is not None:
            return f'{name} {"is" if self.above else "is not"} "{self.measure.level}"'
        cut = spelled(self.measure, self.cut, exact=True)
        return f"{name} {'>' if self.above else '≤'} {cut}"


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


def find_rules(measures: Sequence[Measure], groups: Groups) -> list[Rule | None]:
    """For each segment, the conditions with the best F1 that a beam search finds on the sample."""
    labels = groups.labels[groups.sample]
    each = [own for m in measures if m.use == "feature" and (own := _conditions(m, labels))]
    if len(groups.members) == 1 or not each:
        return [None] * len(groups.members)
    order = np.argsort(labels)  # so that a segment's members lie in few words
    met = np.hstack([_met(own, own[0].measure.sample[order]) for own in each])
    members = _bits(labels[order] == np.arange(len(groups.members))[:, None])
    found, conditions = [_search(met, own) for own in members], list(chain(*each))
    return [
        _measured([conditions[i] for i in chosen], groups, segment) if chosen else None
        for segment, chosen in enumerate(found)
    ]


def _conditions(measure: Measure, labels: np.ndarray) -> list[Condition]:
    known = np.unique(measure.sample[~np.isnan(measure.sample)])
    if measure.level is not None or len(known) < 2:
        cuts = known[:-1].tolist()
    else:
        # Where segments do not overlap, the best cut is just above one of them.
        tops = [np.fmax.reduce(measure.sample[labels == label]) for label in np.unique(labels)]
        marks = np.unique([*np.nanquantile(measure.sample, _CUTS, method="lower"), *tops])
        marks = marks[~np.isnan(marks)]
        places = np.searchsorted(known, marks[marks < known[-1]])
        reach = np.diff(marks, append=known[-1])
        # Anything up to the next value, or halfway to the next mark, cuts about the same.
        cuts = [
            _roundest(known[j], max(known[j + 1], known[j] + gap / 2))
            for j, gap in zip(places, reach, strict=False)
        ]
    return [Condition(measure, above, cut) for cut in cuts for above in (True, False)]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    first = int(np.ceil(np.log10(max(abs(low), abs(high)))))
    for power in range(min(first, 300), max(first - 15, -300), -1):
        candidate = float(f"{np.ceil(low / 10.0**power):.0f}e{power}")
        if low <= candidate < high:
            return candidate
    return low


def _bits(flags: np.ndarray) -> np.ndarray:
    """Each row of flags as 64-bit words."""
    packed = np.packbits(flags, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def _met(conditions: list[Condition], values: np.ndarray) -> np.ndarray:
    """A bit for each value that meets each condition: (words, conditions)."""
    return _bits(np.array([condition.holds(values) for condition in conditions])).T.copy()


def _count(met: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each condition, how many of the rows with a bit in `among` meet it."""
    counts = np.zeros(met.shape[1], np.int32)
    for start in range(0, len(among), _WORDS_AT_ONCE):
        if (words := among[start : start + _WORDS_AT_ONCE, None]).any():
            both = met[start : start + _WORDS_AT_ONCE] & words
            counts += np.bitwise_count(both).sum(axis=0, dtype=np.uint16)
    return counts


def _search(met: np.ndarray, members: np.ndarray) -> tuple[int, ...]:
    size = int(np.bitwise_count(members).sum())
    beam: list[tuple[int, ...]] = [()]
    best, best_score = beam[0], 0.0
    for _ in range(MOST_CONDITIONS):
        scores = {}
        for chosen in beam:
            caught = np.bitwise_and.reduce(met[:, list(chosen)], axis=1)
            f1 = 2 * _count(met, caught & members) / np.maximum(_count(met, caught) + size, 1)
            for added in np.argsort(-f1, kind="stable")[:_BEAM].tolist():
                scores[tuple(sorted({*chosen, added}))] = float(f1[added])
        beam = sorted(scores, key=lambda chosen: (-scores[chosen], len(chosen)))[:_BEAM]
        if scores[beam[0]] > best_score + _WORTH_A_CONDITION * bool(best):
            best, best_score = beam[0], scores[beam[0]]
    return best


def _measured(conditions: list[Condition], groups: Groups, segment: int) -> Rule:
    met = groups.labels >= 0
    rows, size = met.sum(), len(groups.members[segment])
    for condition in conditions:
        met &= condition.holds(_every_value(condition.measure))
    hits, caught = met[groups.members[segment]].sum(), met.sum()
    accuracy = 1 - (caught + size - 2 * hits) / rows
    return Rule(_text(conditions), hits / caught, hits / size, accuracy)


def _text(conditions: list[Condition]) -> str:
    """The conditions, with the two ends of a range put together."""
    parts = [str(condition) for condition in conditions]
    for (i, low), (j, high) in permutations(enumerate(conditions), 2):
        if low.measure is high.measure and low.above and not high.above:
            parts[i], parts[j] = f"{spelled(low.measure, low.cut, exact=True)} < {high}", ""
    return " and ".join(filter(None, parts))


def _every_value(measure: Measure) -> np.ndarray:
    if measure.level is None:
        return measure.column.numbers()
    codes, labels, _ = measure.column.categories()
    return np.where(codes < 0, np.nan, codes == labels.index(measure.level))

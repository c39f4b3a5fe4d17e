"""The neighbouring numbers of segments: their segments, which splits into which, and by what."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting.solutions import Solution
from gpuclust.segmentation.profiling.answers import ratio
from gpuclust.segmentation.profiling.measure import Measure, main_measures
from gpuclust.segmentation.profiling.measures import measure_columns
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.profiling.names import name_segments
from gpuclust.segmentation.wording import listing, percent

_SAME_SEGMENT = 0.8  # the Jaccard index from which a segment of another solution keeps its name
_MOSTLY_FROM = 0.75  # of a segment's members; with fewer from one parent, the others are named
_WORTH_NAMING = 0.1  # of a segment's members, that come from one parent
_NEARLY_AS_TELLING = 0.75  # of the leading feature's gap, for a second to be named beside it


class NamedSolution(NamedTuple):
    """The segments for one value of k.

    Attributes:
        rows: Each segment's number of compared rows.
        chosen_as: For each segment, the chosen one that is much the same, or None.
        drivers: Each feature's share of BetweenSS, by its label.
    """

    k: int
    names: list[str]
    shares: Array
    rows: Array
    chosen_as: list[int | None]
    drivers: dict[str, float]


class Step(NamedTuple):
    """From one solution to that with one more segment.

    Attributes:
        rows: The rows that each pair of segments has in common, as (k, k + 1).
        shares: The same as a share of everyone, weighted if the rows are.
        sentences: Which segment splits into which.
    """

    before: NamedSolution
    after: NamedSolution
    rows: Array
    shares: Array
    sentences: list[str]


class Comparison(NamedTuple):
    """Solutions by rising k, the steps between them, and the number of rows that were compared."""

    solutions: list[NamedSolution]
    steps: list[Step]
    rows: int

    @property
    def drivers(self) -> dict[str, list[float]]:
        """Each feature's share of BetweenSS in each solution that splits, the largest first."""
        splitting = [solution.drivers for solution in self.solutions if solution.k > 1]
        by_label = {label: [own[label] for own in splitting] for label in splitting[0]}
        return dict(sorted(by_label.items(), key=lambda item: -sum(item[1])))


def compare_solutions(result: Analysis) -> Comparison | None:
    """The chosen segments beside their neighbours, if any was fitted."""
    if len(result.solutions) < 2:
        return None
    rows = result.solutions[0].rows
    row_weights = result.column_roles.row_weights
    weights = None if row_weights is None else row_weights[rows]
    chosen = next(solution for solution in result.solutions if solution.k == result.k)
    solutions = [_in_order_of(chosen, solution) for solution in result.solutions]
    measures = [_measures(result, solution, weights) for solution in solutions]
    named = [
        _named(result, solution, chosen, own, weights)
        for solution, own in zip(solutions, measures, strict=True)
    ]
    steps = []
    for before, after in pairwise(range(len(named))):
        pair = solutions[before], solutions[after]
        common_rows = _crosstab(*pair, weights=None)
        common = _crosstab(*pair, weights)
        sentences = _on_splits(named[before], named[after], common, measures[after])
        steps.append(
            Step(named[before], named[after], common_rows, common / common.sum(), sentences)
        )
    return Comparison(named, steps, len(rows))


def _in_order_of(chosen: Solution, solution: Solution) -> Solution:
    """The solution with each segment beside the chosen ones that it shares customers with."""
    if solution is chosen:
        return solution
    common = _crosstab(solution, chosen, weights=None)
    places = ratio(common @ np.arange(chosen.k), common.sum(axis=1))
    return replace(solution, labels=np.argsort(np.argsort(places))[solution.labels])


def _measures(result: Analysis, solution: Solution, weights: Array | None) -> list[Measure]:
    """The features' figures in the solution's segments, from the compared rows alone."""
    if solution.k == result.k:
        return result.measures
    if solution.k == 1:
        return []
    roles = [
        replace(role, column=replace(role.column, cells=role.column.cells.gather(solution.rows)))
        for role in result.column_roles.used_as("feature")
    ]
    proportions = [measure.column.name for measure in result.measures if measure.is_proportion]
    membership = Membership.of(solution.labels, solution.k, result.options.seed, weights)
    return measure_columns(roles, membership, proportions)


def _crosstab(first: Solution, second: Solution, weights: Array | None) -> Array:
    pairs = first.labels.astype(np.intp) * second.k + second.labels
    return np.bincount(pairs, weights, minlength=first.k * second.k).reshape(first.k, second.k)


def _named(
    result: Analysis,
    solution: Solution,
    chosen: Solution,
    measures: list[Measure],
    weights: Array | None,
) -> NamedSolution:
    common = _crosstab(solution, chosen, weights)
    sizes = common.sum(axis=1)
    jaccard = np.nan_to_num(ratio(common, sizes[:, None] + common.sum(axis=0) - common))
    chosen_as = [int(own.argmax()) if own.max() >= _SAME_SEGMENT else None for own in jaccard]

    names = result.names
    if solution is not chosen:
        value_names = [column.name for column in result.column_roles.value]
        names = _with_chosen_names(
            name_segments(measures, solution.k, value_names), chosen_as, names
        )
    return NamedSolution(
        k=solution.k,
        names=names,
        shares=sizes / sizes.sum(),
        rows=np.bincount(solution.labels, minlength=solution.k),
        chosen_as=chosen_as,
        drivers={result.column_labels[name]: share for name, share in solution.drivers.items()},
    )


def _with_chosen_names(
    own: list[str], chosen_as: list[int | None], chosen_names: list[str]
) -> list[str]:
    """A segment that hardly changes keeps its name, unless another would then have it too."""
    if len(own) == 1:
        return own
    names = [
        name if same is None else chosen_names[same]
        for name, same in zip(own, chosen_as, strict=True)
    ]
    return names if len(set(names)) == len(names) else own


def _on_splits(
    before: NamedSolution, after: NamedSolution, common: Array, measures: Sequence[Measure]
) -> list[str]:
    """A segment's parent is the one that most of it comes from. Some parent has two children."""
    parents = common.argmax(axis=0)
    sources = np.nan_to_num(ratio(common, common.sum(axis=0)))
    sentences = []
    for parent in np.flatnonzero(np.bincount(parents) > 1):
        children = np.flatnonzero(parents == parent)
        quoted = [f'"{after.names[child]}"' for child in children]
        features = _what_parts(children, measures)
        by = f", which differ most in {listing(features)}" if features else ""
        sentences.append(f'"{before.names[parent]}" splits into {listing(quoted)}{by}.')
        for child in children[sources[parent, children] < _MOSTLY_FROM]:
            others = [
                f'{percent(share)} from "{before.names[other]}"'
                for other, share in enumerate(sources[:, child])
                if other != parent and share >= _WORTH_NAMING
            ]
            if others:
                sentences.append(
                    f'"{after.names[child]}" also draws on other segments: of its '
                    f"{after.rows[child]:,} members, {listing(others)}."
                )
    return sentences


def _what_parts(segments: Array, measures: Sequence[Measure]) -> list[str]:
    """The labels of the one or two features in which these segments differ most."""
    gaps: dict[str, float] = {}
    for measure in main_measures(measures, "feature"):
        if measure.base.covers_most[segments].all():
            label = measure.column.label
            gaps[label] = max(gaps.get(label, 0), np.ptp(measure.contrast[segments]))
    leading = sorted(gaps, key=lambda label: -gaps[label])[:2]
    return [label for label in leading if gaps[label] > _NEARLY_AS_TELLING * gaps[leading[0]]]

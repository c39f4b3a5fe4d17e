"""Working out each column's figures in each segment, in its own units, beside everyone's."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.answers import (
    EVERYONE,
    Base,
    answers_by_segment,
    pooled,
    ratio,
    with_total,
)
from gpuclust.segmentation.profiling.measure import Measure, Statistic, indicator
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.profiling.significance import z_of_means, z_of_shares
from gpuclust.segmentation.reading.answers import NO_WORDS, YES_WORDS
from gpuclust.segmentation.reading.columns import NO_CODE, Categories
from gpuclust.segmentation.roles.role import Role, Use
from gpuclust.segmentation.shortening import shortened_apart, whole_where_alike
from gpuclust.tables.headings import folded
from gpuclust.tables.parallel import each_column
from gpuclust.tables.text import width_on_screen

_YES_OR_NO_WITH_REASON = re.compile(r"(yes|no),", re.IGNORECASE)
_WIDEST_ANSWER = 32  # letters
_FEWEST_FOR_TOP_TWO = 4  # points; with fewer, the top two take in the middle of the scale


def measure_columns(
    roles: Iterable[Role], membership: Membership, proportions: Collection[str] = ()
) -> list[Measure]:
    """The figures of each column. `proportions` names those whose numbers are shares."""

    def measures_of(role: Role) -> list[Measure]:
        if role.column.is_categorical:
            return _measure_categories(role, membership)
        if role.column.kind == "scale":
            return _measure_scale(role, membership)
        return _measure_numbers(role, role.column.numbers(), membership, role.name in proportions)

    return [measure for measures in each_column(measures_of, roles) for measure in measures]


def _measure_numbers(
    role: Role, numbers: Array, membership: Membership, is_proportion: bool = False
) -> list[Measure]:
    """The median; or the mean, with the median as a detail, where that would say little."""
    parts = answers_by_segment(numbers, membership)
    groups = [*parts, pooled(parts)]
    base = Base.of(parts, membership)
    sample = numbers[membership.sample]
    ranks = answers_by_segment(_ranks(sample, membership.of_sample), membership.of_sample)
    # A segment's mean rank, on a scale from -1 to 1, is its Cliff's delta.
    contrast = _unless_thin(np.array([part.mean() for part in ranks]), base)
    median = Measure(
        column=role.column,
        use=role.use,
        statistic="median",
        values=np.array([group.median() for group in groups]),
        base=base,
        contrast=contrast,
        z=z_of_means(ranks, Base.of(ranks, membership.of_sample)),
        sample=sample,
        is_proportion=is_proportion,
    )
    is_outcome = role.use == "outcome" and role.column.kind == "number"
    medians_are_equal = membership.k > 1 and len(set(median.values[~base.is_thin])) == 1
    if not (is_outcome or is_proportion or medians_are_equal or role.column.kind == "scale"):
        return [median]
    means = np.array([group.mean() for group in groups])
    mean = replace(median, statistic="mean", values=means, z=z_of_means(parts, base))
    return [mean, replace(median, is_detail=True, z=np.full(membership.k, np.nan))]


def _ranks(numbers: Array, membership: Membership) -> Array:
    """For each number, the share of the weight below it less the share above it."""
    counts = ~np.isnan(numbers)
    _, positions = np.unique(numbers[counts], return_inverse=True)
    weights = None if membership.weights is None else membership.weights[counts]
    at = np.bincount(positions, weights)
    below = np.cumsum(at) - at
    above = at.sum() - below - at
    ranks = np.full(len(numbers), np.nan)
    ranks[counts] = ratio(below - above, at.sum())[positions]
    return ranks


def _unless_thin(contrast: Array, base: Base) -> Array:
    return np.where(base.is_thin[:EVERYONE], 0.0, np.nan_to_num(contrast))


def _measure_scale(role: Role, membership: Membership) -> list[Measure]:
    """The mean and, as details, the share of the top two answers and that of each answer."""
    categories = role.column.categories()
    scores = np.array([*role.column.scores, np.nan])[categories.codes]  # NO_CODE picks NaN
    mean, median = _measure_numbers(role, scores, membership)
    weights, base = _crosstab(categories, membership)
    measures = [mean]
    if len(categories.names) >= _FEWEST_FOR_TOP_TWO:
        measures.append(_share(role, "top two", weights[:, -2:].sum(axis=1), base))
    return [*measures, median, *_shares_of_each(role, categories.names, weights, base)]


def _measure_categories(role: Role, membership: Membership) -> list[Measure]:
    categories = role.column.categories()
    shares = _shares_of_each(role, categories.names, *_crosstab(categories, membership))
    sample_codes = categories.codes[membership.sample]
    yes = _code_of_yes(categories.names)
    return [
        replace(
            shares[code],
            sample=indicator(sample_codes, code).astype(np.float32),
            is_detail=False,
            is_flag=yes is not None,
        )
        for code in _codes_to_show(len(shares), yes, role.use)
    ]


def _crosstab(categories: Categories, membership: Membership) -> tuple[Array, Base]:
    """The weight of each category, as (segments and everyone, categories), and its base."""
    codes = np.where(categories.codes == NO_CODE, np.float32("nan"), categories.codes.astype("f"))
    parts = answers_by_segment(codes, membership)
    weights = [
        np.bincount(part.values.astype(np.intp), part.weights, minlength=len(categories.names))
        for part in parts
    ]
    return with_total(np.array(weights)), Base.of(parts, membership)


def _shares_of_each(role: Role, names: list[str], weights: Array, base: Base) -> list[Measure]:
    return [
        replace(_share(role, "share", weights[:, code], base), level=name, short_level=short)
        for code, (name, short) in enumerate(zip(names, _short_answers(names), strict=True))
    ]


def _share(role: Role, statistic: Statistic, weights: Array, base: Base) -> Measure:
    shares = np.minimum(ratio(weights, base.weight), 1)  # two sums of weights may round apart
    # For values of 0 and 1, Cliff's delta is the difference of the shares.
    contrast = _unless_thin(shares[:EVERYONE] - shares[EVERYONE], base)
    z = z_of_shares(weights, base)
    return Measure(role.column, role.use, statistic, shares, base, contrast, z, is_detail=True)


def _short_answers(answers: list[str]) -> list[str]:
    """A long answer such as "Yes, because..." is "Yes", and another goes by a phrase of its own."""
    openings = []
    for answer in answers:
        opening = _YES_OR_NO_WITH_REASON.match(answer)
        openings.append(
            opening[1] if opening and width_on_screen(answer) > _WIDEST_ANSWER else answer
        )
    return shortened_apart(whole_where_alike(openings, answers), _WIDEST_ANSWER)


def _codes_to_show(categories: int, yes: int | None, use: Use) -> Sequence[int]:
    """One category of two says it all: the "yes", or else for an outcome the rarer."""
    if yes is not None:
        return [yes]
    if categories == 2 and use == "outcome":
        return [1]
    return range(categories)


def _code_of_yes(names: list[str]) -> int | None:
    """Which category is the "yes", if these are a yes and a no."""
    if len(names) != 2:
        return None
    first, second = map(folded, names)
    if first in YES_WORDS and second in NO_WORDS:
        return 0
    if second in YES_WORDS and first in NO_WORDS:
        return 1
    return None

"""The conclusions, in sentences that an analyst can repeat."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting.candidates import LEAST_GAIN, STABLE
from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.wording import listing, percent
from gpuclust.tables.arguments import argument

_MOST_OUTCOMES = 3
_UNSTABLE = 0.6  # the Jaccard index below which a segment is called so
_NOTABLE_LIFT = 0.2  # between the best and the worst segment
_Z = 1.96  # the normal quantile for 95%


def headline(result: Analysis) -> str:
    """The result in one line."""
    customers = f"{sum(profile.rows for profile in result.segments):,} customers"
    if result.k == 1 and result.choice.reason == "given":
        return f"{customers} in one segment"
    if result.k == 1:
        return f"These {customers} form no clear groups"
    judged = result.choice.judged
    if judged is not None and not judged.has_structure:
        return f"These {customers} form no clear groups: here are {result.k} slices of them"
    return f"{customers} fall into {result.k} segments"


def findings(result: Analysis) -> list[str]:
    """Value and outcomes first, then how far the segments can be trusted."""
    if result.k == 1:
        advice = (
            f"To slice them all the same, pass {argument('k')}. To look at them from another "
            f"side, choose other {argument('features')}."
        )
        return [*_on_structure(result), advice]
    return [
        *_on_value(result),
        *(_on_outcome(result, outcome) for outcome in main_outcomes(result)),
        *_on_structure(result),
        _on_stability(result),
        *_on_small_segments(result),
    ]


def main_outcomes(result: Analysis) -> list[Measure]:
    """For each outcome column, the figure that differs most between segments."""
    best: dict[str, Measure] = {}
    for measure in sorted(result.measures, key=lambda measure: -np.abs(measure.contrast).max()):
        if measure.use == "outcome" and np.isfinite(measure.by_segment).any():
            best.setdefault(measure.column.name, measure)
    return list(best.values())[:_MOST_OUTCOMES]


def wilson_interval(measure: Measure) -> tuple[Array, Array]:
    """The lower and upper ends of a 95% interval for each share."""
    shares = measure.values
    rows = np.maximum(measure.rows, 1)
    middle = shares + _Z**2 / (2 * rows)
    half_width = _Z * np.sqrt(shares * (1 - shares) / rows + (_Z / (2 * rows)) ** 2)
    shrinkage = 1 + _Z**2 / rows
    return (middle - half_width) / shrinkage, (middle + half_width) / shrinkage


def stability_word(stability: float) -> str:
    """A word for a Jaccard index."""
    if stability >= STABLE:
        return "stable"
    return "uncertain" if stability >= _UNSTABLE else "unstable"


def why_this_k(result: Analysis) -> str:
    """How the number of segments came about."""
    candidates = result.choice.candidates
    if not candidates and result.choice.reason != "given":
        return "The customers are all alike in their features."
    is_large = f"holds at least {percent(result.options.min_share)} of the customers"
    gains = f"adds {100 * LEAST_GAIN:.0f} points to the variation explained (or halves the rest)"
    sentences = {
        "given": f"The number {result.k} was given, not chosen.",
        "rule": (
            f"{result.k} is the largest number that {gains}, while every segment {is_large} and "
            "is stable."
        ),
        "steadiest": (
            f"None that beats chance both {gains} and is stable throughout, so {result.k} was "
            f"taken: the steadiest in which every segment {is_large}."
        ),
        "tiers": "None does clearly better than on data with no groups in it.",
        "too small": f"Those that beat chance all fail the limit that every segment {is_large}.",
    }
    tried = f"From 2 to {candidates[-1].k} segments were tried. " if candidates else ""
    return tried + sentences[result.choice.reason]


def _quoted(result: Analysis, segment: int) -> str:
    return f'"{result.names[segment]}" (segment {segment})'


def _on_value(result: Analysis) -> list[str]:
    """Compare the segments by lift: their share of the value over their share of the customers."""
    if result.value_name is None:
        return []
    shares = [profile.share for profile in result.segments]
    value_shares = [profile.value_share or 0 for profile in result.segments]
    lifts = [
        value_share / share if share else np.nan
        for value_share, share in zip(value_shares, shares, strict=True)
    ]
    best = int(np.nanargmax(lifts))
    worst = int(np.nanargmin(lifts))
    if lifts[best] - lifts[worst] < _NOTABLE_LIFT:
        return [f"Each segment's share of {result.value_name} is close to its share of customers."]
    return [
        f"{_quoted(result, best)} has {percent(shares[best])} of the customers and "
        f"{percent(value_shares[best])} of all {result.value_name}. {_quoted(result, worst)} "
        f"has {percent(shares[worst])} and {percent(value_shares[worst])}."
    ]


def _on_outcome(result: Analysis, outcome: Measure) -> str:
    top = int(np.nanargmax(outcome.by_segment))
    bottom = int(np.nanargmin(outcome.by_segment))
    highest = outcome.spell(outcome.values[top])
    lowest = outcome.spell(outcome.values[bottom])
    subject = f"The {outcome.statistic} of {outcome.title}"
    if outcome.statistic == "share":
        subject = f"The share with {outcome.column.name} = {outcome.level}"
        lower_ends, upper_ends = wilson_interval(outcome)
        if lower_ends[top] <= upper_ends[bottom]:
            return (
                f"{subject} runs from {lowest} to {highest} across the segments, a gap that "
                "chance could explain."
            )
    return (
        f"{subject} is highest in {_quoted(result, top)}, at {highest}, and lowest in "
        f"{_quoted(result, bottom)}, at {lowest}. Overall it is {outcome.spell(outcome.overall)}."
    )


def _on_structure(result: Analysis) -> list[str]:
    judged = result.choice.judged
    if judged is None:
        return []
    if result.choice.reason == "too small":
        return [
            f"The only groups that stand out hold under {percent(result.options.min_share)} of "
            f"the customers. To see them, lower {argument('min_share')}."
        ]
    explain = "would explain" if result.k == 1 else "explain"
    figures = (
        f"{judged.k} segments {explain} {percent(judged.explained)} of the variation, against "
        f"{percent(judged.shuffled)} in a copy with each column shuffled"
    )
    if judged.linked:
        return [f"The pattern is more than chance: {figures}."]
    if judged.clumped:
        return [
            f"The columns are hardly related: {figures}. The segments follow clumps within single "
            "columns, so each is a slice along a column more than a type of customer."
        ]
    return [f"There is no more structure than chance would give: {figures}."]


def _on_stability(result: Analysis) -> str:
    shaky = [
        _quoted(result, segment)
        for segment, profile in enumerate(result.segments)
        if profile.stability < STABLE
    ]
    if not shaky:
        verdict = "Every segment comes back when the customers are resampled."
    elif len(shaky) == result.k:
        verdict = "No segment comes back reliably when the customers are resampled."
    else:
        verdict = f"Take care with {listing(shaky)}: resampling the customers redraws the borders."
    borderline = sum(profile.share * profile.borderline for profile in result.segments)
    return f"{verdict} {percent(borderline)} of the customers lie near a border."


def _on_small_segments(result: Analysis) -> list[str]:
    min_share = result.options.min_share
    small = [
        _quoted(result, segment)
        for segment, profile in enumerate(result.segments)
        if profile.share < min_share
    ]
    if not small:
        return []
    return [f"Under {percent(min_share)} of the customers are in {listing(small)}."]

"""The conclusions, in sentences that an analyst can repeat."""

import numpy as np

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting.choose_segments import LEAST_GAIN, STABLE
from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.wording import listing, percent, spelled

_MOST_OUTCOMES = 3
_SHAKY = 0.6
_Z = 1.96


def headline(result: Analysis) -> str:
    """The result in one line."""
    customers = f"{sum(profile.rows for profile in result.segments):,} customers"
    judged = result.choice.judged
    if result.k == 1:
        asked = result.choice.reason == "given"
        return f"{customers} in one segment" if asked else f"These {customers} form no clear groups"
    if judged is not None and not judged.has_structure:
        return f"These {customers} form no clear groups: here are {result.k} slices of them"
    return f"{customers} fall into {result.k} segments"


def findings(result: Analysis) -> list[str]:
    """Value and outcomes first, then how far the segments can be trusted."""
    if result.k == 1:
        return [
            *_structure(result),
            "To slice them all the same, pass -k. To look at them from another side, choose other "
            "--features.",
        ]
    sentences = _value(result) + [_outcome(result, found) for found in outcomes(result)]
    return sentences + _structure(result) + _stability(result)


def outcomes(result: Analysis) -> list[Measure]:
    """For each outcome column, the figure that differs most between segments."""
    best: dict[str, Measure] = {}
    for found in sorted(result.measures, key=lambda m: -np.abs(m.contrast).max()):
        if found.use == "outcome" and np.isfinite(found.values[:-1]).any():
            best.setdefault(found.column.name, found)
    return list(best.values())[:_MOST_OUTCOMES]


def interval(found: Measure) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval of each share."""
    rows = np.maximum(found.rows, 1)
    middle = found.values + _Z**2 / (2 * rows)
    half = _Z * np.sqrt(found.values * (1 - found.values) / rows + (_Z / (2 * rows)) ** 2)
    return (middle - half) / (1 + _Z**2 / rows), (middle + half) / (1 + _Z**2 / rows)


def steadiness(stability: float) -> str:
    """A word for a Jaccard index."""
    return "stable" if stability >= STABLE else "uncertain" if stability >= _SHAKY else "unstable"


def why_this_k(result: Analysis) -> str:
    """How the number of segments came about."""
    options, tried = result.options, result.choice.candidates
    size = f"holds at least {percent(options.min_share)} of the customers"
    compared = f"From 2 to {tried[-1].k} segments were tried. " if tried else ""
    gain = f"adds {100 * LEAST_GAIN:.0f} points to the variation explained (or halves the rest)"
    reasons = {
        "given": f"The number {result.k} was given, not chosen.",
        "rule": f"{result.k} is the largest number that {gain}, while every segment {size} and "
        "is stable.",
        "steadiest": f"None that beats chance both {gain} and is stable throughout, so {result.k} "
        f"was taken: the steadiest in which every segment {size}.",
        "no structure": "None does clearly better than on data with no groups in it.",
        "too small": f"Those that beat chance all fail the limit that every segment {size}.",
    }
    if not tried and result.choice.reason != "given":
        return "The customers are all alike in their features."
    return compared + reasons[result.choice.reason]


def _quoted(result: Analysis, segment: int) -> str:
    return f'"{result.names[segment]}" (segment {segment})'


def _value(result: Analysis) -> list[str]:
    if result.value_name is None:
        return []
    lifts = [(p.value_share or 0) / p.share if p.rows else np.nan for p in result.segments]
    best, worst = int(np.nanargmax(lifts)), int(np.nanargmin(lifts))
    if lifts[best] - lifts[worst] < 0.2:
        return [f"Each segment's share of {result.value_name} is close to its share of customers."]
    top, low = result.segments[best], result.segments[worst]
    return [
        f"{_quoted(result, best)} has {percent(top.share)} of the customers and "
        f"{percent(top.value_share or 0)} of all {result.value_name}. {_quoted(result, worst)} "
        f"has {percent(low.share)} and {percent(low.value_share or 0)}."
    ]


def _outcome(result: Analysis, found: Measure) -> str:
    high, low = int(np.nanargmax(found.values[:-1])), int(np.nanargmin(found.values[:-1]))
    most, least, everyone = (spelled(found, found.values[j]) for j in (high, low, -1))
    subject = f"The {found.statistic} of {found.title}"
    if found.statistic == "share":
        subject = f"The share with {found.column.name} = {found.level}"
        below, above = interval(found)
        if below[high] <= above[low]:
            return (
                f"{subject} runs from {least} to {most} across the segments, a gap that chance "
                "could explain."
            )
    return (
        f"{subject} is highest in {_quoted(result, high)}, at {most}, and lowest in "
        f"{_quoted(result, low)}, at {least}. Overall it is {everyone}."
    )


def _structure(result: Analysis) -> list[str]:
    if (judged := result.choice.judged) is None:
        return []
    figures = (
        f"{judged.k} segments {'would ' * (result.k == 1)}explain {percent(judged.explained)} of "
        f"the variation, against {percent(judged.shuffled)} in a copy with each column shuffled"
    )
    if result.choice.reason == "too small":
        least = percent(result.options.min_share)
        return [
            f"The only groups that stand out hold under {least} of the customers. To see them, "
            "lower --min-share."
        ]
    if judged.linked:
        return [f"The pattern is more than chance: {figures}."]
    if judged.clumped:
        return [
            f"The columns are hardly related: {figures}. The segments follow clumps within single "
            "columns, so each is a slice along a column more than a type of customer."
        ]
    return [f"There is no more structure than chance would give: {figures}."]


def _stability(result: Analysis) -> list[str]:
    shaky = [_quoted(result, j) for j, p in enumerate(result.segments) if p.stability < STABLE]
    verdict = "Every segment comes back when the customers are resampled."
    if len(shaky) == result.k:
        verdict = "No segment comes back reliably when the customers are resampled."
    elif shaky:
        verdict = f"Take care with {listing(shaky)}: resampling the customers redraws the borders."
    borderline = sum(profile.share * profile.borderline for profile in result.segments)
    sentences = [f"{verdict} {percent(borderline)} of the customers lie near a border."]
    least = result.options.min_share
    if small := [_quoted(result, j) for j, p in enumerate(result.segments) if p.share < least]:
        sentences.append(f"Under {percent(least)} of the customers are in {listing(small)}.")
    return sentences

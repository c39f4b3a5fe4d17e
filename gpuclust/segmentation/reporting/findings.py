"""The conclusions, in sentences that an analyst can repeat."""

import numpy as np

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting.candidates import LEAST_GAIN, STABLE
from gpuclust.segmentation.profiling.answers import EVERYONE, FEWEST_ANSWERS
from gpuclust.segmentation.profiling.measure import Measure, main_measures, most_telling_first
from gpuclust.segmentation.profiling.significance import holds_by_holm
from gpuclust.segmentation.wording import listing, percent, short_number
from gpuclust.tables.arguments import argument
from gpuclust.tables.text import count

_MOST_OUTCOMES = 3
_UNSTABLE = 0.6  # the Jaccard index below which a segment is called so
_NOTABLE_LIFT = 0.2  # between the best and the worst segment

_VERDICTS = {
    "clear": "{segments} are distinct groups, more clearly than chance would give.",
    "weak": "{segments} overlap: the evidence that each is a distinct group is weak.",
    "none": (
        "{segments} are slices of one continuum. They can serve as tiers, but their borders "
        "are a choice, and customers on either side of one are alike."
    ),
}


def headline(result: Analysis) -> str:
    """The result in one line, as strong as the evidence for groups."""
    customers = f"{result.customers:,} customers"
    evidence = result.choice.evidence
    if result.k == 1 and result.choice.reason == "given":
        return f"{customers} in one segment"
    if result.k == 1:
        return f"These {customers} form no clear groups"
    if evidence is None or evidence.level == "clear":
        return f"{customers} fall into {result.k} segments"
    if evidence.level == "weak":
        return f"{customers} fall loosely into {result.k} overlapping segments"
    if result.choice.skippers is None:
        return f"These {customers} form no clear groups: here are {result.k} slices of a continuum"
    skipped = result.segments[result.choice.skippers].rows
    slices = f": here are {result.k - 1} slices of a continuum" if result.k > 2 else ""
    rest = f"the rest form no clear groups{slices}"
    return f"Of {customers}, {skipped:,} skipped most questions, and {rest}"


def findings(result: Analysis) -> list[str]:
    """Value and outcomes first, then how far the segments can be trusted."""
    if result.k == 1:
        return _on_one_segment(result)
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
    for measure in most_telling_first(main_measures(result.measures, "outcome")):
        if np.isfinite(measure.by_segment).any():
            best.setdefault(measure.column.name, measure)
    return list(best.values())[:_MOST_OUTCOMES]


def total_value(result: Analysis) -> str:
    """Everyone's value, which is the base of each segment's share of it."""
    return short_number(sum(profile.value or 0 for profile in result.segments))


def on_period(result: Analysis) -> str | None:
    """The days that count, if the customers come from a log."""
    plan = result.model.stored.transactions
    if plan is None:
        return None
    return f"The figures cover the {count(plan.window_days, 'day')} up to {plan.as_of}."


def on_weighting(result: Analysis) -> str | None:
    """What the sampling weights do, if the rows have any."""
    column = result.column_roles.weight_column
    if column is None:
        return None
    return (
        f"Shares, averages and totals are weighted by {column.name}. Counts of customers, and so "
        "the bases, are not."
    )


def stability_word(stability: float) -> str:
    """A word for a Jaccard index."""
    if stability >= STABLE:
        return "stable"
    return "uncertain" if stability >= _UNSTABLE else "unstable"


def why_this_k(result: Analysis) -> str:
    """How the number of segments came about."""
    candidates = result.choice.candidates
    is_large = f"holds at least {percent(result.options.min_share)} of the customers"
    gains = f"adds {100 * LEAST_GAIN:.0f} points to the variation explained (or halves the rest)"
    sentences = {
        "given": f"The number {result.k} was given, not chosen.",
        "rule": (
            f"{result.k} is the largest number with evidence of groups that {gains}, while every "
            f"segment {is_large} and is stable."
        ),
        "steadiest": (
            f"None both {gains} and is stable throughout, so {result.k} was taken: the steadiest "
            f"in which every segment {is_large}."
        ),
        "tiers": (
            f"{result.k} was taken as the most useful split, by the variation that it explains and "
            f"by its stability, among those in which every segment {is_large}."
        ),
        "too small": f"All fail the limit that every segment {is_large}.",
        "alike": "The customers are all alike in their features.",
    }
    tried = f"From 2 to {candidates[-1].k} segments were tried. " if candidates else ""
    evidence = result.choice.evidence
    tested = f" The test for groups: {evidence.reason.rstrip('.')}." if evidence else ""
    return tried + sentences[result.choice.reason] + tested


def _on_one_segment(result: Analysis) -> list[str]:
    advice = (
        f"To slice them all the same, pass {argument('k')}. To look at them from another side, "
        f"choose other {argument('features')}."
    )
    if result.choice.reason != "too small":
        return [advice]
    too_small = (
        f"Every split leaves a segment with under {percent(result.options.min_share)} of the "
        f"customers. To see such segments, lower {argument('min_share')}."
    )
    return [too_small, advice]


def _quoted(result: Analysis, segment: int) -> str:
    return f'"{result.names[segment]}" (segment {segment})'


def _on_value(result: Analysis) -> list[str]:
    """Compare the segments by lift: their share of the value over their share of the customers."""
    if result.value_name is None:
        return []
    value_names = [column.name for column in result.column_roles.value]
    for measure in result.measures:
        if measure.column.name in value_names and not measure.base.covers_most.all():
            return [
                f"Most members of some segments have no {measure.column.label}, so the shares of "
                f"it rest on only {measure.base.rows[EVERYONE]:,} customers."
            ]
    lifts = [
        (profile.value_share or 0) / profile.share if profile.share else np.nan
        for profile in result.segments
    ]
    best = int(np.nanargmax(lifts))
    worst = int(np.nanargmin(lifts))
    if lifts[best] - lifts[worst] < _NOTABLE_LIFT:
        return [f"Each segment's share of {result.value_name} is close to its share of customers."]
    top, bottom = result.segments[best], result.segments[worst]
    return [
        f"{_quoted(result, best)} has {percent(top.share)} of the customers ({top.rows:,} of "
        f"{result.customers:,}) and {percent(top.value_share or 0)} of all {result.value_name} "
        f"({short_number(top.value or 0)} of {total_value(result)}). "
        f"{_quoted(result, worst)} has {percent(bottom.share)} and "
        f"{percent(bottom.value_share or 0)}."
    ]


def _on_outcome(result: Analysis, outcome: Measure) -> str:
    """The highest and the lowest segment, among those with answers enough."""
    subject = f"The {outcome.statistic} of {outcome.title}"
    if outcome.is_share:
        subject = f"The share with {outcome.column.label} = {outcome.short_level}"
    overall = f"Overall it is {outcome.with_base(EVERYONE)}."
    is_reliable = outcome.base.is_reliable[:EVERYONE]
    if is_reliable.sum() < 2:
        return f"{outcome.column.label} has too few answers to compare the segments by."

    figures = np.where(is_reliable, outcome.by_segment, np.nan)
    top = int(np.nanargmax(figures))
    bottom = int(np.nanargmin(figures))
    highest, lowest = outcome.with_base(top), outcome.with_base(bottom)
    if _differs(result, outcome):
        finding = (
            f"{subject} is highest in {_quoted(result, top)}, at {highest}, and lowest in "
            f"{_quoted(result, bottom)}, at {lowest}. {overall}"
        )
    else:
        finding = (
            f"{subject} runs from {lowest} to {highest} across the segments, a gap that chance "
            "could explain."
        )
    left_out = [_quoted(result, int(segment)) for segment in np.flatnonzero(~is_reliable)]
    return f"{finding} There are too few answers from {listing(left_out)}." if left_out else finding


def _differs(result: Analysis, outcome: Measure) -> bool:
    """Whether a segment is apart, allowing for all the figures that this one was picked from."""
    family = [
        measure
        for measure in main_measures(result.measures, "outcome")
        if measure.column is outcome.column and measure is not outcome
    ]
    z = np.array([measure.z for measure in (outcome, *family)])
    return bool(holds_by_holm(z)[0].any())


def _on_structure(result: Analysis) -> list[str]:
    """The evidence for groups, which is about those who answered."""
    skippers, evidence = result.choice.skippers, result.choice.evidence
    sentences = []
    if skippers is not None:
        rows = result.segments[skippers].rows
        sentences.append(
            f"{_quoted(result, skippers)} holds the {rows:,} who skipped most questions."
        )
    if evidence is not None and (skippers is None or result.k > 2):
        segments = "The segments" if skippers is None else "The other segments"
        chosen = next(tried for tried in result.choice.candidates if tried.k == result.k)
        sentences.append(
            f"{_VERDICTS[evidence.level].format(segments=segments)} They explain "
            f"{percent(chosen.explained)} of the variation in the features."
        )
    return sentences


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
    return f"{verdict} {percent(borderline)} of all {result.customers:,} lie near a border."


def _on_small_segments(result: Analysis) -> list[str]:
    min_share = result.options.min_share
    small = [
        f"{_quoted(result, segment)} has only {count(profile.rows, 'customer')}"
        for segment, profile in enumerate(result.segments)
        if profile.share < min_share or profile.rows < FEWEST_ANSWERS
    ]
    return [f"{listing(small)}."] if small else []

"""What each chart shows. `slides` draws these records as images, and the report as text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.plot.plane import Plane
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting.candidates import STABLE
from gpuclust.segmentation.profiling.answers import EVERYONE
from gpuclust.segmentation.profiling.measure import Measure, main_measures, most_telling_first
from gpuclust.segmentation.profiling.significance import wilson_interval
from gpuclust.segmentation.reporting.findings import main_outcomes, total_value
from gpuclust.segmentation.wording import listing, percent
from gpuclust.storage.schema import CategoryFeature, marks_skips

_MOST_MEASURES = 12


class Bars(NamedTuple):
    """A labelled bar for each segment.

    Attributes:
        base: What the figures rest on, in words.
        intervals: The lower and upper end of each, as (2, segments).
        everyone: Where everyone's figure lies.
    """

    title: str
    base: str
    lengths: Array
    labels: list[str]
    intervals: Array | None = None
    everyone: float | None = None


class BarChart(NamedTuple):
    """Panels of bars. Those with `one_scale` can be compared by their lengths."""

    title: str
    panels: list[Bars]
    one_scale: bool = False

    def limits(self, bars: Bars) -> tuple[float, float]:
        """The ends of a panel's axis, which holds zero and every bar."""
        ends = [0.0]
        for panel in self.panels if self.one_scale else [bars]:
            ends += list((panel.lengths if panel.intervals is None else panel.intervals).flat)
        return min(ends), max(ends) if min(ends) < max(ends) else 1.0

    def along(self, bars: Bars, length: float) -> float:
        """Where a length ends on a panel's axis, from 0 to 1."""
        low, high = self.limits(bars)
        return float(np.clip((length - low) / (high - low), 0, 1))


class ProfileChart(NamedTuple):
    """A table of the features that differ most between segments, shaded by contrast.

    Attributes:
        is_uniform: Whether all its figures have one definition, which the caption then gives.
    """

    title: str
    measures: list[Measure]
    caption: str
    is_uniform: bool


class MapChart(NamedTuple):
    """Some of the rows on a plane, as (rows, 2), with their segments and the segments' centres."""

    title: str
    places: Array
    labels: Array
    centres: Array
    axis_names: list[str]


class Curve(NamedTuple):
    """A figure from 0 to 1 for each k, and the level from which it is good enough, if any."""

    title: str
    values: list[float]
    labels: list[str]
    threshold: float | None = None


class ChoiceChart(NamedTuple):
    title: str
    ks: list[int]
    curves: list[Curve]


Chart = BarChart | ProfileChart | MapChart | ChoiceChart


def charts_of(result: Analysis) -> dict[str, Chart]:
    """The charts that this result has something to show in, by name."""
    charts: dict[str, Chart] = {}
    if result.k > 1:
        charts["sizes"] = _sizes(result)
        charts["profiles"] = _profiles(result)
        if main_outcomes(result):
            charts["outcomes"] = _outcomes(result)
    charts["map"] = _map(result)
    if result.choice.candidates:
        charts["choice-of-k"] = _choice_of_k(result)
    return charts


def _sizes(result: Analysis) -> BarChart:
    weighted = "" if result.column_roles.row_weights is None else ", weighted"
    customers = Bars(
        "Share of customers",
        base=f"Of {result.customers:,} in all{weighted}",
        lengths=np.array([profile.share for profile in result.segments]),
        labels=[f"{percent(profile.share)} ({profile.rows:,})" for profile in result.segments],
    )
    if result.value_name is None:
        return BarChart("Size of each segment", [customers])
    shares = [profile.value_share or 0 for profile in result.segments]
    value = Bars(
        f"Share of {result.value_name}",
        base=f"Of {total_value(result)} in all{weighted}",
        lengths=np.array(shares),
        labels=[percent(share) for share in shares],
    )
    return BarChart("Size and value of each segment", [customers, value], one_scale=True)


def _outcomes(result: Analysis) -> BarChart:
    outcomes = main_outcomes(result)
    has_intervals = any(outcome.is_share for outcome in outcomes)
    title = "Outcomes by segment, with 95% intervals" if has_intervals else "Outcomes by segment"
    return BarChart(title, [_outcome_bars(outcome) for outcome in outcomes])


def _outcome_bars(outcome: Measure) -> Bars:
    """A segment whose base is thin gets no bar."""
    is_drawn = ~outcome.base.is_thin[:EVERYONE]
    intervals = None
    if outcome.is_share:
        ends = np.array(wilson_interval(outcome.values, outcome.base))
        intervals = np.where(is_drawn, ends[:, :EVERYONE], 0)
    return Bars(
        outcome.title if outcome.is_share else f"{outcome.title} ({outcome.statistic})",
        base=f"Everyone (dashed): {outcome.with_base(EVERYONE)}",
        lengths=np.where(is_drawn, outcome.by_segment, 0),
        labels=[
            outcome.with_base(segment) if drawn else "too few answers"
            for segment, drawn in enumerate(is_drawn)
        ],
        intervals=intervals,
        everyone=outcome.overall,
    )


def _profiles(result: Analysis) -> ProfileChart:
    """A feature that repeats another's figures is left out, and so is a category's opposite."""
    shown: list[Measure] = []
    for measure in most_telling_first(main_measures(result.measures, "feature")):
        if len(shown) < _MOST_MEASURES and not any(measure.repeats(other) for other in shown):
            shown.append(measure)
    is_uniform = len({measure.definition for measure in shown}) == 1
    statistics = dict.fromkeys(f"{measure.statistic}s" for measure in shown)
    figures = listing(list(statistics)).capitalize()
    if is_uniform:
        figures += shown[0].definition.removeprefix(shown[0].statistic)  # the ends of a scale
    caption = f"{figures}. Orange is above everyone, and grey is below."
    return ProfileChart("What sets the segments apart", shown, caption, is_uniform)


def _map(result: Analysis) -> MapChart:
    points, labels = result.shown
    plane = Plane(points, list(_coordinate_names(result)))
    return MapChart(
        f"{len(points):,} customers, with similar ones close together",
        places=plane.of_rows(np.arange(len(points))),
        labels=labels,
        centres=plane.of_points(result.model.centres),
        axis_names=plane.axis_names,
    )


def _coordinate_names(result: Analysis) -> Iterator[str]:
    for feature in result.model.stored.features:
        label = result.column_labels[feature.column]
        if isinstance(feature, CategoryFeature):
            yield from (f"{label}: {category}" for category in feature.categories)
        else:
            yield label
        if marks_skips(feature):
            yield f"{label}: skipped"


def _choice_of_k(result: Analysis) -> ChoiceChart:
    candidates = result.choice.candidates
    explained = [tried.explained for tried in candidates]
    stability = [float(tried.stability.min()) for tried in candidates]
    curves = [
        Curve("Variation explained", explained, [percent(share) for share in explained]),
        Curve(
            "Stability of the least stable segment",
            stability,
            [f"{index:.2f}" for index in stability],
            threshold=STABLE,
        ),
    ]
    title = f"{result.k} segments beside the alternatives" if result.k > 1 else "What was tried"
    return ChoiceChart(title, [tried.k for tried in candidates], curves)

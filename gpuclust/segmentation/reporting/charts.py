"""The charts. Each `_draw_*` function fills a figure and returns its title."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from gpuclust.backend.arrays import Array
from gpuclust.plot.plane import Plane
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting.candidates import STABLE
from gpuclust.segmentation.profiling.measures import EVERYONE, Measure, most_telling_first
from gpuclust.segmentation.reporting.chart_style import (
    COLOURS,
    HIGH,
    LOW,
    SLIDE_INCHES,
    shortened,
    slide_style,
)
from gpuclust.segmentation.reporting.findings import main_outcomes, wilson_interval
from gpuclust.segmentation.wording import percent

_MOST_MEASURES = 12
_MOST_HEADINGS = 8  # segments whose names fit side by side
# From these numbers of segments on, text must be smaller or shorter.
_MANY_SEGMENTS = 6
_VERY_MANY_SEGMENTS = 10
_GREY = "#888888"


class Chart(NamedTuple):
    name: str
    title: str
    figure: Figure


def draw_charts(result: Analysis) -> list[Chart]:
    """The charts that this result has something to show in."""
    wanted: dict[str, Callable[[Figure, Analysis], str]] = {}
    if result.k > 1:
        wanted["sizes"] = _draw_sizes
        wanted["profiles"] = _draw_profiles
        if main_outcomes(result):
            wanted["outcomes"] = _draw_outcomes
    wanted["map"] = _draw_map
    if result.choice.candidates:
        wanted["choice-of-k"] = _draw_choice_of_k

    charts = []
    with slide_style():
        for name, draw in wanted.items():
            figure = Figure(figsize=SLIDE_INCHES, layout="constrained")
            title = draw(figure, result)
            figure.suptitle(shortened(title, 75), x=0.01, ha="left", size=15, weight="bold")
            charts.append(Chart(name, title, figure))
    return charts


def _draw_sizes(figure: Figure, result: Analysis) -> str:
    panels = [("Share of customers", [profile.share for profile in result.segments])]
    if result.value_name:
        value_shares = [profile.value_share or 0 for profile in result.segments]
        panels.append((f"Share of {result.value_name}", value_shares))
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (title, shares) in zip(axes, panels, strict=True):
        _segment_bars(ax, shares, [percent(share) for share in shares], shortened(title, 32))
    _name_bars(axes[0], result)
    return "Size and value of each segment" if result.value_name else "Size of each segment"


def _draw_outcomes(figure: Figure, result: Analysis) -> str:
    outcomes = main_outcomes(result)
    axes = figure.subplots(1, len(outcomes), sharey=True, squeeze=False)[0]
    for ax, outcome in zip(axes, outcomes, strict=True):
        title = shortened(outcome.title, 60 // len(outcomes))
        title += f"\nEveryone (dashed): {outcome.spell(outcome.overall)}"
        lengths = np.nan_to_num(outcome.by_segment).tolist()
        labels = [outcome.spell(value) for value in outcome.by_segment]
        errors = _error_bars(outcome) if outcome.statistic == "share" else None
        _segment_bars(ax, lengths, labels, title, errors)
        ax.axvline(outcome.overall, color="#999999", linestyle="--", linewidth=1, zorder=0)
    _name_bars(axes[0], result)
    if any(outcome.statistic == "share" for outcome in outcomes):
        return "Outcomes by segment, with 95% intervals"
    return "Outcomes by segment"


def _error_bars(outcome: Measure) -> Array:
    """How far each segment's interval reaches below and above its share: (2, segments)."""
    reach = np.abs(np.array(wilson_interval(outcome)) - outcome.values)
    return np.nan_to_num(reach[:, :EVERYONE])


def _segment_bars(
    ax: Axes, lengths: Sequence[float], labels: list[str], title: str, errors: Array | None = None
) -> None:
    """A labelled bar for each segment, which makes the horizontal axis needless."""
    k = len(lengths)
    bars = ax.barh(range(k), lengths, 0.65, color=COLOURS[:k], xerr=errors, ecolor="#555555")
    ax.bar_label(bars, labels, padding=5)
    ax.set_title(title, loc="left", size=12)
    ax.margins(x=0.2)
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def _name_bars(ax: Axes, result: Analysis) -> None:
    lines = _for_count(result.k, few=3, many=2, very_many=1)
    ax.set_yticks(range(result.k), _numbered_names(result, 30, lines))
    ax.set_ylim(result.k - 0.4, -0.6)  # segment 0 at the top


def _numbered_names(result: Analysis, width: int, lines: int) -> list[str]:
    return [
        shortened(f"{number}. {name}", width, lines) for number, name in enumerate(result.names)
    ]


def _for_count(k: int, few: int, many: int, very_many: int) -> int:
    """The one of three sizes that suits k segments."""
    if k < _MANY_SEGMENTS:
        return few
    return many if k < _VERY_MANY_SEGMENTS else very_many


def _draw_profiles(figure: Figure, result: Analysis) -> str:
    """A table of the features' figures, shaded by contrast."""
    measures = _telling_features(result)
    ax = figure.subplots()
    shades = LinearSegmentedColormap.from_list("contrast", [LOW, "#f7f7f7", HIGH])
    contrasts = [[*measure.contrast, 0] for measure in measures]  # everyone's is 0
    ax.imshow(contrasts, cmap=shades, vmin=-0.8, vmax=0.8, aspect="auto", interpolation="nearest")
    font_size = _for_count(result.k, few=12, many=10, very_many=7)
    for row, measure in enumerate(measures):
        for column, value in enumerate(measure.values):
            text = measure.spell(value)
            ax.text(column, row, text, ha="center", va="center", size=font_size, in_layout=False)

    columns = result.k + 1
    if result.k <= _MOST_HEADINGS:
        headings = _numbered_names(result, 84 // columns, lines=6)
    else:
        headings = [str(segment) for segment in range(result.k)]
    ax.set_xticks(range(columns), [*headings, "Everyone"], size=min(font_size, 10))
    titles = [shortened(measure.title, 32) for measure in measures]
    ax.set_yticks(range(len(measures)), titles, size=10)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    caption = "Medians, or shares of a category. Orange is above everyone, blue below."
    ax.set_xlabel(caption, size=10)
    return "What sets the segments apart"


def _telling_features(result: Analysis) -> list[Measure]:
    """The features that differ most between segments, without any that repeats another."""
    features = [measure for measure in result.measures if measure.use == "feature"]
    by_figures: dict[bytes, Measure] = {}
    for measure in most_telling_first(features):
        by_figures.setdefault(measure.values.tobytes(), measure)
    return list(by_figures.values())[:_MOST_MEASURES]


def _draw_map(figure: Figure, result: Analysis) -> str:
    points, labels = result.shown
    plane = Plane(points, [shortened(name, 60) for name in _coordinate_names(result)])
    places = plane.of_rows(np.arange(len(points)))
    centres = plane.of_points(result.model.centres)
    dot_area = 36 if len(places) < 500 else 12
    names = _numbered_names(result, 28, lines=_for_count(result.k, few=2, many=2, very_many=1))

    ax = figure.subplots()
    for segment, name in enumerate(names):
        colour = COLOURS[segment]
        xs, ys = places[labels == segment].T
        ax.scatter(xs, ys, s=dot_area, c=colour, alpha=0.7, lw=0, label=name)
        x, y = centres[segment]
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour, "linewidth": 2}
        ax.text(x, y, str(segment), ha="center", va="center", weight="bold", bbox=ring)
    legend_scale = (60 / dot_area) ** 0.5  # so that the legend's dots are always of one size
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=10, markerscale=legend_scale)
    ax.set(xticks=[], yticks=[])
    plane.name_axes(ax)
    return f"{len(places):,} customers, with similar ones close together"


def _coordinate_names(result: Analysis) -> Iterator[str]:
    for feature in result.model.stored.features:
        if feature.type == "category":
            yield from (f"{feature.column}: {category}" for category in feature.categories)
        else:
            yield feature.column


def _draw_choice_of_k(figure: Figure, result: Analysis) -> str:
    candidates = result.choice.candidates
    ks = [tried.k for tried in candidates]
    left, right = figure.subplots(1, 2)

    of_table = [100 * tried.explained for tried in candidates]
    of_shuffled = [100 * tried.shuffled for tried in candidates]
    left.plot(ks, of_table, "o-", color=COLOURS[0], label="This table")
    left.plot(ks, of_shuffled, "s--", color=_GREY, label="Shuffled copy")
    left.set_ylim(0, 100)
    left.set_title("Variation explained (%)", loc="left", size=12)

    right.plot(ks, [tried.stability.min() for tried in candidates], "o-", color=COLOURS[0])
    right.axhline(STABLE, color=_GREY, linestyle="--", label="Stable from here up")
    right.set_ylim(0, 1.03)
    right.set_title("Stability of the least stable segment", loc="left", size=12)

    tick_step = len(ks) // 12 + 1
    for ax in (left, right):
        ax.set_xticks(ks[::tick_step])
        ax.set_xlabel("Number of segments")
        ax.legend(loc="best")
        if result.k > 1:
            ax.axvspan(result.k - 0.3, result.k + 0.3, color=HIGH, alpha=0.25, lw=0)
    return f"{result.k} segments beside the alternatives" if result.k > 1 else "What was tried"

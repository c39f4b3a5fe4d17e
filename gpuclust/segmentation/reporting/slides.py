"""The charts as matplotlib figures in the shape of a slide."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from gpuclust.plot.fonts import use_installed_fonts
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.profiling.measure import Measure
from gpuclust.segmentation.reporting.charts import (
    BarChart,
    Bars,
    Chart,
    ChoiceChart,
    MapChart,
    ProfileChart,
)
from gpuclust.segmentation.reporting.colours import SEGMENT_COLOURS, shade
from gpuclust.segmentation.reporting.slide_style import (
    SLIDE_INCHES,
    fitted,
    fitted_apart,
    slide_style,
)

_MOST_HEADINGS = 8  # segments whose names fit side by side
# From these numbers of segments on, text must be smaller or shorter.
_MANY_SEGMENTS = 6
_VERY_MANY_SEGMENTS = 10
_ROW_TITLE_WIDTH = 54  # letters
_ROOM_FOR_LABELS = 0.2  # for each panel, as a share of the longest bar
_INK = "#1d2430"
_GREY = "#777777"


def draw_slides(charts: Mapping[str, Chart], result: Analysis) -> dict[str, Figure]:
    """A figure for each chart, under the same name."""
    figures = {}
    with slide_style():
        for name, chart in charts.items():
            figure = Figure(figsize=SLIDE_INCHES, layout="constrained")
            match chart:
                case BarChart():
                    _draw_bar_chart(figure, chart, result)
                case ProfileChart():
                    _draw_profiles(figure, chart, result)
                case MapChart():
                    _draw_map(figure, chart, result)
                case ChoiceChart():
                    _draw_choice_of_k(figure, chart, result)
            figure.suptitle(chart.title, x=0.01, ha="left", size=15, weight="bold")
            use_installed_fonts(figure)
            figures[name] = figure
    return figures


def _draw_bar_chart(figure: Figure, chart: BarChart, result: Analysis) -> None:
    axes = figure.subplots(1, len(chart.panels), sharey=True, squeeze=False)[0]
    titles = fitted_apart([bars.title for bars in chart.panels], 66 // len(axes), lines=2)
    for ax, bars, title in zip(axes, chart.panels, titles, strict=True):
        _draw_bars(ax, bars)
        ax.set_title(title, loc="left", size=12)
        ax.set_xlabel(fitted(bars.base, 80 // len(axes), lines=2), loc="left", size=10)
        low, high = chart.limits(bars)
        ax.set_xlim(low, high + _ROOM_FOR_LABELS * len(axes) * (high - low))
    lines = _for_count(result.k, few=3, many=2, very_many=1)
    axes[0].set_yticks(range(result.k), _numbered_names(result, 32, lines))
    axes[0].set_ylim(result.k - 0.4, -0.6)  # segment 0 at the top


def _draw_bars(ax: Axes, bars: Bars) -> None:
    """Each bar is labelled, which makes the horizontal axis needless."""
    k = len(bars.lengths)
    errors = None if bars.intervals is None else np.abs(bars.intervals - bars.lengths)
    ax.barh(range(k), bars.lengths, 0.65, color=SEGMENT_COLOURS[:k], xerr=errors, ecolor=_INK)
    ends = np.maximum(bars.lengths if bars.intervals is None else bars.intervals[1], 0)
    for segment, (label, end) in enumerate(zip(bars.labels, ends, strict=True)):
        ax.annotate(label, (end, segment), (5, 0), textcoords="offset points", va="center", size=11)
    if bars.everyone is not None:
        ax.axvline(bars.everyone, color=_GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def _numbered_names(result: Analysis, width: int, lines: int) -> list[str]:
    return [fitted(f"{number}. {name}", width, lines) for number, name in enumerate(result.names)]


def _for_count(k: int, few: int, many: int, very_many: int) -> int:
    """The one of three sizes that suits k segments."""
    if k < _MANY_SEGMENTS:
        return few
    return many if k < _VERY_MANY_SEGMENTS else very_many


def _draw_profiles(figure: Figure, chart: ProfileChart, result: Analysis) -> None:
    ax = figure.subplots()
    shades = [
        [to_rgba(shade(contrast)) for contrast in (*measure.contrast, 0)]  # everyone's is 0
        for measure in chart.measures
    ]
    ax.imshow(shades, aspect="auto", interpolation="nearest")
    sizes = [*(profile.rows for profile in result.segments), result.customers]
    font_size = _for_count(result.k, few=11, many=9, very_many=6)
    for row, measure in enumerate(chart.measures):
        for column, size in enumerate(sizes):
            text = _cell(measure, column, size)
            ax.text(column, row, text, ha="center", va="center", size=font_size, in_layout=False)

    if result.k <= _MOST_HEADINGS:
        names = [*_numbered_names(result, 90 // len(sizes), lines=6), "Everyone"]
    else:
        names = [*map(str, range(result.k)), "All"]
    headings = [f"{name}\n({size:,})" for name, size in zip(names, sizes, strict=True)]
    ax.set_xticks(range(len(sizes)), headings, size=min(font_size, 9))
    ax.set_yticks(range(len(chart.measures)), _row_titles(chart), size=9, linespacing=0.95)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.set_xlabel(fitted(f"{chart.caption} Bases are in brackets.", 90, lines=3), size=9)


def _row_titles(chart: ProfileChart) -> list[str]:
    """Two lines for each row. A scale's ends take the second, unless that row would read alike."""
    measures = chart.measures
    titles = [measure.title for measure in measures]
    in_one_line = [fitted(title, _ROW_TITLE_WIDTH) for title in titles]
    rows = fitted_apart(titles, _ROW_TITLE_WIDTH, lines=2)
    for row, (measure, line) in enumerate(zip(measures, in_one_line, strict=True)):
        if measure.column.kind == "scale" and not chart.is_uniform and in_one_line.count(line) == 1:
            ends = fitted(f"({measure.definition})", _ROW_TITLE_WIDTH)
            rows[row] = f"{line}\n{ends}"
    return rows


def _cell(measure: Measure, column: int, size: int) -> str:
    """The figure; a share has its base beside it, where that is not the column's."""
    if measure.base.is_thin[column]:
        return "-"
    figure = measure.spell(measure.values[column])
    rows = measure.base.rows[column]
    return f"{figure} ({rows:,})" if measure.is_share and rows != size else figure


def _draw_map(figure: Figure, chart: MapChart, result: Analysis) -> None:
    dot_area = 36 if len(chart.places) < 500 else 12
    names = _numbered_names(result, 30, lines=_for_count(result.k, few=3, many=2, very_many=1))
    ax = figure.subplots()
    for segment, name in enumerate(names):
        colour = SEGMENT_COLOURS[segment]
        xs, ys = chart.places[chart.labels == segment].T
        ax.scatter(xs, ys, s=dot_area, c=colour, alpha=0.7, lw=0, label=name)
        x, y = chart.centres[segment]
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour, "linewidth": 2}
        ax.text(
            x, y, str(segment), ha="center", va="center", weight="bold", bbox=ring, in_layout=False
        )
    legend_scale = (60 / dot_area) ** 0.5  # so that the legend's dots are always of one size
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=10, markerscale=legend_scale)
    horizontal, vertical = (fitted(name, 60) for name in chart.axis_names)
    ax.set(xticks=[], yticks=[], xlabel=horizontal, ylabel=vertical)


def _draw_choice_of_k(figure: Figure, chart: ChoiceChart, result: Analysis) -> None:
    step = len(chart.ks) // 10 + 1  # between the values of k that have room for a label
    for ax, curve in zip(figure.subplots(1, len(chart.curves)), chart.curves, strict=True):
        ax.plot(chart.ks, curve.values, "o-", color=_INK)
        for k, value, label in list(zip(chart.ks, curve.values, curve.labels, strict=True))[::step]:
            ax.text(k, value + 0.03, label, ha="center", size=10, in_layout=False)
        if curve.threshold is not None:
            ax.axhline(curve.threshold, color=_GREY, linestyle="--", label="Stable from here up")
            ax.legend(loc="lower left")
        if result.k > 1:
            ax.axvspan(result.k - 0.3, result.k + 0.3, color="#e3e7ee", lw=0, zorder=0)
        ax.set_title(curve.title, loc="left", size=12)
        ax.set(xticks=chart.ks[::step], yticks=[], ylim=(0, 1.1), xlabel="Number of segments")
        ax.spines["left"].set_visible(False)

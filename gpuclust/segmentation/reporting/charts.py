"""The charts, each in the shape of a slide."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from gpuclust.plot.plane import Plane
from gpuclust.plot.style import colours
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting.choose_segments import STABLE
from gpuclust.segmentation.options import MOST_SEGMENTS
from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.reporting.findings import interval, outcomes
from gpuclust.segmentation.wording import percent, spelled
from gpuclust.tables.text import printable

COLOURS = [to_hex(colour) for colour in colours(np.arange(MOST_SEGMENTS))]
HIGH, LOW = "#e08a3c", "#4a90c9"

_INCHES, _DOTS = (10, 5.625), 160
_MOST_MEASURES = 12
_MOST_HEADINGS = 8  # segments whose names fit side by side
_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC"),
    *("Hiragino Sans GB", "WenQuanYi Zen Hei", "Malgun Gothic", "Arial Unicode MS"),
)
_STYLE: Any = {
    "font.size": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # Users' text stays text: two dollar signs would otherwise make a formula of it.
    "text.parse_math": False,
    "text.usetex": False,
}


class Chart(NamedTuple):
    name: str
    title: str
    figure: Any


def draw_charts(result: Analysis) -> list[Chart]:
    """The charts that this result has something to show in."""
    several = result.k > 1
    plans: list[tuple[str, Callable[[Any, Analysis], str], object]] = [
        ("sizes", _sizes, several),
        ("profiles", _profiles, several),
        ("outcomes", _outcomes, several and outcomes(result)),
        ("map", _map, True),
        ("choice-of-k", _choice, result.choice.candidates),
    ]
    installed, charts = set(get_font_names()), []
    with matplotlib.rc_context(_STYLE | {"font.family": [f for f in _FONTS if f in installed]}):
        for name, draw, wanted in plans:
            if wanted:
                figure = Figure(figsize=_INCHES, layout="constrained")
                title = draw(figure, result)
                figure.suptitle(_short(title, 75), x=0.01, ha="left", size=15, weight="bold")
                charts.append(Chart(name, title, figure))
    return charts


def render(charts: Sequence[Chart]) -> list[bytes]:
    """Each chart as a PNG image, with one warning if the fonts lack some letters."""
    images = [io.BytesIO() for _ in charts]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for chart, image in zip(charts, images, strict=True):
            chart.figure.savefig(image, format="png", dpi=_DOTS, pil_kwargs={"compress_level": 3})
    messages = {str(warning.message) for warning in caught}
    lacking = "No installed font has all the letters for the charts. Install Noto Sans CJK."
    for message in {lacking if "missing from font" in text else text for text in messages}:
        warnings.warn(message, stacklevel=2)
    return [image.getvalue() for image in images]


def _short(text: str, width: int, lines: int = 1) -> str:
    """At most so many lines, counting a wide letter as two."""
    text = printable(text)
    wide = sum(ord(letter) > 0x2E7F for letter in text)
    width = max(width * len(text) // max(len(text) + wide, 1), 4)
    rows = textwrap.wrap(text, width) or [""]
    if len(rows) > lines:
        rows[lines - 1] = " ".join(rows[lines - 1 :])[: width - 1] + "…"
    return "\n".join(rows[:lines])


def _segment_axis(ax: Any, result: Analysis) -> None:
    lines = 3 if result.k < 6 else 2 if result.k < 10 else 1
    labels = [_short(f"{j}. {name}", 30, lines) for j, name in enumerate(result.names)]
    ax.set_yticks(range(result.k), labels)
    ax.set_ylim(result.k - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def _bars(ax: Any, values: Sequence[float], labels: list[str], title: str, **more: Any) -> None:
    bars = ax.barh(range(len(values)), values, 0.65, color=COLOURS[: len(values)], **more)
    ax.bar_label(bars, labels, padding=5)
    ax.set_title(title, loc="left", size=12)
    ax.margins(x=0.2)
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def _sizes(figure: Any, result: Analysis) -> str:
    panels = [("Share of customers", [profile.share for profile in result.segments])]
    if value := result.value_name:
        panels.append((f"Share of {value}", [p.value_share or 0 for p in result.segments]))
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (title, shares) in zip(axes, panels, strict=True):
        _bars(ax, shares, list(map(percent, shares)), _short(title, 32))
    _segment_axis(axes[0], result)
    return "Size and value of each segment" if value else "Size of each segment"


def _outcomes(figure: Any, result: Analysis) -> str:
    shown = outcomes(result)
    axes = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    for ax, found in zip(axes, shown, strict=True):
        values = np.nan_to_num(found.values[:-1])
        title = _short(found.title, 60 // len(shown))
        title += f"\nEveryone (dashed): {spelled(found, found.values[-1])}"
        errors = None
        if found.statistic == "share":
            errors = np.nan_to_num(np.abs(np.array(interval(found)) - found.values))[:, :-1]
        labels = [spelled(found, value) for value in found.values[:-1]]
        _bars(ax, values.tolist(), labels, title, xerr=errors, ecolor="#555555")
        ax.axvline(found.values[-1], color="#999999", linestyle="--", linewidth=1, zorder=0)
    _segment_axis(axes[0], result)
    ranges = any(found.statistic == "share" for found in shown)
    return "Outcomes by segment" + ", with 95% intervals" * ranges


def telling(measures: Sequence[Measure]) -> list[Measure]:
    """The measures, first those that differ most between segments."""
    return sorted(measures, key=lambda found: -np.ptp(found.contrast))


def _profiles(figure: Any, result: Analysis) -> str:
    distinct: dict[bytes, Measure] = {}
    for found in telling([found for found in result.measures if found.use == "feature"]):
        distinct.setdefault(found.values.tobytes(), found)
    shown, ax = list(distinct.values())[:_MOST_MEASURES], figure.subplots()
    shades = LinearSegmentedColormap.from_list("contrast", [LOW, "#f7f7f7", HIGH])
    contrasts = [[*found.contrast, 0] for found in shown]
    ax.imshow(contrasts, cmap=shades, vmin=-0.8, vmax=0.8, aspect="auto", interpolation="nearest")
    size = 12 if result.k < 6 else 10 if result.k < 10 else 7
    for i, found in enumerate(shown):
        for j, value in enumerate(found.values):
            ax.text(
                j, i, spelled(found, value), ha="center", va="center", size=size, in_layout=False
            )
    width = 84 // (result.k + 1)
    labels = [
        _short(f"{j}. {name}", width, 6) if result.k <= _MOST_HEADINGS else str(j)
        for j, name in enumerate(result.names)
    ]
    ax.set_xticks(range(result.k + 1), [*labels, "Everyone"], size=min(size, 10))
    ax.set_yticks(range(len(shown)), [_short(found.title, 32) for found in shown], size=10)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    ax.set_xlabel(
        "Medians, or shares of a category. Orange is above everyone, blue below.", size=10
    )
    return "What sets the segments apart"


def _map(figure: Any, result: Analysis) -> str:
    points, labels = result.shown
    plane = Plane(points, [_short(name, 60) for name in _coordinates(result)])
    flat, centres = plane.of_rows(np.arange(len(points))), plane.of_points(result.model.centres)
    ax = figure.subplots()
    size, lines = 36 if len(flat) < 500 else 12, 2 if result.k < 10 else 1
    for j, name in enumerate(result.names):
        label = _short(f"{j}. {name}", 28, lines)
        ax.scatter(*flat[labels == j].T, s=size, c=COLOURS[j], alpha=0.7, lw=0, label=label)
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": COLOURS[j], "linewidth": 2}
        ax.text(*centres[j], str(j), ha="center", va="center", weight="bold", bbox=ring)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=10, markerscale=(60 / size) ** 0.5)
    ax.set(xticks=[], yticks=[])
    plane.name_axes(ax)
    return f"{len(flat):,} customers, with similar ones close together"


def _coordinates(result: Analysis) -> Iterator[str]:
    for feature in result.model.stored.features:
        if feature.type == "category":
            yield from (f"{feature.column}: {level}" for level in feature.categories)
        else:
            yield feature.column


def _choice(figure: Any, result: Analysis) -> str:
    tried = result.choice.candidates
    ks = [candidate.k for candidate in tried]
    left, right = figure.subplots(1, 2)
    left.plot(ks, [100 * c.explained for c in tried], "o-", color=COLOURS[0], label="This table")
    left.plot(ks, [100 * c.shuffled for c in tried], "s--", color="#888888", label="Shuffled copy")
    left.set_ylim(0, 100)
    left.set_title("Variation explained (%)", loc="left", size=12)
    right.plot(ks, [c.stability.min() for c in tried], "o-", color=COLOURS[0])
    right.axhline(STABLE, color="#888888", linestyle="--", label="Stable from here up")
    right.set_ylim(0, 1.03)
    right.set_title("Stability of the least stable segment", loc="left", size=12)
    for ax in (left, right):
        ax.set_xticks(ks[:: len(ks) // 12 + 1])
        ax.set_xlabel("Number of segments")
        ax.legend(loc="best")
        if result.k > 1:
            ax.axvspan(result.k - 0.3, result.k + 0.3, color=HIGH, alpha=0.25, lw=0)
    return f"{result.k} segments beside the alternatives" if result.k > 1 else "What was tried"

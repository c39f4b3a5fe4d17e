"""What the pictures share: colours, new axes, and users' words kept as text."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypedDict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_rgb
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, as_array, to_host
from gpuclust.data.checks import as_labels
from gpuclust.tables.text import drawable

SeveralAxes: TypeAlias = Sequence[Axes] | Array  # such as `pyplot.subplots` returns
Rgb: TypeAlias = tuple[float, float, float]


class _TextOptions(TypedDict):
    parse_math: bool
    usetex: bool


INK = "#222222"
FAINT = "#8c8c8c"
MOST_NAMED = 40  # clusters; more names than this cannot be read
VERBATIM = _TextOptions(parse_math=False, usetex=False)  # a $ in a user's text starts no formula

# Colour-blind readers can tell these apart.
_OKABE_AND_ITO = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_PAUL_TOL = ("#332288", "#999933", "#882255")
_PALETTE = np.array([to_rgb(code) for code in (*_OKABE_AND_ITO, *_PAUL_TOL)])
_GOLDEN_ANGLE = 0.381966  # of a turn


def colours(codes: ArrayLike) -> Array:
    """The RGB colour of each cluster number: (..., 3)."""
    numbers = np.asarray(codes)
    # Past the palette, hues are a golden angle apart, so that no two neighbours are alike.
    hue = numbers * _GOLDEN_ANGLE % 1
    saturation = 0.45 + 0.2 * (numbers % 3)
    brightness = 0.92 - 0.25 * (numbers % 2)
    generated = hsv_to_rgb(np.stack([hue, saturation, brightness], axis=-1))
    in_palette = numbers[..., None] < len(_PALETTE)
    return np.where(in_palette, _PALETTE[numbers % len(_PALETTE)], generated)


def colour(code: int) -> Rgb:
    """The colour of one cluster."""
    red, green, blue = colours(code).tolist()
    return red, green, blue


def panels(
    given: Axes | SeveralAxes | None, rows: int, columns: int, inches: tuple[float, float]
) -> Array:
    """The axes given, or those of a new figure whose panels have this size, as a flat array."""
    if given is None:
        from matplotlib import pyplot  # picks a window system, which given axes do not need

        width, height = inches
        figure_size = (columns * width, rows * height)
        _, given = pyplot.subplots(rows, columns, figsize=figure_size, layout="constrained")
    axes = np.asarray(given).ravel()
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def one_panel(given: Axes | None, inches: tuple[float, float] = (6.4, 4.6)) -> Axes:
    """The axes given, or those of a new figure."""
    ax: Axes = panels(given, 1, 1, inches)[0]
    return ax


def tag(ax: Axes, name: str, place: tuple[float, float], frame: Rgb, lift: float = 0) -> None:
    """Write a cluster's name in a frame of its colour, `lift` points above its place."""
    box = {"boxstyle": "round,pad=0.2", "fc": "#ffffffdd", "ec": frame, "lw": 1.2}
    ax.annotate(
        name,
        place,
        xytext=(0, lift),
        textcoords="offset points",
        ha="center",
        va="center",
        color=INK,
        fontsize=8,
        bbox=box,
        **VERBATIM,
    )


class NamedLabels(NamedTuple):
    """A clustering as numbers from 0, and what the caller calls each cluster."""

    codes: Array
    names: list[str]


def named_labels(labels: ArrayLike, n: int) -> NamedLabels:
    """Check the labels of n rows."""
    codes, k = as_labels(labels, n)
    a_member = np.empty(k, dtype=np.int64)
    a_member[codes] = np.arange(n)
    as_given = to_host(as_array(labels)).ravel()
    return NamedLabels(codes, [drawable(str(label)) for label in as_given[a_member]])

"""What the pictures share: colours, new axes, and users' words kept as text."""

from typing import Any

import numpy as np
from matplotlib.colors import hsv_to_rgb, to_rgba_array

from gpuclust.backend.arrays import as_array, to_host
from gpuclust.data.checks import as_labels

INK, FAINT = "#222222", "#8c8c8c"
MOST_NAMED = 40  # clusters; more names than this cannot be read
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # a $ in a name is no formula

# Okabe and Ito's colours, which colour-blind readers can tell apart, then three of Paul Tol's.
_PALETTE = to_rgba_array(
    "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #332288 #999933 #882255".split()  # noqa: SIM905
)[:, :3]


def colours(codes: Any) -> np.ndarray:
    """The RGB colour of each cluster number; past the palette, hues a golden angle apart."""
    codes = np.asarray(codes)
    hsv = codes * 0.381966 % 1, 0.45 + 0.2 * (codes % 3), 0.92 - 0.25 * (codes % 2)
    others = hsv_to_rgb(np.stack(hsv, axis=-1))
    return np.where(codes[..., None] < len(_PALETTE), _PALETTE[codes % len(_PALETTE)], others)


def panels(given: Any, rows: int, columns: int, size: tuple[float, float]) -> np.ndarray:
    """The axes given, or those of a new figure whose panels have this size, as a flat array."""
    if given is None:
        from matplotlib import pyplot  # picks a window system, which given axes do not need

        figsize = columns * size[0], rows * size[1]
        given = pyplot.subplots(rows, columns, figsize=figsize, layout="constrained")[1]
    axes = np.ravel(given)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def one_panel(ax: Any, size: tuple[float, float] = (6.4, 4.6)) -> Any:
    return panels(ax, 1, 1, size)[0]


def tag(ax: Any, name: str, place: Any, colour: np.ndarray, lift: float = 0) -> None:
    """A cluster's name in a frame of its colour, `lift` points above its place."""
    box = {"boxstyle": "round,pad=0.2", "fc": "#ffffffdd", "ec": colour, "lw": 1.2}
    style = {"ha": "center", "va": "center", "color": INK, "fontsize": 8, "bbox": box}
    ax.annotate(name, place, (0, lift), textcoords="offset points", **style, **PLAIN)


def named_labels(labels: Any, n: int) -> tuple[np.ndarray, list[str]]:
    """Labels as codes, and what the caller calls each code."""
    codes, k = as_labels(labels, n)
    example = np.empty(k, dtype="int64")
    example[codes] = np.arange(n)
    return codes, [str(name) for name in to_host(as_array(labels)).ravel()[example]]

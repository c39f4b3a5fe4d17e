"""One run of K-means, step by step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuclust.backend.arrays import move, to_host
from gpuclust.backend.choice import running_on
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_rows
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.fit import MAX_ITER, Job, fit
from gpuclust.kmeans.lloyd import Step
from gpuclust.kmeans.measures import assign, objective
from gpuclust.plot.plane import MOST_DRAWN, Plane, draw_dots
from gpuclust.plot.style import INK, colours, panels
from gpuclust.scores.labelling import as_random
from gpuclust.selection.sweep import some_rows
from gpuclust.tables.text import count


def steps(
    X: Any,
    n_clusters: int,
    *,
    init: Any = "k-means++",
    random_state: Any = 0,
    columns: Sequence[str] | None = None,
    axes: Any = None,
) -> np.ndarray:
    """Draw plain Lloyd from its seeds to convergence, with the path of each centre.

    Parameters
    ----------
    X, columns : as for `clusters`
    n_clusters, init, random_state : as for `KMeans`, but `init` is no callable
        A seed that is nearest to no row is shown where K-means moves it, onto a far row.
    axes : sequence of matplotlib axes, optional
        One for each step shown; six by default. Those that a short run leaves over are hidden.
    """
    plane, random = Plane(X, columns), as_random(random_state)
    k = check_count("n_clusters", n_clusters)
    job = Job((k,), _checked_init(init, k, plane.X.shape), 1, MAX_ITER, 0.0, random)
    path, moved = [], []

    def watch(step: Step) -> None:
        path.append(to_host(step.centres[0]).copy())
        moved.append(int(step.moved[0]))

    with running_on("auto", plane.X, plane.X.size * k * 50) as xp:
        source = ArraySource(move(plane.X, xp))
        converged = fit(source, job, watch)[0].best.converged
        drawn = to_host(some_rows(plane.X, MOST_DRAWN // 4, random))
        places, trail = plane.of_rows(drawn), plane.of_points(np.array(path))
        axes = panels(axes, *_layout(len(path)), (3.7, 3.3))
        shown = _spread(len(path), len(axes))
        for ax, i in zip(axes, shown, strict=False):
            draw_dots(ax, places, colours(to_host(assign(source, path[i]))[drawn]))
            _draw_centres(ax, trail[: i + 1])
            plane.name_axes(ax)
            last = converged and i == len(path) - 1
            change = "converged" if last else f"{count(moved[i], 'row')} moved"
            title = f"Step {i}: {change}" if i else "Seeds"
            ax.set_title(f"{title}\nWithinSS {objective(source, path[i]):,.5g}", fontsize=10)
    for ax in axes[len(shown) :]:
        ax.set_visible(False)
    return axes


def _checked_init(init: Any, k: int, shape: tuple[int, ...]) -> str | np.ndarray:
    if k > shape[0]:
        raise ValueError(f"Cannot make {k:,} clusters from {shape[0]:,} rows.")
    if isinstance(init, str):
        return check_choice("init", init, ("k-means++", "random"))
    seeds = to_host(as_rows(init, "init")).astype("float64")
    if seeds.shape != (k, shape[1]):
        raise ValueError(f"init must have the shape {(k, shape[1])}; got {seeds.shape}.")
    return seeds[None]


def _layout(total: int) -> tuple[int, int]:
    return (1, total) if total <= 4 else (2, 3)


def _spread(total: int, room: int) -> list[int]:
    """The steps to show: the first and last, and early ones, where most happens."""
    if room == 1 or total <= room:
        return list(range(total))[-room:]
    later = np.geomspace(total - 1, 1, room - 1)[::-1]
    return [0, *np.maximum(np.rint(later), np.arange(1, room)).astype(int).tolist()]


def _draw_centres(ax: Any, trail: np.ndarray) -> None:
    ax.plot(trail[..., 0], trail[..., 1], color=INK, linewidth=1, marker=".", markersize=3)
    k = trail.shape[1]
    style = {"marker": "X", "edgecolors": INK, "linewidths": 1.2, "zorder": 3}
    ax.scatter(*trail[-1].T, s=130 if k <= 12 else 50, c=colours(np.arange(k)), **style)

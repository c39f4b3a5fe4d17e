"""One run of K-means, step by step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.backend.choice import running_on
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_rows
from gpuclust.data.sampling import some_rows
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.fit import MAX_ITER, TYPICAL_ITERATIONS, KMeansJob, fit
from gpuclust.kmeans.lloyd import Snapshot
from gpuclust.kmeans.measures import assign, objective
from gpuclust.plot.plane import MOST_DRAWN, Plane, draw_dots
from gpuclust.plot.style import INK, SeveralAxes, colours, panels
from gpuclust.scores.labelling import RandomStateLike, as_random
from gpuclust.tables.text import count

_MOST_IN_A_ROW = 4  # panels
_MOST_DOTS = MOST_DRAWN // 4  # in each, since they are small


class _Run(NamedTuple):
    """What happened at each step. Step 0 has the seeds."""

    centres: Array  # (steps, k, d)
    rows_moved: list[int]
    converged: bool

    def caption(self, step: int) -> str:
        if step == 0:
            return "Seeds"
        if self.converged and step == len(self.centres) - 1:
            return f"Step {step}: converged"
        return f"Step {step}: {count(self.rows_moved[step], 'row')} moved"


def steps(
    X: ArrayLike,
    n_clusters: int,
    *,
    init: str | ArrayLike = "k-means++",
    random_state: RandomStateLike = 0,
    columns: Sequence[str] | None = None,
    axes: Axes | SeveralAxes | None = None,
) -> Array:
    """Draw plain Lloyd from its seeds to convergence, with the path of each centre.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The rows, as for `clusters`.
    n_clusters : int
        The number of clusters.
    init : {"k-means++", "random"} or array_like of shape (n_clusters, d), default "k-means++"
        The seeds. One that is nearest to no row is shown where K-means moves it, onto a far row.
    random_state : int, RandomState or None, default 0
        Decides the seeds.
    columns : sequence of str, optional
        The columns' names; by default those of a data frame.
    axes : sequence of matplotlib.axes.Axes, optional
        One for each step shown; up to six by default. Those that a short run leaves over are
        hidden.

    Returns
    -------
    array of matplotlib.axes.Axes
        The panels, in the order of the steps.

    Examples
    --------
    >>> from gpuclust import plot
    >>> axes = plot.steps([[0], [1], [2], [10], [11], [12]], 2, init=[[0], [1]])
    >>> [ax.get_title().splitlines()[0] for ax in axes]
    ['Seeds', 'Step 1: 2 rows moved', 'Step 2: converged']
    """
    plane = Plane(X, columns)
    random = as_random(random_state)
    k = check_count("n_clusters", n_clusters)
    seeds = _checked_init(init, k, plane.X.shape)
    job = KMeansJob(ks=(k,), init=seeds, restarts=1, max_iter=MAX_ITER, tol=0.0, random=random)
    with running_on("auto", plane.X, plane.X.size * k * TYPICAL_ITERATIONS) as xp:
        source = ArraySource(move(plane.X, xp))
        run = _record(source, job)
        drawn = to_host(some_rows(plane.X, _MOST_DOTS, random))
        places = plane.of_rows(drawn)
        paths = plane.of_points(run.centres)

        all_axes = _panels_for(len(run.centres), axes)
        shown = _steps_to_show(len(run.centres), len(all_axes))
        for ax, step in zip(all_axes, shown, strict=False):
            labels = to_host(assign(source, run.centres[step]))
            withinss = objective(source, run.centres[step])
            draw_dots(ax, places, colours(labels[drawn]))
            _draw_centres(ax, paths[: step + 1])
            plane.name_axes(ax)
            ax.set_title(f"{run.caption(step)}\nWithinSS {withinss:,.5g}", fontsize=10)
    for ax in all_axes[len(shown) :]:
        ax.set_visible(False)
    return all_axes


def _checked_init(init: str | ArrayLike, k: int, shape: tuple[int, ...]) -> str | Array:
    """A method of seeding, or the seeds of one run: (1, k, d)."""
    n, d = shape
    if k > n:
        raise ValueError(f"Cannot make {k:,} clusters from {n:,} rows.")
    if isinstance(init, str):
        return check_choice("init", init, ("k-means++", "random"))
    seeds = to_host(as_rows(init, "init")).astype(np.float64)
    if seeds.shape != (k, d):
        raise ValueError(f"init must have the shape {(k, d)}; got {seeds.shape}.")
    return seeds[None]


def _record(source: ArraySource, job: KMeansJob) -> _Run:
    centres = []
    rows_moved = []

    def watch(step: Snapshot) -> None:
        centres.append(to_host(step.centres[0]).copy())
        rows_moved.append(int(step.moved[0]))

    (result,) = fit(source, job, watch)
    return _Run(np.array(centres), rows_moved, result.best.converged)


def _panels_for(n_steps: int, given: Axes | SeveralAxes | None) -> Array:
    rows, columns = (1, n_steps) if n_steps <= _MOST_IN_A_ROW else (2, 3)
    return panels(given, rows, columns, inches=(3.7, 3.3))


def _steps_to_show(n_steps: int, n_panels: int) -> list[int]:
    """The first and the last, and between them mostly early ones, where most happens."""
    last = n_steps - 1
    if n_steps <= n_panels:
        return list(range(n_steps))
    if n_panels == 1:
        return [last]
    # Spaced from the last step down, so that a single one is the last.
    spaced = np.rint(np.geomspace(last, 1, n_panels - 1)[::-1]).astype(int)
    without_repeats = np.maximum(spaced, np.arange(1, n_panels))
    return [0, *without_repeats.tolist()]


def _draw_centres(ax: Axes, paths: Array) -> None:
    """Each centre's path (steps, k, 2), with a cross at its end."""
    k = paths.shape[1]
    ax.plot(paths[..., 0], paths[..., 1], color=INK, linewidth=1, marker=".", markersize=3)
    xs, ys = paths[-1].T
    area = 130 if k <= 12 else 50
    fills = colours(np.arange(k))
    ax.scatter(xs, ys, s=area, c=fills, marker="X", edgecolors=INK, linewidths=1.2, zorder=3)

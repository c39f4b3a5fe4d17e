"""Finding the segments: the number of them, their centres, and the evidence for both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.backend.choice import running_on
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.fit import MAX_ITER, Fit, Job, fit
from gpuclust.segmentation.options import Options
from gpuclust.selection.reference import explained_by_chance, shuffled, uniform
from gpuclust.selection.stability import stability
from gpuclust.selection.sweep import explained, some_rows, sweep

LEAST_GAIN = 0.05
STABLE = 0.75
SAMPLE_ROWS = 20_000
RESAMPLES = 20
COPIES = 5

_MARGIN = 0.05  # of TotalSS, by which the table must beat a reference
_TREE_ROWS = 5000
_RESTARTS = 3  # each is refined

Reason = Literal["given", "rule", "steadiest", "no structure", "too small"]


@dataclass(frozen=True)
class Candidate:
    """What one number of segments gave.

    Attributes:
        explained: BetweenSS / TotalSS.
        gain: What that adds to the figure for one segment fewer.
        shuffled: The same figure for copies whose columns were shuffled, on average.
        smallest: The share of the rows in the smallest segment.
        stability: Each segment's mean Jaccard index under resampling.
        linked: Whether the segments beat the shuffled copies.
        clumped: Whether they beat an even spread of rows. A shuffle keeps the groups that lie
            along one column, so it cannot show them.
    """

    k: int
    explained: float
    gain: float
    shuffled: float
    smallest: float
    stability: np.ndarray
    linked: bool
    clumped: bool

    @property
    def has_structure(self) -> bool:
        return self.linked or self.clumped

    @property
    def gains_enough(self) -> bool:
        """Tight groups leave few points to gain, so halving what was left counts too."""
        return self.gain >= min(LEAST_GAIN, 1 - self.explained)


@dataclass(frozen=True)
class Choice:
    """The centres and their stability, largest segment first, and how their number was chosen."""

    centres: np.ndarray
    stability: np.ndarray
    candidates: list[Candidate]
    reason: Reason
    judged: Candidate | None  # the chosen one or, with one segment, the best that was tried


def choose_segments(points: np.ndarray, widths: Sequence[int], options: Options) -> Choice:
    """Compare the numbers of segments on a sample, then fit the chosen one to every row."""
    random = np.random.RandomState(options.seed)
    # Rows are taken in an order of their own, so that sorting the file changes nothing.
    order = np.argsort(np.einsum("ij,j", points, random.random_sample(points.shape[1])))
    sample = points[order[some_rows(points, SAMPLE_ROWS, random)]]
    del order
    ks = _numbers_to_try(sample, options)
    with running_on("auto", points, points.size * MAX_ITER) as xp:
        rows = move(sample, xp)
        fits = _fits(rows, ks, random, options.seed_from) if ks else []
        candidates = _candidates(rows, fits, widths, random) if ks else []
        k, reason, judged = _decide(candidates, options)
        if k == 1 or judged is None:
            centre = points.mean(axis=0, keepdims=True, dtype=np.float64).astype(np.float32)
            return Choice(centre, np.ones(1), candidates, reason, judged)
        best = fits[k - 2]
        if len(sample) < len(points):
            (best,) = _from_seeds(move(points, xp), [k], to_host(best.best.centres)[None], random)
        by_size = np.argsort(-to_host(best.best.sums.counts[0]), kind="stable")
        centres = to_host(best.best.centres).astype(np.float32)[by_size]
    return Choice(centres, judged.stability[by_size], candidates, reason, judged)


def _numbers_to_try(sample: np.ndarray, options: Options) -> list[int]:
    most = min(len(np.unique(sample, axis=0)), len(sample) // 2)
    if (least := options.k or options.min_k) > most:
        raise ValueError(
            f"Cannot make {least} segments: these rows are too few or too much alike for more than "
            f"{most}."
        )
    return list(range(2, min(max(options.max_k, least), most) + 1))


def _fits(rows: Array, ks: list[int], random: np.random.RandomState, tree: str | None) -> list[Fit]:
    if tree is None:
        return sweep(rows, ks, random, _RESTARTS)
    from gpuclust.hierarchy.cut import cut_tree
    from gpuclust.hierarchy.linkage import linkage

    leaves = to_host(rows[some_rows(rows, _TREE_ROWS, random)])
    cuts = cut_tree(linkage(leaves, tree), n_clusters=ks)
    seeds = np.zeros((len(ks), ks[-1], rows.shape[1]))
    for run, k in enumerate(ks):
        seeds[run, :k] = [leaves[cuts[:, run] == label].mean(axis=0) for label in range(k)]
    return _from_seeds(rows, ks, seeds, random)


def _from_seeds(
    rows: Array, ks: list[int], seeds: np.ndarray, random: np.random.RandomState
) -> list[Fit]:
    return fit(ArraySource(rows), Job(tuple(ks), seeds, 1, MAX_ITER, 0.0, random))


def _candidates(
    rows: Array, fits: list[Fit], widths: Sequence[int], random: np.random.RandomState
) -> list[Candidate]:
    ks, real = [len(result.best.centres) for result in fits], explained(fits)
    chance: Callable[..., np.ndarray] = partial(explained_by_chance, rows, ks, random)
    features = np.repeat(range(len(widths)), widths).tolist()
    shuffles = chance(partial(shuffled, groups=features), COPIES)
    # The copies get quicker fits than the sweep's, so the table gets the same for the comparison.
    alike = chance(lambda X: lambda _: X, 2).mean(axis=0)
    linked = _beats(alike, shuffles)
    # Any column of 0 and 1 beats an even spread, so that test is for numbers alone.
    clumped = _beats(alike, chance(uniform, COPIES)) & (max(widths) == 1)
    steady, gains = stability(rows, fits, random, RESAMPLES), np.diff(real, prepend=0)
    return [
        Candidate(
            k=k,
            explained=float(real[i]),
            gain=float(gains[i]),
            shuffled=float(shuffles[:, i].mean()),
            smallest=float(to_host(fits[i].best.sums.counts[0]).min()) / len(rows),
            stability=steady[i],
            linked=bool(linked[i]),
            clumped=bool(clumped[i]),
        )
        for i, k in enumerate(ks)
    ]


def _beats(real: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Many columns keep every figure low, and many segments keep it high: the margin shrinks."""
    usual = copies.mean(axis=0)
    margin = np.minimum(_MARGIN, np.minimum(usual, 1 - usual) / 3)
    return real - usual > np.maximum(margin, 3 * copies.std(axis=0, ddof=1)) + 1e-9


def _decide(candidates: list[Candidate], options: Options) -> tuple[int, Reason, Candidate | None]:
    best_tried = max(candidates, key=lambda c: c.explained - c.shuffled, default=None)
    if options.k is not None or options.max_k == 1:
        k = options.k or 1
        return k, "given", candidates[k - 2] if k > 1 else best_tried
    large = [c for c in candidates if c.smallest >= options.min_share and c.k >= options.min_k]
    if options.min_k > 1 and not large:
        raise ValueError(
            f"No way to make {options.min_k} to {options.max_k} segments gives each of them "
            f"{options.min_share:.0%} of the rows. Lower --min-k or --min-share."
        )
    real = [c for c in large if c.has_structure] or (large if options.min_k > 1 else [])
    if not real:
        found = any(c.has_structure for c in candidates)
        return 1, "too small" if found else "no structure", best_tried
    if good := [c for c in real if c.gains_enough and c.stability.min() >= STABLE]:
        return good[-1].k, "rule", good[-1]
    steadiest = max(real, key=lambda c: round(c.stability.min(), 2))
    return steadiest.k, "steadiest", steadiest

"""`choose_k`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from gpuclust.backend.arrays import Array, like, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_count, config
from gpuclust.data.checks import as_rows, is_sparse
from gpuclust.data.opening import opened, recognised
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.kmeans.fit import Fit
from gpuclust.scores.labelling import as_random
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.choice import Choice
from gpuclust.selection.elbows import SHARP, elbow_strengths
from gpuclust.selection.gap import gap_statistic
from gpuclust.selection.levels import Level, Method, Scores, by_cutting, by_kmeans, scores_of
from gpuclust.selection.structure import MOST_ROWS
from gpuclust.selection.verdict import outlying, recommend, trial

RESTARTS = 3  # each is a default fit, which already leaves most poor minima
_FIRST_END, _LAST_END = 10, 80
_LOOKAHEAD = 2  # values of k fitted past the end, so that the last one can show an elbow
_SMALL_CLUSTER = 20  # rows
_MOST_EXAMINED, _EXAMINED_CELLS = 100_000, 1 << 24  # rows, of a source that is not in memory
_TYPICAL_WORK = 2000  # centres times iterations in one restart of a sweep


@beside_the_data
def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    tree: Any = None,
    n_init: int = RESTARTS,
    gap: bool = False,
    sample_size: int | None = 5000,
    refit: bool = True,
    random_state: Any = 0,
    backend: str = "auto",
) -> Choice:
    """Compare numbers of clusters, and recommend one: 1 if the rows show no structure.

    Parameters
    ----------
    X : array of shape (n, d)
        Or any other dense input of `KMeans`: see `Choice.rows_examined`.
    ks : iterable of int, optional
        By default 1 to 10, doubled up to 80 while the evidence points past the end.
    tree : linkage matrix of the rows of X, optional
        Score its cuts in place of K-means.
    n_init : int
        Restarts of K-means for each k.
    gap : bool
        Add the gap statistic, which repeats the sweep on 20 tables of the size of X.
    sample_size : int or None
        With more rows than this, the silhouettes are sampled. None keeps them exact.
    refit : bool
        False leaves `best_model` None if all rows were examined, and so spares the import of
        scikit-learn.
    random_state : int, numpy.random.RandomState or None
    backend : {"auto", "numpy", "cupy"}

    Returns
    -------
    Choice
        It prints as a table, with the reason for `best_k`.
    """
    X, random, n_init = recognised(X), as_random(random_state), check_count("n_init", n_init)
    if gap and tree is not None:
        raise ValueError("The gap statistic is for K-means, not for the cuts of a tree.")
    if is_sparse(X):
        as_rows(X)  # refuses it: the scores and the reference data are dense
    with (
        opened(X, None, backend, n_init * _TYPICAL_WORK, whole=tree is not None) as (source, _),
        config(backend="numpy" if source.xp is np else "cupy"),
    ):
        n, seed = source.shape[0], random.randint(2**31)
        asked, data = _checked_ks(ks, n), _examined(source, seed, all_rows=tree is not None)
        if sample_size is not None and check_count("sample_size", sample_size) >= len(data):
            sample_size = None
        whole = source if len(data) < n else None
        method = by_kmeans(data, n_init, random, whole) if tree is None else by_cutting(data, tree)
        search = _Search(
            data, n, method, partial(scores_of, data, n, sample_size=sample_size, seed=seed)
        )
        best, reason = search.decide(asked, random)
        scored = [level for level in search.levels if level.k in search.scores]
        within = np.array([level.within for level in scored])
        gaps = _gaps(data, scored, len(data) < n, random) if gap else (None, None)
        labelled = not refit and len(data) == n  # the sweep labels only the rows that it examined
        model = None if best.fit is None or labelled else _model(X, source, best.fit, backend)
    scores = np.array(list(search.scores.values())).T
    return Choice(
        ks=np.array(list(search.scores)),
        withinss=within,
        betweenss=np.maximum(best.total - within, 0),
        totss=best.total,
        **dict(zip(Scores._fields, scores, strict=True)),
        gap=gaps[0],
        gap_error=gaps[1],
        sample_size=sample_size or (len(data) if len(data) < n else None),
        best_k=best.k,
        reason=reason,
        labels=like(best.labels, X) if model is None else model.labels_,
        best_model=model,
        rows_examined=len(data) if len(data) < n else None,
    )


def _examined(source: RowSource, seed: int, all_rows: bool) -> Array:
    """The rows as one array; but only a sample of a large source that is not one already."""
    n, d = source.shape
    if isinstance(source, ArraySource):
        return source.X.astype(source.dtype, copy=False)
    source.extent.check_power(2)
    most = n if all_rows else min(_MOST_EXAMINED, max(_EXAMINED_CELLS // d, MOST_ROWS))
    return source.take(np.sort(np.random.default_rng(seed).choice(n, min(n, most), replace=False)))


def _gaps(X: Array, levels: list[Level], sampled: bool, random: np.random.RandomState) -> Any:
    within = [
        float(sum_of_squares(X, at.labels).within.sum()) if sampled else at.within for at in levels
    ]
    return gap_statistic(X, [level.k for level in levels], np.array(within), random)


def _model(X: Any, source: RowSource, result: Fit, backend: str) -> Any:
    """A `KMeans` that starts where the sweep ended, and so stays there."""
    from gpuclust.estimators.kmeans import fitted_from  # only this needs scikit-learn

    return fitted_from(to_host(result.best.centres), X, source, backend)


def _checked_ks(ks: Iterable[int] | None, n: int) -> list[int] | None:
    if ks is None:
        return None
    if not isinstance(ks, Iterable):
        raise ValueError(f"ks must list the numbers of clusters, as range(1, 11) does; got {ks!r}.")
    found = set()
    for k in ks:
        if check_count("Each of ks", k) > n:
            raise ValueError(f"Cannot make {k:,} clusters from {n:,} rows.")
        found.add(int(k))
    if not found:
        raise ValueError("ks is empty.")
    return sorted(found)


@dataclass
class _Search:
    """The levels so far. Those without scores are neighbours, there only to show the elbows."""

    X: Array  # all rows, or a sample
    n: int
    method: Method
    score: Callable[[Level], Scores]
    levels: list[Level] = field(default_factory=list)
    scores: dict[int, Scores] = field(default_factory=dict)

    def decide(self, asked: list[int] | None, random: np.random.RandomState) -> tuple[Level, str]:
        most = max(len(self.X) // 2, 1)
        self._add(asked or list(range(1, min(_FIRST_END, most) + 1)))
        while further := self._points_further(random):
            end = max(self.scores)
            if asked or end >= min(_LAST_END, most):
                break
            self._add(list(range(end + 1, min(2 * end, most) + 1)))
        best, reason = recommend(self.X, self.levels, self._strengths(), random)
        if further:
            reason += f" The scores still improve at k={max(self.scores)}: try larger ks too."
        return best, reason

    def _add(self, ks: list[int]) -> None:
        wanted = {1, ks[0] - 1, *ks, *range(ks[-1], ks[-1] + _LOOKAHEAD + 1)}
        done = self.levels[-1].k if self.levels else 0
        if new := sorted(k for k in wanted if done < k <= len(self.X)):
            self.levels += self.method(new, self.levels)
        self.scores |= {level.k: self.score(level) for level in self.levels if level.k in ks}

    def _strengths(self) -> np.ndarray:
        ks, within = map(np.array, zip(*((at.k, at.within) for at in self.levels), strict=True))
        return elbow_strengths(ks, within, self.n) * np.isin(ks, list(self.scores))

    def _points_further(self, random: np.random.RandomState) -> bool:
        """Whether a score peaks near the end, past any sharp elbow, where there is structure."""
        last = next(level for level in self.levels if level.k == max(self.scores))
        if not last.within or outlying(last)[1] < 2:
            return False
        ks, strengths = np.array(list(self.scores)), self._strengths()
        silhouette, ratio, _ = ks[np.nan_to_num(list(self.scores.values()), nan=-1).argmax(axis=0)]
        elbow = self.levels[strengths.argmax()]
        if strengths.max() >= SHARP and outlying(elbow)[1] > 1:
            peak = silhouette if silhouette > elbow.k else 0
        else:  # the variance ratio rises by itself once clusters are small
            peak = max(silhouette, ratio if len(self.X) > _SMALL_CLUSTER * last.k else 0)
        return peak > 0.8 * last.k and trial(self.X, last, True, random).passed

"""`choose_k`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, cast, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_count, config
from gpuclust.data.checks import as_rows, is_sparse
from gpuclust.data.inputs import Input, RowsLike, open_input
from gpuclust.data.sources import ArraySource, RowSource
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.fitter import Seed
from gpuclust.models.kmeans import KMeansFitter
from gpuclust.scores.labelling import as_random
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.candidates import (
    Candidate,
    CandidateMaker,
    ExaminedRows,
    KMeansCandidates,
    TreeCandidates,
    scores_of,
)
from gpuclust.selection.choice import Choice
from gpuclust.selection.gap import Gap, gap_statistic
from gpuclust.selection.recommendation import Recommendation
from gpuclust.selection.reference import MOST_REFERENCE_ROWS
from gpuclust.selection.search import Search

RESTARTS = 3  # each is a default fit, which already leaves most poor minima
_SAMPLE_SIZE = 5000
_TYPICAL_COMPARISONS = 2000  # of a row with a centre, in one restart of a sweep

# Limits on the sample of a source that is not in memory.
_MOST_EXAMINED = 100_000  # rows
_EXAMINED_CELLS = 1 << 24


@beside_the_data
def choose_k(
    X: RowsLike,
    ks: Iterable[int] | None = None,
    *,
    tree: ArrayLike | None = None,
    n_init: int = RESTARTS,
    gap: bool = False,
    sample_size: int | None = _SAMPLE_SIZE,
    refit: bool = True,
    random_state: Seed = 0,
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
        The same number gives the same result.
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Returns
    -------
    Choice
        The evidence for each k, and the recommendation. It prints as a table, with the reason
        for `best_k`.

    See Also
    --------
    KMeans : Fit one number of clusters.
    plot.elbow : Draw the result.

    Examples
    --------
    >>> import numpy as np
    >>> import gpuclust
    >>> noise = np.random.default_rng(0).normal(size=(120, 2))
    >>> groups = np.repeat([[0, 0], [12, 0], [6, 11]], 40, axis=0)
    >>> gpuclust.choose_k(groups + noise).best_k
    3
    >>> gpuclust.choose_k(noise).best_k
    1
    """
    random = as_random(random_state)
    chooser = Chooser(
        ks=ks, tree=tree, n_init=n_init, gap=gap, sample_size=sample_size, backend=backend
    )
    with chooser.opened(X) as rows:
        choice, refitted = chooser.choose(rows, random, refit)
        if refitted is None:
            return choice
        from gpuclust.estimators.wrapping import seeded_estimator  # this needs scikit-learn

        estimator = seeded_estimator(refitted.model, refitted.seeds, rows, backend)
    return replace(choice, best_model=estimator)


class Refitted(NamedTuple):
    """The model at the best k, and its seeds: the sweep's centres, from which it does not move."""

    model: FittedKMeans
    seeds: Array


@dataclass(frozen=True, kw_only=True)
class Chooser:
    """The options of `choose_k`, and all its work but making an estimator, for `best_model`.

    The commands use it directly, and so need no scikit-learn.
    """

    ks: Iterable[int] | None = None
    tree: ArrayLike | None = None
    n_init: int = RESTARTS
    gap: bool = False
    sample_size: int | None = _SAMPLE_SIZE
    backend: str = "auto"

    def __post_init__(self) -> None:
        check_count("n_init", self.n_init)
        if self.gap and self.tree is not None:
            raise ValueError("The gap statistic is for K-means, not for the cuts of a tree.")

    @contextmanager
    def opened(self, X: RowsLike) -> Iterator[Input]:
        """Open X, and keep the many small jobs that follow on the backend chosen for it."""
        if is_sparse(X):
            as_rows(X)  # refuses it: the scores and the reference data are dense
        comparisons = int(self.n_init) * _TYPICAL_COMPARISONS
        with (
            open_input(X, self.backend, comparisons, one_array=self.tree is not None) as rows,
            config(backend="numpy" if rows.source.xp is np else "cupy"),
        ):
            yield rows

    def choose(
        self, rows: Input, random: RandomState, refit: bool
    ) -> tuple[Choice, Refitted | None]:
        """The choice with no `best_model`, and the fit at the best k if one was made."""
        sampling_seed = random.randint(2**31)
        ks = _checked_ks(self.ks, rows.source.shape[0])
        examined = _examined(rows.source, sampling_seed, all_rows=self.tree is not None)
        sample_size = self._silhouette_rows(examined)
        score = partial(scores_of, examined=examined, sample_size=sample_size, seed=sampling_seed)
        search = Search(examined, self._maker(examined, random), score, random)
        recommendation = search.run(ks)
        gap = _gap(examined, search.reported, random) if self.gap else None

        best = recommendation.best
        refitted = None
        # The sweep labels only the rows that it examined, so after a sample there must be a refit.
        if best.fit is not None and (refit or examined.is_sample):
            seeds = to_host(best.fit.best.centres)
            fitter = KMeansFitter(n_clusters=best.k, init=seeds, n_init=1)
            refitted = Refitted(fitter.fit(rows, random), seeds)
        labels = rows.like(best.labels) if refitted is None else refitted.model.labels
        assert labels is not None
        return self._record(search, recommendation, examined, gap, labels), refitted

    def _maker(self, examined: ExaminedRows, random: RandomState) -> CandidateMaker:
        if self.tree is None:
            return KMeansCandidates(examined, int(self.n_init), random)
        return TreeCandidates(examined.X, self.tree)

    def _silhouette_rows(self, examined: ExaminedRows) -> int | None:
        """How many of the examined rows a silhouette samples, or None for all."""
        if self.sample_size is None:
            return None
        size = check_count("sample_size", self.sample_size)
        return size if size < len(examined.X) else None

    def _record(
        self,
        search: Search,
        recommendation: Recommendation,
        examined: ExaminedRows,
        gap: Gap | None,
        labels: Array,
    ) -> Choice:
        within = np.array([candidate.within for candidate in search.reported])
        scores = search.scores.values()
        rows_examined = len(examined.X) if examined.is_sample else None
        return Choice(
            ks=np.array(list(search.scores)),
            withinss=within,
            betweenss=np.maximum(recommendation.best.total - within, 0),
            totss=recommendation.best.total,
            silhouette=np.array([score.silhouette for score in scores]),
            calinski_harabasz=np.array([score.calinski_harabasz for score in scores]),
            davies_bouldin=np.array([score.davies_bouldin for score in scores]),
            gap=None if gap is None else gap.statistic,
            gap_error=None if gap is None else gap.error,
            sample_size=self._silhouette_rows(examined) or rows_examined,
            best_k=recommendation.best.k,
            reason=recommendation.reason,
            labels=labels,
            best_model=None,
            rows_examined=rows_examined,
        )


def _checked_ks(ks: Iterable[int] | None, n: int) -> list[int] | None:
    """The distinct ks in rising order."""
    if ks is None:
        return None
    if not isinstance(ks, Iterable):
        raise ValueError(f"ks must list the numbers of clusters, as range(1, 11) does; got {ks!r}.")
    found = set()
    for k in ks:  # one at a time, so that a vast range is refused before it is stored
        if check_count("Each of ks", k) > n:
            raise ValueError(f"Cannot make {k:,} clusters from {n:,} rows.")
        found.add(int(k))
    if not found:
        raise ValueError("ks is empty.")
    return sorted(found)


def _examined(source: RowSource, seed: int, all_rows: bool) -> ExaminedRows:
    """All rows as one array; or a sample, if the source is large and is not an array."""
    if isinstance(source, ArraySource):
        return ExaminedRows(cast(source.X, source.dtype), source)
    source.extent.check_power(2)  # a bad cell outside the sample must be refused too
    n, d = source.shape
    size = n
    if not all_rows:
        affordable = max(_EXAMINED_CELLS // d, MOST_REFERENCE_ROWS)
        size = min(n, _MOST_EXAMINED, affordable)
    drawn = np.random.default_rng(seed).choice(n, size, replace=False)
    return ExaminedRows(source.take(np.sort(drawn)), source)


def _gap(examined: ExaminedRows, candidates: list[Candidate], random: RandomState) -> Gap:
    """The gap statistic of the examined rows, which set the size of its reference tables."""
    if examined.is_sample:
        squares = [sum_of_squares(examined.X, candidate.labels) for candidate in candidates]
        within = [float(of_sample.within.sum()) for of_sample in squares]
    else:
        within = [candidate.within for candidate in candidates]
    ks = [candidate.k for candidate in candidates]
    return gap_statistic(examined.X, ks, np.array(within), random)

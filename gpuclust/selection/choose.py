"""`choose_k`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.backend.settings import check_choice, check_count, config
from gpuclust.data.checks import is_sparse
from gpuclust.data.inputs import Input, RowsLike, open_input
from gpuclust.kmeans.geometry import METRICS_WITH_MEANS
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.fitter import Seed
from gpuclust.models.kmeans import KMeansFitter
from gpuclust.scores.labelling import as_random
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.candidates import CandidateMaker, KMeansCandidates, TreeCandidates
from gpuclust.selection.choice import Choice
from gpuclust.selection.evidence.sketch import Sketch
from gpuclust.selection.examined import ExaminedRows, examine
from gpuclust.selection.gap import Gap, gap_statistic
from gpuclust.selection.recommendation import Entry, Recommendation
from gpuclust.selection.scoring import Scorer
from gpuclust.selection.search import Search

RESTARTS = 1  # a default fit already leaves most poor minima
_SAMPLE_SIZE = 5000
_TYPICAL_COMPARISONS = 6000  # of a row with a centre, in one restart of a sweep


@beside_the_data
def choose_k(
    X: RowsLike,
    ks: Iterable[int] | None = None,
    *,
    metric: str = "euclidean",
    tree: ArrayLike | None = None,
    n_init: int = RESTARTS,
    gap: bool = False,
    sample_size: int | None = _SAMPLE_SIZE,
    refit: bool = True,
    random_state: Seed = 0,
    backend: str = "auto",
) -> Choice:
    """Compare numbers of clusters, recommend one, and weigh the evidence for groups.

    Parameters
    ----------
    X : array of shape (n, d)
        Or any other input of `KMeans`, such as sparse rows: see `Choice.rows_examined`.
    ks : iterable of int, optional
        By default 1 to 10, and where the rows show finer structure, a few larger ks that close in
        on the best.
    metric : {"euclidean", "cosine", "correlation"}
        As for `KMeans`. Under cosine, the sums of squares are of the rows scaled to unit length,
        and under correlation of the rows less their means, scaled likewise.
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
        The scores for each k, the recommended `best_k`, and the strength of the `evidence` for
        groups. It prints as a table, with the reason.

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
    >>> choice = gpuclust.choose_k(groups + noise)
    >>> choice.best_k, choice.evidence
    (3, 'clear')
    >>> choice = gpuclust.choose_k(noise)
    >>> choice.best_k, choice.evidence
    (1, 'none')
    """
    random = as_random(random_state)
    chooser = Chooser(
        ks=ks,
        metric=metric,
        tree=tree,
        n_init=n_init,
        gap=gap,
        sample_size=sample_size,
        backend=backend,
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
    metric: str = "euclidean"
    tree: ArrayLike | None = None
    n_init: int = RESTARTS
    gap: bool = False
    sample_size: int | None = _SAMPLE_SIZE
    backend: str = "auto"

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS_WITH_MEANS)
        check_count("n_init", self.n_init)
        if self.sample_size is not None:
            check_count("sample_size", self.sample_size)
        if self.gap and self.tree is not None:
            raise ValueError("The gap statistic is for K-means, not for the cuts of a tree.")

    @contextmanager
    def opened(self, X: RowsLike) -> Iterator[Input]:
        """Open X, and keep the many small jobs that follow on the backend chosen for it."""
        if self.gap and (is_sparse(X) or self.metric != "euclidean"):
            raise ValueError("The gap statistic is for dense rows and the Euclidean metric.")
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
        # The fits get their own stream, so that they do not depend on how the rows are sampled.
        fitting = RandomState(random.randint(2**31))
        examined = examine(rows.source, self.metric, random, all_rows=self.tree is not None)
        n = len(examined.X)
        ks = _checked_ks(self.ks, rows.source.shape[0] if examined.is_sample else n)
        scorer = Scorer(examined, int(self.sample_size or n), random)
        search = Search(
            self._maker(examined, fitting), scorer, Sketch(examined.X, random), n, random
        )
        recommendation = search.anywhere() if ks is None else search.among(ks)
        table = search.table
        gap = _gap(examined, table, random) if self.gap else None

        best = recommendation.best
        refitted = None
        # The sweep's labels are only of the examined rows, so if some were not there is a refit.
        if best.fit is not None and (refit or n < rows.source.shape[0]):
            seeds = to_host(best.fit.best.centres)
            fitter = KMeansFitter(n_clusters=best.k, metric=self.metric, init=seeds, n_init=1)
            refitted = Refitted(fitter.fit(rows, random), seeds)
        labels = rows.like(best.labels) if refitted is None else refitted.model.labels
        assert labels is not None
        return self._record(table, recommendation, examined, gap, labels), refitted

    def _maker(self, examined: ExaminedRows, random: RandomState) -> CandidateMaker:
        if self.tree is None:
            return KMeansCandidates(examined, int(self.n_init), random)
        return TreeCandidates(examined, self.tree)

    def _record(
        self,
        table: list[Entry],
        recommendation: Recommendation,
        examined: ExaminedRows,
        gap: Gap | None,
        labels: Array,
    ) -> Choice:
        within = np.array([entry.candidate.within for entry in table])
        rows_examined = len(examined.X) if examined.is_sample else None
        is_sampled = self.sample_size is not None and self.sample_size < len(examined.X)
        return Choice(
            ks=np.array([entry.k for entry in table]),
            withinss=within,
            betweenss=np.maximum(recommendation.best.total - within, 0),
            totss=recommendation.best.total,
            silhouette=np.array([entry.scores.silhouette for entry in table]),
            elbow=np.array([entry.elbow for entry in table]),
            score=np.array([entry.score for entry in table]),
            calinski_harabasz=np.array([entry.scores.calinski_harabasz for entry in table]),
            davies_bouldin=np.array([entry.scores.davies_bouldin for entry in table]),
            gap=None if gap is None else gap.statistic,
            gap_error=None if gap is None else gap.error,
            sample_size=self.sample_size if is_sampled else rows_examined,
            best_k=recommendation.best.k,
            evidence=recommendation.evidence,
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


def _gap(examined: ExaminedRows, table: list[Entry], random: RandomState) -> Gap:
    """The gap statistic of the examined rows, which set the size of its reference tables."""
    X = examined.X
    if examined.is_sample:
        squares = [sum_of_squares(X, entry.candidate.labels) for entry in table]
        within = [float(of_sample.within.sum()) for of_sample in squares]
    else:
        within = [entry.candidate.within for entry in table]
    return gap_statistic(X, [entry.k for entry in table], np.array(within), random)

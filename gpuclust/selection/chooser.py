"""The work of `choose_k`, which the commands share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, UserArray, like, to_host
from gpuclust.backend.settings import check_count, config
from gpuclust.data.checks import is_sparse
from gpuclust.data.inputs import Input, RowsLike, open_input
from gpuclust.data.sampling import row_numbers
from gpuclust.formulas.metrics import MetricLike, scipy_name
from gpuclust.kmeans.geometry import GEOMETRIES, METRICS_WITH_MEANS
from gpuclust.medoids.fit import opened
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.kmeans import KMeansFitter
from gpuclust.models.medoids import FittedKMedoids, KMedoidsFitter
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.by_medoids import CutCandidates, MedoidCandidates, silhouette_of
from gpuclust.selection.candidates import CandidateMaker, KMeansCandidates, TreeCandidates, cuts_of
from gpuclust.selection.choice import Choice
from gpuclust.selection.coordinates import Coordinates, coordinates_of
from gpuclust.selection.examined import ExaminedRows, examine
from gpuclust.selection.gap import Gap, gap_statistic
from gpuclust.selection.recommendation import Entry, Recommendation
from gpuclust.selection.scoring import Scorer
from gpuclust.selection.search import Search

RESTARTS = 1  # a default fit already leaves most poor minima
SAMPLE_SIZE = 5000
_TYPICAL_COMPARISONS = 6000  # of a row with a centre, in one restart of a sweep
_GAP_LIMITS = "The gap statistic is for dense rows and the Euclidean metric."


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
    metric: MetricLike = "euclidean"
    metric_params: Mapping[str, object] | None = None
    tree: ArrayLike | None = None
    n_init: int = RESTARTS
    gap: bool = False
    sample_size: int | None = SAMPLE_SIZE
    backend: str = "auto"

    def __post_init__(self) -> None:
        check_count("n_init", self.n_init)
        if self.sample_size is not None:
            check_count("sample_size", self.sample_size)
        if self.gap and self.tree is not None:
            raise ValueError("The gap statistic is for K-means, not for the cuts of a tree.")
        if self.gap and (self.needs_medoids or self._name != "euclidean"):
            raise ValueError(_GAP_LIMITS)

    @property
    def needs_medoids(self) -> bool:
        """Whether `choose_by_medoids` serves, in place of `opened` and `choose`."""
        with_centres = GEOMETRIES if self.tree is None else METRICS_WITH_MEANS
        is_named = isinstance(self.metric, str)
        return bool(self.metric_params) or not is_named or self._name not in with_centres

    @property
    def _name(self) -> str:
        return str(scipy_name(self.metric))

    @contextmanager
    def opened(self, X: RowsLike) -> Iterator[Input]:
        """Open X, and keep the many small jobs that follow on the backend chosen for it."""
        if self.gap and is_sparse(X):
            raise ValueError(_GAP_LIMITS)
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
        examined = examine(rows.source, self._name, random, all_rows=self.tree is not None)
        n = len(examined.X)
        ks = _checked_ks(self.ks, rows.source.shape[0] if examined.is_sample else n)
        scorer = Scorer(examined, int(self.sample_size or n), random)
        search = Search(self._maker(examined, fitting), scorer, Coordinates(examined.X), random)
        recommendation = search.anywhere() if ks is None else search.among(ks)
        gap = _gap(examined, search.table, random) if self.gap else None

        best = recommendation.best
        refitted = None
        # The sweep's labels are only of the examined rows, so if some were not there is a refit.
        if best.fit is not None and (refit or n < rows.source.shape[0]):
            seeds = to_host(best.fit.best.centres)
            fitter = KMeansFitter(n_clusters=best.k, metric=self._name, init=seeds, n_init=1)
            refitted = Refitted(fitter.fit(rows, random), seeds)
        labels = rows.like(best.labels) if refitted is None else refitted.model.labels
        assert labels is not None

        rows_examined = n if examined.is_sample else None
        is_sampled = self.sample_size is not None and self.sample_size < n
        choice = replace(
            _choice(search, recommendation, labels, has_means=self._name in METRICS_WITH_MEANS),
            gap=None if gap is None else gap.statistic,
            gap_error=None if gap is None else gap.error,
            sample_size=self.sample_size if is_sampled else rows_examined,
            rows_examined=rows_examined,
        )
        return choice, refitted

    def choose_by_medoids(
        self, X: UserArray, random: RandomState
    ) -> tuple[Choice, FittedKMedoids | None]:
        """The choice with no `best_model`, and but for a tree the fit of all rows at the best k."""
        fitter = KMedoidsFitter(
            n_clusters=1, metric=self.metric, metric_params=self.metric_params, backend=self.backend
        )
        rows = fitter.read(X)
        n = len(rows.X)
        ks = _checked_ks(self.ks, n)
        # A k has a score only with two rows to a cluster.
        numbers = row_numbers(n, max(int(self.sample_size or n), 2 * max(ks or [1])), random)
        with opened(rows, numbers, self.backend) as distances:
            maker: CandidateMaker = MedoidCandidates(distances, int(self.n_init), random)
            if self.tree is not None:
                maker = CutCandidates(distances, self.tree, numbers, n)
            coordinates = coordinates_of(rows, numbers, distances, random)
            search = Search(maker, partial(silhouette_of, distances), coordinates, random)
            recommendation = search.anywhere() if ks is None else search.among(ks)

        best = recommendation.best
        model = None
        if best.medoids is None:
            assert self.tree is not None
            (labels,) = cuts_of(self.tree, [best.k], n)
        else:
            model = replace(fitter, n_clusters=best.k, init=numbers[best.medoids]).fit(X, random)
            labels = model.labels
        choice = _choice(search, recommendation, like(labels, X), has_means=False)
        sampled = len(numbers) if len(numbers) < n else None
        return replace(choice, sample_size=sampled, rows_examined=sampled), model

    def _maker(self, examined: ExaminedRows, random: RandomState) -> CandidateMaker:
        if self.tree is None:
            return KMeansCandidates(examined, int(self.n_init), random)
        return TreeCandidates(examined, self.tree)


def _choice(
    search: Search, recommendation: Recommendation, labels: Array, has_means: bool
) -> Choice:
    """The record, as if all rows had been examined and nothing more was asked for."""
    table = search.table
    within = np.array([entry.candidate.within for entry in table])
    undefined = np.full(len(table), np.nan)
    total = recommendation.best.total if has_means else np.nan
    return Choice(
        ks=np.array([entry.k for entry in table]),
        withinss=within if has_means else undefined,
        betweenss=np.maximum(total - within, 0),
        totss=total,
        inertia=None if has_means else within,
        total_inertia=None if has_means else search.one_cluster.within,
        silhouette=np.array([entry.scores.silhouette for entry in table]),
        elbow=np.array([entry.elbow for entry in table]),
        score=np.array([entry.score for entry in table]),
        calinski_harabasz=np.array([entry.scores.calinski_harabasz for entry in table]),
        davies_bouldin=np.array([entry.scores.davies_bouldin for entry in table]),
        gap=None,
        gap_error=None,
        sample_size=None,
        best_k=recommendation.best.k,
        evidence=recommendation.evidence,
        reason=recommendation.reason,
        labels=labels,
        best_model=None,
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

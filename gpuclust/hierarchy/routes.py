"""Choosing how to build a tree. Without ties, every route gives the same one.

============================  ======================================================================
Route                         For
============================  ======================================================================
``"prim"``                    Single linkage of few rows, or of distances that are on the host
``"chain"``                   The other linkages of few rows
``"boruvka on rows"``         Single linkage of many rows
``"boruvka on a matrix"``     Single linkage of distances that are too many for Prim, or on a GPU
``"rounds on centroids"``     Ward; average linkage of squared Euclidean or cosine distances
``"rounds on members"``       Complete and average linkage of many rows of few columns;
                              those and Ward for many sparse rows
``"rounds on a matrix"``      Those otherwise, if it fits; weighted; given distances
============================  ======================================================================

Prim and the chain are sequential: they make one merge at a time, in a loop on the host.
Borůvka and the rounds make many at once, on either device. From rows they keep no matrix, and
search for each cluster's nearest neighbours instead. A few thousand wide rows on the host are the
exception: they go the way of given distances.
"""

from math import inf
from typing import Literal, NamedTuple, TypeAlias

from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric

Route: TypeAlias = Literal[
    "prim",
    "chain",
    "boruvka on rows",
    "boruvka on a matrix",
    "rounds on centroids",
    "rounds on members",
    "rounds on a matrix",
]

SEQUENTIAL: tuple[Route, ...] = ("prim", "chain")  # one merge at a time, on a matrix on the host
SEARCHING: tuple[Route, ...] = ("boruvka on rows", "rounds on centroids", "rounds on members")

_PRIM_ROWS = 30_000  # one uninterruptible pass over this matrix takes under a second
_MEMBERS_FROM = 3000  # rows; with fewer, a matrix from the start is faster
# It also is with fewer than this many rows for each column, as searches measure some pairs again.
_ROWS_PER_COLUMN = 200
_UNSCREENED = 8  # times as many, if the first search cannot be screened in float32
_WIDE = 256  # columns
_MOST_WIDE_ROWS = 5000  # whose matrix takes 200 MB
FEW_COLUMNS = 4  # up to which bounds skip nearly all pairs, whatever the rows


class TreeJob(NamedTuple):
    """All that the choice of a route depends on."""

    n: int  # rows
    d: int  # columns, or the values that a sparse row stores
    method: Linkage
    metric: Metric | None  # None if the distances are given, and not the rows
    on_gpu: bool
    matrix_fits: bool  # whether the memory budget holds n by n distances
    chain_rows: int  # the most that a sequential route should take
    sparse: bool = False  # whether the rows are, so that their centroids would take far more room


def choose_route(job: TreeJob) -> Route:
    """The fastest route that the job allows."""
    if job.method.name == "single":
        return _single_linkage_route(job)
    if job.n <= job.chain_rows:
        return "chain"
    if job.metric is None or _is_short_and_wide(job):
        return "rounds on a matrix"
    has_centroids = job.method.ward or (job.method.averages and job.metric.linear)
    if has_centroids and not job.sparse:
        return "rounds on centroids"
    # Otherwise the members' distances do not give the linkage's.
    needs_matrix = job.method.pool is None and not job.method.ward
    # Beside sparse rows a matrix is vast, so they get one only if they are few.
    most_rows = _MEMBERS_FROM if job.sparse else rows_best_in_a_matrix(job.metric, job.d)
    if needs_matrix or (job.n < most_rows and job.matrix_fits):
        return "rounds on a matrix"
    return "rounds on members"


def rows_best_in_a_matrix(metric: Metric, d: int) -> float:
    """Below this many rows, measuring every pair once and storing it beats searching members."""
    has_costly_terms = metric.power not in (0, 1, 2)
    if has_costly_terms and not (metric.normed and d <= FEW_COLUMNS):
        return inf
    rows = _ROWS_PER_COLUMN * (metric.coordinates or d) * (1 if metric.squares else _UNSCREENED)
    return max(rows, _MEMBERS_FROM)


def _is_short_and_wide(job: TreeJob) -> bool:
    """Whether a matrix of the rows is small, and costs no more than the first of the searches."""
    is_dense_on_the_host = not (job.sparse or job.on_gpu)
    return is_dense_on_the_host and job.d >= _WIDE and job.n <= _MOST_WIDE_ROWS and job.matrix_fits


def _single_linkage_route(job: TreeJob) -> Route:
    if job.n <= job.chain_rows or _is_short_and_wide(job):
        return "prim"
    if job.metric is not None:
        return "boruvka on rows"
    if job.on_gpu or job.n > _PRIM_ROWS:
        return "boruvka on a matrix"
    return "prim"

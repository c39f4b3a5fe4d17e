"""K-means of many independent problems in one call."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, as_array, is_narrow, like, to_host
from gpuclust.backend.choice import beside_the_data, running_on
from gpuclust.backend.fallbacks import stack_level_of_user
from gpuclust.backend.settings import check_choice, check_count
from gpuclust.data.checks import as_numbers, as_weights, check_shape, is_sparse
from gpuclust.data.sources import centres_dtype
from gpuclust.kmeans.fit import MAX_ITER, TYPICAL_ITERATIONS
from gpuclust.kmeans.geometry import GEOMETRIES
from gpuclust.kmeans.seeding import rounded_seeds
from gpuclust.kmeans.stacks import Solutions, StackJob, fit_each
from gpuclust.models.fitted import warn_of_zero_rows
from gpuclust.scores.labelling import RandomStateLike, as_random


@dataclass(frozen=True, eq=False)
class BatchKMeansResult:
    """The clusterings of b problems. It unpacks as `cluster_centers, labels, inertia`.

    Every field is the same kind of array as the rows were.

    Attributes
    ----------
    cluster_centers : array of shape (b, n_clusters, d)
        In float32 for rows of float32 or 16-bit floats, and otherwise in float64.
    labels : int32 array of shape (b, n)
        Each row's nearest centre among those of its own problem.
    inertia : float64 array of shape (b,)
        Each problem's weighted sum of costs, as `KMeans.inertia_`.
    n_iter : int64 array of shape (b,)
        The iterations that each problem made.
    converged : bool array of shape (b,)
        Whether each is at a fixed point. If not, `max_iter` stopped it.

    Examples
    --------
    >>> import gpuclust
    >>> result = gpuclust.batch_kmeans([[[0], [2]], [[5], [9]]], 1)
    >>> result.inertia.tolist(), result.converged.tolist()
    ([2.0, 8.0], [True, True])
    """

    cluster_centers: Array
    labels: Array
    inertia: Array
    n_iter: Array
    converged: Array

    def __iter__(self) -> Iterator[Array]:
        return iter((self.cluster_centers, self.labels, self.inertia))


@beside_the_data
def batch_kmeans(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: str | ArrayLike = "k-means++",
    n_init: int = 1,
    max_iter: int = MAX_ITER,
    metric: str = "euclidean",
    algorithm: str = "auto",
    random_state: RandomStateLike = None,
    backend: str = "auto",
) -> BatchKMeansResult:
    """Cluster each of many independent problems by K-means, in one call.

    Each problem iterates until none of its own labels changes. From given seeds, its centres and
    labels are exactly those of `KMeans` on its rows.

    Parameters
    ----------
    X : array of shape (b, n, d)
        b problems of n rows each, from NumPy, CuPy, PyTorch or JAX. They may be 16-bit floats.
    n_clusters : int
        The number of clusters in each problem.
    sample_weight : array of shape (b, n) or (n,), optional
        A row of weight 0 has no influence, so shorter problems can be padded with such rows.
    init : {"k-means++", "random"} or array of shape (b, n_clusters, d)
        How each problem's seeds are drawn, or the seeds. One set (n_clusters, d) serves all.
    n_init : int
        The runs from drawn seeds, of which each problem keeps its own best.
    max_iter : int
        The most iterations of a run.
    metric : {"euclidean", "cosine", "correlation", "cityblock"}
        As for `KMeans`.
    algorithm : {"auto", "lloyd"}
        With "auto", runs from drawn seeds use momentum, and so reach a fixed point sooner. With
        "lloyd", and from given seeds, they make Lloyd's plain iterations.
    random_state : int or RandomState, optional
        Fixes the drawn seeds.
    backend : {"auto", "numpy", "cupy"}
        The CPU, the GPU, or whichever suits the job.

    Returns
    -------
    BatchKMeansResult
        With `cluster_centers` (b, n_clusters, d), `labels` (b, n) and `inertia` (b,), which it
        unpacks as, and with `n_iter` and `converged`.

    See Also
    --------
    KMeans : One problem, with a search for a better optimum, and a model that labels new rows.

    Examples
    --------
    >>> import gpuclust
    >>> X = [[[0], [2], [10], [12]], [[5], [50], [7], [52]]]
    >>> centres, labels, inertia = gpuclust.batch_kmeans(X, 2, init=[[0], [20]])
    >>> centres[:, :, 0].tolist()
    [[1.0, 11.0], [6.0, 51.0]]
    >>> labels.tolist()
    [[0, 0, 1, 1], [0, 1, 0, 1]]
    """
    stack = _as_stack(X)
    b, n, _ = stack.shape
    k = check_count("n_clusters", n_clusters)
    if n < k:
        raise ValueError(
            f"Too few rows in each problem: n_samples={n} should be >= n_clusters={k}."
        )
    weights, weight_scales = _as_weights(sample_weight, b, n)
    check_choice("algorithm", algorithm, ("auto", "lloyd"))
    restarts = check_count("n_init", n_init)
    if not isinstance(init, str) and restarts > 1:
        raise ValueError(f"Seeds that are given allow only one run; got n_init={restarts}.")
    job = StackJob(
        X=stack,
        weights=weights,
        k=k,
        init=_checked_init(init, stack, k),
        restarts=restarts,
        max_iter=check_count("max_iter", max_iter),
        use_momentum=algorithm == "auto" and isinstance(init, str),
        metric=check_choice("metric", metric, GEOMETRIES),
        random=as_random(random_state),
    )
    work = stack.size * k * restarts * min(job.max_iter, TYPICAL_ITERATIONS)
    with running_on(backend, stack[:1], work) as xp:
        found = fit_each(job, xp)
    warn_of_zero_rows(int(found.zero_rows.sum()), metric)
    _warn_of_empty_clusters(found, k, metric)
    inertias = found.inertias * weight_scales
    fields = found.centres, found.labels, inertias, found.iterations, found.converged
    return BatchKMeansResult(*(like(field, X) for field in fields))


def _as_stack(X: ArrayLike) -> Array:
    """X as (b, n, d). An array of numbers stays as it is, and is converted a stack at a time."""
    is_array = hasattr(X, "shape") and not is_sparse(X) and not isinstance(X, np.ma.MaskedArray)
    stack = as_array(X) if is_array else as_numbers(X, "X")
    if stack.dtype.kind not in "biuf" and not is_narrow(stack.dtype):
        stack = as_numbers(stack, "X")
    if stack.ndim != 3:
        raise ValueError(
            f"Expected a 3D array of problems by rows by columns for X, got shape {stack.shape}. "
            "Reshape it to (b, n, d), or use KMeans for one problem."
        )
    check_shape(stack.shape, batched=True)
    return stack


def _as_weights(given: ArrayLike | None, b: int, n: int) -> tuple[Array | None, Array]:
    """Host weights (b, n), and what each problem's were divided by."""
    if given is None:
        return None, np.ones(b)
    weights = to_host(as_numbers(given, "sample_weight"))
    if weights.shape not in ((), (n,), (b, n)):
        raise ValueError(
            f"sample_weight must have one value per row, shape {(b, n)} or ({n},); "
            f"got {weights.shape}."
        )
    lines = enumerate(np.broadcast_to(weights, (b, n)))
    checked = [as_weights(line, n, f"sample_weight[{problem}]") for problem, line in lines]
    scaled, scales = zip(*checked, strict=True)
    return np.array(scaled), np.array(scales)


def _checked_init(init: str | ArrayLike, stack: Array, k: int) -> str | Array:
    """The name of a seeding, or host seeds (b, k, d)."""
    if isinstance(init, str):
        return check_choice("init", init, ("k-means++", "random"))
    b, _, d = stack.shape
    seeds = to_host(as_numbers(init, "init"))
    if seeds.shape not in ((k, d), (b, k, d)):
        raise ValueError(f"init must have the shape {(b, k, d)} or {(k, d)}; got {seeds.shape}.")
    return np.broadcast_to(rounded_seeds(seeds, centres_dtype(stack.dtype)), (b, k, d)).copy()


def _warn_of_empty_clusters(found: Solutions, k: int, metric: str) -> None:
    """A run refills empty clusters, so one stays empty only when the distinct rows run out."""
    (short,) = np.nonzero(found.clusters_found < k)
    if len(short):
        what = "directions" if GEOMETRIES[metric].on_sphere else "rows"
        warnings.warn(
            f"Some clusters are empty in {len(short):,} of the {len(found.inertias):,} problems: "
            f"X[{short[0]}] has only {found.clusters_found[short[0]]} distinct {what}, and "
            f"n_clusters is {k}.",
            stacklevel=stack_level_of_user(),
        )

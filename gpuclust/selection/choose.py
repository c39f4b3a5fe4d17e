"""`choose_k`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from numpy.typing import ArrayLike

from gpuclust.backend.choice import beside_the_data
from gpuclust.data.inputs import RowsLike
from gpuclust.formulas.metrics import MetricLike
from gpuclust.models.fitter import Seed
from gpuclust.scores.labelling import as_random
from gpuclust.selection.choice import Choice
from gpuclust.selection.chooser import RESTARTS, SAMPLE_SIZE, Chooser


@beside_the_data
def choose_k(
    X: RowsLike,
    ks: Iterable[int] | None = None,
    *,
    metric: MetricLike = "euclidean",
    metric_params: Mapping[str, object] | None = None,
    tree: ArrayLike | None = None,
    n_init: int = RESTARTS,
    gap: bool = False,
    sample_size: int | None = SAMPLE_SIZE,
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
    metric : str or callable
        "euclidean", "cosine", "correlation" and "cityblock" are fitted by `KMeans`. Any other that
        `KMedoids` takes is fitted by that, and X is then whatever it takes. Under cosine, the sums
        of squares are of the rows scaled to unit length, and under correlation of the rows less
        their means, scaled likewise. The metrics after those have sums of distances instead.
    metric_params : dict, optional
        The metric's options, as for `KMedoids`.
    tree : linkage matrix of the rows of X, optional
        Score its cuts in place of K-means or K-medoids.
    n_init : int
        Restarts for each k.
    gap : bool
        Add the gap statistic, which repeats the sweep on 20 tables of the size of X.
    sample_size : int or None
        With more rows than this, the silhouettes are sampled. None keeps them exact. With
        medoids, the ks are also fitted on that sample, and only the best on all rows.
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
        metric_params=metric_params,
        tree=tree,
        n_init=n_init,
        gap=gap,
        sample_size=sample_size,
        backend=backend,
    )
    if chooser.needs_medoids:
        choice, found = chooser.choose_by_medoids(X, random)
        if found is None or not refit:
            return choice
        from gpuclust.estimators.wrapping import medoids_estimator  # this needs scikit-learn

        return replace(choice, best_model=medoids_estimator(found, X, metric_params, backend))
    with chooser.opened(X) as rows:
        choice, refitted = chooser.choose(rows, random, refit)
        if refitted is None:
            return choice
        from gpuclust.estimators.wrapping import seeded_estimator  # this needs scikit-learn

        estimator = seeded_estimator(refitted.model, refitted.seeds, rows, backend)
    return replace(choice, best_model=estimator)

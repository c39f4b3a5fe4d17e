"""`load_model`, which opens every kind of saved model."""

from os import PathLike
from typing import TYPE_CHECKING

from gpuclust.backend.optional import require
from gpuclust.storage.document import read_model
from gpuclust.storage.kmeans import from_stored, stored_parameters

if TYPE_CHECKING:
    from gpuclust.estimators.kmeans import KMeans
    from gpuclust.estimators.medoids import KMedoids
    from gpuclust.estimators.minibatch import MiniBatchKMeans
    from gpuclust.segmentation.model import SegmentModel


def load_model(path: str | PathLike[str]) -> "KMeans | MiniBatchKMeans | KMedoids | SegmentModel":
    """Open a saved model. The file is JSON, and loading it runs none of its contents.

    Parameters
    ----------
    path : str or path
        A file that an estimator's `save` wrote, or the command `gpuclust kmeans --save`, or a
        segmentation's `model.json`.

    Returns
    -------
    KMeans, MiniBatchKMeans, KMedoids or SegmentModel
        Whichever was saved. All have `predict`. An estimator has NumPy arrays and no `labels_`.
        One that was fitted with `--scale` takes rows in the file's units, and scales them itself.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a later format.

    See Also
    --------
    KMeans.save : Write a K-means model.
    segment : Make a segmentation.

    Examples
    --------
    >>> import gpuclust, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.json")
    ...     gpuclust.KMeans(2, init=[[0], [9]]).fit([[0], [2], [11]]).save(path)
    ...     model = gpuclust.load_model(path)
    >>> model.predict([[3], [8]]).tolist()
    [0, 1]
    """
    stored = read_model(path)
    # Each kind is imported only for its own files: two need scikit-learn, and one Polars.
    if stored.kind == "kmeans":
        from gpuclust.estimators.wrapping import saved_estimator

        return saved_estimator(from_stored(stored), stored.estimator, stored_parameters(stored))
    if stored.kind == "kmedoids":
        from gpuclust.estimators.wrapping import saved_medoids
        from gpuclust.storage import medoids

        return saved_medoids(medoids.from_stored(stored), stored_parameters(stored))
    require("polars", '"gpuclust[cli]"', "A segmentation model")
    from gpuclust.segmentation.model import SegmentModel

    return SegmentModel(stored)

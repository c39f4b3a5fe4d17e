"""`load_model`."""

from os import PathLike
from typing import Any

import gpuclust
from gpuclust.backend.optional import require
from gpuclust.storage.document import read_model
from gpuclust.storage.kmeans import restore_kmeans


def load_model(path: str | PathLike[str]) -> Any:
    """Open a saved model. The file is JSON, and loading it runs none of its contents.

    Returns:
        A `SegmentModel` for a segmentation's `model.json`, or the fitted estimator that
        `KMeans.save` wrote. Both have `predict`.

    Raises:
        ValueError: The file is not a model, is damaged, or comes from a later format.
    """
    stored = read_model(path)
    if stored.kind == "kmeans":
        return restore_kmeans(stored, getattr(gpuclust, stored.estimator))
    require("polars", '"gpuclust[cli]"', "A segmentation model")
    from gpuclust.segmentation.model import SegmentModel

    return SegmentModel(stored)

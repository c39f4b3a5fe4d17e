"""A fitted K-means estimator as a saved model, and back."""

import warnings
from copy import copy
from os import PathLike
from typing import Any

import numpy as np

from gpuclust.backend.arrays import as_array, to_host
from gpuclust.storage.document import write_model
from gpuclust.storage.schema import KMeansModel

_FIGURES = (
    "inertia",
    "withinss",
    "betweenss",
    "totss",
    "cluster_sizes",
    "restart_inertias",
    "n_iter",
    "n_steps",
    "masses",
    "converged",
)


def save_kmeans(estimator: Any, path: str | PathLike[str]) -> None:
    """Save a fitted estimator: all but the labels of the rows that it was fitted on."""
    centres = _on_host(estimator.cluster_centers_)
    names = getattr(estimator, "feature_names_in_", None)
    lineage = [ancestor.__name__ for ancestor in type(estimator).__mro__]
    fields = {
        "estimator": "MiniBatchKMeans" if "MiniBatchKMeans" in lineage else "KMeans",
        "parameters": _parameters(estimator),
        "columns": None if names is None else list(names),
        "dtype": centres.dtype.name,
        "centres": centres.tolist(),
        "figures": {
            name: _on_host(getattr(estimator, f"{name}_")).tolist()
            for name in _FIGURES
            if hasattr(estimator, f"{name}_")
        },
    }
    write_model(KMeansModel.model_validate(fields), path)


def restore_kmeans(model: KMeansModel, estimator_class: type) -> Any:
    """The fitted estimator that was saved, with NumPy arrays."""
    parameters = {name: _from_json(value) for name, value in model.parameters.items()}
    estimator = estimator_class().set_params(**parameters)
    estimator.cluster_centers_ = np.array(model.centres, dtype=model.dtype)
    estimator.n_features_in_ = len(model.centres[0])
    if model.columns is not None:
        estimator.feature_names_in_ = np.array(model.columns, dtype=object)
    for name in model.figures.keys() & set(_FIGURES):
        setattr(estimator, f"{name}_", _from_json(model.figures[name]))
    # Copying goes through the estimator's unpickling, which gives up a GPU that is not here.
    return copy(estimator)


def _parameters(estimator: Any) -> dict[str, Any]:
    saved = {}
    for name, value in estimator.get_params().items():
        if callable(value) or isinstance(value, np.random.RandomState):
            warnings.warn(
                f"{name} is not saved, since a model file holds no Python objects. Predictions "
                "are not affected.",
                stacklevel=4,
            )
        else:
            saved[name] = value if isinstance(value, str | None) else _on_host(value).tolist()
    return saved


def _on_host(value: Any) -> np.ndarray:
    return np.asarray(value) if np.isscalar(value) else to_host(as_array(value))


def _from_json(value: Any) -> Any:
    return np.array(value) if isinstance(value, list) else value

"""A fitted K-means model as the fields of a model file, and back."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpuclust.backend.arrays import as_array, to_host
from gpuclust.models.fitted import FIGURES, FittedKMeans
from gpuclust.models.scaling import Scaling
from gpuclust.storage.schema import SINCE_VERSION_2, KMeansModel, KMedoidsModel, ZScores


def to_stored(model: FittedKMeans, estimator: str, parameters: Mapping[str, object]) -> KMeansModel:
    """All of the model but its labels, with the name and parameters of its estimator."""
    figures = {name: getattr(model, name) for name in FIGURES}
    return KMeansModel.model_validate(
        {
            "estimator": estimator,
            "parameters": storable(parameters),
            "columns": model.columns,
            "dtype": model.centres.dtype.name,
            "centres": model.centres.tolist(),
            "figures": {
                name: to_json(value) for name, value in figures.items() if value is not None
            },
            "scaling": None if model.scaling is None else stored_scaling(model.scaling),
        }
    )


def from_stored(stored: KMeansModel) -> FittedKMeans:
    """The model that was saved."""
    figures = {name: from_json(value) for name, value in stored.figures.items() if name in FIGURES}
    return FittedKMeans(
        centres=np.array(stored.centres, dtype=stored.dtype),
        metric=str(stored.parameters.get("metric", "euclidean")),
        columns=None if stored.columns is None else tuple(stored.columns),
        scaling=None if stored.scaling is None else scaling_of(stored.scaling, stored.dtype),
        **figures,
    )


def stored_parameters(stored: KMeansModel | KMedoidsModel) -> dict[str, object]:
    """The parameters of the estimator that was saved."""
    return {name: from_json(value) for name, value in stored.parameters.items()}


def stored_scaling(scaling: Scaling) -> ZScores:
    return ZScores(means=scaling.means.tolist(), deviations=scaling.deviations.tolist())


def scaling_of(stored: ZScores, dtype: str) -> Scaling:
    return Scaling(np.array(stored.means), np.array(stored.deviations), np.dtype(dtype))


def storable(parameters: Mapping[str, object]) -> dict[str, object]:
    kept = {}
    for name, value in parameters.items():
        if callable(value) or isinstance(value, np.random.RandomState):
            warnings.warn(
                f"{name} is not saved, since a model file holds no Python objects. Predictions "
                "are not affected.",
                stacklevel=4,  # the caller of an estimator's `save`
            )
        elif value is not None or name not in SINCE_VERSION_2:
            kept[name] = to_json(value)
    return kept


def to_json(value: object) -> object:
    """NumPy's scalars as Python's, and an array of any library as lists."""
    if value is None or isinstance(value, str):
        return value
    if np.isscalar(value):
        return np.asarray(value).tolist()
    return to_host(as_array(value)).tolist()


def from_json(value: object) -> Any:
    return np.array(value) if isinstance(value, list) else value

"""A fitted K-medoids model as the fields of a model file, and back."""

from collections.abc import Mapping

import numpy as np

from gpuclust.data.columns import Kind
from gpuclust.data.mixed import Coding, Encoding
from gpuclust.models.medoids import FittedKMedoids
from gpuclust.storage.kmeans import from_json, scaling_of, storable, stored_scaling, to_json
from gpuclust.storage.schema import CodedColumn, KMedoidsModel

_PLAIN = (str, bool, int, float)  # the categories that JSON gives back as they were


def to_stored(model: FittedKMedoids, parameters: Mapping[str, object]) -> KMedoidsModel:
    """All of the model but its labels, with the parameters of its estimator."""
    if model.centres is None or not isinstance(model.metric, str):
        raise ValueError(
            "A model file holds the medoids' rows and the name of their metric, so a model of a "
            "function or of precomputed distances cannot be saved. Pickle it instead."
        )
    centres = model.centres.astype("float64")
    own = {name: value for name, value in parameters.items() if not name.startswith("metric")}
    codings = None if model.encoding is None else map(_stored_coding, model.encoding.codings)
    return KMedoidsModel.model_validate(
        {
            "metric": model.metric,
            "options": {name: _stored_option(value) for name, value in model.options.items()},
            "parameters": storable(own),
            "columns": model.columns,
            "dtype": model.centres.dtype.name,
            "centres": np.where(np.isnan(centres), None, centres).tolist(),  # type: ignore[call-overload]
            "indices": model.indices.tolist(),
            "costs": model.costs.tolist(),
            "sizes": model.sizes.tolist(),
            "encoding": None if codings is None else list(codings),
            "scaling": None if model.scaling is None else stored_scaling(model.scaling),
        }
    )


def from_stored(stored: KMedoidsModel) -> FittedKMedoids:
    """The model that was saved."""
    centres = np.array(stored.centres, "float64").astype(stored.dtype)  # None becomes NaN
    scaled_dtype = "float32" if stored.dtype == "float32" else "float64"
    return FittedKMedoids(
        indices=np.array(stored.indices),
        centres=centres,
        width=centres.shape[1],
        metric=stored.metric,
        options={name: _option_of(value) for name, value in stored.options.items()},
        encoding=None
        if stored.encoding is None
        else Encoding(tuple(map(_coding, stored.encoding))),
        columns=None if stored.columns is None else tuple(stored.columns),
        scaling=None if stored.scaling is None else scaling_of(stored.scaling, scaled_dtype),
        costs=np.array(stored.costs),
        sizes=np.array(stored.sizes),
    )


def _stored_option(value: object) -> object:
    """JSON has no infinity, which the power of a Minkowski distance may be."""
    plain = to_json(value)
    return "inf" if plain == np.inf else plain


def _option_of(value: object) -> object:
    return np.inf if value == "inf" else from_json(value)


def _stored_coding(coding: Coding) -> CodedColumn:
    name, *levels = (_plain(value, coding) for value in (coding.name, *coding.levels))
    fields = {"name": name, "kind": coding.kind.value, "levels": levels}
    return CodedColumn.model_validate(fields | {"lowest": coding.lowest, "span": coding.span})


def _plain(value: object, coding: Coding) -> object:
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, _PLAIN):
        raise ValueError(
            f"A model file cannot hold {value!r}, of the column {coding.name!r}. Convert the "
            "column to text, or pickle the model."
        )
    return plain


def _coding(column: CodedColumn) -> Coding:
    return Coding(column.name, Kind(column.kind), tuple(column.levels), column.lowest, column.span)

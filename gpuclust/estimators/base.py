"""What all the estimators share: a memory of the columns, and pickles that open anywhere."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from gpuclust.backend.arrays import Array, as_array, gpu_of, to_host
from gpuclust.backend.cuda import probe
from gpuclust.data.inputs import is_lazy

_MOST_LISTED = 5  # names in an error


class Clusterer(ClusterMixin, BaseEstimator):
    """The base of the estimators.

    It keeps scikit-learn's conventions for columns itself, since the kinds of table whose names
    scikit-learn can read change with its version, and never include files or Dask collections.
    """

    backend: str
    n_features_in_: int
    feature_names_in_: Array

    def _set_result(self, attribute: str, value: object) -> None:
        """Set a fitted attribute. None removes what an earlier fit left there."""
        if value is None:
            self.__dict__.pop(attribute, None)
        else:
            setattr(self, attribute, value)

    def _remember_columns(self, width: int, names: Sequence[str] | None) -> None:
        self.n_features_in_ = width
        self._set_result("feature_names_in_", None if names is None else np.array(names, object))

    def _fitted_names(self) -> tuple[str, ...] | None:
        return tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _check_columns(self, width: int, names: tuple[str, ...] | None) -> None:
        """Compare the columns of new rows with those of the fit.

        The messages have scikit-learn's phrases, which callers' warning filters and tests match.
        """
        estimator = type(self).__name__
        fitted = self._fitted_names()
        if names is not None and fitted is not None:
            if names != fitted:
                raise ValueError(_describe_difference(names, fitted))
        elif names is not None:
            message = f"X has feature names, but {estimator} was fitted without feature names"
            warnings.warn(message, stacklevel=2)
        elif fitted is not None:
            message = (
                f"X does not have valid feature names, but {estimator} was fitted with feature "
                "names"
            )
            warnings.warn(message, stacklevel=2)
        # Centres that were set by hand come with no width.
        if hasattr(self, "n_features_in_") and width != self.n_features_in_:
            raise ValueError(
                f"X has {width} features, but {estimator} is expecting {self.n_features_in_} "
                "features as input."
            )

    def __getstate__(self) -> dict[str, Any]:
        state = {}
        for name, value in super().__getstate__().items():
            if is_lazy(value):
                continue  # it refers to data that may live on a cluster
            state[name] = value if gpu_of(value) is None else to_host(as_array(value))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.backend = available_backend(self.backend)


def available_backend(backend: str) -> str:
    """The backend of a model that was saved elsewhere: it gives up a GPU that is not here."""
    if backend == "cupy" and probe().cupy is None:
        return "auto"
    return backend


def _describe_difference(names: Sequence[str], fitted: Sequence[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    unseen = set(names) - set(fitted)
    missing = set(fitted) - set(names)
    if unseen:
        lines += ["Feature names unseen at fit time:", *_listed(unseen)]
    if missing:
        lines += ["Feature names seen at fit time, yet now missing:", *_listed(missing)]
    if not unseen and not missing:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"


def _listed(names: set[str]) -> list[str]:
    shown = sorted(names)
    if len(shown) > _MOST_LISTED:
        shown = [*shown[:_MOST_LISTED], "..."]
    return [f"- {name}" for name in shown]

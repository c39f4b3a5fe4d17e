"""What the estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from gpuclust.backend.arrays import Array, as_array, gpu_of, to_host
from gpuclust.backend.cuda import probe
from gpuclust.data.checks import as_rows
from gpuclust.data.collections import DaskRows, is_dask
from gpuclust.data.files import Scan
from gpuclust.data.parquet import arrow


class Clusterer(ClusterMixin, BaseEstimator):
    """An estimator whose pickles open on any machine."""

    backend: str

    @contextmanager
    def _whole_or_not_at_all(self) -> Iterator[None]:
        """A fit that fails leaves the estimator as it was."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _rows(self, X: Any, reset: bool, least: int = 1) -> Array:
        rows = as_rows(X, least=least)
        self._check_columns(X, rows.shape[1], reset)
        return rows

    def _check_columns(self, X: Any, width: int, reset: bool) -> None:
        """Record the columns of X, or compare them with those of the fit."""
        if isinstance(X, Scan) and X.names is not None:
            X = arrow().table({name: [0.0] for name in X.names})
        X = X.template if isinstance(X, DaskRows) else X
        table = X if hasattr(X, "columns") else np.broadcast_to(0.0, (1, width))
        validate_data(self, table, reset=reset, skip_check_array=True)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value if gpu_of(value) is None else to_host(as_array(value))
            for name, value in super().__getstate__().items()
            if not is_dask(value)  # lazy labels refer to data that may live on a cluster
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.backend == "cupy" and probe().cupy is None:
            self.backend = "auto"

"""What the tests ask of a device. Host values go in and come out."""

import numpy as np
import pytest

import gpuclust
from gpuclust.backend.arrays import to_host
from gpuclust.backend.cuda import require_cupy
from gpuclust.data.sources import ArraySource
from gpuclust.kernels import dispatch
from gpuclust.kmeans.seeding import plusplus_rows
from tests import shrunk
from tests.nested import map_arrays


def _download(value):
    return map_arrays(to_host, value)


def kernel(name, args, memory_limit=None, on_host=()):
    """A Triton kernel's result, and its arguments afterwards, without its guard."""
    from gpuclust.kernels.cuda import KERNELS

    args = map_arrays(require_cupy().asarray, args, {id(args[at]): args[at] for at in on_host})
    with gpuclust.config(memory_limit=memory_limit):
        result = next(found for found in KERNELS if found.__name__ == name)(*args)
    return _download((result, args))


def public(function, X, *args):
    """`function` of X on the device with tuned kernels, none of which may fall back."""
    with gpuclust.config(backend="cupy", kernels="tuned"):
        result = function(require_cupy().asarray(X), *args)
    assert dispatch.tuned_kernels(on_gpu=True)[0]
    assert not dispatch.fallbacks(), dispatch.fallbacks()
    return _download(result)


def fitted(X, options):
    model = gpuclust.KMeans(**options).fit(X)
    return model.labels_, model.cluster_centers_, np.array([model.n_iter_, model.inertia_])


def seeded(X, k, restarts):
    return plusplus_rows(ArraySource(X), k, restarts, np.random.RandomState(0))


def tree(X, method, metric):
    """On the route that a large input would take."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        shrunk.take_route(monkeypatch, "search")
        return gpuclust.linkage(X, method, metric)

"""What the tests ask of the interpreter's process, or of a card. Host values go in and come out."""

import dataclasses
from multiprocessing.reduction import ForkingPickler
from unittest.mock import patch

import numpy as np

import gpuclust
from gpuclust.backend.cuda import require_cupy
from gpuclust.data.sources import ArraySource
from gpuclust.formulas.linkages import LINKAGES, Linkage
from gpuclust.formulas.metrics import Metric, find_metric
from gpuclust.kernels import dispatch
from gpuclust.kernels.records import StoredMatrix
from gpuclust.kmeans.seeding import plusplus_rows
from tests.kernels.cuda import interpreter
from tests.kernels.cuda.calls import calls


def _formula(name, power):
    return LINKAGES.get(name) or find_metric(name, {"p": power} if name == "minkowski" else {})


# Formulas hold lambdas, so they cross to the interpreter's process by name.
ForkingPickler.register(Metric, lambda metric: (_formula, (metric.name, metric.power)))
ForkingPickler.register(Linkage, lambda method: (_formula, (method.name, None)))


def mapped(function, value, seen):
    """`value` with `function` applied to each array. What was one object stays one."""
    if id(value) not in seen:
        if isinstance(value, StoredMatrix):
            fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
            found = StoredMatrix(*(mapped(function, field, seen) for field in fields))
        elif isinstance(value, tuple):
            parts = [mapped(function, part, seen) for part in value]
            found = value._make(parts) if hasattr(value, "_make") else tuple(parts)
        else:
            found = function(value) if getattr(value, "ndim", 0) else value
        seen[id(value)] = found
    return seen[id(value)]


def _download(value):
    return mapped(lambda array: array.get() if hasattr(array, "get") else array, value, {})


def kernel(name, args, memory_limit=None, on_host=()):
    """A Triton kernel's result, and its arguments afterwards, with no trial and no fallback."""
    from gpuclust.kernels.cuda import KERNELS

    args = mapped(require_cupy().asarray, args, {id(args[at]): args[at] for at in on_host})
    with gpuclust.config(memory_limit=memory_limit):
        result = next(found for found in KERNELS if found.__name__ == name)(*args)
    return _download((result, args))


def screen(X, centres, frame):
    """The labels of one set after the coarse screen alone, and the rows in doubt."""
    from gpuclust.kernels.cuda import centres as module

    doubtful, real = [], module.launch

    def launch(stage, programs, *args, **options):
        if stage is module._screen:
            real(stage, programs, *args, **options)
            doubtful.extend(args[2][0, 0, : int(args[3][0, 0])].tolist())

    with patch.object(module, "launch", launch):
        return kernel("nearest_centre", (X, centres, frame))[0][0], doubtful


def faults():
    """Why any kind of call fails its trial."""
    from gpuclust.kernels.cuda import for_this_device

    family = for_this_device()
    for name, args in calls(require_cupy()).values():
        family[name](*args)
    return {name: guarded.fault for name, guarded in family.items() if guarded.fault}


def public(function, X, *args):
    """`function` of X on the device with tuned kernels, none of which may fall back."""
    with gpuclust.config(backend="cupy", kernels="tuned"):
        result = function(require_cupy().asarray(X), *args)
    assert dispatch.tuned_kernels(on_gpu=True)[0]
    assert not dispatch.fallbacks(), dispatch.fallbacks()
    return _download(result)


def traffic(function, X, *args):
    """Triton launches by kernel, and the stand-in's counts, in a call after the trials."""
    public(function, X, *args)
    counts = require_cupy().counts
    counts.reset()
    interpreter.launches.clear()
    public(function, X, *args)
    return interpreter.launches.copy(), dataclasses.replace(counts)


def fitted(X, options):
    model = gpuclust.KMeans(**options).fit(X)
    return model.labels_, model.cluster_centers_, np.array([model.n_iter_, model.inertia_])


def seeded(X, k, restarts):
    return plusplus_rows(ArraySource(X), k, restarts, np.random.RandomState(0))


def tree(X, method, metric):
    """With the sizes from which rounds and searches take over lowered to suit an interpreter."""
    from gpuclust.hierarchy import build, rounds

    with (
        patch.multiple(rounds, CHAIN_ROWS=8, WINDOW=8),
        patch.multiple(build, SEARCH_FROM=8, FEW={}),
    ):
        return gpuclust.linkage(X, method, metric)

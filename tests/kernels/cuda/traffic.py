"""Counting what an algorithm asks of the device, at sizes that the interpreter could not run.

The stand-in's memory goes to the CPU's kernels, and each call counts as one launch.
`test_launch.py` counts what the Triton kernels add inside such a call.
"""

import dataclasses

import gpuclust
from gpuclust.backend.cuda import require_cupy
from gpuclust.kernels import cpu, dispatch
from gpuclust.kernels.records import StoredMatrix
from tests.nested import map_arrays
from tests.standin import cupy
from tests.standin.array import wrap


def _on_host(kernel):
    def call(*args):
        cupy.counts.launches += 1
        seen = map_arrays(lambda array: getattr(array, "_host", array), args)
        result = kernel(*seen)
        if isinstance(args[0], StoredMatrix):
            args[0].merges = seen[0].merges
        return map_arrays(wrap, result)

    return call


def count(monkeypatch, function, X):
    """The stand-in's counts for `function` of X, which is on the device already."""
    family, real = {name: _on_host(one) for name, one in cpu.KERNELS.items()}, dispatch._load
    with monkeypatch.context() as patch, gpuclust.config(backend="cupy", kernels="tuned"):
        patch.setattr(
            dispatch, "_load", lambda *key: real(*key) if key[0] == "cpu" else (family, "")
        )
        rows = require_cupy().asarray(X)
        cupy.counts.reset()
        function(rows)
    return dataclasses.replace(cupy.counts)

"""Trees of awkward rows. The peer is gpuclust on noise, and the target three times its time."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

import gpuclust
from benchmarks.case import Case, Prepared, Timer
from benchmarks.suites import Options
from benchmarks.suites.linkage import METHODS, alone
from gpuclust.bench.families import generate
from tests.shapes import SHAPES

# For each number of columns, the shapes that --quick runs.
_QUICK = {2: ["equal rows", "grid", "line", "growing gaps"], 16: ["tight groups"], 128: []}


def _awkward(method: str, n: int, d: int) -> Case:
    def on_noise(_: np.ndarray) -> Callable[[], np.ndarray]:
        return partial(gpuclust.linkage, generate("noise", n, d), method)

    return replace(
        alone(method, n, d),
        make=lambda shape: SHAPES[shape](np.random.default_rng(5), n, d),
        peers={"noise": Prepared(on_noise)},
        target=0.33,
        inputs=[shape for shape in SHAPES if shape != "noise"],
        quick=_QUICK[d],
        timer=Timer(peers_compile=True),
    )


def cases(options: Options) -> list[Case]:
    return [_awkward(method, options.rows(20_000), d) for method in METHODS for d in _QUICK]

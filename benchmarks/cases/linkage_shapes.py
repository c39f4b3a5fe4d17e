"""Bad shapes. The "peer" is gpuclust on noise of the same size, and the target a third."""

from dataclasses import replace

import numpy as np

import gpuclust
from benchmarks.case import Case
from benchmarks.cases.linkage import METHODS, case
from gpuclust.bench.families import generate
from tests.shapes import SHAPES

_ROWS = 20_000


def _case(method: str, d: int) -> Case:
    noise = generate("noise", _ROWS, d)
    return replace(
        case(method, _ROWS, d, None),
        make=lambda shape: SHAPES[shape](np.random.default_rng(5), _ROWS, d),
        peers={"noise": lambda _: gpuclust.linkage(noise, method)},
        agree=None,
        target=0.33,
        inputs=[shape for shape in SHAPES if shape != "noise"],
    )


CASES = [_case(method, d) for method in METHODS for d in (2, 16, 128)]

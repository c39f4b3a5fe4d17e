"""What a fresh process pays. The time is the whole process's, and the score that of the call."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.case import Case, Contestant, WithPeak, thousands
from benchmarks.processes import PROCESS_TIMER, run_python
from benchmarks.suites import Options

_IMPORT = """
import time
start = time.perf_counter()
import gpuclust
print(time.perf_counter() - start)
"""
_FIT = """
import time
import numpy as np
from {module} import KMeans
X = np.random.default_rng(0).normal(size=({n}, 8))
start = time.perf_counter()
KMeans(8, random_state=0).fit(X)
print(time.perf_counter() - start)
"""


def _run(code: str, cache: str) -> WithPeak:
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"NUMBA_CACHE_DIR": scratch} if cache == "empty cache" else {}
        return run_python(["-c", code], Path(scratch), **variables)


def _process(name: str, code: str, cache: str, peers: dict[str, Contestant]) -> Case:
    return Case(
        name,
        make=str,
        ours=partial(_run, code),
        peers=peers,
        score=lambda _, printed: round(float(printed), 4),
        inputs=[cache],
        # With an empty cache every run compiles, so no run is warmer than the first.
        timer=replace(PROCESS_TIMER, ours_compiles=cache != "empty cache"),
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(30_000)
    fit = _FIT.format(module="gpuclust", n=n)
    peers = {"scikit-learn": partial(_run, _FIT.format(module="sklearn.cluster", n=n))}
    return [
        _process("import gpuclust", _IMPORT, "filled cache", {}),
        _process(f"first fit on a new machine, {thousands(n)} x 8", fit, "empty cache", {}),
        _process(f"first fit of a later process, {thousands(n)} x 8", fit, "filled cache", peers),
    ]

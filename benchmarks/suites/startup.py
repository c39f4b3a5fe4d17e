"""What a fresh process pays, with empty caches and with filled ones. Times are the process's."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import Case, WithPeak
from benchmarks.processes import PROCESS_TIMER, run_python
from benchmarks.suites import Options
from benchmarks.suites.segment import customers
from gpuclust.bench.families import generate

# With an empty cache no run is warmer than the first, though a short one is still repeated.
_TIMER = replace(PROCESS_TIMER, budget=1.0, long=2.0, ours_compiles=False, peers_compile=True)

_SCRIPT = """
import time
import numpy as np
from {module} import {name}
X = np.load("X.npy")
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
"""
_FIT = "KMeans({k}, random_state=0).fit(X)"

# Each name, its call, and where the peer has it.
_SMALL_CALLS = [
    ("KMeans", _FIT.format(k=8), "sklearn.cluster"),
    ("linkage", "linkage(X, 'ward')", "scipy.cluster.hierarchy"),
    ("cdist", "cdist(X, X)", "scipy.spatial.distance"),
    ("silhouette_score", "silhouette_score(X, np.arange(len(X)) % 8)", "sklearn.metrics"),
]


def _script(name: str, call: str, module: str = "gpuclust") -> list[str]:
    return ["-c", _SCRIPT.format(module=module, name=name, call=call)]


def _cold(arguments: Sequence[str], folder: Path) -> WithPeak:
    """As a user's first command on a new machine."""
    with tempfile.TemporaryDirectory() as cache:
        return run_python(arguments, folder, NUMBA_CACHE_DIR=cache, GPUCLUST_COMPILE="auto")


def _warm(arguments: Sequence[str], folder: Path) -> WithPeak:
    """On compiled kernels that are loaded from the cache."""
    return run_python(arguments, folder, GPUCLUST_COMPILE="always")


@contextmanager
def _saved(n: int, d: int, family: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        if family == "customers":
            customers(n, decimals=2).write_csv(Path(scratch, "customers.csv"))
        elif family != "built in":
            np.save(Path(scratch, "X.npy"), generate(family, n, d, groups=8))
        yield Path(scratch)


def _seconds_of_call(_: Path, printed: str) -> float:
    return round(float(printed), 4)


def _against_the_peer(n: int, name: str, call: str, module: str) -> Case:
    peer = "scikit-learn" if module.startswith("sklearn") else "SciPy"
    return Case(
        f"{name} on a new machine, {n:,} x 20",
        make=partial(_saved, n, 20),
        ours=partial(_cold, _script(name, call)),
        peers={peer: partial(_cold, _script(name, call, module))},
        score=_seconds_of_call,
        target=0.67,
        inputs=["blobs", "noise"] if name == "KMeans" else ["blobs"],
        quick=None if name == "KMeans" else [],
        timer=_TIMER,
    )


def _against_warm(
    name: str, shape: tuple[int, int], arguments: Sequence[str], *inputs: str
) -> Case:
    return Case(
        f"{name} on a new machine, {shape[0]:,} x {shape[1]}",
        make=partial(_saved, *shape),
        ours=partial(_cold, arguments),
        peers={"a filled cache": partial(_warm, arguments)},
        target=0.5,
        inputs=inputs,
        quick=[],
        timer=_TIMER,
    )


def cases(options: Options) -> list[Case]:
    small = options.rows(2500), 20
    choose_k = _script("choose_k", "choose_k(X, random_state=0)")
    segment = ["-m", "gpuclust", "segment", "customers.csv", "-o", "out"]
    fit = _script("KMeans", _FIT.format(k=64))
    large_fit = _against_warm("default fit", (options.rows(1_000_000), 16), fit, "blobs")
    return [
        Case(
            "import gpuclust",
            make=partial(_saved, 0, 0),
            ours=partial(_cold, ["-c", "import gpuclust"]),
            inputs=["built in"],
            timer=_TIMER,
        ),
        *(_against_the_peer(options.rows(2000), *call) for call in _SMALL_CALLS),
        _against_warm("choose_k", small, choose_k, "blobs", "noise"),
        _against_warm("demo", (178, 13), ["-m", "gpuclust", "demo"], "built in"),
        _against_warm("segment", small, segment, "customers"),
        replace(large_fit, score=_seconds_of_call, target=None),  # the scores differ by compiling
    ]

"""Distances between fingerprints, and between places on the globe.

gpuclust gets booleans and gives float64. The peers that count bits get them packed, and NumKong
gives float32 and, within one set of rows, only a triangle.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import BallTree

import gpuclust
from benchmarks.case import Case, close, public_data, thousands
from benchmarks.instructions import is_held_to_avx2
from benchmarks.suites import Options
from gpuclust.backend.arrays import Array
from gpuclust.backend.threads import thread_count

_NEIGHBOURS = 10
_NUMKONG_TASKS = 32  # short ones even out the work of a triangle


class Fingerprints(NamedTuple):
    flags: Array
    packed: Array


def _fingerprints(name: str, n: int, d: int) -> Fingerprints:
    if name == "molecules":
        packed = np.load(public_data("other/nci_fingerprints.npz"))["packed"][:n]
    else:
        packed = np.random.default_rng(0).integers(256, size=(n, d // 8), dtype="uint8")
    return Fingerprints(np.unpackbits(packed, axis=1).view(bool), packed)


def jaccard_by_numkong(rows: Fingerprints, symmetric: bool) -> Array:
    """NumKong leaves threads to its caller."""
    numkong = import_module("numkong")
    if is_held_to_avx2():
        for capability in numkong.get_capabilities().keys() - {"serial", "haswell"}:
            numkong.disable_capability(capability)
    n = len(rows.packed)
    out = numkong.empty((n, n), dtype="float32")
    fill: Callable[..., Any]
    if symmetric:
        fill = partial(numkong.jaccards_symmetric, rows.packed, dtype="uint1", out=out)
    else:
        columns = numkong.hammings_pack(rows.packed, dtype="uint1")
        fill = partial(numkong.jaccards_packed, rows.packed, columns, out=out)
    spans = pairwise(np.linspace(0, n, _NUMKONG_TASKS + 1).astype(int).tolist())
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(lambda span: fill(start_row=span[0], end_row=span[1]), spans))
    return np.asarray(out)


def jaccard_by_product(flags: Array) -> Array:
    X = flags.astype("float32")
    shared = X @ X.T
    counts = shared.diagonal().copy()
    shared /= counts[:, None] + counts - shared
    return np.subtract(1, shared, out=shared)


def _upper_sum(_: object, matrix: Array) -> float:
    return float(np.triu(matrix[::7, ::7], 1).sum(dtype="float64"))


def _jaccard_matrix(n: int) -> Case:
    return Case(
        f"jaccard matrix, {thousands(n)} x 2,048 bits",
        make=partial(_fingerprints, n=n, d=2048),
        ours=lambda rows: gpuclust.pairwise_distances(rows.flags, metric="jaccard"),
        peers={
            "NumKong, a triangle": partial(jaccard_by_numkong, symmetric=True),
            "NumKong": partial(jaccard_by_numkong, symmetric=False),
            "a float32 product": lambda rows: jaccard_by_product(rows.flags),
        },
        score=_upper_sum,
        agree=partial(close, tolerance=1e-6),
        target=2,
        inputs=("random", "molecules"),
    )


def _faiss_nearest(rows: Fingerprints) -> Array:
    d = rows.flags.shape[1]
    index = import_module("faiss").IndexBinaryFlat(d)
    index.add(rows.packed)
    return index.search(rows.packed, _NEIGHBOURS)[0] / d


def _hamming_nearest(n: int, d: int, inputs: tuple[str, ...], target: float | None) -> Case:
    return Case(
        f"{_NEIGHBOURS} nearest by hamming, {thousands(n)} x {d:,} bits",
        make=partial(_fingerprints, n=n, d=d),
        ours=lambda rows: gpuclust.nearest(rows.flags, rows.flags, _NEIGHBOURS, "hamming")[1],
        peers={"faiss": _faiss_nearest},
        score=lambda _, distances: float(distances.sum()),
        agree=close,
        target=target,
        inputs=inputs,
    )


def places(name: str, n: int, seed: int = 0) -> Array:
    """Even over the globe, or in towns a few kilometres wide."""
    random = np.random.default_rng(seed)
    X = np.column_stack([np.arcsin(random.uniform(-1, 1, n)), random.uniform(-np.pi, np.pi, n)])
    if name == "towns":
        X = 0.9 * X[random.integers(min(n, 300), size=n)] + 1e-3 * random.normal(size=(n, 2))
    return X


def _haversine_matrix(n: int) -> Case:
    return Case(
        f"haversine matrix, {thousands(n)} places",
        make=partial(places, n=n),
        ours=partial(gpuclust.pairwise_distances, metric="haversine"),
        peers={"scikit-learn": haversine_distances},
        score=_upper_sum,
        agree=close,
        target=3,
        inputs=("globe", "towns"),
    )


def unit_vectors(X: Array) -> Array:
    latitude, longitude = X.T
    cosine = np.cos(latitude)
    return np.stack([cosine * np.cos(longitude), cosine * np.sin(longitude), np.sin(latitude)], 1)


def _nearest_by_chords(X: Array) -> Array:
    units = unit_vectors(X)
    chords, _ = cKDTree(units).query(units, _NEIGHBOURS + 1, workers=thread_count())
    return 2 * np.arcsin(chords / 2)


def _haversine_nearest(n: int) -> Case:
    return Case(
        f"{_NEIGHBOURS} nearest by haversine, {thousands(n)} places",
        make=partial(places, n=n),
        ours=lambda X: gpuclust.nearest(X, k=_NEIGHBOURS, metric="haversine")[1],
        peers={
            "cKDTree of unit vectors": _nearest_by_chords,
            "scikit-learn": lambda X: BallTree(X, metric="haversine").query(X, _NEIGHBOURS + 1)[0],
        },
        score=lambda _, distances: float(distances.sum()),
        agree=close,
        inputs=("globe", "towns"),
    )


def cases(options: Options) -> list[Case]:
    n = options.rows(5000)
    return [
        _jaccard_matrix(n),
        _hamming_nearest(n, 2048, ("random", "molecules"), target=2),
        _hamming_nearest(options.rows(30_000), 64, ("random",), target=None),
        _hamming_nearest(options.rows(30_000), 256, ("random",), target=None),
        _haversine_matrix(n),
        _haversine_nearest(options.rows(100_000)),
    ]

"""K-means on a local Dask cluster of two workers with a thread each. The labels are fetched."""

import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

import dask.array as da
import numpy as np
from distributed import Client, wait

import gpuclust
from benchmarks.case import Case, Place, Prepared, Timer, thousands
from benchmarks.suites import Options
from gpuclust.bench.families import generate

_K = 32
_ITERATIONS = 20


class Spread(NamedTuple):
    X: np.ndarray
    blocks: da.Array  # the same rows, held by the workers


@contextmanager
def _on_two_workers(n: int, block_count: int, family: str) -> Iterator[Spread]:
    X = generate(family, n, 16, "float32")
    with Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    ) as client:
        workers = list(client.nthreads())
        pieces = []
        for number, block in enumerate(np.array_split(X, block_count)):
            placed = client.scatter(block, workers[number % 2], direct=True)
            pieces.append(da.from_delayed(placed, block.shape, block.dtype))
        blocks = da.concatenate(pieces).persist()
        wait(blocks)
        yield Spread(X, blocks)


def _on_the_cluster(data: Spread) -> np.ndarray:
    model = gpuclust.KMeans(_K, init=data.X[:_K], max_iter=_ITERATIONS, backend="numpy")
    return model.fit(data.blocks).labels_.compute()


def _on_two_threads(data: Spread) -> np.ndarray:
    model = gpuclust.KMeans(_K, init=data.X[:_K], max_iter=_ITERATIONS, backend="numpy")
    with gpuclust.config(threads=2):
        return model.fit(data.X).labels_


def _dask_ml(data: Spread) -> Callable[[], np.ndarray]:
    def fit(iterations: int) -> np.ndarray:
        estimator = import_module("dask_ml.cluster").KMeans
        model = estimator(_K, init=data.X[:_K], max_iter=iterations, tol=0).fit(data.blocks)
        return model.labels_.compute()

    fit(1)  # loads dask-ml on the workers
    return partial(fit, _ITERATIONS)


def _lloyd(n: int, block_count: int) -> Case:
    return Case(
        f"{_ITERATIONS} iterations, {thousands(n)} x 16 in {block_count} blocks, k={_K}",
        make=partial(_on_two_workers, n, block_count),
        ours=_on_the_cluster,
        inputs=["blobs"],
        quick=[],
        timer=Timer(Place.HERE, budget=3),
    )


def _beside_threads(case: Case) -> Case:
    return replace(
        case,
        peers={"two threads": _on_two_threads},
        score=lambda _, labels: zlib.crc32(labels),
        agree=lambda ours, theirs: ours == theirs,
        timer=replace(case.timer, peers_compile=True),
    )


def cases(options: Options) -> list[Case]:
    large = _lloyd(options.rows(10_000_000), 4)
    # With a hundred rows in a block, nearly all the time goes to scheduling.
    tiny_blocks = _lloyd(options.rows(6400), options.clusters(64))
    return [
        replace(_beside_threads(_lloyd(options.rows(2_000_000), 4)), quick=None),
        _beside_threads(large),
        replace(large, name=f"{large.name}, beside dask-ml", peers={"dask-ml": Prepared(_dask_ml)}),
        tiny_blocks,
    ]

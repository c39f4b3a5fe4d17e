"""K-means on a large file. The peer is gpuclust on the same rows in memory.

The memory figure is the process's private memory, which leaves out the pages that a file backs.
It needs Linux.
"""

import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import gpuclust
from benchmarks.case import Case, Prepared, Timer, WithPeak, thousands
from benchmarks.processes import watching
from benchmarks.suites import Options
from gpuclust.bench.families import generate

_COLUMNS = 64
_K = 64
_ITERATIONS = 20


class Stored(NamedTuple):
    path: Path
    blocks: Callable[[], Iterator[np.ndarray]]  # gives the file's rows afresh
    seeds: np.ndarray


def _shifted_copies(block: np.ndarray, count: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(count):
        yield block + 0.3 * rng.standard_normal(_COLUMNS, "float32")


def _write_npy(path: Path, blocks: Iterator[np.ndarray], n: int) -> None:
    header = {"descr": "<f4", "fortran_order": False, "shape": (n, _COLUMNS)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks:
            block.tofile(file)


def _write_parquet(path: Path, blocks: Iterator[np.ndarray]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema({"vector": pa.list_(pa.float32(), _COLUMNS)})
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for block in blocks:
            vectors = pa.FixedSizeListArray.from_arrays(block.ravel(), _COLUMNS)
            writer.write(pa.table([vectors], schema))


@contextmanager
def _stored(suffix: str, count: int, block_rows: int, family: str) -> Iterator[Stored]:
    """A file of `count` copies of one block, each moved a little."""

    def blocks() -> Iterator[np.ndarray]:
        return _shifted_copies(generate(family, block_rows, _COLUMNS, "float32", groups=_K), count)

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"rows{suffix}")
        if suffix == ".npy":
            _write_npy(path, blocks(), count * block_rows)
        else:
            _write_parquet(path, blocks())
        os.sync()  # writing the file back to the disk would compete with the fit
        seeds = generate(family, block_rows, _COLUMNS, "float32", groups=_K)[:_K].copy()
        yield Stored(path, blocks, seeds)


def _private_bytes() -> int:
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def _lloyd(X: Any, seeds: np.ndarray) -> WithPeak:
    with watching(_private_bytes) as peak:
        model = gpuclust.KMeans(_K, init=seeds, max_iter=_ITERATIONS, backend="numpy").fit(X)
    return WithPeak(model, peak.bytes)


def _from_a_scan(stored: Stored) -> Callable[[], WithPeak]:
    """A scan keeps what it decodes, so only the first call decodes Parquet."""
    return partial(_lloyd, gpuclust.scan(stored.path), stored.seeds)


def _in_memory(stored: Stored) -> Callable[[], WithPeak]:
    return partial(_lloyd, np.concatenate(list(stored.blocks())), stored.seeds)


def _checksum(_: Stored, model: "gpuclust.KMeans") -> dict[str, int]:
    return {"labels": zlib.crc32(model.labels_), "iterations": int(model.n_iter_)}


def _file(suffix: str, count: int, block_rows: int) -> Case:
    return Case(
        f"{_ITERATIONS} iterations, {thousands(count * block_rows)} x {_COLUMNS} in {suffix}",
        make=partial(_stored, suffix, count, block_rows),
        ours=Prepared(_from_a_scan),
        peers={"in memory": Prepared(_in_memory)},
        score=_checksum,
        agree=lambda ours, theirs: ours == theirs,
        inputs=["blobs"],
        quick=None if count == 1 else [],
        timer=Timer(peers_compile=True),
    )


def _with_decoding(case: Case) -> Case:
    return replace(
        case,
        name=f"{case.name}, with decoding",
        ours=lambda stored: _lloyd(stored.path, stored.seeds),
    )


def cases(options: Options) -> list[Case]:
    million = options.rows(1_000_000)
    return [
        _file(".npy", 1, million),
        _with_decoding(_file(".parquet", 1, million // 2)),
        _file(".npy", 8, million),
        _file(".parquet", 8, million),
        _with_decoding(_file(".parquet", 8, million)),
        _file(".npy", 32, million),
    ]

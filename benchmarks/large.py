"""K-means on a large file and on a Dask cluster: `python -m benchmarks.large file|parquet|dask`."""

import argparse
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

import gpuclust
from gpuclust.bench.families import generate
from gpuclust.bench.machine import machine

ITERATIONS = 20
MILLION = 1_000_000


def lloyd(X: Any, seeds: np.ndarray, iterations: int = ITERATIONS) -> Any:
    model = gpuclust.KMeans(len(seeds), init=seeds, max_iter=iterations, backend="numpy").fit(X)
    assert model.n_iter_ == iterations
    return model


def watched(call: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result, the seconds, and the peak GB of this process that no file backs (Linux)."""
    process, done, peak = psutil.Process(), threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.01):
            now = process.memory_info()
            peak[0] = max(peak[0], now.rss - now.shared)

    threading.Thread(target=watch, daemon=True).start()
    start, result = time.perf_counter(), call()
    done.set()
    return result, time.perf_counter() - start, peak[0] / 1e9


def write_rows(path: Path, millions: int) -> np.ndarray:
    """Copies of a million overlapping blobs, each moved a little. Returns the first 64 rows."""
    rows, rng = generate("blobs", MILLION, 64, "float32", groups=64), np.random.default_rng(0)
    copies = (rows + 0.3 * rng.standard_normal(64, "float32") for _ in range(millions))
    if path.suffix == ".npy":
        header = {"descr": "<f4", "fortran_order": False, "shape": (millions * MILLION, 64)}
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for copy in copies:
                copy.tofile(file)
    else:
        import pyarrow as pa
        import pyarrow.parquet as pq

        schema = pa.schema({"vector": pa.list_(pa.float32(), 64)})
        with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
            for copy in copies:
                writer.write(
                    pa.table([pa.FixedSizeListArray.from_arrays(copy.ravel(), 64)], schema)
                )
    return rows[:64].copy()


def from_file(millions: int, suffix: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"rows{suffix}")
        seeds, rows = write_rows(path, millions), gpuclust.scan(path)
        lloyd(generate("noise", 9999, 64, "float32"), seeds, 1)  # compiles the kernels
        os.sync()  # writing the file back would compete with the fit
        parts, opening, decoding = watched(lambda: rows.parts)
        os.sync()
        ours, seconds, private = watched(lambda: lloyd(rows, seeds))
        X = np.array(parts[0].rows)
        rows = parts = None  # lets go of the file
    expected, in_memory, _ = watched(lambda: lloyd(X, seeds))
    assert np.array_equal(ours.labels_, expected.labels_)
    print(f"{millions}M x 64 float32 in {suffix}, k=64, {ITERATIONS} iterations")
    print(
        f"  opening {opening:.1f} s, then {seconds:.1f} s; {max(private, decoding):.2f} GB private"
    )
    print(
        f"  in memory {in_memory:.1f} s: the file runs at {in_memory / seconds:.0%} of that speed"
    )


def _seconds(call: Callable[[], Any], runs: int = 3) -> float:
    call()
    return median(_once(call) for _ in range(runs))


def _once(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def on_dask(millions: int) -> None:
    import dask.array as da
    from dask_ml.cluster import KMeans
    from distributed import Client, wait

    def theirs(iterations: int) -> None:
        model = KMeans(32, init=seeds, max_iter=iterations, tol=0).fit(blocks)
        assert model.n_iter_ == iterations
        model.labels_.compute()

    X = generate("blobs", millions * MILLION, 16, "float32")
    seeds, local = X[:32], {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with gpuclust.config(threads=2):
        alone, labels = _seconds(lambda: lloyd(X, seeds)), lloyd(X, seeds).labels_
    with Client(n_workers=2, threads_per_worker=1, silence_logs=logging.ERROR, **local) as client:
        parts, workers = np.split(X, 4), list(client.nthreads())
        placed = [client.scatter(part, workers[i % 2], direct=True) for i, part in enumerate(parts)]
        blocks = da.concatenate([da.from_delayed(f, parts[0].shape, X.dtype) for f in placed])
        wait(blocks := blocks.persist())
        assert np.array_equal(lloyd(blocks, seeds).labels_.compute(), labels)
        ours = _seconds(lambda: lloyd(blocks, seeds).labels_.compute())
        small = da.from_array(X[:6400], chunks=(100, 16)).persist()
        fixed = _seconds(lambda: lloyd(small, seeds, 5), 1) / 8 / 64  # 5 iterations are 8 steps
        print(f"{millions}M x 16 float32, k=32, {ITERATIONS} iterations, labels fetched")
        print(f"  two workers {ours:.2f} s, two threads {alone:.2f} s: {alone / ours:.0%}")
        print(f"  scheduling: {1000 * fixed:.1f} ms for each block in a step", flush=True)
        theirs(1)
        peer = _once(lambda: theirs(ITERATIONS))
        print(f"  dask-ml {peer:.1f} s: {peer / ours:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["file", "parquet", "dask"])
    parser.add_argument("--millions", type=int, help="of rows; by default 32, 8 and 10")
    arguments = parser.parse_args()
    print(machine())
    if arguments.case == "dask":
        on_dask(arguments.millions or 10)
    elif arguments.case == "file":
        from_file(arguments.millions or 32, ".npy")
    else:
        from_file(arguments.millions or 8, ".parquet")


if __name__ == "__main__":
    main()

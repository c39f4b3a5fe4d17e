"""`gpuclust segment` as a whole command, against its targets: `python -m benchmarks.segment`.

Each table is generated, saved, and segmented in a new process that writes the whole folder.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from gpuclust.bench.machine import machine


class Case(NamedTuple):
    rows: int
    suffix: str
    decimals: int | None  # None writes every digit of a float64
    seconds: float
    gigabytes: float = 4


CASES = {
    "10k-csv": Case(10_000, ".csv", 2, seconds=5),
    "5M-csv": Case(5_000_000, ".csv", 2, seconds=60),
    "5M-csv-17-digits": Case(5_000_000, ".csv", None, seconds=60),
    "5M-parquet": Case(5_000_000, ".parquet", None, seconds=60),
}
FEATURES, GROUPS = 20, 5


def customers(rows: int, decimals: int | None) -> pl.DataFrame:
    """An ID and 20 measurements from overlapping groups. Every second one is skewed."""
    random = np.random.default_rng(0)
    group = random.integers(GROUPS, size=rows)
    columns = {"customer_id": np.arange(1, rows + 1)}
    for j in range(FEATURES):
        score = random.normal(size=GROUPS)[group] + random.normal(size=rows)
        values = 100 * np.exp(score / 2) if j % 2 else 50 + 10 * score
        columns[f"measure_{j}"] = values if decimals is None else values.round(decimals)
    return pl.DataFrame(columns)


def run_command(file: Path, folder: Path) -> tuple[float, float]:
    """The seconds that the command takes, and its peak resident memory in GB."""
    command = [sys.executable, "-m", "gpuclust", "segment", str(file), "-o", str(folder)]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e9


def measure(case: Case, scratch: Path) -> tuple[float, float]:
    """Save the case's table and time the command on it."""
    file, table = scratch / f"customers{case.suffix}", customers(case.rows, case.decimals)
    (table.write_csv if case.suffix == ".csv" else table.write_parquet)(file)
    del table
    return run_command(file, scratch / "out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, action="append", help="run just this case")
    names, missed = parser.parse_args().only or CASES, False
    print(machine(("polars", "matplotlib")))
    with tempfile.TemporaryDirectory() as scratch:
        measure(CASES["10k-csv"]._replace(rows=25_000), Path(scratch))  # compiles the kernels
        for name in names:
            case = CASES[name]
            seconds, gigabytes = measure(case, Path(scratch))
            met = seconds < case.seconds and gigabytes < case.gigabytes
            missed |= not met
            print(
                f"{name:<18}{seconds:6.1f} s {gigabytes:6.2f} GB   {'meets' if met else 'MISSES'} "
                f"{case.seconds:g} s and {case.gigabytes:g} GB",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()

"""`gpuclust segment` as a new process that writes the whole folder, against its targets."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.case import Case, WithPeak
from benchmarks.processes import PROCESS_TIMER, run_python
from benchmarks.suites import Options

_FEATURES = 20
_GROUPS = 5


def _customers(n: int, decimals: int | None) -> pl.DataFrame:
    """An ID and measurements from overlapping groups. Every second measurement is skewed."""
    rng = np.random.default_rng(0)
    group = rng.integers(_GROUPS, size=n)
    columns = {"customer_id": np.arange(1, n + 1)}
    for j in range(_FEATURES):
        score = rng.normal(size=_GROUPS)[group] + rng.normal(size=n)
        values = 100 * np.exp(score / 2) if j % 2 else 50 + 10 * score
        columns[f"measure_{j}"] = values if decimals is None else values.round(decimals)
    return pl.DataFrame(columns)


@contextmanager
def _saved_table(n: int, form: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        if form == "Parquet":
            file = Path(scratch, "customers.parquet")
            _customers(n, decimals=None).write_parquet(file)
        else:
            file = Path(scratch, "customers.csv")
            _customers(n, decimals=2 if form == "CSV, 2 decimals" else None).write_csv(file)
        yield file


def _run_segment(file: Path) -> WithPeak:
    return run_python(["-m", "gpuclust", "segment", file.name, "-o", "out"], file.parent)


def _segment(n: int, forms: list[str], most_seconds: float, quick: bool) -> Case:
    return Case(
        f"segment, {n:,} x {_FEATURES}",
        make=partial(_saved_table, n),
        ours=_run_segment,
        most_seconds=most_seconds,
        most_bytes=4e9,
        inputs=forms,
        quick=None if quick else [],
        timer=PROCESS_TIMER,
    )


def cases(options: Options) -> list[Case]:
    forms = ["CSV, 2 decimals", "CSV, all 17 digits", "Parquet"]
    return [
        _segment(options.rows(10_000), forms[:1], most_seconds=5, quick=True),
        _segment(options.rows(5_000_000), forms, most_seconds=60, quick=False),
    ]

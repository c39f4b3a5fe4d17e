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
_AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def customers(n: int, decimals: int | None) -> pl.DataFrame:
    """An ID and measurements from overlapping groups. Every second measurement is skewed."""
    rng = np.random.default_rng(0)
    group = rng.integers(_GROUPS, size=n)
    columns = {"customer_id": np.arange(1, n + 1)}
    for j in range(_FEATURES):
        score = rng.normal(size=_GROUPS)[group] + rng.normal(size=n)
        values = 100 * np.exp(score / 2) if j % 2 else 50 + 10 * score
        columns[f"measure_{j}"] = values if decimals is None else values.round(decimals)
    return pl.DataFrame(columns)


def _survey(n: int) -> pl.DataFrame:
    """The same as answers: in words, from 1 to 5 with 9 for "don't know", and with weights."""
    rng = np.random.default_rng(0)
    group = rng.integers(_GROUPS, size=n)
    columns = {"respondent_id": pl.Series(np.arange(1, n + 1))}
    for j in range(_FEATURES):
        points = (2 + rng.normal(size=_GROUPS)[group] + rng.normal(size=n)).round().clip(0, 4)
        points = points.astype(int)
        numbers = pl.Series(np.where(rng.random(n) < 0.03, 9, points + 1))
        columns[f"question_{j}"] = pl.Series(_AGREEMENT).gather(points) if j % 2 else numbers
    return pl.DataFrame(columns).with_columns(weight=rng.uniform(0.5, 1.5, n).round(3))


@contextmanager
def _saved_table(n: int, form: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        if form == "Parquet":
            file = Path(scratch, "customers.parquet")
            customers(n, decimals=None).write_parquet(file)
        elif form == "CSV, a survey":
            file = Path(scratch, "survey.csv")
            _survey(n).write_csv(file)
        else:
            file = Path(scratch, "customers.csv")
            customers(n, decimals=2 if form == "CSV, 2 decimals" else None).write_csv(file)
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
        _segment(options.rows(10_000), [forms[0], "CSV, a survey"], most_seconds=5, quick=True),
        _segment(options.rows(1_000_000), ["CSV, a survey"], most_seconds=12, quick=False),
        _segment(options.rows(5_000_000), forms, most_seconds=60, quick=False),
    ]

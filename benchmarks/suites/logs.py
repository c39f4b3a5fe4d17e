"""`gpuclust segment` on a log of purchases, and the query that assigns one inside a database."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import gpuclust
from benchmarks.case import Case, Place, Prepared, Timer, WithPeak
from benchmarks.processes import PROCESS_TIMER, run_python
from benchmarks.suites import Options

_LINES_IN_ORDER = 3
_LINES_OF_CUSTOMER = 20
_DAYS = 730
_FEWEST_CUSTOMERS = 30


def _order_lines(n: int) -> pl.DataFrame:
    """Two years of orders, with 2% of the lines returned. A few customers order most."""
    rng = np.random.default_rng(0)
    orders = n // _LINES_IN_ORDER
    order = np.sort(rng.integers(orders, size=n))
    customers = max(n // _LINES_OF_CUSTOMER, _FEWEST_CUSTOMERS)
    customer = (customers * rng.random(orders) ** 2).astype(int)[order]
    sign = np.where(rng.random(n) < 0.02, -1, 1)
    return pl.DataFrame(
        {
            "order_id": order,
            "customer": customer,
            "day": np.datetime64("2023-01-01") + order * _DAYS // orders,
            "amount": sign * rng.gamma(2, 20, n).round(2),
            "profit": sign * rng.normal(5, 9, n).round(2),
            "category": rng.choice(list("ABCDEF"), n),
            "country": np.array(["FR", "DE", "US"])[customer % 3],
        }
    )


@contextmanager
def _saved_log(n: int, form: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "orders.csv")
        _order_lines(n).write_csv(file)
        yield file


def _run_segment(file: Path) -> WithPeak:
    log = ["--customer", "customer", "--date", "day", "--amount", "amount"]
    return run_python(["-m", "gpuclust", "segment", file.name, *log, "-o", "out"], file.parent)


def _query_in_sqlite(log: pl.DataFrame) -> Callable[[], object]:
    query = gpuclust.segment(log, customer="customer", date="day", amount="amount", k=4).model.sql()
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE transactions ({', '.join(log.columns)})")
    marks = ", ".join("?" * log.width)
    rows = log.cast({"day": pl.String}).iter_rows()
    database.executemany(f"INSERT INTO transactions VALUES ({marks})", rows)
    return lambda: len(database.execute(query).fetchall())


def cases(options: Options) -> list[Case]:
    lines = options.rows(5_000_000)
    queried = options.rows(200_000)
    return [
        Case(
            f"segment, a log of {lines:,} lines",
            make=partial(_saved_log, lines),
            ours=_run_segment,
            most_seconds=60,
            most_bytes=4e9,
            inputs=["CSV"],
            quick=[],
            timer=PROCESS_TIMER,
        ),
        Case(
            f"segments.sql, a log of {queried:,} lines",
            make=lambda database: _order_lines(queried),
            ours=Prepared(_query_in_sqlite),
            inputs=["SQLite"],
            timer=Timer(Place.HERE),  # Polars, which made the log, would hang in a fork
        ),
    ]

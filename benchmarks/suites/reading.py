"""Reading a text table as a new process, beside Polars' bare reader.

Polars looks for no title or total, and takes only standard quotes, so it is a floor and not a
target. `--against` shows whether reading has become slower than in another checkout.
"""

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

_COLUMNS = 20
_OURS = "from gpuclust.tables.read import read_table; read_table('in.csv')"
_POLARS = "import polars; polars.read_csv('in.csv', infer_schema=False)"


@contextmanager
def _saved_table(n: int, form: str) -> Iterator[Path]:
    values = np.random.default_rng(0).normal(50, 10, size=(n, _COLUMNS))
    with tempfile.TemporaryDirectory() as scratch:
        pl.DataFrame(values).with_row_index("id").write_csv(
            Path(scratch, "in.csv"),
            float_precision=None if form == "all 17 digits" else 2,
            quote_style="always" if form == "quoted" else "necessary",
        )
        yield Path(scratch)


def _run(code: str, folder: Path) -> WithPeak:
    return run_python(["-c", code], folder)


def _reading(n: int, forms: list[str], quick: bool) -> Case:
    return Case(
        f"read a CSV file, {n:,} x {_COLUMNS}",
        make=partial(_saved_table, n),
        ours=partial(_run, _OURS),
        peers={"polars": partial(_run, _POLARS)},
        inputs=forms,
        quick=None if quick else [],
        timer=PROCESS_TIMER,
    )


def cases(options: Options) -> list[Case]:
    forms = ["2 decimals", "all 17 digits", "quoted"]
    return [
        _reading(options.rows(200), forms[:1], quick=True),
        _reading(options.rows(5_000_000), forms, quick=False),
    ]

"""One run of a clustering command: read, cluster, write and report."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import click
import numpy as np

from gpuclust.cli.methods import Clustering, settings
from gpuclust.cli.report import describe_clusters, describe_input
from gpuclust.tables import (
    Features,
    Table,
    check_output,
    read_table,
    select_features,
    standardize,
    write_labels,
)
from gpuclust.tables.table import count


@dataclass(frozen=True)
class Job:
    """The options that the clustering commands share."""

    file: Path
    columns: str | None
    scale: bool
    output: Path | None
    skip_incomplete: bool
    backend: str | None
    separator: str | None
    decimal: str | None
    header_row: int | None
    encoding: str
    sheet: str | None
    plot: Path | None

    def run(self, method: Callable[[np.ndarray, int | None], Clustering], k: int | None) -> None:
        """Cluster the file's rows into k clusters, or as many as the method chooses."""
        if self.output:
            check_output(self.output, self.file)
        if self.plot:
            check_plot(self.plot, self.file)
        table, features = self._read()
        if k is not None and k > len(features.values):
            rows = count(len(features.values), "row")
            raise ValueError(f"Cannot make {k:,} clusters from {rows}. Choose a smaller -k.")
        click.echo(describe_input(table, features, self.scale))
        X = standardize(features.values) if self.scale else features.values
        row_numbers = table.row_numbers[features.used_rows]
        with settings(self.backend), _file_rows(row_numbers):
            clustering = method(X, k)
            # The files come first, so that they are written even if the report's reader has gone.
            if self.output:
                write_labels(self.output, table, clustering.labels, features.used_rows)
            if self.plot:
                from gpuclust.cli.pictures import write_pictures

                names = [name + " (z-score)" * self.scale for name in features.columns]
                write_pictures(self.plot, X, names, clustering, row_numbers)
        if clustering.choice is not None:
            click.echo(f"\n{clustering.choice}")
        click.echo(f"\n{describe_clusters(clustering)}")
        if written := [str(path) for path in (self.output, self.plot) if path]:
            click.echo(f"\nWrote {' and '.join(written)}")

    def _read(self) -> tuple[Table, Features]:
        table = read_table(
            self.file,
            separator=self.separator,
            header_row=self.header_row,
            encoding=self.encoding,
            sheet=self.sheet,
        )
        for note in table.notes:
            click.echo(f"Note: {note}", err=True)
        return table, select_features(
            table, self.columns, decimal=self.decimal, skip_incomplete=self.skip_incomplete
        )


def check_plot(path: Path, *sources: Path) -> None:
    """Refuse a picture that cannot be written, before any work is done."""
    check_output(path, *sources, suffixes=(".png", ".svg", ".pdf"))
    if not find_spec("matplotlib"):
        raise ValueError("--plot needs matplotlib: pip install matplotlib")


@contextmanager
def _file_rows(row_numbers: np.ndarray) -> Iterator[None]:
    """Make the library's errors name a row of the file, not an index into the matrix."""
    try:
        yield
    except ValueError as error:
        if index := re.match(r"Row (\d+) of X\b(.*)", str(error), re.DOTALL):
            raise ValueError(f"Row {row_numbers[int(index[1])]}{index[2]}") from error
        raise

"""One run of a clustering command: read, cluster, write and report."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from gpuclust.cli.methods import Clustering, settings
from gpuclust.cli.report import describe_clusters, describe_input
from gpuclust.tables import check_output, read_table, select_features, standardize, write_labels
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

    def run(self, method: Callable[[np.ndarray, int], Clustering], k: int) -> None:
        """Cluster the file's rows into k clusters."""
        if self.output:
            check_output(self.output, self.file)
        table = read_table(
            self.file, separator=self.separator, header_row=self.header_row, encoding=self.encoding
        )
        for note in table.notes:
            click.echo(f"Note: {note}", err=True)
        features = select_features(
            table, self.columns, decimal=self.decimal, skip_incomplete=self.skip_incomplete
        )
        if k > len(features.values):
            rows = count(len(features.values), "row")
            raise ValueError(f"Cannot make {k:,} clusters from {rows}. Choose a smaller -k.")
        click.echo(describe_input(table, features, self.scale))
        with settings(self.backend), _file_rows(table.row_numbers[features.used_rows]):
            clustering = method(standardize(features.values) if self.scale else features.values, k)
        # The file comes first, so that it is written even if the report's reader has gone.
        if self.output:
            write_labels(self.output, table, clustering.labels, features.used_rows)
        click.echo(f"\n{describe_clusters(clustering)}")
        if self.output:
            click.echo(f"\nWrote {self.output}")


@contextmanager
def _file_rows(row_numbers: np.ndarray) -> Iterator[None]:
    """Make the library's errors name a row of the file, not an index into the matrix."""
    try:
        yield
    except ValueError as error:
        if index := re.match(r"Row (\d+) of X\b(.*)", str(error), re.DOTALL):
            raise ValueError(f"Row {row_numbers[int(index[1])]}{index[2]}") from error
        raise

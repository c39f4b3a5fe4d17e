"""One run of a clustering command: read, cluster, write and report."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import numpy as np

from gpuclust.cli.messages import file_rows, tell
from gpuclust.cli.methods import Clustering, settings
from gpuclust.cli.report import describe_clusters, describe_input
from gpuclust.tables.features import Features, select_features, standardize
from gpuclust.tables.read import read_table
from gpuclust.tables.table import Table
from gpuclust.tables.text import count
from gpuclust.tables.write import check_output, write_labels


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
        table, features = read_features(
            self.file,
            self.columns,
            self.skip_incomplete,
            self.decimal,
            separator=self.separator,
            header_row=self.header_row,
            encoding=self.encoding,
            sheet=self.sheet,
        )
        check_clusters(k, len(features.values))
        click.echo(describe_input(table, features, self.scale))
        X = standardize(features.values) if self.scale else features.values
        row_numbers = table.row_numbers[features.used_rows]
        with settings(self.backend), file_rows(row_numbers):
            clustering = method(X, k)
            # The files come first, so that they are written even if the report's reader has gone.
            if self.output:
                write_labels(self.output, table, clustering.labels, features.used_rows)
            if self.plot:
                from gpuclust.cli.pictures import write_pictures

                names = [name + " (z-score)" * self.scale for name in features.columns]
                write_pictures(self.plot, X, names, clustering, row_numbers)
        self.report(clustering)

    def report(self, clustering: Clustering) -> None:
        """Print the evidence for k, the clusters, and the names of the files."""
        if clustering.choice is not None:
            click.echo(f"\n{clustering.choice}")
        click.echo(f"\n{describe_clusters(clustering)}")
        if written := [str(path) for path in (self.output, self.plot) if path]:
            click.echo(f"\nWrote {' and '.join(written)}")


def read_features(
    file: Path, columns: Any, skip_incomplete: bool, decimal: str | None, **reading: Any
) -> tuple[Table, Features]:
    """Read a whole table and its numbers, with a note on whatever is passed over."""
    table = read_table(file, **reading)
    tell("Note", table.notes)
    return table, select_features(table, columns, decimal=decimal, skip_incomplete=skip_incomplete)


def check_clusters(k: int | None, rows: int) -> None:
    """Refuse more clusters than rows."""
    if k is not None and k > rows:
        raise ValueError(
            f"Cannot make {k:,} clusters from {count(rows, 'row')}. Choose a smaller -k."
        )


def check_plot(path: Path, *sources: Path) -> None:
    """Refuse a picture that cannot be written, before any work is done."""
    check_output(path, *sources, suffixes=(".png", ".svg", ".pdf"))
    if not find_spec("matplotlib"):
        raise ValueError("--plot needs matplotlib: pip install matplotlib")

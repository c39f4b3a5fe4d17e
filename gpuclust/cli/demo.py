"""The demonstration: two methods on the wine table that scikit-learn ships."""

from pathlib import Path

import click
import numpy as np
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from gpuclust.backend.arrays import Array
from gpuclust.cli.methods import by_kmeans, by_linkage, configured
from gpuclust.cli.report import describe_clusters
from gpuclust.cli.request import check_plot
from gpuclust.models.scaling import Scaling
from gpuclust.scores.matching import shared_rows
from gpuclust.tables.text import grid


def run_demo(backend: str | None, plot: Path | None) -> None:
    """Cluster the wines both ways, and compare the results with each other and the cultivars."""
    if plot:
        check_plot(plot)
    measurements, cultivars = load_wine(return_X_y=True)
    X = Scaling.of(measurements).z_scores(measurements)
    k = len(np.unique(cultivars))
    click.echo(
        f"The UCI wine table: {len(X)} Italian wines of {k} cultivars, with {X.shape[1]} chemical "
        "measurements.\nThe measurements are clustered as z-scores; the cultivars are held back."
    )
    with configured(backend):
        kmeans = by_kmeans(X, k)
        cut = by_linkage(X, k, method="complete", metric="euclidean")
        if plot:
            from gpuclust.cli.pictures import write_pictures  # Matplotlib is slow to import

            write_pictures(plot, X, None, cut)
    click.echo(f"\n{describe_clusters(kmeans)}\n\n{describe_clusters(cut)}")
    _print_shared_wines(kmeans.labels, cut.labels, k)
    _print_agreement(kmeans.labels, cut.labels, cultivars)
    if plot:
        click.echo(f"\nWrote {plot}")
    click.echo("\nWith your own table: gpuclust kmeans FILE -k 3 --scale -o clusters.csv")
    click.echo("For named segments and a report: gpuclust segment FILE -o out")


def _print_shared_wines(kmeans: Array, cut: Array, k: int) -> None:
    header = ["", *(f"Linkage {label}" for label in range(k))]
    shared = shared_rows(kmeans, cut, k, k)
    rows = [[f"K-means {label}", *map(str, counts)] for label, counts in enumerate(shared)]
    click.echo("\nWines in each pair of clusters")
    click.echo(grid([header, *rows]))


def _print_agreement(kmeans: Array, cut: Array, cultivars: Array) -> None:
    click.echo("\nAgreement (adjusted Rand index: 1 is the same grouping, 0 is chance)")
    for pair, first, second in (
        ("K-means and complete linkage", kmeans, cut),
        ("K-means and the cultivars", kmeans, cultivars),
        ("Complete linkage and the cultivars", cut, cultivars),
    ):
        click.echo(f"{pair:<36}{adjusted_rand_score(first, second):.2f}")

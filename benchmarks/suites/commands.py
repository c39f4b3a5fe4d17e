"""Each command beside a script for the same job, as new processes, from a CSV file to a CSV file.

The scripts choose k by the silhouette alone, so `choose-k` and `segment` may choose another. The
script for `segment` makes no report, charts, rules or test of stability.
"""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.cluster import KMeans

import gpuclust
from benchmarks.case import Case, WithPeak, close
from benchmarks.processes import PROCESS_TIMER, run_python
from benchmarks.suites import Options
from gpuclust.bench.families import generate

_K = 5
_RADIUS = 0.3
_SEED = 2028

_SCRIPT = """
import polars as pl
table = pl.read_csv("in.csv")
X = table.drop("id").to_numpy(order="c")
{clustering}
table.with_columns(cluster=labels).write_csv("out.csv")
"""
_KMEANS = f"""
from sklearn.cluster import KMeans
labels = KMeans({_K}, n_init=10, random_state=0).fit_predict(X)
"""
_LINKAGE = f"""
from fastcluster import linkage_vector
from scipy.cluster.hierarchy import fcluster
labels = fcluster(linkage_vector(X, "ward"), {_K}, "maxclust")
"""
_BEST_SILHOUETTE = """
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
fits = [KMeans(k, n_init=3, random_state=0).fit_predict(X) for k in range(2, {most_k} + 1)]
labels = max(fits, key=lambda fit: silhouette_score(X, fit, sample_size=5000, random_state=0))
"""
_SCALE = "X = (X - X.mean(axis=0)) / X.std(axis=0)"
_ASSIGN = """
import pathlib, pickle
labels = pickle.loads(pathlib.Path("model.pickle").read_bytes()).predict(X)
"""
_DEDUPE = f"""
from scipy.spatial import KDTree
labels = list(range(len(X)))
for i, j in sorted(KDTree(X).query_pairs({_RADIUS})):
    if labels[i] == i and labels[j] == j:
        labels[j] = i
labels = pl.Series(labels)
"""


class Command(NamedTuple):
    name: str
    arguments: str
    clustering: str  # the middle of the peer's script
    large_shape: tuple[int, int]
    same_clusters: bool = True  # whether the two sides should agree on WithinSS


COMMANDS = (
    Command("kmeans", f"in.csv -k {_K} -o out.csv", _KMEANS, (600_000, 12)),
    Command("linkage", f"in.csv -k {_K} -o out.csv", _LINKAGE, (35_000, 10)),
    Command(
        "choose-k",
        "in.csv --ks 2-10 -o out.csv",
        _BEST_SILHOUETTE.format(most_k=10),
        (150_000, 24),
        same_clusters=False,
    ),
    Command("assign", "model.json in.csv -o out.csv", _ASSIGN, (1_500_000, 12)),
    Command(
        "segment",
        "in.csv -o out",
        _SCALE + _BEST_SILHOUETTE.format(most_k=8),
        (250_000, 12),
        same_clusters=False,
    ),
    Command(
        "dedupe",
        f"in.csv --radius {_RADIUS} -o out.csv",
        _DEDUPE,
        (200_000, 6),
        same_clusters=False,
    ),
)


@contextmanager
def _folder_of_inputs(n: int, d: int, seed: int, family: str) -> Iterator[Path]:
    """A table of an ID and measurements with four decimals, and a model of it for each side."""
    X = generate(family, n, d, groups=_K, seed=seed).round(4)
    ours = gpuclust.KMeans(_K, random_state=0).fit(X[:1000])
    theirs = KMeans(_K, init=ours.cluster_centers_).fit(X[:1000])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pl.DataFrame(X).with_row_index("id").write_csv(folder / "in.csv")
        ours.save(folder / "model.json")
        (folder / "model.pickle").write_bytes(pickle.dumps(theirs))
        yield folder


def _within_squares(folder: Path, _: str) -> float:
    """WithinSS of the clusters in the file that the last run wrote."""
    table = pl.read_csv(folder / "out.csv")
    X = table.drop("id", "cluster").to_numpy()
    labels = table["cluster"].to_numpy()
    clusters = [X[labels == label] for label in np.unique(labels)]
    return float(sum(len(rows) * rows.var(axis=0).sum() for rows in clusters))


def beside_its_script(command: Command, n: int, d: int, seed: int = _SEED) -> Case:
    def ours(folder: Path) -> WithPeak:
        arguments = ["-m", "gpuclust", command.name, *command.arguments.split()]
        return run_python(arguments, folder, GPUCLUST_COMPILE="auto")  # as users have it

    def script(folder: Path) -> WithPeak:
        return run_python(["-c", _SCRIPT.format(clustering=command.clustering)], folder)

    return Case(
        f"{command.name}, {n:,} x {d}",
        make=partial(_folder_of_inputs, n, d, seed),
        ours=ours,
        peers={"script": script},
        score=_within_squares if command.same_clusters else None,
        agree=partial(close, tolerance=1e-3) if command.same_clusters else None,
        inputs=["blobs"],
        timer=PROCESS_TIMER,
    )


def cases(options: Options) -> list[Case]:
    found = []
    for command in COMMANDS:
        n, d = command.large_shape
        large = beside_its_script(command, options.rows(n), d)
        found.append(beside_its_script(command, options.rows(2200), 10))
        found.append(large if command.same_clusters else replace(large, quick=[]))
    return found

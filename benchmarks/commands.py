"""Each command beside a script for the same job: `python -m benchmarks.commands [--save]`.

Both run as new processes, from a CSV file to a CSV file, after a run that fills the caches.
`segment` has no true peer: its script makes no report, charts, rules or test of stability.
The scripts choose k by the silhouette alone, so `choose-k` and `segment` may choose another.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import gpuclust
from benchmarks.environment import PEERS, free_the_blas
from gpuclust.bench.families import generate
from gpuclust.bench.machine import machine
from gpuclust.bench.timing import measure

K, SEED = 5, 2028
SMALL = 2_200, 10
_BUDGET = 2.5  # seconds of warm runs

_SCRIPT = """
import polars as pl
table = pl.read_csv("in.csv")
X = table.drop("id").to_numpy(order="c")
{}
table.with_columns(cluster=labels).write_csv("theirs.csv")
"""
_KMEANS = f"""
from sklearn.cluster import KMeans
labels = KMeans({K}, n_init=10, random_state=0).fit_predict(X)
"""
_LINKAGE = f"""
from fastcluster import linkage_vector
from scipy.cluster.hierarchy import fcluster
labels = fcluster(linkage_vector(X, "ward"), {K}, "maxclust")
"""
_SWEEP = """
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
fits = [KMeans(k, n_init=3, random_state=0).fit_predict(X) for k in range(2, {} + 1)]
labels = max(fits, key=lambda fit: silhouette_score(X, fit, sample_size=5000, random_state=0))
"""
_SCALE = "X = (X - X.mean(axis=0)) / X.std(axis=0)"
_ASSIGN = """
import pathlib, pickle
labels = pickle.loads(pathlib.Path("model.pickle").read_bytes()).predict(X)
"""

# For each command: its arguments, the middle of its peer's script, and the large table's shape.
COMMANDS = {
    "kmeans": (f"in.csv -k {K} -o ours.csv", _KMEANS, (600_000, 12)),
    "linkage": (f"in.csv -k {K} -o ours.csv", _LINKAGE, (35_000, 10)),
    "choose-k": ("in.csv --ks 2-10 -o ours.csv", _SWEEP.format(10), (150_000, 24)),
    "assign": ("model.json in.csv -o ours.csv", _ASSIGN, (1_500_000, 12)),
    "segment": ("in.csv -o out", _SCALE + _SWEEP.format(8), (250_000, 12)),
}


def write_inputs(folder: Path, rows: int, columns: int) -> None:
    """A table of an ID and measurements with four decimals, and a model of it for each side."""
    X = generate("blobs", rows, columns, groups=K, seed=SEED).round(4)
    pl.DataFrame(X).with_row_index("id").write_csv(folder / "in.csv")
    ours = gpuclust.KMeans(K, random_state=0).fit(X[:1000])
    ours.save(folder / "model.json")
    theirs = KMeans(K, init=ours.cluster_centers_).fit(X[:1000])
    (folder / "model.pickle").write_bytes(pickle.dumps(theirs))


def seconds(arguments: list[str], folder: Path, compiles: bool) -> float:
    """The median time of a Python process. A long first run counts, unless it compiles."""
    command = [sys.executable, *arguments]
    run = partial(subprocess.run, command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return round(measure(run, _BUDGET, always_warm=compiles, long=2 * _BUDGET)[0].seconds, 2)


def compare(name: str, shape: tuple[int, int], folder: Path) -> dict[str, object]:
    """Both times, and the adjusted Rand index of the two results."""
    arguments, script, _ = COMMANDS[name]
    write_inputs(folder, *shape)
    ours = seconds(["-m", "gpuclust", name, *arguments.split()], folder, compiles=True)
    theirs = seconds(["-c", _SCRIPT.format(script)], folder, compiles=False)
    file, column = ("out/segments.csv", "segment") if name == "segment" else ("ours.csv", "cluster")
    labels = pl.read_csv(folder / file)[column], pl.read_csv(folder / "theirs.csv")["cluster"]
    return {
        "command": name,
        "shape": shape,
        "gpuclust": ours,
        "script": theirs,
        "ratio": round(theirs / ours, 2),
        "agreement": round(adjusted_rand_score(*labels), 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COMMANDS, action="append", help="run just this command")
    parser.add_argument("--save", action="store_true", help="write results/commands.json")
    options, records = parser.parse_args(), []
    if options.only and options.save:
        parser.error("results are saved only for all commands")
    free_the_blas()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only or COMMANDS:
            for shape in (SMALL, COMMANDS[name][2]):
                records.append(compare(name, shape, Path(scratch)))
                print(*(f"{key} {value}" for key, value in records[-1].items()), sep=", ")
    if options.save:
        results = {"machine": machine((*PEERS, "polars")), "seed": SEED, "cases": records}
        path = Path(__file__).parent / "results" / "commands.json"
        path.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()

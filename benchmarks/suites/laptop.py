"""The main jobs, with the targets that they have on AVX2. Run it with and without `--avx2`."""

from dataclasses import replace

from benchmarks.case import Case
from benchmarks.suites import Options
from benchmarks.suites.default_fit import default_fits
from benchmarks.suites.linkage import with_peers
from benchmarks.suites.lloyd import iterations, restarts
from benchmarks.suites.selection import silhouette


def cases(options: Options) -> list[Case]:
    rows = options.rows
    clusters = options.clusters
    targets = [
        (iterations(rows(1_000_000), 8, "float64", 16), 5),
        (iterations(rows(200_000), 32, "float32", clusters(100)), 4),
        (iterations(rows(100_000), 128, "float32", clusters(1024)), 2.5),
        (restarts(rows(20_000)), 4),
        (default_fits(rows(1_000_000), 8, "float64", 16, fits=2), 6),
        (default_fits(rows(200_000), 32, "float32", clusters(100), fits=1), 6),
        (default_fits(rows(100_000), 128, "float32", clusters(1024), fits=1), 6),
        (with_peers("ward", rows(20_000), 16), 10),
        (silhouette(rows(20_000)), 10),
        # Shapes that fill no whole vectors
        (iterations(rows(170_000), 37, "float32", clusters(50)), None),
        (default_fits(rows(60_000), 100, "float32", clusters(700), fits=1), None),
        (with_peers("ward", rows(16_000), 13), None),
    ]
    return [replace(case, target=target) for case, target in targets]

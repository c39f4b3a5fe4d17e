"""Trees of sizes that the peers cannot reach, and how time and memory grow."""

from dataclasses import replace

from benchmarks.case import Case
from benchmarks.suites import Options
from benchmarks.suites.linkage import METHODS, alone, on_real_rows


def cases(options: Options) -> list[Case]:
    rows = options.rows
    found = []
    for method in METHODS:
        found.append(replace(alone(method, rows(10_000), 16), inputs=["noise"], quick=[]))
        found.append(replace(alone(method, rows(30_000), 16), inputs=["noise"]))
    for method in METHODS:
        found.append(replace(alone(method, rows(100_000), 16), quick=[]))
    for method in METHODS:
        birch = on_real_rows(alone(method, 100_000, 2), method, "birch1", options)
        found.append(replace(birch, quick=[]) if method in ("complete", "ward") else birch)
    for method in METHODS:
        found.append(on_real_rows(alone(method, 245_057, 3), method, "skin_segmentation", options))
    found.append(alone("single", rows(1_000_000), 3))
    found.append(replace(alone("ward", rows(1_000_000), 3), quick=[]))
    found.append(replace(alone("average", rows(50_000), 384, "cosine"), quick=[]))
    return found

"""Sizes that the peers cannot reach, and how time and memory grow."""

from dataclasses import replace

from benchmarks.cases.linkage import METHODS, case

CASES = [
    *(replace(case(m, n, 16, None), inputs=["noise"]) for m in METHODS for n in (10_000, 30_000)),
    *(case(method, 100_000, 16, None) for method in METHODS),
    *(case(m, 0, 0, None, data=name) for name in ("birch1", "skin_segmentation") for m in METHODS),
    *(case(method, 1_000_000, 3, None) for method in ("single", "ward")),
    case("average", 50_000, 384, None, "cosine"),
]

"""The list of suites. Each is a module with a function `cases(options)`.

Importing this loads neither NumPy nor gpuclust: a run first settles which BLAS kernels and which
checkout it uses.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

from benchmarks.case import Case

# Those that load peers into this process come last, so that no fork inherits their threads.
CPU_SUITES = (
    "distances",
    "neighbours",
    "bits_and_places",
    "sparse",
    "gaps",
    "lloyd",
    "default_fit",
    "rare_rows",
    "short_rows",
    "batches",
    "sizes",
    "medoids",
    "selection",
    "linkage",
    "linkage_scale",
    "linkage_shapes",
    "linkage_bounds",
    "tree_tools",
    "routes",
    "laptop",
    "large",
    "files",
    "reading",
    "commands",
    "segment",
    "logs",
    "startup",
    "interrupts",
    "dask",
    "sweep",
)
GPU_SUITES = {"gpu_kernels": "benchmarks.gpu.floors", "gpu": "benchmarks.gpu.cases"}

_LEAST_ROWS = 64


@dataclass(frozen=True)
class Options:
    """Which cases a run takes, and how they are sized."""

    only: str = ""  # a regular expression for "case / input"
    quick: bool = False
    seed: int = 0  # of the sweep's shapes and values
    shrink: int = 1  # divides the sizes, to try the cases out

    def rows(self, n: int) -> int:
        return max(n // self.shrink, min(n, _LEAST_ROWS))

    def clusters(self, k: int) -> int:
        return max(k // self.shrink, min(k, 2))


def cases_of(suite: str, options: Options) -> list[Case]:
    module = import_module(GPU_SUITES.get(suite, f"benchmarks.suites.{suite}"))
    return module.cases(options)


def chosen(suite: str, options: Options) -> Iterator[tuple[Case, str]]:
    """Each case that the options ask for, with the name of each of its inputs that they do."""
    for case in cases_of(suite, options):
        for input_name in case.quick_inputs if options.quick else case.inputs:
            if re.search(options.only, f"{case.name} / {input_name}"):
                yield case, input_name

"""What a benchmark case is. Each module in `cases/` has a list of them, `CASES`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path
from typing import Any

from gpuclust.bench.families import FAMILIES

Call = Callable[[Any], Any]  # if it has a method `calibrate(input)`, that runs first, untimed


def close(ours: Any, theirs: Any, tolerance: float = 1e-9) -> bool:
    return isclose(ours, theirs, rel_tol=tolerance)


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[str], Any]  # the input for one of `inputs`
    ours: Call
    score: Callable[[Any, Any], Any]  # (input, result) -> a little JSON, the same way for all
    peers: Mapping[str, Call] = field(default_factory=dict)  # the likely fastest first
    agree: Callable[[Any, Any], bool] | None = close  # None if the peers do another job
    target: float | None = None  # the least ratio to the fastest peer
    inputs: Sequence[str] = FAMILIES
    bytes_needed: int = 0  # by the hungriest contestant, if that is a lot


class Unavailable(Exception):
    """This input or peer cannot be had here."""


def public_data(name: str) -> Path:
    if not os.environ.get("GPUCLUST_TEST_DATA"):
        raise Unavailable("GPUCLUST_TEST_DATA is not set")
    return Path(os.environ["GPUCLUST_TEST_DATA"], name)

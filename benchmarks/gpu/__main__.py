"""On a card: run the GPU tests, then the two GPU suites, within a time limit and offline."""

import argparse
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gpuclust.backend.cuda import probe

_ROOT = Path(__file__).parents[2]
_PYTHON = [sys.executable, "-u", "-m"]
_CARD_TESTS = [*_PYTHON, "pytest", "-q", "-m", "card"]
_LARGE_TESTS = "tests/kernels/cuda/test_on_a_card.py"  # too slow under a sanitizer
_SHOWN_LINES = 60  # from the end of each log


class Stage(NamedTuple):
    """A command that runs in a process of its own, into a log of its name."""

    name: str
    command: list[str]
    share: float = 1.0  # of the whole time limit, at most


def _tests_and_timings(out: Path, only: str) -> list[Stage]:
    workers = ["-n", "6"] if find_spec("xdist") else []
    suites = ["gpu_kernels", "gpu", "--only", only, "--out", str(out)]
    return [
        Stage("tests", [*_CARD_TESTS, *workers], share=0.35),
        Stage("timings", [*_PYTHON, "benchmarks", *suites]),
    ]


def _sanitizers() -> list[Stage]:
    sanitizer = ["compute-sanitizer", "--error-exitcode", "1", "--tool"]
    tests = [*_CARD_TESTS, "tests/kernels/cuda", "--ignore", _LARGE_TESTS]
    tools = ("memcheck", "racecheck", "synccheck")
    return [Stage(tool, [*sanitizer, tool, *tests]) for tool in tools]


def _passes(stage: Stage, seconds: float, log: Path, environment: dict[str, str]) -> bool:
    """Run a stage into its log, and print the end of that."""
    with log.open("w") as file:
        try:
            done = subprocess.run(
                stage.command, stdout=file, stderr=file, cwd=_ROOT, env=environment, timeout=seconds
            )
            ending = "passed" if done.returncode == 0 else "failed"
        except subprocess.TimeoutExpired:
            ending = "ran out of time"
        except FileNotFoundError:
            ending = f"needs {stage.command[0]} on the PATH"
    print(*log.read_text(errors="replace").splitlines()[-_SHOWN_LINES:], sep="\n")
    print(f"== {stage.name} {ending}; see {log}", flush=True)
    return ending == "passed"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--minutes", type=float, default=8, help="the time limit; default 8")
    parser.add_argument("--out", type=Path, default=_ROOT / "benchmarks" / "results" / "gpu")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--sanitize", action="store_true", help="run compute-sanitizer instead")
    options = parser.parse_args()
    if probe().cupy is None:
        parser.error(f"there is no GPU to run on: {probe().detail}")
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)

    environment = os.environ | {"GPUCLUST_BACKEND": "cupy"}  # a missing GPU then fails the tests
    if options.sanitize:
        environment["GPUCLUST_TEST_UNPOOLED"] = "1"  # CuPy's pool would hide an overrun
    stages = _sanitizers() if options.sanitize else _tests_and_timings(out, options.only)

    limit = 60 * options.minutes
    deadline = time.monotonic() + limit
    all_passed = True
    for stage in stages:
        seconds = max(min(stage.share * limit, deadline - time.monotonic()), 0)
        all_passed &= _passes(stage, seconds, out / f"{stage.name}.log", environment)
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())

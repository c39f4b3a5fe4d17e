"""Run the GPU tests, then the cases beside their peers, within a time limit and with no network."""

import argparse
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from gpuclust.backend.cuda import probe

ROOT = Path(__file__).parents[2]
_TESTS = ("kernels/cuda", "distance", "kmeans", "hierarchy", "scores")
_TESTING = 0.35  # of the time, at most
_CHECKERS = ("memcheck", "racecheck", "synccheck")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--minutes", type=float, default=8, help="the time limit; default 8")
    parser.add_argument("--out", type=Path, default=ROOT / "benchmarks" / "results" / "gpu")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--sanitize", action="store_true", help="run compute-sanitizer instead")
    options = parser.parse_args()
    if probe().cupy is None:
        parser.error(f"there is no GPU to run on: {probe().detail}")
    out, seconds = options.out.resolve(), 60 * options.minutes
    out.mkdir(parents=True, exist_ok=True)
    end, python = time.monotonic() + seconds, [sys.executable, "-u", "-m"]
    pytest = [*python, "pytest", "-q", "-m", "card"]
    if options.sanitize:
        tests = [
            *pytest,
            "tests/kernels/cuda/test_kernels.py",
            "tests/kernels/cuda/test_centres.py",
        ]
        checker = ["compute-sanitizer", "--error-exitcode", "1", "--tool"]
        stages = {tool: ([*checker, tool, *tests], 1.0) for tool in _CHECKERS}
    else:
        workers = ["-n", "6"] if find_spec("xdist") else []
        tests = [*pytest, *workers, *(f"tests/{folder}" for folder in _TESTS)]
        cases = [*python, "benchmarks.gpu.timings", str(out), options.only]
        stages = {"tests": (tests, _TESTING), "timings": (cases, 1.0)}
    passed = [
        _stage(command, out / f"{name}.log", min(share * seconds, end - time.monotonic()), options)
        for name, (command, share) in stages.items()
    ]
    return 0 if all(passed) else 1


def _stage(command: list[str], log: Path, seconds: float, options: argparse.Namespace) -> bool:
    """Run a command into a log, and print the end of that."""
    settings = {"GPUCLUST_BACKEND": "cupy"}  # a missing GPU then fails the tests
    if options.sanitize:
        settings["GPUCLUST_TEST_UNPOOLED"] = "1"
    with log.open("w") as file:
        try:
            code = subprocess.run(
                command, stdout=file, stderr=file, cwd=ROOT, env=os.environ | settings,
                timeout=max(seconds, 0), check=False,
            ).returncode  # fmt: skip
            ending = "failed" if code else "passed"
        except subprocess.TimeoutExpired:
            ending = "ran out of time"
        except FileNotFoundError:
            ending = f"needs {command[0]} on the PATH"
    print(*log.read_text(errors="replace").splitlines()[-40:], sep="\n")
    print(f"== {log.stem} {ending}; see {log}", flush=True)
    return ending == "passed"


if __name__ == "__main__":
    sys.exit(main())

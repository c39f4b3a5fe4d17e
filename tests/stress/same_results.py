"""Check that this tree gives the results of another checkout, on seeded fits and trees.

Labels, centres, iteration counts and merges must be equal. Heights and scores may differ in
their last digits.
"""

import argparse
import hashlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from tests.stress import seeded_jobs
from tests.stress.seeded_jobs import JOBS, Result

# Relative tolerances, for sums whose order of addition is not promised. The rest must be equal.
_TOLERANCES = {"heights": 1e-11, "inertia": 1e-11, "withinss": 1e-11, "silhouette": 1e-9}


def results_of(checkout: Path, names: list[str], store: Path) -> dict[str, Result]:
    """Run the jobs on another checkout's package, unless `store` has their results already."""
    script = Path(seeded_jobs.__file__)
    version = hashlib.sha256(script.read_bytes() + bytes(checkout)).hexdigest()[:12]
    folder = store / version
    folder.mkdir(parents=True, exist_ok=True)
    missing = [name for name in names if not (folder / name).exists()]
    if missing:
        command = [sys.executable, script, checkout, folder, *missing]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True)
    return {name: pickle.loads((folder / name).read_bytes()) for name in names}


def differences(ours: Result, theirs: Result) -> list[str]:
    """Describe each field in which two results differ."""
    found = []
    for field, expected in theirs.items():
        actual = ours[field]
        if actual.shape != expected.shape or actual.dtype != expected.dtype:
            found.append(
                f"{field} is {actual.dtype}{actual.shape}, and was {expected.dtype}{expected.shape}"
            )
            continue
        tolerance = _TOLERANCES.get(field, 0)
        equal = np.isclose(actual, expected, rtol=tolerance, atol=0, equal_nan=True)
        if equal.all():
            continue
        if actual.ndim == 0:
            found.append(f"{field} is {actual}, and was {expected}")
        else:
            found.append(f"{np.count_nonzero(~equal)} of {equal.size} {field} differ")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tests.stress.same_results", description=__doc__
    )
    parser.add_argument("checkout", type=Path, help="the root of the other checkout")
    parser.add_argument("--only", default="", help="a regular expression for the jobs' names")
    parser.add_argument(
        "--store",
        type=Path,
        help="a folder that keeps the other checkout's results, for as long as that is unchanged",
    )
    options = parser.parse_args()
    names = [name for name in JOBS if re.search(options.only, name)]
    if not names:
        parser.error("--only matches none of these:\n" + "\n".join(JOBS))

    with tempfile.TemporaryDirectory() as scratch:
        expected = results_of(options.checkout.resolve(), names, options.store or Path(scratch))

    warnings.simplefilter("ignore")
    changed = 0
    for name in names:
        found = differences(JOBS[name](), expected[name])
        if found:
            changed += 1
            print(f"{name}: {'; '.join(found)}", flush=True)
    print(f"{len(names) - changed} jobs gave the same results, and {changed} did not")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())

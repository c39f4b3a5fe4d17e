"""What a fresh process pays: `python -m benchmarks.startup`."""

import os
import subprocess
import sys
import tempfile
import time

_FIT = """
import time, numpy as np
from {} import KMeans
X = np.random.default_rng(0).normal(size=(30_000, 8))
start = time.perf_counter()
KMeans(8, random_state=0).fit(X)
print(time.perf_counter() - start)
"""
_IMPORT = "import time; t = time.perf_counter(); import gpuclust; print(time.perf_counter() - t)"


def _run(label: str, code: str, cache: str) -> None:
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    inner = float(subprocess.check_output([sys.executable, "-c", code], env=environment))
    print(f"{label}: {inner:.3f} s, in a process of {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        _run("import gpuclust", _IMPORT, folder)
        _run("first fit on a new machine", _FIT.format("gpuclust"), folder)
        _run("first fit of a later process", _FIT.format("gpuclust"), folder)
        _run("scikit-learn's first fit", _FIT.format("sklearn.cluster"), folder)

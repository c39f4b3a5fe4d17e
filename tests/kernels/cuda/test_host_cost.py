"""A kernel's call costs the host little. Function calls are counted, as time varies."""

import sys
from collections import Counter

import numpy as np

from gpuclust import kernels
from gpuclust.formulas.metrics import EUCLIDEAN

ON_THE_WAY = ("dispatch.py", "guard.py", "launch.py", "compiler.py", "backend/cuda.py")


def functions_called_by(call):
    """How many calls of Python functions each file takes."""
    files = Counter()

    def note(frame, event, _):
        if event == "call":
            files[frame.f_code.co_filename] += 1

    sys.setprofile(note)
    try:
        call()
    finally:
        sys.setprofile(None)
    return files


def test_a_repeated_call_goes_straight_to_the_driver(softgpu, gpu):
    def call():
        kernels.pairs(X, X, EUCLIDEAN, rows, others)

    X = gpu.asarray(np.eye(3))
    rows = gpu.asarray(np.arange(3))
    others = rows.reshape(3, 1)
    call()
    with softgpu.counting() as counts:
        files = functions_called_by(call)
    assert (counts.calls, counts.waits, counts.self_check_calls) == (1, 0, 0)
    assert not [file for file in files if "/triton/" in file]
    assert sum(count for file, count in files.items() if file.endswith(ON_THE_WAY)) <= 20

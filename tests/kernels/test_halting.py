import signal
import threading
from concurrent.futures import wait

import numpy as np
import pytest

import gpuclust
from gpuclust.backend import threads
from gpuclust.kernels.cpu import halting


def test_ctrl_c_reaches_a_task_that_is_running(interruptible, monkeypatch):
    caller_waits = threading.Event()
    saw_the_flag = threading.Event()

    def announced_wait(*arguments):
        caller_waits.set()
        return wait(*arguments)

    monkeypatch.setattr(threads, "wait", announced_wait)

    def task(halt, start, stop):
        caller_waits.wait(5)
        signal.raise_signal(signal.SIGINT)
        for _ in range(10_000):
            if halt[0]:
                saw_the_flag.set()
                return
            saw_the_flag.wait(0.001)

    with pytest.raises(KeyboardInterrupt):
        halting.run_tiles(task, rows=8, cost=1e10, tile=8)
    assert saw_the_flag.is_set()


def test_a_halted_loop_computes_nothing_more(rng, monkeypatch):
    X = rng.random((20, 3))
    expected = gpuclust.cdist(X, X, backend="numpy")
    monkeypatch.setattr(halting, "_LONG_TILE", 0)
    assert np.array_equal(gpuclust.cdist(X, X, backend="numpy"), expected)

    def halted(task, parts):
        return [task(np.ones(1, dtype=bool), part.start, part.stop) for part in parts]

    monkeypatch.setattr(threads, "run_haltable", halted)
    assert np.isnan(gpuclust.cdist(X, X, out=np.full((20, 20), np.nan), backend="numpy")).all()

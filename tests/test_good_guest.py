"""Promises that only a whole process can show."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl

import gpuclust
from gpuclust.backend import progress, threads

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def run(code, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_importing_loads_nothing_heavy():
    code = "import sys, gpuclust; print({'numpy', 'numba', 'sklearn', 'cupy'} & set(sys.modules))"
    assert run(code) == "set()"


def test_numpy_alone_serves_distances_trees_and_scores():
    code = """
        import sys
        for name in "numba llvmlite scipy sklearn psutil tqdm platformdirs threadpoolctl".split():
            sys.modules[name] = None
        import gpuclust
        X = [[0], [1], [3], [7]]
        labels = gpuclust.cut_tree(gpuclust.linkage(X, "ward"), 2)[:, 0]
        total = gpuclust.sum_of_squares(X, labels).total
        print(gpuclust.pdist(X)[0], gpuclust.linkage(X)[:, 2], total)
        try:
            gpuclust.KMeans
        except ImportError as error:
            print(error)
    """
    first, second = run(code).splitlines()
    assert first == "1.0 [1. 2. 4.] 28.75"
    assert "pip install scikit-learn" in second


def test_the_compile_cache_is_used_and_may_be_damaged_or_unwritable(tmp_path):
    code = """
        import gpuclust
        from gpuclust.kernels.cpu.distances import _fill
        print(gpuclust.pdist([[0, 0], [3, 4]]), sum(_fill.stats.cache_hits.values()))
    """
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == "[5.] 0"
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == "[5.] 1"
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        path.write_bytes(path.read_bytes()[:900])
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path)) == "[5.] 0"
    assert run(code, NUMBA_CACHE_DIR=str(path / "below a file")) == "[5.] 0"


@posix
def test_fit_fork_and_fit_again():
    code = """
        import os, numpy as np, gpuclust
        X = np.random.default_rng(0).normal(size=(200_000, 4))
        fit = lambda: gpuclust.KMeans(8, init=X[:8], max_iter=3, backend="numpy").fit(X).inertia_
        with gpuclust.config(threads=2):
            before = fit()
            if os.fork() == 0:
                os._exit(0 if fit() == before else 1)
        print(os.wait()[1])
    """
    assert run(code) == "0"


def test_three_threads_fit_at_once(rng):
    X = rng.normal(size=(100_000, 4))

    def fit(_):
        return gpuclust.KMeans(8, max_iter=5, random_state=0).fit(X).inertia_

    expected, before = fit(0), threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, range(3))) == [expected] * 3
    assert threadpoolctl.threadpool_info() == before


@posix
def test_ctrl_c_starts_no_further_task(interruptible):
    started = []

    def task(start, stop):
        started.append(start)
        if start == 3:
            signal.raise_signal(signal.SIGINT)
        np.ones(200_000).cumsum()

    with gpuclust.config(threads=2), pytest.raises(KeyboardInterrupt):
        threads.run(task, [range(i, i + 1) for i in range(5000)])
    assert len(started) < 2500


@pytest.fixture
def interrupted_pool(monkeypatch):
    """A pool in which Ctrl-C comes just after a thread has been given its work."""

    class InterruptedPool(ThreadPoolExecutor):
        def submit(self, *call):
            super().submit(*call)
            raise KeyboardInterrupt

    pool = InterruptedPool()
    monkeypatch.setattr(threads, "_pool", lambda: pool)
    return pool


def test_ctrl_c_while_a_helper_starts_leaves_it_no_further_task(interrupted_pool):
    interrupted = threading.Event()
    finished = []

    def task(start, stop):
        interrupted.wait(5)
        finished.append(start)

    with gpuclust.config(threads=2), pytest.raises(KeyboardInterrupt):
        threads.run(task, [range(i, i + 1) for i in range(50)])
    interrupted.set()
    interrupted_pool.shutdown()
    assert len(finished) <= 1


def test_ctrl_c_while_a_haltable_job_starts_halts_it(interrupted_pool):
    halts = []
    with pytest.raises(KeyboardInterrupt):
        threads.run_haltable(lambda halt, start, stop: halts.append(halt), [range(1)])
    interrupted_pool.shutdown()
    assert halts[0][0]


def test_progress_is_drawn_only_when_asked_for(rng, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_DELAY", 0)
    X = rng.normal(size=(6000, 2))
    gpuclust.linkage(X)
    assert capsys.readouterr().err == ""
    with gpuclust.config(progress=True):
        gpuclust.linkage(X)
        gpuclust.KMeans(3).fit(X)
    shown = capsys.readouterr().err
    assert "linkage" in shown
    assert "K-means" in shown

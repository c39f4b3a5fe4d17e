"""Try for real the promises that take too long for the suite: `pytest tests/stress/promises.py`.

Linux only. The full disk and the read-only home folder need root, to mount them.
"""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

from tests.test_good_guest import run

_IMPORTS = """
import numpy as np
import gpuclust
rows = np.random.default_rng(0).random
"""

# Each job is a function of a size n and a number of clusters k.
_LONG_JOBS = {
    "fit": "gpuclust.KMeans(k, n_init=9).fit(rows((n * 8, 64)))",
    "plain fit": "gpuclust.KMeans(k, algorithm='lloyd', n_init=9).fit(rows((n * 8, 64)))",
    "nearest": "gpuclust.nearest(rows((n * 8, 64)))",
    "distances": "gpuclust.pdist(rows((n // 3, 400)), 'minkowski', p=2.5)",
    "silhouette": "gpuclust.silhouette_score(rows((n * 4, 64)), np.arange(n * 4) % 2)",
    "wide distances": "gpuclust.pdist(rows((n // 20, k * 2)), 'minkowski', p=2.5)",
    "wide nearest": "gpuclust.nearest(rows((n // 20, k * 2)), metric='minkowski', p=2.5)",
    "wide silhouette": (
        "gpuclust.silhouette_score("
        "rows((n // 20, k * 2)), np.arange(n // 20) % 2, metric='minkowski', p=2.5)"
    ),
    "wide single": "gpuclust.linkage(rows((n // 20, k * 2)), 'single', 'minkowski', p=2.5)",
    "wide average": "gpuclust.linkage(rows((n // 20, k * 2)), 'average', 'minkowski', p=2.5)",
    "wide weighted": "gpuclust.linkage(rows((n // 20, k * 2)), 'weighted', 'minkowski', p=2.5)",
    "a metric of SciPy's": "gpuclust.pdist(rows((n // 20, k * 2)), 'canberra')",
    "single": "gpuclust.linkage(rows((n * 4, 64)), 'single')",
    "average": "gpuclust.linkage(rows((n * 4, 64)), 'average')",
    "ward": "gpuclust.linkage(rows((n * 4, 64)), 'ward')",
}


def with_imports(code):
    return _IMPORTS + textwrap.dedent(code)


@pytest.mark.parametrize("job", _LONG_JOBS)
def test_ctrl_c_answers_within_a_second(job, interruptible):
    code = f"""
        def job(n, k):
            {_LONG_JOBS[job]}

        job(3100, 40)  # compiles the kernels
        print("starting", flush=True)
        try:
            job(60_000, 2000)
        except KeyboardInterrupt:
            print("stopped", flush=True)
    """
    command = [sys.executable, "-c", with_imports(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "starting\n"
        time.sleep(2)
        sent = time.monotonic()
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "stopped\n"
        assert time.monotonic() - sent < 1


@pytest.fixture
def tiny_disk(tmp_path):
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", tmp_path])
    if mounted.returncode != 0:
        pytest.skip("cannot mount")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_a_read_only_home_folder(tiny_disk):
    subprocess.run(["mount", "-o", "remount,ro", tiny_disk], check=True)
    code = "print(gpuclust.KMeans(2, random_state=0).fit([[0], [1], [9]]).inertia_)"
    inertia = run(with_imports(code), HOME=str(tiny_disk), XDG_CACHE_HOME="", NUMBA_CACHE_DIR="")
    assert inertia == "0.5"


def test_a_full_disk_costs_the_cache_and_no_output(tiny_disk, tmp_path_factory):
    table = tmp_path_factory.mktemp("input") / "rows.csv"
    table.write_text("a,b\n" + "".join(f"{i % 7}.5,{i % 11}.5\n" for i in range(9000)))
    output = tiny_disk / "out.csv"
    output.write_text("earlier")
    command = [sys.executable, "-m", "gpuclust", "kmeans", table, "-k", "2", "-o", output]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tiny_disk)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "No space left" in done.stderr
    assert "Traceback" not in done.stderr
    assert output.read_text() == "earlier"


def test_under_a_memory_cap_a_tree_is_built_and_a_matrix_refused():
    code = """
        import psutil, resource

        X = rows((20_000, 8))
        expected = gpuclust.linkage(X, "average")
        cap = psutil.Process().memory_info().vms + (300 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (cap, -1))
        print(np.allclose(gpuclust.linkage(X, "average"), expected, rtol=1e-12))
        try:
            gpuclust.pdist(X)
        except MemoryError as error:
            print(error)
    """
    built, refused = run(with_imports(code)).splitlines()
    assert built == "True"
    assert "needs 1.6 GB" in refused


def test_a_thousand_fits_leak_nothing():
    code = """
        import gc, psutil

        def held_after(fits):
            for _ in range(fits):
                gpuclust.KMeans(5).fit(rows((2000, 5)))
                gpuclust.linkage(rows((1300, 2)), "ward")
            gc.collect()
            process = psutil.Process()
            handles = process.num_threads() + process.num_fds()
            return np.array([process.memory_info().rss, handles, len(gc.get_objects())])

        before = held_after(50)
        after = held_after(1000)
        print(*(after - before))
    """
    memory, handles, objects = map(int, run(with_imports(code)).split())
    assert memory < 8 << 20
    assert handles <= 1  # the pool may grow by a thread
    assert objects < 500

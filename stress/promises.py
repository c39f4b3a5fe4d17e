"""Try for real the promises that take too long for the quick suite: `pytest stress/promises.py`.

Linux only. The full disk and the read-only home folder need root, to mount them.
"""

import os
import signal
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.test_good_guest import run

_START = "import numpy as np, gpuclust as g; rows = np.random.default_rng(0).random\n"
_FIT = _START + "print(g.KMeans(2, random_state=0).fit([[0], [1], [9]]).inertia_)"
_LONG_JOBS = {
    "fit": "g.KMeans(2000, n_init=9).fit(rows((N * 8, 64)))",
    "plain fit": "g.KMeans(2000, algorithm='lloyd', n_init=9).fit(rows((N * 8, 64)))",
    "nearest": "g.nearest(rows((N * 8, 64)))",
    "distances": "g.pdist(rows((N // 3, 400)), 'minkowski', p=2.5)",
    "silhouette": "g.silhouette_score(rows((N * 4, 64)), np.arange(N * 4) % 2)",
    **{m: f"g.linkage(rows((N * 4, 64)), '{m}')" for m in ("single", "average", "ward")},
}


@pytest.mark.parametrize("job", _LONG_JOBS)
def test_ctrl_c_answers_within_a_second(job: str) -> None:
    warm_up = _LONG_JOBS[job].replace("2000", "40").replace("n_init=9", "n_init=2")
    code = f"{_START}N = 3100; {warm_up}; N = 60_000; print(flush=True)\n"
    code += f"try: {_LONG_JOBS[job]}\nexcept KeyboardInterrupt: print('stopped', flush=True)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        child.stdout.readline()
        time.sleep(2)
        sent = time.monotonic()
        child.send_signal(signal.SIGINT)
        assert child.stdout.readline() == "stopped\n"
        assert time.monotonic() - sent < 1


@pytest.fixture
def tiny_disk(tmp_path: Path) -> Iterator[Path]:
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", tmp_path]).returncode:
        pytest.skip("cannot mount")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_a_read_only_home_folder(tiny_disk: Path) -> None:
    subprocess.run(["mount", "-o", "remount,ro", tiny_disk], check=True)
    assert run(_FIT, HOME=str(tiny_disk), XDG_CACHE_HOME="", NUMBA_CACHE_DIR="") == "0.5"


def test_a_full_disk_costs_the_cache_and_no_output(
    tiny_disk: Path, tmp_path_factory: pytest.TempPathFactory
) -> None:
    table, output = tmp_path_factory.mktemp("input") / "rows.csv", tiny_disk / "out.csv"
    table.write_text("a,b\n" + "".join(f"{i % 7}.5,{i % 11}.5\n" for i in range(9000)))
    output.write_text("earlier")
    command = [sys.executable, "-m", "gpuclust", "kmeans", table, "-k", "2", "-o", output]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tiny_disk)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "No space left" in done.stderr
    assert "Traceback" not in done.stderr
    assert output.read_text() == "earlier"


def test_under_a_memory_cap_a_tree_is_built_and_a_matrix_refused() -> None:
    code = """
        import psutil, resource
        X = rows((20_000, 8))
        expected = g.linkage(X, "average")
        cap = psutil.Process().memory_info().vms + (300 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (cap, -1))
        print(np.allclose(g.linkage(X, "average"), expected, rtol=1e-12))
        try: g.pdist(X)
        except MemoryError as error: print(error)
    """
    built, refused = run(_START + textwrap.dedent(code)).splitlines()
    assert built == "True"
    assert "needs 1.6 GB" in refused


def test_a_thousand_fits_leak_nothing() -> None:
    code = """
        import gc, psutil
        def held(fits):
            for _ in range(fits):
                g.KMeans(5).fit(rows((2000, 5))), g.linkage(rows((1300, 2)), "ward")
            gc.collect()
            process = psutil.Process()
            handles = process.num_threads() + process.num_fds()
            return process.memory_info().rss, handles, len(gc.get_objects())
        print(*np.subtract(held(50), held(1000)) * -1)
    """
    memory, handles, objects = map(int, run(_START + textwrap.dedent(code)).split())
    assert memory < 8 << 20
    assert handles <= 1  # the pool may grow by a thread
    assert objects < 500

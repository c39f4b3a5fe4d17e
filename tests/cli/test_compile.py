"""`gpuclust compile`."""

import os
import subprocess
import sys

import pytest

_LARGE_JOB = """
import numpy as np, gpuclust
X = np.random.default_rng(1).normal(size=(7000, 9)).astype("float32")
gpuclust.silhouette_score(X, np.arange(7000) % 5)
"""


@pytest.mark.slow
def test_a_later_process_has_nothing_left_to_compile(tmp_path):
    def files_after(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "GPUCLUST_COMPILE": "auto"}
        subprocess.run([sys.executable, *arguments], env=environment, check=True)
        return {path.name for path in tmp_path.iterdir() if path.is_file()}

    compiled = files_after("-m", "gpuclust", "compile", "scores")
    assert compiled
    assert files_after("-c", _LARGE_JOB) == compiled


def test_an_unknown_topic_is_refused_before_any_work(run):
    result = run("compile", "kmeans", "tree", status=1)
    assert "'trees'" in result.stderr
    assert result.stdout == ""


def test_a_cache_that_cannot_be_written_is_refused(run, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert "Set NUMBA_CACHE_DIR" in run("compile", status=1).stderr

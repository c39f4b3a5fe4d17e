"""A kernel that cannot be trusted gives way to its twin, alone, and `show_config` says why."""

import sys

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import gpuclust
from gpuclust import kernels
from gpuclust.kernels import dispatch
from gpuclust.kernels.cuda import launch, self_checks
from gpuclust.kernels.cuda.guard import Guarded
from gpuclust.kernels.portable.sums import column_statistics
from tests.kernels.cuda import recorder

X = np.arange(12.0).reshape(6, 2) ** 2


def shown(capsys):
    gpuclust.show_config()
    return capsys.readouterr().out


def test_wrong_answers_are_noticed(fake_cupy, monkeypatch, capsys):
    recorder.install(monkeypatch, 90)  # which runs nothing
    np.testing.assert_array_equal(
        kernels.column_statistics(fake_cupy.asarray(X)).get(), column_statistics(X)
    )
    assert list(dispatch.fallbacks()) == ["column_statistics"]
    assert "portable for column_statistics" in shown(capsys)


def test_a_kernel_that_does_not_load_is_replaced(fake_cupy, monkeypatch):
    monkeypatch.setattr(fake_cupy.cuda.Device, "compute_capability", "90")
    np.testing.assert_allclose(gpuclust.pdist(X, backend="cupy"), pdist(X))
    assert set(dispatch.fallbacks()) == {"column_statistics", "fill_condensed"}
    assert "Module" in dispatch.fallbacks()["column_statistics"]


def test_an_older_card_gets_the_portable_kernels(fake_cupy, capsys):
    assert "this card has 6.1" in shown(capsys)


def test_so_does_a_machine_without_triton(fake_cupy, monkeypatch, capsys):
    for name in [name for name in sys.modules if name.startswith("gpuclust.kernels.cuda")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "triton", None)
    assert "portable, because triton is not installed" in shown(capsys)


def test_each_kind_of_call_is_tried_once(fake_cupy):
    seen = []

    def tuned(rows):
        seen.append(len(rows))
        return column_statistics(rows) + (rows.dtype == "float32")

    guarded = Guarded(tuned, column_statistics, self_checks.CHECKS["column_statistics"])
    for rows in (X, X[:3], X.astype("float32"), X):
        np.testing.assert_array_equal(
            guarded(fake_cupy.asarray(rows)).get(), column_statistics(rows)
        )
    assert seen == [150, 6, 3, 150]


@pytest.mark.parametrize("error", [launch.Unusable, MemoryError])
def test_a_late_failure_to_load_is_a_fault_and_a_lack_of_memory_is_not(fake_cupy, error):
    def tuned(rows):
        if len(rows) == len(X):
            raise error("no room")
        return column_statistics(rows)

    guarded = Guarded(tuned, column_statistics, self_checks.CHECKS["column_statistics"])
    if error is MemoryError:
        with pytest.raises(MemoryError):
            guarded(fake_cupy.asarray(X))
    else:
        np.testing.assert_array_equal(guarded(fake_cupy.asarray(X)).get(), column_statistics(X))
    assert ("no room" in guarded.fault) == (error is not MemoryError)

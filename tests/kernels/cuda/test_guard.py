"""A kernel that cannot be trusted gives way to its portable version, alone, and says so once."""

import sys
import warnings
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import gpuclust
from gpuclust import kernels
from gpuclust.backend import fallbacks
from gpuclust.backend.fallbacks import FallbackWarning
from gpuclust.formulas.metrics import EUCLIDEAN, SQEUCLIDEAN
from gpuclust.kernels import cuda, dispatch
from gpuclust.kernels.cuda import launch, self_checks
from gpuclust.kernels.cuda.guard import Guarded
from gpuclust.kernels.portable.sums import column_statistics

X = np.arange(12.0).reshape(6, 2) ** 2


@pytest.fixture(autouse=True)
def no_fallbacks_yet(monkeypatch):
    monkeypatch.setattr(fallbacks, "_recorded", {})


@pytest.fixture
def shown(capsys):
    def show():
        gpuclust.show_config()
        return capsys.readouterr().out

    return show


@pytest.fixture
def recent_card(fake_cupy, monkeypatch):
    """The stand-in, on which every kernel is tried and none can load."""
    monkeypatch.setattr(fake_cupy.cuda.Device, "compute_capability", "90")
    monkeypatch.setattr(launch, "_loaded", {})  # real CuPy may have loaded some in this process
    return fake_cupy


def warnings_of(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call()
        call()
    return [str(warning.message) for warning in caught]


def test_wrong_answers_are_noticed(recent_card, monkeypatch, shown):
    def wrong(rows):
        return column_statistics(rows) + 1

    def call():
        found = kernels.column_statistics(recent_card.asarray(X))
        assert_array_equal(found.get(), column_statistics(X))

    wrong.__name__ = "column_statistics"
    monkeypatch.setattr(cuda, "KERNELS", (wrong,))
    assert dispatch.runs_tuned(True, "column_statistics")
    (message,) = warnings_of(call)
    assert "column_statistics, because it got 8 of 8 self-check values wrong" in message
    assert "gpuclust info --check" in message
    assert not dispatch.runs_tuned(True, "column_statistics")
    assert dispatch.runs_tuned(True)
    report = shown()
    assert "portable for column_statistics" in report
    assert "8 of 8 self-check values wrong" in report
    assert "tuned (Triton)" not in report


def test_a_result_of_another_shape_is_noticed(fake_cupy):
    def self_check(side, rows):
        return [side.run(side.xp.ones(3))], 0

    guarded = Guarded(lambda values: values[:1], lambda values: values, self_check)
    assert "shape (1,) in place of (3,)" in guarded.check(X)


def test_a_kernel_that_does_not_load_is_replaced_and_the_others_are_not(recent_card):
    with pytest.warns(FallbackWarning, match="did not load"):
        assert_allclose(gpuclust.pdist(X, backend="cupy"), pdist(X))
    assert set(dispatch.fallbacks()) == {"column_statistics", "fill_condensed"}
    assert dispatch.runs_tuned(True, "pairs")
    assert not dispatch.runs_tuned(True, "pairs", "fill_condensed")


def test_an_older_card_gets_the_portable_kernels(fake_cupy, shown):
    assert "portable, because Triton needs compute capability 7.0, and this card has 6.1" in shown()
    assert not dispatch.runs_tuned(True)


def test_a_missing_triton_is_warned_of_unless_it_was_not_wanted(fake_cupy, monkeypatch, shown):
    def call():
        gpuclust.pdist(X, backend="cupy")

    for name in [name for name in sys.modules if name.startswith("gpuclust.kernels.cuda")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "triton", None)
    with gpuclust.config(kernels="portable"):
        assert warnings_of(call) == []
    (message,) = warnings_of(call)
    assert "because triton is not installed" in message
    assert "[cuda12]" in message
    assert "portable, because triton is not installed" in shown()


def test_triton_is_claimed_only_after_a_kernel_has_run(gpu, shown):
    dispatch._load.cache_clear()
    assert "Triton" not in shown()
    kernels.column_statistics(gpu.asarray(X))
    assert "tuned (Triton): 1 of" in shown()


def test_a_checked_kind_of_call_does_not_wait(softgpu, gpu):
    rows = gpu.asarray(X)
    kernels.column_statistics(rows)
    with softgpu.counting() as counts:
        kernels.column_statistics(rows[1:])
    assert counts.by_triton_kernel
    assert (counts.waits, counts.self_check_calls, counts.loaded.total()) == (0, 0, 0)


def test_each_kind_of_call_is_checked_once(fake_cupy):
    seen = []

    def tuned(rows):
        seen.append(len(rows))
        return column_statistics(rows) + (rows.dtype == "float32")

    guarded = Guarded(tuned, column_statistics, self_checks.CHECKS["column_statistics"])
    with pytest.warns(FallbackWarning):  # noqa: PT031
        for rows in (X, X[:3], X.astype("float32"), X):
            assert_array_equal(guarded(fake_cupy.asarray(rows)).get(), column_statistics(rows))
    assert seen == [150, 6, 3, 150]


def test_a_kind_is_the_types_and_formulas_and_not_the_values(fake_cupy):
    @dataclass(eq=False)
    class Record:
        rows: object
        count: int

    def self_check(side, record, metric):
        checked.append((record.rows.dtype.name, metric.name))
        return [], 0

    checked = []
    guarded = Guarded(lambda *_: None, lambda *_: None, self_check)
    guarded(Record(X, 1), EUCLIDEAN)
    guarded(Record(X[:2], 2), EUCLIDEAN)
    guarded(Record(X.astype("float32"), 1), EUCLIDEAN)
    guarded(Record(X, 1), SQEUCLIDEAN)
    on_device = checked[::2]
    assert on_device == [
        ("float64", "euclidean"),
        ("float32", "euclidean"),
        ("float64", "sqeuclidean"),
    ]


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
        assert not guarded.fault
    else:
        with pytest.warns(FallbackWarning, match="no room"):
            assert_array_equal(guarded(fake_cupy.asarray(X)).get(), column_statistics(X))

"""The figures that other tests rely on, and the ways of running less."""

import numpy as np
from numpy.testing import assert_array_equal

from gpuclust import kernels
from gpuclust.kernels import dispatch


def test_each_kind_of_call_is_counted(softgpu, gpu):
    values = gpu.asarray(np.arange(10.0))
    gpu.cuda.Device().synchronize()
    with softgpu.counting() as counts:
        values += 1.0
        other = gpu.empty(10)
        other.data.copy_from_device_async(values.data, values.nbytes)
        other.data.memset_async(0, other.nbytes)
        values.get()
        gpu.cuda.Device().synchronize()  # with nothing left to wait for
    assert (counts.launches, counts.copies, counts.memsets, counts.waits) == (1, 2, 1, 1)
    assert (counts.calls, counts.uploaded, counts.downloaded) == (4, 0, 80)


def test_a_self_check_is_counted_apart(softgpu, gpu):
    rows = gpu.asarray(np.ones((5, 3)))
    dispatch._load.cache_clear()
    with softgpu.counting() as first:
        kernels.column_statistics(rows)
    with softgpu.counting() as second:
        kernels.column_statistics(rows)
    assert first.self_check_calls > second.self_check_calls == 0
    assert first.calls == second.calls > 0
    assert first.waits == second.waits == 0


def test_a_dry_run_measures_memory_that_this_machine_lacks(softgpu, unpooled):
    values = unpooled.asarray(np.ones(4))
    with softgpu.dry(memory=80 << 30), softgpu.counting() as counts:
        before = counts.peak_bytes
        unpooled.empty(60 << 30, "uint8")
        values += 1.0
    assert counts.peak_bytes - before == 60 << 30
    assert counts.launches == 1
    assert_array_equal(values.get(), 1)


def test_a_hosted_kernel_is_counted_alike_and_computed_by_its_twin(softgpu, gpu, rng):
    rows = gpu.asarray(rng.integers(99, size=(500, 3)).astype("float64"))

    def run():
        with softgpu.counting() as counts:
            return kernels.column_statistics(rows).get(), counts.by_kernel

    emulated, launches = run()
    with softgpu.hosted():
        hosted, hosted_launches = run()
    with softgpu.hosted(twins={"column_statistics": lambda rows: np.full(emulated.shape, 7)}):
        planted, _ = run()
    assert hosted_launches == launches
    assert_array_equal(hosted, emulated)
    assert_array_equal(planted, 7)

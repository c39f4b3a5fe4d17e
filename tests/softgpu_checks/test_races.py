"""Races are found whichever warp or block runs first, and orderly kernels are left alone."""

import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.testing import assert_array_equal

from gpuclust.kernels.cuda.launch import launch
from tests.softgpu_checks import planted


@pytest.fixture(autouse=True, params=["forwards", "backwards"])
def checking_races(request, softgpu, monkeypatch):
    monkeypatch.setattr(softgpu.settings, "races", True)
    monkeypatch.setattr(softgpu.settings, "reverse", request.param == "backwards")


@pytest.fixture
def values(gpu):
    return gpu.asarray(np.arange(128.0))


@triton.jit
def _take(values, out, shift, BARRIER: tl.constexpr):
    """Move each value out, and blank the one that is `shift` places on."""
    places = tl.arange(0, 128)
    tl.store(out + places, tl.load(values + places))
    if BARRIER:
        tl.debug_barrier()
    tl.store(values + (places + shift) % 128, -1.0)


def test_overwriting_what_another_warp_reads_needs_a_barrier(gpu, values, faults):
    out = gpu.empty(128)
    launch(_take, 1, values.copy(), out, 32, BARRIER=True)
    assert_array_equal(out.get(), np.arange(128))
    with faults(r"_take: race: .* by another warp at test_races.py:\d+, at test_races.py:\d+"):
        launch(_take, 1, values, out, 32, BARRIER=False)


def test_a_thread_may_overwrite_what_it_alone_has_read(gpu, values):
    """The device judges compiled code, so a barrier that the layout makes idle is not missed.

    Triton does not promise that a load and a store of the same addresses get the same layout. Such
    a barrier therefore belongs in the source, and no run can show that it does.
    """
    out = gpu.empty(128)
    launch(_take, 1, values, out, 0, BARRIER=False)
    assert_array_equal(out.get(), np.arange(128))


@triton.jit
def _total(values, out):
    tl.store(out, tl.sum(tl.load(values + tl.arange(0, 128))))


def test_a_barrier_removed_from_shared_memory_is_a_race(softgpu, gpu, values, faults):
    out = gpu.empty(1)
    record = planted.compiled(softgpu, _total, values, out)
    planted.run(record, (values, out))
    with faults("_total: race: .* by another warp"):
        planted.run_edited(record, r"\bbar(rier)?\.sync[^;]*;", "", values, out)


@triton.jit
def _mark(out, step):
    tl.store(out, 1 + step * tl.program_id(0))


def test_two_blocks_may_store_only_the_same_value(gpu, faults):
    out = gpu.asarray(np.zeros(1, "int64"))
    launch(_mark, 2, out, 0)
    with faults("race: a write over what was .* by another block"):
        launch(_mark, 2, out, 1)


@triton.jit
def _count(counter, ATOMIC: tl.constexpr):
    if ATOMIC:
        tl.atomic_add(counter, 1, sem="relaxed")
    else:
        tl.store(counter, tl.load(counter) + 1)


def test_blocks_may_share_a_counter_only_by_atomics(gpu, faults):
    counter = gpu.asarray(np.zeros(1, "int64"))
    launch(_count, 5, counter, warps=1, ATOMIC=True)
    assert counter.get() == 5
    with faults("race: a read of what was written by another block"):
        launch(_count, 5, counter, warps=1, ATOMIC=False)


@triton.jit
def _last_adds_up(parts, finished, out, ORDER: tl.constexpr):
    tl.store(parts + tl.program_id(0), 1 + tl.program_id(0))
    if tl.atomic_add(finished, 1, sem=ORDER) == 3:
        tl.store(out, tl.sum(tl.load(parts + tl.arange(0, 4))))


def test_handing_results_to_the_last_block_needs_a_release_and_an_acquire(gpu, faults):
    def run(order):
        parts, finished, out = (gpu.asarray(np.zeros(size, "int32")) for size in (4, 1, 1))
        launch(_last_adds_up, 4, parts, finished, out, warps=1, ORDER=order)
        return out.get()

    assert run("acq_rel") == 10
    for order in ("relaxed", "release", "acquire"):
        with faults("race: a read of what was written by another block"):
            run(order)


@triton.jit
def _flag(flags):
    tl.store(flags + tl.program_id(0) % 2, tl.program_id(0) + 1)


def test_neighbouring_bytes_are_apart(gpu, faults):
    launch(_flag, 2, gpu.asarray(np.zeros(2, "int8")))
    with faults("race: a write over what was written by another block"):
        launch(_flag, 3, gpu.asarray(np.zeros(2, "int8")))


@triton.jit
def _flag_from(flags, places):
    tl.store(flags + tl.load(places + tl.program_id(0)), tl.program_id(0) + 1)


def test_a_race_on_one_byte_is_not_hidden_by_its_neighbours(gpu, faults):
    places = gpu.asarray(np.array([0, 1, 1, 2]))
    with faults("race: a write over what was written by another block"):
        launch(_flag_from, 4, gpu.asarray(np.zeros(4, "int8")), places)

"""Stray accesses, launches that a driver would refuse, and code that the device cannot run."""

import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.testing import assert_array_equal

from gpuclust.kernels.cuda import compiler
from gpuclust.kernels.cuda.launch import launch
from tests.softgpu_checks import planted


@triton.jit
def _copy(source, target, first, count):
    places = first + tl.arange(0, 128)
    wanted = places < first + count
    tl.store(target + places, tl.load(source + places, mask=wanted), mask=wanted)


@triton.jit
def _total(values, out):
    tl.store(out, tl.sum(tl.load(values + tl.arange(0, 128))))


@pytest.fixture
def total(softgpu, gpu):
    """A launch that uses shared memory, and its arguments."""
    args = gpu.asarray(np.arange(128.0)), gpu.empty(1)
    return planted.compiled(softgpu, _total, *args), args


def test_the_last_byte_may_be_used(softgpu, unpooled):
    source = unpooled.asarray(np.arange(101, dtype="int8"))
    target = unpooled.empty(101, "int8")
    launch(_copy, 1, source, target, 0, 101)
    assert_array_equal(target.get(), np.arange(101))


@pytest.mark.parametrize(
    ("readable", "writable", "first"),
    [(100, 101, 0), (101, 100, 0), (101, 101, -1)],
    ids=["load past the end", "store past the end", "before the start"],
)
def test_one_byte_too_far_is_a_fault_with_its_line(unpooled, faults, readable, writable, first):
    source = unpooled.empty(readable, "int8")
    target = unpooled.empty(writable, "int8")
    with faults(r"_copy: access outside allocated memory at test_accesses.py:\d+"):
        launch(_copy, 1, source, target, first, 101)


def test_freed_memory_is_a_fault(unpooled, faults):
    array = unpooled.empty(8)
    unowned = unpooled.cuda.UnownedMemory(array.data.ptr, array.nbytes, None)
    stale = unpooled.ndarray(8, memptr=unpooled.cuda.MemoryPointer(unowned, 0))
    del array
    with faults("outside allocated memory"):
        launch(_copy, 1, stale, unpooled.empty(8), 0, 8)


def test_a_misaligned_access_is_a_fault(gpu, faults):
    crooked = gpu.ndarray(8, memptr=gpu.empty(9).data + 4)
    with faults("misaligned access of 8 bytes"):
        launch(_copy, 1, crooked, gpu.empty(8), 0, 8)


def test_a_copy_past_the_end_is_a_fault(unpooled, faults):
    source = unpooled.empty(9)
    target = unpooled.empty(8)
    with faults("72 bytes at .* are not all allocated"):
        target.data.copy_from_device(source.data, 72)


def test_unwritten_memory_holds_nan(softgpu, unpooled, total):
    assert np.isnan(unpooled.empty(5).get()).all()
    record, args = total
    planted.run(record, args)
    assert args[1].get() == 127 * 64
    planted.run_edited(record, r"(@\S+\s+)?st\.shared[^;]*;", "", *args)
    assert np.isnan(args[1].get())


def test_an_access_past_shared_memory_is_a_fault(faults, total):
    record, args = total
    with faults("outside shared memory"):
        planted.run(record._replace(shared=8), args)


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({"block": (64, 1, 1)}, "64 threads, where it needs 128"),
        ({"grid": (1, 65536, 1)}, "a grid of"),
        ({"shared": 49 << 10}, "which were not asked for"),
    ],
)
def test_a_launch_that_a_driver_would_refuse_is_a_fault(faults, total, change, objection):
    record, args = total
    with faults(objection):
        planted.run(record._replace(**change), args)


@pytest.mark.parametrize(
    ("instruction", "reason"),
    [
        ("trap;", "a trap"),
        ("brkpt;", "lacks brkpt"),
        ("add.unheard_of.s32 %r1, %r1, 1;", "lacks add.unheard_of.s32"),
    ],
)
def test_a_trap_or_an_unknown_instruction_is_a_fault(faults, total, instruction, reason):
    record, args = total
    with faults(reason):
        planted.run_edited(record, r"\bret;", f"{instruction} ret;", *args)


def test_lanes_that_wait_for_each_other_for_ever_are_a_fault(faults, total):
    record, args = total
    parted = """{ .reg .pred odd; .reg .b32 bit;
        and.b32 bit, %laneid, 1; setp.eq.u32 odd, bit, 1;
        @odd bar.sync 0; bar.warp.sync -1; } ret;"""
    with faults("deadlock"):
        planted.run_edited(record, r"\bret;", parted, *args)


def test_a_card_has_only_so_much_memory(softgpu, unpooled):
    free, _ = unpooled.cuda.Device().mem_info
    with pytest.raises(RuntimeError, match="out of memory"):
        unpooled.empty(free + 1, "uint8")


def cubin_for(capability, driver):
    pointer = compiler.Parameter(np.dtype("float64"), is_pointer=True)
    variant = compiler.Variant(_total, (pointer, pointer), {}, warps=4, stages=1, registers=None)
    return compiler.compile_for(capability, driver, variant).cubin


def test_code_for_another_card_is_refused(softgpu, gpu):
    other = 80 if softgpu.settings.capability // 10 != 8 else 90
    with pytest.raises(RuntimeError, match="no kernel image"):
        gpu.cuda.Module().load(cubin_for(other, softgpu.settings.driver))


def test_a_cuda_12_driver_refuses_cuda_13_code(softgpu, gpu, monkeypatch):
    monkeypatch.setattr(softgpu.settings, "capability", 90)
    monkeypatch.setattr(softgpu.settings, "driver", 12040)
    gpu.cuda.Module().load(cubin_for(90, 12040))
    newer = cubin_for(90, 13000)
    if b"release 13." not in newer:
        pytest.skip("this Triton has no assembler of CUDA 13")
    with pytest.raises(RuntimeError, match="image is invalid"):
        gpu.cuda.Module().load(newer)

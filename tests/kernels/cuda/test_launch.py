"""Each kernel passes its self-check, compiles to the code that was meant, and only queues work."""

import pkgutil
import re
import subprocess
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pytest
import triton

from gpuclust.backend.cuda import require_cupy
from gpuclust.kernels import cuda
from gpuclust.kernels.cuda import settings
from gpuclust.kernels.cuda.self_checks import EXAMPLES
from tests.kernels.cuda.calls import calls
from tests.nested import map_arrays

pytestmark = pytest.mark.usefixtures("softgpu")

KERNELS = {kernel.__name__: kernel for kernel in cuda.KERNELS}
CALLS = calls(np)
TRITON = tuple(map(int, triton.__version__.split(".")[:2]))
LEAST_SHARED_MEMORY = 99 << 10  # a program's limit at compute capabilities 8.6, 8.9 and 12.0
# To learn how many members some groups have, or how many runs there are and which stay unproven.
WAITS = {"group_fill": 1, "best_nearby": 2}
WAITS["pairs_up_to"] = 1  # how many pairs there are
UPLOADS = {"group_fill"}  # where each group ends, which the host needs too
# The Triton kernels whose float64 values decide, and those that screen in float16.
DECIDING = {"decide", "_pairs", "_search_span", "_search_leaves", "_move_rows"}
DECIDING |= {"_merge_rows", "_merge_columns", "_list_pairs"}
SCREENING = {"screen", "decide", "_screen_span", "_screen_pairs"}


def triton_kernels():
    """The file and name of each Triton function that returns nothing, and that no other calls."""
    found = pkgutil.iter_modules(cuda.__path__, f"{cuda.__name__}.")
    modules = [import_module(module.name) for module in found]
    functions = {
        value.fn
        for module in modules
        for value in vars(module).values()
        if isinstance(value, triton.JITFunction)
    }
    called = {callee for function in functions for callee in callees(function)}
    return {
        (Path(function.__code__.co_filename).name, function.__name__)
        for function in functions - called
        if function.__annotations__.get("return", "unknown") in (None, "None")
    }


def callees(function):
    """The Triton functions that one names, by themselves or through their module."""
    names = function.__code__.co_names
    named = [function.__globals__.get(name) for name in names]
    named += [vars(one).get(name) for one in named if hasattr(one, "__spec__") for name in names]
    return {one.fn for one in named if isinstance(one, triton.JITFunction)}


def source_of(launch, kernels):
    """Which of these kernels was launched. Two files may each have one of its name."""
    files = {Path(path).name for path in re.findall(r'\.file\s+\d+\s+"([^"]*)"', launch.ptx)}
    (kernel,) = kernels & {(file, launch.name) for file in files}
    return kernel


@cache
def resources(cubin):
    """A compiled kernel's use of registers and memory, by name."""
    with NamedTemporaryFile(suffix=".cubin") as file:
        Path(file.name).write_bytes(cubin)
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {name: int(value) for name, value in re.findall(r"\b([A-Z]+):(\d+)", text)}


def triton_launches(log):
    """One for each compiled kernel."""
    return list({launch.function: launch for launch in log if launch.is_triton}.values())


def self_check(softgpu, label):
    """What went wrong in an example's self-check, and what that launched. It has no pool."""
    with require_cupy().cuda.using_allocator(None), softgpu.counting() as counts:
        fault = cuda.for_this_device()[label.split()[0]].check(*EXAMPLES[label])
    return fault, triton_launches(counts.self_check_log)


def assert_fits_the_card(launch, capability):
    assert launch.shared <= LEAST_SHARED_MEMORY, launch.name
    if capability in (80, 90) and TRITON >= (3, 9):  # for which the launch settings were chosen
        usage = resources(launch.cubin)
        assert usage["STACK"] == usage["LOCAL"] == 0, f"{launch.name} spills registers"


@pytest.mark.parametrize("label", EXAMPLES)
def test_the_self_check_of_each_example_passes(softgpu, label):
    fault, launches = self_check(softgpu, label)
    assert fault == ""
    for launch in launches:
        assert_fits_the_card(launch, softgpu.settings.capability)


def test_the_examples_reach_every_kernel(softgpu, monkeypatch):
    """Some kernels are only for cards with slow float64, so the examples also run as on those."""
    if softgpu.settings.capability != 90:
        pytest.skip("other cards run only some of the kernels")
    assert {label.split()[0] for label in EXAMPLES} == set(KERNELS)
    kernels = triton_kernels()
    assert {name for _, name in kernels} >= DECIDING | SCREENING
    own = settings.current_card(require_cupy())
    reached = set()
    for fast_float64 in (True, False):
        card = own._replace(fast_float64=fast_float64)
        monkeypatch.setattr(settings, "_card_at", lambda _, card=card: card)
        for label in EXAMPLES:
            fault, launches = self_check(softgpu, label)
            assert fault == "", label
            reached |= {source_of(launch, kernels) for launch in launches}
    assert reached == kernels


@pytest.mark.parametrize("label", CALLS)
def test_the_self_check_of_each_kind_of_call_passes(label):
    name, args = CALLS[label]
    assert cuda.for_this_device()[name].check(*args) == ""


def counted_call(softgpu, gpu, label):
    """With no pool, each array ends where its allocation does, so that an overrun is a fault."""
    name, args = CALLS[label]
    with gpu.cuda.using_allocator(None):
        args = map_arrays(gpu.asarray, args)
        with softgpu.counting() as counts:
            KERNELS[name](*args)
    return counts


def tensor_cores(label, name, capability):
    """The instruction and the type of the matrix products that a kernel should have."""
    if name in SCREENING and capability >= 80:
        return {("wgmma" if capability == 90 else "mma", "f16")}
    is_squares = not label.endswith(("cityblock", "bits", "haversine"))
    if name == "_fill" and is_squares and capability in (80, 90):
        return {("mma", "f64")}
    return set()


@pytest.mark.parametrize("label", CALLS)
def test_the_compiled_code(softgpu, gpu, label):
    capability = softgpu.settings.capability
    launches = triton_launches(counted_call(softgpu, gpu, label).log)
    assert launches
    for launch in launches:
        assert_fits_the_card(launch, capability)
        products = re.findall(r"\b(mma|wgmma)\.(?:mma_async\.)?sync\S*\.(f16|f64)\.\2", launch.ptx)
        assert set(products) == tensor_cores(label, launch.name, capability), launch.name
        if launch.name in DECIDING and "minkowski" not in label:
            # The assembler may fuse an operation only if it names no rounding.
            assert not re.search(r"\s(fma\.\w+|add|sub|mul)\.f64", launch.ptx), launch.name
            assert "add.rn.f64" in launch.ptx or "chebyshev" in label


@pytest.mark.parametrize("label", CALLS)
def test_a_call_goes_on_the_current_stream_without_waiting(softgpu, gpu, label):
    with gpu.cuda.Stream(non_blocking=True) as stream:
        counts = counted_call(softgpu, gpu, label)
    assert {launch.stream for launch in counts.log} == {stream.ptr}
    name = label.split()[0]
    assert (counts.uploaded > 0) == (name in UPLOADS)
    assert counts.waits == WAITS.get(name, 0)


def test_one_compilation_serves_all_sizes_and_alignments(softgpu, gpu):
    X = gpu.asarray(np.ones((301, 33), "float32"))
    with softgpu.counting() as counts:
        KERNELS["column_statistics"](X)
        KERNELS["column_statistics"](X[1:17])
    launches = triton_launches(counts.log)
    assert len(launches) == len(counts.by_triton_kernel)
    assert not re.search(r"ld\.global\S*\.v\d", launches[0].ptx)


def test_an_output_is_never_replaced_by_a_copy(gpu):
    with pytest.raises(ValueError, match="C-contiguous"):
        KERNELS["expand"](gpu.ones(3), gpu.ones((3, 3)).T)

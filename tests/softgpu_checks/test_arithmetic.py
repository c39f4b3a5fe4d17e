"""The translated instructions give the bits that NumPy does, on the values where that is hard."""

import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.testing import assert_array_equal

from gpuclust.kernels.cuda.launch import launch
from tests.softgpu_checks import planted

REALS = np.array([0, -0.0, 1, -1.5, 2.5, 1 / 3, 5e-324, 1e-310, 1e308, np.inf, -np.inf, np.nan])
WHOLE = np.array([1, -1, 2, -7, 63, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63) + 1])


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (REALS, ["add", "multiply", "divide", "fmin", "maximum", "less_equal", "not_equal"]),
        (WHOLE, ["subtract", "multiply", "floor_divide", "remainder", "bitwise_xor", "minimum"]),
    ],
    ids=["float64", "int64"],
)
def test_ufuncs(softgpu, gpu, values, names):
    a, b = np.meshgrid(values, values)
    for name in names:
        found = getattr(gpu, name)(gpu.asarray(a), gpu.asarray(b)).get()
        with np.errstate(all="ignore"):
            assert_array_equal(found, getattr(np, name)(a, b), name, strict=True)


def test_cupy_flushes_float32_subnormals_as_on_a_card(softgpu, gpu):
    tiny = gpu.asarray(np.array([1e-40, 1e-30], "float32"))
    assert_array_equal((tiny + tiny).get(), np.array([0, 2e-30], "float32"))


@triton.jit
def _difference(a, b, out):
    tl.store(out, tl.load(a) - tl.load(b))


def test_an_instruction_may_mix_precisions(softgpu, gpu):
    """Triton emits these from sm_100 up."""
    args = [gpu.asarray(np.array([value], "float32")) for value in (3, 2**-20, 0)]
    record = planted.compiled(softgpu, _difference, *args)
    mixed = r"{ .reg .b16 half; cvt.rn.f16.f32 half, \2; sub.rn.f32.f16 \1, half, \3; }"
    planted.run_edited(record, r"sub\.rn\.f32\s+(\S+), (\S+), (\S+);", mixed, *args)
    assert float(args[2][0]) == 3 - 2**-20


@triton.jit
def _product(A, B, out):
    i, k = tl.arange(0, 64), tl.arange(0, 32)
    left = tl.load(A + i[:, None] * 32 + k[None, :])
    right = tl.load(B + k[:, None] * 64 + i[None, :])
    tl.store(out + i[:, None] * 64 + i[None, :], tl.dot(left, right))


def product(gpu, A, B):
    out = gpu.empty((64, 64), "float32")
    launch(_product, 1, gpu.asarray(A.astype("float16")), gpu.asarray(B.astype("float16")), out)
    return out.get()


def test_a_matrix_product_has_each_entry_in_its_place(softgpu, gpu, rng):
    A = rng.integers(-50, 50, (64, 32))
    B = rng.integers(-50, 50, (32, 64))
    assert_array_equal(product(gpu, A, B), A @ B)


def test_tensor_cores_cut_off_what_is_far_below_the_largest_product(softgpu, gpu):
    if softgpu.settings.capability < 80:
        pytest.skip("Triton uses no tensor cores on this card")
    A = np.zeros((64, 32))
    A[:, 0] = 2.0**12
    A[:, 1:8] = 0.875  # these products add over 5 to 2^24, but each is below 1
    assert_array_equal(product(gpu, A, A.T), 2.0**24)

"""The machine code of the screens' inner loops. `pytest -s` prints what each is made of."""

import re
from collections import Counter

import numpy as np
import pytest

numba = pytest.importorskip("numba")

from gpuclust.kernels.cpu import processor, products  # noqa: E402
from gpuclust.kernels.cpu import values as ops  # noqa: E402
from gpuclust.kernels.cpu.tiles import LANES32, SWEEP, load_tile, sweep, swept_rows  # noqa: E402
from gpuclust.kernels.cpu.tracing import traced  # noqa: E402

LINES = 5


def compiled(step, *arguments):
    """The assembly of a loop that calls a traced step, which has been run on the arguments."""
    step = traced(step)
    function = numba.njit(lambda *arguments: step(*arguments))
    function(*arguments)
    (code,) = function.inspect_asm().values()
    return code


def loops_in(code):
    """The instructions of each loop that is one block."""
    for label, body in re.findall(r"^(\.?LBB\w+):.*\n((?:\t.*\n)*)", code, re.MULTILINE):
        if jump := re.search(rf"{re.escape(label)}\n", body):
            yield re.findall(r"^\t([a-z][\w.]*)", body[: jump.end()], re.MULTILINE)


def fused_multiply_add(total, x, y):
    with ops.fused():
        return total + x * y


@pytest.mark.parametrize(
    ("dtype", "multiply_add", "instruction", "is_used"),
    [
        ("float32", fused_multiply_add, "vfmadd|fmla", processor.IS_ARM or processor.has_masks(4)),
        (
            "int16",
            products.multiply_add_pairs,
            "vpdpwssd|vpmaddwd|vpaddd|smlal",
            processor.HAS_PAIRED_PRODUCTS,
        ),
        ("int8", products.multiply_add_bytes, "vpdpbusd|sdot", processor.HAS_BYTE_PRODUCTS),
    ],
    ids=["float32", "int16", "int8"],
)
def test_a_sweep_is_right_and_mostly_multiplies(rng, dtype, multiply_add, instruction, is_used):
    if not is_used:
        pytest.skip("this processor has no such instruction")
    per_lane = 4 // np.dtype(dtype).itemsize
    x = rng.integers(-127, 128, (LINES, LANES32, per_lane))
    y = rng.integers(-127, 128, (SWEEP, LINES, per_lane))
    if dtype == "int8":
        x += products.BYTE_BIAS
    lane_type = "float32" if dtype == "float32" else "int32"
    tile, rows = (numbers.astype(dtype).view(lane_type)[..., 0].copy() for numbers in (x, y))
    out = np.zeros((SWEEP, LANES32), lane_type)

    def step(tile, rows, out):
        swept = swept_rows(ops.cast(0, ops.I64), rows.shape[0])
        zeros = [ops.cast(0, tile.element, LANES32)] * SWEEP
        totals = sweep(multiply_add, zeros, tile, rows, swept, 0, tile.shape[0])
        for i, total in enumerate(totals):
            out[i] = total

    def products_in(loop):
        return sum(bool(re.match(instruction, name)) for name in loop)

    inner = max(loops_in(compiled(step, tile, rows, out)), key=products_in)
    print(f"\n{dtype}: {len(inner)} instructions, {dict(Counter(inner))}")
    np.testing.assert_array_equal(out, np.einsum("jlp,ijp->il", x, y))
    assert products_in(inner) >= len(inner) / 2


def test_loading_a_tile_does_not_branch_at_every_lane(rng):
    if not (processor.IS_ARM or processor.has_masks(4)):
        pytest.skip("only AVX2, AVX-512 and NEON are tuned")
    X = rng.normal(size=(LANES32, 11)).astype("float32")
    tile = np.empty((11, LANES32), "float32")

    def step(tile, X):
        load_tile(tile, X, None, ops.cast(0, ops.I64), X.shape[0], None)

    code = compiled(step, tile, X)
    np.testing.assert_array_equal(tile, X.T)
    # For want of masks, LLVM tests a bit and loads one lane: 64 times for a square.
    assert len(re.findall(r"\t(?:ld1\t\{ v\d+\.s \}\[|vinsertps)", code)) < 8

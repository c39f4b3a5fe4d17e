"""Steps for kernels in which each thread takes one item of a list."""

import triton
import triton.language as tl

from gpuclust.kernels.cuda.launch import cdiv

THREADS = tl.constexpr(128)  # in a program


def programs_for(items: int) -> int:
    return cdiv(items, THREADS.value)


@triton.jit
def own_items() -> tl.tensor:
    """The numbers of this program's items. The last program's run past the end."""
    return tl.program_id(0).to(tl.int64) * THREADS + tl.arange(0, THREADS)


@triton.jit
def count_up_to(
    rising: tl.tensor, length: tl.tensor, length_bits: tl.tensor, values: tl.tensor
) -> tl.tensor:
    """How many entries of a sorted array are at most each of `values`, by bisection."""
    count = tl.zeros_like(values)
    for done in range(length_bits):
        more = count + (1 << (length_bits - 1 - done).to(tl.int64))
        last = tl.load(rising + more - 1, mask=more <= length)
        count = tl.where((more <= length) & (last <= values), more, count)
    return count

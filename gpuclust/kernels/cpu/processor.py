"""What the processor that Numba compiles for can do."""

import numba
from llvmlite import binding
from numba.core.codegen import get_host_cpu_features

# Numba's settings name another processor, if they are given. On macOS, LLVM may list no features.
_NAME = numba.config.CPU_NAME or binding.get_host_cpu_name()
_FEATURES = numba.config.CPU_FEATURES
_LISTED = (get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")
_IS_APPLE = _NAME.startswith("apple-m")

IS_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))
HAS_AVX512 = "+avx512f" in _LISTED

# Whether products of 16-bit integers, summed into 32 bits, beat those of floats. On Arm they take
# as many multiplications and half the loads, but Arm's own cores multiply them at half the rate.
HAS_PAIRED_PRODUCTS = "+avx2" in _LISTED or _IS_APPLE
# Whether one instruction adds the products of four bytes to each lane.
HAS_BYTE_PRODUCTS = _IS_APPLE or not {"+avx512vnni", "+avxvnni", "+dotprod"}.isdisjoint(_LISTED)
# Whether an instruction converts float16 to float32.
HAS_HALF_CONVERSION = IS_ARM or "+f16c" in _LISTED


def has_masks(itemsize: int) -> bool:
    """Whether one instruction loads or stores only some lanes, of this many bytes each."""
    return ("+avx2" if itemsize >= 4 else "+avx512bw") in _LISTED

"""Which processor instructions the contestants may use. Libraries read this as they load."""

import os

# These make a wider x86 processor stand in for a laptop with AVX2.
_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    # Without this list, Numba would add all the features of the host.
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt",
    "OPENBLAS_CORETYPE": "Haswell",  # for the copies in NumPy, SciPy, faiss and superkmeans
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",  # their names from NumPy 2.4
    "FAISS_SIMD_LEVEL": "AVX2",
    "FAISS_OPT_LEVEL": "AVX2",  # for builds of faiss with a library for each instruction set
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def choose_instructions(avx2: bool) -> None:
    """Hold this process and its children to AVX2, or free the peers' BLAS. NumPy must not be in."""
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if avx2:
        os.environ.update(_AVX2)


def is_held_to_avx2() -> bool:
    return _AVX2.items() <= os.environ.items()

"""Numba kernels: serial SIMD loops, run on the shim's thread pool. See `portable/` for each one."""

from gpuclust.kernels.dispatch import versions_in

KERNELS = versions_in("cpu")

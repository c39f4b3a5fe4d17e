"""Numba kernels: serial SIMD loops that run on `backend.threads`. `portable/` specifies each one.

To read them, start with `tracing`, which says how a loop calls SIMD code, and `tiles`, which has
the one comparison that they all make.
"""

from gpuclust.kernels.dispatch import versions_in

KERNELS = versions_in("cpu")

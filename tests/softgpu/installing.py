"""Putting the device where CuPy will look for a card."""

import sys

from tests.softgpu import bindings, blas, compilers, device, modules, prebuilt, streams, transfers


def install():
    if "cupy" in sys.modules:
        raise ImportError("Import tests.softgpu before CuPy, which binds to CUDA as it loads.")
    from cuda.bindings import cydriver, cyruntime
    from nvmath.bindings import cycublas

    calls = device.CALLS | transfers.CALLS | streams.CALLS | modules.CALLS
    bindings.replace_all(cyruntime, calls)
    bindings.replace_all(cydriver, calls)
    bindings.replace_all(cycublas, blas.CALLS)
    prebuilt.install()
    compilers.install()

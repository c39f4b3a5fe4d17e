"""A strict stand-in for CuPy, so that the GPU paths run in the tests without a GPU.

`from tests.standin import cupy` gives a module to put in `sys.modules["cupy"]`.
"""

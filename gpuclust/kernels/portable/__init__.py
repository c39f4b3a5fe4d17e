"""Every kernel, over NumPy or CuPy. These docstrings are the contract that tuned kernels keep."""

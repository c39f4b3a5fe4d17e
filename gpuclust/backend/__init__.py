"""The shim: choosing NumPy or CuPy, transfers, the memory budget, threads and progress."""

"""The kernels of each job, bound to their portable versions."""

"""What `gpuclust bench` runs, and the parts of it that the project's benchmarks share.

`families` generates the rows, `jobs` names the calls, and `timing` times one. `backends` takes each
job to larger sizes on every backend, and `summary` reports the result with the `machine`.
"""

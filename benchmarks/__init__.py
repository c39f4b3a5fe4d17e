"""gpuclust beside its peers: `python -m benchmarks`."""

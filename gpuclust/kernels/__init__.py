"""The kernel contract.

Kernels compute and decide nothing. Each is specified by its version in `portable/`; `cpu/` and
`cuda/` may hold a faster one of the same name and signature. Array arguments are C-contiguous and
all on one side, rows are float32 or float64, and row numbers are int64 unless stated.
"""

from gpuclust.kernels.contract.distances import *  # noqa: F403
from gpuclust.kernels.contract.kmeans import *  # noqa: F403
from gpuclust.kernels.contract.steps import *  # noqa: F403
from gpuclust.kernels.contract.trees import *  # noqa: F403

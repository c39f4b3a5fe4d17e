"""Triton kernels on CuPy arrays, each with the name and signature of its portable twin."""

from collections.abc import Callable
from typing import Any

from gpuclust.kernels.cuda.centres import nearest_centre
from gpuclust.kernels.cuda.trial import check

KERNELS: dict[str, Callable[..., Any]] = {"nearest_centre": nearest_centre}

__all__ = ["KERNELS", "check"]

"""Compiling a kernel, and changing its PTX before it runs."""

import re

import numpy as np

from gpuclust.backend.cuda import require_cupy
from gpuclust.kernels.cuda.launch import launch


def compiled(softgpu, kernel, *args, **constants):
    """The record of a launch of one program, which is not run."""
    with softgpu.dry(), softgpu.counting() as counts:
        launch(kernel, 1, *args, **constants)
    return counts.log[-1]


def run_edited(record, pattern, replacement, *args):
    """Repeat a launch on these arrays, with each match of `pattern` in its PTX replaced."""
    ptx, count = re.subn(pattern, replacement, record.ptx)
    assert count, f"the kernel has no {pattern}"
    run(record, args, ptx)


def run(record, args, ptx=None):
    """Repeat a launch as the record has it, past the checks of gpuclust's own launcher."""
    module = require_cupy().cuda.Module()
    module.load((ptx or record.ptx).encode())
    scratch = np.uint64(0), np.uint64(0)
    module.get_function(record.name)(record.grid, record.block, (*args, *scratch), record.shared)

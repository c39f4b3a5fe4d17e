"""Which part of gpuclust is calling the device, as read from Python's stack."""

import sys
from functools import cache

# These pass on others' calls, so their lines would say nothing.
_GO_BETWEENS = ("backend/arrays.py", "kernels/cuda/launch.py", "kernels/dispatch.py")
_SELF_CHECK = "kernels/cuda/guard.py", "check"  # the function that runs them all


@cache
def _within_package(filename):
    if "/tests/" in filename or "/gpuclust/" not in filename:
        return None
    path = filename.rpartition("/gpuclust/")[2]
    return None if path in _GO_BETWEENS else path


def caller():
    """The innermost line of gpuclust on the stack, and whether it serves a self-check."""
    line = ""
    frame = sys._getframe(1)
    while frame is not None:
        path = _within_package(frame.f_code.co_filename)
        if path is not None:
            line = line or f"{path}:{frame.f_lineno}"
            if (path, frame.f_code.co_name) == _SELF_CHECK:
                return line, True
        frame = frame.f_back
    return line, False


def in_self_check():
    return caller()[1]

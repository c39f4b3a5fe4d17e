"""Which part of gpuclust is calling the device, as read from Python's stack."""

import sys
from functools import cache

# These pass on others' calls, so their lines would say nothing.
_GO_BETWEENS = ("backend/arrays.py", "kernels/cuda/launch.py", "kernels/dispatch.py")
_SELF_CHECKS = "kernels/cuda/self_checks/"
_GUARD = "kernels/cuda/guard.py"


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
            # The guard is around every kernel, but calls the device itself only in a self-check.
            is_guards_own = path == _GUARD and not line
            line = line or f"{path}:{frame.f_lineno}"
            if is_guards_own or path.startswith(_SELF_CHECKS):
                return line, True
        frame = frame.f_back
    return line, False


def in_self_check():
    return caller()[1]

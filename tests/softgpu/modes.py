"""Ways of running less than was asked."""

import threading
from contextlib import contextmanager

from tests.softgpu import counts
from tests.softgpu.callers import in_self_check
from tests.softgpu.settings import settings
from tests.softgpu.work import Kind

_LARGEST_DRY_COPY = 1 << 20
_dry = False


class _Thread(threading.local):
    withheld = None  # within `withholding`, the work that has not run


_thread = _Thread()


@contextmanager
def dry(memory=None):
    """Run no kernel, on a device with `memory` bytes, however few this machine has.

    Allocations are not touched, nor are copies and memsets of over a MiB made. A kernel's output is
    whatever its memory held: zeros if it is new. So a job that reads its results takes the turns
    that zeros give it. Self-checks run as ever.
    """
    global _dry
    before = _dry, settings.memory
    _dry = True
    settings.memory = memory or settings.memory
    try:
        yield
    finally:
        _dry, settings.memory = before


def is_dry():
    return _dry and not in_self_check()


@contextmanager
def withholding():
    """Drop this thread's work, except for CuPy's before a point at which the host needs it."""
    before = _thread.withheld
    _thread.withheld = []
    try:
        yield
    finally:
        _thread.withheld = before


def is_withholding():
    return _thread.withheld is not None and not in_self_check()


def catch_up():
    """Run CuPy's withheld work, since the host is about to read or free memory."""
    while _thread.withheld:
        _thread.withheld.pop(0).run()


def perform(work):
    """Run some work, as far as the mode allows."""
    counts.transferred(work)
    if is_dry():
        is_small_transfer = work.kind in (Kind.COPY, Kind.MEMSET) and work.size <= _LARGEST_DRY_COPY
        if not is_small_transfer:
            return
    if is_withholding() and not (work.uploaded or work.downloaded):
        if not work.is_triton:
            _thread.withheld.append(work)
        return
    catch_up()
    work.run()

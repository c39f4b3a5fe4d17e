"""Counting what the host asks of the device."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.softgpu.callers import caller, in_self_check
from tests.softgpu.work import Kind


@dataclass(eq=False)
class Counts:
    """Work that is captured in a graph counts once, when captured; its bytes, at each replay."""

    launches: int = 0
    replays: int = 0
    copies: int = 0
    memsets: int = 0
    waits: int = 0  # times that the host blocked with work outstanding: one for a `get()`
    uploaded: int = 0  # bytes
    downloaded: int = 0
    pinned: int = 0  # bytes newly pinned, which leaves out what CuPy's pool reused
    peak_bytes: int = 0  # the most device memory allocated, with what pools and earlier work hold
    self_check_calls: int = 0  # which are in none of the above but the memory
    compilations: Counter = field(default_factory=Counter)  # "nvrtc" and "triton": cache misses
    loaded: Counter = field(default_factory=Counter)  # the same, from a cache or not
    by_kernel: Counter = field(default_factory=Counter)  # launches
    by_triton_kernel: Counter = field(default_factory=Counter)
    by_line: Counter = field(default_factory=Counter)  # calls, as in "kmeans/lloyd.py:40"
    waits_by_line: Counter = field(default_factory=Counter)
    log: list = field(default_factory=list, repr=False)  # a `modules.Launch` for each of PTX
    self_check_log: list = field(default_factory=list, repr=False)

    @property
    def calls(self):
        return self.launches + self.replays + self.copies + self.memsets


_open = []


@contextmanager
def counting():
    """Yield the `Counts` of all threads' calls within the block. Blocks may be nested."""
    counts = Counts(peak_bytes=_device_bytes())
    _open.append(counts)
    try:
        yield counts
    finally:
        _open.remove(counts)


def _device_bytes():
    from tests.softgpu import memory  # which reports to this module

    return memory.used


def called(work):
    if not _open or work.kind is Kind.HOST_STEP:
        return
    line, is_self_check = caller()
    for counts in _open:
        if is_self_check:
            counts.self_check_calls += 1
            if work.launch is not None:
                counts.self_check_log.append(work.launch)
            continue
        counts.by_line[line] += 1
        setattr(counts, work.kind.value, getattr(counts, work.kind.value) + 1)
        if work.kind is Kind.LAUNCH:
            counts.by_kernel[work.name] += 1
        if work.launch is not None:
            counts.log.append(work.launch)
        if work.is_triton:
            counts.by_triton_kernel[work.name] += 1


def transferred(work):
    if _open and (work.uploaded or work.downloaded) and not in_self_check():
        for counts in _open:
            counts.uploaded += work.uploaded
            counts.downloaded += work.downloaded


def waited():
    if not _open:
        return
    line, is_self_check = caller()
    if not is_self_check:
        for counts in _open:
            counts.waits += 1
            counts.waits_by_line[line] += 1


def allocated(device_bytes, newly_pinned):
    for counts in _open:
        counts.peak_bytes = max(counts.peak_bytes, device_bytes)
        counts.pinned += newly_pinned


def compiled(compiler):
    for counts in _open:
        counts.compilations[compiler] += 1


def loaded(compiler):
    for counts in _open:
        counts.loaded[compiler] += 1

"""Building and calling the C runtime, and the kernels that are translated for it."""

import ctypes
import re
import threading
from pathlib import Path

from tests.softgpu import cache, ptx, ptx2c
from tests.softgpu.bindings import Fault, Status
from tests.softgpu.settings import settings

PAGE = 4096
ARENA_BYTES = 1 << 42

_HERE = Path(__file__).parent
_HEADER = (_HERE / "runtime/rt.h").read_text()
_SOURCE = (_HERE / "runtime/rt.c").read_text().replace('#include "rt.h"', _HEADER)
_OPTIONS = ["-xc", "-w", "-march=native", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"]
_TRANSLATOR = cache.digest(_HEADER, (_HERE / "ptx2c.py").read_text())

_path = cache.library(
    _SOURCE, lambda: _SOURCE, [*_OPTIONS, "-O3", "-fno-trapping-math", "-Wl,-Bsymbolic"]
)
_runtime = ctypes.CDLL(_path, ctypes.RTLD_GLOBAL)
_runtime.init()
ARENA_START = ctypes.c_uint64.in_dll(_runtime, "arena").value
PAGE_TABLE = ctypes.c_uint64.in_dll(_runtime, "valid").value
_running = threading.Lock()


def build(text, is_triton):
    code = re.sub(r"//.*|\.file.*|\.loc\s.*", "", re.split(r"\n\s*\.section\s", text)[0])

    def translate():
        return ptx2c.Module(text, is_triton).c.replace('#include "rt.h"', _HEADER)

    return ctypes.CDLL(cache.library(_TRANSLATOR + code, translate, [*_OPTIONS, "-O0"]))


def run(launch, values):
    module, name = launch.function.module, launch.function.entry.name
    kernel = getattr(module.library, ptx2c.cn(name))
    static = module.outline.static_shared
    base = -(-static // 1024) * 1024 if launch.shared else static
    parameters = (ctypes.c_char_p * len(values))(*values)
    grid, block = (ctypes.c_uint * 3)(*launch.grid), (ctypes.c_uint * 3)(*launch.block)
    checks = int(settings.races and module.is_triton)
    with _running:
        ctypes.c_int.in_dll(_runtime, "reverse").value = settings.reverse
        shared = launch.shared
        failed = _runtime.launch(kernel, parameters, grid, block, shared, base + shared, checks)
        message = (ctypes.c_char * 512).in_dll(_runtime, "message").value.decode()
        races = (ctypes.c_char * 4096).in_dll(_runtime, "race_message").value.decode()
    if failed:
        where = re.sub(r"PTX line (\d+)", lambda m: ptx.source_line(module.ptx, int(m[1])), message)
        raise Fault(Status.ILLEGAL_ADDRESS, f"{name}: {where}")
    if races:
        where = re.sub(r":(\d+)", lambda m: " " + ptx.source_line(module.ptx, int(m[1])), races)
        raise Fault(Status.LAUNCH_FAILED, f"{name}: race: {where}")

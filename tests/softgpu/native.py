"""Building the C runtime and the translated instructions, and running kernels with them."""

import ctypes
import mmap
import re
import threading
from ctypes import c_int32, c_uint32, c_uint64, c_void_p
from functools import cache as memoised
from pathlib import Path

from tests.softgpu import cache
from tests.softgpu.bindings import Fault, Status
from tests.softgpu.settings import settings
from tests.softgpu.translator.assembler import assemble
from tests.softgpu.translator.syntax import lay_out

# As in runtime/device.h and runtime/races.c.
PAGE = 4096
ARENA_BYTES = 1 << 42
_HISTORY_PER_BYTE = 4

_FOLDER = Path(__file__).parent / "runtime"
_HEADERS = cache.digest(*(path.read_text() for path in sorted(_FOLDER.glob("*.h"))))
_OPTIONS = (
    *("-xc", "-O3", "-march=native", "-mprefer-vector-width=512"),
    *("-fwrapv", "-fno-strict-aliasing"),  # integers wrap, and memory has no type
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),  # floats round as written
    "-fno-semantic-interposition",
)


def _build(source, scope=ctypes.RTLD_LOCAL):
    return ctypes.CDLL(cache.library(source, _OPTIONS, _FOLDER, _HEADERS), scope)


_runtime = _build(
    "".join(path.read_text() for path in sorted(_FOLDER.glob("*.c"))), ctypes.RTLD_GLOBAL
)
_runtime.run_launch.restype = ctypes.c_char_p
_runtime.madvise.argtypes = c_void_p, ctypes.c_size_t, ctypes.c_int
_running = threading.Lock()  # the runtime has one set of registers

ARENA_START = c_uint64.in_dll(_runtime, "arena").value
PAGE_TABLE = c_uint64.in_dll(_runtime, "page_table").value
_HISTORY = c_uint64.in_dll(_runtime, "global_history").value
_PARAMETERS = ctypes.addressof(ctypes.c_char.in_dll(_runtime, "parameters"))


def discard(address, size):
    """Give the system back the pages of some freed memory, and of its history of accesses."""
    _runtime.madvise(address, size, mmap.MADV_DONTNEED)
    history = _HISTORY + _HISTORY_PER_BYTE * (address - ARENA_START)
    _runtime.madvise(history, _HISTORY_PER_BYTE * size, mmap.MADV_DONTNEED)


class _Instruction(ctypes.Structure):
    _fields_ = (
        ("run", c_void_p),
        ("operands", c_void_p),
        ("kind", c_int32),
        ("guard", c_int32),
        ("guard_is_negated", c_int32),
        ("members", c_int32),
        ("target", c_int32),
        ("line", c_int32),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        ("code", c_void_p),
        ("register_bytes", c_uint64),
        ("local_bytes", c_uint64),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("dynamic_shared", c_uint32),
        ("all_shared", c_uint32),
        ("checks_races", c_uint32),
        ("reverse", c_uint32),
    )


@memoised
def _address_of(function_source):
    library = _build(f'#include "scalars.h"\n{function_source}')
    return ctypes.cast(library.run, c_void_p).value


class Executable:
    """A kernel, translated and laid out in memory."""

    def __init__(self, source, kernel, global_addresses):
        self._source = source
        self._name = kernel.name
        offsets, _ = lay_out(kernel.parameters)
        parameters = {name: _PARAMETERS + offset for name, offset in offsets.items()}
        self._parameter_addresses = list(parameters.values())
        program = assemble(source, kernel, global_addresses | parameters)
        self._register_bytes = program.register_bytes
        self._local_bytes = program.local_bytes

        words = [word for instruction in program.code for word in instruction.words]
        self._words = (c_uint64 * len(words))(*words)
        self._code = (_Instruction * len(program.code))()
        operands = ctypes.addressof(self._words)
        for place, instruction in enumerate(program.code):
            self._code[place] = _Instruction(
                run=_address_of(instruction.source) if instruction.source else None,
                operands=operands,
                kind=instruction.kind,
                guard=instruction.guard,
                guard_is_negated=instruction.guard_is_negated,
                members=instruction.members,
                target=instruction.target.place if instruction.target else 0,
                line=instruction.line,
            )
            operands += ctypes.sizeof(c_uint64) * len(instruction.words)

    def run(self, values, grid, block, dynamic_shared, checks_races):
        """`values` are the bytes of each parameter."""
        all_shared = self._source.static_shared
        if dynamic_shared:
            all_shared = self._source.dynamic_shared_offset + dynamic_shared
        launch = _Launch(
            code=ctypes.addressof(self._code),
            register_bytes=self._register_bytes,
            local_bytes=self._local_bytes,
            grid=grid,
            block=block,
            dynamic_shared=dynamic_shared,
            all_shared=all_shared,
            checks_races=checks_races,
            reverse=settings.reverse,
        )
        with _running:
            for address, value in zip(self._parameter_addresses, values, strict=True):
                ctypes.memmove(address, value, len(value))
            message = _runtime.run_launch(ctypes.byref(launch))
        if message:
            raise self._fault(message.decode())

    def _fault(self, message):
        located = re.sub(r"PTX line (\d+)", lambda at: self._source.origin_of(int(at[1])), message)
        status = Status.ILLEGAL_ADDRESS if "access" in message else Status.LAUNCH_FAILED
        return Fault(status, f"{self._name}: {located}")

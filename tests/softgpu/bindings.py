"""Replacing CUDA's functions with Python's.

CuPy calls CUDA through the Cython modules of `cuda.bindings` and `nvmath`. Each publishes its
functions as capsules, whose pointers CuPy copies as it is imported. A capsule's name is its C
signature.
"""

import ctypes
import re
import sys
import time
import traceback
from enum import IntEnum

_WIDE_TYPE = re.compile(
    r"\*|size_t|long|LONG|int64|Program|(Stream|Event|Graph|GraphExec|[Hh]andle)_t"
    r"|CU(stream|function|module|context|deviceptr)$"
)

_faults = []  # what kernels and copies have done wrong, in words
_seconds_in_driver = 0.0
_last_error = ctypes.create_string_buffer(4096)


class Status(IntEnum):
    """Error codes, which the runtime and the driver share."""

    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    INVALID_DEVICE = 101
    INVALID_IMAGE = 200
    NO_BINARY_FOR_GPU = 209
    ILLEGAL_STATE = 401
    NOT_FOUND = 500
    ILLEGAL_ADDRESS = 700
    LAUNCH_FAILED = 719
    NOT_SUPPORTED = 801
    STREAM_CAPTURE_UNSUPPORTED = 900
    STREAM_CAPTURE_INVALIDATED = 901
    STREAM_CAPTURE_UNMATCHED = 903
    STREAM_CAPTURE_ISOLATION = 905
    STREAM_CAPTURE_IMPLICIT = 906
    CAPTURED_EVENT = 907
    UNKNOWN = 999


class Refusal(Exception):
    """A call fails, as it would on a card."""

    def __init__(self, status, reason):
        super().__init__(reason)
        self.status = status


class Fault(Refusal):
    """Work has done what a card would punish later, or not notice."""


def _python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_Object = ctypes.py_object
_capsule_name = _python_api("PyCapsule_GetName", ctypes.c_char_p, _Object)
_capsule_pointer = _python_api("PyCapsule_GetPointer", ctypes.c_void_p, _Object, ctypes.c_char_p)
_set_capsule_pointer = _python_api("PyCapsule_SetPointer", ctypes.c_int, _Object, ctypes.c_void_p)
_keep_for_ever = _python_api("Py_IncRef", None, _Object)


def put(address, value, kind=ctypes.c_uint64):
    """Fill an output parameter."""
    kind.from_address(address).value = value


def put_int(address, value):
    put(address, value, ctypes.c_int)


def succeed(*_):
    """For a call that has nothing to do on this device."""


def take_faults():
    """What has gone wrong since the last call, even if its exception was caught."""
    taken = _faults.copy()
    _faults.clear()
    return taken


def seconds_in_driver():
    """The CPU time so far in the functions that stand in for CUDA's, kernels included."""
    return _seconds_in_driver


def last_error():
    """The address of the reason for the last failure."""
    return ctypes.addressof(_last_error)


def _failed(error):
    if isinstance(error, Refusal):
        status, reason = error.status, str(error)
    else:
        status, reason = Status.UNKNOWN, "".join(traceback.format_exception(error))
    if isinstance(error, Fault) or status == Status.UNKNOWN:
        _faults.append(reason)
    _last_error.value = reason.encode()[1 - len(_last_error) :]
    return status


def callback(function, argument_types):
    """The address of a C function that calls `function`, and returns 0 or an error code."""

    def call(*arguments, is_finalizing=sys.is_finalizing):
        if is_finalizing():  # CuPy frees its memory after this module's names have gone
            return 0
        global _seconds_in_driver
        start = time.thread_time()
        try:
            return function(*arguments) or 0
        except BaseException as error:
            return _failed(error)
        finally:
            _seconds_in_driver += time.thread_time() - start

    wrapped = ctypes.CFUNCTYPE(ctypes.c_int64, *argument_types)(call)
    _keep_for_ever(wrapped)
    return ctypes.cast(wrapped, ctypes.c_void_p).value


def _argument_types(capsule):
    listed = _capsule_name(capsule).decode().partition("(")[2].removesuffix(")")
    return [
        ctypes.c_uint64 if _WIDE_TYPE.search(argument) else ctypes.c_int
        for argument in listed.split(", ")
        if argument != "void"
    ]


def original(module, name):
    """The function that a module has under this name now."""
    capsule = module.__pyx_capi__[name]
    pointer = _capsule_pointer(capsule, _capsule_name(capsule))
    return ctypes.CFUNCTYPE(ctypes.c_int, *_argument_types(capsule))(pointer)


def replace(module, name, function):
    capsule = module.__pyx_capi__[name]
    _set_capsule_pointer(capsule, callback(function, _argument_types(capsule)))


def unsupported(name):
    def refuse(*_):
        raise Fault(Status.NOT_SUPPORTED, f"the software device lacks {name}")

    return refuse


def replace_all(module, functions):
    """Replace each function of a module, so that none reaches a real driver."""
    for name, capsule in module.__pyx_capi__.items():
        is_function = _capsule_name(capsule).endswith(b")")
        if is_function and name != "cudaGetErrorName":  # which needs no driver
            replace(module, name, functions.get(name) or unsupported(name))

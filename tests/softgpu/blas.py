"""The matrix products of cuBLAS, by NumPy. Matrices are in column order."""

from functools import partial

import numpy as np

from tests.softgpu import memory, streams
from tests.softgpu.bindings import Fault, Status, put, put_int, succeed
from tests.softgpu.work import Kind, Work

_DTYPES = {0: "float32", 1: "float64", 2: "float16"}  # by `cudaDataType`
_VERSION = 120902
_streams = {}  # by handle


def _matrix(address, rows, columns, leading, dtype, transposed=False):
    if transposed:
        return _matrix(address, columns, rows, leading, dtype).T
    if leading < max(1, rows):
        raise Fault(Status.INVALID_VALUE, "cuBLAS was given a leading dimension that is too small")
    count = (columns - 1) * leading + rows if rows and columns else 0
    values = memory.array(address, count, dtype)
    strides = values.itemsize, leading * values.itemsize
    return np.ndarray((rows, columns), dtype, values, strides=strides)


def _scalar(address, dtype):
    return memory.view(address, 1, "float64" if dtype == "float64" else "float32")[0]


def _submit(handle, name, run):
    quiet = np.errstate(all="ignore")(run)
    streams.submit(_streams.get(handle, streams.LEGACY), Work(Kind.LAUNCH, quiet, name))


def _products(dtypes, handle, shape, alpha, beta, leading, addresses):
    """C = alpha A B + beta C, for each triple that `addresses()` gives when the work runs."""
    dtype, result_dtype = dtypes
    transpose_a, transpose_b, m, n, k = shape
    alpha, beta = _scalar(alpha, dtype), _scalar(beta, dtype)

    def run():
        for a, b, c in addresses():
            A = _matrix(a, m, k, leading[0], dtype, transpose_a).astype(alpha.dtype)
            B = _matrix(b, k, n, leading[1], dtype, transpose_b).astype(alpha.dtype)
            C = _matrix(c, m, n, leading[2], result_dtype)
            C[...] = alpha * (A @ B) + (beta * C if beta else 0)

    _submit(handle, "cublas_gemm", run)


def _gemm(dtype, handle, *arguments):
    *shape, alpha, a, lda, b, ldb, beta, c, ldc = arguments
    _products((dtype, dtype), handle, shape, alpha, beta, (lda, ldb, ldc), lambda: [(a, b, c)])


def _gemm_ex(handle, *arguments):
    *shape, alpha, a, a_type, lda, b, _, ldb, beta, c, c_type, ldc = arguments[:16]
    dtypes = _DTYPES[a_type], _DTYPES[c_type]
    _products(dtypes, handle, shape, alpha, beta, (lda, ldb, ldc), lambda: [(a, b, c)])


def _gemm_batched(dtype, handle, *arguments):
    *shape, alpha, a, lda, b, ldb, beta, c, ldc, count = arguments

    def addresses():
        lists = (memory.array(table, count, "uint64").tolist() for table in (a, b, c))
        return zip(*lists, strict=True)

    _products((dtype, dtype), handle, shape, alpha, beta, (lda, ldb, ldc), addresses)


def _gemm_strided(dtype, handle, *arguments):
    *shape, alpha, a, lda, a_step, b, ldb, b_step, beta, c, ldc, c_step, count = arguments
    size = np.dtype(dtype).itemsize
    triples = [
        (a + i * a_step * size, b + i * b_step * size, c + i * c_step * size) for i in range(count)
    ]
    _products((dtype, dtype), handle, shape, alpha, beta, (lda, ldb, ldc), lambda: triples)


def _gemm_strided_ex(handle, *arguments):
    """As `_gemm_strided`, with a type after each matrix, and two options at the end."""
    types_at = 7, 11, 16
    rest = [value for place, value in enumerate(arguments[:20]) if place not in types_at]
    _gemm_strided(_DTYPES[arguments[types_at[0]]], handle, *rest)


def _geam(dtype, handle, transpose_a, transpose_b, m, n, alpha, a, lda, beta, b, ldb, c, ldc):
    """C = alpha A + beta B."""
    alpha, beta = _scalar(alpha, dtype), _scalar(beta, dtype)

    def run():
        total = alpha * _matrix(a, m, n, lda, dtype, transpose_a)
        if beta:
            total += beta * _matrix(b, m, n, ldb, dtype, transpose_b)
        _matrix(c, m, n, ldc, dtype)[...] = total

    _submit(handle, "cublas_geam", run)


CALLS = {
    "cublasCreate": lambda out: put(out, next(streams.handles)),
    "cublasDestroy": succeed,
    "cublasGetVersion": lambda handle, out: put_int(out, _VERSION),
    "cublasSetStream": _streams.__setitem__,
    "cublasGetPointerMode": lambda handle, out: put_int(out, 0),
    "cublasSetPointerMode": succeed,
    "cublasGetMathMode": lambda handle, out: put_int(out, 0),
    "cublasSetMathMode": succeed,
    "cublasGemmEx": _gemm_ex,
    "cublasSgemmEx": _gemm_ex,
    "cublasGemmStridedBatchedEx": _gemm_strided_ex,
}
for _letter, _dtype in ("S", "float32"), ("D", "float64"):
    CALLS[f"cublas{_letter}gemm"] = partial(_gemm, _dtype)
    CALLS[f"cublas{_letter}gemmBatched"] = partial(_gemm_batched, _dtype)
    CALLS[f"cublas{_letter}gemmStridedBatched"] = partial(_gemm_strided, _dtype)
    CALLS[f"cublas{_letter}geam"] = partial(_geam, _dtype)

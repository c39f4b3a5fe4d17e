"""The CPU time that a first fit or a first tree spends compiling, on the software device.

    python -m tests.kernels.cuda.first_call fit
    python -m tests.kernels.cuda.first_call tree

It starts from empty caches, and lists each kernel with the line that asked for it.
"""

import argparse
import os
import tempfile
import time
from importlib import import_module
from typing import NamedTuple

import numpy as np

import gpuclust


class Compilation(NamedTuple):
    compiler: str
    kernel: str
    line: str
    seconds: float


def cpu_seconds():
    """Of this thread, and of the child processes that have ended, such as the assembler."""
    times = os.times()
    return time.thread_time() + times.children_user + times.children_system


def watch(module, name, compiler, kernel_of, compilations):
    """Add each call of a function that compiles to `compilations`."""
    caller = import_module("tests.softgpu.callers").caller
    compile_kernel = getattr(module, name)

    def timed(*args, **options):
        start = cpu_seconds()
        result = compile_kernel(*args, **options)
        line, is_self_check = caller()
        line += " (self-check)" * is_self_check
        compilations.append(Compilation(compiler, kernel_of(*args), line, cpu_seconds() - start))
        return result

    setattr(module, name, timed)


def cupy_kernel(source, *_):
    return source.rpartition("__global__ void ")[2].partition("(")[0].strip()[:40] or "?"


def triton_kernel(capability, driver, variant):
    return variant.kernel.fn.__name__


def blobs(n, d, k):
    random = np.random.default_rng(0)
    centres = 2 * random.normal(size=(k, d))
    return (centres[random.integers(k, size=n)] + random.normal(size=(n, d))).astype("float32")


def fit():
    gpuclust.KMeans(64, random_state=0, backend="cupy").fit(blobs(100_000, 64, 64))


def tree():
    gpuclust.linkage(blobs(40_000, 32, 20), "ward", backend="cupy")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("job", choices=["fit", "tree"])
    job = {"fit": fit, "tree": tree}[parser.parse_args().job]
    compilations = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CUPY_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = folder
        softgpu = import_module("tests.softgpu")
        nvrtc = import_module("cupy.cuda.compiler")
        triton = import_module("gpuclust.kernels.cuda.compiler")
        watch(nvrtc, "_compile_with_cache_cuda", "CuPy", cupy_kernel, compilations)
        watch(triton, "compile_for", "Triton", triton_kernel, compilations)
        with softgpu.hosted():
            job()
    for one in compilations:
        print(f"{one.seconds:6.2f} s  {one.compiler:6}  {one.kernel:40}  {one.line}")
    for compiler in ("CuPy", "Triton"):
        seconds = [one.seconds for one in compilations if one.compiler == compiler]
        print(f"{sum(seconds):6.2f} s  {len(seconds)} kernels of {compiler}'s")
    print(f"{sum(one.seconds for one in compilations):6.2f} s  in all")


if __name__ == "__main__":
    main()

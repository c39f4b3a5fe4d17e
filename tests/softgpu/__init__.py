"""A CUDA device in software, on which unmodified CuPy and Triton's compiled kernels run.

Import it before CuPy. It changes only the process that imports it, and needs gcc on x86-64 Linux::

    import tests.softgpu as softgpu       # in a script
    pytest -p tests.softgpu -m card       # the tests that take the `gpu` fixture or engine

Real NVRTC and real Triton compile each kernel as they would for a card. Its PTX is then translated
to C and run on the CPU, with every access to memory checked. A fault raises CuPy's usual error at
the call that caused it, with the kernel's source line, and `softgpu.take_faults()` lists it.

In tests, the `gpu` fixture gives CuPy, and fails the test after a fault or a fallback. The
`softgpu` fixture does the same, gives this package, and skips unless it is switched on. A test file
must not import this package itself. tests/softgpu_checks plants a fault for each of the checks, and
other_cards.sh runs the kernels as other cards, drivers and versions of Triton.

Counting, and running less
--------------------------
``with softgpu.counting() as counts:``
    What the host asks of the device: see `counts.Counts`.
``with softgpu.hosted("another_kernel"):``
    For whole jobs at full size. The heavy kernels are counted but not run, and their CPU twins
    compute the results in the device's memory: see `hosting.hosted`.
``with softgpu.dry(memory=80 << 30):``
    No kernel runs and large arrays are never touched, which leaves the host's time and the peak of
    device memory to be measured: see `modes.dry`.

Self-checks really run in all three, and are counted apart.

Settings, from the environment
------------------------------
======================== ================== ====================================================
SOFTGPU_CAPABILITY       90                 75, 80, 86, 89, 90 or 120
SOFTGPU_DRIVER           13.0               The CUDA of the driver, which refuses later cubins
SOFTGPU_MEMORY_MB        4096
SOFTGPU_MULTIPROCESSORS  132
SOFTGPU_RACES            0                  1 makes a race in a Triton kernel a fault
SOFTGPU_REVERSE          0                  1 runs blocks and warps from last to first
SOFTGPU_CACHE            ~/.cache/softgpu   Builds, and CuPy's cache unless CUPY_CACHE_DIR is set
======================== ================== ====================================================

What it cannot show
-------------------
Speed; machine code; races between streams, since work runs as it is queued, or between the lanes of
one warp; the real rounding of tensor cores, which is modelled; PyTorch's tensors; cuSPARSE. NumPy
stands in for cuBLAS and for the CUB and Thrust routines that CuPy's wheel has prebuilt, and each
counts as one launch.

It judges compiled code. If Triton happens to give a load and a later store the same layout, each
thread overwrites only what it has read itself, and a missing barrier between them is no race.

Where things are
----------------
`bindings` puts Python in the place of CUDA's functions, which are in `device`, `transfers`,
`streams` (with graphs), `modules` (loading and launching), `blas` and `prebuilt`. Each call that
queues something makes a `work.Work`, which `counts` counts and `modes` runs or withholds.
`compilers` keeps the PTX of each cubin, `translator` turns it into a program, and `native` runs
that on the C in runtime/, in the addresses that `memory` hands out.
"""

from tests.softgpu import installing
from tests.softgpu.bindings import seconds_in_driver, take_faults
from tests.softgpu.counts import Counts, counting
from tests.softgpu.hosting import host_step, hosted
from tests.softgpu.modes import dry
from tests.softgpu.settings import settings

__all__ = [
    "Counts",
    "counting",
    "dry",
    "host_step",
    "hosted",
    "seconds_in_driver",
    "settings",
    "take_faults",
]

installing.install()

"""Numba kernels: serial SIMD loops that run on `backend.threads`.

A file that has a namesake in `portable/` holds kernels, and that namesake specifies them. Most have
three layers: a Python function cuts the work into tasks for threads, a `@loop` walks through one
task, and the `@traced` functions that it calls are the SIMD code. Read `tracing` and `tiles` first.

`lloyd` has no namesake: it chains four of those kernels in one loop. `stacks` runs some of
them on each of many problems.

Writing SIMD code
    `tracing` lets a loop call it, `values` has its numbers, and `memory` its arrays.
    `processor` says which instructions there are, and `products` multiplies integers with them.
    `short_numbers` lets it read rows of 8 or 16 bits.
Compiling
    `jit` makes a loop, `cache` keeps it on disk, and `old_numba` avoids a fault of Numba 0.60.
    `pipeline` leaves out needless steps of Numba's compiler.
    `inlining` spares the parts of a long loop their own compilation.
Shared parts
    `tiles` compares rows, and `totals` sums a metric's terms for it.
    `screens` scores centres for `centres`, in the passes of `screening`, and `drift` spares it the
    rows whose labels must stand. `lists` keeps the best points for `search` and `nearby`, and
    `boxes` bounds them. `scattered_rows` lists and prefetches rows.
    `integer_rows` screens wide rows for `nearest` and `within`, and `reservoirs` keeps the former's
    contenders. `pair_lists` collects the latter's pairs.
    `sparse_panels` compares sparse rows. `halting` lets Ctrl-C stop a long loop.
    `box_queue` orders boxes for `nearby` and `bounded`. `pooling` gives `groups` and `bounded` the
    costs of a cluster's candidates, and `trimming` first drops the members that cannot matter.
    `gathering` loads their tiles.
"""

from gpuclust.kernels.cpu.stacks import taking_stacks
from gpuclust.kernels.dispatch import versions_in

KERNELS = taking_stacks(versions_in("cpu"))

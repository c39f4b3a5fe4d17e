"""For each kernel, a small hard case of the same kind as a given call.

A module here offers three things:

CHECKS
    Its self-checks, each named after its kernel. A self-check takes a `Side` and then the arguments
    of a call, of which it reads only the types and widths. It returns the arrays that must agree
    between the two sides, and their relative tolerance. It should make its inputs in NumPy and
    upload them, and launch only what that call would: all else is compiled for nothing.
VARIANTS
    By kernel, a function of a call's positional arguments that gives whatever decides how the
    kernel is compiled, beyond their types. Each new value costs a self-check. The default is the
    width of the first argument, so a kernel needs an entry if that width is not the data's.
EXAMPLES
    The arguments of typical calls, for `gpuclust info --check`, as tuples of tiny NumPy arrays and
    records. They go to the self-check alone, so their values mean nothing. A key is the kernel's
    name, and may go on after a space: "fill float32". Every kernel needs at least one.
"""

from gpuclust.kernels.cuda.self_checks import centres, distances, sparse, sums, swaps, trees, within

_MODULES = centres, distances, sparse, sums, swaps, trees, within

CHECKS = {check.__name__: check for module in _MODULES for check in module.CHECKS}
VARIANTS = {name: variant for module in _MODULES for name, variant in module.VARIANTS.items()}
EXAMPLES = {label: arguments for module in _MODULES for label, arguments in module.EXAMPLES.items()}

"""For each kernel, a small hard case of the same kind as a given call.

A self-check takes the call's arguments for their types and widths alone. It returns the arrays that must
agree between the two sides, and their relative tolerance.
"""

from gpuclust.kernels.cuda.self_checks import centres, distances, sums, trees

_MODULES = centres, distances, sums, trees

CHECKS = {check.__name__: check for module in _MODULES for check in module.CHECKS}
# What else than its arguments' types decides how a kernel is compiled. By default, their width.
VARIANTS = {name: variant for module in _MODULES for name, variant in module.VARIANTS.items()}

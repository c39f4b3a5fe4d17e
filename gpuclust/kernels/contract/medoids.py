"""Pricing the swaps of medoids."""

from gpuclust.kernels.dispatch import dispatched
from gpuclust.kernels.portable import swaps

add_swap_costs = dispatched(swaps.add_swap_costs, repeatable=False)

"""Borůvka's passes over the candidates, with no wait for the device."""

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.kernels.cuda.candidates import load_bits, own_lists, tile_count
from gpuclust.kernels.cuda.items import own_items, programs_for
from gpuclust.kernels.cuda.launch import Written, launch
from gpuclust.kernels.cuda.settings import LONGEST_LIST, next_power_of_two
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.portable import edges as portable
from gpuclust.kernels.records import Edges, Frontier


def sort_candidates(candidates: Array, costs: Array) -> tuple[Array, Array]:
    """CuPy would sort all the short rows together, as one long array."""
    q, count = candidates.shape
    if count > LONGEST_LIST:
        return portable.sort_candidates(candidates, costs)
    cupy = namespace(candidates)
    sorted_candidates = cupy.empty((q, count), "int32")
    sorted_costs = cupy.empty((q, count))
    width = next_power_of_two(count)
    launch(
        _sort_candidates, tile_count(q, width), candidates, costs, q, np.int32(count),
        sorted_candidates, sorted_costs, WIDTH=width,
    )  # fmt: skip
    return sorted_candidates, sorted_costs


def cheapest_edges(frontier: Frontier, component: Array, components: int) -> Edges:
    cupy = namespace(component)
    n, length = frontier.candidates.shape
    target = cupy.empty(n, "int32")
    cost = cupy.empty(n)
    launch(
        _first_outside, programs_for(n), frontier.candidates, frontier.costs,
        Written(frontier.place), component, n, np.int32(length), target, cost,
    )  # fmt: skip
    return portable.least_per_component(target, cost, frontier.radius, component, components)


@triton.jit
def _sort_candidates(
    candidates: tl.tensor, costs: tl.tensor, q: tl.tensor, count: tl.tensor,
    sorted_candidates: tl.tensor, sorted_costs: tl.tensor, WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Each entry's place is the number of entries that come before it."""
    row, slots = own_lists(WIDTH)
    inside = (row < q) & (slots < count)
    candidate = tl.load(candidates + row * count + slots, mask=inside)
    bits = load_bits(costs + row * count + slots, inside)
    place = tl.zeros_like(candidate)
    for slot in range(count):
        other_bits = load_bits(costs + row * count + slot, row < q)
        place += ((other_bits < bits) | ((other_bits == bits) & (slot < slots))).to(tl.int32)
    tl.store(sorted_candidates + row * count + place, candidate, mask=inside)
    tl.store(sorted_costs + row * count + place, bits.to(tl.float64, bitcast=True), mask=inside)


@triton.jit
def _first_outside(
    candidates: tl.tensor, costs: tl.tensor, places: tl.tensor, component: tl.tensor,
    n: tl.tensor, length: tl.tensor, targets: tl.tensor, least: tl.tensor,
) -> None:  # fmt: skip
    """Each row's first candidate in another component, and its cost."""
    rows = own_items()
    present = rows < n
    own_component = tl.load(component + rows, mask=present)
    place = tl.load(places + rows, mask=present, other=0)
    for slot in range(length):
        is_here = present & (place == slot)
        target = tl.load(candidates + rows * length + slot, mask=is_here, other=-1)
        target_component = tl.load(component + target, mask=target >= 0, other=-1)
        is_used_up = is_here & ((target < 0) | (target_component == own_component))
        place = tl.where(is_used_up, place + 1, place)
    entry = rows * length + place
    has_one = present & (place < length)
    tl.store(targets + rows, tl.load(candidates + entry, mask=has_one, other=-1), mask=present)
    tl.store(least + rows, tl.load(costs + entry, mask=has_one, other=INF), mask=present)
    tl.store(places + rows, place, mask=present)

"""Launch settings, by card and by shape.

They come from tables, because timing candidates would make a first call take minutes. Each compiles
for sm_80 and sm_90 without spilling registers. None has been tuned on a card.
"""

from functools import cache
from typing import NamedTuple

from gpuclust.backend.arrays import Namespace

_TENSOR_CORES_FROM = 80  # below this compute capability, Triton's products are plain multiply-adds
_FAST_FLOAT64 = (70, 80, 90, 100)  # the others run float64 at 1/32 to 1/64 of float32's rate
_FACTORS_IN_SHARED = (90, 100)


class Card(NamedTuple):
    """What decides which arithmetic is cheapest on a GPU."""

    tensor_cores: bool
    fast_float64: bool
    factors_in_shared: bool = False  # tensor cores read them there, so they take no registers


def current_card(cupy: Namespace) -> Card:
    return _card_at(cupy.cuda.Device().compute_capability)


@cache
def _card_at(capability: str) -> Card:
    return Card(
        tensor_cores=int(capability) >= _TENSOR_CORES_FROM,
        fast_float64=int(capability) in _FAST_FLOAT64,
        factors_in_shared=int(capability) in _FACTORS_IN_SHARED,
    )


class ScreenTile(NamedTuple):
    """How many rows and centres a program scores at once, and how it is launched."""

    rows: int
    centres: int
    warps: int
    stages: int  # of the pipeline that loads ahead of the product


# The screen of all rows, by the number of centres from which each tile applies. Few centres would
# leave most of a wide tile empty; for many, a wide one loads less for each product. A default fit
# labels with all numbers of centres up to k, so each entry here adds to its compile time.
SCREENS = {
    1: ScreenTile(rows=128, centres=32, warps=4, stages=3),
    97: ScreenTile(rows=128, centres=128, warps=8, stages=2),
}
# The same without tensor cores, where each thread also holds its share of both factors.
_FLOAT32_SCREEN = ScreenTile(rows=64, centres=32, warps=4, stages=1)
# For the rows that the first screen leaves in doubt.
SECOND_SCREEN = ScreenTile(rows=64, centres=32, warps=4, stages=2)


@cache
def first_screen(card: Card, k: int) -> ScreenTile:
    """The tile with which all rows are scored against k centres."""
    if not card.tensor_cores:
        return _FLOAT32_SCREEN
    return SCREENS[max(least for least in SCREENS if least <= k)]


LONGEST_LIST = 64  # entries of a search's list that fit in registers
LONGEST_SCREENED_LIST = 32  # and those that fit beside the sums of a product
LEAST_SPAN = 512  # columns of a search that are worth a program of their own


def list_length(count: int) -> int:
    """The entries that hold a search's best `count` columns: a power of two."""
    return max(4, next_power_of_two(count))


def next_power_of_two(count: int) -> int:
    """As Triton's, which on the host is a slow call."""
    return 1 << int(count - 1).bit_length()

"""Launch settings by shape. A table, where timing candidates would make a first call take minutes.

Each compiles for sm_80 and sm_90 without spilling registers. None has been tuned on a card.
"""

from functools import cache
from typing import NamedTuple


class Screen(NamedTuple):
    """The tile of the coarse screen for the nearest centre."""

    rows: int
    centres: int
    warps: int
    stages: int


# From how many centres each applies. Few centres would leave most of a wide tile empty; for many,
# a wide one loads less for each product.
SCREENS = {
    1: Screen(128, 16, 4, 1),
    17: Screen(128, 32, 4, 1),
    33: Screen(128, 64, 4, 3),
    256: Screen(128, 128, 8, 2),
}


@cache
def least_centres(k: int) -> int:
    """The key in `SCREENS` for k centres."""
    return max(least for least in SCREENS if least <= k)


MOST_KEPT = 64  # entries of a search's list that fit in registers
LEAST_SPAN = 512  # columns that are worth a program of their own


def kept(count: int) -> int:
    """The entries that hold a list of `count`: a power of two."""
    return max(4, 1 << int(count - 1).bit_length())


def for_lists(kept: int) -> dict[str, int]:
    """Of a direct search that keeps this many entries per query in registers."""
    return {"warps": 1 if kept <= 16 else kept // 8, "KEPT": kept}


def for_screened_lists(kept: int) -> dict[str, int]:
    return {"stages": 2, "registers": 255, "KEPT": kept, "COLUMNS": min(64, 1024 // kept)}

"""The nearest centre: the cheapest screen first, and float64 for the rows still in doubt.

Large jobs start with the integer screen, and pass its doubtful rows to the float32 one. Others
start with float32. `screens` has both. A repeated search of packed rows skips many (`drift`).
"""

from dataclasses import dataclass, field

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.rounding import SPARE, Frame
from gpuclust.kernels.cpu.drift import LastSearch, bounds_pay, search_again
from gpuclust.kernels.cpu.jit import read_only
from gpuclust.kernels.cpu.processor import HAS_PAIRED_PRODUCTS
from gpuclust.kernels.cpu.screening import NO_BOUNDS, screen_listed, screened
from gpuclust.kernels.cpu.screens import (
    IN_DOUBT,
    Screen,
    add_prices,
)
from gpuclust.kernels.cpu.tiles import LANES32
from gpuclust.kernels.records import KnownLabels

# Where the integer screen pays.
_INTEGER_COLUMNS = range(24, 8192)  # fewer gain nothing, and more round too much
_INTEGER_FROM = 64 * LANES32  # centres times columns
_INTEGER_ROWS = 256  # rows that a call must exceed
_MOST_DOUBTS = 0.4  # the share of the rows that it may leave to float32


@dataclass
class PackedRows:
    """What is kept of some rows from one search to the next."""

    tiles: dict[str, Array] = field(default_factory=dict)  # of each screen that has run, by dtype
    last_search: LastSearch | None = None
    defeats_integers: bool = False  # whether that screen has left too many rows in doubt


def pack(X: Array, frame: Frame) -> PackedRows:
    return PackedRows()  # which screen to pack for depends on the centres, so a search does it


def nearest_centre(
    X: Array,
    centres: Array,
    frame: Frame,
    packed: PackedRows | None = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    sets, k, d = centres.shape
    if sizes is None:
        sizes = np.full(sets, k)
    search = _Search(read_only(X), frame, packed, k)
    if packed is None or sets > 1 or not bounds_pay(len(X), sizes[0], d):
        return search.all_rows(centres, sizes, NO_BOUNDS)

    last = packed.last_search
    packed.last_search = None  # Ctrl-C may leave it half overwritten
    labels, packed.last_search = search_again(search, len(X), centres[0, : sizes[0]], frame, last)
    return labels[None]


class _Search:
    """Searches of some rows, for up to k centres, by one screen after another.

    A row for which `bounds` has room gets them from the last screen that it goes through.
    """

    def __init__(self, X: Array, frame: Frame, packed: PackedRows | None, k: int) -> None:
        n, d = X.shape
        self._X = X
        self._frame = frame
        self._packed = packed
        self._in_floats = Screen(d, integer=False)
        are_defeated = packed is not None and packed.defeats_integers
        self._first = Screen(d, integer=_integers_pay(n, k, d) and not are_defeated)

    def all_rows(self, centres: Array, sizes: Array, bounds: Array) -> Array:
        screen = self._first
        frame = self._frame
        centres = read_only(centres)
        packed_centres = screen.pack_centres(centres, sizes, frame)
        tiles = None if self._packed is None else self._packed.tiles
        deciding = None if screen.integer else centres
        error = screen.error(frame)
        labels = screened(
            screen, self._X, packed_centres, sizes, error, frame, tiles, deciding, bounds
        )
        if not screen.integer:
            return labels

        doubts = 0
        for own, size, own_labels in zip(centres, sizes, labels, strict=True):
            doubtful = np.flatnonzero(own_labels == IN_DOUBT)
            screen_listed(self._in_floats, self._X, doubtful, own[:size], frame, own_labels, bounds)
            doubts += len(doubtful)
        if self._packed is not None and doubts > _MOST_DOUBTS * labels.size:
            self._packed.defeats_integers = True
            self._packed.tiles.clear()
        return labels

    def listed_rows(self, listed: Array, centres: Array, labels: Array, bounds: Array) -> None:
        if self._first.integer and len(listed) > _INTEGER_ROWS:
            screen_listed(self._first, self._X, listed, centres, self._frame, labels, bounds)
            listed = listed[labels[listed] == IN_DOUBT]
        screen_listed(self._in_floats, self._X, listed, centres, self._frame, labels, bounds)


def screen_priced(
    X: Array,
    centres: Array,
    prices: Array,
    lead: float,
    frame: Frame,
    packed: PackedRows | None = None,
) -> Array:
    k, d = centres.shape
    screen = Screen(d, integer=_integers_pay(len(X), k, d))
    sizes = np.full(1, k)
    framed_lead = lead * frame.scale**2
    packed_centres = screen.pack_centres(read_only(centres[None]), sizes, frame)
    add_prices(packed_centres, prices * frame.scale**2, framed_lead)
    error = screen.error(frame)
    # A margin is twice the error of a score.
    error = error._replace(absolute=error.absolute + SPARE * framed_lead / 2)
    tiles = None if packed is None else packed.tiles
    return screened(screen, read_only(X), packed_centres, sizes, error, frame, tiles)[0]


def _integers_pay(n: int, k: int, d: int) -> bool:
    large = n > _INTEGER_ROWS and k * d >= _INTEGER_FROM
    return HAS_PAIRED_PRODUCTS and d in _INTEGER_COLUMNS and large

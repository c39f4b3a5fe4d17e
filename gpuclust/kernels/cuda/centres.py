"""The nearest centre.

A row's contenders are the centres that score within its margin of the best score, where the margin
bounds the rounding error. The nearest centre is always among them. A call has four launches:

1. `split_centres` prepares the centres.
2. `screen` scores all rows coarsely. It labels those with one contender, and lists the others.
3. `screen` does the same for the listed rows with fine scores, whose margin is far narrower.
4. `decide` compares the rows that are still in doubt with their contenders, in float64.

Without tensor cores a coarse score is no cheaper than a fine one, so there is only one screen.
The lists stay on the device, and nothing waits for it, so a call can be captured in a CUDA graph.
The kernels are in `centres_stages.py`.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, namespace
from gpuclust.formulas.metrics import SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import centres_stages as stages
from gpuclust.kernels.cuda import halves, settings, tiles
from gpuclust.kernels.cuda.formulas import rank_of
from gpuclust.kernels.cuda.halves import Halves, Product
from gpuclust.kernels.cuda.launch import Aligned, cdiv, launch
from gpuclust.kernels.cuda.settings import SECOND_SCREEN, ScreenTile
from gpuclust.kernels.records import KnownLabels

_LIST_BYTES = 12  # for each row and set: a place in each of the two lists, and a limit


class _RowList(NamedTuple):
    """For each set of centres, the rows that a screen has left in doubt, in any order."""

    rows: Array  # (sets, rows of the part) int32
    lengths: Array  # (sets,) int32


def pack(X: Array, frame: Frame) -> Halves | None:
    """The halves of X, unless they would take over half of the free memory."""
    cupy = namespace(X)
    needed = prod(X.shape[:-1]) * halves.bytes_per_row(X.shape[-1])
    if not memory.is_free(cupy, 2 * needed):
        return None
    return _split_rows(X, frame, searched_sizes=_absent(cupy, "int32"))


def nearest_centre(
    X: Array,
    centres: Array,
    frame: Frame,
    packed: Halves | None = None,
    sizes: Array | None = None,
    known: KnownLabels | None = None,
) -> Array:
    """The labels (sets, n). A set with `known` labels has them copied, and is not searched."""
    cupy = namespace(X)
    n, d = X.shape[-2:]
    sets = len(centres)
    labels = cupy.empty((sets, n), "int32")
    row_bytes = _LIST_BYTES * sets
    if packed is None:
        row_bytes += halves.bytes_per_row(d)
    # A part is short enough for int32 row numbers. A stack is cut to size by whoever makes it.
    for part in [slice(0, n)] if X.ndim == 3 else memory.tiles(cupy, row_bytes, n):
        labeller = _Labeller(X, centres, frame, labels, part)
        labeller.split_centres(sizes, known)
        rows = labeller.split_rows(packed)
        labeller.screen(rows, known)
        labeller.decide(rows)
    return labels


def _absent(cupy: Namespace, dtype: str) -> Array:
    """Stands for an array that a kernel will not read. None would compile another variant."""
    return cupy.empty(0, dtype)


def _split_rows(X: Array, frame: Frame, searched_sizes: Array) -> Halves:
    """The halves of X. They are left unwritten if there are `searched_sizes` and all are 0."""
    cupy = namespace(X)
    *stack, n, d = X.shape
    problems = prod(stack)
    rows = halves.empty(cupy, problems * n, d)
    launch(
        stages.split_rows,
        problems * cdiv(n, stages.SPLIT_ROWS.value),
        X,
        n,
        d,
        frame.origin,
        float(frame.scale),
        rows.high,
        rows.low,
        rows.squares,
        searched_sizes,
        0 if stack else len(searched_sizes),  # a stack's would be too many for each program to read
        WIDTH=halves.padded_width(d),
        IN_FLOAT32=halves.frames_in_float32(settings.current_card(cupy), X, frame),
    )
    return rows


class _Labeller:
    """The launches that label one part of the rows, and the scratch space that they share."""

    def __init__(self, X: Array, centres: Array, frame: Frame, labels: Array, part: slice) -> None:
        cupy = namespace(X)
        self.cupy = cupy
        self.part = part
        self.m = part.stop - part.start
        self.is_whole = self.m == X.shape[-2]
        self.set_stride = self.m if X.ndim == 3 else 0  # in rows, from those of one set to the next
        self.X = X if self.is_whole else X[part]
        self.centres = centres
        self.frame = frame
        self.labels = labels
        self.sets, self.k, self.d = centres.shape
        self.card = settings.current_card(cupy)
        self.first_tile = settings.first_screen(self.card, self.k)
        self.fine = halves.fine_product(self.card, self.d)

        # Each set is padded to whole tiles, so that the screens' loads need no mask.
        widest = max(self.first_tile.centres, SECOND_SCREEN.centres)
        self.padded_k = cdiv(self.k, widest) * widest
        self.centre_halves = halves.empty(cupy, self.sets * self.padded_k, self.d)
        self.searched_sizes = cupy.empty(self.sets, "int32")  # 0 for a set with known labels
        shape = self.sets, self.m
        # `doubtful` rows wait for the fine screen, and `contested` ones for float64.
        self.doubtful = _RowList(cupy.empty(shape, "int32"), cupy.empty(self.sets, "int32"))
        self.contested = _RowList(cupy.empty(shape, "int32"), cupy.empty(self.sets, "int32"))
        self.limits = cupy.empty(shape, "float32")  # the highest score of a row's contenders

    def split_centres(self, sizes: Array | None, known: KnownLabels | None) -> None:
        """Fill `centre_halves` and `searched_sizes`, and empty the two lists."""
        launch(
            stages.split_centres,
            self.sets * self.padded_k // stages.SPLIT_ROWS.value,
            self.centres,
            self.k,
            self.padded_k,
            self.d,
            _absent(self.cupy, "int64") if sizes is None else sizes,
            sizes is not None,
            _absent(self.cupy, "int32") if known is None else known.valid,
            known is not None,
            self.frame.origin,
            self.frame.origin.ndim == 2,
            float(self.frame.scale),
            self.centre_halves.high,
            self.centre_halves.low,
            self.centre_halves.squares,
            self.searched_sizes,
            self.doubtful.lengths,
            self.contested.lengths,
            WIDTH=self.fine.width,
        )

    def split_rows(self, packed: Halves | None) -> Halves:
        if packed is None:
            return _split_rows(self.X, self.frame, self.searched_sizes)
        return packed if self.is_whole else packed.take(self.part)

    def screen(self, rows: Halves, known: KnownLabels | None) -> None:
        """Label every row but those that are then listed as `contested`."""
        # With no known labels nothing is copied, and any array spares compiling a second variant.
        copied = self.labels if known is None else known.labels
        if self.card.tensor_cores:
            coarse = halves.coarse_product(self.card, self.d)
            self._screen(rows, coarse, self.first_tile, self.doubtful, known_labels=copied)
            self._screen(rows, self.fine, SECOND_SCREEN, self.contested, only=self.doubtful)
        else:
            self._screen(rows, self.fine, self.first_tile, self.contested, known_labels=copied)

    def _screen(
        self,
        rows: Halves,
        product: Product,
        tile: ScreenTile,
        left: _RowList,
        known_labels: Array | None = None,
        only: _RowList | None = None,
    ) -> None:
        """Screen all rows or `only` some, and add to `left` those with several contenders."""
        error = halves.score_error(product, self.d, self.frame.scale)
        programs_per_set = cdiv(self.m, tile.rows) if only is None else self._programs_for_a_list()
        launch(
            stages.screen,
            self.sets * programs_per_set,
            self.labels,
            known_labels,
            self.labels.shape[1],
            self.part.start,
            self.m,
            self.sets,
            self.searched_sizes,
            self.padded_k,
            self.set_stride,
            Aligned(rows.high),
            Aligned(rows.low),
            rows.squares,
            Aligned(self.centre_halves.high),
            Aligned(self.centre_halves.low),
            self.centre_halves.squares,
            error.norm_floor,
            error.relative,
            error.deciding,
            error.absolute,
            None if only is None else only.rows,
            None if only is None else only.lengths,
            left.rows,
            left.lengths,
            self.limits,
            warps=tile.warps,
            stages=tile.stages,
            ROWS=tile.rows,
            CENTRES=tile.centres,
            PRODUCT=product,
        )

    def decide(self, rows: Halves) -> None:
        """Label the `contested` rows."""
        launch(
            stages.decide,
            self.sets * self._programs_for_a_list(),
            self.labels,
            self.labels.shape[1],
            self.part.start,
            self.m,
            self.sets,
            self.searched_sizes,
            self.padded_k,
            self.set_stride,
            Aligned(rows.high),
            Aligned(rows.low),
            Aligned(self.centre_halves.high),
            Aligned(self.centre_halves.low),
            self.centre_halves.squares,
            self.contested.rows,
            self.contested.lengths,
            self.limits,
            self.X,
            self.centres,
            self.k,
            np.int32(self.d),
            warps=SECOND_SCREEN.warps,
            ROWS=SECOND_SCREEN.rows,
            CENTRES=SECOND_SCREEN.centres,
            PRODUCT=self.fine,
            **rank_of(SQEUCLIDEAN),
        )

    def _programs_for_a_list(self) -> int:
        """Programs for each set. Only the device knows a list's length, which is mostly short."""
        return min(cdiv(self.m, SECOND_SCREEN.rows), tiles.PROGRAMS)

"""The kernels of the nearest centre. `centres.py` says how they work together.

They label the m rows from `first_row` on, of n in all. Neighbouring programs take the same rows for
different sets of centres, so that they share them in the cache. In a stack, a set's rows start
`set_stride` rows after those of the set before it.
"""

import triton
import triton.language as tl

from gpuclust.formulas import rounding
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import halves, tiles
from gpuclust.kernels.cuda.formulas import traced
from gpuclust.kernels.cuda.halves import FlooredError, Halves, Held
from gpuclust.kernels.cuda.tiles import INF, NO_ID

SPLIT_ROWS = tl.constexpr(16)  # that one program splits
_NORMS = tl.constexpr(128)  # centres whose norms are read at once
_QUEUED = tl.constexpr(4)  # contenders of a row that are compared at once

_contender_norm = traced(rounding.contender_norm)
_score_margin = traced(rounding.score_margin)


@triton.jit
def split_rows(
    X: tl.tensor, n: tl.tensor, d: tl.tensor,
    origin: tl.tensor, scale: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor,
    searched_sizes: tl.tensor, sets: tl.tensor,
    WIDTH: tl.constexpr, IN_FLOAT32: tl.constexpr,
) -> None:  # fmt: skip
    """Split a tile of rows, unless there are `searched_sizes` and they are all 0."""
    largest = 0
    for which_set in tl.range(sets, loop_unroll_factor=1):
        largest = tl.maximum(largest, tl.load(searched_sizes + which_set))
    if (sets > 0) & (largest == 0):
        return
    problem, tile = tiles.split_program(tl.cdiv(n, SPLIT_ROWS))
    end = (problem + 1) * n
    places = problem * n + tile * SPLIT_ROWS + tl.arange(0, SPLIT_ROWS)
    present = places < end
    rows = X + tl.minimum(places, end - 1) * d
    frame = Frame(origin + problem * d, scale)
    norms = halves.split_tile(rows, d, frame, high, low, places, present, WIDTH, IN_FLOAT32)
    tl.store(squares + places, norms, mask=present)


@triton.jit
def split_centres(
    centres: tl.tensor, k: tl.tensor, padded_k: tl.tensor, d: tl.tensor,
    sizes: tl.tensor, has_sizes: tl.tensor, known_valid: tl.tensor, has_known: tl.tensor,
    origin: tl.tensor, is_stack: tl.tensor, scale: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor,
    searched_sizes: tl.tensor, doubtful_lengths: tl.tensor, contested_lengths: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:  # fmt: skip
    """Split a tile of one set's centres. Places past the set's end score infinity."""
    which_set, tile = tiles.split_program(padded_k // SPLIT_ROWS)
    size = tl.load(sizes + which_set, mask=has_sizes != 0, other=k).to(tl.int64)
    is_known = tl.load(known_valid + which_set, mask=has_known != 0, other=0) != 0
    size = tl.where(is_known, 0, size)
    if tile == 0:
        tl.store(searched_sizes + which_set, size)
        tl.store(doubtful_lengths + which_set, 0)
        tl.store(contested_lengths + which_set, 0)
    if size > 0:
        index = tile * SPLIT_ROWS + tl.arange(0, SPLIT_ROWS)
        rows = centres + (which_set * k + tl.minimum(index, size - 1)) * d
        places = which_set * padded_k + index
        stored = tl.full((SPLIT_ROWS,), True, tl.int1)
        frame = Frame(origin + which_set * is_stack * d, scale)
        norms = halves.split_tile(rows, d, frame, high, low, places, stored, WIDTH, False)
        tl.store(squares + places, tl.where(index < size, norms, INF))


@triton.jit
def screen(
    labels: tl.tensor, known_labels: tl.tensor, n: tl.tensor, first_row: tl.tensor, m: tl.tensor,
    sets: tl.tensor, searched_sizes: tl.tensor, padded_k: tl.tensor, set_stride: tl.tensor,
    high: tl.tensor, low: tl.tensor, squares: tl.tensor,
    centre_high: tl.tensor, centre_low: tl.tensor, centre_squares: tl.tensor,
    norm_floor: tl.tensor, relative: tl.tensor, deciding: tl.tensor, absolute: tl.tensor,
    listed_rows: tl.tensor, listed_lengths: tl.tensor,
    left_rows: tl.tensor, left_lengths: tl.tensor, limits: tl.tensor,
    ROWS: tl.constexpr, CENTRES: tl.constexpr, PRODUCT: tl.constexpr,
) -> None:  # fmt: skip
    """Label the rows that have one contender, and add the others to the list of those left.

    With `listed_rows`, a set's programs take its list in turns. Otherwise each takes one tile.
    """
    program_in_set, which_set = tiles.split_program(sets)
    size = tl.load(searched_sizes + which_set)
    first_label = which_set * n + first_row
    length = m if listed_rows is None else tl.load(listed_lengths + which_set)
    centres = _of_set(Halves(centre_high, centre_low, centre_squares), which_set, padded_k, PRODUCT)
    error = FlooredError(norm_floor, relative, deciding, absolute)
    for first in range(program_in_set * ROWS, length, tl.num_programs(0) // sets * ROWS):
        places = first + tl.arange(0, ROWS).to(tl.int64)
        present = places < length
        rows = tl.minimum(places, length - 1)
        if listed_rows is not None:
            rows = tl.load(listed_rows + which_set * m + rows).to(tl.int64)
        if size > 0:
            stored_rows = which_set * set_stride + rows
            held = halves.hold(high, low, stored_rows, PRODUCT)
            row_squares = tl.load(squares + stored_rows)
            label, sure, limit = _best_centre(
                held, row_squares, centres, size, error, CENTRES, PRODUCT
            )
            tl.store(labels + first_label + rows, label, mask=present & sure)
            doubtful = present & ~sure
            if PRODUCT.precision != halves.COARSE:
                tl.store(limits + which_set * m + rows, limit, mask=doubtful)
            _append(left_rows + which_set * m, left_lengths + which_set, rows, doubtful)
        elif known_labels is not None:
            known = tl.load(known_labels + first_label + rows)
            tl.store(labels + first_label + rows, known, mask=present)


@triton.jit
def _of_set(
    centres: Halves, which_set: tl.tensor, padded_k: tl.tensor, PRODUCT: tl.constexpr
) -> Halves:
    """The centres of one set."""
    first = which_set * padded_k
    offset = first * PRODUCT.width
    return Halves(centres.high + offset, centres.low + offset, centres.squares + first)


@triton.jit
def _margin(
    row_squares: tl.tensor, centre_squares: tl.tensor, size: tl.tensor, error: FlooredError
) -> tl.tensor:
    """A centre that scores more than this above a row's best is not its nearest."""
    least = tl.full((_NORMS,), INF, tl.float32)
    most = tl.zeros((_NORMS,), tl.float32)
    for first in tl.range(0, size, _NORMS, num_stages=1):
        squares = tl.load(centre_squares + tl.minimum(first + tl.arange(0, _NORMS), size - 1))
        least = tl.minimum(least, squares)
        most = tl.maximum(most, squares)
    least_norm = tl.sqrt(tl.min(least)) + error.norm_floor
    largest_norm = tl.sqrt(tl.max(most)) + error.norm_floor
    row_norm = tl.sqrt(row_squares) + error.norm_floor
    reach = tl.minimum(_contender_norm(row_norm, least_norm), largest_norm)
    return _score_margin(row_norm, reach, error.relative, error.deciding, error.absolute)


@triton.jit
def _best_centre(
    held: Held, row_squares: tl.tensor, centres: Halves, size: tl.tensor, error: FlooredError,
    CENTRES: tl.constexpr, PRODUCT: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:  # fmt: skip
    """Each row's best centre, whether that is its only contender, and a contender's top score.

    Think of the centres as a table, with a line for each tile and a column for each lane. A second
    contender lies in another tile than the best, or in another lane. So the minima of the tiles and
    of the lanes are enough, and they cost two instructions for each score.
    """
    ROWS: tl.constexpr = row_squares.shape[0]
    best_in_lane = tl.full((ROWS, CENTRES), INF, tl.float32)
    best = tl.full((ROWS,), INF, tl.float32)
    best_in_other_tiles = tl.full((ROWS,), INF, tl.float32)
    best_tile_start = tl.zeros((ROWS,), tl.int32)
    for first in range(0, size, CENTRES):
        scores = halves.scores(held, centres, first, CENTRES, PRODUCT)
        best_in_lane = tl.minimum(best_in_lane, scores)
        best_in_tile = tl.min(scores, axis=1)
        best_in_other_tiles = tl.minimum(best_in_other_tiles, tl.maximum(best, best_in_tile))
        best_tile_start = tl.where(best_in_tile < best, first, best_tile_start)
        best = tl.minimum(best, best_in_tile)
    limit = best + _margin(row_squares, centres.squares, size, error)
    # One sum both counts and names the lanes that contend: each adds CENTRES and its number.
    contending = best_in_lane <= limit[:, None]
    tally = tl.sum(tl.where(contending, CENTRES + tl.arange(0, CENTRES)[None, :], 0), axis=1)
    sure = (tally // CENTRES == 1) & (best_in_other_tiles > limit)
    return best_tile_start + tally % CENTRES, sure, limit


@triton.jit
def _append(items: tl.tensor, length: tl.tensor, rows: tl.tensor, chosen: tl.tensor) -> None:
    """Add the chosen rows to a list that other programs are adding to."""
    ones = chosen.to(tl.int32)
    count = tl.sum(ones)
    if count > 0:
        start = tl.atomic_add(length, count, sem="relaxed")
        tl.store(items + start + tl.cumsum(ones, axis=0) - 1, rows.to(tl.int32), mask=chosen)


@triton.jit
def decide(
    labels: tl.tensor, n: tl.tensor, first_row: tl.tensor, m: tl.tensor,
    sets: tl.tensor, searched_sizes: tl.tensor, padded_k: tl.tensor, set_stride: tl.tensor,
    high: tl.tensor, low: tl.tensor,
    centre_high: tl.tensor, centre_low: tl.tensor, centre_squares: tl.tensor,
    listed_rows: tl.tensor, listed_lengths: tl.tensor, limits: tl.tensor,
    X: tl.tensor, exact_centres: tl.tensor, k: tl.tensor, d: tl.tensor,
    ROWS: tl.constexpr, CENTRES: tl.constexpr, PRODUCT: tl.constexpr,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> None:  # fmt: skip
    """Score the listed rows again to find their contenders, and compare them with those alone.

    A float64 sum in column order takes as long for one pair as for a tile of them. So each row
    queues its contenders, and all are compared when a queue overflows, or at the end.
    """
    program_in_set, which_set = tiles.split_program(sets)
    size = tl.load(searched_sizes + which_set)
    length = tl.load(listed_lengths + which_set)
    centres = _of_set(Halves(centre_high, centre_low, centre_squares), which_set, padded_k, PRODUCT)
    X += which_set * set_stride * d
    exact = exact_centres + which_set * k * d
    slots = tl.arange(0, _QUEUED)[None, :]
    for first in range(program_in_set * ROWS, length, tl.num_programs(0) // sets * ROWS):
        places = first + tl.arange(0, ROWS)
        present = places < length
        rows = tl.load(listed_rows + which_set * m + tl.minimum(places, length - 1)).to(tl.int64)
        limit = tl.load(limits + which_set * m + rows, mask=present, other=-INF)
        held = halves.hold(high, low, which_set * set_stride + rows, PRODUCT)
        queue = tl.full((ROWS, _QUEUED), NO_ID, tl.int32)
        queued = tl.zeros((ROWS,), tl.int32)
        for start in range(0, size, CENTRES):
            scores = halves.scores(held, centres, start, CENTRES, PRODUCT)
            index = start + tl.arange(0, CENTRES)[None, :]
            contenders = tl.where((scores <= limit[:, None]) & (index < size), index, NO_ID)
            contender = tl.min(contenders, axis=1)
            while tiles.any_of(contender != NO_ID):
                if tiles.any_of((contender != NO_ID) & (queued == _QUEUED)):
                    winner = _nearest_of(queue, X + rows * d, exact, d, ADD, RANK)
                    queue = tl.where(slots == 0, winner[:, None], NO_ID)
                    queued = tl.minimum(queued, 1)
                queue = tl.where(slots == queued[:, None], contender[:, None], queue)
                queued = tl.where(contender != NO_ID, queued + 1, queued)
                contenders = tl.where(contenders == contender[:, None], NO_ID, contenders)
                contender = tl.min(contenders, axis=1)
        label = _nearest_of(queue, X + rows * d, exact, d, ADD, RANK)
        label = tl.where(label == NO_ID, 0, label)  # a row of NaN has no contender
        tl.store(labels + which_set * n + first_row + rows, label, mask=present)


@triton.jit
def _nearest_of(
    queue: tl.tensor, rows: tl.tensor, centres: tl.tensor, d: tl.tensor,
    ADD: tl.constexpr, RANK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """For the rows that start at the pointers `rows`, the nearest of the centres in their queue."""
    filled = queue != NO_ID
    x = rows[:, None].broadcast_to(queue.shape)
    y = centres + tl.where(filled, queue, 0).to(tl.int64) * d
    distances = tiles.ranks(tl.zeros(queue.shape, tl.float64), x, 1, y, 1, d, filled, ADD, RANK)
    _, nearest = tiles.lowest(tl.where(filled, distances, INF), queue)
    return nearest

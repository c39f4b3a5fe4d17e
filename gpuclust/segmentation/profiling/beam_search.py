"""Finding a few conditions that together pick out a segment, by a beam search for the best F1.

A set of rows is held as bits, 64 rows to a word, so that intersecting and counting are quick.
"""

import numpy as np
from numpy.typing import NDArray

_MOST_CONDITIONS = 3
_BEAM_WIDTH = 8
_WORTH_A_CONDITION = 0.015  # the F1 that a longer rule must add
_WORDS_AT_ONCE = 16  # of every condition, which then stay in the cache

Bits = NDArray[np.uint64]
Conjunction = tuple[int, ...]  # the indices of conditions that must all hold


def as_bits(flags: NDArray[np.bool_]) -> Bits:
    """Flags (sets, rows) as words (sets, words)."""
    as_bytes = np.packbits(flags, axis=1)
    spare_bytes = -as_bytes.shape[1] % 8
    return np.pad(as_bytes, ((0, 0), (0, spare_bytes))).view(np.uint64)


def best_conjunction(meets: Bits, members: Bits) -> Conjunction:
    """The conditions that best tell the members from the other rows; none if no member meets any.

    `meets` (words, conditions) has the rows that meet each condition.
    """
    best: Conjunction = ()
    if meets.shape[1] == 0:
        return best
    score_to_beat = 0.0
    beam = [best]
    for _ in range(_MOST_CONDITIONS):
        scores: dict[Conjunction, float] = {}
        for conjunction in beam:
            f1 = _f1_with_each_added(conjunction, meets, members)
            for added in np.argsort(-f1, kind="stable")[:_BEAM_WIDTH].tolist():
                scores[tuple(sorted({*conjunction, added}))] = float(f1[added])
        ranked = sorted(scores, key=lambda conjunction: (-scores[conjunction], len(conjunction)))
        beam = ranked[:_BEAM_WIDTH]
        leader = beam[0]
        if scores[leader] > score_to_beat:
            best = leader
            score_to_beat = scores[leader] + _WORTH_A_CONDITION
    return best


def _f1_with_each_added(
    conjunction: Conjunction, meets: Bits, members: Bits
) -> NDArray[np.floating]:
    """F1 is twice the members that match, over the matches and the members together."""
    matches_so_far = np.bitwise_and.reduce(meets[:, list(conjunction)], axis=1)
    hits = _count_among(meets, matches_so_far & members)
    matches = _count_among(meets, matches_so_far)
    size = int(np.bitwise_count(members).sum())
    return 2 * hits / np.maximum(matches + size, 1)


def _count_among(meets: Bits, rows: Bits) -> NDArray[np.int32]:
    """For each condition, how many of these rows meet it."""
    counts = np.zeros(meets.shape[1], np.int32)
    for start in range(0, len(rows), _WORDS_AT_ONCE):
        part = slice(start, start + _WORDS_AT_ONCE)
        if rows[part].any():
            both = meets[part] & rows[part, None]
            counts += np.bitwise_count(both).sum(axis=0, dtype=np.uint16)
    return counts

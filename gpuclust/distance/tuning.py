"""The sizes from which searches prune and probe. They change the time, and not the result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchTuning:
    # Pruning by bounding box needs at least this many rows for each coordinate.
    rows_per_coordinate: int = 400

    # From this many queries on, `nearest` gains more by pruning than it pays to sort the rows.
    queries_to_prune: int = 2000

    # From this many queries, among rows with this many coordinates in all, `nearest` gains more by
    # a screen in integers than it pays to round the rows and to thin its contenders.
    queries_to_round: int = 100
    coordinates_to_round: int = 200_000

    # A screen is tried on this many queries before it is trusted with a large search.
    screen_probes: int = 64

    # `deduplicate` lets a search list this many pairs for each row, which must be at least 1.
    pairs_per_row: int = 8
    # And this many in all, so that it does not cut up a small job.
    pairs_of_few_rows: int = 1 << 15


SEARCH = SearchTuning()

"""The sizes and shares that steer the routes. They change the time, and not the tree."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from gpuclust.backend import memory


@dataclass(frozen=True)
class Tuning:
    # Up to this many clusters the chain beats rounds, so it also finishes what they start.
    chain_rows: int = 1200
    # A small job on the host keeps to the sequential routes up to this many rows. That costs a few
    # milliseconds, but only they break ties alike whether or not they are compiled.
    small_job_rows: int = 2000

    # A round that finds few pairs runs the chain on a window of the cheapest clusters instead.
    window: int = 512  # clusters
    few_merges: float = 51.2  # a tenth of the window

    # The candidates that a search lists for each cluster. Longer lists need fewer searches. One
    # that prunes by bounding box is cheap to repeat, and one that pools all members is costly.
    list_length: int = 16
    pruned_list_length: int = 8
    bounded_list_length: int = 12
    member_list_length: int = 32

    # Bounds on a GPU pay for their many launches from this many rows on.
    rows_for_bounds_on_a_gpu: int = 30_000
    # Where the farthest pairs are found by trimming, the chain's matrix costs rows times clusters.
    trimmed_chain_rows: int = 400
    # Corners stand in for members once the clusters are this many times fewer than the rows.
    rows_per_cluster_before_corners: float = 16

    # Searching is put off while the lists alone let a round merge this share of the clusters.
    merged_share_without_search: float = 0.03

    # Members give way to a matrix that fits once this share of the rows has been searched for, or
    # once the clusters are this many times fewer than the rows.
    searched_share_before_matrix: float = 0.05
    rows_per_cluster_before_matrix: float = 10
    # Under bounds, they do once searches have measured this share of the pairs that it holds.
    measured_share_before_matrix: float = 0.03
    # On the host that matrix is no larger than this, unless pairs are costly to measure.
    closing_matrix_bytes: int = 600 << 20

    # From this many members on, a cluster's distances to all rows may be remembered.
    large_cluster: float = 400


def chain_capacity(wanted: int) -> int:
    """How many of the `wanted` clusters a sequential algorithm may take, with their matrix."""
    return isqrt(memory.budget(np, 8 * wanted * wanted) // 8)

"""Sending small inputs down the routes that large ones take."""

from dataclasses import replace
from math import inf

from gpuclust.distance import tuning as search_tuning
from gpuclust.distance.tuning import SearchTuning
from gpuclust.hierarchy import build, routes
from gpuclust.hierarchy.tuning import Tuning
from gpuclust.kernels.portable import nearby, trimming

SMALL = Tuning(
    chain_rows=6,
    window=12,
    few_merges=0,
    list_length=3,
    pruned_list_length=3,
    bounded_list_length=3,
    member_list_length=3,
    rows_for_bounds_on_a_gpu=0,
    trimmed_chain_rows=4,
    rows_per_cluster_before_corners=2,
    large_cluster=6,
)
SMALL_SEARCH = SearchTuning(rows_per_coordinate=4, queries_to_prune=1, screen_probes=1)
NEVER_A_MATRIX = replace(
    SMALL,
    searched_share_before_matrix=inf,
    rows_per_cluster_before_matrix=inf,
    measured_share_before_matrix=inf,
)


def on_a_matrix(job):
    return "boruvka on a matrix" if job.method.name == "single" else "rounds on a matrix"


def searching(job):
    return routes.choose_route(job._replace(matrix_fits=False))


# What stands in for `choose_route`, and the tuning.
_OVERRIDES = {
    "chain": (routes.choose_route, Tuning()),
    "matrix": (on_a_matrix, SMALL),
    "search": (searching, SMALL),
    "search to the end": (searching, NEVER_A_MATRIX),
    "windows": (searching, replace(NEVER_A_MATRIX, few_merges=inf)),
}
ROUTES = list(_OVERRIDES)


def prune_early(patch):
    patch.setattr(trimming, "PAIRS_PER_MEMBER", 2)
    patch.setattr(nearby, "LEAF", 8)
    patch.setattr(nearby, "REACH", dict.fromkeys((1, 2, 3), 2))
    patch.setattr(search_tuning, "SEARCH", SearchTuning(rows_per_coordinate=4))


def take_route(patch, route):
    choose_route, tuning = _OVERRIDES[route]
    patch.setattr(build, "choose_route", choose_route)
    patch.setattr(build, "TUNING", tuning)
    if choose_route is searching:
        prune_early(patch)
        patch.setattr(search_tuning, "SEARCH", SMALL_SEARCH)

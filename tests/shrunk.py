"""Thresholds shrunk so that a small input takes each route through the code."""

from gpuclust.distance import candidates, leaves, neighbours
from gpuclust.hierarchy import build, centroids, large, lists, members, rounds

ROUTES = ["chain", "matrix", "search", "search to the end", "windows"]


def take_route(patch, route):
    if route == "chain":
        return
    patch.setattr(rounds, "CHAIN_ROWS", 6)
    patch.setattr(build, "PRIM_ROWS", 6)
    patch.setattr(rounds, "WINDOW", 12)
    patch.setattr(rounds, "_WINDOW_BELOW", 9 if route == "windows" else 0)
    patch.setattr(lists, "_LENGTHS", (3, 3))
    patch.setattr(members, "_LENGTH", 3)
    patch.setattr(large, "LEAST_SIZE", 6)
    patch.setattr(leaves, "LEAF", 4)
    patch.setattr(leaves, "_REACH", dict.fromkeys((1, 2, 3), 2))
    patch.setattr(neighbours, "_PRUNE_FROM", 1)
    patch.setattr(centroids, "_SORT_FROM", 2)
    patch.setattr(candidates, "_PROBE", 1)
    if route != "matrix":
        patch.setattr(build, "SEARCH_FROM", 0)
    if route in ("search to the end", "windows"):
        patch.setattr(members.MemberStore, "wants_matrix", lambda *_: False)

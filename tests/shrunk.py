"""Thresholds shrunk so that a small input takes each route through the code."""

from gpuclust.distance import candidates, neighbours, order
from gpuclust.hierarchy import build, large, lists, members, rounds
from gpuclust.kernels.portable import nearby

ROUTES = ["few rows", "chain", "matrix", "search", "search to the end", "windows"]


def prune_early(patch):
    patch.setattr(nearby, "LEAF", 8)
    patch.setattr(nearby, "REACH", dict.fromkeys((1, 2, 3), 2))
    patch.setattr(order, "_LEAST_ROWS", 4)


def take_route(patch, route):
    if route != "few rows":
        patch.setattr(build, "FEW", {})
    if route in ("few rows", "chain"):
        return
    patch.setattr(rounds, "CHAIN_ROWS", 6)
    patch.setattr(build, "PRIM_ROWS", 6)
    patch.setattr(rounds, "WINDOW", 12)
    patch.setattr(rounds, "_WINDOW_BELOW", 9 if route == "windows" else 0)
    patch.setattr(lists, "_LENGTHS", (3, 3))
    patch.setattr(members, "_LENGTH", 3)
    patch.setattr(large, "LEAST_SIZE", 6)
    prune_early(patch)
    patch.setattr(neighbours, "_PRUNE_FROM", 1)
    patch.setattr(candidates, "_PROBE", 1)
    if route != "matrix":
        patch.setattr(build, "SEARCH_FROM", 0)
    if route in ("search to the end", "windows"):
        patch.setattr(members.MemberStore, "wants_matrix", lambda *_: False)

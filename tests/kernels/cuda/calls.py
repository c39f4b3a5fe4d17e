"""One call of each kind that makes the kernels compile differently. Values do not matter here."""

import numpy as np

from gpuclust.formulas import bits
from gpuclust.formulas.linkages import LINKAGES
from gpuclust.formulas.metrics import EUCLIDEAN, NAMES, SQEUCLIDEAN, between_boxes, find_metric
from gpuclust.formulas.places import HAVERSINE
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda.settings import SCREENS
from gpuclust.kernels.records import Frontier, Groups, Points, StoredMatrix


def calls(xp):
    """By label, a kernel's name and arguments."""

    def rows(d=9, dtype="float64", *shape):
        return xp.ones((*(shape or (6,)), d), dtype)

    def frame(d):
        return Frame(xp.zeros(d), 0.5)

    ones, numbers, labels = xp.ones(6), xp.arange(6), xp.zeros((1, 6), "int32")
    listed, square, closest = labels.T, xp.ones((1, 6, 6)), xp.zeros((6, 256))
    groups = Groups(numbers, ones, numbers, xp.ones(6, "int64"))
    matrix = StoredMatrix(xp.ones((6, 6)), xp.ones(6), xp.ones((6, 5)), numbers)
    frontier, line = (
        Frontier(labels.T - 1, square[0, :, :1].copy(), labels[0].copy(), ones),
        xp.arange(2000.0),
    )
    ordered = Points(line[:, None], line.astype("int32"), 0 * line, 1 + 0 * line)
    ward, single, grid = LINKAGES["ward"], rows(9, "float32", 1, 6), xp.ones((2, 9))

    def points(d):
        return (Points(rows(d), labels[0], ones, ones),) * 2

    found = {
        "pack": (rows(64, "float16"), frame(64)),
        "seed_costs": (rows(9, "float32"), ones, rows(9, "float64", 1, 2), closest[:1]),
        "add_seeds": (rows(9, "float16"), ones, rows(), closest),
        "draw_rows": (closest, ones, xp.ones((6, 1)), xp.zeros((6, 2))),
        "divide_sums": (xp.ones((1, 2, 2, 3)), xp.ones((1, 2, 1, 1), "int64"), np.dtype("float32")),
        "cheapest_edges": (frontier, labels[0], 1),
        "column_statistics": (rows(40, "float32"),),
        "move_rows first": (rows(9, "float16"), None, None, labels, 2, grid),
        "move_rows weighted": (rows(40), ones, labels, labels, 2, xp.ones((2, 40))),
        "scatter": (rows(3, "float32"), ones, labels, rows(3, "float64", 1, 2)),
        "fill float32": (single, single, EUCLIDEAN, square.astype("float32")),
        "fill float64": (rows()[None], rows()[None], EUCLIDEAN, square),
        "fill cityblock": (single, single, find_metric("l1", {}), square.astype("float32")),
        "fill_condensed": (rows()[None], find_metric("cosine", {}), xp.ones((1, 15))),
        "best_columns boxes": (*points(4), between_boxes(SQEUCLIDEAN), 33),
        "best_columns exact": (Points(rows()), Points(rows()), find_metric("hamming", {}), 3),
        "best_nearby": (ordered.take(numbers), numbers, ordered, SQEUCLIDEAN, 8),
        "pairs_up_to": (rows(), rows(), EUCLIDEAN, 1.0, 36),
        "best_columns screen": (*points(32), SQEUCLIDEAN, 16, frame(32)),
        "best_columns wide screen": (*points(130), SQEUCLIDEAN, 32, frame(130)),
        "best_columns 64 screen": (*points(64), SQEUCLIDEAN, 18, frame(64)),
        "group_fill": (rows(), EUCLIDEAN, LINKAGES["average"], groups, groups),
        "group_pairs": (rows(), EUCLIDEAN, LINKAGES["complete"], groups, numbers, listed),
        "expand": (xp.ones(15), square[0]),
        "row_minima": (matrix, ward, numbers, labels[0]),
        "merge_rows": (matrix, ward, numbers[:2], numbers[2:4], ones[:2]),
        "submatrix": (matrix, ward, numbers),
    }
    for d, dtype in [(3, "float64"), (64, "float16"), (96, "float32"), (200, "float32")]:
        for k in SCREENS:
            found[f"nearest_centre {d} {k}"] = rows(d, dtype), rows(d, "float64", 1, k), frame(d)
    words = rows(9, "uint64")
    found["fill bits"] = words[None], words[None], bits.JACCARD, square
    found["best_columns bits"] = Points(words), Points(words), bits.HAMMING, 3
    found["fill haversine"] = rows(6)[None], rows(6)[None], HAVERSINE, square
    found["best_columns haversine"] = Points(rows(6)), Points(rows(6)), HAVERSINE, 3
    for name in NAMES:
        metric = find_metric(name, {"p": 2.5} if name == "minkowski" else {})
        found[f"pairs {name}"] = rows(6), rows(6), metric, numbers, listed
    return {label: (label.split()[0], args) for label, args in found.items()}

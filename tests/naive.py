"""Slow, obvious references. They share no code with the package."""

import math

import numpy as np
from scipy.spatial import distance


def squared(X, Y):
    """The deciding values: float64 squared differences, summed in column order."""
    X, Y = np.asarray(X, "float64"), np.asarray(Y, "float64")
    total = np.zeros((len(X), len(Y)))
    for j in range(X.shape[1]):
        total += (X[:, j, None] - Y[:, j]) ** 2
    return total


def labels(X, centres):
    return squared(X, centres).argmin(axis=1)


def mean(X, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    return np.array([math.fsum(c * weights) / math.fsum(weights) for c in X.astype("float64").T])


def lloyd(X, centres, iterations=300):
    """Textbook Lloyd, for inputs on which no cluster empties."""
    for _ in range(iterations):
        old = labels(X, centres)
        centres = np.array([mean(X[old == c]) for c in range(len(centres))]).astype(X.dtype)
        if (labels(X, centres) == old).all():
            break
    return centres, labels(X, centres)


WITH_GAPS = ("nan_euclidean", "nan_correlation", "gower")


def _with_gaps(x, y, metric, ranges):
    shared = ~np.isnan(x + y)
    if metric == "gower":
        return (abs(x - y) / np.where(ranges > 0, ranges, 1))[shared].mean()
    if metric == "nan_euclidean":
        return math.sqrt(((x - y)[shared] ** 2).mean() * len(x))
    return distances([x[shared]], [y[shared]], "correlation")[0, 0]


def _angles(X, Y):
    """Between places, by the angle between their unit vectors in extended precision."""
    lat, lon = np.vstack([X, Y]).astype(np.longdouble).T
    units = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    x, y = units[: len(X), None], units[len(X) :]
    apart, together = (np.sqrt((v * v).sum(axis=2)) for v in (x - y, x + y))
    return (2 * np.arctan2(apart, together)).astype("float64")


def distances(X, Y, metric, **options):
    X, Y = np.asarray(X, "float64"), np.asarray(Y, "float64")
    if metric == "haversine":
        return _angles(X, Y)
    if metric in WITH_GAPS:
        ranges = np.fmax.reduce([*X, *Y]) - np.fmin.reduce([*X, *Y])
        return np.array([[_with_gaps(x, y, metric, ranges) for y in Y] for x in X])
    if metric not in ("cosine", "correlation"):
        return distance.cdist(X, Y, metric, **options)
    X, Y = X.astype(np.longdouble), Y.astype(np.longdouble)
    if metric == "correlation":
        X, Y = (A - A[:, :1] for A in (X, Y))
        X, Y = (A - A.mean(axis=1, keepdims=True) for A in (X, Y))
    X, Y = (A / np.sqrt((A * A).sum(axis=1, keepdims=True)) for A in (X, Y))
    return (((X[:, None] - Y) ** 2).sum(axis=2) / 2).astype("float64")


def _linkage_distance(method, X, D, weights, a, b):
    if method == "ward":
        wa, wb, near = weights[a].sum(), weights[b].sum(), X[a[0]]
        gap = weights[a] @ (X[a] - near) / wa - weights[b] @ (X[b] - near) / wb
        return math.sqrt(2 * wa * wb / (wa + wb) * (gap @ gap))
    block = D[np.ix_(a, b)]
    if method == "average":
        return weights[a] @ block @ weights[b] / (weights[a].sum() * weights[b].sum())
    return block.min() if method == "single" else block.max()


def check_tree(Z, X, method, metric="euclidean", weights=None, **options):
    """Replay the merges: each must join mutually nearest clusters, at the stated height."""
    X, n = np.asarray(X, "float64"), len(X)
    weights = np.ones(n) if weights is None else np.asarray(weights, "float64")
    D = distances(X, X, metric, **options)
    between = np.full((2 * n - 1, 2 * n - 1), np.inf)
    pair_weights = 2 * np.outer(weights, weights) / np.add.outer(weights, weights)
    between[:n, :n] = D * np.sqrt(pair_weights) if method == "ward" else D
    np.fill_diagonal(between, np.inf)
    members = {i: [i] for i in range(n)}
    assert Z.shape == (n - 1, 4)
    assert (np.diff(Z[:, 2]) >= 0).all()
    for t, (a, b, height, size) in enumerate(Z):
        a, b = int(a), int(b)
        slack = 2e-12 * height + (metric in ("cosine", "correlation")) * 4e-15 * (
            height**0.5 + 1e-15
        )
        assert abs(between[a, b] - height) <= slack, f"merge {t} has the wrong height"
        assert height <= min(between[a].min(), between[b].min()) + slack, (
            f"merge {t} is not nearest"
        )
        merged = members.pop(a) + members.pop(b)
        assert len(merged) == size
        between[[a, b]] = between[:, [a, b]] = np.inf
        for c, rows in members.items():
            value = _linkage_distance(method, X, D, weights, merged, rows)
            between[n + t, c] = between[c, n + t] = value
        members[n + t] = merged


def objectives_after_swaps(D, medoids, weights):
    """(k, n): the weighted sum of distances if each medoid gave its place to each row."""
    others = [np.delete(medoids, place) for place in range(len(medoids))]
    to_others = [D[:, kept].min(axis=1, initial=np.inf) for kept in others]
    return np.array([weights @ np.minimum(D, nearest[:, None]) for nearest in to_others])

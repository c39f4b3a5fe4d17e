"""The default fit on large tables in which a few rows hold much of the cost.

An even sample of such a table misses what matters. On each, the median objective of ten seeds must
be no worse than that of scikit-learn's default fit, and no seed over 1.05 times that median.

The sample's rules were chosen while looking at the `SEEN` tables. The `HELD_OUT` ones were only run
afterwards, and `--seed` draws new rows and new seeds for all.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from benchmarks.case import Case, Timer
from benchmarks.suites import Options
from benchmarks.suites import kmeans_peers as peers

_SEEDS = 10
_EQUAL = 1 + 1e-9  # objectives of the same clusters differ by less
_WORST = 1.05


class Family(NamedTuple):
    rows: Callable[[Generator, int], Any]  # makes this many, dense or sparse
    n: int
    k: int


def _one_hot(categories: np.ndarray, width: int) -> sparse.csr_matrix:
    n = len(categories)
    return sparse.csr_matrix((np.ones(n), categories % width, np.arange(n + 1)), (n, width))


def _far_groups(random: Generator, n: int, d: int, groups: int, most: int, far: float) -> Any:
    """A Gaussian cloud, of which a few small groups have been moved far away."""
    X = random.normal(size=(n, d))
    for _ in range(groups):
        X[random.integers(n, size=random.integers(1, most + 1))] += far * random.normal(size=d)
    return X


def _repeated(random: Generator, n: int, d: int, exponent: float) -> np.ndarray:
    """Copies of 2,000 rows, of which a few are common and most are rare."""
    return random.normal(size=(2000, d))[random.zipf(exponent, n) % 2000]


def _tiers(random: Generator, n: int) -> np.ndarray:
    """Outliers at several scales, of which the largest hide the cost of the others."""
    X = random.normal(size=(n, 4))
    X[random.integers(n, size=24)] *= 10.0 ** random.integers(2, 8, size=(24, 1))
    return X


def _mostly_zero(random: Generator, n: int, d: int, share: float) -> np.ndarray:
    return (random.random((n, d)) < share) * random.lognormal(sigma=1.5, size=(n, d))


def _flags(random: Generator, n: int, d: int, commonest: float, power: float) -> np.ndarray:
    return (random.random((n, d)) < commonest / np.arange(1, d + 1) ** power).astype("float64")


def _two_categories(random: Generator, n: int) -> np.ndarray:
    columns = [_one_hot(random.geometric(0.5, n), 12), _one_hot(random.zipf(2.5, n), 15)]
    return sparse.hstack(columns).toarray()


def _words(random: Generator, n: int) -> sparse.csr_matrix:
    """Counts of three words from 2,000."""
    return sum(_one_hot(random.zipf(1.6, n), 2000) for _ in range(3))


SEEN = {
    "rare counts": Family(lambda r, n: r.poisson(0.02, (n, 6)).astype("float64"), 200_000, 30),
    "small far groups": Family(partial(_far_groups, d=5, groups=12, most=6, far=150), 150_000, 16),
    "one-hot": Family(lambda r, n: _one_hot(r.zipf(2, n), 60).toarray(), 60_000, 30),
    "flags": Family(partial(_flags, d=25, commonest=0.03, power=1), 80_000, 35),
    "log-normal": Family(lambda r, n: r.lognormal(sigma=2, size=(n, 4)), 100_000, 20),
    "cauchy": Family(lambda r, n: r.standard_cauchy((n, 10)), 60_000, 120),
    "sparse one-hot": Family(lambda r, n: _one_hot(r.zipf(1.3, n), 1000), 50_000, 20),
    "wide far groups": Family(partial(_far_groups, d=40, groups=90, most=3, far=20), 40_000, 100),
}
HELD_OUT = {
    "rarer counts": Family(lambda r, n: r.poisson(0.004, (n, 10)).astype("float32"), 300_000, 45),
    "overdispersed counts": Family(
        lambda r, n: r.negative_binomial(0.05, 0.1, (n, 4)).astype("float64"), 120_000, 12
    ),
    "repeated rows": Family(partial(_repeated, d=8, exponent=2.5), 200_000, 60),
    "lone outliers": Family(partial(_far_groups, d=2, groups=3, most=1, far=200), 100_000, 5),
    "tiers of outliers": Family(_tiers, 100_000, 32),
    "two categories": Family(_two_categories, 80_000, 40),
    "even flags": Family(partial(_flags, d=40, commonest=0.002, power=0), 80_000, 50),
    "mostly zero": Family(partial(_mostly_zero, d=8, share=0.01), 150_000, 25),
    "pareto": Family(lambda r, n: r.pareto(1.2, (n, 3)), 200_000, 10),
    "student": Family(lambda r, n: r.standard_t(3, (n, 6)).astype("float32"), 60_000, 40),
    "many far rows": Family(partial(_far_groups, d=12, groups=280, most=1, far=60), 60_000, 300),
    "wide student": Family(lambda r, n: r.standard_t(2, (n, 64)).astype("float32"), 30_000, 150),
    "wide counts": Family(lambda r, n: r.poisson(0.002, (n, 120)).astype("float32"), 40_000, 110),
    "faint groups": Family(partial(_far_groups, d=20, groups=8, most=40, far=4), 150_000, 10),
    "sparse words": Family(_words, 40_000, 25),
}
FAMILIES = SEEN | HELD_OUT


class Table(NamedTuple):
    X: Any
    k: int
    seeds: range


def table_of(name: str, options: Options) -> Table:
    family = FAMILIES[name]
    random = np.random.default_rng([options.seed, *name.encode()])
    seeds = range(_SEEDS * options.seed, _SEEDS * (options.seed + 1))
    return Table(family.rows(random, options.rows(family.n)), options.clusters(family.k), seeds)


def fit_each_seed(module: str, table: Table) -> list[np.ndarray]:
    estimator = import_module(module).KMeans
    return [estimator(table.k, random_state=s).fit(table.X).cluster_centers_ for s in table.seeds]


def _objective(X: Any, centres: np.ndarray) -> float:
    if not sparse.issparse(X):
        return peers.objective(X, centres)
    scores = (centres**2).sum(axis=1) - 2 * (X @ centres.T)
    return float(scores.min(axis=1).sum() + X.power(2).sum())


def score(table: Table, found: list[np.ndarray]) -> dict[str, float]:
    objectives = [_objective(table.X, centres) for centres in found]
    return {"median": float(np.median(objectives)), "worst": max(objectives)}


def _is_as_good(ours: dict[str, float], theirs: dict[str, float]) -> bool:
    median = theirs["median"]
    return ours["median"] <= _EQUAL * median and ours["worst"] <= _WORST * median


def cases(options: Options) -> list[Case]:
    def case(name: str, families: dict[str, Family]) -> Case:
        return Case(
            f"{_SEEDS} default fits, {name}",
            make=partial(table_of, options=options),
            ours=partial(fit_each_seed, peers.OURS),
            peers={"scikit-learn": partial(fit_each_seed, peers.SKLEARN)},
            score=score,
            agree=_is_as_good,
            inputs=list(families),
            timer=Timer(budget=0, long=0),
        )

    return [case("seen", SEEN), case("held out", HELD_OUT)]

"""Plain Lloyd iterations from the same seeds, and restarts."""

from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.case import Case, close, thousands
from benchmarks.suites import Options
from benchmarks.suites import kmeans_peers as peers
from benchmarks.suites.kmeans_peers import INTEL, OURS, SKLEARN
from gpuclust.bench.families import generate

_ITERATIONS = 20


def _agree(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Float32 peers drift from the exact iterates, and superkmeans starts from other seeds."""
    tolerance = 0.1 if "seeds" in theirs else 0.02
    return close(ours["objective"], theirs["objective"], tolerance)


def iterations(n: int, d: int, dtype: str, k: int, target: float | None = None) -> Case:
    return Case(
        f"{_ITERATIONS} iterations, {thousands(n)} x {d} {dtype}, k={k}",
        make=lambda family: generate(family, n, d, dtype, groups=k),
        ours=lambda X: peers.lloyd(OURS, X, X[:k], _ITERATIONS),
        peers={
            "scikit-learn": lambda X: peers.lloyd(SKLEARN, X, X[:k], _ITERATIONS),
            "scikit-learn, elkan": lambda X: peers.lloyd(SKLEARN, X, X[:k], _ITERATIONS, "elkan"),
            "scikit-learn-intelex": lambda X: peers.lloyd(INTEL, X, X[:k], _ITERATIONS),
            **peers.with_each_blas(lambda blas, X: peers.faiss_lloyd(X, X[:k], _ITERATIONS, blas)),
            "superkmeans": lambda X: peers.superkmeans(X, k, _ITERATIONS),
        },
        score=peers.score,
        agree=_agree,
        target=target,
    )


def _beside_exact_peers(case: Case, family: str) -> Case:
    exact = {name: call for name, call in case.peers.items() if name != "superkmeans"}
    return replace(case, name=f"{case.name}, exact peers", peers=exact, inputs=[family])


def _many_centres_in_each_blob(n: int, d: int, k: int) -> Case:
    """Ten far-apart blobs. Beside their size, the gaps between a blob's centres are tiny, so a
    screen in low precision leaves most rows in doubt."""
    case = _beside_exact_peers(iterations(n, d, "float32", k), "separated")
    return replace(case, make=lambda family: generate(family, n, d, "float32", groups=10))


def restarts(n: int) -> Case:
    fit = partial(peers.fit, k=8, n_init=32, tol=1e-4, algorithm="lloyd", random_state=0)
    return Case(
        f"32 restarts, {thousands(n)} x 12, k=8",
        make=lambda family: generate(family, n, 12, groups=8),
        ours=partial(fit, OURS),
        peers={"scikit-learn-intelex": partial(fit, INTEL), "scikit-learn": partial(fit, SKLEARN)},
        score=peers.score,
        agree=_agree,
        target=4,
    )


def cases(options: Options) -> list[Case]:
    rows = options.rows
    clusters = options.clusters
    many = clusters(1024)
    return [
        iterations(rows(1_000_000), 8, "float64", 16, target=4),
        iterations(rows(1_000_000), 3, "float32", 64, target=4),
        iterations(rows(200_000), 32, "float32", clusters(100), target=2.5),
        iterations(rows(100_000), 128, "float32", many, target=1.1),
        _beside_exact_peers(
            iterations(rows(100_000), 128, "float32", many, target=2), "embeddings"
        ),
        _beside_exact_peers(iterations(rows(40_000), 768, "float32", many, target=2), "embeddings"),
        _many_centres_in_each_blob(rows(20_000), 768, clusters(256)),
        restarts(rows(20_000)),
    ]

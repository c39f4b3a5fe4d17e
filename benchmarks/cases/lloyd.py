from functools import partial
from typing import Any

from benchmarks import kmeans_peers as peers
from benchmarks.case import Case, close
from gpuclust.bench.families import FAMILIES, generate


def _agree(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Float32 peers drift from the exact iterates, and superkmeans starts elsewhere."""
    return close(ours["objective"], theirs["objective"], 0.1 if "seeds" in theirs else 0.02)


def _lloyd(n: int, d: int, dtype: str, k: int, target: float, exact_only: bool = False) -> Case:
    def call(module: str, algorithm: str = "lloyd") -> Any:
        options = {"n_init": 1, "max_iter": 20, "tol": 0, "algorithm": algorithm}
        return lambda X: peers.estimator(module, X, k, init=X[:k], **options)

    others = {
        "scikit-learn": call("sklearn.cluster"),
        "scikit-learn, elkan": call("sklearn.cluster", "elkan"),
        "scikit-learn-intelex": call("sklearnex.cluster"),
        "faiss, SkylakeX BLAS": lambda X: peers.faiss_lloyd(X, X[:k], 20, "SkylakeX"),
        "faiss": lambda X: peers.faiss_lloyd(X, X[:k], 20, None),
    }
    if not exact_only:
        others["superkmeans"] = lambda X: peers.superkmeans(X, k, 20)
    return Case(
        f"20 iterations, {n // 1000:,}k x {d} {dtype}, k={k}"
        + (", exact peers" if exact_only else ""),
        lambda family: generate(family, n, d, dtype, groups=k),
        call("gpuclust"),
        peers.score,
        others,
        _agree,
        target,
        ["embeddings"] if exact_only else FAMILIES,
    )


def _restarts(module: str) -> Any:
    return partial(
        peers.estimator, module, k=8, n_init=32, tol=1e-4, algorithm="lloyd", random_state=0
    )


CASES = [
    _lloyd(1_000_000, 8, "float64", 16, 4),
    _lloyd(1_000_000, 3, "float32", 64, 4),
    _lloyd(200_000, 32, "float32", 100, 2.5),
    _lloyd(100_000, 128, "float32", 1024, 1.1),
    _lloyd(100_000, 128, "float32", 1024, 2, exact_only=True),
    _lloyd(40_000, 768, "float32", 1024, 2, exact_only=True),
    Case(
        "32 restarts, 20k x 12, k=8",
        lambda family: generate(family, 20_000, 12, groups=8),
        _restarts("gpuclust"),
        peers.score,
        {
            "scikit-learn-intelex": _restarts("sklearnex.cluster"),
            "scikit-learn": _restarts("sklearn.cluster"),
        },
        _agree,
        4,
    ),
]

"""Run SciPy's and scikit-learn's installed tests, with gpuclust behind the names that it shares.

Usage: `python -m tests.stress.upstream`. Extra arguments go to pytest. Every failure must be one
of the documented differences in `differences.py`.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Generator
from importlib import import_module

import pytest
from scipy._lib._array_api import xp_capabilities_table

import gpuclust
from tests.stress.differences import DIFFERENCES

_SHARED_NAMES = (
    "cdist",
    "pdist",
    "pairwise_distances",
    "linkage",
    "cut_tree",
    "optimal_leaf_ordering",
    "silhouette_score",
    "silhouette_samples",
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "KMeans",
    "MiniBatchKMeans",
    "kmeans_plusplus",
    "AgglomerativeClustering",
)
_MODULES_WITH_THOSE_NAMES = (
    "scipy.spatial.distance",
    "scipy.cluster.hierarchy",
    "sklearn.cluster",
    "sklearn.metrics.pairwise",
    "sklearn.metrics.cluster",
    "sklearn.metrics",
)
_SUITES = (
    "scipy.spatial.tests.test_distance",
    "scipy.cluster.tests.test_hierarchy",
    "sklearn.cluster.tests.test_k_means",
    "sklearn.cluster.tests.test_hierarchical",
    "sklearn.metrics.tests.test_pairwise",
    "sklearn.metrics.cluster.tests.test_unsupervised",
)


class SwapNames:
    """A pytest plugin that puts gpuclust under test, and records the outcomes.

    The names are swapped only while the tests are imported. So the tests keep gpuclust's
    functions, while gpuclust itself still finds SciPy's own when it hands work over.
    """

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}
        self.passed = 0

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        ours = {name: getattr(gpuclust, name) for name in _SHARED_NAMES}
        with pytest.MonkeyPatch.context() as patch:
            for module in map(import_module, _MODULES_WITH_THOSE_NAMES):
                for name in ours.keys() & vars(module).keys():
                    # SciPy's tests look up which array libraries each function supports.
                    capabilities = xp_capabilities_table.get(getattr(module, name))
                    if capabilities is not None:
                        xp_capabilities_table[ours[name]] = capabilities
                    patch.setattr(module, name, ours[name])
            return (yield)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.passed and report.when == "call":
            self.passed += 1
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            message = str(crash.message if crash else report.longrepr)
            test = report.nodeid.partition("::")[2]
            self.failures[test] = " ".join(message.split())


def explanation(test: str, message: str) -> str | None:
    """The documented difference that accounts for a failure, if there is one."""
    for difference, patterns in DIFFERENCES.items():
        if any(re.search(pattern, f"{test} {message}") for pattern in patterns):
            return difference
    return None


def main() -> int:
    plugin = SwapNames()
    quiet = ["-qq", "--tb=line", "--no-summary", "-p", "no:cacheprovider", "-c", os.devnull]
    pytest.main([*quiet, "--pyargs", *_SUITES, *sys.argv[1:]], plugins=[plugin])

    explained = Counter[str]()
    unexplained = 0
    for test, message in plugin.failures.items():
        difference = explanation(test, message)
        if difference is None:
            unexplained += 1
            print(f"UNEXPLAINED {test}: {message[:200]}")
        else:
            explained[difference] += 1
    for difference, count in explained.most_common():
        print(f"{count:5} {difference}")
    print(
        f"{plugin.passed} passed, {explained.total()} documented differences, {unexplained} failed"
    )
    return 1 if unexplained or not plugin.passed else 0


if __name__ == "__main__":
    sys.exit(main())

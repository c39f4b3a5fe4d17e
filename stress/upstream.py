"""Run SciPy's and scikit-learn's installed tests, with gpuclust behind the names that it shares.

Every failure must match a line of `differences.py`. Extra arguments go to pytest.
"""

import os
import re
import sys
from collections import Counter
from importlib import import_module
from typing import Any

import pytest
from scipy._lib._array_api import xp_capabilities_table as capabilities

import gpuclust
from stress.differences import DIFFERENCES

_SCORES = (
    "silhouette_score",
    "silhouette_samples",
    "calinski_harabasz_score",
    "davies_bouldin_score",
)
_NAMES: tuple[str, ...] = ("cdist", "pdist", "pairwise_distances", "linkage", "cut_tree", *_SCORES)
_NAMES += ("KMeans", "MiniBatchKMeans", "kmeans_plusplus", "AgglomerativeClustering")
_SUITES = (
    "scipy.spatial.tests.test_distance",
    "scipy.cluster.tests.test_hierarchy",
    "sklearn.cluster.tests.test_k_means",
    "sklearn.cluster.tests.test_hierarchical",
    "sklearn.metrics.tests.test_pairwise",
    "sklearn.metrics.cluster.tests.test_unsupervised",
)
_HOMES = ("scipy.spatial.distance", "scipy.cluster.hierarchy", "sklearn.cluster")
_HOMES += ("sklearn.metrics.pairwise", "sklearn.metrics.cluster", "sklearn.metrics")


class _Swap:
    """Swaps the names while the tests are imported, so that gpuclust still finds SciPy's own."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}
        self.passed = 0

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Any:
        names = {name: getattr(gpuclust, name) for name in _NAMES}
        with pytest.MonkeyPatch.context() as patch:
            for home in map(import_module, _HOMES):
                for name in names.keys() & vars(home).keys():
                    if (marks := capabilities.get(getattr(home, name))) is not None:
                        capabilities[names[name]] = marks  # SciPy's tests look these up
                    patch.setattr(home, name, names[name])
            return (yield)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.passed += report.passed and report.when == "call"
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            message = " ".join(str(crash.message if crash else report.longrepr).split())
            self.failures[report.nodeid.partition("::")[2]] = message


def main() -> int:
    swap, explained, unexplained = _Swap(), Counter[str](), 0
    quiet = ["-qq", "--tb=line", "--no-summary", "-p", "no:cacheprovider", "-c", os.devnull]
    pytest.main([*quiet, "--pyargs", *_SUITES, *sys.argv[1:]], plugins=[swap])
    for test, message in swap.failures.items():
        found = [
            why for why, pattern in DIFFERENCES.items() if re.search(pattern, f"{test} {message}")
        ]
        explained.update(found[:1])
        if not found:
            unexplained += 1
            print(f"UNEXPLAINED {test}: {message[:200]}")
    for why, count in explained.most_common():
        print(f"{count:5} {why}")
    print(f"{swap.passed} passed, {explained.total()} documented differences, {unexplained} failed")
    return int(unexplained > 0 or swap.passed == 0)


if __name__ == "__main__":
    sys.exit(main())

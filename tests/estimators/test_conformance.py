import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpuclust


def failed_by_scikit_learn_too(estimator):
    reason = "weights and repeated rows draw different seeds"
    if hasattr(estimator, "n_init"):
        return {
            f"check_sample_weight_equivalence_on_{kind}_data": reason
            for kind in ("dense", "sparse")
        }
    return {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [gpuclust.KMeans(), gpuclust.MiniBatchKMeans(), gpuclust.AgglomerativeClustering()],
    expected_failed_checks=failed_by_scikit_learn_too,
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)

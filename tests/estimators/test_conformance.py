import warnings

import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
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


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "AgglomerativeClustering"])
def test_a_failed_refit_leaves_the_model_as_it_was(rng, name):
    model = getattr(gpuclust, name)(3).fit(rng.normal(size=(20, 4)))
    before = dict(vars(model))
    with pytest.raises(ValueError, match="Too few rows"):
        model.fit(rng.normal(size=(2, 9)))
    assert vars(model).keys() == before.keys()
    assert all(value is before[key] for key, value in vars(model).items())


def test_centres_of_another_width_are_refused(rng):
    model = gpuclust.KMeans(2, metric="cosine")
    model.cluster_centers_ = rng.normal(size=(2, 40))
    with pytest.raises(ValueError, match="3 columns, but the centres have 40"):
        model.predict(rng.normal(size=(5, 3)))


@pytest.mark.parametrize(
    ("model", "category"),
    [
        (gpuclust.KMeans(3), ConvergenceWarning),
        (gpuclust.KMeans(2, init=[[0], [1]], n_init=2), RuntimeWarning),
        (gpuclust.MiniBatchKMeans(2, init=[[0], [1]], n_init=2), RuntimeWarning),
    ],
)
def test_a_warning_points_at_the_call_and_as_an_error_leaves_no_fit(model, category):
    X = [[0], [0], [1]]
    with warnings.catch_warnings():
        warnings.simplefilter("error", category)
        with pytest.raises(category):
            model.fit(X)
    assert not hasattr(model, "n_features_in_")
    with pytest.warns(category) as caught:
        clone(model).fit(X)
    assert [warning.filename for warning in caught] == [__file__]

"""The files in `models/` were saved earlier, from generated data. Never save them again."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.backend.arrays import to_host

MODELS = Path(__file__).parent / "models"
ADDED = ["segment", "segment_name", "segment_clarity"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["customers", "transactions"])
def test_a_saved_segmentation_keeps_its_answers(name):
    found = gpuclust.load_model(MODELS / f"v1-{name}.json").predict(MODELS / f"v1-{name}-new.csv")
    expected = pl.read_csv(MODELS / f"v1-{name}-assigned.csv")
    assert found.select(ADDED).rows() == expected.select(ADDED).rows()


def test_a_saved_kmeans_keeps_its_answers():
    model = gpuclust.load_model(MODELS / "v1-kmeans.json")
    assert model.cluster_centers_.tobytes() == np.float32([[1, 0.1], [11, 0.1]]).tobytes()
    assert_array_equal(model.predict(pd.DataFrame({"x": [5.9, 6.1], "y": [0, 0]})), [0, 1])
    assert (model.inertia_, model.betweenss_, model.totss_) == (4, 150, 154)


def test_a_saved_scaled_kmeans_keeps_its_answers():
    """Its centres are (1, 100) and (11, 300). Unscaled, y alone would decide."""
    model = gpuclust.load_model(MODELS / "v2-kmeans-scaled.json")
    labels = model.predict(pd.DataFrame({"x": [1, 11, 2, 10], "y": [100, 300, 220, 180]}))
    assert labels[0] == labels[2] != labels[1] == labels[3]


def test_saved_medoids_keep_their_answers():
    """They are (22, Ayr, true) and (64, Ely, true), and the ages spanned 44 years."""
    model = gpuclust.load_model(MODELS / "v2-kmedoids.json")
    rows = pl.DataFrame({"age": [33.0, None], "town": ["Rye", "Ely"], "car": [True, False]})
    expected = np.array([[(11 / 44 + 1) / 3, (31 / 44 + 1) / 3], [1, 1 / 2]])
    assert model.transform(rows) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_kmeans_comes_back_bit_for_bit(engine, tmp_path, rng, dtype):
    X = engine.asarray((rng.normal(size=(50, 3)) * [1e-9, 1, 1e9]).astype(dtype))
    fitted = gpuclust.KMeans(np.int64(4), init=X[:4], tol=1e-9).fit(X)
    fitted.save(tmp_path / "model.json")
    loaded = gpuclust.load_model(tmp_path / "model.json")
    assert loaded.cluster_centers_.dtype == dtype
    for name in ("cluster_centers_", "withinss_", "cluster_sizes_", "init"):
        assert_array_equal(getattr(loaded, name), to_host(getattr(fitted, name)))
    for name in ("inertia_", "n_iter_", "converged_", "tol", "n_clusters"):
        assert getattr(loaded, name) == getattr(fitted, name)
    assert_array_equal(to_host(loaded.predict(X)), to_host(fitted.labels_))


@pytest.mark.parametrize(
    ("estimator", "options"), [("KMeans", {"metric": "cosine"}), ("MiniBatchKMeans", {})]
)
def test_other_estimators_and_metrics_predict_as_before(tmp_path, rng, estimator, options):
    X = rng.normal(size=(60, 3)) + 1
    fitted = getattr(gpuclust, estimator)(3, random_state=0, **options).fit(X)
    fitted.save(tmp_path / "model.json")
    loaded = gpuclust.load_model(tmp_path / "model.json")
    assert (type(loaded), loaded.get_params()) == (type(fitted), fitted.get_params())
    assert_array_equal(loaded.predict(X), fitted.predict(X))


def test_partial_fit_goes_on_after_loading(tmp_path, rng):
    first, second = rng.normal(size=(2, 60, 3))
    fitted = gpuclust.MiniBatchKMeans(3, random_state=0).partial_fit(first)
    fitted.save(tmp_path / "model.json")
    loaded = gpuclust.load_model(tmp_path / "model.json").partial_fit(second)
    assert_array_equal(loaded.cluster_centers_, fitted.partial_fit(second).cluster_centers_)


def test_python_objects_are_left_out_with_a_warning(tmp_path):
    fitted = gpuclust.KMeans(1, random_state=np.random.RandomState(0)).fit([[0], [2]])
    with pytest.warns(UserWarning, match="random_state is not saved"):
        fitted.save(tmp_path / "model.json")
    assert gpuclust.load_model(tmp_path / "model.json").random_state is None


def test_kmeans_is_saved_and_loaded_without_polars(tmp_path):
    code = (
        "import sys; sys.modules['polars'] = None; import gpuclust;"
        "gpuclust.load_model(sys.argv[1]).save(sys.argv[2])"
    )
    paths = MODELS / "v1-kmeans.json", tmp_path / "again.json"
    subprocess.run([sys.executable, "-c", code, *paths], check=True)
    first, second = (json.loads(path.read_text()) for path in paths)
    assert first["centres"] == second["centres"]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda model: model.update(format="other"), "not a gpuclust model"),
        (lambda model: model.update(version=3), "Upgrade gpuclust"),
        (lambda model: model.update(kind="other"), "damaged.*kind"),
        (lambda model: model.update(far=float("nan")), "damaged at far"),
        (lambda model: model["segments"][1].update(name=""), r"damaged at segments\.1\.name"),
        (lambda model: model["segments"][0]["centre"].pop(), "coordinates"),
        (lambda model: model["features"][0].update(spread=0), "spread"),
        (lambda model: model["date_orders"].update(joined="ydm"), "date_orders"),
    ],
)
def test_a_damaged_model_names_the_fault(tmp_path, edit, cause):
    model = json.loads((MODELS / "v1-customers.json").read_text())
    edit(model)
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(ValueError, match=cause):
        gpuclust.load_model(tmp_path / "model.json")


def test_a_file_that_is_not_json_is_refused():
    with pytest.raises(ValueError, match="not valid JSON"):
        gpuclust.load_model(MODELS / "v1-customers-new.csv")

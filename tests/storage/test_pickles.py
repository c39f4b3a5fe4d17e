"""`models/v1-results.pickle` holds what version 0.1.0 made of X. Never save it again."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

import gpuclust

X = pd.DataFrame({"x": [0.0, 1, 2, 10, 11, 12], "y": [0.0, 1, 0, 1, 0, 1]})


@pytest.fixture
def released():
    return pickle.loads((Path(__file__).parent / "models/v1-results.pickle").read_bytes())


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans"])
def test_a_pickled_kmeans_predicts_and_saves(released, name, tmp_path):
    model = released[name]
    assert type(model) is getattr(gpuclust, name)
    assert model.predict(X).tolist() == model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert model.score(X) == pytest.approx(-16 / 3)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[["y", "x"]])
    model.save(tmp_path / "model.json")
    assert gpuclust.load_model(tmp_path / "model.json").totss_ == 155.5


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "AgglomerativeClustering"])
def test_a_new_fit_has_the_attributes_of_a_pickled_one(released, name):
    old = released[name]
    new = type(old)(**old.get_params())
    new = new.partial_fit(X) if name == "MiniBatchKMeans" else new.fit(X)
    assert {key: type(value) for key, value in vars(new).items()} == {
        key: type(value) for key, value in vars(old).items()
    }


def test_pickled_mini_batches_go_on(released):
    model = released["MiniBatchKMeans"].partial_fit(pd.DataFrame({"x": [5.0], "y": [3.0]}))
    assert model.cluster_centers_[0] == pytest.approx([2, 1])
    assert model.n_steps_ == 2


def test_a_pickled_choice_prints_and_predicts(released):
    choice = released["choose_k"]
    assert (choice.best_k, choice.withinss[0]) == (2, 155.5)
    assert "k=2 is recommended" in repr(choice)
    assert choice.best_model.predict(X).tolist() == choice.labels.tolist() == [1, 1, 1, 0, 0, 0]


def test_a_pickled_approximate_tree_is_cut(released):
    assert released["approximate_linkage"].cut(2).tolist() == [0, 0, 0, 1, 1, 1]

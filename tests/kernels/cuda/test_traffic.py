"""Whole jobs stay on the device: how often they wait for it, and how little comes back."""

from collections import Counter

import numpy as np
import pytest

import gpuclust
from gpuclust.bench.families import generate
from gpuclust.kmeans import batch, refine
from tests.kernels.cuda.traffic import count

pytestmark = pytest.mark.usefixtures("fake_cupy")


@pytest.fixture
def steps(monkeypatch):
    """Counts iterations of Lloyd's loop, and retirements from it."""
    seen = Counter()

    def watch(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: seen.update([name]) or real(*args))

    watch(batch.Batch, "look")
    watch(batch.Batch, "retire")
    return seen


def test_seeding_waits_only_for_the_survey(monkeypatch):
    X = generate("blobs", 5000, 8)
    few, many = (
        count(monkeypatch, lambda X, k=k: gpuclust.kmeans_plusplus(X, k), X) for k in (2, 52)
    )
    assert few.synchronisations == many.synchronisations <= 2
    assert many.launches - few.launches <= 50 * 14


def test_many_restarts_take_the_launches_of_one(monkeypatch):
    def fit(restarts):
        options = {"n_init": restarts, "max_iter": 10, "algorithm": "lloyd", "random_state": 0}
        return count(monkeypatch, gpuclust.KMeans(8, **options).fit, generate("noise", 5000, 8))

    one, many = fit(1), fit(32)
    assert many.synchronisations == one.synchronisations <= 16
    assert many.launches <= one.launches + 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_row_leaves_the_device_in_a_large_default_fit(monkeypatch, steps, metric):
    monkeypatch.setattr(refine, "SMALL_WORK", 1)
    model = gpuclust.KMeans(12, metric=metric, random_state=0)
    counts = count(monkeypatch, model.fit, generate("blobs", 50_000, 8))
    assert counts.synchronisations <= steps["look"] + 1.5 * steps["retire"] + 15
    assert counts.downloaded < refine.SAMPLE_ROWS / 4


def test_choose_k_waits_once_for_an_iteration_of_all_its_fits(monkeypatch, steps):
    X = generate("blobs", 60_000, 4, groups=4)
    counts = count(monkeypatch, lambda X: gpuclust.choose_k(X, range(1, 7)), X)
    assert counts.synchronisations <= steps["look"] + steps["retire"] + 150
    assert counts.launches <= 15 * steps["look"] + 2500


def test_a_silhouette_waits_twice(monkeypatch):
    labels = np.arange(3000) % 7
    counts = count(
        monkeypatch, lambda X: gpuclust.silhouette_score(X, labels), generate("noise", 3000, 8)
    )
    assert counts.synchronisations == 2
    assert counts.launches < 30

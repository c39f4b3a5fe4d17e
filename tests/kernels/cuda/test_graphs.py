"""Replayed steps give what plain launches give, and give way to them if they do not."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust import KMeans
from gpuclust.backend import fallbacks
from gpuclust.backend.fallbacks import FallbackWarning
from gpuclust.kernels import graphs


@pytest.fixture(autouse=True)
def new_process(monkeypatch):
    monkeypatch.setattr(fallbacks, "_recorded", {})
    monkeypatch.setattr(graphs, "_checked", set())


def five_runs(gpu, make_step):
    total = gpu.zeros(3)
    step = make_step(total)
    replay = graphs.Replay("adding", [total])
    for added in range(1, 6):
        replay.run(step, gpu.full(3, float(added)))
    return total.get()


def test_a_replay_takes_new_arguments(softgpu, gpu):
    with softgpu.counting() as counts:
        total = five_runs(gpu, lambda total: lambda added: total.__iadd__(added))
    assert total.tolist() == [15] * 3
    assert counts.replays == 4
    assert not fallbacks.recorded_fallbacks()


def test_a_graph_that_gives_other_results_is_not_used(gpu):
    def make_step(total):
        def step(added):
            total[...] += added
            if gpu.cuda.get_current_stream().is_capturing():
                total[...] += 1

        return step

    with pytest.warns(FallbackWarning, match="other results than plain launches") as caught:
        assert five_runs(gpu, make_step).tolist() == [15] * 3
    assert len(caught) == 1
    assert not graphs.can_replay(gpu)


def test_a_step_that_waits_is_launched_plainly(gpu):
    def make_step(total):
        return lambda added: total.__iadd__(float(added[0]))

    with pytest.warns(FallbackWarning, match="could not be captured"):
        assert five_runs(gpu, make_step).tolist() == [15] * 3


def test_with_no_room_for_a_graph_the_step_is_launched_plainly(softgpu, gpu, monkeypatch):
    monkeypatch.setattr(graphs.memory, "is_free", lambda *_: False)
    with softgpu.counting() as counts:
        total = five_runs(gpu, lambda total: lambda added: total.__iadd__(added))
    assert total.tolist() == [15] * 3
    assert counts.replays == 0
    assert not fallbacks.recorded_fallbacks()


def test_a_graph_keeps_its_temporaries_to_itself(gpu):
    total = gpu.zeros(1000)
    replay = graphs.Replay("doubling", [total], warm=True)
    replay.run(lambda: total.__iadd__(total + 1))
    others = [gpu.full(1000, 7.0) for _ in range(4)]
    replay.run(lambda: None)
    assert total.get().tolist() == [3] * 1000
    assert all(other.get().tolist() == [7] * 1000 for other in others)


def test_the_self_check_passes(gpu):
    assert graphs.self_check() == ""


@pytest.mark.parametrize(
    "options",
    [
        {"n_init": 3, "algorithm": "lloyd"},
        {"max_iter": 7, "algorithm": "lloyd"},
        {"tol": 1e-2, "algorithm": "lloyd"},
        {"init": np.zeros((6, 3))},  # all clusters but one start empty
        {"metric": "cosine"},  # breathes, with momentum
    ],
    ids=lambda options: next(iter(options)),
)
def test_replayed_lloyd_ends_where_the_cpus_does(softgpu, gpu, rng, monkeypatch, options):
    monkeypatch.setattr("gpuclust.kmeans.compiled.SMALL_WORK", 1)  # or the host would search
    X = rng.normal(size=(400, 3))
    with softgpu.counting() as counts:
        replayed = KMeans(6, random_state=0, backend="cupy", **options).fit(X)
    plain = KMeans(6, random_state=0, backend="numpy", **options).fit(X)
    assert counts.replays > 0
    assert not fallbacks.recorded_fallbacks()
    assert replayed.n_iter_ == plain.n_iter_
    assert replayed.converged_ == plain.converged_
    assert_array_equal(replayed.labels_, plain.labels_)
    assert_array_equal(replayed.cluster_centers_, plain.cluster_centers_)

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

TRUTH = np.arange(90) % 3


@pytest.fixture
def three_groups(tmp_path, rng):
    X = rng.normal(size=(90, 2)) + np.array([[0, 0], [14, 0], [6, 12]])[TRUTH]
    pl.DataFrame(X, schema=["$x^$", "y"]).write_csv(tmp_path / "three.csv")
    return tmp_path / "three.csv"


@pytest.mark.parametrize(
    "command",
    [
        ["choose-k"],
        ["choose-k", "--ks", "2-4", "--gap"],
        ["choose-k", "--method", "complete"],
        ["kmeans", "-k", "auto"],
        ["linkage", "-k", "AUTO"],
    ],
)
def test_k_is_chosen_explained_and_used(run, three_groups, tmp_path, command):
    report = run(*command, three_groups, "-o", tmp_path / "labels.npy").stdout
    assert "k=3 is recommended" in report
    assert ("Gap" in report) == ("--gap" in command) == ("\n10  " not in report)
    assert adjusted_rand_score(np.load(tmp_path / "labels.npy"), TRUTH) == 1


def test_noise_is_one_cluster(run, tmp_path, rng):
    np.save(tmp_path / "noise.npy", rng.normal(size=(200, 3)))
    report = run(
        "kmeans", tmp_path / "noise.npy", "-k", "auto", "--plot", tmp_path / "a.png"
    ).stdout
    assert "No clear clusters" in report
    assert "K-means, k=1" in report


@pytest.mark.parametrize(
    ("command", "name", "expected"),
    [
        (["choose-k"], "a.svg", [b"Recommended: k=3", b"Mean silhouette", b"Seeds", b"$x^$"]),
        (["linkage", "-k", 3], "a.svg", [b"cut into 3 clusters", b"100.0% of rows agree"]),
        (["kmeans", "-k", 90], "a.PNG", [b"\x89PNG"]),
        (["linkage", "-k", 1], "a.pdf", [b"%PDF"]),
    ],
)
def test_pictures_are_written(run, three_groups, tmp_path, command, name, expected):
    assert (
        f"Wrote {tmp_path / name}" in run(*command, three_groups, "--plot", tmp_path / name).stdout
    )
    assert all(part in (tmp_path / name).read_bytes() for part in expected)


def test_the_demo_draws_its_tree(run, tmp_path):
    run("demo", "--plot", tmp_path / "demo.svg")
    assert b"178 rows, cut into 3 clusters" in (tmp_path / "demo.svg").read_bytes()


def test_a_bad_picture_is_refused_before_any_work(run, six_rows, tmp_path):
    source = six_rows.rename(tmp_path / "table.svg")
    for path, cause in [("a.txt", "must end in"), ("no/a.png", "not exist"), (source, "the input")]:
        result = run("kmeans", source, "-k", 2, "--plot", tmp_path / path, status=1)
        assert (result.stdout, cause in result.stderr) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["kmeans", "-k", "some"], 2, "neither auto nor"),
        (["kmeans", "-k", 0], 2, "at least 1"),
        (["kmeans"], 2, "Missing option"),
        (["choose-k", "--ks", "5-2"], 2, "such as 1-20"),
        (["choose-k", "--method", "ward", "--gap"], 2, "for K-means"),
        (["choose-k", "--method", "ward", "--restarts", "2"], 2, "--restarts is for K-means"),
        (["choose-k", "--ks", "1-999999999"], 1, "7 clusters from 6 rows"),
        (["choose-k", "--sheet", "2"], 1, "not a workbook"),
    ],
)
def test_mistakes_are_named(run, six_rows, arguments, status, cause):
    assert cause in run(*arguments, six_rows, status=status).stderr

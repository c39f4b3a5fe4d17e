import numpy as np
import pytest


def test_the_heat_map_names_rows_and_columns(run, tmp_path):
    table = "name,$x^$,y\nAda,0.5,1.5\nBo,1.5,0.5\nCy,9.5,8.5\nDi,8.5,9.5\n"
    (tmp_path / "in.csv").write_text(table)
    pictures = "--heatmap", tmp_path / "map.svg", "--plot", tmp_path / "tree.png"
    result = run("linkage", tmp_path / "in.csv", "-k", 2, "--scale", *pictures)
    assert f"Wrote {tmp_path / 'tree.png'} and {tmp_path / 'map.svg'}" in result.stdout
    picture = (tmp_path / "map.svg").read_text()
    for text in ("Ward linkage, k=2", "Ada", "Di", "$x^$ (z-score)", "4 rows"):
        assert f"<!-- {text}" in picture


def test_a_column_needs_no_distance_under_the_metric_of_the_rows(run, rng, tmp_path):
    np.save(tmp_path / "in.npy", np.c_[rng.normal(size=(20, 3)), np.zeros(20)])
    options = "--method", "average", "--metric", "correlation", "--columns", "1-4"
    run("linkage", tmp_path / "in.npy", "-k", 2, *options, "--heatmap", tmp_path / "map.pdf")
    assert (tmp_path / "map.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(("name", "cause"), [("a.txt", "must end in"), ("a.png", "its own file")])
def test_a_bad_path_is_refused_before_any_work(run, six_rows, tmp_path, name, cause):
    pictures = "--plot", tmp_path / "a.png", "--heatmap", tmp_path / name
    result = run("linkage", six_rows, "-k", 2, *pictures, status=1)
    assert (result.stdout, cause in result.stderr) == ("", True)

import errno
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest

import gpuclust


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("kmeans", "K-means, k=2 (restarts: 10, seed: 0)"),
        ("linkage", "Ward linkage, k=2 (metric: euclidean)"),
    ],
)
def test_the_report_of_a_case_worked_by_hand(run, six_rows, command, title):
    result = run(command, six_rows, "-k", 2)
    *lines, first_centre, second_centre = result.stdout.splitlines()
    assert sorted(line.split()[1] for line in (first_centre, second_centre)) == ["1", "11"]
    assert lines == [
        "Rows used: 6",
        "Columns used (1): x",
        "Left out (identifier): id",
        "Left out (not numbers): name",
        "Scaling: none (--scale gives z-scores)",
        "",
        title,
        "Cluster  Size  WithinSS",
        "      0     3         2",
        "      1     3         2",
        "WithinSS   4",
        "BetweenSS  150 (97.4% of TotalSS)",
        "TotalSS    154",
        "",
        "Centres, in the file's units",
        "Cluster   x",
    ]
    assert result.stderr == ""


def test_skipped_rows_are_reported_and_kept_in_the_output(run, six_rows, tmp_path):
    six_rows.write_text(six_rows.read_text().replace("b,1", "b,n/a"))
    output = tmp_path / "out.csv"
    refused = run("linkage", six_rows, "-k", 2, "-o", output, status=1)
    assert "Row 3, column 'x' holds 'n/a'" in refused.stderr
    assert not output.exists()
    result = run("linkage", six_rows, "-k", 2, "-o", output, "--skip-incomplete")
    assert "Left out (missing or non-numeric cells): 1 row: 3" in result.stdout
    assert output.read_text().splitlines()[:5] == [
        "id,name,x,cluster",
        "01,a,0,0",
        "02,b,n/a,",
        "03,c,2,0",
        "04,d,10,1",
    ]


def test_every_format_and_every_rerun_gives_the_same_labels(run, tmp_path):
    X = np.random.default_rng(0).uniform(size=(200, 2))
    np.save(tmp_path / "x.npy", X)
    np.savetxt(tmp_path / "x.txt.gz", X)
    pl.DataFrame(X).write_parquet(tmp_path / "x.parquet")

    def labels(name, *options):
        run("kmeans", tmp_path / name, "-k", 9, "--restarts", 1, "-o", tmp_path / "y.npy", *options)
        return np.load(tmp_path / "y.npy").tolist()

    assert labels("x.npy") == labels("x.npy") == labels("x.txt.gz") == labels("x.parquet")
    assert labels("x.npy") != labels("x.npy", "--seed", 1)


def test_kmeans_gives_the_labels_of_the_estimator(run, rng, tmp_path, engine):
    np.save(tmp_path / "x.npy", X := rng.normal(size=(400, 3)))
    run("kmeans", tmp_path / "x.npy", "-k", 12, "--seed", 4, "-o", tmp_path / "y.npy")
    fitted = gpuclust.KMeans(12, n_init=10, random_state=4).fit(X)
    assert np.array_equal(np.load(tmp_path / "y.npy"), fitted.labels_)


@pytest.mark.filterwarnings("default::UserWarning")
def test_too_few_distinct_rows_get_a_warning(run, tmp_path):
    (tmp_path / "in.csv").write_text("x\n0.5\n7.5\n0.5\n7.5\n0.5\n")
    result = run("kmeans", tmp_path / "in.csv", "-k", 4, "--plot", tmp_path / "plot.svg")
    assert result.stderr == "Warning: 4 clusters cannot be made from 2 distinct rows.\n"
    assert "WithinSS   0\n" in result.stdout


def test_the_reading_options_reach_the_reader(run, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text("2020;2021\n1.000;5\n3.000;5\n", encoding="utf-16")
    options = ["--encoding", "utf-16", "--header-row", 1, "--separator", ";", "--decimal", "Comma"]
    assert "TotalSS    2,000,000" in run("kmeans", path, "-k", 1, *options).stdout


@pytest.mark.parametrize("command", ["kmeans", "linkage"])
def test_scaled_constant_columns_give_zeros(run, tmp_path, command):
    (tmp_path / "flat.csv").write_text("x,y\n0.1,7\n0.1,7\n0.1,7\n")
    result = run(command, tmp_path / "flat.csv", "-k", 1, "--scale")
    assert "BetweenSS  0\nTotalSS    0\n" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["kmeans", "-k", 7], "Cannot make 7 clusters from 6 rows"),
        (["kmeans", "-k", 2, "--columns", "y"], "no column 'y'"),
        (["linkage", "-k", 2, "--method", "ward", "--metric", "cityblock"], "uclidean"),
        (["linkage", "-k", 2, "--method", "single", "--metric", "nonsense"], "nonsense"),
        (["linkage", "-k", 2, "--method", "single", "--metric", "cosine"], "Row 2 is all zeros"),
        (["linkage", "-k", 2, "--metric", "precomputed"], "must hold observations"),
    ],
)
def test_a_mistake_is_one_line(run, six_rows, arguments, cause):
    (line,) = run(*arguments, six_rows, status=1).stderr.splitlines()
    assert line.startswith("Error: ")
    assert cause in line


def test_the_input_is_never_overwritten(run, six_rows):
    before = six_rows.read_bytes()
    assert "is the input" in run("kmeans", six_rows, "-k", 2, "-o", six_rows, status=1).stderr
    assert six_rows.read_bytes() == before


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "Out of memory."),
        (RuntimeError("No GPU.\nUse numpy."), "No GPU. Use numpy."),
        (OSError(errno.ENOSPC, "Disk full", "a.csv"), "a.csv: Disk full"),
    ],
)
@pytest.mark.filterwarnings("default::UserWarning")
def test_the_librarys_warnings_and_errors_are_lines(run, six_rows, monkeypatch, error, message):
    def fail(*_arguments):
        warnings.warn("Take\ncare.", stacklevel=1)
        raise error

    monkeypatch.setattr(gpuclust, "linkage", fail)
    result = run("linkage", six_rows, "-k", 2, status=1)
    assert result.stderr == f"Warning: Take care.\nError: {message}\n"


def test_info_prints_the_configuration(run, capsys):
    gpuclust.show_config()
    first_line = capsys.readouterr().out.splitlines()[0]
    assert run("info").stdout.splitlines()[0] == first_line


def test_the_demo_compares_two_methods(run):
    report = run("demo").stdout
    assert "K-means, k=3" in report
    assert "Complete linkage, k=3" in report
    assert report.count("TotalSS    2,301") == 2  # 13 columns of z-scores, 178 - 1 rows
    assert "K-means and the cultivars           0.90" in report


def imported_by(*arguments):
    result = python("-X", "importtime", "-m", "gpuclust", *map(str, arguments))
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "click" in imported
    return imported


def test_help_imports_nothing_heavy():
    assert not imported_by("kmeans", "--help") & {"numpy", "polars", "sklearn", "numba", "cupy"}


def test_a_command_imports_only_what_it_uses(six_rows, tmp_path):
    gpuclust.KMeans(2).fit([[0.0], [9.0]]).save(model := tmp_path / "model.json")
    for command in (["kmeans", six_rows, "-k", 2], ["assign", model, six_rows]):
        assert not imported_by(*command) & {"sklearn", "pandas", "matplotlib"}


@pytest.mark.parametrize("absent", ["click", "polars"])
def test_without_the_extra_one_line_says_what_to_install(absent):
    code = f"import sys; sys.modules['{absent}'] = None; from gpuclust.cli import main; main()"
    result = python("-c", code)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        'The gpuclust command needs the cli extra: pip install "gpuclust[cli]"'
    ]


def test_no_route_of_kmeans_imports_scikit_learn(six_rows, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    np.save(folder / "0.npy", np.array([[0.0], [1], [2], [10], [11], [12]]))
    gpuclust.KMeans(2).fit([[0.0], [9.0]]).save(tmp_path / "model.json")
    output = str(tmp_path / "out.parquet")
    commands = [
        ["choose-k", str(six_rows)],
        ["choose-k", str(folder), "-o", output],
        ["kmeans", str(folder), "-k", "2", "-o", output],
        ["assign", str(tmp_path / "model.json"), str(folder), "-o", output],
    ]
    code = (
        "import sys; sys.modules['sklearn'] = None; from gpuclust.cli.commands import cli\n"
        f"for command in {commands!r}: cli(command, standalone_mode=False)"
    )
    result = python("-c", code)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("BetweenSS  150") == 3

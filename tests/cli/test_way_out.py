"""Failed writes, damaged arrays, and users' text on its way to a terminal or a picture."""

import tempfile
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from gpuclust.tables.table import numbered_from_one
from gpuclust.tables.write import write_labels

ESCAPES = "\x1b]0;title\x07\x9b2J"


@contextmanager
def files_of_at_most(nbytes):
    resource = pytest.importorskip("resource")
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (nbytes, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".npy"])
def test_a_failed_write_names_the_file_and_the_cause(rng, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = numbered_from_one(pl.DataFrame({"x": rng.random(4000)}), ["x"], "frame")
    (path := tmp_path / f"out{suffix}").write_text("old")
    with files_of_at_most(8000), pytest.raises(OSError, match="File too large") as failure:
        write_labels(path, table, np.zeros(4000, int), np.ones(4000, bool))
    assert path.name in str(failure.value)
    assert ".part" not in str(failure.value)
    assert {file: file.read_text() for file in tmp_path.iterdir()} == {path: "old"}


def test_no_labels_are_written_if_the_picture_fails(run, six_rows, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("gpuclust.cli.pictures.write_pictures", interrupted)
    outputs = "-o", tmp_path / "out.csv", "--plot", tmp_path / "out.png"
    run("kmeans", six_rows, "-k", 2, *outputs, status=1)
    assert list(tmp_path.iterdir()) == [six_rows]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(b"), }", b"    "), (b"(9, 2)", b"(-9,2)"), (b"'<f8'", b"',f8'"), (b"'descr'", b"b'escr'")],
)
def test_a_damaged_array_header_is_an_error(run, tmp_path, right, wrong):
    np.save(path := tmp_path / "x.npy", np.ones((9, 2)))
    path.write_bytes(path.read_bytes().replace(right, wrong))
    for source in path, tmp_path:
        assert "x.npy" in run("kmeans", source, "-k", 2, status=1).stderr


def test_a_header_with_escapes_stays_text(run, tmp_path):
    path = tmp_path / "in.csv"
    rows = "".join(f"{i}.5,{i % 3}.5\n" for i in range(12))
    path.write_text(f"x{ESCAPES},y\n{rows}", encoding="utf-8")
    refusal = run("kmeans", path, "-k", 2, "--columns", "absent", status=1)
    assert r"x\x1b]0;title\x07\x9b2J" in refusal.stderr
    printed = run("kmeans", path, "-k", 2, "--plot", tmp_path / "out.svg").stdout
    assert printed.replace("\n", "").isprintable()
    assert ElementTree.parse(tmp_path / "out.svg").getroot().tag.endswith("svg")

"""However a table was saved, it gives the clean table's results, or is refused with the cause."""

import re
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gpuclust
from tests.cli.resaved import DAMAGED, SPEND, TABLES, WAYS, Saved, text


def write(saved, folder):
    path = folder / f"table{saved.suffix}"
    path.write_bytes(saved.content.encode() if isinstance(saved.content, str) else saved.content)
    return path


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("language", TABLES)
def test_kmeans_finds_the_planted_groups_in_the_right_numbers(run, tmp_path, language, way):
    header, *rows = TABLES[language].rows
    saved = WAYS[way](TABLES[language])
    command = ["kmeans", write(saved, tmp_path), "-k", 3, "-o", tmp_path / "labels.npy"]
    if saved.options:
        assert saved.options[0] in run(*command, status=1).stderr
    report = run(*command, *saved.options, "--restarts", 1, "--scale").stdout

    assert f"Columns used (3): {', '.join(header[SPEND:])}\n" in report
    labels = np.load(tmp_path / "labels.npy")
    planted = np.arange(len(rows)) // 4 % 3
    assert len(set(zip(labels, planted, strict=True))) == len(set(labels)) == 3
    X = np.array([row[SPEND:] for row in rows])
    X /= X.std(axis=0, ddof=1)
    within = sum(X[planted == group].var(axis=0).sum() * len(X) / 3 for group in range(3))
    printed = re.search(r"^WithinSS +([\d.]+)", report, re.MULTILINE)[1]
    assert float(printed) == pytest.approx(within, rel=1e-6)


@pytest.fixture(scope="module")
def clean_segments(tmp_path_factory):
    @cache
    def of(language):
        saved = Saved(text(TABLES[language].rows))
        return gpuclust.segment(write(saved, tmp_path_factory.mktemp("clean")), k=3)

    return of


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("language", TABLES)
def test_segment_gives_the_clean_tables_profiles(clean_segments, tmp_path, language, way):
    saved = WAYS[way](TABLES[language])
    options = {"encoding": saved.options[1]} if saved.options else {}
    found = gpuclust.segment(write(saved, tmp_path), k=3, **options)
    clean = clean_segments(language)
    assert found.labels.tolist() == clean.labels.tolist()
    # Typical members are named by their IDs, which some ways respell.
    figures = clean.profiles.select(pl.exclude("^typical.*$"))
    assert_frame_equal(found.profiles.select(figures.columns), figures)


@pytest.mark.parametrize("command", [("kmeans", "-k", 3), ("segment", "-o", "out")], ids=str)
@pytest.mark.parametrize("way", DAMAGED)
def test_a_damaged_table_is_refused(run, tmp_path, monkeypatch, command, way):
    monkeypatch.chdir(tmp_path)
    save, cause = DAMAGED[way]
    assert cause in run(*command, write(save(TABLES["English"]), tmp_path), status=1).stderr

"""`gpuclust bench`. Real times are never asserted; the arithmetic is tested on made-up ones."""

import json

import pytest
from click.testing import CliRunner

from gpuclust.bench import summary
from gpuclust.bench.backends import Engine, Record, break_even
from gpuclust.bench.jobs import JOBS
from gpuclust.cli.commands.bench import command


def bench(folder, *jobs):
    return CliRunner().invoke(command, [*jobs, "--seconds", "1e-9", "-o", str(folder)])


def test_every_backend_agrees_and_all_three_files_are_written(fake_cupy, tmp_path):
    result = bench(tmp_path, "distances", "kmeans", "ward")
    assert result.exit_code == 0, result.output
    records = json.loads((tmp_path / "bench.json").read_text())["records"]
    assert [(record["engine"], record["agrees"]) for record in records] == 3 * [
        ("numpy tuned", None), ("numpy portable", True), ("cupy portable", True),
    ]  # fmt: skip
    assert (tmp_path / "bench.txt").read_text() in result.output
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_a_different_answer_fails_the_command(fake_cupy, monkeypatch, tmp_path):
    monkeypatch.setattr(fake_cupy, "sqrt", fake_cupy.cbrt)
    result = bench(tmp_path, "distances")
    assert result.exit_code == 1
    assert "DIFFERS" in (tmp_path / "bench.txt").read_text()


def test_the_help_and_the_refusal_name_every_job(tmp_path):
    refusal = bench(tmp_path, "nonsense").output
    assert all(name in refusal and name in command.help for name in JOBS)


def test_break_even_is_where_the_gpu_wins_for_good():
    times = {500: (2, 1), 1000: (2, 3), 2000: (4, 3), 4000: (9, 4)}
    records = [
        Record("ward", n, Engine(backend, "tuned"), 0.1, seconds, 0, True)
        for n, pair in times.items()
        for backend, seconds in zip(("numpy", "cupy"), pair, strict=True)
    ]
    assert break_even(records, "ward") == 2000
    assert break_even(records[:4], "ward") is None
    assert "GPUCLUST_GPU_FROM=1.28e+08" in summary.advice(records)
    assert "no break-even" in summary.advice(records[::2])


@pytest.mark.parametrize("name", ["distances", "kmeans", "restarts", "single"])
def test_auto_switches_at_the_work_that_the_advice_counts(fake_cupy, monkeypatch, name):
    monkeypatch.delenv("GPUCLUST_BACKEND", raising=False)
    job = JOBS[name]
    for beyond in (1, 0):
        monkeypatch.setenv("GPUCLUST_GPU_FROM", str(job.comparisons(70) + beyond))
        fake_cupy.counts.reset()
        job.run(job.rows(70))
        assert (fake_cupy.counts.uploads == 0) == beyond

"""The benchmarks' driver, and their cases shrunk, so that a long run is not spent on a typo."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

import gpuclust
from benchmarks import contest, report
from benchmarks.against import Times
from benchmarks.case import Case, Computed, Place, Prepared, Timer, Unavailable, WithPeak
from benchmarks.suites import CPU_SUITES, GPU_SUITES, Options, cases_of, chosen
from benchmarks.suites.sweep import NOT_TIMED
from gpuclust.cli.commands import cli
from gpuclust.formulas import metrics

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
ONCE = Timer(Place.HERE, budget=0)


def once(case):
    return replace(case, peers={}, timer=replace(case.timer, budget=0, rest=0))


def test_the_ratio_is_the_fastest_peer_s_time_over_ours():
    peers = {"slow": Computed(lambda: 900.0), "fast": Computed(lambda: 300.0)}
    record = contest.run_case(Case("job", str, abs, peers, timer=ONCE), -1)
    assert record["fastest"] == "fast"
    assert record["ratio"] == pytest.approx(300 / record["gpuclust"]["seconds"], rel=0.01)


@pytest.mark.parametrize(
    "place",
    [
        Place.HERE,
        pytest.param(Place.FORK, marks=pytest.mark.skipif(sys.platform != "linux", reason="forks")),
    ],
)
def test_a_broken_peer_is_missing_and_a_wrong_one_fails_the_run(place):
    case = Case(
        "job",
        make=str,
        ours=Prepared(lambda x: lambda: WithPeak(2 * x, 123)),
        peers={"broken": lambda x: x / 0, "right": lambda x: x + x, "wrong": lambda x: x},
        score=lambda _, result: result,
        agree=lambda ours, theirs: ours == theirs,
        timer=replace(ONCE, place=place),
    )
    record = contest.run_case(case, 21)
    assert record["gpuclust"]["score"] == 42
    assert record["gpuclust"]["peak_bytes"] == 123
    assert "ZeroDivisionError" in record["peers"]["broken"]["missing"]
    assert record["peers"]["right"]["agrees"]
    assert not contest.is_sound(record)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_peer_that_falls_far_behind_is_stopped(monkeypatch):
    monkeypatch.setattr(contest, "_SETTLING", 0.1)
    peers = {"fast": abs, "endless": lambda _: time.sleep(3600)}
    record = contest.run_case(Case("job", str, abs, peers, timer=Timer(budget=0)), -1)
    assert "stopped_after" in record["peers"]["endless"]


def test_a_table_shows_the_worst_input_and_its_misses():
    def record(ratio):
        return {
            "gpuclust": {"seconds": 2.0, "peak_bytes": 5e6},
            "peers": {"other": {"seconds": 2.0 * ratio}},
            "fastest": "other",
            "ratio": ratio,
            "target": 2,
            "most_seconds": 3,
        }

    table = report.table({"job": {"easy": record(4), "hard": record(1.5)}})
    assert table.splitlines()[2:] == [
        "| job | hard | 2 s | 5 | other, 3 s | 1.5x | 2x, missed; 3 s |"
    ]


def test_saving_keeps_other_inputs_and_drops_withdrawn_cases(tmp_path):
    path = tmp_path / "suite.json"
    report.save(path, {"job": {"a": 1, "b": 2}, "old": {"a": 3}}, ["job", "old"], seed=0)
    report.save(path, {"job": {"b": 4}}, ["job"], seed=0)
    assert json.loads(path.read_text())["cases"] == {"job": {"a": 1, "b": 4}}


def test_only_a_noticeable_case_that_is_over_a_tenth_slower_counts():
    assert Times(here=0.112, there=0.1).is_slower
    assert not Times(here=0.108, there=0.1).is_slower
    assert not Times(here=0.009, there=0.001).is_slower


@pytest.mark.parametrize("path", sorted(RESULTS.glob("*.json")), ids=lambda path: path.stem)
def test_recorded_cases_exist_and_the_manual_shows_their_figures(path):
    saved = json.loads(path.read_text())
    names = [case.name for case in cases_of(path.stem, Options(seed=saved.get("seed", 0)))]
    assert len(set(names)) == len(names)
    assert set(saved["cases"]) <= set(names)
    page = report.PAGE.read_text("utf-8")
    if f"<!-- {path.stem} -->" in page:
        assert report.table(saved["cases"]) in page


def test_the_sweep_times_every_public_name_and_metric_or_says_why_not():
    public = {
        *gpuclust.__all__,
        *(f"plot.{name}" for name in gpuclust.plot.__all__),
        *(f"gpuclust {name}" for name in cli.commands),
    }
    names = [case.name.split(", ") for case in cases_of("sweep", Options())]
    timed = {words[0] for words in names}
    assert public - timed == set(NOT_TIMED)
    assert timed <= public
    assert set(metrics.NAMES) <= {words[1] for words in names}


def failures(suite, shrink):
    found = []
    for case, input_name in chosen(suite, Options(quick=True, shrink=shrink)):
        try:
            with case.open(input_name) as data:
                record = contest.run_case(once(case), data)
        except Unavailable:
            assert suite not in GPU_SUITES
            continue
        found.append(record["gpuclust"].get("missing"))
    assert found
    return set(found) - {None}


@pytest.mark.slow
@pytest.mark.parametrize("suite", CPU_SUITES)
def test_the_quick_cases_run(suite):
    assert not failures(suite, shrink=1000)


@pytest.mark.parametrize("suite", GPU_SUITES)
def test_the_gpu_cases_run_on_the_stand_in(suite, fake_cupy):
    with gpuclust.config(backend="cupy"):
        failed = failures(suite, shrink=5000)
    assert failed <= {"Unavailable: 16 epochs do not reach the loss"}  # as on so few rows


@pytest.mark.slow
def test_against_runs_the_other_checkout_s_package(tmp_path):
    other = tmp_path / "gpuclust"
    (other / "bench").mkdir(parents=True)
    (other / "__init__.py").write_text("def cdist(*_): raise RuntimeError('the other one')")
    (other / "bench" / "backends.py").write_text("finished = None")
    options = ["distances", "--quick", "--shrink", "100", "--against", tmp_path]
    command = [sys.executable, "-m", "benchmarks", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert "RuntimeError: the other one" in done.stdout

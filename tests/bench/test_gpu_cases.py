"""The GPU benchmarks, shrunk, on the stand-in: so that a run on a card is not spent on a typo."""

import json
from dataclasses import replace

from benchmarks.gpu.cases import cases
from benchmarks.gpu.floors import floors
from benchmarks.gpu.timings import record_all
from gpuclust import config
from gpuclust.bench import timing


def test_every_case_and_kernel_is_recorded(fake_cupy, monkeypatch, tmp_path):
    monkeypatch.setattr(timing, "_MOST_RUNS", 0)
    small = [replace(case, inputs=case.inputs[:1], peers={}) for case in cases(shrink=2500)]
    small[0] = replace(small[0], peers={"itself": small[0].ours, "broken": lambda X: 1 / 0})
    with config(backend="cupy"):
        sound = record_all(tmp_path, floors(200, 64, 16), small)
    saved = json.loads((tmp_path / "stand-in-gpu.json").read_text())
    records = [record for inputs in saved["cases"].values() for record in inputs.values()]
    missing = {record["gpuclust"].get("missing") for record in records} - {None}
    assert missing <= {"Unavailable: 16 epochs do not reach the loss"}  # as on so few rows
    assert sound == (not missing)
    assert len(records) == len(small)
    assert records[0]["fastest"] == "itself"
    assert "ZeroDivisionError" in records[0]["peers"]["broken"]["missing"]
    assert all(figures["floor"] > 0 for figures in list(saved["kernels"].values())[1:])

"""Time the kernels and the cases in one process, saving after each. Run by `benchmarks.gpu`."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.case import Call
from benchmarks.gpu.cases import GpuCase, cases
from benchmarks.gpu.floors import floors
from benchmarks.table import row
from gpuclust.backend.cuda import probe, require_cupy
from gpuclust.bench.backends import device_peak, finished
from gpuclust.bench.machine import machine
from gpuclust.bench.timing import measure
from gpuclust.kernels import dispatch
from gpuclust.kernels.report import configuration

_PEERS = ("triton", "torch", "flashlib", "flash-kmeans", "faiss-cpu")


def record_all(out: Path, kernels: Iterable[tuple[str, Any]], chosen: list[GpuCase]) -> bool:
    """Returns whether gpuclust finished every case, agreed with its peers and never fell back."""
    require_cupy()
    card = re.sub(r"\W+", "-", probe().detail.partition(",")[0]).lower()
    results: dict[str, Any] = {"machine": machine(_PEERS), "kernels": {}, "cases": {}}

    def save() -> None:
        results["configuration"] = configuration()
        (out / f"{card}.json").write_text(json.dumps(results, indent=1) + "\n")

    for name, figures in kernels:
        results["kernels"][name] = figures
        print(name, ", ".join(f"{key} {value:.3g}" for key, value in figures.items()))
        save()
    sound = True
    for case in chosen:
        for which in case.inputs:
            record = results["cases"].setdefault(case.name, {})[which] = _run_case(case, which)
            ours, peers = record["gpuclust"], record["peers"].values()
            sound &= "seconds" in ours and all(peer.get("agrees", True) for peer in peers)
            shown = row(case.name, which, record) if "seconds" in ours else f"{case.name}: {ours}"
            print(shown, *record.get("missed", ()))
            save()
    return sound and not dispatch.fallbacks()


def _run_case(case: GpuCase, which: str) -> dict[str, Any]:
    record: dict[str, Any] = {"target": case.target, "peers": {}}
    try:
        data = case.make(which)
    except MemoryError as error:
        return record | {"gpuclust": {"missing": str(error)}}
    ours = record["gpuclust"] = _contest(case, case.ours, data)
    if "seconds" not in ours:
        return record
    most_bytes = case.most_extra and case.most_extra * data.nbytes
    limits = {"seconds": case.most_seconds, "peak_bytes": most_bytes}
    record["missed"] = [f"{key} over {v:g}" for key, v in limits.items() if v and ours[key] > v]
    record["peers"] = {name: _contest(case, call, data) for name, call in case.peers.items()}
    timed = {name: peer for name, peer in record["peers"].items() if "seconds" in peer}
    for peer in timed.values():
        peer["agrees"] = case.agree is None or bool(case.agree(ours["score"], peer["score"]))
    if timed:
        fastest = record["fastest"] = min(timed, key=lambda name: timed[name]["seconds"])
        record["ratio"] = round(timed[fastest]["seconds"] / ours["seconds"], 2)
    return record


def _contest(case: GpuCase, call: Call, data: Any) -> dict[str, Any]:
    """One contestant's figures. `peak_bytes` counts CuPy's memory only, so not a peer's."""
    found: list[Any] = []
    try:
        if hasattr(call, "calibrate"):
            call.calibrate(data)
        timed = finished(lambda: call(data))
        peak = device_peak(lambda: found.extend(measure(timed, 0.2, always_warm=not case.long)))
        return found[0]._asdict() | {"peak_bytes": peak, "score": case.score(data, found[1])}
    except Exception as error:  # a peer that is absent or broken must not end the run
        return {"missing": f"{type(error).__name__}: {error}"[:300]}


if __name__ == "__main__":
    folder, only = sys.argv[1:]
    chosen = [case for case in cases() if re.search(only, case.name)]
    sys.exit(not record_all(Path(folder), () if only else floors(), chosen))

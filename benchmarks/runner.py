"""Running a case. Each contestant gets a forked process, so that none disturbs the next."""

import multiprocessing
from typing import Any

import numpy as np

from benchmarks.case import Call, Case, Unavailable
from gpuclust.bench.timing import measure

_BUDGET = 0.3  # seconds of warm calls
_PATIENCE = 1.25  # a peer is stopped once it is this much slower than the fastest so far
_SETTLING = 2.5  # seconds allowed on top, for imports and short repeats


def run_case(case: Case, which: str) -> dict[str, Any]:
    data = case.make(which)
    record: dict[str, Any] = {"target": case.target, "peers": {}}
    ours = record["gpuclust"] = _run_apart(case, case.ours, data, None, always_warm=True)
    if "seconds" not in ours:
        raise RuntimeError(f"{case.name}: {ours['missing']}")
    fastest = None
    for name, call in case.peers.items():
        limit = None if fastest is None else _PATIENCE * fastest + _SETTLING
        peer = record["peers"][name] = _run_apart(case, call, data, limit, case.agree is None)
        if "seconds" in peer:
            if case.agree is not None:
                peer["agrees"] = bool(case.agree(ours["score"], peer["score"]))
            if fastest is None or peer["seconds"] < fastest:
                fastest = peer["seconds"]
                record |= {"fastest": name, "ratio": round(fastest / ours["seconds"], 2)}
    return record


def _run_apart(
    case: Case, call: Call, data: Any, limit: float | None, always_warm: bool = False
) -> dict[str, Any]:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def timed() -> Any:
        result = call(data)
        if not reported:
            reported.append(sender.send("called"))
        return result

    def child() -> None:
        try:
            if hasattr(call, "calibrate"):
                call.calibrate(data)
            np.ones(case.bytes_needed // 8)  # a virtual machine is slow to hand out fresh memory
            timing, result = measure(timed, _BUDGET, always_warm=always_warm)
            figures = {name: float(f"{value:.4g}") for name, value in timing._asdict().items()}
            sender.send(figures | {"score": case.score(data, result)})
        except (ImportError, Unavailable) as error:
            sender.send({"missing": str(error)})

    reported: list[None] = []
    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        if not receiver.poll(limit):
            return {"stopped_after": round(limit or 0, 1)}
        answer = receiver.recv()
        return receiver.recv() if answer == "called" else answer
    except EOFError:
        return {"missing": "it crashed"}
    finally:
        process.kill()
        process.join()

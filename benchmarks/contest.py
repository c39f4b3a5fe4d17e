"""Timing the contestants of a case, and working out the ratio."""

import gc
import multiprocessing
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypedDict

import numpy as np

from benchmarks.case import Case, Computed, Contestant, Place, WithPeak, ready
from gpuclust.bench.backends import device_peak, finished
from gpuclust.bench.timing import measure

_PATIENCE = 1.25  # a peer is stopped once it is this much slower than the fastest so far
_SETTLING = 2.5  # seconds allowed on top, for imports and short repeats
_FIRST_CALL_ENDED = "the first call has ended"


class Outcome(TypedDict, total=False):
    """One contestant's figures. Without `seconds`, it has `missing` or `stopped_after`."""

    seconds: float
    first: float
    runs: int
    peak_bytes: int
    score: Any
    agrees: bool
    missing: str
    stopped_after: float


class Record(TypedDict, total=False):
    """A case on one input, as it is saved."""

    gpuclust: Outcome
    peers: dict[str, Outcome]
    fastest: str
    ratio: float
    target: float | None
    most_seconds: float
    most_bytes: float


def run_case(case: Case, data: Any) -> Record:
    """Time gpuclust and then each peer. The ratio is the fastest peer's time over gpuclust's."""
    ours = _run(case, case.ours, data, case.timer.ours_compiles, limit=None)
    record = Record(gpuclust=ours, peers={}, target=case.target)
    if case.most_seconds:
        record["most_seconds"] = case.most_seconds
    if case.most_bytes:
        record["most_bytes"] = case.most_bytes
    if "seconds" not in ours:
        return record

    fastest = None
    for name, contestant in case.peers.items():
        if isinstance(contestant, Computed):
            peer = Outcome(seconds=contestant.seconds())
        else:
            limit = None if fastest is None else _PATIENCE * fastest + _SETTLING
            peer = _run(case, contestant, data, case.timer.peers_compile, limit)
        record["peers"][name] = peer
        if "seconds" not in peer:
            continue
        if case.agree is not None:
            peer["agrees"] = bool(case.agree(ours["score"], peer["score"]))
        if fastest is None or peer["seconds"] < fastest:
            fastest = peer["seconds"]
            record["fastest"] = name
            record["ratio"] = float(f"{fastest / ours['seconds']:.3g}")
    return record


def is_sound(record: Record) -> bool:
    """Whether gpuclust finished, and every peer that finished agreed with it."""
    agreed = all(peer.get("agrees", True) for peer in record["peers"].values())
    return "seconds" in record["gpuclust"] and agreed


def _run(
    case: Case, contestant: Contestant, data: Any, compiles: bool, limit: float | None
) -> Outcome:
    """Time one contestant. In a fork, it is stopped if its first call passes `limit` seconds."""
    if case.timer.place is not Place.FORK:
        return _measure(case, contestant, data, compiles)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_report_to, args=(sender, case, contestant, data, compiles))
    child.start()
    sender.close()
    try:
        if limit is not None and not receiver.poll(limit):
            return Outcome(stopped_after=round(limit, 1))
        message = receiver.recv()
        return receiver.recv() if message == _FIRST_CALL_ENDED else message
    except EOFError:
        return Outcome(missing="it crashed")
    finally:
        child.kill()
        child.join()


def _report_to(
    parent: Connection, case: Case, contestant: Contestant, data: Any, compiles: bool
) -> None:
    def after_first_call() -> None:
        parent.send(_FIRST_CALL_ENDED)

    parent.send(_measure(case, contestant, data, compiles, after_first_call))


def _measure(
    case: Case,
    contestant: Contestant,
    data: Any,
    compiles: bool,
    after_first_call: Callable[[], None] | None = None,
) -> Outcome:
    """Time and score one contestant in this process."""
    try:
        call = ready(contestant, data)
        if after_first_call is not None:
            call = _announcing(call, after_first_call)
        np.ones(case.bytes_needed // 8)  # a virtual machine is slow to hand out fresh memory
        time.sleep(case.timer.rest)
        outcome, result = _time(case, call, compiles)
        if isinstance(result, WithPeak):
            result, outcome["peak_bytes"] = result
        if case.score is not None:
            outcome["score"] = case.score(data, result)
    except Exception as error:  # a contestant that is absent or broken must not end the run
        return Outcome(missing=f"{type(error).__name__}: {error}"[:300])
    return outcome


def _time(case: Case, call: Callable[[], Any], compiles: bool) -> tuple[Outcome, Any]:
    timer = case.timer
    measured = []

    def repeat(timed: Callable[[], Any]) -> None:
        # Searching all the contestants' modules for garbage would add 0.1 s to one of them.
        gc.freeze()
        try:
            measured.extend(measure(timed, timer.budget, always_warm=compiles, long=timer.long))
        finally:
            gc.unfreeze()

    if timer.place is Place.GPU:
        # This counts CuPy's memory, and so not that of a peer built on PyTorch.
        peak_bytes = device_peak(lambda: repeat(finished(call)))
        timing, result = measured
    else:
        repeat(call)
        timing, result = measured
        peak_bytes = timing.peak_bytes
    outcome = Outcome(
        seconds=float(f"{timing.seconds:.4g}"),
        first=float(f"{timing.first:.4g}"),
        runs=timing.runs,
        peak_bytes=peak_bytes,
    )
    return outcome, result


def _announcing(call: Callable[[], Any], announce: Callable[[], None]) -> Callable[[], Any]:
    """`call`, made to `announce` the end of its first run."""
    announced = False

    def wrapped() -> Any:
        nonlocal announced
        result = call()
        if not announced:
            announce()
            announced = True
        return result

    return wrapped

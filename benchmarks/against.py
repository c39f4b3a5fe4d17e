"""Timing gpuclust's side of the cases in this tree and in another checkout, turn by turn.

Each side has a process of its own (`checkout.py`). They take turns, so that a slow spell of the
machine falls on both, and each side's best turn counts.
"""

import multiprocessing
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks import checkout
from benchmarks.case import Unavailable
from benchmarks.report import duration
from benchmarks.suites import Options, chosen

_NOTICEABLE = 0.010  # seconds; a faster case is not judged
_TOLERATED = 1.1  # times the other checkout's time
_LEAST_TURNS = 2
_MOST_TURNS = 7  # a case that looks slower gets more turns, since one bad spell can cause that
_PATIENCE = 15  # seconds, after which a case gets no further turns


class Times(NamedTuple):
    here: float
    there: float

    @property
    def is_slower(self) -> bool:
        return self.here > _NOTICEABLE and self.here > _TOLERATED * self.there

    def __str__(self) -> str:
        change = self.here / self.there - 1
        return f"{duration(self.here):>9} here, {duration(self.there):>9} there, {change:+5.0%}"


def compare(other: Path, suites: Sequence[str], options: Options) -> bool:
    """Print both times of each case, then the slower cases. Returns whether there are none."""
    trouble = []
    with _process_for(checkout.THIS_TREE) as here, _process_for(other) as there:
        for suite in suites:
            for case, input_name in chosen(suite, options):
                label = f"{suite}: {case.name} / {input_name}"
                try:
                    times = _take_turns(here, there, suite, options, case.name, input_name)
                except Unavailable as reason:
                    print(f"Skipped {label}: {reason}")
                    continue
                except Exception as error:
                    trouble.append(f"FAILED {label}: {type(error).__name__}: {error}")
                    print(trouble[-1], flush=True)
                    continue
                print(f"{times}  {label}{'  SLOWER' if times.is_slower else ''}", flush=True)
                if times.is_slower:
                    trouble.append(f"{times}  {label}")
    print(f"\nFailed, or over 10 ms and more than a tenth slower: {len(trouble)}")
    print(*trouble, sep="\n")
    return not trouble


def _process_for(root: Path) -> ProcessPoolExecutor:
    fresh_interpreter = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, fresh_interpreter, initializer=checkout.use, initargs=(root,))


def _take_turns(
    here: ProcessPoolExecutor,
    there: ProcessPoolExecutor,
    suite: str,
    options: Options,
    name: str,
    input_name: str,
) -> Times:
    sides = (here, there)
    try:
        # Making the input and compiling are not timed, so both sides do them at once.
        warming = [
            side.submit(checkout.warm_up, suite, options, name, input_name) for side in sides
        ]
        for future in warming:
            future.result()

        start = time.monotonic()
        best = Times(here=float("inf"), there=float("inf"))
        for turn in range(1, _MOST_TURNS + 1):
            best = Times(
                here=min(best.here, here.submit(checkout.time_one_turn).result()),
                there=min(best.there, there.submit(checkout.time_one_turn).result()),
            )
            if best.here <= _NOTICEABLE:
                break
            out_of_patience = time.monotonic() - start > _PATIENCE
            if turn >= _LEAST_TURNS and (out_of_patience or not best.is_slower):
                break
        return best
    finally:
        for side in sides:
            side.submit(checkout.clean_up).result()

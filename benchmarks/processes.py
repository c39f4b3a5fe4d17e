"""Running Python as a new process, and watching a process's memory."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import gpuclust
from benchmarks.case import Place, Timer, WithPeak

# For cases whose every call is a process. A peer's first run fills the caches, unless it is long.
PROCESS_TIMER = Timer(Place.HERE, budget=2.5, long=5)


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def watching(read_bytes: Callable[[], int]) -> Iterator[Peak]:
    """Keep the highest reading of memory that is seen while the block runs."""
    peak = Peak()
    done = threading.Event()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while not done.wait(0.01):
                peak.bytes = max(peak.bytes, read_bytes())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def run_python(arguments: Sequence[str], folder: Path, **variables: str) -> WithPeak:
    """Run Python in `folder`, on the gpuclust of this process. The result is what it prints."""
    environment = os.environ | variables
    environment["PYTHONPATH"] = str(Path(gpuclust.__file__).parents[1])
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    command = [sys.executable, *arguments]
    with (
        psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process,
        watching(lambda: process.memory_info().rss) as peak,
    ):
        printed, _ = process.communicate()
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return WithPeak(printed.decode(), peak.bytes)

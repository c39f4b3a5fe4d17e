"""What a benchmark case is: an input, gpuclust's call, the peers' calls, and a target."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

# The generated inputs on which most cases run. None has well-separated groups, which would
# flatter any method that skips far rows.
USUAL_INPUTS = ("noise", "blobs", "embeddings")


class Unavailable(Exception):
    """This input or peer cannot be had here."""


@dataclass(frozen=True)
class Prepared:
    """A contestant with untimed work to do first. `prepare(input)` returns the call to time."""

    prepare: Callable[[Any], Callable[[], Any]]


@dataclass(frozen=True)
class Computed:
    """A peer whose time is worked out and not measured, such as the least that a card allows."""

    seconds: Callable[[], float]


class WithPeak(NamedTuple):
    """What a call returns if it measures its own memory, as when that is another process's."""

    result: Any
    peak_bytes: int


Contestant = Callable[[Any], Any] | Prepared


class Place(Enum):
    FORK = auto()  # each contestant gets a process of its own, so that none disturbs the next
    HERE = auto()  # all share this process
    GPU = auto()  # all share this process, and the clock waits for the device


@dataclass(frozen=True)
class Timer:
    """How a case's contestants are timed: a first call, then the median of warm ones."""

    place: Place = Place.FORK
    budget: float = 0.3  # seconds of warm calls
    long: float = 1.5  # a first call of this many seconds counts as warm, unless it compiles
    ours_compiles: bool = True
    peers_compile: bool = False
    rest: float = 0  # seconds for the last contestant's spinning threads to fall asleep


@dataclass(frozen=True)
class Case:
    """One job, run on each of several inputs.

    Attributes
    ----------
    make : the input for a name in `inputs`, or a context manager that gives it and cleans up
    peers : the other contestants, the likely fastest first
    score : `(input, result)` to a little JSON, worked out in the same way for every contestant
    agree : whether our score and a peer's match; None if the peers do another job
    target : the least ratio of the fastest peer's time to ours
    most_seconds, most_bytes : targets that need no peer
    quick : the inputs that `--quick` runs; None means the first
    bytes_needed : by the hungriest contestant, if that is a lot
    """

    name: str
    make: Callable[[str], Any]
    ours: Contestant
    peers: Mapping[str, Contestant | Computed] = field(default_factory=dict)
    score: Callable[[Any, Any], Any] | None = None
    agree: Callable[[Any, Any], bool] | None = None
    target: float | None = None
    most_seconds: float | None = None
    most_bytes: float | None = None
    inputs: Sequence[str] = USUAL_INPUTS
    quick: Sequence[str] | None = None
    timer: Timer = Timer()
    bytes_needed: int = 0

    @property
    def quick_inputs(self) -> Sequence[str]:
        return self.inputs[:1] if self.quick is None else self.quick

    @contextmanager
    def open(self, input_name: str) -> Iterator[Any]:
        """Make an input, and clean up after it."""
        made = self.make(input_name)
        if isinstance(made, AbstractContextManager):
            with made as data:
                yield data
        else:
            yield made


def ready(contestant: Contestant, data: Any) -> Callable[[], Any]:
    """The call to time, once any untimed work is done."""
    if isinstance(contestant, Prepared):
        return contestant.prepare(data)
    return partial(contestant, data)


def close(ours: float, theirs: float, tolerance: float = 1e-9) -> bool:
    return isclose(ours, theirs, rel_tol=tolerance)


def thousands(n: int) -> str:
    """A number of rows as the cases' names give it: 1,000 or 20k."""
    return f"{n // 1000:,}k" if n > 1000 else f"{n:,}"


def public_data(name: str) -> Path:
    folder = os.environ.get("GPUCLUST_TEST_DATA")
    if not folder:
        raise Unavailable("GPUCLUST_TEST_DATA is not set")
    return Path(folder, name)
